"""The objects' size in planes that are too large to look at whole."""

import math
from itertools import product
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress, within
from napari_gestalt.workflows.mosaic import Box
from napari_gestalt.workflows.planes import as_image
from napari_gestalt.workflows.scheduling import Task, Windows, patchwork
from napari_gestalt.workflows.segment import find_diameter

WHOLE_SIDE = 4096
"""A plane with up to this side squared is surveyed whole."""

ACROSS, PATCH = 4, 768
"""A larger one is judged from 4 x 4 patches of this side: those with the most in them."""

BIN = 4
"""Every other pixel is averaged over blocks of this side, which quiets noise and keeps objects."""


def diameters_of(windows: Windows, shape: tuple[int, ...], progress: Progress) -> list[Any]:
    """The diameter of a typical object in each plane."""
    frames, (height, width) = range(math.prod(shape[:-2])), shape[-2:]
    if height * width <= WHOLE_SIDE**2:
        surveys = [windows.read(frame, Box(0, 0, height, width)) for frame in frames]
    else:
        surveys = _busiest(windows, frames, _patches(height, width), within(progress, 0, 0.5))
    return windows.run([(find_diameter, survey) for survey in surveys], within(progress, 0.5, 1))


def _patches(height: int, width: int) -> list[Box]:
    """Boxes of one shape that cover a plane."""
    down, across = min(PATCH, height), min(PATCH, width)
    tops = [*range(0, height - down, down), height - down]
    lefts = [*range(0, width - across, across), width - across]
    return [Box(top, left, top + down, left + across) for top, left in product(tops, lefts)]


def _busiest(windows: Windows, frames: range, boxes: list[Box], progress: Progress) -> list[Task]:
    """For each frame, a patchwork of its tissue. Most of a slide may be blank."""
    calls: list[Any] = [(_detail, windows.read(frame, box)) for frame in frames for box in boxes]
    details = np.reshape(windows.run(calls, progress), (len(frames), -1))
    chosen = np.sort(np.argsort(-details, kind="stable")[:, : ACROSS**2])
    return [
        patchwork([windows.read(frame, boxes[index]) for index in chosen[frame]], ACROSS)
        for frame in frames
    ]


def _detail(pixels: Any, model: Any) -> float:
    """How much a patch varies. The root keeps one harsh edge from counting for many soft ones."""
    grey = as_image(pixels[::2, ::2])
    grey = np.pad(grey, [(0, -side % BIN) for side in grey.shape], "edge")
    blocks = grey.reshape(len(grey) // BIN, BIN, -1).sum(axis=1)
    blocks = blocks.reshape(len(blocks), -1, BIN).sum(axis=2)
    return float(sum(np.sqrt(np.abs(np.diff(blocks, axis=axis))).sum() for axis in (0, 1)))
