"""Telling a camera's noise from structure, on the image's own pixels.

Enlarged noise can look like faint objects to anything learned, so "nothing here" also gets a test
that is not learned: white noise has the same power at the objects' scale as between neighbours.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.image.filters import blur, terrace_height
from napari_gestalt.image.zoom import nearest, sources

SIGNIFICANT = 6.0  # power at the objects' scale, in units of what white noise would give
ROUNDING = 1e-6  # of the brightness; weaker ripples come from the arithmetic


def structured(image: Floats, diameter: float, zoom: float) -> NDArray[np.bool_]:
    """Where, on the zoomed grid, the image has more than noise at the scale of such objects."""
    halvings = max(0, int(np.log2(diameter / 4)))
    signal, grain = _powers(image, halvings)
    # Rounding adds this much noise, even where it leaves most neighbours equal.
    grain += terrace_height(image) ** 2 / 12
    floor = (ROUNDING * np.abs(image).max()) ** 2
    found = signal > SIGNIFICANT * _white_ratio(halvings) * grain + floor
    for axis, side in enumerate(image.shape):
        found = found.take(nearest(sources(side, zoom) / 2**halvings, found.shape[axis]), axis)
    return found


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
