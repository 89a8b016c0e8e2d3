"""Resizing, so that objects have the size at which a model reads them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import kernel
from napari_gestalt.image.filters import blur

MOST_ZOOM = 4.0
SPARING = 1.45  # how much larger than the working size shrinking leaves objects, to keep detail
LEAST_ENLARGING = 1.3  # less would double the work and find no more


def round_zoom(zoom: float) -> float:
    """The nearest of ..., 1/2, 3/4, 1, 3/2, 2, ...

    Most images then need no resizing, and tiles of a large image can share one grid.

    >>> [round_zoom(zoom) for zoom in (0.4, 0.9, 1.2, 1.3)]
    [0.375, 1.0, 1.0, 1.5]
    """
    octave = 2.0 ** np.floor(np.log2(zoom))
    return float(octave * min((1, 1.5, 2), key=lambda step: abs(np.log(octave * step / zoom))))


def ideal_zoom(working: float, diameter: float) -> float:
    """The zoom that brings objects of this diameter to the working one, or spares them a little."""
    return max(zoom := working / diameter, min(zoom * SPARING, 1))


def zoom_for(working: float, diameter: float) -> float:
    """The zoom at which an image with objects of this diameter is read."""
    zoom = ideal_zoom(working, diameter)
    return 1.0 if 1 < zoom < LEAST_ENLARGING else min(round_zoom(zoom), MOST_ZOOM)


def sources(count: int, zoom: float) -> NDArray[np.float64]:
    """Where the pixel centres of a zoomed axis lie on the original one of `count` pixels."""
    return (np.arange(max(1, int(np.ceil(count * zoom)))) + 0.5) / zoom - 0.5


def nearest(positions: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """The pixel, out of `count`, at each position."""
    return np.floor(positions + 0.5).clip(0, count - 1).astype(np.intp)


def interpolate(plane: Floats, rows: NDArray[np.float64], columns: NDArray[np.float64]) -> Floats:
    """Read a plane on a grid of fractional positions, linearly."""
    return _interpolate(np.ascontiguousarray(plane, np.float32), rows, columns)


@kernel
def _interpolate(plane: Floats, rows: NDArray[np.float64], columns: NDArray[np.float64]) -> Floats:
    height, width = plane.shape
    out, line = np.empty((len(rows), len(columns)), np.float32), np.empty(width + 1, np.float32)
    lefts, across = np.empty(len(columns), np.uint32), np.empty(len(columns), np.float32)
    for j in range(len(columns)):
        x = min(max(columns[j], 0.0), width - 1.0)
        lefts[j], across[j] = x, x - int(x)
    for i in range(len(rows)):
        y = min(max(rows[i], 0.0), height - 1.0)
        upper, lower, down = plane[int(y)], plane[min(int(y) + 1, height - 1)], np.float32(y % 1)
        for k in range(width):
            line[k] = upper[k] + down * (lower[k] - upper[k])
        line[width] = line[width - 1]
        for j in range(len(columns)):
            out[i, j] = line[lefts[j]] + across[j] * (line[lefts[j] + 1] - line[lefts[j]])
    return out


def resized(planes: NDArray[Any], zoom: float) -> NDArray[Any]:
    """Resize labels or masks, on the same grid as `zoomed`."""
    for axis in (-2, -1) if zoom != 1 else ():
        planes = planes.take(nearest(sources(planes.shape[axis], zoom), planes.shape[axis]), axis)
    return planes


def zoomed(image: Floats, zoom: float) -> Floats:
    """Resize an image without aliasing."""
    if zoom == 1:
        return image
    rows, columns = (sources(side, zoom) for side in image.shape)
    while zoom < 0.5:
        image = blur(image)[::2, ::2]
        rows, columns, zoom = rows / 2, columns / 2, zoom * 2
    return interpolate(image, rows, columns)
