"""Sizes and shapes of objects in 3D, in physical units."""

from itertools import product

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.errors import InputError
from napari_gestalt.measuring.objects import Objects
from napari_gestalt.measuring.runs import intersection
from napari_gestalt.tables import Table

MOST_STRETCH = 1e5
"""Between a voxel's sides. Far beyond it, the steps to its neighbours cannot be told apart."""

DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
"""The steps to 13 of a voxel's 26 neighbours; the others are their opposites."""


def solid_shapes(objects: Objects, affine: Reals, slice_step: float) -> Table:
    """A row per object, under a slice's (3, 3) map from (row, column) to the world.

    The axes are those of the ellipsoid with the same second moments, as in scikit-image.
    """
    runs, (_, height, width) = objects.runs, objects.shape
    linear = np.diag([slice_step, 1.0, 1.0])
    linear[1:, 1:] = affine[:2, :2]
    if not np.linalg.cond(linear) < MOST_STRETCH:
        sides = " x ".join(f"{side:g}" for side in np.linalg.norm(linear, axis=0))
        raise InputError(f"A voxel of {sides} is too thin to measure. Check its size and units.")
    frame, row, column = runs.places()
    z, lengths, sizes = frame % objects.depth, runs.stop - runs.start, runs.sizes()

    def mean(values: Reals) -> Reals:
        return np.asarray(np.bincount(runs.owner, values * lengths, runs.objects) / sizes)

    places = np.array([z, row, column + (lengths - 1) / 2])
    centre = np.array([mean(at) for at in places])
    places -= centre[:, runs.owner]
    spread = np.array([[mean(one * other) for one in places] for other in places]).T
    spread[:, 2, 2] += mean((lengths**2 - 1) / 12)
    minor, middle, major = np.sqrt(20 * np.linalg.eigvalsh(linear @ spread @ linear.T).clip(0)).T
    centroid = linear @ centre + np.append(0, affine[:2, 2])[:, None]
    volume, surface = sizes * abs(np.linalg.det(linear)), _surface_areas(objects, linear)
    outer = (z == 0) | (z == objects.depth - 1) | (row == 0) | (row == height - 1)
    outer |= (column == 0) | (column + lengths == width)
    return {
        "volume": volume,
        "surface_area": surface,
        "diameter": np.cbrt(6 / np.pi * volume),
        "major_axis": major,
        "middle_axis": middle,
        "minor_axis": minor,
        "sphericity": np.minimum(np.cbrt(36 * np.pi * volume**2) / surface, 1),
        "centroid_z": centroid[0],
        "centroid_y": centroid[1],
        "centroid_x": centroid[2],
        "cut": np.bincount(runs.owner, outer, runs.objects) > 0,
    }


def _surface_areas(objects: Objects, linear: Reals) -> Reals:
    """Crofton's formula: count how often the lines of voxels in 13 directions enter each object.

    Unlike the faces of the voxels, or a mesh through them, that is free of the staircase.
    """
    from scipy.spatial import SphericalVoronoi

    runs, (_, height, width) = objects.runs, objects.shape
    runs = runs.take(np.argsort(runs.start, kind="stable"))
    frame, row, column = runs.places()
    steps = DIRECTIONS @ linear.T
    lengths = np.linalg.norm(steps, axis=1)
    units = steps / lengths[:, None]
    cells = SphericalVoronoi(np.vstack([units, -units]), threshold=1e-12).calculate_areas()
    # Each direction stands for its share of all directions, and each line for its cross-section.
    weights = cells[: len(units)] / (2 * np.pi) * abs(np.linalg.det(linear)) / lengths
    sizes, areas = runs.sizes(), np.zeros(runs.objects)
    for (dz, dy, dx), weight in zip(DIRECTIONS.tolist(), weights, strict=True):
        first, shift = runs.start - column, (dz * height + dy) * width
        ends = (np.clip(end + dx, first, first + width) + shift for end in (runs.start, runs.stop))
        moved = runs._replace(start=next(ends), stop=next(ends))
        inside = (frame % objects.depth + dz < objects.depth) & ((row + dy) // height == 0)
        shared, other = intersection(moved.take(inside), runs)
        areas += 4 * weight * (sizes - shared.take(shared.owner == other).sizes())
    return areas
