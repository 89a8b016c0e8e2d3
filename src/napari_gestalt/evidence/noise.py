"""Telling a camera's noise from structure, on the image's own pixels.

Enlarged noise can stage like faint objects to anything learned, so "nothing here" also gets a test
that is not learned: white noise has the same power at the objects' scale as between neighbours.
Smoothed noise passes that test, but unlike objects it stages the same as its own negative.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.image.filters import blur
from napari_gestalt.image.zoom import nearest, round_zoom, sources, zoomed

SIGNIFICANT = 6.0  # power at the objects' scale, in units of what white noise would give
ROUNDING = 1e-6  # of the brightness; weaker ripples come from the arithmetic
SKEWED, HEAVY_TAILED = 0.5, 1.0  # the skewness and the excess kurtosis that noise stays below
BLOCKS, LEAST_BLOCK = 4, 12  # those are judged in up to 4 x 4 blocks, of at least 12 x 12 samples
FADING = 0.06  # of the range; an edge gives four times as much at a 32nd of the frame


def structured(image: Floats, diameter: float, zoom: float) -> NDArray[np.bool_]:
    """Where, on the zoomed grid, the image has more than noise at the scale of such objects."""
    halvings = max(0, int(np.log2(diameter / 4)))
    signal, grain = _powers(image, halvings)
    floor = (ROUNDING * np.abs(image).max()) ** 2
    found = signal > SIGNIFICANT * _white_ratio(halvings) * grain + floor
    for axis, side in enumerate(image.shape):
        found = found.take(nearest(sources(side, zoom) / 2**halvings, found.shape[axis]), axis)
    return found


def could_be_noise(image: Floats, diameter: float) -> bool:
    """Whether the detail up to the scale of such objects is about normal, in most of the image."""
    tails = 0.0
    for _ in range(1 + max(1, int(np.log2(diameter / 3)))):
        soft = blur(image, 2)
        band = (image - soft)[2:-2, 2:-2]
        if not (count := min(BLOCKS, min(band.shape) // LEAST_BLOCK)):
            break
        height, width = (side // count for side in band.shape)
        blocks = band[: count * height, : count * width].reshape(count, height, count, width)
        blocks = blocks - blocks.mean(axis=(1, 3), keepdims=True)
        blocks /= blocks.std(axis=(1, 3), keepdims=True) + np.float32(1e-30)
        cubes = blocks * blocks * blocks
        if abs(np.median(cubes.mean(axis=(1, 3)))) > SKEWED:
            return False
        tails, image = float(np.median((cubes * blocks).mean(axis=(1, 3)))) - 3, soft[::2, ::2]
    return tails < HEAVY_TAILED


def is_lighting(image: Floats) -> bool:
    """Whether the image as a whole only fades, as under vignetting, with no edge in it."""
    small = zoomed(image, round_zoom(min(1, 32 / min(image.shape))))
    band = (small - blur(small, 4))[4:-4, 4:-4]
    return bool(band.size and np.abs(band).max() < FADING * np.ptp(small))


def _powers(image: Floats, halvings: int) -> tuple[Floats, Floats]:
    """The local power after so many halvings, and that between neighbouring pixels."""
    soft = blur(image)
    grain = np.square(image - soft)
    for _ in range(halvings):
        soft, grain = blur(soft[::2, ::2]), blur(grain)[::2, ::2]
    return blur(np.square(soft - blur(soft, 4)), 6), blur(grain, 6)


@cache
def _white_ratio(halvings: int) -> float:
    if halvings > 3:
        return _white_ratio(halvings - 1) / 4
    white = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    signal, grain = _powers(white, halvings)
    return float(signal.mean() / grain.mean())
