"""Any array as grey planes, and stacks plane by plane."""

import operator
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.labels import as_numbers, is_colour, without_lone_channel
from napari_gestalt.errors import InputError
from napari_gestalt.image.no_data import without_voids
from napari_gestalt.tables import join_tables
from napari_gestalt.workflows.result import Segmentation

S = TypeVar("S", bound=Segmentation)

MAX_PLANE_PIXELS = 2**26
"""The largest plane that is worked on in one piece: 8,192 x 8,192."""

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
"""The weights of red, green and blue in JPEG's grey, the part that it keeps sharp."""


def as_image(
    array: ArrayLike,
    channel: int | None = None,
    *,
    mend: Callable[[NDArray[Any]], NDArray[Any]] = without_voids,
) -> NDArray[np.float32]:
    """A grey float32 plane (H, W) or stack (T, H, W), with finite values.

    Colour (a last axis of 3 or 4) becomes its luminance, and what is transparent becomes a
    backdrop that contrasts with the rest. The result may share memory with `array`.

    Parameters
    ----------
    channel
        Use this channel alone, counting from 0. Channels lie along the last axis if that has at
        most 4 entries, and else along the one before the rows: (C, H, W) or (T, C, H, W).
    mend
        Replaces what is not finite in a plane. The default also levels padding.

    Examples
    --------
    >>> as_image([[1, 1, np.nan], [-np.inf, 5, 1]])
    array([[1., 1., 1.],
           [1., 5., 1.]], dtype=float32)
    """
    values: Any = array if hasattr(array, "shape") else as_numbers(array, "An image")
    values = pick_channel(values, channel)
    colour = channel is None and is_colour(values.shape)
    shape = tuple(values.shape[:-1] if colour else values.shape)
    if len(shape) not in (2, 3):
        hint = " Choose one channel." if len(shape) == 4 and channel is None else ""
        raise InputError(
            f"An image must be a plane (H, W) or a stack (T, H, W), not of shape {shape}.{hint}"
        )
    if int(shape[-2]) * int(shape[-1]) > MAX_PLANE_PIXELS:
        raise InputError(
            f"A plane of {shape[-2]:,} x {shape[-1]:,} pixels is over the limit of "
            f"{MAX_PLANE_PIXELS:,} in one piece. Crop it, or use `segment_large`."
        )
    image = as_numbers(values, "An image")
    if colour:
        image = _grey(_float32(image))
    # Mending comes before the cast, in which a huge no-data value would use up all the digits.
    given = list(image.reshape(-1, *shape[-2:]))
    planes = [mend(plane) for plane in given]
    if any(map(operator.is_not, planes, given)):
        image = np.stack(planes).reshape(shape)
    return _float32(image)


def pick_channel(values: Any, channel: int | None) -> Any:
    """One channel of an array, which stays lazy if it was. A plane is its own channel 0."""
    if channel is None:
        return without_lone_channel(values, "An image")
    shape = tuple(values.shape)
    axis = len(shape) - (1 if shape and shape[-1] <= 4 else 3)
    count = shape[axis] if len(shape) > 2 else 1
    if not 0 <= channel < count:
        raise InputError(
            f"An image of shape {shape} has no channel {channel}; it has {count}, counted from 0."
        )
    return values[(slice(None),) * axis + (channel,)] if len(shape) > 2 else values


def _float32(values: NDArray[Any]) -> NDArray[np.float32]:
    """Cast, first mapping to 0..1 any values whose differences float32 would lose."""
    if values.itemsize > 2 and values.dtype.kind != "b":
        finite = np.isfinite(values)
        known = values if finite.all() else values[finite]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        size, span = max(-low, high), high / 2 - low / 2
        if span and not (1e-12 < span < 1e12 and span > size * 1e-4):
            values = (values.astype(np.float64) / 2 - low / 2) / span
        elif size > 1e30:
            values = values / size
    return np.require(values, np.float32, ["C", "W", "A", "E"])


def _grey(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    red = colours[..., 0]
    # Written as differences, so that equal channels give exactly their own value.
    with np.errstate(invalid="ignore"):
        grey = red + LUMINANCE[1] * (colours[..., 1] - red) + LUMINANCE[2] * (colours[..., 2] - red)
    grey = np.where(np.isinf(red), red, grey)
    if colours.shape[-1] == 3:
        return grey
    alpha = np.nan_to_num(colours[..., 3], posinf=0, neginf=0)
    if alpha.min() == alpha.max():
        return grey
    white, opacity = alpha.max(), alpha / (alpha.max() or 1)
    ink = (np.nan_to_num(grey, posinf=0, neginf=0) * opacity).sum() / opacity.sum()
    return np.asarray(opacity * grey + (1 - opacity) * (white if ink < white / 2 else 0))


def by_plane(function: Callable[..., S], *stacks: Any, progress: Progress = silent) -> S:
    """Call `function(*planes, progress=...)` on a plane, or on each plane of a stack.

    The first of `stacks` says which; the others match it or are None. A stack's results are
    joined: arrays are stacked, the table gains a `frame` column, and outlines get their frame.
    Further fields of a subclass are concatenated if they are lists or tuples.
    """
    first = stacks[0]
    for other in stacks[1:]:
        if other is not None and other.shape != first.shape:
            raise InputError(f"The shapes {first.shape} and {other.shape} must be the same.")
    if first.ndim == 2:
        return function(*stacks, progress=progress)
    results = []
    for frame in range(len(first)):
        step = within(progress, frame / len(first), (frame + 1) / len(first))
        step(0, f"Plane {frame + 1} of {len(first)}")
        results.append(function(*(s if s is None else s[frame] for s in stacks), progress=step))
    names = [field.name for field in fields(results[0])]
    return replace(results[0], **{n: _join([getattr(r, n) for r in results]) for n in names})


def _join(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.stack(parts)
    if isinstance(parts[0], dict):
        return join_tables(parts, "frame", range(len(parts)))
    if isinstance(parts[0], list | tuple):
        return type(parts[0])(
            replace(item, frame=frame) if hasattr(item, "frame") else item
            for frame, part in enumerate(parts)
            for item in part
        )
    return parts[0]
