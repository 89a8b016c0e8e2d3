"""From outlines back to pixels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.contours.arguments import as_list, whole_number
from napari_gestalt.contours.labels import MAX_ID
from napari_gestalt.contours.outline import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.image.axes import is_colour
from napari_gestalt.image.limits import check_size


def to_labels(outlines: Iterable[Outline], shape: tuple[int, ...]) -> NDArray[np.uint32]:
    """Give each pixel the id of the outline around its centre; of the last, if there are several.

    Parameters
    ----------
    shape : (H, W) or (T, H, W)
        The result's shape, or that of a colour image. What lies outside it is clipped.

    Examples
    --------
    >>> square = np.array([[-0.5, 0.5], [1.5, 0.5], [1.5, 2.5], [-0.5, 2.5]])
    >>> to_labels([Outline(7, square)], (2, 4))
    array([[0, 7, 7, 0],
           [0, 7, 7, 0]], dtype=uint32)
    """
    outlines, shape = _checked(outlines, shape)
    check_size(shape, "A label image")
    frames = {outline.frame for outline in outlines}
    if len(frames) > 1 if len(shape) == 2 else not all(0 <= f < shape[0] for f in frames):
        raise InputError(
            f"The outlines lie in frames {min(frames)} to {max(frames)}, which the shape {shape} "
            "does not hold. Give the stack's shape, (T, H, W)."
        )
    labels = np.zeros(shape, np.uint32)
    for outline in outlines:
        label = whole_number(outline.label, "An outline's id", 1, MAX_ID)
        plane = labels if labels.ndim == 2 else labels[outline.frame]
        _fill(plane, *_packed(outline), label)
    return labels


def to_masks(outlines: Iterable[Outline], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """An (objects, H, W) stack with each outline's whole mask, so that objects may overlap."""
    outlines, shape = _checked(outlines, shape)
    check_size((len(outlines), *shape[-2:]), "A stack of masks")
    masks = np.zeros((len(outlines), *shape[-2:]), np.uint8)
    for mask, outline in zip(masks, outlines, strict=True):
        _fill(mask, *_packed(outline), 1)
    return masks.view(np.bool_)


def to_window(outline: Outline) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """An outline's mask in a box with a pixel of margin, and the box's first (row, column)."""
    points, ends = _packed(outline)
    corner = np.floor(points.min(axis=0)) - 1
    shape = tuple(int(side) for side in np.ceil(points.max(axis=0)) + 2 - corner)
    check_size(shape, f"The mask of outline {outline.label}")
    mask = np.zeros(shape, np.uint8)
    _fill(mask, points - corner, ends, 1)
    return mask.view(np.bool_), corner.astype(np.int64)


def _checked(
    outlines: Iterable[Outline], shape: tuple[int, ...]
) -> tuple[list[Outline], tuple[int, ...]]:
    """The outlines, and the shape of an image without its colours."""
    listed = as_list(outlines, "The outlines")
    if not all(isinstance(outline, Outline) for outline in listed):
        raise InputError("Each outline must be an `Outline`; `Outline(label, points)` makes one.")
    if np.shape(shape) not in ((2,), (3,)):
        raise InputError(f"The shape must be (H, W) or (T, H, W), not {shape}.")
    sides = tuple(whole_number(side, "Each side of the shape", 0) for side in shape)
    return listed, sides[:2] if is_colour(sides) else sides


def _packed(outline: Outline) -> tuple[Points, NDArray[np.int64]]:
    points = np.ascontiguousarray(np.concatenate(outline.rings), np.float64)
    if points.shape[1:] != (2,) or not len(points) or not np.abs(points).max() < 1e15:
        raise InputError(f"Outline {outline.label} must have finite (row, column) points.")
    return points, np.cumsum([len(ring) for ring in outline.rings], dtype=np.int64)


@kernel
def fill_ring(mask: NDArray[np.uint8], points: Points) -> None:
    """Set to 1 the pixels of `mask` whose centres lie inside a ring of finite points."""
    ends = np.empty(1, np.int64)
    ends[0] = len(points)
    _fill(mask, points, ends, np.int64(1))


@kernel
def _next_centre(position: float, size: int) -> int:
    return int(np.ceil(min(max(position, 0.0), size)))


@kernel
def _fill(canvas: NDArray[Any], points: Points, ends: NDArray[np.int64], value: Any) -> None:
    """Paint inside an odd number of rings. A centre on an upper or left side is inside."""
    height, width = canvas.shape
    top, bottom, left, right = height, 0, width, 0
    for i in range(len(points)):
        row, col = _next_centre(points[i, 0], height), _next_centre(points[i, 1], width)
        top, bottom = min(top, row), max(bottom, row)
        left, right = min(left, col), max(right, col)
    if top >= bottom or left >= right:
        return
    flips = np.zeros((bottom - top, right - left + 1), np.bool_)
    crossed = np.zeros(bottom - top, np.bool_)
    start = 0
    for end in ends:
        for i in range(start, end):
            j = i + 1 if i + 1 < end else start
            # Always going down, an edge that is drawn there and back cancels exactly.
            a, b = (i, j) if points[i, 0] < points[j, 0] else (j, i)
            slope = (points[b, 1] - points[a, 1]) / max(points[b, 0] - points[a, 0], 1e-200)
            for row in range(
                _next_centre(points[a, 0], height), _next_centre(points[b, 0], height)
            ):
                col = _next_centre(points[a, 1] + slope * (row - points[a, 0]), width)
                flips[row - top, min(max(col, left), right) - left] ^= True
                crossed[row - top] = True
        start = end
    for row in range(top, bottom):
        inside = False
        for col in range(left, right if crossed[row - top] else left):
            inside ^= flips[row - top, col - left]
            if inside:
                canvas[row, col] = value
