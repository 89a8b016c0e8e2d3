"""Reading a layer's stack as a volume or as a series. The readers use it, so it needs no Qt."""

from dataclasses import replace

import numpy as np

from napari_gestalt.image import Image as NamedImage
from napari_gestalt.image.units import Ruler
from napari_gestalt.widgets.base.axes import rulers_of
from napari_gestalt.widgets.base.grid import Grid

IMPLIED_SLICES = "slices have no spacing"
"""The key, in a layer's metadata, that says that its file's Z axis may as well be time."""


def _stacked_axes(grid: Grid) -> list[int]:
    """The layer's axes along which the grid has several planes that are not channels."""
    several = (grid.stop - grid.start)[:-2] > 1
    return [int(axis) for axis in np.compress(several & ~grid.channels, grid.axes[:-2])]


def depth_axis(grid: Grid) -> int | None:
    """The layer's axis that would go through the slices: the one named z, or the last but time."""
    names = {axis: grid.place["axis_labels"][axis].lower() for axis in _stacked_axes(grid)}
    axes = [axis for axis, name in names.items() if name not in ("t", "time")]
    return max(axes, key=lambda axis: (names[axis] == "z", axis), default=None)


def as_stack(image: NamedImage, grid: Grid, volume: bool) -> NamedImage:
    """An image on a grid, as volumes or else as planes."""
    if not volume or (depth := depth_axis(grid)) is None:
        return image.as_planes()
    frames = tuple(
        ("Z" if axis == depth else letter, size)
        for axis, (letter, size) in zip(_stacked_axes(grid), image.frames, strict=True)
    )
    step = rulers_of(grid.array_place(), {"Z": depth}).get("Z", Ruler())
    return replace(image, frames=frames, rulers={**image.rulers, "Z": step})


def in_layer_units(image: NamedImage, grid: Grid) -> NamedImage:
    """A volume to measure. Without units its slices follow the layer's scale, as its planes do."""
    if image.spacing or not image.has_volumes:
        return image
    at = grid.axes.index(depth_axis(grid) or 0)
    step = np.linalg.norm(grid.matrix[:-1, at]) / grid.unit_size
    return replace(image, rulers={"Z": Ruler.of(step, "um")})
