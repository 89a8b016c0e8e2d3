"""Taking the user to a place in a result."""

from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_gestalt.contours import Points
from napari_gestalt.widgets.base.grid import Grid, apply
from napari_gestalt.widgets.base.layers import MAGENTA, shapes_layer
from napari_gestalt.widgets.base.outputs import ResultLayers, set_visible


def box_around(points: Any, margin: float = 0) -> Points:
    """The corners of the upright rectangle around some points."""
    (top, left), (bottom, right) = np.min(points, axis=0) - margin, np.max(points, axis=0) + margin
    return np.array([[top, left], [top, right], [bottom, right], [bottom, left]], float)


def box_of(slices: tuple[slice, ...]) -> Points:
    """The same for the last two of some slices."""
    return box_around(np.transpose([[one.start, one.stop] for one in slices[-2:]]) - 0.5)


def visit(
    viewer: ViewerModel, results: ResultLayers, grid: Grid, box: Points, frame: int, view: float
) -> None:
    """Mark a box, and put it in the middle of a view whose shorter side is `view` such boxes."""
    selected = set(viewer.layers.selection)
    marker = shapes_layer("marker", grid, [(box, frame)], "polygon", MAGENTA, width=0.7)
    set_visible(results.add(marker), True)
    viewer.layers.selection = selected

    world = apply(grid.matrix, grid.vertices(box, frame)[:, grid.axes])
    centre = np.array(viewer.dims.point)
    centre[np.subtract(grid.axes, len(grid.axes))] = world.mean(axis=0)
    viewer.dims.point = tuple(centre)
    camera = viewer.scene.camera
    camera.center = tuple(centre[list(viewer.dims.displayed)])
    side = min(viewer.canvas.viewbox_size(viewer.layers))
    camera.zoom = side / (view * np.ptp(world[:, -2:], axis=0).max())
