"""Shapes of one ink that overlap. Their notches cut the common border into stretches."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from napari_gestalt.arrays import Mask
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, Tips, angle, area, span, to_points, unit
from napari_gestalt.surfaces import grouping
from napari_gestalt.surfaces.drawings.borders import CORNER, FRAME, Border, peaks, turn_over
from napari_gestalt.surfaces.drawings.completion import BorderEnd, Cut, tip_of
from napari_gestalt.surfaces.drawings.depth import HIDDEN, REAL, Layering, Surface, paint
from napari_gestalt.surfaces.drawings.links import relatable

Whole = tuple[Curve, Mask]
"""A ring, and which of its points are seen."""

MOST_NOTCHES = 40
"""A blob with more is ragged, and no heap of shapes."""
SHALLOW = 0.13
"""The least turn of a notch, in radians."""
PARALLEL = 0.2
"""Sides that differ by fewer radians are parallel."""
SHORTEST = 10
"""A stretch of fewer pixels has no direction to go on in, and may be left out."""
HIDDEN_CORNER = 2.0
"""The evidence, in nats, of straight edges that meet in a corner under other ink."""
CONVEX, SEEN = 0.96, 0.4
"""Each shape fills this share of its convex hull, and shows this share of its outline."""
SMALLEST = 0.03
"""The least area of a shape, as a share of the blob's."""


def part_overlaps(layering: Layering, borders: list[Border]) -> Layering:
    """Put whole shapes in the place of each blob that they explain, the nearest first."""
    by_owner: dict[int, list[Border]] = {}
    for border in borders:
        by_owner.setdefault(int(layering.owners[border.region]), []).append(border)
    surfaces, labels, parted = list(layering.surfaces), layering.labels, False
    for number, surface in enumerate(layering.surfaces, 1):
        plain = not surface.loops and all((kinds == REAL).all() for _, kinds in surface.rings)
        if not plain or not (shapes := _shapes(by_owner.get(number, []))):
            continue
        # Petter's rule: the shape whose border needs the least completion is in front.
        shapes.sort(key=lambda shape: np.count_nonzero(~shape[1]), reverse=True)
        for rank, (ring, seen) in enumerate(shapes):
            depth = surface.depth + len(shapes) - 1 - rank
            whole = Surface([(ring, np.where(seen, REAL, HIDDEN))], depth=depth)
            if rank:
                surfaces.append(whole)
                window, covers = paint(whole, labels)
                own = (window == number) | (window > len(surfaces) - rank)
                window[covers & own] = len(surfaces)
            else:
                surfaces[number - 1], parted = whole, True
    if not parted:
        return layering
    order = np.argsort([surface.depth for surface in surfaces], kind="stable")
    numbers = np.append(0, np.argsort(order) + 1).astype(np.uint32)
    ordered = [surfaces[k] for k in order]
    return replace(
        layering, surfaces=ordered, labels=numbers[labels], owners=numbers[layering.owners]
    )


def _notched(border: Border) -> Border:
    """The border, with the shallow notches that show only over a long reach among its corners."""
    reach = max(3 * border.scale, 12)
    turn = turn_over(border.ring, reach)
    found = peaks(-turn, turn < -SHALLOW, reach)
    apart = np.abs(border.ring[found, None] - border.ring[border.concave]) > reach
    return replace(border, concave=np.union1d(border.concave, found[apart.all(axis=1)]))


