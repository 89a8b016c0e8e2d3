"""Stored values as float32: casting, luminance and transparency."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
"""The weights of red, green and blue in JPEG's grey, the part that it keeps sharp."""


def as_float32(values: NDArray[Any]) -> Floats:
    """Cast, first mapping to 0..1 any values whose differences float32 would lose."""
    if values.itemsize > 2 and values.dtype.kind != "b":
        finite = np.isfinite(values)
        known = values if finite.all() else values[finite]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        size, span = max(-low, high), high / 2 - low / 2
        if span and not (1e-12 < span < 1e12 and span > size * 1e-4):
            values = (values.astype(np.float64) / 2 - low / 2) / span
        elif size > 1e30:
            values = values / size
    return np.require(values, np.float32, ["C", "W", "A", "E"])


def luminance(colours: Floats) -> Floats:
    """The grey of (H, W, 3 or 4) colours, whatever their opacity."""
    red = colours[..., 0]
    # Written as differences, so that equal channels give exactly their own value.
    with np.errstate(invalid="ignore"):
        grey = red + LUMINANCE[1] * (colours[..., 1] - red) + LUMINANCE[2] * (colours[..., 2] - red)
    return np.where(np.isinf(red), red, grey)


def on_backdrop(planes: Floats, colours: Floats) -> Floats:
    """Planes made from RGB(A) colours, laid on black or white, whichever contrasts with them."""
    if colours.shape[-1] == 3:
        return planes
    alpha = np.nan_to_num(colours[..., 3], posinf=0, neginf=0)
    if alpha.min() == alpha.max():
        return planes
    white, opacity = alpha.max(), alpha / (alpha.max() or 1)
    ink = (np.nan_to_num(luminance(colours), posinf=0, neginf=0) * opacity).sum() / opacity.sum()
    return np.asarray(opacity * planes + (1 - opacity) * (white if ink < white / 2 else 0))
