"""A table of objects: their sizes and shapes, their intensities, and their compartments."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Ints, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.units import checked_steps
from napari_gestalt.measuring import relations
from napari_gestalt.measuring.intensities import intensities
from napari_gestalt.measuring.objects import Objects
from napari_gestalt.measuring.runs import Runs
from napari_gestalt.measuring.shapes import outline_shapes
from napari_gestalt.measuring.solids import solid_shapes
from napari_gestalt.tables import Table
from napari_gestalt.workflows.measure_inputs import WIDEST_RING, placed


def measure(
    objects: Any,
    spacing: ArrayLike | None = None,
    *,
    image: Image | ArrayLike | None = None,
    affine: ArrayLike | None = None,
    axes: str | None = None,
    planes: bool = False,
    nuclei: Any = None,
    ring: float | None = None,
    parents: Any = None,
    children: Any = None,
    progress: Progress = silent,
) -> Table:
    """A row per object, with its size and shape, and its intensities in every channel.

    Area, centroid, axes and intensities count the pixel centres inside the object, as scikit-image
    does. Perimeter, circularity and solidity come from the sub-pixel outline, free of the
    staircase. Objects that overlap are each measured whole. Lazy arrays are read in tiles.

    Parameters
    ----------
    objects
        Outlines, labels (an array or an `Image`), or a workflow's result.
    spacing
        A pixel's size, its (height, width), or a voxel's (depth, height, width). By default it is
        that of `image` or of the labels, in micrometres.
    image
        Adds `mean_0`, `median_0`, `sum_0`, `min_0`, `max_0` and `std_0` and so on, with each
        channel's name. Pixels that are NaN, infinite or not `valid` are left out.
    affine : (2, 2) or (3, 3) array
        Instead of `spacing`, the map from (row, column) to the world.
    axes
        Those of `image`, or else of the labels, as in `as_image`.
    planes
        Measure each slice by itself. Otherwise labels are volumes if `axes` names a Z, if
        `spacing` has three numbers, or if their Z axis is calibrated.
    nuclei
        Further objects, which make these cells. Adds `nuclei`, their number, and the size and
        intensities of each compartment, such as `nucleus_area` and `cytoplasm_mean_0`.
    ring
        A width, in the table's unit. Adds `ring_area`, `ring_mean_0` and so on, for a ring around
        each object; or, with `nuclei`, around each cell's nucleus and within the cell.
    parents, children
        Further objects. They add `parent`, the id of the one that holds most of this object (or
        0), and `children`, the number of those whose parent it is.

    Examples
    --------
    >>> cells = np.array([[7, 7, 7, 0], [7, 7, 7, 0]])
    >>> nuclei = np.array([[0, 1, 0, 0], [0, 1, 0, 0]])
    >>> table = measure(cells, 0.5, image=[[2, 9, 2, 0], [4, 9, 4, 0]], nuclei=nuclei)
    >>> [table[name].item() for name in ("label", "area", "nucleus_mean_0", "cytoplasm_mean_0")]
    [7, 1.5, 9.0, 3.0]
    """
    slice_step, pixel = (None, None) if spacing is None else checked_steps(spacing)
    related = {"nuclei": nuclei, "parents": parents, "children": children}
    solid = slice_step is not None or "Z" in (axes or "").upper()
    found, others, grid = placed(objects, related, image, axes, solid, planes)
    matrix = _matrix(pixel or (grid.spacing if affine is None else None), affine)
    sides = np.linalg.norm(matrix[:2, :2], axis=0)
    steps = np.array([slice_step or grid.slice_spacing or sides[1], *sides])
    if ring is not None:
        ring = real_number(ring, "The ring's width", 0, WIDEST_RING * sides.min())

    progress(0.2, "Measuring")
    is_series = found.frames.any() or found.depth < math.prod(grid.shape[:-2])
    table = ({"frame": found.frames} if is_series else {}) | {"label": found.labels}
    size, unit = "area", abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])
    if found.depth > 1:
        size, unit = "volume", unit * steps[0]
        table |= solid_shapes(found, matrix, steps[0])
    else:
        table |= outline_shapes(found.outlines, matrix)
    counts, parts = _related(found, others, ring, steps)
    if image is not None:
        table |= intensities(found.runs, grid, within(progress, 0.3, 0.6 if parts else 1))
    table |= counts
    for name, runs in parts.items():
        columns: Table = {size: runs.sizes() * unit}
        if image is not None:
            columns |= intensities(runs, grid, within(progress, 0.6, 1))
        table |= {f"{name}_{column}": values for column, values in columns.items()}
    return table


def _matrix(pixel: tuple[float, float] | None, affine: ArrayLike | None) -> Reals:
    if affine is None:
        return np.diag([*(pixel or (1.0, 1.0)), 1.0])
    given, matrix = np.array(affine, float), np.eye(3)
    if pixel is not None or given.shape not in ((2, 2), (3, 3)):
        raise InputError("Give either a spacing, or an affine of shape (2, 2) or (3, 3).")
    matrix[:2, : len(given)] = given[:2]
    return matrix


def _related(
    found: Objects, others: dict[str, Objects], ring: float | None, steps: Reals
) -> tuple[Table, dict[str, Runs]]:
    """The columns that relate objects to the others, and the pixels of their compartments."""
    table: Table = {}
    parts: dict[str, Runs] = {}
    if "parents" in others:
        table["parent"] = np.append(others["parents"].labels, 0)[_parents(found, others["parents"])]
    for name in ("children", "nuclei"):
        if name in others:
            holders = _parents(others[name], found)
            table[name] = np.bincount(holders[holders >= 0], minlength=len(found.labels))
    if "nuclei" in others:
        parts = relations.compartments(found.runs, others["nuclei"].runs, holders)
    if ring:
        around = relations.rings_around(parts.get("nucleus", found.runs), ring, steps, found.depth)
        parts["ring"] = relations.within(around, parts["cytoplasm"]) if parts else around
    return table, parts


def _parents(children: Objects, parents: Objects) -> Ints:
    return relations.parents_of(children.runs, parents.runs, children.labels, parents.labels)
