"""Chosen candidates as layers on the lattice, and the labels that follow on the image's voxels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats, Indices, Labels, Mask, Reals
from napari_gestalt.compute import Progress, fast_kernel, parallel_map
from napari_gestalt.contours.regions import Regions
from napari_gestalt.surfaces.layers import PLUGGED
from napari_gestalt.surfaces.volumes.diffusion import diffuse_solid
from napari_gestalt.surfaces.volumes.scene import VolumeScene
from napari_gestalt.surfaces.volumes.terms import window

MARGIN = 2  # voxels around an object in which its layer is solved
PER_REPORT = 256


class Layer(NamedTuple):
    """One object's P in a window of the lattice, and the window's first voxel."""

    field: Floats
    corner: tuple[int, int, int]


def layers_of(solids: Regions, scene: VolumeScene, progress: Progress) -> list[Layer]:
    """Each object diffused, in one piece and with its small holes filled."""

    def layer(ends: tuple[int, int]) -> Layer:
        mask, corner = window(solids.indices[slice(*ends)], scene.chance.shape, MARGIN)
        field = diffuse_solid(mask, corner, scene.maps, scene.chance)
        pieces, count = ndimage.label(field > 0)
        if count > 1:
            field[(pieces > 0) & (pieces != np.bincount(pieces[pieces > 0]).argmax())] = -1
        # The ground around the window joins all that is not enclosed.
        ground, count = ndimage.label(np.pad(field <= 0, 1, constant_values=True))
        holes = ground[1:-1, 1:-1, 1:-1] > 1
        if count > 1 and holes.sum() <= scene.statistics.pinhole * mask.sum():
            field[holes] = PLUGGED
        return Layer(field, corner)

    spans, layers = list(pairwise(solids.indptr.tolist())), []
    for start in range(0, len(spans), PER_REPORT):
        progress(start / len(spans), "Diffusing")
        layers += parallel_map(layer, spans[start : start + PER_REPORT])
    return layers


def strongest(
    layers: Sequence[Layer], zooms: Sequence[float], shape: tuple[int, ...]
) -> tuple[Labels, Floats, Floats]:
    """At each voxel of the image: the strongest layer, from 1; its P; and the sum of all P + 1."""
    labels, field = np.zeros(shape, np.uint32), np.full(shape, -1, np.float32)
    figure = np.zeros(shape, np.float32)
    for label, (values, corner) in enumerate(layers, 1):
        _paint(values, corner, np.array(zooms, float), label, labels, field, figure)
    return labels, field, figure


def paint(
    layers: Sequence[Layer], zooms: Sequence[float], shape: tuple[int, ...]
) -> tuple[Labels, Floats, Indices]:
    """Labels from 1 and the largest P at each voxel of the image, and the layer of each label.

    A voxel is figure when the layers together outweigh the ground, and goes to the strongest.
    """
    labels, field, figure = strongest(layers, zooms, shape)
    seen = np.flatnonzero(_trim(labels.ravel(), figure.ravel(), len(layers))[1:])
    if len(seen) < len(layers):
        numbers = np.zeros(len(layers) + 1, np.uint32)
        numbers[seen + 1] = np.arange(1, len(seen) + 1)
        labels = numbers[labels]
    return labels, field, seen


@fast_kernel
def _trim(labels: Labels, figure: Floats, count: int) -> Mask:
    """Clear the labels where the ground prevails, and tell which are left."""
    seen = np.zeros(count + 1, np.bool_)
    for i in range(len(labels)):
        if labels[i] and figure[i] <= 1:
            labels[i] = 0
        seen[labels[i]] = True
    return seen


@fast_kernel
def _paint(
    layer: Floats,
    corner: tuple[int, int, int],
    zooms: Reals,
    label: int,
    labels: Labels,
    field: Floats,
    figure: Floats,
) -> None:
    """Interpolate a layer linearly onto the voxels that its window covers."""
    first = [int(np.ceil(corner[i] / zooms[i] - 0.5)) for i in range(3)]
    last = [int(np.ceil((corner[i] + layer.shape[i]) / zooms[i] - 0.5)) for i in range(3)]
    depth, rows, columns = layer.shape
    line = np.empty(columns + 1, np.float32)
    for z in range(first[0], min(last[0], labels.shape[0])):
        s = min(max((z + 0.5) * zooms[0] - 0.5 - corner[0], 0.0), depth - 1.0)
        upper, lower, down = layer[int(s)], layer[min(int(s) + 1, depth - 1)], s - int(s)
        for y in range(first[1], min(last[1], labels.shape[1])):
            r = min(max((y + 0.5) * zooms[1] - 0.5 - corner[1], 0.0), rows - 1.0)
            top, bottom, along = int(r), min(int(r) + 1, rows - 1), r - int(r)
            for k in range(columns):
                near = upper[top, k] + down * (lower[top, k] - upper[top, k])
                far = upper[bottom, k] + down * (lower[bottom, k] - upper[bottom, k])
                line[k] = near + along * (far - near)
            line[columns] = line[columns - 1]
            for x in range(first[2], min(last[2], labels.shape[2])):
                c = min(max((x + 0.5) * zooms[2] - 0.5 - corner[2], 0.0), columns - 1.0)
                value = line[int(c)] + (c - int(c)) * (line[int(c) + 1] - line[int(c)])
                value = min(value, 1.0)
                if value > -1:
                    figure[z, y, x] += value + 1
                    if value > field[z, y, x]:
                        field[z, y, x], labels[z, y, x] = value, label
