"""A box of a layer's pixels, and where it lies in the viewer.

Inside a `Grid` the axes are reordered so that the two on screen come last. The others are
flattened into frames, which is the (T, H, W) form that the library takes.
"""

import itertools
import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.arrays import Ints, Reals
from napari_gestalt.contours import Points
from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.axes import own_transform

CHANNEL_NAMES = {"c", "ch", "channel", "channels"}
CORNER = "first pixel in the source"
"""The key, in the metadata of a result that covers only a part of its source, of where it lies."""

GAP = 0.04
"""The space between the user's layers and what is invented, as a share of the layers' width."""

SHAPES_MARGIN = 8
"""Pixels of ground kept around drawn shapes that have no image under them."""


class Area(Enum):
    """How much of a layer a widget works on."""

    ALL = "the whole layer"
    PLANE = "the plane on view"
    VISIBLE = "the visible area"


def placement(layer: Layer) -> dict[str, Any]:
    """The arguments that put a new layer exactly on this one."""
    names = ("scale", "translate", "rotate", "shear")
    copies = {name: np.array(getattr(layer, name)) for name in names}
    affine = np.array(layer.affine.affine_matrix)
    return copies | {"affine": affine, "units": layer.units, "axis_labels": layer.axis_labels}


def apply(matrix: NDArray[Any], points: ArrayLike) -> Reals:
    """Map points through a homogeneous matrix."""
    return np.asarray(np.asarray(points) @ matrix[:-1, :-1].T + matrix[:-1, -1])


