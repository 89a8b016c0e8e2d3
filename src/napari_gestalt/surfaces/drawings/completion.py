"""Amodal completion: how the borders of ink go on behind the surfaces that hide them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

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


def complete_borders(
    borders: list[Border],
    cuts: list[Cut],
    cover: Callable[[int], shapely.Geometry],
    tones: NDArray[np.float64],
    progress: Progress,
) -> list[WholeRing]:
    """Close each cut on itself, or join it to another across the surface in front.

    `cover` gives the area of a surface in `fronts`.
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
        probes = shapely.points(curves.to_points(path[np.arange(1, 10) * len(path) // 10]))
        return bool(shapely.dwithin(behind(fronts), probes, 3 + 0.02 * len(path)).all())

    joins: dict[Cut, tuple[Curve, Cut]] = {}
    for done, group in enumerate(by_fronts.values()):
        progress(done / len(by_fronts), "Completing hidden parts")
        joins |= _join(group, hidden, tones)
    return list(_trace(borders, joins))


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


def _tip(cut: Cut, way: int) -> Tips:
    """The visible border before a cut (way 1) or after it (-1), heading into the cut."""
    border, index = cut.border, cut.start if way > 0 else cut.stop
    count = len(border.ring)
    if cut.line:
        return Tips(border.ring[index % count], cut.line, False)
    breaks = [border.convex, border.concave, border.ends, np.flatnonzero(border.facing == FRAME)]
    back = (way * (index - np.concatenate(breaks))) % count
    length = back[back > border.scale + 2].min(initial=max(count - cut.stop + cut.start, 6))
    arm = border.ring[(index - way * np.arange(length, -1, -1)) % count]
    point, heading, curvature, used = curves.fit_tip(arm)
    if len(arm) > 2 * border.scale + 8:
        local = arm[border.scale : -border.scale] - point
        terms = np.column_stack([2 * local.real, 2 * local.imag, np.ones(len(local))])
        centre = complex(*np.linalg.lstsq(terms, np.abs(local) ** 2)[0][:2])
        radii = np.abs(local - centre)
        if radii.std() < 0.35 + 0.003 * radii.mean() and radii.mean() < 3 * len(arm):
            tangent = 1j * unit(centre)
            return Tips(point, tangent * np.sign((tangent * np.conj(heading)).real), False)
    return Tips(point, heading, abs(curvature) * used < 0.15)


def _continue(dive: Tips, rise: Tips) -> Curve:
    return curves.evenly(curves.continuations(dive, rise))


def _join(
    cuts: list[Cut], hidden: Callable[[Curve, frozenset[int]], bool], tones: NDArray[np.float64]
) -> dict[Cut, tuple[Curve, Cut]]:
    """For each cut, the hidden path from its start, and the cut at whose stop that comes out."""
    tips, joins = {cut: (_tip(cut, 1), _tip(cut, -1)) for cut in cuts}, {}
    for cut, (dive, rise) in tips.items():
        leave, arrive = turns(dive, rise)
        if cut.line or (dive.straight and rise.straight and leave + arrive > SHARPEST):
            continue
        if hidden(path := _continue(dive, rise), cut.fronts):
            joins[cut] = path, cut
    open_ = [cut for cut in cuts if cut not in joins]
    for a, b in _partners(open_, tips, tones):
        if a in joins or b in joins:
            continue
        pairs = (tips[a][0], tips[b][1]), (tips[b][0], tips[a][1])
        direct = a.line and a.border is not b.border
        paths = [
            curves.bridge(p.point, q.point, 0, 0) if direct else _continue(p, q) for p, q in pairs
        ]
        if all(hidden(path, a.fronts | b.fronts) for path in paths):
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
