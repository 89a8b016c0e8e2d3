"""Layers as the arrays and outlines that the library takes.

A source is made on the GUI thread and only notes what to read. The reading, which may be slow
for dask or Zarr data, happens in the job.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from numpy.typing import NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.contours import (
    Outline,
    Points,
    as_labels,
    from_rings,
    mark_cut,
    shape_rings,
    to_labels,
    trace_labels,
)
from napari_gestalt.contours.labels import MAX_ID, MAX_PIXELS
from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.grid import Area, Grid, apply
from napari_gestalt.widgets.base.outputs import role_of
from napari_gestalt.workflows.planes import MAX_PLANE_PIXELS, as_image

Shape = tuple[int, Points, str, int]
"""A drawn shape's id (or 0), points, type and frame."""


class Pixels:
    """An Image or Labels layer, at full resolution."""

    def __init__(self, viewer: ViewerModel, layer: Image | Labels, image: Image | None = None):
        self.name = layer.name
        self.grid = Grid.of(viewer, layer)
        self._data = layer.data[0] if layer.multiscale else layer.data
        self._is_result = role_of(layer) is not None
        self._colours = tuple(self._data.shape[layer.ndim :])
        if image is not None and np.array_equal(self.grid.matrix, np.eye(layer.ndim + 1)):
            # Labels from a file often lack the pixel size that their image has.
            under = Grid.of(viewer, image)
            if under.shape[-2:] == self.grid.shape[-2:]:
                shared = min(layer.ndim, image.ndim) + 1
                self.grid.matrix[-shared:, -shared:] = under.matrix[-shared:, -shared:]

    def fits(self, size: NDArray[np.int64]) -> bool:
        """Whether these can be the labels of planes of this size, with the same first pixel.

        A widget's result may be a crop, and napari's new Labels layers may have empty room.
        """
        own = self.grid.size[-2:]
        if (own < size).any():
            return self._is_result and bool((own <= size).all())
        if (own == size).all() or not isinstance(self._data, np.ndarray):
            return bool((own == size).all())
        planes = self._data.transpose(self.grid.axes)
        return not (planes[..., size[0] :, :].any() or planes[..., size[1] :].any())

    def read(self, grid: Grid, progress: Progress) -> NDArray[Any]:
        """A copy of the values on `grid`. Axes that the grid lacks add planes."""
        extra = self.grid.size[: max(0, len(self.grid.axes) - len(grid.axes))]
        frames = [
            (*more, *grid.frame_in(self.grid, frame))
            for more in np.ndindex(*extra)
            for frame in grid.frames
        ]
        shape = (len(frames), *grid.shape[-2:])
        self._refuse_above(MAX_PIXELS, shape)
        planes = np.zeros(shape + self._colours, self._data.dtype)
        for index, frame in enumerate(frames):
            progress(0, f"Reading {self.name}")
            if all(0 <= at < size for at, size in zip(frame, self.grid.size, strict=False)):
                self._fill(planes[index], frame, grid)
        return planes[0] if len(planes) == 1 else planes

    def _refuse_above(self, limit: int, shape: tuple[int, ...]) -> None:
        if math.prod(shape) > limit:
            raise InputError(
                f"'{self.name}' is over the limit of {limit:,} pixels at once. Zoom in and work on "
                "the visible area. The command `napari-gestalt segment` takes far larger images."
            )

    def _fill(self, plane: NDArray[Any], frame: tuple[int, ...], grid: Grid) -> None:
        part = self.grid.around(grid.corners(), f"'{self.name}' does not lie on the image.")
        index = [*frame, *map(slice, part.start[-2:].tolist(), part.stop[-2:].tolist())]
        values = np.asarray(self._data[tuple(index[i] for i in np.argsort(part.axes))])
        mapping = np.linalg.inv(part.to_world) @ grid.to_world
        if values.shape == plane.shape and np.allclose(mapping, np.eye(3), atol=1e-6):
            plane[...] = values
        else:
            from scipy import ndimage

            ndimage.affine_transform(values, mapping, output=plane, order=0, mode="grid-constant")

    def picture(self, grid: Grid, progress: Progress) -> NDArray[Any]:
        """An image's values on `grid`, if its planes are small enough to work on."""
        self._refuse_above(MAX_PLANE_PIXELS, grid.shape[-2:])
        return self.read(grid, progress)

    def grey(self, grid: Grid, colour: int | None, progress: Progress) -> NDArray[np.float32]:
        """An image's grey values on `grid`. `colour` picks one channel of RGB."""
        return as_image(self.picture(grid, progress), colour if self._colours else None)

    def labels(self, grid: Grid, progress: Progress) -> NDArray[np.uint32]:
        """Checked labels on `grid`."""
        return as_labels(self.read(grid, progress))

    def outlines(self, grid: Grid, progress: Progress) -> list[Outline]:
        """One outline per object on `grid`."""
        return trace_labels(self.labels(grid, progress), progress=progress)


