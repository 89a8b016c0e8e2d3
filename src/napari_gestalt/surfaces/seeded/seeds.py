"""Seeds on the coarser grid on which their cells are grown."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, spatial

from napari_gestalt.arrays import Floats, Labels, Reals
from napari_gestalt.contours.regions import relabel, typical_diameter

WORKING = {2: 16.0, 3: 9.0}  # pixels and voxels across a nucleus that are enough to find its cell
POINT = 4.0  # pixels across which a seed is a mere mark, and says nothing of its cell's size
MOST_STRETCH = 50  # between a pixel's sides; beyond it, a calibration is in the wrong unit

Box = tuple[slice, ...]


class Seeds:
    """The seeds of one plane or volume.

    Parameters
    ----------
    steps
        The size of a pixel along each axis, in any unit.
    cell_diameter
        In pixels. By default cells are looked for at the scale of their seeds.

    Attributes
    ----------
    full, ids
        The seeds numbered 1, 2, ..., and the id of each.
    factors, numbered
        The pixels that make one of the working grid along each axis, and the seeds on that grid.
    steps, diameter
        The size of a working pixel along each axis and that of a nucleus, in working columns.
    """

    def __init__(self, labels: Labels, steps: Reals, cell_diameter: float | None = None) -> None:
        self.full, self.ids = relabel(labels)
        steps = (steps / steps[-1]).clip(1 / MOST_STRETCH, MOST_STRETCH)
        diameter = cell_diameter / 2 if cell_diameter else _diameter(self.full, steps)
        self.factors = np.maximum(np.rint(diameter / WORKING[labels.ndim] / steps), 1).astype(int)
        self.steps = steps * self.factors / self.factors[-1]
        self.diameter = max(diameter / self.factors[-1], POINT)
        self.numbered = self.full
        if (self.factors > 1).any():
            self.numbered = np.zeros(-(-np.array(labels.shape) // self.factors), np.int32)
            places = np.argwhere(self.full)
            self.numbered[tuple((places // self.factors).T)] = self.full[tuple(places.T)]

    @cached_property
    def _nearest(self) -> tuple[Floats, NDArray[np.int32]]:
        distance, places = ndimage.distance_transform_edt(
            self.numbered == 0, self.steps, return_indices=True
        )
        return distance.astype(np.float32), self.numbered[tuple(places)]

    @property
    def distance(self) -> Floats:
        """From each working pixel to the nearest seed."""
        return self._nearest[0]

    @property
    def nearest(self) -> NDArray[np.int32]:
        """That seed's number."""
        return self._nearest[1]

    def reduced(self, values: NDArray[Any]) -> Floats:
        """Values on the working grid: the mean of each block."""
        for axis, factor in enumerate(self.factors):
            if factor > 1:
                firsts = np.arange(0, values.shape[axis], factor)
                counts = np.diff(firsts, append=values.shape[axis])
                sums = np.add.reduceat(values, firsts, axis, np.float32)
                values = sums / counts.reshape(-1, *[1] * (values.ndim - 1 - axis))
        return values.astype(np.float32, copy=False)

    def enlarged(self, values: Floats, box: Box | None = None) -> tuple[Floats, Box]:
        """Values in a box of the working grid, read linearly on the image's grid; and its box."""
        firsts = [0] * values.ndim if box is None else [part.start for part in box]
        large = enlarged(values, self.factors)
        ends = zip(firsts * self.factors, large.shape, self.full.shape, strict=True)
        place = tuple(slice(first, min(first + size, side)) for first, size, side in ends)
        return large[tuple(slice(part.stop - part.start) for part in place)], place

    def blurred(self, values: Floats, sigma: float) -> Floats:
        """Under a Gaussian, whose deviation is in working columns."""
        return np.asarray(ndimage.gaussian_filter(values, sigma / self.steps, truncate=3))

    def gradient(self, values: Floats, sigma: float) -> Floats:
        """The size of the gradient of the `blurred` values."""
        soft, squares = self.blurred(values, sigma), np.zeros_like(values)
        for axis, step in enumerate(self.steps):
            squares += ndimage.correlate1d(soft, np.array([-0.5, 0, 0.5]) / step, axis) ** 2
        return np.sqrt(squares)


def enlarged(values: Floats, factors: NDArray[Any]) -> Floats:
    """Linear interpolation of the means of blocks, back to their pixels."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            size = values.shape[axis]
            at = ((np.arange(size * factor) + 0.5) / factor - 0.5).clip(0, size - 1)
            low, high = (values.take(end(at).astype(int), axis) for end in (np.floor, np.ceil))
            share = (at % 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1 - axis))
            values = low + share * (high - low)
    return values


def _diameter(numbered: NDArray[np.int32], steps: Reals) -> float:
    """That of a typical seed or, for mere marks, half the distance to the next."""
    sizes = np.bincount(numbered.ravel())[1:]
    if numbered.ndim == 2:
        diameter = typical_diameter(sizes) * np.sqrt(steps.prod())
    else:
        diameter = np.cbrt(6 / np.pi * np.median(sizes) * steps.prod())
    if diameter >= POINT:
        return float(diameter)
    places = np.argwhere(numbered)
    marks = places[np.unique(numbered[tuple(places.T)], return_index=True)[1]] * steps
    apart = spatial.KDTree(marks).query(marks, [2])[0]
    return float(min(np.median(apart) / 2, min(numbered.shape[-2:]) / 4))
