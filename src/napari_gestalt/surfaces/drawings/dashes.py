"""Dashed outlines: short strokes that follow each other end to end round one shape."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, Tips, angle, area, to_points, unit
from napari_gestalt.surfaces import grouping
from napari_gestalt.surfaces.drawings.borders import Border, midline
from napari_gestalt.surfaces.drawings.candidates import Candidate, is_simple
from napari_gestalt.surfaces.drawings.inducers import RELIEF

FEWEST = 6
"""The fewest dashes in an outline."""
STROKE, SHORTEST = 2.0, 7
"""A dash is so many times as long as it is thick, and so many pixels long. Less is a dot."""
THIN, SLIM, MANY = 0.022, 6.5, 14
"""Dashes are thin beside their shape, or so many widths long, or so many. Pac-men are not."""
NEAREST = 6
"""How many dashes are tried after each."""
WIDEST = 3.5
"""The longest gap, in lengths of the dashes beside it."""
STRAY = 0.3
"""The median radians by which the dashes of an outline may point away from their gaps."""
ALONE = 4.0
"""The cost of a dash that is in no outline. A link costs its turn in radians, and its gap."""


def dashed_outlines(borders: list[Border]) -> Iterator[Candidate]:
    """The shapes that dashes outline. The dashes are their real stretches."""
    if len(borders) < FEWEST or len(strokes := _strokes(borders)) < FEWEST:
        return
    # Path 2 k is stroke k, and path 2 k + 1 the same stroke backwards.
    owners, paths = list(strokes), [way for line in strokes.values() for way in (line, line[::-1])]
    tails = Tips(np.array([path[-1] for path in paths]), np.array([*map(_heading, paths)]), True)
    heads = tails.at(np.arange(len(paths)) ^ 1)
    links = grouping.relate(tails, heads, NEAREST + 1, -0.6)
    a, b, lengths = links.first, links.second, np.array([len(path) for path in paths])
    widths = np.repeat([border.width for border in owners], 2)
    gaps = np.abs(heads.point[b] - tails.point[a]) / np.maximum(lengths[a], lengths[b])
    turns = np.abs(links.leave) + np.abs(links.arrive)
    # Blur makes a gap of a few pixels point anywhere, so only the turn across it counts.
    tiny = np.abs(heads.point[b] - tails.point[a]) < 4
    turns[tiny] = np.abs(angle(tails.heading[a], -heads.heading[b]))[tiny]
    allowed = (a // 2 != b // 2) & (gaps < WIDEST) & (np.abs(np.log(widths[a] / widths[b])) < 0.7)
    for loop, _ in grouping.find_loops(
        links, len(paths), [grouping.Round(turns + gaps - ALONE, allowed)]
    ):
        members = frozenset(owners[k // 2] for k in a[loop])
        if not FEWEST <= len(members) == len(loop) or np.median(turns[loop]) > 2 * STRAY:
            continue
        dives, rises = tails.at(a[loop]), heads.at(b[loop])
        # Only a turn that is far sharper than the others is a corner.
        dives = dives._replace(straight=turns[loop] > 0.5 + 2 * np.median(turns[loop]))
        across = [curves.evenly(gap)[1:-1] for gap in curves.continuations(dives, rises)]
        parts = [part for k, gap in zip(a[loop], across, strict=True) for part in (paths[k], gap)]
        ring = np.concatenate(parts)
        real = np.repeat(np.tile([True, False], len(loop)), [len(part) for part in parts])
        width = widths[a[loop]].mean()
        thin = width**2 < THIN**2 * area(ring) or np.median(lengths[a[loop]]) > SLIM * width
        if area(ring) > 2 * width * len(ring) and (thin or len(loop) >= MANY) and is_simple(ring):
            members |= _on(ring, [border for border in borders if border not in members], width)
            relief = RELIEF["line end"] * len(loop)
            yield Candidate(ring, real, (), (), (turns + gaps)[loop].sum(), -relief, dashes=members)


def _on(ring: Curve, borders: list[Border], width: float) -> frozenset[Border]:
    """The marks that lie wholly on an outline, though its loop passed over them."""
    tree = KDTree(to_points(ring))
    near = (b for b in borders if tree.query(to_points(b.ring[:1]))[0][0] < 2 * width + 2)
    return frozenset(b for b in near if tree.query(to_points(b.ring))[0].max() < 2 * width + 2)


def _strokes(borders: list[Border]) -> dict[Border, Curve]:
    """The middle line of each mark that is one stroke of a pen, or a dot in a row of marks."""
    marks = [b for b in borders if len(b.ends) < 3 and area(b.ring) > 0 and (b.facing >= 0).all()]
    if len(marks) < FEWEST:
        return {}
    centres = np.array([mark.ring.mean() for mark in marks])
    apart, beside = KDTree(to_points(centres)).query(to_points(centres), [2, 3, 4])
    before, after = (centres[beside[:, k]] - centres for k in (0, 1))
    in_row = (np.abs(angle(before, after)) > np.pi / 3) & (apart[:, 2] > 1.2 * apart[:, 1])
    strokes = {}
    for k, mark in enumerate(marks):
        line = curves.evenly(midline(mark.ring)[0])
        thickness = area(mark.ring) / len(line)
        if len(mark.ring) > 2 * len(line) + 2.5 * thickness + 4:
            continue
        if len(line) > max(STROKE * thickness, SHORTEST):
            strokes[mark] = line
        elif in_row[k] and not len(mark.concave):  # Its neighbours tell its direction best.
            reach = unit(unit(after[k]) - unit(before[k])) * len(line) / 2
            strokes[mark] = curves.evenly(centres[k] + np.array([-reach, reach]))
    return strokes


def _heading(path: Curve) -> complex:
    """Where a dash points at its end, from as much of it as is straight."""
    for start in (0, len(path) // 2, len(path) * 3 // 4):
        way = unit(path[-1] - path[start])
        if np.ptp((path[start:] * np.conj(way)).imag) < 1.2:
            break
    return complex(way)