class Drawing:
    """A Shapes layer. Each polygon, rectangle or ellipse is one object."""

    def __init__(self, viewer: ViewerModel, layer: Shapes) -> None:
        self.name = layer.name
        self.grid = Grid.of(viewer, layer)
        self._shapes = list(zip(layer.data, layer.shape_type, strict=True))
        self._ids = shape_ids(layer.features, layer.nshapes)

    def paths(self, grid: Grid) -> Iterator[Shape]:
        """Each shape that lies in a frame of `grid`."""
        mapping = np.linalg.inv(grid.to_world) @ self.grid.matrix[-3:, -3:]
        shared = min(len(grid.axes), len(self.grid.axes)) - 2
        frames = {at[len(at) - shared :]: frame for frame, at in enumerate(grid.frames)}
        for label, (vertices, kind) in zip(self._ids, self._shapes, strict=True):
            ordered = vertices[:, self.grid.axes].astype(np.float64)
            frame = frames.get(self.grid.frame_in(grid, ordered[0, :-2]))
            if frame is not None and np.allclose(ordered[:, :-2], ordered[0, :-2]):
                yield label, apply(mapping, ordered[:, -2:]), kind, frame

    def outlines(self, grid: Grid, progress: Progress) -> list[Outline]:
        """The areas that reach `grid`."""
        shapes = (
            (label, points, kind, frame)
            for label, points, kind, frame in self.paths(grid)
            if (points.max(axis=0) > -0.5).all() and (points.min(axis=0) < grid.shape[-2:]).all()
        )
        outlines = []
        for outline in areas(shapes, self._ids):
            progress(0, f"Reading {self.name}")
            outlines.append(mark_cut(outline, grid.shape))
        return outlines

    def labels(self, grid: Grid, progress: Progress) -> NDArray[np.uint32]:
        """The shapes filled in on `grid`."""
        return to_labels(self.outlines(grid, progress), grid.shape)


class Spots:
    """A Points layer."""

    def __init__(self, viewer: ViewerModel, layer: Layer) -> None:
        self.grid = Grid.of(viewer, layer)
        self._points = layer.data[:, self.grid.axes]

    def on(self, plane: Grid) -> Points:
        """The points that lie on a grid of one plane."""
        (frame,) = plane.frames
        frames = [self.grid.frame_in(plane, point[:-2]) for point in self._points]
        here = np.array([at == frame[len(frame) - len(at) :] for at in frames], bool)
        mapping = np.linalg.inv(plane.to_world) @ self.grid.matrix[-3:, -3:]
        points = apply(mapping, self._points[here, -2:])
        return points[((points >= -0.5) & (points + 0.5 < plane.shape)).all(axis=1)]


def shape_ids(features: Any, count: int) -> list[int]:
    """Each shape's `label` feature, or 0 where that is not an id."""
    values = features["label"].tolist() if "label" in features else [0] * count
    return [
        int(value) if isinstance(value, int | float) and 0 < value <= MAX_ID else 0
        for value in values
    ]


def areas(shapes: Iterable[Shape], ids: list[int]) -> Iterator[Outline]:
    """An outline per shape that has an area. Where its id is 0 or taken, it gets a new one."""
    used, taken = set(ids), set()
    free = (label for label in itertools.count(1) if label not in used)
    for label, points, kind, frame in shapes:
        if outline := from_rings(label, shape_rings(points, kind), frame):
            if not label or (frame, label) in taken:
                outline = replace(outline, label=next(free))
            taken.add((frame, label))
            yield outline


def objects_of(viewer: ViewerModel, layer: Layer, image: Image | None = None) -> Pixels | Drawing:
    """The source for a Labels or a Shapes layer."""
    return Drawing(viewer, layer) if isinstance(layer, Shapes) else Pixels(viewer, layer, image)


class Pair:
    """Objects and perhaps the image under them, on one grid: the image's, if there is one."""

    def __init__(
        self, viewer: ViewerModel, objects: Layer, image: Image | None, area: Area = Area.ALL
    ) -> None:
        self.name = objects.name
        self.objects = objects_of(viewer, objects, image)
        self.image = None if image is None else Pixels(viewer, image)
        shared = self.objects.grid if self.image is None else _overlap(self.objects, self.image)
        self.grid = shared.limited(viewer, area)

    def grey(self, progress: Progress) -> NDArray[np.float32] | None:
        """The image, if there is one."""
        return None if self.image is None else self.image.grey(self.grid, None, progress)

    def arrays(self, progress: Progress) -> tuple[NDArray[np.uint32], NDArray[np.float32] | None]:
        """The labels and the image, plane for plane."""
        labels = self.objects.labels(self.grid, progress)
        if labels.shape != self.grid.shape:
            raise InputError(
                f"'{self.name}' has more planes than the image. Set Image to (shapes only)."
            )
        return labels, self.grey(progress)


def _overlap(objects: Pixels | Drawing, image: Pixels) -> Grid:
    """The image's pixels, as far as the objects' layer goes."""
    grid, own = image.grid, objects.grid
    apart = f"'{objects.name}' does not lie on '{image.name}'. Choose layers that belong together."
    if isinstance(objects, Pixels):
        aligned = np.allclose(own.matrix[-3:, -3:], grid.matrix[-3:, -3:])
        if aligned and not objects.fits(grid.size[-2:]):
            raise InputError(
                f"'{objects.name}' has shape {own.shape} and '{image.name}' has {grid.shape}. "
                "Choose layers that belong together."
            )
        grid = grid.around(own.corners(), apart)
        ends = np.array([own.frame_in(grid, at[:-2]) for at in (own.start, own.stop - 1)])
        low, high = ends.min(axis=0), ends.max(axis=0) + 1
        grid = grid.within([*low, *grid.start[-2:]], [*high, *grid.stop[-2:]], apart)
    unshared = np.arange(len(grid.axes) - 2) < len(grid.axes) - len(own.axes)
    return grid.held(unshared)
