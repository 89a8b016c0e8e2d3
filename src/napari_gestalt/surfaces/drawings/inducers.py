"""Inducers, each as the hypothesis that an unseen surface in front owns a piece of border.

The other hypothesis, that the ink owns it and is just as it looks, is the zero of energy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from napari_gestalt.arrays import Indices, Labels, Mask
from napari_gestalt.compute import Progress
from napari_gestalt.contours.curves import (
    Curve,
    angle,
    area,
    fit_tip,
    pixels,
    shifted,
    span,
    to_points,
    unit,
)
from napari_gestalt.surfaces.drawings.borders import FRAME, Border, end_reach, midline
from napari_gestalt.surfaces.drawings.regions import SPECK
from napari_gestalt.surfaces.drawings.writing import find_writing

BLUNT, BASE = "blunt end", "base of a cone"
RELIEF = {"corner": 2.5, "edge": 1.5, "line end": 2.9, BLUNT: 2.9, BASE: 2.9}
"""The corner cost, in nats, that ink is spared when an occluder takes over each kind."""
MAX_BULGE = 1.2
"""A stretch that turns outwards by more radians than this is the ink's own rim."""
KEYHOLE = -3.8
"""One that turns inwards by more is the inside of a ring, which nothing could reach into."""
BREAK = 5.0
"""A gap in a line is a flaw if it is no longer than this many pixels plus the line's width."""
LEFT_CONCAVE = 0.3
"""Belief in an occluder falls as exp(-this * n^2) with n concave corners that it leaves
unexplained. That is why four crosses make no square."""
ATTACHED = 0.75
"""Other concave corners may be where other ink is attached. So a bite keeps this much belief, but
for those that mirror it."""
BACKING = (0.2, 0.7)
"""Belief in a bite rises from none to full with the share of it that has deep ink behind it. The
inside of a bent line is no bite."""
LEFT_CONVEX = 0.4
"""Belief in an occluder that explains no concavity, and leaves other corners as they are."""
WORN = 0.8
"""Belief in a rounded bite or a blunt end, which lacks the corners that an occluder makes."""
FLANK = 0.2
"""The radians by which a rounded bite's flank may differ from its steepest part."""
STUBBY, POINTED = {False: 1.4, True: 1.0}, 1.4
"""Ink has ends if it is so many times as long as it is broad, which is less if it comes to a point
that turns by so many radians."""
TAPER = 0.08
"""A cone's centroid lies at least this share of its length from its middle."""
SMALLEST_BLOB = 24
"""Ink of fewer pixels shows no bite."""


