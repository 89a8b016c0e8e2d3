"""The ways in which an outline may run across the gaps between the stretches that are seen.

Stretches are curves in their order round the object, which lies on their left. Gap k runs from
the end of stretch k to the start of the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import csgraph

from napari_gestalt.arrays import Reals
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, Tips, lengths, rough_tip, spaced, to_points, unit

POINTS = 33
"""On each arc."""
REACH = 0.06
"""The length over which a tip's heading is measured, as a share of all that is seen."""
STRAIGHT = 0.02
"""A tip is straight if its border turns by fewer radians than this over that length."""
# Deviations of an arc from good continuation, as shares of its length.
HANDLE, SWAY, BULGE, LEAN = 0.6, 0.3, 0.08, 0.05
HAIRPIN = 0.06
"""The deviation of how far a limb goes on out of sight, as a share of all that is seen."""
CORNERED = 0.2
"""The share of all those that is left where two straight edges point at one corner."""
FORGETFUL = 1.7
"""Radians. A border that bends back by this much over the length of a gap keeps half its course."""
CLEARANCE = 1e-3
"""By this share of its length does a taut arc avoid a stretch."""

_T = np.linspace(0, 1, POINTS)
_EARLY, _LATE, _MIDDLE = _T * (1 - _T) ** 2, _T**2 * (1 - _T), 16 * (_T * (1 - _T)) ** 2


@dataclass(frozen=True, eq=False)
class Gaps:
    """A family of arcs: `guess` (gaps, POINTS), plus any sum of `modes` (gaps, M, POINTS).

    Each mode is one deviation large, and moves neither end.
    """

    guess: Curve
    modes: Curve

    @classmethod
    def between(cls, stretches: Sequence[Curve], tips: tuple[Tips, Tips] | None = None) -> "Gaps":
        """Those round good continuation. `tips` are the two ends of each gap, if they are known."""
        seen = sum(lengths(stretch)[-1] for stretch in stretches)
        dive, rise = tips or _tips(stretches, REACH * seen)
        guess = curves.continuations(dive, rise, POINTS - 1)
        start, stop, out, back = (one[:, None] for one in (dive[0], rise[0], dive[1], rise[1]))
        chord, size = stop - start, np.abs(np.diff(guess)).sum(axis=1, keepdims=True)
        flat = start + chord * _T**2 * (3 - 2 * _T) + abs(chord) * (out * _EARLY + back * _LATE)
        # Where both tips head the same way, they are the sides of a limb of unknown length.
        limb = (out + back) * np.abs(out + back) ** 2 / 8
        modes = [
            HAIRPIN * seen * limb * 4 * _T * (1 - _T),
            HAIRPIN * seen * limb * 0.25j * _MIDDLE,
            (flat - guess) / 2,
            *(HANDLE * size * way for way in (out * _EARLY, back * _LATE)),
            *(SWAY * size * 1j * way for way in (out * _EARLY, back * _LATE)),
            *(share * size * unit(chord) * _MIDDLE for share in (1j * BULGE, LEAN)),
        ]
        freedom = np.where(curves.converge(dive, rise), CORNERED, 1)[:, None, None]
        return cls(guess, freedom * np.stack(modes, axis=1))

    def arcs(self, amounts: Reals) -> Curve:
        """The arcs (n, gaps, POINTS) with these amounts (n, gaps, M) of the modes."""
        moved = amounts.transpose(1, 0, 2) @ self.modes.view(np.float64)
        return np.asarray(self.guess + moved.view(np.complex128).transpose(1, 0, 2))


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


def persistence(stretches: Sequence[Curve], gaps: Reals) -> Reals:
    """From 0 to 1, how far a border like the seen one keeps its course across gaps this long.

    A border that only turns one way keeps it. One that winds in and out, as round legs, does not.
    """
    sizes = [lengths(stretch)[-1] for stretch in stretches]
    bends = [np.zeros(0)]
    for stretch, size in zip(stretches, sizes, strict=True):
        sides = np.diff(spaced(stretch, 2 + int(POINTS * size / sum(sizes))))
        bends.append(curves.angle(sides[:-1], sides[1:]))
    turns = np.concatenate(bends)
    winding = (np.abs(turns).sum() - abs(turns.sum())) / 2 * (gaps / sum(sizes)).clip(0.3)
    return np.asarray(1 / (1 + (winding / FORGETFUL) ** 4))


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