def _straight_end(path: Curve) -> BorderEnd | None:
    """The end of a stretch, if that is a straight side from a corner or from its other end."""
    path = path[2:-2]
    corners = shapely.get_coordinates(shapely.LineString(to_points(path)).simplify(1.3))
    stops = np.abs(path - curves.to_curve(corners)[:, None]).argmin(axis=1)
    start, stop = next(((a, b) for a, b in [*pairwise(stops)][::-1] if b - a >= 5), stops[[0, -1]])
    side = path[start + (trim := (stop - start) // 6) : stop + 1 - trim]
    way = unit(np.vdot(np.arange(len(side)), side - side.mean()))
    if start > 10 and abs(angle(path[start - 3] - path[start - 10], way)) < CORNER:
        return None
    point = side.mean() + way * ((path[-1] - side.mean()) * np.conj(way)).real
    return BorderEnd(Tips(point, way, True), int(stop - start), np.inf)


def _hidden_side(dive: Tips, rise: Tips, arms: tuple[int, int]) -> Curve:
    """A side that is wholly hidden, between two that do not converge.

    It makes them equally long: as long as a square's if they are parallel and are seen no
    further, and else just long enough to be out of sight.
    """
    length = max(arms) + 0.1 * min(arms)
    if abs(angle(dive.heading, rise.heading)) < PARALLEL:
        length = max(
            max(arms) + 2, abs(((rise.point - dive.point) * np.conj(dive.heading)).imag) - 2
        )
    first, second = (
        tip.point + tip.heading * (length - arm)
        for tip, arm in zip((dive, rise), arms, strict=True)
    )
    return curves.spaced(np.array([dive.point, first, second, rise.point]), curves.SIDES + 1)


def _shapes(borders: list[Border]) -> list[Whole]:
    """The convex shapes that make up a blob by good continuation alone, or none."""
    if not any(len(one.concave) for one in borders) or any(one.slender for one in borders):
        return []
    borders = sorted(map(_notched, borders), key=lambda border: -area(border.ring))
    outer, framed = borders[0].ring, borders[0].facing == FRAME
    if np.count_nonzero(framed & ~np.roll(framed, 1)) > 1:  # It is a stripe, and goes on.
        return []
    if not 2 <= sum(len(border.concave) for border in borders) <= MOST_NOTCHES:
        return []
    paths, ends, needed = [], [], []
    for border in borders:
        for start, stop in pairwise([*border.concave, *(border.concave[:1] + len(border.ring))]):
            if stop - start >= SHORTEST:
                paths.append(span(border.ring, start, stop))
                needed.append((stop - start) * (border is borders[0]))
                sides = (paths[-1], stop, 1), (paths[-1][::-1], start, -1)
                ends.append(
                    [
                        _straight_end(path) or tip_of(Cut(border, k, k, frozenset()), way)
                        for path, k, way in sides
                    ]
                )
    if len(paths) < 2:
        return []
    tails, heads = (
        Tips(*map(np.array, zip(*(e[k].tip for e in ends), strict=True))) for k in (0, 1)
    )
    tail_arm, head_arm = np.array([[end.arm for end in pair] for pair in ends]).T
    links = grouping.relate(tails, heads, len(paths), -0.8)
    a, b = links.first, links.second
    dives, rises = tails.at(a), heads.at(b)
    gaps, across = np.abs(rises.point - dives.point), curves.continuations(dives, rises)
    blurs = (np.hypot(0.03 + 1 / arm, 1 / (gaps + 1)) for arm in (tail_arm[a], head_arm[b]))
    evidence = relatable(links.leave, links.arrive, *blurs)
    evidence = np.where(curves.converge(dives, rises), HIDDEN_CORNER, evidence)
    boxed = dives.straight & rises.straight & (links.leave + links.arrive > np.pi - PARALLEL)
    for k in np.flatnonzero(boxed):
        across[k] = _hidden_side(dives.at(k), rises.at(k), (tail_arm[a[k]], head_arm[b[k]]))
    evidence[boxed] = HIDDEN_CORNER / 4
    holes = [to_points(border.ring) for border in borders if area(border.ring) < 0]
    blob = shapely.Polygon(to_points(outer), holes).buffer(2 + 0.002 * len(outer))
    allowed = shapely.contains_xy(blob, across.real, across.imag).all(axis=1) & (gaps > 3)
    # A short arc passes for straight, but a long straight edge does not go on as an arc.
    straight_arm = np.where(dives.straight, tail_arm[a], head_arm[b])
    allowed &= (dives.straight == rises.straight) | (straight_arm < 4 * SHORTEST)
    allowed &= (evidence > 0) & (links.leave + links.arrive > -0.3)
    rounds = [grouping.Round(np.log1p(gaps / (tail_arm[a] + head_arm[b])) - evidence - 9, allowed)]
    loops = [loop for loop, _ in grouping.find_loops(links, len(paths), rounds)]
    used = np.concatenate([np.zeros(0, int), *loops])
    left = sum(needed) - np.take(needed, a[used]).sum()
    # Bars that only cross or meet end on are one symbol, such as a cross, a T or an arrow.
    through = dives.straight & rises.straight & (np.abs(links.leave + links.arrive) < 0.3)
    stem = boxed & (np.maximum(tail_arm[a], head_arm[b]) > gaps)
    is_symbol = (through | stem)[used].all() and len(used) <= 4
    if len(loops) < 2 or left > 0.04 * len(outer) or is_symbol:
        return []
    shapes = []
    for loop in loops:
        parts = [part for k in loop for part in (paths[a[k]][2:-2], curves.evenly(across[k]))]
        seen = np.repeat(np.tile([True, False], len(loop)), [len(part) for part in parts])
        hull = shapely.convex_hull(shapely.multipoints(to_points(ring := np.concatenate(parts))))
        if not SMALLEST * blob.area < CONVEX * hull.area < area(ring) < 1.01 * hull.area:
            return []
        if seen.mean() < SEEN:
            return []
        shapes.append((ring, seen))
    return shapes
