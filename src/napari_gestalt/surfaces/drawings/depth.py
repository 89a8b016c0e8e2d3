"""An organisation as whole surfaces in depth order, and the picture that they make."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import fill_ring, trace_labels
from napari_gestalt.contours.curves import Curve, area, normals, pixels, to_curve, to_points
from napari_gestalt.surfaces.drawings.borders import Border
from napari_gestalt.surfaces.drawings.candidates import Candidate
from napari_gestalt.surfaces.drawings.completion import Cut, complete_borders
from napari_gestalt.surfaces.drawings.organisation import Organisation

KINDS = ("real", "illusory", "hidden")
REAL, ILLUSORY, HIDDEN = range(3)
TEXTURE = 3
"""A surface that carries this many line ends has the lines on it as its texture."""


@dataclass(eq=False)
class Surface:
    """Whole rings with one of `KINDS` at each point. An illusory surface also has its loops."""

    rings: list[tuple[Curve, NDArray[np.int_]]]
    loops: list[Candidate] = field(default_factory=list)
    energy: float = 0.0
    depth: int = 0


@dataclass(frozen=True, eq=False)
class Layering:
    """Surfaces, nearest first; surface k has the label k + 1. `owners` maps regions to labels."""

    surfaces: list[Surface]
    labels: Labels
    owners: Labels


def order_in_depth(organisation: Organisation, progress: Progress) -> Layering:
    """Complete, order and paint the surfaces.

    While this works, a surface is named by its region's id, or an illusory one by a later number.
    """
    interpretation = organisation.interpretation
    regions, count = interpretation.regions.labels, len(interpretation.regions.tones)
    illusory = dict(enumerate(_illusory(organisation), count))
    names = np.arange(count + len(illusory))
    above = _stack(illusory)
    every = interpretation.borders
    lines = {border.region for border in every if len(border.ends)}
    middles = np.array([border.ring[len(border.ring) // 4] for border in every], complex)
    places = {border: place for place, border in enumerate(every)}
    for name, surface in illusory.items():
        across = _lie_across(surface, regions, lines)
        above += [(region, name) for region in across]
        on = _inside(surface, middles)
        on[[places[one.border] for one in surface.loops[0].carries]] = True
        resting = [every[k] for k in np.flatnonzero(on) if every[k].region not in across]
        above += _rest_on(name, surface, resting, names)
    borders, cuts = [], []
    for border in interpretation.borders:
        cuts += [
            Cut(border, start, stop, frozenset([front])) for start, stop, front in border.hidden
        ]
        if area(border.ring) < 0 and (border.facing > 0).mean() > 0.9:  # Something lies on it.
            above += [(front, border.region) for front in np.unique(border.facing) if front > 0]
        elif names[border.region] == border.region:
            borders.append(border)
    for name, surface in illusory.items():
        for one in (one for loop in surface.loops for one in loop.hides):
            if one.is_blunt:
                above.append((name, one.border.region))
                continue
            line = one.towards if one.is_end else 0
            cuts.append(Cut(one.border, one.start, one.stop, frozenset([name]), line))
    above += [(front, cut.border.region) for cut in cuts for front in cut.fronts]
    outer = {
        border.region: border.ring for border in interpretation.borders if area(border.ring) > 0
    }

    def cover(name: int) -> shapely.Geometry:
        if name in illusory:
            body, *holes = (shapely.make_valid(loop.polygon) for loop in illusory[name].loops)
            return body - shapely.union_all(holes) if holes else body
        return shapely.make_valid(shapely.Polygon(to_points(outer.get(name, np.zeros(4, complex)))))

    kept = set(borders)
    whole = complete_borders(
        borders,
        [c for c in cuts if c.border in kept],
        cover,
        interpretation.regions.tones,
        regions.shape,
        within(progress, 0.3, 0.7),
    )
    joined = [(min(ring.regions), region) for ring in whole for region in ring.regions]
    groups = connected_components(_graph([*joined, *enumerate(names.tolist())], len(names)), False)[
        1
    ]
    surfaces = defaultdict(
        lambda: Surface([]), {groups[name]: one for name, one in illusory.items()}
    )
    for ring in whole:
        kinds = [np.full(len(path), HIDDEN if hidden else REAL) for path, hidden in ring.parts]
        points = np.concatenate([path for path, _ in ring.parts])
        surfaces[groups[min(ring.regions)]].rings.append((points, np.concatenate(kinds)))
    depths = _depths([(groups[a], groups[b]) for a, b in above if a and b], len(names))

    progress(0.7, "Ordering surfaces")
    order = sorted(surfaces, key=lambda group: (depths[group], not surfaces[group].loops, group))
    numbers = np.zeros(len(names), np.uint32)
    numbers[order] = np.arange(1, len(order) + 1)
    for group in order:
        surfaces[group].depth = int(depths[group])
    ordered, owners = [surfaces[group] for group in order], numbers[groups[:count]]
    return Layering(ordered, _paint(ordered, owners[regions]), owners)


def obey_hints(layering: Layering, organisation: Organisation) -> Layering:
    """Make backdrop of ink that is fixed as ground, and the reverse, where nothing else did."""
    surfaces, labels = list(layering.surfaces), layering.labels
    for hint in sorted(organisation.unmet, key=lambda hint: -hint.figure):
        at = round(hint.point.real), round(hint.point.imag)
        if hint.figure and not labels[at]:
            pieces = ndimage.label(labels == 0)[0]
            sheet = (pieces == pieces[at]).astype(np.uint32)
            rings = [to_curve(ring) for ring in trace_labels(sheet)[0].rings]
            surfaces.append(Surface([(ring, np.full(len(ring), REAL)) for ring in rings]))
            labels[sheet > 0] = len(surfaces)
        elif not hint.figure and labels[at]:
            surfaces[labels[at] - 1] = Surface([])
            layering.owners[layering.owners == labels[at]] = 0
            labels[labels == labels[at]] = 0
    return replace(layering, surfaces=surfaces)


def _illusory(organisation: Organisation) -> Iterable[Surface]:
    """The chosen surfaces with their holes."""
    candidates, energies = (
        organisation.interpretation.candidates,
        organisation.interpretation.energies,
    )
    loops = {
        k: [candidates[k]] for k in sorted(organisation.surfaces, key=lambda k: candidates[k].area)
    }
    for hole in (candidates[k] for k in organisation.chosen if k not in loops):
        for group in loops.values():
            if len(group[0].carries) < TEXTURE and group[0].polygon.contains(hole.polygon):
                group.append(hole)
                break
    for k, group in loops.items():
        marked = [ring for loop in group for ring in loop.rings]
        rings = [(ring, np.where(real, REAL, ILLUSORY)) for ring, real in marked]
        yield Surface(rings, group, float(energies[k]))


def _inside(surface: Surface, curve: Curve) -> NDArray[np.bool_]:
    inside = [shapely.contains_xy(loop.polygon, curve.real, curve.imag) for loop in surface.loops]
    return np.asarray(np.sum(inside, axis=0) % 2 == 1)


def _stack(illusory: dict[int, Surface]) -> list[tuple[int, int]]:
    """Order illusory surfaces that overlap, and mark what is hidden of the one behind.

    An edge that is seen inside another surface is in front of it. Otherwise the surface with less
    illusory border in the overlap is (Petter's rule).
    """
    names, above = list(illusory), []
    polygons = np.array([illusory[name].loops[0].polygon for name in names], object)
    for i, j in shapely.STRtree(polygons).query(polygons).T:
        if i >= j:
            continue
        pair = illusory[names[i]], illusory[names[j]]
        covered = [[_inside(b, ring) for ring, _ in a.rings] for a, b in (pair, pair[::-1])]
        kinds = [
            np.concatenate([marks[at] for (_, marks), at in zip(one.rings, inside, strict=True)])
            for one, inside in zip(pair, covered, strict=True)
        ]
        if any(map(len, kinds)):
            back = int(np.argmin([100 * (marks == REAL).sum() - len(marks) for marks in kinds]))
            above.append((names[(j, i)[back]], names[(i, j)[back]]))
            for (_, marks), at in zip(pair[back].rings, covered[back], strict=True):
                marks[at] = HIDDEN
    return above


def _lie_across(surface: Surface, regions: Labels, lines: set[int]) -> set[int]:
    """The patches of ink that are seen on both sides of a surface's border, which they hide."""
    own = [one for loop in surface.loops for one in loop.hides + loop.carries]
    spared = {0, *(one.border.region for one in own), *(one.ground for one in own)}
    spared |= {dash.region for dash in surface.loops[0].dashes}
    across: set[int] = set()
    for ring, kinds in surface.rings:
        under, inner = (regions[pixels(ring + k * normals(ring), regions.shape)] for k in (0, 4))
        fronts = set(under[(under == inner) & (kinds == ILLUSORY)].tolist()) - spared - lines
        kinds[np.isin(under, list(fronts))] = HIDDEN
        across |= fronts
    return across


def _rest_on(
    name: int, surface: Surface, borders: list[Border], names: NDArray[np.intp]
) -> list[tuple[int, int]]:
    """Borders that lie on an illusory surface are in front of it, or as texture take its name."""
    outer, hidden = surface.loops[0], {one.border for loop in surface.loops for one in loop.hides}
    above = [(name, one.ground) for one in outer.hides[:1]]
    for dash in outer.dashes:
        names[dash.region] = name
        above.append((name, int(dash.facing[0])))
    hidden |= outer.dashes
    width = max((one.border.width for one in outer.carries), default=0)
    for border in borders:
        if border in hidden:
            continue
        if _inside(surface, border.ring[::4]).mean() < 0.7:
            above.append((name, border.region))
        elif len(outer.carries) >= TEXTURE and (len(border.ends) or border.width <= width):
            names[border.region] = name
        else:
            above.append((border.region, name))
    return above


def _graph(pairs: list[tuple[int, int]], count: int) -> sparse.csr_array:
    ends = np.array(pairs, np.intp).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(pairs)), tuple(ends)), (count, count))


