"""Resampling a volume, by another factor along each axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Ints, Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.image.zoom import nearest, sources


def zoomed(
    volume: Floats,
    zooms: Sequence[float],
    shape: Sequence[int] | None = None,
    *,
    smooth: bool = True,
) -> Floats:
    """Resize the last three axes, to `shape` or to what covers the volume.

    If `smooth`, what is shrunk is also averaged, and else it is only interpolated.

    Examples
    --------
    >>> zoomed(np.arange(4, dtype=np.float32).reshape(4, 1, 1), (2, 1, 1)).ravel()[:4]
    array([0.  , 0.25, 0.75, 1.25], dtype=float32)
    """
    shape = shape or shape_after(volume.shape[-3:], zooms)
    # Shrinking comes first, so that the least is enlarged.
    for axis in np.argsort(zooms, kind="stable").tolist():
        zoom, count = zooms[axis], shape[axis]
        if zoom != 1 or count != volume.shape[axis - 3]:
            positions = (np.arange(count) + 0.5) / zoom - 0.5
            volume = sampled(volume, axis - 3, positions, max(1 / zoom, 1) if smooth else 1)
    return volume


def shape_after(shape: Sequence[int], zooms: Sequence[float]) -> tuple[int, ...]:
    """The shape of a zoomed volume."""
    return tuple(max(1, math.ceil(side * zoom)) for side, zoom in zip(shape, zooms, strict=True))


def resized(labels: NDArray[Any], zooms: Sequence[float]) -> NDArray[Any]:
    """Resize labels or masks, on the same lattice as `zoomed`."""
    for axis, (side, zoom) in enumerate(zip(labels.shape, zooms, strict=True)):
        labels = labels.take(nearest(sources(side, zoom), side), axis)
    return labels


def resized_to(labels: NDArray[Any], shape: Sequence[int]) -> NDArray[Any]:
    """Stretch labels or masks over another shape."""
    for axis, (side, count) in enumerate(zip(labels.shape, shape, strict=True)):
        if side != count:
            labels = labels.take(((np.arange(count) + 0.5) * side / count).astype(int), axis)
    return labels


def sampled(values: Floats, axis: int, positions: Reals, reach: float = 1) -> Floats:
    """The values at fractional positions along an axis, each a mean under a tent of this reach."""
    axis, side = axis % values.ndim, values.shape[axis]
    positions = positions.clip(0, side - 1)[:, None]
    taps = np.floor(positions - reach).astype(np.int64) + 1 + np.arange(math.ceil(2 * reach))
    weights = (1 - abs(taps - positions) / reach).clip(0) * (taps >= 0) * (taps < side)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    lines = np.ascontiguousarray(values, np.float32).reshape(
        math.prod(values.shape[:axis]), side, -1
    )
    out = _filtered(lines, taps.clip(0, side - 1), weights)
    return out.reshape(*values.shape[:axis], len(positions), *values.shape[axis + 1 :])


def blurred(volume: Floats) -> Floats:
    """Binomial blur along each axis."""
    for axis, side in enumerate(volume.shape):
        volume = sampled(volume, axis, np.arange(side, dtype=float), 2)
    return volume


@fast_kernel
def _filtered(lines: Floats, taps: Ints, weights: Floats) -> Floats:
    outer, _, inner = lines.shape
    out = np.zeros((outer, len(taps), inner), np.float32)
    for i in range(outer):
        for j in range(len(taps)):
            if inner == 1:
                total = np.float32(0)
                for t in range(taps.shape[1]):
                    total += weights[j, t] * lines[i, np.uint64(taps[j, t]), 0]
                out[i, j, 0] = total
                continue
            target = out[i, j]
            for t in range(taps.shape[1]):
                weight, source = weights[j, t], lines[i, taps[j, t]]
                for k in range(inner if weight else 0):
                    target[k] += weight * source[k]
    return out
