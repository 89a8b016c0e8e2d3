"""The log-polar grid around a click. On it, objects of any size and orientation look alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.image.filters import blur

RINGS, RAYS = 48, 32
PER_OCTAVE = 5.6  # rings
RADII = 0.8 * 2 ** (np.arange(RINGS) / PER_OCTAVE)
"""Of the rings, in pixels: up to 270."""

CELL = 0.14  # a cell's side, as a share of its radius
LEVELS = np.log2(CELL * RADII).round().clip(0).astype(int)
"""How often an image is halved for each ring, so that a cell is about one pixel."""

_ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
_OFFSETS = RADII[:, None] * np.array([np.sin(_ANGLES), np.cos(_ANGLES)])[:, None]


def pyramid_of(channels: Floats) -> list[Floats]:
    """(C, H, W) channels and then the first one's fine grain, at each of the `LEVELS`."""
    levels = [np.stack([*channels, blur(np.abs(channels[0] - blur(channels[0])))])]
    for _ in range(LEVELS[-1]):
        levels.append(np.stack([blur(plane, 2)[::2, ::2] for plane in levels[-1]]))
    return levels


@dataclass(frozen=True, eq=False)
class PolarGrid:
    """Rings and rays about a (row, column). `turn` is a 2 x 2 matrix that is applied to them."""

    centre: Reals
    turn: Reals

    @cached_property
    def places(self) -> Reals:
        """The rows and the columns of the cells, (2, rings, rays)."""
        return np.tensordot(self.turn, _OFFSETS, 1) + self.centre[:, None, None]

    def within(self, shape: tuple[int, ...]) -> Mask:
        """Which cells lie in a plane."""
        return lie_in(self.places, shape)

    def averaged(self, pyramid: list[Floats]) -> Floats:
        """The mean of each plane in each cell."""
        parts = [read(one, self.places[:, n == LEVELS] / 2**n) for n, one in enumerate(pyramid)]
        return np.concatenate(parts, axis=1)

    def nearest(self, labels: NDArray[Any]) -> NDArray[Any]:
        """The label at each cell."""
        rows, columns = (
            np.rint(along).clip(0, side - 1).astype(np.intp)
            for along, side in zip(self.places, labels.shape, strict=True)
        )
        return np.asarray(labels[rows, columns])

    def unrolled(self, values: Floats, places: Reals) -> Floats:
        """(n, rings, rays) values at some (2, ...) rows and columns."""
        offsets = places.reshape(2, -1) - self.centre[:, None]
        down, across = np.linalg.inv(self.turn) @ offsets
        rings = PER_OCTAVE * np.log2(np.hypot(down, across).clip(RADII[0]) / RADII[0])
        rays = np.arctan2(down, across) * (RAYS / (2 * np.pi)) % RAYS
        closed = np.concatenate([values, values[..., :1]], axis=-1)
        return read(closed, np.array([rings, rays]).reshape(places.shape))


def lie_in(places: Reals, shape: tuple[int, ...]) -> Mask:
    """Which of some (2, ...) rows and columns lie in a plane."""
    rows, columns = places
    return (rows >= -0.5) & (rows < shape[0] - 0.5) & (columns >= -0.5) & (columns < shape[1] - 0.5)


def read(planes: Floats, places: Reals) -> Floats:
    """(n, H, W) planes at some (2, ...) rows and columns, interpolated linearly."""
    flat = np.ascontiguousarray(places, np.float64).reshape(2, -1)
    values = _read(np.ascontiguousarray(planes, np.float32), flat)
    return values.reshape(len(planes), *places.shape[1:])


@fast_kernel
def _read(planes: Floats, places: Reals) -> Floats:
    count, height, width = planes.shape
    out = np.empty((count, places.shape[1]), np.float32)
    for i in range(places.shape[1]):
        y, x = min(max(places[0, i], 0.0), height - 1.0), min(max(places[1, i], 0.0), width - 1.0)
        top, left = int(y), int(x)
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        for c in range(count):
            a, b = planes[c, top, left], planes[c, bottom, left]
            upper = a + (x - left) * (planes[c, top, right] - a)
            lower = b + (x - left) * (planes[c, bottom, right] - b)
            out[c, i] = upper + (y - top) * (lower - upper)
    return out
