"""Surfaces that spread from the inducers' own hypotheses, with no search for a loop.

Each inducer says that the figure lies on one side of it and of its edges' continuation. One
diffusion of all of these settles the rest, and so closes a surface along the frame if need be.
"""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_gestalt.arrays import Indices, Mask, Reals
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, angle, area, shifted, to_points
from napari_gestalt.surfaces.diffusion import solve
from napari_gestalt.surfaces.drawings.candidates import Marked, relief_of
from napari_gestalt.surfaces.drawings.inducers import BASE, Inducer
from napari_gestalt.surfaces.drawings.level_sets import LevelSet, zero_level
from napari_gestalt.surfaces.drawings.links import GAP, Links, gaussian
from napari_gestalt.surfaces.drawings.loops import link_energies
from napari_gestalt.surfaces.drawings.sources import edge_system, open_sources

CELLS = 128
"""Cells along the image's longer side."""
MOST = 120
"""More hypotheses than this are closer together than the cells can tell."""
BELIEVED = 0.5
"""Only inducers with more belief are sources."""
DECAY = 0.25
"""The decay length, as a share of the image's longer side."""
RAY, AHEAD = 5.0, 0.6
"""An edge goes on for so many times its length, or halfway to another that lies within so many
radians of its heading."""
ACROSS = 0.25
"""A line end is an edge across its line, which reaches this share of the way to the next."""
OPEN = 2.0
"""A row of line ends goes on for so many of their spacings."""
UNLINKED = 3.0
"""The cost, in nats, of two inducers in a row that do not continue each other."""
CONCAVE = -0.5
"""A border that turns by fewer radians than this is the rim of the ink, seen from outside."""
DEEP = 0.06
"""The least area of a surface over its free border, as a share of the image's shorter side."""
MARGIN = 0.2
"""Less than this share of the image beyond a row of line ends is only the page's margin."""
FEWEST_CONES, CONES_APART = 5, 3.0
"""A ball has at least so many cones on its rim, each within so many of their lengths of another."""
ON_RIM = 0.13
"""A base is on the rim if it is within this share of the ball's width of the outermost ones."""
SPLAY = 0.2
"""The deviation, in radians, of a cone's axis from the normal of its ball."""


def spread_surfaces(
    inducers: list[Inducer], links: Links, belief: Reals, spacing: Reals, shape: tuple[int, ...]
) -> Iterator[LevelSet]:
    """The pieces of P > 0 whose border is held by inducers, or by the frame."""
    pairs = zip(links.first.tolist(), links.second.tolist(), strict=True)
    energies = dict(zip(pairs, link_energies(links, belief), strict=True))
    sources = _compatible(inducers, belief, max(shape) / CELLS)
    for (ring, framed), held, places in _spread(inducers, sources, spacing, shape, 0j):
        chain = [inducers[k] for k in held]
        deep = area(ring) > DEEP * min(shape) * max(int((~framed).sum()), 4) * framed.any()
        if framed.any() and all(one.is_end for one in chain):
            deep &= area(ring) > MARGIN * shape[0] * shape[1]
        if deep and _turn(chain, framed, places) > CONCAVE:
            gaps = _gaps(held, places, (ring, framed), inducers, spacing, energies)
            real, relief = framed | _beside(ring, chain), relief_of(chain, belief[held], 1)
            yield LevelSet(ring, real, tuple(chain), (), gaps, -relief, leaves=bool(framed.any()))


def spiked_surfaces(inducers: list[Inducer]) -> Iterator[LevelSet]:
    """Balls that cones stand on. Their bases lie unevenly, so the evidence is where they point."""
    bases = np.flatnonzero([one.kind == BASE for one in inducers])
    if len(bases) < FEWEST_CONES:
        return
    points = to_points(np.array([inducers[k].point for k in bases]))
    length = np.quantile([inducers[k].arms[0] for k in bases], 0.75)
    near = KDTree(points).sparse_distance_matrix(KDTree(points), CONES_APART * length)
    count, groups = connected_components(near)
    for group in range(count):
        own = points[groups == group]
        hull = shapely.MultiPoint(own).convex_hull
        # The others stand on the ball's face, and say nothing of its rim.
        rim = ~shapely.contains_xy(hull.buffer(-ON_RIM * np.sqrt(hull.area)), own)
        if rim.sum() < FEWEST_CONES:
            continue
        corner, side = own.min(axis=0) - length, int(np.ptp(own, axis=0).max() + 2 * length)
        spacing = np.full(len(inducers), 2 * hull.length / rim.sum())
        for (ring, framed), held, places in _spread(
            inducers, bases[groups == group][rim], spacing, (side, side), complex(*corner)
        ):
            chain = [inducers[k] for k in held]
            slant = angle(curves.normals(ring)[places], np.array([one.towards for one in chain]))
            evidence = np.log(0.1 + 0.9 * 2 * np.pi * gaussian(slant, SPLAY)).sum()
            if not framed.any() and len(chain) >= FEWEST_CONES:
                yield LevelSet(ring, _beside(ring, chain), tuple(chain), (), 0, -evidence)


