"""Pixels that stay in their file until they are needed."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.errors import InputError
from napari_gestalt.image.lazy import as_dask
from napari_gestalt.image.limits import MAX_PIXELS
from napari_gestalt.io.files import reading

MAX_CHUNKS = 2**25
"""More would take hours to open, one by one."""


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


def check_chunks(array: Any) -> None:
    """Refuse a Zarr array whose chunks are too large to hold, or too many to go through."""
    advice = "Save it in chunks or tiles of about 1,024 x 1,024."
    if math.prod(array.chunks) > MAX_PIXELS:
        raise InputError(
            f"its chunks of shape {array.chunks} are over the limit of {MAX_PIXELS:,} pixels in "
            f"memory. {advice}"
        )
    if array.nchunks > MAX_CHUNKS:
        raise InputError(
            f"its shape {array.shape} takes {array.nchunks:,} chunks, which is over the limit of "
            f"{MAX_CHUNKS:,}. {advice}"
        )


def open_lazily(path: Path, opener: Callable[[Path], Any]) -> Any:
    """A dask array over `opener(path)`, which can be sent to other processes."""
    return as_dask(Unread(path, opener))
