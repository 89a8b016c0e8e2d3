"""How large an array may be, and what it may hold."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.errors import InputError

WHOLE_PIXELS = 1536**2
"""The largest plane that is best read in one piece. Small objects are enlarged up to four times,
and it then takes 3 GB."""

EAGER_PIXELS = 2**26
"""Larger images stay in their files, as dask arrays."""

MAX_PLANE_PIXELS = 2**26
"""The largest plane that is worked on in one piece: 8,192 x 8,192."""

MAX_LABELLED_VOXELS = 2**28
"""The largest volume of labels that is worked on in one piece, at about 20 bytes a voxel."""

MAX_PIXELS = 2**30
"""The most pixels that one array may bring into memory: 4 GB as labels or as float32."""

MAX_LAZY_PIXELS = 2**37
"""About 370,000 squared. Crowded with nuclei, the objects alone would take 13 GB."""

IN_TILES = "`segment_large`, `audit` and `measure`, and their commands, work in tiles."


def needs_tiles(shape: tuple[int, ...]) -> bool:
    """Whether a plane, a series or a volume is best worked on in tiles."""
    return math.prod(shape[-2:]) > WHOLE_PIXELS or math.prod(shape) > EAGER_PIXELS


def check_size(shape: tuple[int, ...], what: str) -> None:
    """Refuse an array that is too large to hold, before anything is allocated or read."""
    if math.prod(map(int, shape)) > MAX_PIXELS:
        raise InputError(
            f"{what} of shape {tuple(shape)} is over the limit of {MAX_PIXELS:,} pixels in memory. "
            f"Work on a crop or on fewer planes. {IN_TILES}"
        )


def check_volume(shape: tuple[int, ...], most: int = MAX_PLANE_PIXELS) -> None:
    """Refuse a volume that is too large to work on in one piece."""
    if math.prod(map(int, shape)) > most:
        raise InputError(
            f"A volume of shape {tuple(shape)} is over the limit of {most:,} voxels in one piece. "
            f"Work on a crop. {IN_TILES}"
        )


def check_numbers(values: Any, what: str) -> None:
    """Refuse an array, lazy or not, that has no pixels or holds anything but real numbers."""
    if values.dtype.kind not in "buif":
        raise InputError(f"{what} must hold real numbers, not {values.dtype.name} values.")
    if 0 in values.shape:
        raise InputError(f"{what} of shape {values.shape} has no pixels.")


def as_numbers(array: ArrayLike, what: str) -> NDArray[Any]:
    """An array of real numbers with at least one pixel, within the size limit."""
    if isinstance(array, str | bytes | os.PathLike):
        raise InputError(f"{what} must be an array; `read_image` opens a file.")
    check_size(getattr(array, "shape", ()), what)
    try:
        values = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{what} must be one array, but its parts differ in shape.") from error
    check_numbers(values, what)
    return values
