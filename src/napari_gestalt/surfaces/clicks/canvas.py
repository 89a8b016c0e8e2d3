"""One plane or one volume of an image with its labels, of which only windows are ever read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.arrays import Floats, Indices
from napari_gestalt.image import Image

Box = tuple[slice, ...]


def box_around(low: ArrayLike, high: ArrayLike, shape: Sequence[int], step: int = 1) -> Box:
    """The pixels of an array from `low` to `high`, both included."""
    first = np.floor(low).clip(0, np.subtract(shape, 1)).astype(int)
    last = np.ceil(high).clip(first, np.subtract(shape, 1)).astype(int)
    return tuple(slice(a, b + 1, step) for a, b in zip(first.tolist(), last.tolist(), strict=True))


def ends_of(box: Box) -> tuple[Indices, Indices]:
    """The first and the last pixel of a box."""
    return np.array([one.start for one in box]), np.array([one.stop - 1 for one in box])


def inside(box: Box, outer: Box) -> Box:
    """A box, counted from the corner of one that holds it."""
    pairs = zip(box, outer, strict=True)
    return tuple(slice(one.start - all_.start, one.stop - all_.start) for one, all_ in pairs)


def joint_box(*boxes: Box) -> Box:
    """The smallest box that holds them all."""
    return tuple(
        slice(min(one.start for one in axis), max(one.stop for one in axis), 1)
        for axis in zip(*boxes, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Canvas:
    """Some `frames` of an image and of its labels: one plane, or the slices of a `solid` volume.

    Points and boxes are (row, column), or (slice, row, column) in a volume.
    """

    image: Image
    all_labels: Any
    frames: Indices
    solid: bool

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W) or (Z, H, W)."""
        return (len(self.frames),) * self.solid + self.image.shape[-2:]

    def labels(self, box: Box) -> NDArray[Any]:
        """A copy of the labels in a box."""
        frames = self.frames[box[0]] if self.solid else self.frames
        planes = [np.asarray(self.all_labels[*self._leading(f), *box[-2:]]) for f in frames]
        return np.stack(planes) if self.solid else planes[0].copy()

    def label_at(self, point: ArrayLike) -> int:
        """The id at a point."""
        pixel = np.rint(point)
        return int(self.labels(box_around(pixel, pixel, self.shape)).item())

    def indices(self, pixels: Sequence[Indices] | Indices) -> tuple[Indices, ...]:
        """Pixels, as indices into the whole array of labels."""
        frames = self.frames[pixels[0]] if self.solid else self.frames.repeat(len(pixels[0]))
        return (*self._leading(frames), *pixels[-2:])

    def part(self, box: Box) -> Image:
        """The image in a box, still unread if it is lazy."""
        image, where = self.image, box
        if self.solid:
            own = self.frames[box[0]]
            where = (slice(own[0], own[-1] + 1, own[1] - own[0] if len(own) > 1 else 1), *box[1:])
        else:
            image = image.frame(int(self.frames[0]))
        valid = image.valid if image.valid is None else image.valid[where[-image.valid.ndim :]]
        pixels = image.pixels[where]
        frames = (("Z", len(pixels)),) * self.solid
        return replace(image, pixels=pixels, frames=frames, valid=valid, coarser=list)

    def channels(self, box: Box) -> Floats:
        """The image in a box, as finite (C, ...) float32."""
        part = self.part(box)
        if not self.solid:
            return part.plane()
        pixels = np.asarray(part.masked())
        tall = replace(part, pixels=pixels.reshape(-1, *pixels.shape[2:]), frames=(), valid=None)
        return tall.plane().reshape(-1, *pixels.shape[:3])

    def box_of(self, ids: Sequence[int], box: Box) -> Box:
        """A box that holds this one, and the whole of some objects that reach into it."""
        margin = 16 if self.solid else 64  # the widest gap in an object, as where others cross it
        while True:
            low, high = ends_of(box)
            wider = box_around(low - margin, high + margin, self.shape)
            where = np.nonzero(np.isin(self.labels(wider), ids, kind="sort"))
            if not len(where[0]):
                return box
            first, last = ([end(one) for one in where] for end in (np.min, np.max))
            corner = ends_of(wider)[0]
            found = joint_box(box, box_around(corner + first, corner + last, self.shape))
            if found == box:
                return box
            box, margin = found, max(margin, int((high - low).max()) // 2)

    def _leading(self, frames: Any) -> tuple[Any, ...]:
        axes = self.all_labels.shape[:-2]
        return np.unravel_index(frames, axes) if axes else ()
