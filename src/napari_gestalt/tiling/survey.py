"""The parts of a plane that stand for all of it, when it is too large to look at whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np
from dask.delayed import Delayed

from napari_gestalt.arrays import Floats, Indices
from napari_gestalt.compute import Progress, within
from napari_gestalt.image import Image
from napari_gestalt.tiling.layout import Box
from napari_gestalt.tiling.windows import Windows, patchwork

R = TypeVar("R")

WHOLE_SIDE = 4096
"""Planes with up to this side squared in all are surveyed whole."""

ACROSS, PATCH = 4, 768
"""Larger ones are judged from 4 x 4 patches of this side: those with the most in them."""

SLICES, DEPTH = 8, 64
"""A volume is searched in so many slices, and judged from so many around its busiest patch."""

BIN = 4
"""Every other pixel is averaged over blocks of this side, which quiets noise and keeps objects."""


def survey(
    windows: Windows, frames: Sequence[int], judge: Callable[[Image], R], progress: Progress
) -> R:
    """What `judge` makes of some frames, or of a patchwork of their busiest parts."""
    height, width = windows.shape[-2:]
    if len(frames) * height * width <= WHOLE_SIDE**2:
        planes = [windows.read(frame, Box(0, 0, height, width)) for frame in frames]
        return windows.map(
            partial(_as_stack, judge, len(frames)), [(patchwork(planes, 1),)], progress
        )[0]
    patches = [windows.read(frame, box) for frame in frames for box in _patches(height, width)]
    details = windows.map(_detail, [(patch,) for patch in patches], within(progress, 0, 0.5))
    chosen = np.resize(
        np.sort(np.argsort(-np.array(details), kind="stable")[: ACROSS**2]), ACROSS**2
    )
    sample = patchwork([patches[index] for index in chosen], ACROSS)
    return windows.map(judge, [(sample,)], within(progress, 0.5, 1))[0]


def busiest_block(windows: Windows, volumes: Indices, progress: Progress) -> Delayed:
    """The part of some volumes, given by their frames, that lies around the most detail."""
    (count, depth), (height, width) = volumes.shape, windows.shape[-2:]
    places = [
        (volume, z, box)
        for volume in _spread(count, 3)
        for z in _spread(depth, SLICES)
        for box in _patches(height, width)
    ]
    patches = [(windows.read(volumes[volume, z], box),) for volume, z, box in places]
    volume, z, box = places[np.argmax(windows.map(_detail, patches, progress))]
    first = max(min(z - DEPTH // 2, depth - DEPTH), 0)
    return windows.read_block(volumes[volume, first : first + DEPTH], box)


def _spread(count: int, most: int) -> list[int]:
    return sorted({int((index + 0.5) * count / most) for index in range(most)})


def _as_stack(judge: Callable[[Image], R], count: int, column: Image) -> R:
    pixels = column.pixels.reshape(count, -1, *column.pixels.shape[1:])
    return judge(replace(column, pixels=pixels, frames=(("Q", count),)))


def _patches(height: int, width: int) -> list[Box]:
    """Boxes of one shape that cover a plane."""
    down, across = min(PATCH, height), min(PATCH, width)
    tops = [*range(0, height - down, down), height - down]
    lefts = [*range(0, width - across, across), width - across]
    return [Box(top, left, top + down, left + across) for top, left in product(tops, lefts)]


def _detail(patch: Image) -> float:
    """How much a patch varies, in its brightness or in all its channels."""
    half = replace(patch, pixels=patch.pixels[::2, ::2])
    return sum(map(_variation, [half.grey()] if half.colour else half.plane()))


def _variation(grey: Floats) -> float:
    """The root keeps one harsh edge from counting for many soft ones."""
    grey = np.pad(grey, [(0, -side % BIN) for side in grey.shape], "edge")
    blocks = grey.reshape(len(grey) // BIN, BIN, -1).sum(axis=1)
    blocks = blocks.reshape(len(blocks), -1, BIN).sum(axis=2)
    return float(sum(np.sqrt(np.abs(np.diff(blocks, axis=axis))).sum() for axis in (0, 1)))