@dataclass(frozen=True, eq=False)
class Inducer:
    """A corner, an edge or a line end, read as the border of a surface in front of its ink.

    Attributes
    ----------
    border, start, stop
        The ring that it lies on, and the indices that it takes.
    path
        Its points, with the surface on their left. A line end has one.
    point, towards
        Where it is, and the direction of the surface from there.
    headings, arms
        The direction in which the path starts and stops (0 for a line end), and the lengths over
        which each was measured (the line's length for a line end).
    belief
        From 0 to 1: how much simpler the ink becomes if it is taken as partly hidden.
    claims
        The corners and ends that it uses, which no two surfaces may share. A corner is named
        by its index, and a line end by -1 less its index.
    """

    kind: str
    border: Border
    start: int
    stop: int
    path: Curve
    point: complex
    towards: complex
    headings: tuple[complex, complex]
    arms: tuple[float, float]
    belief: float
    claims: frozenset[tuple[Border, int]]

    @property
    def is_end(self) -> bool:
        """Whether, like a line end, it shows where a border passes but not its direction."""
        return len(self.path) == 1

    @property
    def is_blunt(self) -> bool:
        """Whether it is an end of ink that stands on a surface's rim, and is whole."""
        return self.kind in (BLUNT, BASE)

    @property
    def ground(self) -> int:
        """The region that the surface would be drawn in: 0 for the backdrop."""
        return int(self.border.facing[(self.start + self.stop) // 2 % len(self.border.ring)])


def find_inducers(borders: list[Border], regions: Labels, progress: Progress) -> list[Inducer]:
    """Every hypothesis of an unseen surface. Some overlap, and so exclude each other."""
    inducers, writing = [], find_writing(borders)
    for done, border in enumerate(borders):
        progress(done / len(borders), "Finding inducers")
        if border.region not in writing:
            blunt = list(_blunt_ends(border))
            sharp = [*_stretches(border, regions), *([] if blunt else _line_ends(border))]
            inducers += [*sharp, *_rounded_bites(border, regions, sharp), *blunt]
    broken = _breaks([one for one in inducers if one.is_end])
    return [one for one in inducers if one not in broken]


def _breaks(ends: list[Inducer]) -> set[Inducer]:
    """Ends that face each other so closely that they are a flaw in one line."""
    if len(ends) < 2:
        return set()
    points, towards = np.array([(one.point, one.towards) for one in ends]).T
    other = KDTree(to_points(points)).query(to_points(points), [2])[1][:, 0]
    offset = (points[other] - points) * towards.conj()
    widths = np.array([one.border.width for one in ends])
    close = (np.abs(offset.real) < BREAK + widths) & (np.abs(offset.imag) < 0.5 + widths / 2)
    return {ends[k] for k in np.flatnonzero(close & (np.abs(angle(towards, towards[other])) > 2.6))}


def _stretches(border: Border, regions: Labels) -> Iterator[Inducer]:
    """An occluder meets ink at convex corners, so its border runs from one to another.

    It may pass over one more, which is then a concave corner of its own.
    """
    count, taken = len(border.ring), border.facing == FRAME
    corners = border.convex if border.slender else _with_frame(border.convex, taken, border.scale)
    if len(corners) < 2:
        return
    free = sum(not span(taken, k - border.scale, k + border.scale).any() for k in corners)
    taken[border.ends] = border.slender
    for start, stop, _ in border.hidden:
        taken[np.arange(start + border.scale + 2, stop - border.scale - 1) % count] = True
    chords = shifted(border.ring, 2) - shifted(border.ring, -2)
    steps = angle(chords, shifted(chords, 1))
    stops = [*corners, *(corners[:2] + count)]
    bulges = [
        np.inf
        if b - a < 6 or span(taken, a - 1, b + 1).any()
        else span(steps, a + border.scale, b - border.scale - 1).sum()
        for a, b in pairwise(stops)
    ]
    for k in range(len(corners)):
        for pieces in (1, 2)[: len(corners) - 1]:
            if max(bulges[k : k + pieces]) > MAX_BULGE or bulges[k + pieces - 1] < KEYHOLE:
                break
            start, stop = stops[k], stops[k + pieces]
            if all(span(border.facing, at - 4, at + 4).min() == FRAME for at in (start, stop)):
                continue  # It never passes behind anything but the frame.
            inside = np.sort((border.concave - start) % count)
            inside = inside[inside < stop - start]
            belief = np.exp(-LEFT_CONCAVE * (len(border.concave) - len(inside)) ** 2)
            if len(inside):
                twins = _twins(border, (start + inside[0]) % count)
                belief = max(belief, ATTACHED * np.exp(-LEFT_CONCAVE * twins**2))
                belief *= np.interp(_backing(border, start, stop, regions), BACKING, (0, 1))
            elif bulges[k] > -0.3 and free > pieces + 1:
                belief *= LEFT_CONVEX
            bends = sorted([*inside, *(stops[k + j] - start for j in range(1, pieces))])
            claims = frozenset((border, stops[k + j] % count) for j in range(pieces + 1))
            near = (border.ends - start + border.width) % count < stop - start + 2 * border.width
            claims |= {(border, -1 - tip) for tip in border.ends[near]}
            yield _stretch(border, start, stop, bends, belief, claims)


def _with_frame(corners: Indices, framed: Mask, scale: int) -> Indices:
    """Corners, and the points just clear of the frame, where an edge may end too."""
    if not framed.any():
        return corners
    near = ndimage.maximum_filter1d(framed, 5, mode="wrap")
    clear = corners[~ndimage.maximum_filter1d(framed, 2 * scale + 1, mode="wrap")[corners]]
    return np.union1d(clear, np.flatnonzero(~near & (shifted(near, 1) | shifted(near, -1))))


def _backing(border: Border, start: int, stop: int, regions: Labels) -> float:
    """The share of a stretch whose ink is deeper than a sixth of its length."""
    along = span(border.ring, start, stop)
    behind = along[2:-2] + 1j * unit(along[4:] - along[:-4]) * len(along) / 6
    return float((regions[pixels(behind, regions.shape)] > 0).mean())


def _twins(border: Border, corner: int) -> int:
    """How many concave corners mirror this one from across the ink, as those of a cross do."""
    ring, others = border.ring, border.concave[border.concave != corner]
    at = np.append(others, corner)
    opening = ring[at - border.scale] + ring[(at + border.scale) % len(ring)] - 2 * ring[at]
    chords = ring[others] - ring[corner]
    own, theirs = angle(chords, opening[-1]), angle(-chords, opening[:-1])
    mirrored = (np.abs(np.sin((own + theirs) / 2)) < 0.25) & (np.abs(own) > np.pi / 2)
    alike = np.abs(border.turn[others] - border.turn[corner]) < 0.4
    return int((mirrored & alike & (np.abs(chords) < 3 * border.width + 4)).sum())


def _stretch(
    border: Border,
    start: int,
    stop: int,
    bends: list[int],
    belief: float,
    claims: frozenset[tuple[Border, int]],
) -> Inducer:
    along = span(border.ring, start, stop)
    middle = len(along) // 2
    first, last = (bends[0], bends[-1]) if bends else (middle, middle)
    tail, onward, _, tail_arm = fit_tip(along[: max(first, 5) + 1][::-1])
    head, backward, _, head_arm = fit_tip(along[min(last, len(along) - 6) :])
    # Blur rounds the tips, so the fitted ones replace them.
    trim = min(3, middle - 1)
    path = np.concatenate([[head], along[::-1][trim:-trim], [tail]])
    point = along[bends[len(bends) // 2] if bends else middle]
    towards = unit(1j * (tail - head))
    kind = "corner" if bends else "edge"
    headings, arms = (-backward, onward), (head_arm, tail_arm)
    return Inducer(kind, border, start, stop, path, point, towards, headings, arms, belief, claims)


def _line_ends(border: Border) -> Iterator[Inducer]:
    ring, count, width = border.ring, len(border.ring), border.width
    reach = end_reach(ring, width)
    # The arms of a cross or an asterisk end where the symbol does.
    symbol = max(len(border.ends), 4) <= len(border.concave) <= 8
    for tip in border.ends:
        steps = np.arange(
            min(round(width) + 2, reach), max(min(8 * reach, count // 2 - reach), 2 * reach) + 1
        )
        left, right = ring[(tip + steps) % count], ring[(tip - steps) % count]
        parallel = np.logical_and.accumulate(np.abs(left - right) < 2 * width + 2)
        base, way, _, _ = fit_tip(((left + right) / 2)[max(parallel.sum(), 3) :: -1])
        cap = (span(ring, tip - reach, tip + reach) - base) * np.conj(way)
        point = base + way * cap.real[np.argmax(cap.real - 4 * np.abs(cap.imag))]
        length = count / max(len(border.ends), 2)
        half = round(width / 2) + 1
        yield Inducer(
            "line end",
            border,
            tip - half,
            tip + half,
            np.array([point]),
            point,
            way,
            (0, 0),
            (length, length),
            0.05 if symbol else 1.0,
            frozenset([(border, -1 - tip)]),
        )


def _rounded_bites(border: Border, regions: Labels, sharp: list[Inducer]) -> Iterator[Inducer]:
    """Bites whose corners are worn off: deep pockets of the convex hull, between their flanks."""
    ring, count = border.ring, len(border.ring)
    bitten = len(border.concave) == 1 and len(border.convex) == 2 and len(sharp)
    if bitten or border.slender or border.hidden or area(ring) < SMALLEST_BLOB:
        return
    hull = np.sort(ConvexHull(to_points(ring)).vertices)
    pockets = [
        (a, b)
        for a, b in pairwise([*hull, hull[0] + count])
        if b - a > max(1.1 * abs(ring[b % count] - ring[a]), 1.2 * border.width, 8)
    ]
    for a, b in pockets if len(pockets) == 1 else []:
        along, reach = span(ring, a, b), max((b - a) // 16, 2)
        middle = (a + b) // 2 % count
        covers = (one for one in sharp if (middle - one.start) % count < one.stop - one.start)
        if span(border.facing, a, b).any() or any(2 * len(one.path) > b - a for one in covers):
            continue
        # A flank is where the border is about as steep against the hull as it gets.
        ways = span(ring, a + reach, b + reach) - span(ring, a - reach, b - reach)
        slope = angle(along[-1] - along[0], ways)
        down, up = (np.flatnonzero(side > side.max() - FLANK) for side in (slope, -slope))
        if down[-1] <= up[0] and up[-1] - down[0] >= 6:
            start, stop = a + down[0], a + up[-1]
            belief = np.interp(_backing(border, start, stop, regions), BACKING, (0, WORN))
            corners = border.convex[(border.convex - a) % count <= b - a]
            claims = frozenset((border, k % count) for k in (a, b, *corners))
            yield _stretch(
                border, start, stop, [down[-1] - down[0], up[0] - down[0]], belief, claims
            )


def _blunt_ends(border: Border) -> Iterator[Inducer]:
    """The ends of a cone, a petal or a stubby bar, which is no line of one width."""
    ring = border.ring
    if len(border.ends) > 2 or len(border.concave) or border.facing.any() or area(ring) < SPECK:
        return
    axis, tips = midline(ring)
    length, way = abs(axis[-1] - axis[0]), unit(axis[-1] - axis[0])
    local = (ring - axis[0]) * np.conj(way)
    weights = (local.conj() * shifted(local, 1)).imag
    centre, breadth = weights @ (local + shifted(local, 1)) / 3 / weights.sum(), np.ptp(local.imag)
    tapers = abs(centre.real / length - 0.5) > TAPER
    stubby = STUBBY[bool(border.turn[tips].max() > POINTED)]
    is_line, lopsided = len(border.ends) and not tapers, abs(centre.imag) > breadth / 5
    if is_line or lopsided or length < stubby * breadth:
        return
    for tip, point, towards, at in zip(tips, axis[[0, -1]], (-way, way), (0, length), strict=True):
        corners = border.convex[np.abs(local.real[border.convex] - at) < length / 3]
        claims = frozenset((border, k) for k in (-1 - tip, *corners))
        kind = BASE if abs(centre.real - at) < (0.5 - TAPER / 3) * length else BLUNT
        path, arms = np.array([point]), (length, length)
        yield Inducer(kind, border, tip, tip, path, point, towards, (0, 0), arms, WORN, claims)
