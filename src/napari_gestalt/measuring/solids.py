"""Sizes of objects in 3D, in physical units."""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.measuring.objects import Objects
from napari_gestalt.tables import Table


def solid_shapes(objects: Objects, affine: Reals, slice_step: float) -> Table:
    """A row per object, under a slice's (3, 3) map from (row, column) to the world."""
    runs, (_, height, width) = objects.runs, objects.shape
    frame, row, column = runs.places()
    z, lengths, sizes = frame % objects.depth, runs.stop - runs.start, runs.sizes()
    centres = (z, row, column + (lengths - 1) / 2)
    mean = np.array([np.bincount(runs.owner, at * lengths, runs.objects) for at in centres]) / sizes
    y, x = affine[:2, :2] @ mean[1:] + affine[:2, 2:]
    volume = sizes * abs(np.linalg.det(affine[:2, :2])) * slice_step
    outer = (z == 0) | (z == objects.depth - 1) | (row == 0) | (row == height - 1)
    outer |= (column == 0) | (column + lengths == width)
    return {
        "volume": volume,
        "diameter": np.cbrt(6 / np.pi * volume),
        "centroid_z": mean[0] * slice_step,
        "centroid_y": y,
        "centroid_x": x,
        "cut": np.bincount(runs.owner, outer, runs.objects) > 0,
    }
