"""`as_image`: the one way from an array to an `Image`."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.errors import InputError
from napari_gestalt.image.axes import checked_axes, guess_axes
from napari_gestalt.image.image import Image
from napari_gestalt.image.lazy import as_dask
from napari_gestalt.image.limits import (
    MAX_LAZY_PIXELS,
    MAX_PLANE_PIXELS,
    as_numbers,
    check_numbers,
)
from napari_gestalt.image.units import Ruler, checked_steps


def as_image(
    source: Image | ArrayLike,
    channel: int | None = None,
    *,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
) -> Image:
    """An `Image` from an image, a list, or a NumPy, dask or Zarr array. Nothing lazy is read.

    The masked pixels of a masked array are not `valid`.

    Parameters
    ----------
    channel
        Keep this channel or colour alone, counting from 0. With no channel axis, it is one of
        the unnamed planes.
    axes
        A letter for each axis of the array or file: T, Z, C, Y, X, S for RGB(A), and Q for other
        planes. Without it, a last axis of 3 or 4 is RGB(A), another very short one holds channels,
        and else the array is (Y, X), (Q, Y, X) or (Q, C, Y, X). A Z makes it a volume.
    spacing
        In micrometres: a pixel's size, its (height, width), or a voxel's (depth, height, width).

    Examples
    --------
    >>> image = as_image(np.zeros((7, 2, 30, 40)), axes="ZCYX", spacing=(2, 0.5, 0.5))
    >>> image.axes, image.shape, image.channels, image.slice_spacing
    ('ZYXC', (7, 30, 40), ('0', '1'), 2.0)
    >>> as_image([[1, 1, np.nan], [-np.inf, 5, 1]]).grey()
    array([[1., 1., 1.],
           [1., 5., 1.]], dtype=float32)
    """
    if isinstance(source, Image):
        image = source if axes is None else _renamed(source, axes)
        if axes is not None and "Z" in image.axes and (depth := image.ruler("Z")).implied:
            image = replace(image, rulers={**image.rulers, "Z": depth._replace(implied=False)})
    else:
        values = _array(source)
        image = _arranged(values, guess_axes(tuple(values.shape), axes))
        if isinstance(source, np.ma.MaskedArray) and source.mask.any():
            hidden = _arranged(np.ma.getmaskarray(source), guess_axes(values.shape, axes)).pixels
            image = replace(image, valid=~hidden.reshape(*image.shape, -1).any(axis=-1))
    if channel is not None:
        image = _one_channel(image, channel)
    return image if spacing is None else _calibrated(image, spacing)


def _array(source: Any) -> Any:
    """A NumPy array, or a dask array for what is chunked or too large to read at once."""
    size = math.prod(map(int, getattr(source, "shape", ())))
    if size > MAX_LAZY_PIXELS:
        raise InputError(
            f"An image of shape {source.shape} is over the limit of {MAX_LAZY_PIXELS:,} pixels."
        )
    if hasattr(source, "dims"):  # xarray wraps the array that we want.
        source = source.data
    if isinstance(source, np.ndarray):
        check_numbers(source, "An image")
        return np.asarray(source)
    if getattr(source, "chunks", None) or size > MAX_PLANE_PIXELS:
        check_numbers(source, "An image")
        return as_dask(source)
    return as_numbers(source, "An image")


def _arranged(values: Any, axes: str) -> Image:
    """The frames first, as one axis, and the channels last."""
    sizes = dict(zip(axes, values.shape, strict=True))
    count = sizes.get("C", 1) * sizes.get("S", 1)
    colour = sizes.get("S") in (3, 4) and sizes.get("C", 1) == 1
    leading = [index for index, axis in enumerate(axes) if axis in "TZQ"]
    frames = tuple((axes[index], int(values.shape[index])) for index in leading)
    shape = [math.prod(size for _, size in frames)] * bool(frames) + [sizes["Y"], sizes["X"]]
    order = leading + [axes.index(axis) for axis in "YXCS" if axis in axes]
    return Image(
        values.transpose(order).reshape(shape + [count] * (count > 1)),
        frames=frames,
        channels=tuple(map(str, range(3 if colour else count))),
        colour=colour,
        source_axes="".join(a for a in axes if a not in "CS" or sizes[a] > 1).replace("S", "C"),
    )


def _renamed(image: Image, axes: str) -> Image:
    """Letters in the order of `image.axes` if their Y and X lie there, else in its source's."""
    axes, order = checked_axes(axes, _sizes_in_source(image)), list(range(len(image.axes)))
    if any(axes.index(axis) != image.axes.index(axis) for axis in "YX"):
        order = _source_order(image)
    if axes == "".join(image.axes[index] for index in order):
        return image

    def arranged(pixels: Any) -> Image:
        sizes = replace(image, pixels=pixels).sizes
        return _arranged(pixels.reshape(sizes).transpose(order), axes)

    new = arranged(image.masked())
    kept = "C" in axes and image.axes[order[axes.index("C")]] == "C"
    return replace(
        image,
        pixels=new.pixels,
        frames=new.frames,
        channels=image.channels if kept else new.channels,
        colour=image.colour if kept else new.colour,
        valid=None,
        source_axes=new.source_axes,
        coarser=lambda: [arranged(level).pixels for level in image.coarser()],
    )


def _source_order(image: Image) -> list[int]:
    """For each axis of the image's source, its place among `image.axes`."""
    places = {axis: [i for i, own in enumerate(image.axes) if own == axis] for axis in image.axes}
    return [places[axis].pop(0) for axis in image.source_axes]


def _sizes_in_source(image: Image) -> tuple[int, ...]:
    return tuple(image.sizes[index] for index in _source_order(image))


def _one_channel(image: Image, channel: int) -> Image:
    axis = max(image.axes.rfind("C"), image.axes.rfind("Q"))
    count = image.sizes[axis] if axis >= 0 else 1
    slices = dict(image.frames).get("Z", 1) if axis < 0 else 1
    advice = (
        f"Its {slices} planes are slices (Z). If they are channels, name its axes "
        f"{image.source_axes.replace('Z', 'C')} (--axes)."
    )
    if not (isinstance(channel, int | np.integer) and 0 <= channel < count):
        raise InputError(
            f"The image has no channel {channel!r}; it has {count}, counted from 0."
            + f" {advice}" * (slices > 1)
        )
    if axis < 0:
        note = f"The image has one channel, so all of it is used. {advice}"
        return replace(image, notes=(*image.notes, note)) if slices > 1 else image
    if image.axes[axis] == "Q":
        planes = image.axes[:axis] + "C" + image.axes[axis + 1 :]
        return _one_channel(_renamed(image, planes), channel)
    return replace(
        image,
        pixels=image.pixels[..., channel],
        channels=(image.channels[channel : channel + 1] or ("alpha",)),
        colour=False,
        coarser=partial(_channel_of_levels, image.coarser, channel),
    )


def _channel_of_levels(levels: Any, channel: int) -> list[Any]:
    return [level[..., channel] for level in levels()]


def _calibrated(image: Image, spacing: ArrayLike) -> Image:
    depth, plane = checked_steps(spacing)
    if depth is None:
        return replace(image, spacing=plane)
    if image.frames and "Z" not in image.axes:
        raise InputError(
            f"A spacing of three numbers needs a Z axis, but the axes are {image.axes}. "
            "Name them, such as ZYX (--axes)."
        )
    return replace(image, spacing=plane, rulers={**image.rulers, "Z": Ruler.of(depth, "um")})
