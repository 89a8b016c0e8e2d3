"""The part of an image that is one entry of a training set: a plane, a volume, or a block."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.image import Image

WHOLE = {False: 1280**2, True: 2**23}
"""The most pixels of a plane, and voxels of a volume, that are previewed and kept in one piece."""
SMALLEST_SIDE, MARGIN = 128, 8  # pixels; and blocks reach this fraction of a side into each other

Index = tuple[int, ...]


class Part(NamedTuple):
    """Its index in labels with an axis for each frame axis, its pixels, and a name's ending."""

    box: tuple[int | slice, ...]
    image: Image
    name: str

    def locate(
        self, pixels: Sequence[NDArray[np.intp]]
    ) -> tuple[NDArray[np.bool_], tuple[NDArray[np.intp], ...]]:
        """Which of some pixels lie in the part, and where in it."""
        pairs = list(zip(pixels, self.box, strict=True))
        inside = np.logical_and.reduce(
            [
                (at >= span.start) & (at < span.stop) if isinstance(span, slice) else at == span
                for at, span in pairs
            ]
        )
        return inside, tuple(at[inside] - s.start for at, s in pairs if isinstance(s, slice))


def block_around(point: Sequence[int], plane: Sequence[int], depth: int) -> tuple[slice, ...]:
    """The rows and columns of the part at a point. A point always gives the same block.

    A block is not cut again, so that clicks in it go to the entry that its preview shows.
    """
    most = WHOLE[depth > 1]
    side = max(int(math.sqrt(most / depth) * MARGIN / (MARGIN + 2)), SMALLEST_SIDE)
    if math.prod(plane) * depth <= most or max(plane) <= side + 2 * (side // MARGIN):
        return tuple(slice(0, size) for size in plane)
    starts = [
        min(max(at, 0), size - 1) // side * side for at, size in zip(point, plane, strict=True)
    ]
    return tuple(
        slice(max(start - side // MARGIN, 0), min(start + side + side // MARGIN, size))
        for start, size in zip(starts, plane, strict=True)
    )


def part_at(image: Image, point: Index) -> Part:
    """The part at a point, which has an index for each frame axis, a row and a column."""
    leading: list[int | slice] = list(point[:-2])
    frame = int(np.ravel_multi_index(point[:-2], image.sizes[: len(leading)])) if leading else 0
    if image.has_volumes:
        frame, depth = int(np.argwhere(image.volumes == frame)[0, 0]), image.volumes.shape[1]
        leading[image.axes.index("Z")] = slice(0, depth)
        own, several = image.volume(frame), len(image.volumes) > 1
    else:
        own, depth, several = image.frame(frame), 1, bool(image.frames)
    block = block_around(point[-2:], image.shape[-2:], depth)
    name = f" frame {frame}" * several
    if (pixels := own.pixels[(slice(None),) * bool(own.frames) + block]).shape != own.pixels.shape:
        name += f" from {block[0].start} {block[1].start}"
    return Part((*leading, *block), replace(own, pixels=pixels), name)
