"""Amodal completion: how the borders of ink go on behind the surfaces that hide them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from napari_gestalt.compute import Progress
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import SHARPEST, Curve, Tips, angle, span, turns, unit
from napari_gestalt.surfaces.drawings.borders import FRAME, Border

PARTNERS = 4
"""How many cuts are tried as the continuation of each."""
REACH = 12
"""A border may go on unseen to another piece for this many times its visible length. One that
curves goes no further than round its own circle."""
SAME_TONE = 0.25
"""Pieces join only if their tones differ by less than this share of their contrast."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A stretch of a border that the surfaces `fronts` own. `line` is a line end's direction."""

    border: Border
    start: int
    stop: int
    fronts: frozenset[int]
    line: complex = 0


@dataclass(frozen=True, eq=False)
class WholeRing:
    """A closed border as a series of visible and hidden parts, and the regions that it bounds."""

    parts: list[tuple[Curve, bool]]
    regions: frozenset[int]


class BorderEnd(NamedTuple):
    """Where a border goes out of sight, the pixels that tell how, and how far it may go on."""

    tip: Tips
    arm: int
    reach: float


def complete_borders(
    borders: list[Border],
    cuts: list[Cut],
    cover: Callable[[int], shapely.Geometry],
    tones: NDArray[np.float64],
    shape: tuple[int, ...],
    progress: Progress,
) -> list[WholeRing]:
    """Close each cut on itself, or join it to another across the surface in front.

    `cover` gives the area of a surface in `fronts`, and `shape` is the image's.
    """
    by_border, by_fronts = defaultdict(list), defaultdict(list)
    for cut in cuts:
        by_border[cut.border].append(cut)
    cuts = [cut for merged in map(_merge, by_border.values()) for cut in merged]
    screens = DisjointSet(front for cut in cuts for front in cut.fronts)
    for cut in cuts:
        for front in cut.fronts:
            screens.merge(front, min(cut.fronts))
    for cut in cuts:
        by_fronts[screens[min(cut.fronts)]].append(cut)

    @cache
    def behind(fronts: frozenset[int]) -> shapely.Geometry:
        area = shapely.union_all([cover(front) for front in fronts])
        shapely.prepare(area)
        return area

    def hidden(path: Curve, fronts: frozenset[int]) -> bool:
        points = curves.to_points(path[np.arange(1, 10) * len(path) // 10])
        probes = shapely.points(
            points[((points > 0) & (points < np.subtract(shape, 1))).all(axis=1)]
        )
        return bool(shapely.dwithin(behind(fronts), probes, 3 + 0.02 * len(path)).all())

    rings = {}
    for border, own in by_border.items():
        whole, fronts = _whole_ring(border), frozenset().union(*(cut.fronts for cut in own))
        if whole and hidden(whole[0].parts[1][0], fronts):
            rings[border] = whole
    joins: dict[Cut, tuple[Curve, Cut]] = {}
    for done, group in enumerate(by_fronts.values()):
        progress(done / len(by_fronts), "Completing hidden parts")
        joins |= _join([cut for cut in group if cut.border not in rings], hidden, tones)
    others = _trace([border for border in borders if border not in rings], joins)
    return [*others, *(ring for pair in rings.values() for ring in pair)]


def _merge(cuts: list[Cut]) -> list[Cut]:
    """Cuts of one border in order, with those that touch made one."""
    count, merged = len(cuts[0].border.ring), list[Cut]()
    for cut in sorted(cuts, key=lambda cut: cut.start % count):
        shift = cut.start % count - cut.start
        merged.append(replace(cut, start=cut.start + shift, stop=cut.stop + shift))
        if len(merged) > 1 and merged[-1].start < merged[-2].stop + 6:
            merged[-2:] = [_union(merged[-2], merged[-1], 0)]
    if len(merged) > 1 and merged[0].start + count < merged[-1].stop + 6:
        merged = [*merged[1:-1], _union(merged[-1], merged[0], count)]
    return [cut for cut in merged if cut.stop - cut.start < count - 6]


def _union(first: Cut, second: Cut, shift: int) -> Cut:
    stop = max(first.stop, second.stop + shift)
    return Cut(first.border, first.start, stop, first.fronts | second.fronts)


def _arm(cut: Cut, way: int) -> Curve:
    """The visible border before a cut (way 1) or after it (-1), from its last corner to the cut."""
    border, index = cut.border, cut.start if way > 0 else cut.stop
    count = len(border.ring)
    breaks = [border.convex, border.concave, border.ends, np.flatnonzero(border.facing == FRAME)]
    back = (way * (index - np.concatenate(breaks))) % count
    least = border.scale + 2 + border.width * bool(cut.line)
    length = back[back > least].min(initial=max(count - cut.stop + cut.start, 6))
    return border.ring[(index - way * np.arange(length, -1, -1)) % count]


def _circle(points: Curve) -> tuple[complex, float] | None:
    """The centre and radius of the circle that these points lie on, if they do and clearly bend."""
    if len(points) < 9:
        return None
    local = points - points.mean()
    terms = np.column_stack([2 * local.real, 2 * local.imag, np.ones(len(local))])
    centre = complex(*np.linalg.lstsq(terms, np.abs(local) ** 2)[0][:2])
    radii = np.abs(local - centre)
    fits = radii.std() < 0.35 + 0.003 * radii.mean() and radii.mean() < 3 * len(points)
    return (points.mean() + centre, radii.mean()) if fits else None


def tip_of(cut: Cut, way: int) -> BorderEnd:
    """Where a border goes into a cut (way 1), or comes out of it (-1)."""
    border, arm = cut.border, _arm(cut, way)
    circle = _circle(arm[border.scale : -border.scale])
    reach = min(REACH * len(arm), 1.5 * np.pi * circle[1] if circle else np.inf)
    if cut.line:
        return BorderEnd(Tips(arm[-1], cut.line, False), len(arm), reach)
    point, heading, curvature, used = curves.fit_tip(arm)
    if circle:
        tangent = 1j * unit(circle[0] - point)
        heading, used = tangent * np.sign((tangent * np.conj(heading)).real), len(arm)
    return BorderEnd(Tips(point, heading, not circle and abs(curvature) * used < 0.15), used, reach)


def _on_frame(cut: Cut, way: int) -> bool:
    """Whether the cut runs to the frame at that end, so that no border goes into it there."""
    index = cut.start if way > 0 else cut.stop
    return bool((span(cut.border.facing, index - 4, index + 4) == FRAME).any())


def _round_closure(cut: Cut) -> Curve | None:
    """The rest of the circle, if all that the cut leaves of its border is an arc of one."""
    border, count = cut.border, len(cut.border.ring)
    trim = min(border.scale, 1 + count // 30)
    rim = np.arange(cut.stop + trim, cut.start + count - trim + 1) % count
    circle = _circle(border.ring[rim[border.facing[rim] != FRAME]])
    if circle is None:
        return None
    start, stop = border.ring[[cut.start % count, cut.stop % count]] - circle[0]
    turn = angle(start, stop) % (2 * np.pi)
    return curves.evenly(
        circle[0] + circle[1] * unit(start) * np.exp(1j * np.linspace(0, turn, 64))
    )


def _whole_ring(border: Border) -> list[WholeRing]:
    """The outer and the inner circle, if a border is that of more than half of a ring."""
    ring = border.ring
    solid = border.width > 0.3 * np.ptp(ring.real)
    if solid or curves.area(ring) <= 0 or (circle := _circle(_rim(ring))) is None:
        return []
    radii = np.abs(ring - circle[0])
    outer, inner = circle[1], np.quantile(radii, 0.1)
    ends = np.minimum(np.abs(radii - outer), np.abs(radii - inner)) > 1
    turns = np.sort(np.angle(ring[radii > (outer + inner) / 2] - circle[0]))
    gaps = np.diff(turns, append=turns[0] + 2 * np.pi)
    start, gap = turns[gaps.argmax()], gaps.max()
    if radii.min() < max(inner - 1.5, 2) or ends.sum() > 3 * (outer - inner) or gap > np.pi:
        return []
    seen, unseen = (
        np.exp(1j * (start + np.linspace(a, b, 128))) for a, b in ((gap, 2 * np.pi), (0, gap))
    )
    return [
        WholeRing(
            [(curves.evenly(circle[0] + r * arc[::way]), arc is unseen) for arc in (seen, unseen)],
            frozenset([border.region]),
        )
        for r, way in ((outer, 1), (inner, -1))
    ]


def _rim(ring: Curve) -> Curve:
    """The points of a ring that lie on its convex hull."""
    points = shapely.points(curves.to_points(ring))
    return ring[shapely.dwithin(shapely.multipoints(points).convex_hull.boundary, points, 0.5)]


def _continue(dive: Tips, rise: Tips) -> Curve:
    return curves.evenly(curves.continuations(dive, rise))


def _join(
    cuts: list[Cut], hidden: Callable[[Curve, frozenset[int]], bool], tones: NDArray[np.float64]
) -> dict[Cut, tuple[Curve, Cut]]:
    """For each cut, the hidden path from its start, and the cut at whose stop that comes out."""
    tips, reach, joins = {}, {}, {}
    for cut in cuts:
        framed = _on_frame(cut, 1), _on_frame(cut, -1)
        closes = not (any(framed) or cut.line)
        if closes and (path := _round_closure(cut)) is not None and hidden(path, cut.fronts):
            joins[cut] = path, cut
            continue
        (dive, _, ahead), (rise, _, behind) = tip_of(cut, 1), tip_of(cut, -1)
        tips[cut] = dive, rise
        reach[cut] = min((ahead, behind)[k] for k in (0, 1) if all(framed) or not framed[k])
        parallel = dive.straight and rise.straight and sum(turns(dive, rise)) > SHARPEST
        if closes and not parallel and hidden(onward := _continue(dive, rise), cut.fronts):
            joins[cut] = onward, cut
    open_ = [cut for cut in cuts if cut not in joins]
    for a, b in _partners(open_, tips, tones):
        if a in joins or b in joins:
            continue
        direct = a.line and a.border is not b.border
        paths = [
            curves.bridge(tips[p][0].point, tips[q][1].point, 0, 0)
            if direct or _on_frame(p, 1)
            else _continue(tips[p][0], tips[q][1])
            for p, q in ((a, b), (b, a))
        ]
        near = a.border is b.border or min(map(len, paths)) < min(reach[a], reach[b])
        # Pieces that the frame parts are nearer to each other there than where they are hidden.
        near &= not _on_frame(a, 1) or len(paths[0]) < len(paths[1])
        near &= not _on_frame(b, 1) or len(paths[1]) < len(paths[0])
        if near and all(hidden(path, a.fronts | b.fronts) for path in paths):
            joins[a], joins[b] = (paths[0], b), (paths[1], a)
    for cut in open_:
        if cut not in joins and not cut.line:
            chord = curves.bridge(tips[cut][0].point, tips[cut][1].point, 0, 0)
            joins[cut] = (
                chord if hidden(chord, cut.fronts) else span(cut.border.ring, cut.start, cut.stop),
                cut,
            )
    return joins


def _partners(
    cuts: list[Cut], tips: dict[Cut, tuple[Tips, Tips]], tones: NDArray[np.float64]
) -> list[tuple[Cut, Cut]]:
    """Pairs of cuts whose borders continue each other on both sides, the best first."""
    if len(cuts) < 2:
        return []
    dives, rises = np.array([[tip.point for tip in tips[cut]] for cut in cuts]).T
    down, up = np.array([[tip.heading for tip in tips[cut]] for cut in cuts]).T
    straight = np.array([[tip.straight for tip in tips[cut]] for cut in cuts])
    framed = np.array([[_on_frame(cut, way) for way in (1, -1)] for cut in cuts])
    line, host = np.array([(bool(cut.line), cut.border.region) for cut in cuts]).T

    def misfit(a: NDArray[np.intp], b: NDArray[np.intp]) -> NDArray[np.float64]:
        chords = rises[b] - dives[a]
        leave, arrive = angle(down[a], chords), angle(chords, -up[b])
        skew, bend = np.abs(leave - arrive), np.abs(leave + arrive)
        # Straight edges may also meet in a hidden corner, wherever that falls.
        skew[straight[a, 0] & straight[b, 1] & (np.minimum(leave, arrive) > 0.1)] = 0.2
        # Any two spokes lie on one circle, so separate lines must run straight on.
        fits = bend < np.where(line[a] & (host[a] != host[b]), 0.25, SHARPEST)
        fits &= (skew < 0.25 + 3 / (np.abs(chords) + 1)) & (a != b)
        # Two pieces that the frame parts go on along it.
        apart = framed[a, 0] & framed[b, 1] & (a != b)
        fits = np.where(framed[a, 0] | framed[b, 1], apart, fits)
        skew, bend = skew * ~apart, bend * ~apart
        slack = np.where(line[a], 3, 1) * SAME_TONE * np.linalg.norm(tones[host[a]], axis=-1)
        fits &= np.linalg.norm(tones[host[a]] - tones[host[b]], axis=-1) < slack
        return np.where(fits, skew + 0.2 * bend - (host[a] == host[b]), np.inf)

    everyone, pairs = np.arange(len(cuts)), []
    for block in np.array_split(everyone[:, None], 1 + len(cuts) // 64):
        costs = misfit(block, everyone) + misfit(everyone, block)
        for a, row in zip(block[:, 0], costs, strict=True):
            pairs += [(row[b], a, b) for b in np.argsort(row)[:PARTNERS] if row[b] < np.inf]
    return [(cuts[a], cuts[b]) for _, a, b in sorted(pairs)]


def _trace(borders: list[Border], joins: dict[Cut, tuple[Curve, Cut]]) -> Iterator[WholeRing]:
    by_border = defaultdict(list)
    for cut in sorted(joins, key=lambda cut: cut.start):
        by_border[cut.border].append(cut)
    following = {
        a: b for cuts in by_border.values() for a, b in zip(cuts, cuts[1:] + cuts[:1], strict=True)
    }
    for border in borders:
        if border not in by_border:
            yield WholeRing([(border.ring, False)], frozenset([border.region]))
    while following:
        cut, parts, regions = next(iter(following)), [], set()
        while cut in following:
            ahead, ring = following.pop(cut), cut.border.ring
            visible = span(ring, cut.stop, cut.stop + (ahead.start - cut.stop) % len(ring))
            regions.add(cut.border.region)
            path, cut = joins[ahead]
            parts += [(visible[1:-1] if len(visible) > 4 else visible, False), (path, True)]
        yield WholeRing(parts, frozenset(regions))
