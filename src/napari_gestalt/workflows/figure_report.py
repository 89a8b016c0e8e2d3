"""An organisation of a drawing, written out as labels, outlines, a field and a table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.compute import Progress, kernel, silent, within
from napari_gestalt.contours import Points, from_rings, mark_cut, trace_labels
from napari_gestalt.surfaces.diffusion import Window, edge_strengths
from napari_gestalt.surfaces.drawings.curves import (
    Curve,
    shifted,
    span,
    to_curve,
    to_points,
)
from napari_gestalt.surfaces.drawings.layers import joint_field
from napari_gestalt.surfaces.drawings.organisation import Organisation
from napari_gestalt.surfaces.drawings.regions import Labels
from napari_gestalt.surfaces.drawings.scene import (
    HIDDEN,
    ILLUSORY,
    KINDS,
    REAL,
    Scene,
    Surface,
    build_scene,
)
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.workflows.figure_inducers import list_inducers
from napari_gestalt.workflows.figure_result import FigureGround, Stretch

FIELD_CELLS = 256**2
"""The field is smooth, so it is solved on at most this many cells and interpolated."""
SIMPLIFY = 0.15
"""Outlines drop the points that lie within this many pixels of their neighbours' chord."""


def report(organisation: Organisation, image: Window, progress: Progress = silent) -> FigureGround:
    """The result for one organisation of a grey image."""
    scene = _obey(build_scene(organisation, within(progress, 0, 0.4)), organisation)
    labels, numbered = scene.labels, list(enumerate(scene.surfaces, 1))
    progress(0.4, "Diffusing the whole")
    field = _field(scene)
    whole, stretches = {}, list[Stretch]()
    for number, surface in numbered:
        progress(0.6 + 0.3 * number / len(numbered), "Drawing outlines")
        if outline := from_rings(number, [_thinned(ring) for ring, _ in surface.rings]):
            whole[number] = mark_cut(outline, labels.shape)
            stretches += _stretches(number, surface)
        else:
            labels[labels == number] = 0
    progress(0.9, "Measuring surfaces")
    kept, size = np.array(list(whole), np.uint32), len(numbered) + 1
    surfaces, seen = [scene.surfaces[number - 1] for number in whole], labels > 0
    doubt = np.bincount(labels[seen], entropy(field[seen]), size)
    table = {
        "label": kept,
        "depth": np.array([surface.depth for surface in surfaces], int),
        "illusory_fraction": np.array([_illusory_fraction(surface) for surface in surfaces]),
        "edge_perimeter": _edge_perimeters(labels, edge_strengths(image)[0], size)[kept],
        "entropy": (doubt / np.bincount(labels[seen], minlength=size).clip(1))[kept],
        "energy": np.array([surface.energy for surface in surfaces]),
    }
    return FigureGround(
        labels,
        field,
        table,
        list(whole.values()),
        energy=organisation.energy,
        stretches=stretches,
        inducers=list_inducers(scene, organisation),
    )


def _obey(scene: Scene, organisation: Organisation) -> Scene:
    """Make backdrop of ink that is fixed as ground, and the reverse, where nothing else did."""
    surfaces, labels = list(scene.surfaces), scene.labels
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
            scene.owners[scene.owners == labels[at]] = 0
            labels[labels == labels[at]] = 0
    return replace(scene, surfaces=surfaces)


def _field(scene: Scene) -> Window:
    shape, marked = scene.labels.shape, []
    for surface in scene.surfaces:
        for ring, kinds in surface.rings:
            inner = (ring.real > 0) & (ring.imag > 0)
            seen = (
                inner & (ring.real < shape[0] - 1) & (ring.imag < shape[1] - 1) & (kinds != HIDDEN)
            )
            marked += [(ring[seen], kinds[seen] == REAL)] if seen.any() else []
    return _enlarge(*joint_field(marked, scene.labels, FIELD_CELLS), scene.labels)


@kernel
def _enlarge(coarse: Window, cell: int, labels: Labels) -> Window:
    """Interpolate how sure the field is; the labels, which are finer, give its sign."""
    field, line = np.empty(labels.shape, np.float32), np.empty(coarse.shape[1] + 1, np.float32)
    for row in range(labels.shape[0]):
        top, down = row // cell, row % cell / cell
        for k in range(len(line)):
            column = min(k, coarse.shape[1] - 1)
            below = coarse[min(top + 1, len(coarse) - 1), column]
            line[k] = (1 - down) * abs(coarse[top, column]) + down * abs(below)
        for k in range(coarse.shape[1]):
            slope = (line[k + 1] - line[k]) / cell
            for column in range(k * cell, min((k + 1) * cell, labels.shape[1])):
                size = max(line[k] + slope * (column - k * cell), 1e-6)
                field[row, column] = size if labels[row, column] else -size
    return field


@kernel
def _edge_perimeters(labels: Labels, edge: Window, size: int) -> NDArray[np.float64]:
    """The sum of e(k) over each surface's border pixels (section 2.1)."""
    height, width = labels.shape
    sums = np.zeros(size)
    for row in range(height):
        above, below = labels[max(row - 1, 0)], labels[min(row + 1, height - 1)]
        for k in range(width):
            own = labels[row, k]
            if own and edge[row, k] > 0:
                left, right = labels[row, max(k - 1, 0)], labels[row, min(k + 1, width - 1)]
                if above[k] != own or below[k] != own or left != own or right != own:
                    sums[own] += edge[row, k]
    return sums


def _thinned(path: Curve) -> Points:
    line = shapely.linestrings(to_points(path))
    return np.asarray(
        shapely.get_coordinates(shapely.simplify(line, SIMPLIFY, preserve_topology=False))
    )


def _illusory_fraction(surface: Surface) -> float:
    lengths = np.zeros(len(KINDS))
    for ring, kinds in surface.rings:
        lengths += np.bincount(kinds, np.abs(shifted(ring, 1) - ring), len(KINDS))
    return float(lengths[ILLUSORY] / (lengths[REAL] + lengths[ILLUSORY] or 1))


def _stretches(number: int, surface: Surface) -> Iterator[Stretch]:
    for ring, kinds in surface.rings:
        starts = np.flatnonzero(kinds != shifted(kinds, -1)).tolist() or [0]
        for start, stop in zip(starts, [*starts[1:], starts[0] + len(ring)], strict=True):
            yield Stretch(number, _thinned(span(ring, start, stop)), KINDS[kinds[start]])
