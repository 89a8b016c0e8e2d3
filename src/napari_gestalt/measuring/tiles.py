"""The blocks in which an array of any size is read for measuring."""

import itertools
import math
from typing import Any

TILE_PIXELS = 2**22
"""Reading a tile then costs far more than asking dask for it, and takes little memory."""


def tile_shape(stack: Any) -> tuple[int, int, int]:
    """Frames, rows and columns of whole chunks, for a NumPy or dask array that starts with them."""
    sides = list(getattr(stack, "chunksize", (1, 1, 1))[:3])
    for axis, free_axes in ((2, 2), (1, 1), (0, 1)):
        chunks = max(int((TILE_PIXELS / math.prod(sides)) ** (1 / free_axes)), 1)
        sides[axis] = min(sides[axis] * chunks, stack.shape[axis])
    return sides[0], sides[1], sides[2]


def tile_boxes(stack: Any) -> list[tuple[slice, ...]]:
    """Every tile, in raster order."""
    axes = (
        [slice(first, first + side) for first in range(0, size, side)]
        for size, side in zip(stack.shape, tile_shape(stack), strict=False)
    )
    return list(itertools.product(*axes))
