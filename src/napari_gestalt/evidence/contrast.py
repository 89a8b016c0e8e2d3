"""What the network is shown: each channel against its surroundings, whatever its gain and offset.

Only the surroundings count, so that a tile of a large image looks as it does in the whole.
"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel, together
from napari_gestalt.image.filters import blur
from napari_gestalt.image.zoom import interpolate

PER_CHANNEL = 2
BLOCK = 8  # pixels that are averaged into one sample of the surroundings
WIDE = 50  # passes of blur over the blocks: a deviation of 40 pixels
NEAR = 5  # blocks across the median, which ignores debris, lines and scale bars
QUIET = 0.02  # of the wide spread; fainter ripples are not amplified
ROUNDING = 1e-4  # of the plane's range; fainter ripples may come from the arithmetic


def local_contrast(channels: Floats) -> Floats:
    """Two views (2 C, H, W) of (C, H, W) channels. Inverting a channel negates its views.

    One is in units of the mean deviation over some objects' width. The other is in units of the
    median deviation close by, so it shows a dim object beside a glaring one.
    """
    views = np.empty((PER_CHANNEL * len(channels), *channels.shape[1:]), np.float32)
    grid = [(np.arange(side) + 0.5) / BLOCK - 0.5 for side in channels.shape[1:]]

    def deviation(plane: Floats, level: Floats) -> tuple[Floats, Floats]:
        """A plane less its level, and the mean size of that in each block."""
        rest = interpolate(level, *grid)
        return np.subtract(plane, rest, out=rest), _block_means(np.abs(rest))

    def compress(view: Floats, values: Floats, spread: Floats) -> None:
        """The inverse hyperbolic sine, in steps that NumPy vectorises."""
        size = np.multiply(interpolate(0.5 / spread, *grid), np.abs(values, out=view), out=view)
        root = np.square(size)
        size += np.sqrt(np.add(root, 1, out=root), out=root)
        np.copysign(np.log(size, out=size), values, out=view)

    for index, plane in enumerate(channels):
        plane = (plane - plane.flat[0]) / (np.ptp(plane) or np.float32(1))
        means, both = _block_means(plane), partial(together, size=plane.size)
        (wide, spread), (near, close) = both(
            partial(deviation, plane, blur(means, WIDE)), partial(deviation, plane, _median(means))
        )
        spread = blur(spread, WIDE) + np.float32(ROUNDING)
        close = _median(close) + np.float32(QUIET) * spread
        both(
            partial(compress, views[PER_CHANNEL * index], wide, spread),
            partial(compress, views[PER_CHANNEL * index + 1], near, close),
        )
    return views


def _median(blocks: Floats) -> Floats:
    around = sliding_window_view(np.pad(blocks, NEAR // 2, "symmetric"), (NEAR, NEAR))
    return blur(np.sort(around.reshape(*blocks.shape, -1))[..., NEAR**2 // 2], 3)


@fast_kernel
def _block_means(plane: Floats) -> Floats:
    height, width = plane.shape
    means = np.empty((-(-height // BLOCK), -(-width // BLOCK)), np.float32)
    for row in range(len(means)):
        sums, stop = np.zeros(width, np.float32), min(BLOCK * (row + 1), height)
        for y in range(BLOCK * row, stop):
            for x in range(width):
                sums[x] += plane[y, x]
        for column in range(means.shape[1]):
            total, end = np.float32(0), min(BLOCK * (column + 1), width)
            for x in range(BLOCK * column, end):
                total += sums[x]
            means[row, column] = total / ((stop - BLOCK * row) * (end - BLOCK * column))
    return means
