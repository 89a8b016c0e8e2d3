"""Pixels that hold no data: NaN, and the padding that stitching, registration and masking leave.

Contrast is judged against the surroundings, so a value far from the rest would hide the objects
near it. A void is made a little darker than all the data, which every model learns as ground.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Mask
from napari_gestalt.image.filters import dilate

NARROW = 8  # pixels; NaN that is all this near to data is a defect in the picture, and no void
SEAM = 2  # pixels beside padding that resampling may have mixed with it
FRAME_SHARE = 1 / 8  # of the frame's pixels, from which one value may be padding
# In ranges of the data:
APART = 0.25  # padding lies at least this far outside
SENTINEL = 4.0  # a negative value this far below is no measurement, wherever it lies
BELOW = 0.05  # voids are set this far below


def nearest_filled(plane: NDArray[Any]) -> NDArray[Any]:
    """The plane with NaN taken from the nearest pixel, and infinities at its finite extremes."""
    finite = np.isfinite(plane)
    if finite.all():
        return plane
    if not finite.any():
        return np.zeros_like(plane)
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(
        np.isnan(plane), return_distances=False, return_indices=True
    )
    return np.asarray(np.clip(plane[tuple(nearest)], *_extremes(plane, finite)))


def without_voids(plane: NDArray[Any]) -> NDArray[Any]:
    """The plane with small defects filled from beside them, and with voids as plain ground.

    Examples
    --------
    >>> without_voids(np.array([[-9999, -9999, 3, 5, 2, 4, 22]])).round(3).tolist()
    [[1.0, 1.0, 3.0, 5.0, 2.0, 4.0, 22.0]]
    """
    void, plane = _wide(np.isnan(plane)), nearest_filled(plane)
    if (padding := _padding(plane)) is not None:
        void |= padding
    if void.all() or not void.any():
        return plane
    low, high = _extremes(plane, ~void)
    return np.where(void, np.float64(low - BELOW * high + BELOW * low), plane)


def _wide(missing: Mask) -> Mask:
    """The connected parts of a mask that are not narrow."""
    if not missing.any():
        return missing
    from scipy import ndimage

    parts, count = ndimage.label(missing)
    wide = np.zeros(count + 1, bool)
    wide[parts[~_grown(~missing, NARROW)]] = True
    return np.asarray(wide[parts])


def _padding(plane: NDArray[Any]) -> Mask | None:
    """The pixels of a constant that lies apart from the data, and those mixed with it."""
    values, counts = np.unique(_frame(plane), return_counts=True)
    suspects = {values[counts.argmax()]} if counts.max() >= FRAME_SHARE * counts.sum() else set()
    if (lowest := plane.min()) < 0:
        suspects.add(lowest)
    for value in sorted(suspects):
        flat = plane == value
        inner = ~_grown(flat, SEAM)
        if not inner.any():
            continue
        low, high = _extremes(plane, inner)
        gap, span = max(low - float(value), float(value) - high), high - low
        sentinel = value < min(0, low) and gap > SENTINEL * span
        if span and gap > APART * span and (sentinel or _surrounds_a_picture(plane, flat, inner)):
            mixed = ~flat & ((plane < low - APART * span) | (plane > high + APART * span))
            return ~inner if mixed.any() else flat
    return None


def _surrounds_a_picture(plane: NDArray[Any], flat: Mask, inner: Mask) -> bool:
    """Whether `flat` is neither the clean ground of some objects, nor saturated objects itself."""
    from scipy import ndimage

    grainy = (plane != np.roll(plane, 1, axis=1))[inner].mean() > 0.1
    if not grainy or (flat.mean() > 0.5 and _frame(flat).all()):
        return False
    margins, pictures = ndimage.label(flat)[0], np.bincount(ndimage.label(inner)[0][inner])
    outermost = np.isin(margins[flat], _frame(margins)).mean()
    return bool(outermost > 0.9 and pictures.max() > 0.8 * pictures.sum())


def _frame(plane: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _grown(mask: Mask, pixels: int) -> Mask:
    return dilate(mask.astype(np.float32), pixels) > 0


def _extremes(plane: NDArray[Any], where: Mask) -> tuple[float, float]:
    values = plane[where]
    return float(values.min()), float(values.max())
