"""The rings round regions, with their corners, line ends and T-junctions."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.compute import Progress
from napari_gestalt.contours import trace_labels
from napari_gestalt.contours.curves import (
    Curve,
    angle,
    area,
    evenly,
    normals,
    pixels,
    shifted,
    span,
    to_curve,
    to_points,
)
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.drawings.regions import SPECK, InkRegions

FRAME = -1
"""What a border faces where it runs along the image's frame."""
MAX_RINGS = 4000
"""More rings than this are texture, not a drawing."""
CORNER = 0.5
"""The least turn, in radians, that makes a corner."""
ELONGATED = 12
"""A region whose perimeter is this many widths may have line ends."""
SLENDER = 28
"""A slender region's perimeter is at least this many widths."""


@dataclass(frozen=True, eq=False)
class Border:
    """One ring of a region, at steps of about a pixel.

    Attributes
    ----------
    facing
        The region across the border at each point: 0 for the backdrop, or `FRAME`.
    width
        Twice the region's area over its perimeter, which for a line is its width.
    slender
        Whether the region is a line throughout, so that its tips are line ends and not corners.
    scale, turn
        The steps over which corners are measured, and the turn at each point over that many.
    convex, concave, ends
        The indices of its corners and line ends.
    hidden
        The (start, stop, occluder) of each stretch between T-junctions that another region owns.
    """

    region: int
    ring: Curve
    facing: NDArray[np.int64]
    width: float
    slender: bool
    scale: int
    turn: Reals
    convex: Indices
    concave: Indices
    ends: Indices
    hidden: list[tuple[int, int, int]] = field(default_factory=list)


def find_borders(regions: InkRegions, progress: Progress, longest: int = 0) -> list[Border]:
    """Trace every region. Where there are too many rings, refuse, or keep so many `longest`."""
    if not longest:
        _refuse_texture(len(regions.tones) - 1)
    traced = [
        (
            outline.label,
            [ring for ring in map(to_curve, outline.rings) if abs(area(ring)) > SPECK / 2],
        )
        for outline in trace_labels(regions.labels)
    ]
    lengths = sorted((len(ring) for _, rings in traced for ring in rings), reverse=True)
    if not longest:
        _refuse_texture(len(lengths))
    elif len(lengths) > longest:
        traced = [(k, [r for r in rings if len(r) > lengths[longest]]) for k, rings in traced]
    borders = []
    for done, (region, rings) in enumerate(traced):
        progress(done / len(traced), "Finding corners and line ends")
        rings = [evenly(np.append(ring, ring[0]))[:-1] for ring in rings]
        width = 2 * sum(map(area, rings)) / max(sum(map(len, rings)), 1)
        borders += [_border(region, ring, width, regions) for ring in rings]
    _find_t_junctions(borders)
    return borders


def _refuse_texture(rings: int) -> None:
    if rings > MAX_RINGS:
        raise InputError(
            f"The image has {rings:,} separate outlines, and a drawing may have {MAX_RINGS:,}. "
            "Crop it, or use `segment` if it is a photograph."
        )


def _border(region: int, ring: Curve, width: float, regions: InkRegions) -> Border:
    shape, inward = regions.labels.shape, normals(ring)
    facing = regions.labels[pixels(ring - 1.5 * inward, shape)].astype(np.int64)
    facing[regions.labels[pixels(ring - 0.7 * inward, shape)] == 0] = 0
    outside = np.flatnonzero(facing != region)
    if len(outside):  # In a sharp notch, the look across lands in the region itself.
        facing = facing[outside[np.searchsorted(outside, np.arange(len(ring)), "right") - 1]]
    points = to_points(ring)
    facing[((points < 0.25) | (points > np.subtract(shape, 1.25))).any(axis=1)] = FRAME

    probes = to_points(np.concatenate([ring - inward / 2, ring + inward / 2])).T
    outer, inner = ndimage.map_coordinates(regions.margin, probes, order=1, mode="nearest").reshape(
        2, -1
    )
    slide = np.divide(outer + inner, 2 * (outer - inner), np.zeros(len(ring)), where=inner > outer)
    ring = ring + inward * slide.clip(-0.5, 0.5) * (facing == 0)

    smooth = (shifted(ring, -1) + 2 * ring + shifted(ring, 1)) / 4
    scale = round(max(4, min(0.2 * width, 12), 0.06 * width))
    turn = turn_over(smooth, scale)
    # An arc turns twice as much over twice the length, and a corner no more.
    sharp = 2 * turn - turn_over(smooth, 2 * scale)
    ends = _line_ends(smooth, width, facing)
    convex = peaks(turn, (turn > CORNER) & (sharp > CORNER / 2), scale)
    concave = peaks(-turn, (turn < -CORNER) & (sharp < -CORNER / 2), scale)
    deep = regions.labels[pixels(ring + inward * (1.5 * width + 2), shape)] == region
    slender = len(ring) > SLENDER * width and deep.mean() < 0.2
    if len(ends) and slender:
        apart = np.abs(ring[convex, None] - ring[ends]).min(axis=1)
        convex = convex[apart > 2 * width + scale]
    return Border(region, ring, facing, width, slender, scale, turn, convex, concave, ends)


