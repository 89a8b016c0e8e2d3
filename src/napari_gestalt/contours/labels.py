"""What counts as a label image."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.contours.outline import Outline
from napari_gestalt.contours.reused import separated
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.axes import has_channels_last
from napari_gestalt.image.limits import as_numbers

MAX_ID = 2**32 - 1

FEWEST_GREYS = 16
"""A plane with no more values than this is never taken for a photograph."""


def as_labels(array: Image | ArrayLike) -> NDArray[np.uint32]:
    """Check labels, and number the 8-connected pieces of each plane that is a mask.

    A mask has one value beside 0. Its lone piece keeps that value as its id. Colours on black
    count as ids. An id that lies on many separate pieces is a class, and those are numbered too.
    The result may share memory with `array`.

    Examples
    --------
    >>> as_labels([[255, 0, 255], [255, 0, 0]])
    array([[1, 0, 2],
           [1, 0, 0]], dtype=uint32)
    """
    labels = as_ids(array)
    planes = labels.reshape(-1, *labels.shape[-2:])
    checked = [_objects(plane) for plane in planes]
    if all(plane is None for plane in checked):
        return labels
    numbered = [old if new is None else new for old, new in zip(planes, checked, strict=True)]
    return np.stack(numbered).reshape(labels.shape)


def reuses_ids(labels: NDArray[np.uint32]) -> bool:
    """Whether `as_labels` would split an id in a plane that is not just a mask."""
    planes = labels.reshape(-1, *labels.shape[-2:])
    return any(not _two_valued(plane) and separated(plane) is not None for plane in planes)


def as_ids(array: Image | ArrayLike) -> NDArray[np.uint32]:
    """A plane or a stack of whole numbers, each kept as it is."""
    values = _planes(array)
    if values.dtype.kind == "f" and not (np.isfinite(values) & (np.rint(values) == values)).all():
        raise InputError(
            "Labels must be whole numbers, but these hold fractions, NaN or infinity. "
            "Is this an image and not its labels?"
        )
    if values.dtype.kind in "if" and values.min() < 0:
        raise InputError(f"Labels must not be negative, but these hold {values.min()}.")
    if (values.dtype.kind == "f" or values.itemsize > 4) and int(values.max()) > MAX_ID:
        raise InputError(f"Ids go up to {MAX_ID:,}, but these labels hold {int(values.max()):,}.")
    if values.dtype == np.int32:
        values = values.view(np.uint32)
    return np.ascontiguousarray(values, np.uint32)


def fresh_ids(ids: NDArray[np.uint32]) -> Iterator[int]:
    """Unused ids: those above the highest, and then those in the gaps."""
    last, taken = int(ids.max(initial=0)), set(ids.tolist())
    return chain(range(last + 1, MAX_ID + 1), (id_ for id_ in range(1, last) if id_ not in taken))


def _planes(array: Image | ArrayLike) -> NDArray[Any]:
    """The values as (H, W) or (T, H, W), with one for each colour."""
    if isinstance(array, list) and array and isinstance(array[0], Outline):
        raise InputError("Labels must be an array; `to_labels` makes one from these outlines.")
    if not isinstance(array, Image):
        array = as_numbers(array, "A label image")
        if array.ndim not in (2, 3) and not (array.ndim == 4 and has_channels_last(array.shape)):
            raise InputError(
                f"Labels must be a plane (H, W) or a stack (T, H, W), not of shape {array.shape}."
            )
        # A few planes that are a few pixels wide are no strip of colours.
        thin = array.ndim == 3 and min(array.shape[:2]) <= 4
        array = as_image(array, axes="QYX" if thin else None)
    values = as_numbers(array.pixels, "A label image")
    if len(array.channels) > 1 and not array.colour:
        raise InputError(
            f"Labels of shape {values.shape} have {len(array.channels)} channels. Choose one "
            "channel, or name their axes with `as_image`."
        )
    return _from_colours(values) if array.colour else values


def _from_colours(values: NDArray[Any]) -> NDArray[Any]:
    colours = values[..., :3] * (values[..., 3:] != 0) if values.shape[-1] == 4 else values
    if (colours == colours[..., :1]).all():
        return colours[..., 0]
    if colours.dtype != np.uint8 or colours.any(axis=-1).all():
        raise InputError(
            "Labels in colour must be flat 8-bit colours on black. "
            "Is this an image and not its labels?"
        )
    return np.asarray(colours @ np.array([1 << 16, 1 << 8, 1], np.uint32))


def _objects(plane: NDArray[np.uint32]) -> NDArray[np.uint32] | None:
    """The numbered pieces of a mask or of reused ids, or None for a plane that needs no change."""
    # A few rows settle the question for nearly every label image.
    rows = plane[:: max(1, len(plane) // 64)]
    if _two_valued(rows) and _two_valued(plane):
        from scipy import ndimage

        pieces, count = ndimage.label(plane, np.ones((3, 3)), output=np.uint32)
        return pieces if count > 1 else None
    refuse_photograph(plane)
    return separated(plane)


def _two_valued(values: NDArray[np.uint32]) -> bool:
    top = values.max()
    return not top or np.count_nonzero(values == top) == np.count_nonzero(values)


def refuse_photograph(plane: NDArray[np.uint32]) -> None:
    """Refuse grey values. They come in scattered specks, while tiny objects have an id each."""
    rows = plane[:: max(1, len(plane) // 64)]
    meetings = (rows[:, 1:] != rows[:, :-1]) & (rows[:, 1:] > 0) & (rows[:, :-1] > 0)
    if np.count_nonzero(meetings) <= np.count_nonzero(rows) / 4:
        return
    from skimage.measure import label

    top, left = (max(0, side // 2 - 512) for side in plane.shape)
    centre = plane[top : top + 1024, left : left + 1024]
    ids, pieces = len(np.unique(centre)), label(centre, return_num=True)[1]
    if ids > FEWEST_GREYS and pieces > 1.2 * ids + 50:
        raise InputError(
            f"This looks like an image and not like labels: {ids:,} values are scattered over "
            f"{pieces:,} specks. Give the label image, saved without JPEG compression."
        )
