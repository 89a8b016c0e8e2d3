"""Small, quick filters on float32 planes."""

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel

SPIKE = 4.0  # how many of its neighbours' ranges a pixel must stand out by to be a defect
BULK = (0.03, 0.97)  # the quantiles between which most of a plane lies
GLARING = 4.0  # ranges of that bulk by which a line must lie outside it to drown its neighbours
FEWEST_LEVELS = 5  # of a rounded image; with fewer it is a mask or a drawing


def blur(plane: Floats, passes: int = 1) -> Floats:
    """Binomial blur, with a variance of half a square pixel per pass."""
    return _filter(np.ascontiguousarray(plane, np.float32), False, int(passes))


def dilate(plane: Floats, passes: int = 1) -> Floats:
    """The largest value within `passes` pixels."""
    return _filter(np.ascontiguousarray(plane, np.float32), True, int(passes))


@fast_kernel
def _filter(plane: Floats, largest: bool, passes: int) -> Floats:
    """The binomial mean of each 3 x 3 neighbourhood, or its `largest` value, some times over."""
    height, width = plane.shape
    line = np.empty(width + 2, np.float32)
    for _ in range(passes):
        out = np.empty((height, width), np.float32)
        for y in range(height):
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                line[x + 1] = _combine(plane[up, x], plane[y, x], plane[down, x], largest)
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                out[y, x] = _combine(line[x], line[x + 1], line[x + 2], largest)
        plane = out
    return plane


@fast_kernel
def _combine(a: float, b: float, c: float, largest: bool) -> float | np.float32:
    return max(a, b, c) if largest else np.float32(0.25) * (a + b + b + c)


@fast_kernel
def without_spikes(image: Floats) -> Floats:
    """The image with hot and dead pixels levelled, since they would dim all around them."""
    out = image.copy()
    height, width = image.shape
    for y in range(height if min(height, width) > 1 else 0):
        up, row, down, target = (
            image[abs(y - 1)],
            image[y],
            image[y + 1 if y + 1 < height else y - 1],
            out[y],
        )
        highs, lows = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
        for x in range(width):
            highs[x + 1], lows[x + 1] = max(up[x], row[x], down[x]), min(up[x], row[x], down[x])
        highs[0], lows[0], highs[-1], lows[-1] = highs[2], lows[2], highs[-3], lows[-3]
        for x in range(width):
            high = max(highs[x], highs[x + 2], up[x], down[x])
            low = min(lows[x], lows[x + 2], up[x], down[x])
            level = min(max(row[x], low), high)
            target[x] = level if abs(row[x] - level) > np.float32(SPIKE) * (high - low) else row[x]
    return out


def without_glaring_lines(plane: Floats) -> Floats:
    """The plane with hot columns and hairlines capped. What is five pixels wide stays."""
    step = 1 + int(np.sqrt(plane.size) / 150)
    low, high = np.quantile(plane[::step, ::step], BULK).tolist()
    reach = GLARING * (high - low)
    if not 0 < reach < max(plane.max() - high, low - plane.min()):
        return plane
    capped = plane.clip(low - reach, high + reach)
    wide = dilate(-dilate(-(capped != plane).astype(np.float32), 2), 4) > 0
    return np.where(wide, plane, capped)


def without_terraces(plane: Floats) -> Floats:
    """A smooth plane that was rounded to few levels, with the steps between those made slopes.

    No pixel moves by more than rounding can have moved it. Noise leaves no terraces.
    """
    if not (level := terrace_height(plane)):
        return plane
    return np.asarray(plane + np.clip(blur(plane, 5) - plane, -level / 2, level / 2))


def terrace_height(plane: Floats) -> float:
    """The step between a rounded plane's levels if most neighbours are equal, and else 0."""
    some = plane[:: 1 + len(plane) // 128]
    steps = np.abs(np.diff(some))[some[:, 1:] > some.min()]
    if not 0 < np.count_nonzero(steps) < len(steps) / 2:
        return 0
    level = float(steps[steps > 0].min())
    return level if np.ptp(some) >= FEWEST_LEVELS * level else 0