def turn_over(ring: Curve, steps: int) -> Reals:
    """The turn at each point of a ring, between its chords of so many steps."""
    return np.asarray(angle(ring - shifted(ring, -steps), shifted(ring, steps) - ring))


def peaks(values: Reals, allowed: NDArray[np.bool_], reach: int) -> Indices:
    """The allowed points of a ring whose value is the highest within `reach` steps."""
    if not allowed.any():
        return np.empty(0, np.intp)
    untied = np.where(allowed, values + 1e-9 * np.arange(len(values)), -np.inf)
    highest = ndimage.maximum_filter1d(untied, 2 * reach + 1, mode="wrap")
    return np.flatnonzero(allowed & (untied == highest))


def end_reach(ring: Curve, width: float) -> int:
    """The steps from a line's tip to where its sides are surely parallel."""
    return max(round(min(max(2.5 * width, 5), len(ring) / 6)), 1)


def midline(ring: Curve) -> tuple[Curve, Indices]:
    """The line down the middle of a stroke from tip to tip, and those tips' indices on its ring.

    The tips are where the ring can be folded onto itself most closely.
    """
    count = len(ring)
    at = np.linspace(0, count / 2, min(count // 2, 48), endpoint=False).astype(int)
    folds = np.abs(ring[(at[:, None] + at) % count] - ring[at[:, None] - at]) ** 2
    tip, steps = at[folds.sum(axis=1).argmin()], np.arange(count // 2 + 1)
    return (ring[(tip + steps) % count] + ring[tip - steps]) / 2, (tip + steps[[0, -1]]) % count


def _line_ends(ring: Curve, width: float, facing: NDArray[np.int64]) -> Indices:
    """Where the ring doubles back and stays about one width from itself."""
    if len(ring) < ELONGATED * width:
        return np.empty(0, np.intp)
    reach = end_reach(ring, width)
    near, far = (np.abs(shifted(ring, k) - shifted(ring, -k)) for k in (reach, 2 * reach))
    narrow = (near < 1.7 * width + 1.5) & (far < 1.9 * width + 2) & (turn_over(ring, reach) > 1)
    tips = peaks(-near - far, narrow, reach)
    cap = round(width) + 1
    return (
        tips[[FRAME not in span(facing, tip - cap, tip + cap) for tip in tips]]
        if len(tips)
        else tips
    )


def _find_t_junctions(borders: list[Border]) -> None:
    """Where two regions meet, the one whose border runs on past the junctions is in front."""
    by_region: dict[int, list[Border]] = {}
    for border in borders:
        by_region.setdefault(border.region, []).append(border)
    for border in borders:
        facing, count = border.facing, len(border.ring)
        changes = np.flatnonzero(facing != shifted(facing, -1))
        for start, stop in pairwise(np.append(changes, changes[:1] + count).tolist()):
            if facing[start] not in by_region or stop - start < 4:
                continue
            junctions = [
                k % count for k in (start, stop) if FRAME not in span(facing, k - 2, k + 2)
            ]
            votes, rivals = 0, by_region[facing[start]]
            for k in junctions:
                own = span(border.turn, k - 2, k + 2).max()
                distances = [np.abs(rival.ring - border.ring[k]) for rival in rivals]
                nearest = int(np.argmin([distance.min() for distance in distances]))
                at = int(distances[nearest].argmin())
                other = span(rivals[nearest].turn, at - 2, at + 2).max()
                # Where both turn, a third surface hides them both, and that settles nothing.
                votes += int(own > CORNER) - int(other > CORNER)
            if votes > 0:
                border.hidden.append((start, stop, int(facing[start])))
