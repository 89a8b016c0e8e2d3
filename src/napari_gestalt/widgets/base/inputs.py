"""Layers as the arrays and outlines that the library takes.

A source is made on the GUI thread and only notes what to read. The reading, which may be slow
for dask or Zarr data, happens in the job.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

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
    trace_objects,
)
from napari_gestalt.contours.labels import MAX_ID
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image as NamedImage
from napari_gestalt.image.limits import MAX_PIXELS, MAX_PLANE_PIXELS
from napari_gestalt.io.outlines.base import distinct
from napari_gestalt.widgets.base.axes import layer_image
from napari_gestalt.widgets.base.grid import Area, Grid, apply
from napari_gestalt.widgets.base.outputs import SourceLayer, role_of
from napari_gestalt.widgets.base.stacks import as_stack
from napari_gestalt.workflows.sheets import flattened

CONTEXT = 128
"""Pixels that are read around shapes on an image that is too large to read whole."""


class Shape(NamedTuple):
    """A drawn shape: its id (or 0), its points in a plane, and its vertices in the layer."""

    label: int
    points: Points
    kind: str
    frame: int
    vertices: NDArray[Any]


class Pixels:
    """An Image or Labels layer, at full resolution."""

    def __init__(self, viewer: ViewerModel, layer: Image | Labels, image: Image | None = None):
        self.name, self.source = layer.name, SourceLayer.of(layer)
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
        frames = [
            (*more, *grid.frame_in(self.grid, frame))
            for more in np.ndindex(*self._extra(grid))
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

    def _extra(self, grid: Grid) -> list[int]:
        return list(self.grid.size[: max(0, len(self.grid.axes) - len(grid.axes))])

    def has_more_planes(self, grid: Grid) -> bool:
        """Whether several of our planes lie on each of the grid's."""
        return math.prod(self._extra(grid)) > 1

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

    def image(self, grid: Grid, progress: Progress) -> NamedImage:
        """The image on `grid`, of any size."""
        return image_on(grid, self.read(grid, progress), self._colours)

    def stack(self, grid: Grid, volume: bool, progress: Progress) -> NamedImage:
        """The same, as volumes or else as planes."""
        return as_stack(self.image(grid, progress), grid, volume)

    def picture(self, grid: Grid, progress: Progress) -> NamedImage:
        """The same, if its planes are small enough to work on in one piece."""
        self._refuse_above(MAX_PLANE_PIXELS, grid.shape[-2:])
        return self.image(grid, progress)

    def labels(self, grid: Grid, progress: Progress) -> NDArray[np.uint32]:
        """Checked labels on `grid`."""
        return as_labels(self.read(grid, progress))

    def outlines(self, grid: Grid, progress: Progress) -> list[Outline]:
        """One outline per object on `grid`. Planes that it lacks hold overlapping objects."""
        outlines = trace_objects(self.labels(grid, progress), progress=progress)
        if not self.has_more_planes(grid):
            return outlines
        frames = len(grid.frames)
        return distinct(replace(outline, frame=outline.frame % frames) for outline in outlines)


class DrawnShapes:
    """A Shapes layer. Each polygon, rectangle or ellipse is one object.

    With `grid`, the shapes are in the pixels of that grid's layer, wherever their own now lies.
    """

    def __init__(self, viewer: ViewerModel, layer: Shapes, grid: Grid | None = None) -> None:
        self.name, self.source = layer.name, SourceLayer.of(layer)
        self.grid = grid or Grid.of(viewer, layer)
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
                yield Shape(label, apply(mapping, ordered[:, -2:]), kind, frame, vertices)

    def outlines(self, grid: Grid, progress: Progress) -> list[Outline]:
        """The areas that reach `grid`."""

        def reaching() -> Iterator[Shape]:
            for shape in self.paths(grid):
                progress(0, f"Reading {self.name}")
                low, high = shape.points.min(axis=0), shape.points.max(axis=0)
                if (high > -0.5).all() and (low < grid.shape[-2:]).all():
                    yield shape

        return [mark_cut(outline, grid.shape) for outline in areas(reaching())]

    def labels(self, grid: Grid, progress: Progress) -> NDArray[np.uint32]:
        """The shapes filled in on `grid`."""
        return flattened(self.outlines(grid, progress), grid.shape)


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


def image_on(grid: Grid, values: NDArray[Any], colours: tuple[int, ...] = ()) -> NamedImage:
    """Values of a grid's shape, with its axes and calibration."""
    lengths, kept = grid.stop - grid.start, grid.kept
    axes = np.compress(kept, grid.axes).tolist()
    return layer_image(values.reshape(*lengths[kept], *colours), grid.array_place(), axes)


def shape_ids(features: Any, count: int) -> list[int]:
    """Each shape's `label` feature, or 0 where that is not an id."""
    values = features["label"].tolist() if "label" in features else [0] * count
    return [
        int(value) if isinstance(value, int | float) and 0 < value <= MAX_ID else 0
        for value in values
    ]


def areas(shapes: Iterable[Shape]) -> list[Outline]:
    """An outline per shape that has an area. Where its id is 0 or taken, it gets a new one."""
    outlines = (from_rings(s.label, shape_rings(s.points, s.kind), s.frame) for s in shapes)
    return distinct(outline for outline in outlines if outline)


def objects_of(
    viewer: ViewerModel, layer: Layer, image: Image | None = None
) -> Pixels | DrawnShapes:
    """The source for a Labels or a Shapes layer."""
    return DrawnShapes(viewer, layer) if isinstance(layer, Shapes) else Pixels(viewer, layer, image)


class Pair:
    """Objects and perhaps the image under them, on one grid: the image's, if there is one.

    `pixels` reads the image, where that is more than its one layer. With `volume`, a stack holds
    objects in 3D.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        objects: Layer,
        image: Image | None,
        area: Area = Area.ALL,
        pixels: Pixels | None = None,
        volume: bool = False,
    ) -> None:
        self.name, self.source, self.volume = objects.name, SourceLayer.of(objects), volume
        self.objects = objects_of(viewer, objects, image)
        self.image = None if image is None else pixels or Pixels(viewer, image)
        shared = self.objects.grid if self.image is None else _overlap(self.objects, self.image)
        self.grid = shared.limited(viewer, area)

    def picture(self, progress: Progress, in_tiles: bool = False) -> NamedImage | None:
        """The image, if there is one. For work `in_tiles`, its planes may be of any size."""
        if self.image is None:
            return None
        read = self.image.image if in_tiles else self.image.picture
        return as_stack(read(self.grid, progress), self.grid, self.volume)

    @property
    def may_overlap(self) -> bool:
        """Whether the objects are more than one label image can hold."""
        return isinstance(self.objects, DrawnShapes) or self.objects.has_more_planes(self.grid)

    def read(self, progress: Progress) -> NDArray[np.uint32] | NamedImage | list[Outline]:
        """The objects: as outlines if they may overlap, else as labels; in 3D, with their axes."""
        if self.volume and isinstance(self.objects, Pixels) and not self.may_overlap:
            ids = image_on(self.grid, self.objects.read(self.grid, progress))
            return as_stack(ids, self.grid, True)
        read = self.objects.outlines if self.may_overlap else self.objects.labels
        return read(self.grid, progress)


def _overlap(objects: Pixels | DrawnShapes, image: Pixels) -> Grid:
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
    elif math.prod(grid.shape[-2:]) > MAX_PLANE_PIXELS:
        grid = grid.around(own.corners(), apart).grown(CONTEXT)
    unshared = np.arange(len(grid.axes) - 2) < len(grid.axes) - len(own.axes)
    return grid.held(unshared)