def _depths(above: list[tuple[int, int]], count: int) -> NDArray[np.intp]:
    """The longest chain of surfaces in front of each. Those that interleave share a depth."""
    knots = connected_components(_graph(above, count), connection="strong")[1]
    front, back = knots[np.array(above, np.intp).reshape(-1, 2).T]
    front, back, depths = front[front != back], back[front != back], np.zeros(count, np.intp)
    while (depths[back] <= depths[front]).any():
        np.maximum.at(depths, back, depths[front] + 1)
    return depths[knots]


def _paint(surfaces: list[Surface], labels: Labels) -> Labels:
    """Add illusory surfaces to the labels of the ink, over whatever is behind them."""
    for number, surface in reversed(list(enumerate(surfaces, 1))):
        if surface.loops:
            window, covers = paint(surface, labels)
            window[covers & ((window == 0) | (window > number))] = number
    return labels


def paint(surface: Surface, labels: Labels) -> tuple[Labels, NDArray[np.bool_]]:
    """A view of the labels round a surface, and which of its pixels the surface covers."""
    rows, columns = pixels(np.concatenate([ring for ring, _ in surface.rings]), labels.shape)
    window = labels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    covers = np.zeros(window.shape, np.uint8)
    for ring, _ in surface.rings:
        fill_ring(
            mask := np.zeros_like(covers), to_points(ring - complex(rows.min(), columns.min()))
        )
        covers ^= mask
    return window, covers.view(bool)
