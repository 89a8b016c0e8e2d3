"""Running a function on many windows of one image, as dask's delayed calls."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from numpy.typing import NDArray

from napari_gestalt.arrays import Indices
from napari_gestalt.compute import Progress
from napari_gestalt.image import Image
from napari_gestalt.tiling.layout import Box
from napari_gestalt.tiling.scheduling import Runner

R = TypeVar("R")


class Windows:
    """The windows of an image, each with all its channels.

    A window is made from the chunks that it meets, which its neighbours share. Slices of a dask
    array would read a chunk again for every window that touches it.
    """

    def __init__(self, image: Image, runner: Runner) -> None:
        self.shape, self._runner = image.shape, runner
        self._stack = image.masked() if image.frames else image.masked()[None]
        about = {name: getattr(image, name) for name in ("spacing", "rulers", "channels", "colour")}
        self._as_image = partial(_as_image, about)
        self.frames = range(len(self._stack))
        if not isinstance(self._stack, np.ndarray):
            stack = self._stack.rechunk({3: -1} if self._stack.ndim > 3 else {})
            self._chunks = stack.to_delayed().reshape(stack.numblocks[:3])
            self._starts = [[0, *accumulate(sizes)] for sizes in stack.chunks]

    def read(self, frame: int, box: Box) -> Delayed:
        """A window's pixels, still unread."""
        if isinstance(self._stack, np.ndarray):
            return delayed(self._stack[(frame, *box.slices())], traverse=False)
        ((plane, frames),) = self._pieces(0, frame, frame + 1)
        rows, columns = self._pieces(1, box.top, box.bottom), self._pieces(2, box.left, box.right)
        chunks = [self._chunks[plane, i, j] for i, _ in rows for j, _ in columns]
        parts = [(frames.start, down, across) for _, down in rows for _, across in columns]
        return delayed(partial(_cut_and_join, parts, len(columns)))(*chunks)

    def read_block(self, frames: Indices, box: Box) -> Delayed:
        """A window in some evenly spaced frames, still unread. It becomes a volume.

        It reads its chunks by itself. Shared, all those of its slices would stay in memory.
        """
        step = frames[1] - frames[0] if len(frames) > 1 else 1
        block = self._stack[(slice(frames[0], frames[-1] + 1, step), *box.slices())]
        return delayed(partial(_computed, block))()

    def _pieces(self, axis: int, start: int, stop: int) -> list[tuple[int, slice]]:
        """The chunks that a range meets, and its part of each."""
        starts = self._starts[axis]
        chunks = range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
        return [(i, slice(max(start - starts[i], 0), stop - starts[i])) for i in chunks]

    def map(
        self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]], progress: Progress
    ) -> list[R]:
        """`function(image, *more)` for each call, which is a window and any further arguments.

        The function, and a model that it holds, is sent to each worker once.
        """
        shared = delayed(function, traverse=False)
        tasks = [
            delayed(partial(_apply, self._as_image, more))(shared, window)
            for window, *more in calls
        ]
        return self._runner(tasks, progress)


def patchwork(windows: list[Delayed], across: int) -> Delayed:
    """Windows of one shape laid side by side, `across` in each row."""
    return delayed(_join)(windows, across)


def _as_image(about: dict[str, Any], pixels: NDArray[Any]) -> Image:
    is_block = pixels.ndim > 2 + (len(about["channels"]) > 1)
    return Image(pixels, frames=(("Z", len(pixels)),) * is_block, **about)


def _computed(block: Any) -> NDArray[Any]:
    if isinstance(block, np.ndarray):
        return block
    # Slice by slice, so that only the block and a few chunks are ever in memory.
    values = np.empty(block.shape, block.dtype)
    block.store(values, lock=False, scheduler="synchronous")
    return values


def _apply(
    as_image: Callable[[Any], Image], more: list[Any], function: Callable[..., R], pixels: Any
) -> R:
    return function(as_image(pixels), *more)


def _cut_and_join(parts: list[Any], across: int, *chunks: NDArray[Any]) -> NDArray[Any]:
    return _join(list(map(operator.getitem, chunks, parts)), across)


def _join(parts: list[NDArray[Any]], across: int) -> NDArray[Any]:
    return np.vstack([np.hstack(parts[i : i + across]) for i in range(0, len(parts), across)])
