"""The geometry of the gaps between the stretches of an outline that are seen.

Stretches are curves in their order round the object, which lies on their left. Gap k runs from
the end of stretch k to the start of the next.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat

import numpy as np
import shapely
from scipy.sparse import csgraph

from napari_gestalt.arrays import Reals
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, Tips, lengths, rough_tip, spaced, to_points

POINTS = 33
"""On each arc."""
REACH = 0.06
"""The length over which a tip's heading is measured, as a share of all that is seen."""
STRAIGHT = 0.02
"""A tip is straight if its border turns by fewer radians than this over that length."""
CORNERED = 0.2
"""The share of the arcs' spread that is left where two straight edges point at one corner."""
CLEARANCE = 1e-3
"""By this share of its length does a taut arc avoid a stretch."""


def with_corners(stretches: Sequence[Curve], arcs: Curve) -> Curve:
    """Arcs (n, gaps, points), drawn in round the corner where two straight edges converge."""
    dive, rise = _tips(stretches, REACH * sum(lengths(stretch)[-1] for stretch in stretches))
    if not (meet := curves.converge(dive, rise)).any():
        return arcs
    corners = np.array([spaced(one, arcs.shape[2]) for one in curves.continuations(dive, rise)])
    return np.where(meet[:, None], corners + CORNERED * (arcs - arcs.mean(axis=0)), arcs)


def _tips(stretches: Sequence[Curve], reach: float) -> tuple[Tips, Tips]:
    def ends(paths: list[Curve]) -> Tips:
        heading, curvature = np.array([rough_tip(path, reach, 0.0, 0.0) for path in paths]).T
        return Tips(np.array([p[-1] for p in paths]), heading, abs(curvature) * reach < STRAIGHT)

    following = [*stretches[1:], stretches[0]]
    return ends(list(stretches)), ends([path[::-1].copy() for path in following])


def ring_of(stretches: Sequence[Curve], arcs: Sequence[Curve] | Curve) -> Curve:
    """The closed curve of stretches and the arcs after them."""
    pairs = zip(stretches, arcs, strict=True)
    return np.concatenate([part for stretch, arc in pairs for part in (stretch, arc[1:-1])])


def sound_rings(
    stretches: Sequence[Curve],
    centre: Curve,
    arcs: Curve,
    weights: Reals,
    samples: int,
    random: np.random.Generator,
    allowed: Callable[[Curve], bool] = lambda _: True,
) -> list[Curve]:
    """The simple ring that is nearest to the `centre` of weighted arcs, then samples; or none."""

    def sound(tried: Iterable[Curve]) -> Iterator[Curve]:
        rings = (ring_of(stretches, one) for one in tried)
        return (ring for ring in rings if is_sound(ring) and allowed(ring))

    nearest = arcs[np.argsort(np.abs(arcs - centre).sum(axis=(1, 2)))]
    best = list(islice(sound(chain([centre], nearest)), 1))
    drawn = arcs[random.choice(len(arcs), 4 * samples, p=weights)]
    return best and best + list(islice(chain(sound(drawn), repeat(best[0])), samples))


def is_sound(ring: Curve) -> bool:
    """Whether a closed curve is simple, with its inside on the left."""
    if len(ring) < 3 or curves.area(ring) <= 0:
        return False
    return bool(shapely.is_simple(shapely.linearrings(to_points(ring))))


def taut_arcs(stretches: Sequence[Curve]) -> list[Curve]:
    """The shortest arc across each gap that crosses nothing: a chord, where that is free."""
    clearance = CLEARANCE * sum(lengths(stretch)[-1] for stretch in stretches)
    arcs: list[Curve] = []
    for stretch, following in zip(stretches, [*stretches[1:], stretches[0]], strict=True):
        walls = shapely.MultiLineString([to_points(one) for one in (*stretches, *arcs)])
        shapely.prepare(walls)
        ends = np.array([stretch[-1], following[0]])
        free = _free(walls, ends[:1], ends[1:])[0]
        arcs.append(ends if free else _round(walls, ends, clearance))
    return arcs


def _free(walls: shapely.Geometry, starts: Curve, stops: Curve) -> np.ndarray:
    """Which segments touch no wall between their ends."""
    inset = 1e-6 * (stops - starts)
    segments = np.stack([to_points(starts + inset), to_points(stops - inset)], axis=1)
    return np.asarray(~shapely.intersects(walls, shapely.linestrings(segments)))


def _round(walls: shapely.Geometry, ends: Curve, clearance: float) -> Curve:
    """The shortest way round the walls, or the chord if there is none."""
    fence = walls.simplify(clearance / 2).buffer(clearance, cap_style="square", join_style="mitre")
    posts = [ends]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(fence))):
        corners = curves.to_curve(shapely.get_coordinates(ring))[:-1]
        sides = curves.shifted(corners, 1) - corners
        bend = curves.angle(curves.shifted(sides, -1), sides)
        posts.append(corners[np.argsort(-bend)[: min(np.count_nonzero(bend > 0), 200)]])
    places = np.concatenate(posts)
    a, b = np.triu_indices(len(places), 1)
    graph = np.zeros((len(places),) * 2)
    graph[a, b] = np.abs(places[a] - places[b]) * _free(walls, places[a], places[b])
    before = csgraph.dijkstra(graph, False, 1, return_predecessors=True)[1]
    way = [0]
    while before[way[-1]] >= 0:
        way.append(before[way[-1]])
    return places[way] if len(way) > 1 else ends
