"""Chosen candidates as layers: each diffused, in one piece and as smooth as the prior expects."""

from itertools import pairwise

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.contours.regions import depth_inside, largest_piece, main_ring, window
from napari_gestalt.image.filters import blur
from napari_gestalt.image.zoom import interpolate, sources
from napari_gestalt.prior import Prior, describe
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.layers import MARGIN, Layer, diffuse_layer, held
from napari_gestalt.surfaces.overlaps.edges import Edges, signed_depth

ROUGH = 1.5  # times the roughness of the prior's typical example, from which a border is smoothed
ROUNDS = (1, 2, 4)  # passes of blur; together they reach 1.9 pixels at the working size
SOFT = 2.0  # pixels into a shared part at which an object's P is a half
LEAST_KEPT = 0.9  # of its area that smoothing leaves an object


def layers_of(
    found: Detections, prior: Prior, shape: tuple[int, ...], progress: Progress
) -> list[Layer]:
    """Each surface's layer on the grid of the image."""
    height, width = found.scene.zones.shape
    fields: list[Floats] = []
    corners, weights = [], found.scene.weights
    if found.shared:
        owners = np.bincount(found.surfaces.indices, minlength=height * width)
        edges = Edges(found.scene.brightness.fine, signed_depth(found.scene.zones > 0))
        weights = held(weights, owners.reshape(height, width) > 1, np.abs(edges.slope))
    for start, stop in pairwise(found.surfaces.indptr):
        if not len(fields) % 500:
            progress(len(fields) / len(found.good), "Diffusing")
        mask, top, left = window(found.surfaces.indices[start:stop], height, width, MARGIN)
        fields.append(diffuse_layer(mask, top, left, weights))
        corners.append((top, left))
    sides = zip((height, width), shape, strict=True)
    rows, columns = (sources(side, 1 / found.zoom)[:full] for side, full in sides)
    layers = []
    for field, (top, left) in zip(smoothed(fields, prior), corners, strict=True):
        if found.zoom != 1:
            first, last = np.searchsorted(rows, [top - 0.5, top + len(field) - 0.4999])
            begin, end = np.searchsorted(columns, [left - 0.5, left + field.shape[1] - 0.4999])
            field = interpolate(field, rows[first:last] - top, columns[begin:end] - left)
            top, left = int(first), int(begin)
        stray = (field > 0) & ~largest_piece(field > 0)
        layers.append((np.where(stray, np.float32(-1), field), top, left))
    return _graded(layers, shape) if found.shared else layers


def _graded(layers: list[Layer], shape: tuple[int, ...]) -> list[Layer]:
    """Layers of which a shared pixel shows the one that it lies deepest in."""
    owners = np.zeros(shape, np.uint8)
    boxes = [np.s_[top : top + len(one), left : left + one.shape[1]] for one, top, left in layers]
    for (field, _, _), box in zip(layers, boxes, strict=True):
        owners[box] += field > 0
    for (field, _, _), box in zip(layers, boxes, strict=True):
        if (contested := (field > 0) & (owners[box] > 1)).any():
            depth = depth_inside((field > 0).view(np.uint8))[contested]
            field[contested] = depth / (depth + SOFT)
    return layers


def smoothed(fields: list[Floats], prior: Prior) -> list[Floats]:
    """The fields, blurred for as long as their borders are rougher than the examples'."""
    fields, areas = list(fields), [np.count_nonzero(field > 0) for field in fields]
    rough = [index for index, area in enumerate(areas) if area]
    for passes in ROUNDS:
        if not rough:
            break
        rings = [main_ring((fields[index] > 0).view(np.uint8)) for index in rough]
        changes = np.median(describe(rings, prior.nodes)["curvature_gradient"], axis=1)
        softer = {
            i: blur(fields[i], passes)
            for i in np.compress(changes > ROUGH * prior.roughness, rough)
        }
        rough = [
            i for i, field in softer.items() if np.count_nonzero(field > 0) > LEAST_KEPT * areas[i]
        ]
        for index in rough:
            fields[index] = softer[index]
    return fields