@dataclass(frozen=True, eq=False)
class Grid:
    """The box from `start` up to `stop` among a layer's pixels.

    Attributes
    ----------
    axes
        The layer's axis that each axis of the grid stands for.
    size
        The shape of the whole layer.
    matrix
        From the layer's pixels to the viewer's world.
    channels
        Which of the leading axes are named as channels.
    view
        The layer's pixel under the viewer's sliders.
    unit, unit_size
        The layer's unit of length, and its size in the viewer's unit.
    """

    axes: tuple[int, ...]
    start: Ints
    stop: Ints
    size: Ints
    matrix: Reals
    channels: NDArray[np.bool_]
    view: Ints
    place: dict[str, Any]
    unit: str
    unit_size: float

    @classmethod
    def of(cls, viewer: ViewerModel, layer: Layer) -> "Grid":
        """All of a layer; for shapes or points, the box around them."""
        ndim = layer.ndim
        shown = sorted(axis + ndim - viewer.dims.ndim for axis in viewer.dims.displayed)
        plane = shown if len(shown) == 2 and shown[0] >= 0 else [ndim - 2, ndim - 1]
        axes = [axis for axis in range(ndim) if axis not in plane] + plane

        place = placement(layer)
        world_units = (viewer.layers.extent.units or layer.units)[-ndim:]
        pairs = zip(layer.units, world_units, strict=True)
        factors = [float(pint.Quantity(1, own).m_as(world)) for own, world in pairs]
        matrix = np.diag([*factors, 1]) @ place["affine"] @ own_transform(place)
        view = np.rint(apply(np.linalg.inv(matrix), viewer.dims.point[-ndim:])).astype(np.int64)

        if not isinstance(layer, Image | Labels):
            low, high = np.rint(np.nan_to_num(layer.extent.data)).astype(np.int64)[:, axes]
            margin = np.array([0] * (ndim - 2) + [SHAPES_MARGIN] * 2)
            start, stop = low - margin, high + 1 + margin
        else:
            start, stop = np.zeros(ndim, np.int64), np.array(layer.level_shapes[0])[axes]
        names = zip(layer.axis_labels, viewer.dims.axis_labels[-ndim:], strict=True)
        channels = np.array([bool({a.lower(), b.lower()} & CHANNEL_NAMES) for a, b in names])
        matrix = matrix[np.ix_([*axes, ndim], [*axes, ndim])]
        unit = f"{layer.units[plane[1]]:~}"
        return cls(
            tuple(axes),
            start,
            stop,
            stop,
            matrix,
            channels[axes[:-2]],
            view[axes],
            place,
            unit,
            factors[plane[1]],
        )

    @classmethod
    def at(cls, corner: ArrayLike, like: Layer | None, viewer: ViewerModel) -> "Grid":
        """An upright plane for things that come from no layer, with the pixel size of `like`."""
        size = {} if like is None else {"scale": like.scale[-2:], "units": like.units[-2:]}
        return cls.of(viewer, Image(np.zeros((1, 1), np.uint8), translate=corner, **size))

    @classmethod
    def beside_the_images(cls, viewer: ViewerModel) -> "Grid":
        """Such a plane to the right of all Image and Labels layers."""
        layers = [layer for layer in viewer.layers if isinstance(layer, Image | Labels)]
        if not layers:
            return cls.at((0, 0), None, viewer)
        (top, left), (_, right) = viewer.layers.get_extent(layers).world[:, -2:]
        corner = np.array([top, right + GAP * (right - left)]) / cls.of(viewer, layers[0]).unit_size
        return cls.at(corner, layers[0], viewer)

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W) for one plane, else (T, H, W)."""
        *leading, height, width = (self.stop - self.start).tolist()
        count = math.prod(leading)
        return (height, width) if count == 1 else (count, height, width)

    @property
    def frames(self) -> list[tuple[int, ...]]:
        """Each frame's position along the leading axes."""
        return list(itertools.product(*map(range, self.start[:-2], self.stop[:-2])))

    @property
    def inner_edges(self) -> list[bool]:
        """Whether the layer goes on beyond the top, left, bottom and right edge of the box."""
        return [*(self.start[-2:] > 0), *(self.stop[-2:] < self.size[-2:])]

    def planes(self) -> list["Grid"]:
        """A grid for each frame."""
        return [
            replace(
                self,
                start=np.array([*frame, *self.start[-2:]]),
                stop=np.array([*(at + 1 for at in frame), *self.stop[-2:]]),
            )
            for frame in self.frames
        ]

    def frame_numbers(self) -> Ints:
        """Each frame's place among all those of the layer."""
        positions = np.array(self.frames, np.int64)[:, ~self.channels]
        sizes = np.maximum(self.size[:-2][~self.channels], 1)
        return np.asarray(positions @ (np.cumprod(sizes[::-1])[::-1] // sizes))

    @property
    def to_world(self) -> Reals:
        """The 3 x 3 matrix from (row, column) in the box to the viewer's world."""
        shift = np.eye(3)
        shift[:2, 2] = self.start[-2:]
        return self.matrix[-3:, -3:] @ shift

    @property
    def to_units(self) -> Reals:
        """The same, in the layer's own unit."""
        return np.diag([1 / self.unit_size, 1 / self.unit_size, 1]) @ self.to_world

    def frame_in(self, other: "Grid", frame: Any) -> tuple[int, ...]:
        """Where one of our frames lies along the leading axes that `other` shares with us."""
        shared = min(len(self.axes), len(other.axes)) - 2
        positions = []
        for axis in range(-2 - shared, -2):
            world = self.matrix[axis - 1, axis - 1] * frame[axis + 2] + self.matrix[axis - 1, -1]
            pixel = (world - other.matrix[axis - 1, -1]) / other.matrix[axis - 1, axis - 1]
            positions.append(round(pixel))
        return tuple(positions)

    def within(self, start: ArrayLike, stop: ArrayLike, nothing: str) -> "Grid":
        """The part inside a box given for the last axes. `nothing` is the error if none is."""
        low, high = self.start.copy(), self.stop.copy()
        last = slice(-np.size(start), None)
        low[last], high[last] = np.maximum(low[last], start), np.minimum(high[last], stop)
        if (low >= high).any():
            raise InputError(nothing)
        return replace(self, start=low, stop=high)

    def around(self, world: Reals, nothing: str) -> "Grid":
        """The part of each plane inside the box around some points of the world."""
        pixels = apply(np.linalg.inv(self.matrix[-3:, -3:]), world).round(6)
        start, stop = np.floor(pixels.min(axis=0) + 0.5), np.ceil(pixels.max(axis=0) + 0.5)
        return self.within(start, stop, nothing)

    def grown(self, margin: float) -> "Grid":
        """With a margin around each plane, as far as the layer goes."""
        more = np.array([0] * (len(self.axes) - 2) + [math.ceil(margin)] * 2)
        start, stop = np.maximum(self.start - more, 0), np.minimum(self.stop + more, self.size)
        return replace(self, start=start, stop=stop)

    def joined(self, other: "Grid") -> "Grid":
        """The box around two parts of one layer."""
        start, stop = np.minimum(self.start, other.start), np.maximum(self.stop, other.stop)
        return replace(self, start=start, stop=stop)

    def held(self, which: ArrayLike) -> "Grid":
        """The part on view along the leading axes that `which` marks."""
        hold = np.append(np.broadcast_to(which, len(self.axes) - 2), [0, 0]).astype(bool)
        hold &= self.stop - self.start > 1
        start, stop = np.where(hold, [self.view, self.view + 1], [self.start, self.stop])
        return self.within(start, stop, "The layer has no plane at the sliders' position.")

    def in_channel(self, channel: int) -> "Grid":
        """The same box at another position of the channel slider."""
        along = np.append(self.channels, [False, False])
        start, stop = np.where(along, [[channel], [channel + 1]], [self.start, self.stop])
        return replace(self, start=start, stop=stop)

    def limited(self, viewer: ViewerModel, area: Area) -> "Grid":
        """The chosen area, in the channel on view."""
        grid = self.held(self.channels if area is Area.ALL else True)
        if area is not Area.VISIBLE:
            return grid
        if viewer.dims.ndisplay != 2:
            raise InputError("The visible area needs the 2D view.")
        camera = viewer.scene.camera
        half = np.divide(viewer.canvas.viewbox_size(viewer.layers), 2 * camera.zoom)
        corners = camera.center[-2:] + half * [[-1, -1], [-1, 1], [1, 1], [1, -1]]
        on_screen = np.argsort(viewer.dims.displayed)
        return grid.around(corners[:, on_screen], "No part of the layer is in view.")

    def corners(self) -> Reals:
        """The four corners of the box in the world."""
        unit_square = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
        return apply(self.to_world, unit_square * self.shape[-2:] - 0.5)

    def array(self, planes: NDArray[Any]) -> NDArray[Any]:
        """An array of our `shape`, with the layer's axes."""
        return planes.reshape(self.stop - self.start).transpose(np.argsort(self.axes))

    @property
    def kept(self) -> NDArray[np.bool_]:
        """Which of the axes an image on the grid has: its planes', and any other longer than 1."""
        return np.array([*((self.stop - self.start)[:-2] > 1), True, True])

    def squeezed(self, data: NDArray[Any]) -> NDArray[Any]:
        """A view of such an array with the `kept` axes, in our order."""
        return data.transpose(self.axes)[tuple(slice(None) if one else 0 for one in self.kept)]

    def array_place(self) -> dict[str, Any]:
        """The arguments that put such an array on its part of the layer."""
        first = self.start[np.argsort(self.axes)]
        translate = apply(own_transform(self.place), first)
        cropped = first.any() or (self.stop != self.size).any()
        metadata = {CORNER: tuple(first.tolist())} if cropped else {}
        return self.place | {"translate": translate, "metadata": metadata}

    def vertices(self, points: Points, frame: int = 0) -> Reals:
        """Points of the box in the layer's coordinates, to go with `place`."""
        full = np.empty((len(points), len(self.axes)))
        full[:, self.axes[-2:]] = points + self.start[-2:]
        if len(self.axes) > 2:
            position = np.unravel_index(frame, (self.stop - self.start)[:-2])
            full[:, self.axes[:-2]] = self.start[:-2] + position
        return full