def _spread(
    inducers: list[Inducer], sources: Indices, spacing: Reals, shape: tuple[int, ...], at: complex
) -> Iterator[tuple[Marked, Indices, Indices]]:
    """Diffuse some inducers' hypotheses in a window of this shape, whose first pixel is `at`.

    Gives each ring round P > 0, the inducers that hold it in order, and their places on it.
    """
    if not 2 <= len(sources) <= MOST:
        return
    cell, chosen = max(max(shape) / CELLS, 1), [inducers[k] for k in sources]
    grid = tuple(int(np.ceil(side / cell)) for side in shape)
    sigma = open_sources(
        _continued(chosen, np.maximum(ACROSS * spacing[sources], cell)),
        grid,
        at + (cell - 1) / 2 * (1 + 1j),
        cell,
    )
    field = solve(*edge_system(sigma, np.sign(sigma), DECAY * max(grid)), tolerance=1e-3)
    ends = [spacing[k] for k in sources if inducers[k].is_end]
    smoothing = max(cell / 2, np.median(ends) / 2 if 2 * len(ends) > len(sources) else 0)
    points = to_points(np.array([one.path[len(one.path) // 4] - at for one in chosen]))
    for ring, framed in zero_level(
        field, cell, shape, min(smoothing, max(shape) / 4), 64 * cell**2
    ):
        apart, places = KDTree(to_points(ring)).query(points)
        near = np.flatnonzero(apart < 2 * cell + smoothing / 2)
        near = near[np.argsort(places[near])]
        if len(near) >= 2 and area(ring) > 0:
            yield (ring + at, framed), sources[near], places[near]


def _beside(ring: Curve, chain: list[Inducer]) -> Mask:
    """Which points of a ring lie on its inducers."""
    tree = KDTree(to_points(np.concatenate([one.path for one in chain])))
    return np.asarray(tree.query(to_points(ring))[0] < 1.5 + len(ring) / (4 * CELLS))


def _compatible(inducers: list[Inducer], belief: Reals, cell: float) -> Indices:
    """One hypothesis for each piece of border: the most believed, and of those the simplest."""
    chosen, taken = [], set[object]()
    for k in np.lexsort((np.array([len(one.claims) for one in inducers]), -belief.round(1))):
        beside_line = not inducers[k].is_end and inducers[k].border.width < 1.5 * cell
        if belief[k] > BELIEVED and not beside_line and taken.isdisjoint(inducers[k].claims):
            chosen.append(k)
            taken |= inducers[k].claims
    return np.array(chosen, np.intp)


def _continued(sources: list[Inducer], reaches: Reals) -> list[Marked]:
    """Each inducer as an open curve with the figure on its left, and its edges' continuation."""
    tips = np.array([one.path[k] for one in sources for k in (0, -1)])

    def ray(tip: complex, heading: complex, arm: float) -> Curve:
        ahead = (np.abs(angle(heading, tips - tip)) < AHEAD) & (tips != tip)
        length = np.abs(tips[ahead] - tip).min(initial=2 * RAY * arm) / 2
        return curves.evenly(np.array([tip, tip + heading * min(length, RAY * arm)]))[1:]

    marked = []
    for one, reach in zip(sources, reaches, strict=True):
        if one.is_end:
            path = curves.evenly(one.point - 1j * one.towards * np.array([-reach, reach]))
            marked.append((path, np.ones(len(path), bool)))
        else:
            before = ray(one.path[0], -one.headings[0], one.arms[0])[::-1]
            parts = before, one.path, ray(one.path[-1], one.headings[1], one.arms[1])
            real = np.repeat([False, True, False], [len(part) for part in parts])
            marked.append((np.concatenate(parts), real))
    return marked


def _turn(chain: list[Inducer], framed: Mask, places: Indices) -> float:
    """The radians by which a border turns from inducer to inducer, except across the frame."""
    towards, before = np.array([one.towards for one in chain]), np.cumsum(framed)[places]
    free = np.diff(before, append=before[0] + framed.sum()) == 0
    return float(angle(towards, shifted(towards, 1))[free].sum())


def _gaps(
    chain: Indices,
    places: Indices,
    marked: Marked,
    inducers: list[Inducer],
    spacing: Reals,
    energies: dict[tuple[int, int], float],
) -> float:
    """The energy of the gaps between inducers in a row, and of those from one to the frame."""
    total, (ring, framed) = 0.0, marked
    stops = np.append(places[1:], places[0] + len(ring))
    for first, second, start, stop in zip(chain, shifted(chain, 1), places, stops, strict=True):
        between = curves.span(framed, start, stop)
        if not between.any():
            total += energies.get((first, second), UNLINKED)
            continue
        exits = curves.span(ring, start, stop)[np.flatnonzero(between)[[0, -1]]]
        for k, side, exit_ in zip((first, second), (-1, 0), exits, strict=True):
            one = inducers[k]
            gap, arm = abs(exit_ - one.path[side]), spacing[k] if one.is_end else one.arms[side]
            total += GAP * np.log1p(gap / arm) if gap < arm * (RAY, OPEN)[one.is_end] else np.inf
    return total
