"""The parts of a plane that stand for all of it, when it is too large to look at whole."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import TypeVar

import numpy as np
from dask.delayed import Delayed

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, within
from napari_gestalt.image import Image
from napari_gestalt.tiling.layout import Box
from napari_gestalt.tiling.windows import Windows, patchwork

R = TypeVar("R")

WHOLE_SIDE = 4096
"""A plane with up to this side squared is surveyed whole."""

ACROSS, PATCH = 4, 768
"""A larger one is judged from 4 x 4 patches of this side: those with the most in them."""

BIN = 4
"""Every other pixel is averaged over blocks of this side, which quiets noise and keeps objects."""


def survey(windows: Windows, judge: Callable[[Image], R], progress: Progress) -> list[R]:
    """What `judge` makes of the sample of each plane."""
    samples = samples_of(windows, within(progress, 0, 0.5))
    return windows.map(judge, [(sample,) for sample in samples], within(progress, 0.5, 1))


def samples_of(windows: Windows, progress: Progress) -> list[Delayed]:
    """For each plane, all of it or a patchwork of its tissue: most of a slide may be blank."""
    height, width = windows.shape[-2:]
    if height * width <= WHOLE_SIDE**2:
        return [windows.read(frame, Box(0, 0, height, width)) for frame in windows.frames]
    boxes = _patches(height, width)
    calls = [(windows.read(frame, box),) for frame in windows.frames for box in boxes]
    details = np.reshape(windows.map(_detail, calls, progress), (-1, len(boxes)))
    chosen = np.sort(np.argsort(-details, kind="stable")[:, : ACROSS**2])
    return [
        patchwork([windows.read(frame, boxes[index]) for index in chosen[frame]], ACROSS)
        for frame in windows.frames
    ]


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
