"""Objects that may overlap, as sheets: label planes that lie on one picture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline, signed_area, to_labels, to_window, trace_labels
from napari_gestalt.contours.regions import pack
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import MAX_PLANE_PIXELS, check_size
from napari_gestalt.io.outlines.base import distinct
from napari_gestalt.tables import Table, stacked


def is_outlines(given: Any) -> TypeGuard[Sequence[Outline]]:
    """Whether this is a list of outlines, and not labels."""
    return isinstance(given, Sequence) and all(isinstance(one, Outline) for one in given)


def picture_shape(image: Image | None, shape: tuple[int, ...] | None) -> tuple[int, ...]:
    """The shape of the picture that outlines lie in."""
    if image is not None:
        return image.shape
    if shape is None or len(shape) not in (2, 3) or min(shape) < 1:
        raise InputError("Outlines need their image, or its `shape`: (H, W) or (T, H, W).")
    return tuple(shape)


def check_plane(shape: tuple[int, ...]) -> None:
    """Refuse labels that are too large to be read like an image."""
    check_size(shape, "A label image")
    if math.prod(shape[-2:]) > MAX_PLANE_PIXELS:
        raise InputError(
            f"Labels of {shape[-2]:,} x {shape[-1]:,} pixels are over the limit of "
            f"{MAX_PLANE_PIXELS:,} in one piece. Work on a part of them."
        )


def sheets_of(outlines: Sequence[Outline], shape: tuple[int, ...]) -> Iterator[NDArray[np.uint32]]:
    """For each frame, (K, H, W) labels in which every outline is whole and has its own id.

    Examples
    --------
    >>> square = np.array([[0, 0], [1, 0], [1, 2], [0, 2]]) - 0.5
    >>> next(sheets_of([Outline(7, square), Outline(4, square + (0, 1))], (1, 3))).tolist()
    [[[7, 7, 0]], [[0, 4, 4]]]
    """
    plane = shape[-2:]
    for members in in_frames(outlines, shape):
        ids = np.array([0, *(outline.label for outline in members)], np.uint32)
        yield ids[pack([patch_of(outline, plane) for outline in members], plane)]


def in_frames(outlines: Sequence[Outline], shape: tuple[int, ...]) -> list[list[Outline]]:
    """The outlines of each frame of a picture, each with an id of its own there."""
    frames: list[list[Outline]] = [[] for _ in range(shape[0] if len(shape) == 3 else 1)]
    # Frames that lie on one plane are objects that overlap, or the channels they were drawn on.
    flat = (replace(outline, frame=0) for outline in outlines)
    for outline in distinct(flat if len(shape) == 2 else outlines):
        if not 0 <= outline.frame < len(frames):
            raise InputError(f"An outline lies in frame {outline.frame}, outside shape {shape}.")
        frames[outline.frame].append(outline)
    return frames


def flattened(outlines: Sequence[Outline], shape: tuple[int, ...]) -> NDArray[np.uint32]:
    """Labels in which the smaller of two objects is on top, so that neither is hidden."""
    return to_labels(sorted(outlines, key=lambda one: -signed_area(one.points)), shape)


def merged(tables: Sequence[Table]) -> Table:
    """The tables of one picture's sheets as one, in order of id."""
    joined = stacked(tables)
    order = np.argsort(joined["label"])
    return {name: column[order] for name, column in joined.items()}


def patch_of(outline: Outline, shape: tuple[int, ...]) -> tuple[NDArray[np.bool_], Any]:
    """The part of an outline's mask that lies in a plane, and where."""
    mask, corner = to_window(outline)
    first, last = corner.clip(0, shape), (corner + mask.shape).clip(0, shape)
    (top, left), (bottom, right) = first - corner, last - corner
    return mask[top:bottom, left:right], tuple(map(slice, first, last))


def window_outline(
    mask: NDArray[np.bool_], corner: tuple[int, int], label: int, shape: tuple[int, ...]
) -> Outline:
    """The outline of a mask whose first pixel lies at `corner` in an image of this shape."""
    ends = zip(corner, mask.shape, shape, strict=True)
    room = np.array([(start > 0, start + side < full) for start, side, full in ends], int)
    [outline] = trace_labels(np.pad(mask, room).astype(np.uint32))
    return replace(outline.moved(corner - room[:, 0]), label=label)
