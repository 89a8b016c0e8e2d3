"""An image as the readers return it, whatever the order of its axes in the file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.contours.labels import has_channels_last
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import reading

Spacing = tuple[float, float]
"""A pixel's height and width, in micrometres."""

EAGER_PIXELS = 2**26
"""Larger images stay in their files, as dask arrays."""

MICROMETRES = {
    spelling: size
    for size, spellings in {
        1e-6: "pm picometer",
        1e-4: "å angstrom",
        1e-3: "nm nanometer nanometre",
        1.0: "um \u00b5m \u03bcm \\u00b5m micron microns micrometer micrometre",
        1e3: "mm millimeter millimetre",
        1e4: "cm centimeter centimetre",
        25400.0: "in inch inches",
        1e6: "m meter metre",
    }.items()
    for spelling in spellings.split()
}


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with what their file says about them.

    Attributes
    ----------
    pixels
        (H, W) or (frames, H, W), with a last axis more for colour. NumPy, or dask if large.
    spacing
        A pixel's height and width in micrometres, or None.
    frames
        The file's axes that make up the frames, slowest first, such as (("T", 5), ("Z", 3)).
    """

    pixels: Any
    spacing: Spacing | None = None
    frames: tuple[tuple[str, int], ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W) or (frames, H, W): the shape of its labels."""
        return tuple(self.pixels.shape[: 3 if self.frames else 2])


def in_micrometres(*sides: tuple[Any, Any]) -> Spacing | None:
    """The spacing from a (size, unit) for the height and the width, if both are lengths."""
    height, width = (float(size) * MICROMETRES.get(str(unit).lower(), 0) for size, unit in sides)
    return (height, width) if 0 < height < math.inf and 0 < width < math.inf else None


class Unread:
    """The pixels of a large file. Each process opens it for itself, with `opener(path)`."""

    def __init__(self, path: Path, opener: Callable[[Path], Any]) -> None:
        self._path, self._opener, self._array = path.absolute(), opener, opener(path.absolute())
        self.shape, self.dtype, self.ndim = self._array.shape, self._array.dtype, self._array.ndim
        self.chunks = getattr(self._array, "chunks", None)

    def __getitem__(self, key: Any) -> Any:
        with reading(self._path, "an image"):
            return np.array(self._array[key])

    def __reduce__(self) -> tuple[Any, ...]:
        return Unread, (self._path, self._opener)


def as_dask(store: Any) -> Any:
    """A dask array over anything that slices, in blocks of whole chunks of about 4 MB."""
    import dask.array as da

    if isinstance(store, da.Array):
        return store
    chunks = da.core.normalize_chunks(
        "auto", store.shape, 2**22, store.dtype, getattr(store, "chunks", None)
    )
    return da.from_array(store, chunks, name=False, meta=np.empty((0,) * store.ndim, store.dtype))


def arrange(pixels: Any, axes: str, spacing: Spacing | None, channel: int | None) -> Picture:
    """Order named axes: Y and X, S for colour, C for channels, Q for unknown, the rest frames."""
    if "Y" not in axes or "X" not in axes or len(axes) != pixels.ndim:
        raise InputError(f"an array of shape {pixels.shape} is not an image.")
    if axes.endswith("QYX") and has_channels_last(pixels.shape):
        axes = axes[:-3] + "YXC"
    keep = [size != 1 or axis in "YX" for axis, size in zip(axes, pixels.shape, strict=True)]
    pixels = pixels[tuple(slice(None) if kept else 0 for kept in keep)]
    axes = "".join(axis for axis, kept in zip(axes, keep, strict=True) if kept)
    if "S" in axes and pixels.shape[axes.index("S")] not in (3, 4):
        axes = axes.replace("S", "C")
    if channel is not None:
        index = next((axes.rindex(axis) for axis in "CSQ" if axis in axes), None)
        count = 1 if index is None else pixels.shape[index]
        if not 0 <= channel < count:
            raise InputError(f"there is no channel {channel}; it has {count}, counted from 0.")
        if index is not None:
            pixels = pixels[(slice(None),) * index + (channel,)]
            axes = axes[:index] + axes[index + 1 :]
    if "C" in axes:
        count = pixels.shape[axes.index("C")]
        raise InputError(f"it has {count} channels. Choose one, from 0 to {count - 1} (--channel).")
    plane = [axes.index(axis) for axis in "YXS" if axis in axes]
    others = [index for index in range(len(axes)) if index not in plane]
    frames = tuple((axes[index], int(pixels.shape[index])) for index in others)
    pixels = pixels.transpose(others + plane)
    if len(others) > 1:
        pixels = pixels.reshape(-1, *pixels.shape[len(others) :])
    return Picture(pixels, spacing, frames)
