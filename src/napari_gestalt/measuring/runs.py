"""Objects as runs of pixels along rows: small in memory, free to overlap, in planes or volumes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Ints
from napari_gestalt.compute import kernel
from napari_gestalt.contours import Outline

OUTLINES_AT_ONCE = 4096
"""Filling takes about 10 kB for each."""


class Runs(NamedTuple):
    """The pixels of `objects` objects in an image of `shape` (frames, H, W).

    Run i belongs to object `owner[i]`, and covers the raster positions from `start[i]` up to
    `stop[i]`, all in one row. Runs come in any order.
    """

    owner: Ints
    start: Ints
    stop: Ints
    objects: int
    shape: tuple[int, int, int]

    def take(self, which: Any) -> "Runs":
        """Some of the runs, or all in another order."""
        return self._replace(
            owner=self.owner[which], start=self.start[which], stop=self.stop[which]
        )

    def shifted(self, by: Any) -> "Runs":
        """Moved on by so many raster positions."""
        return self._replace(start=self.start + by, stop=self.stop + by)

    def sizes(self) -> Ints:
        """The number of pixels in each object."""
        return np.bincount(self.owner, self.stop - self.start, self.objects).astype(np.int64)

    def places(self) -> tuple[Ints, Ints, Ints]:
        """The frame, the row and the first column of each run."""
        line, column = np.divmod(self.start, self.shape[2])
        frame, row = np.divmod(line, self.shape[1])
        return frame, row, column

    def given_to(self, owners: Ints, objects: int) -> "Runs":
        """With each object's pixels handed to one of `objects` others, or dropped for -1."""
        handed = self._replace(owner=owners[self.owner], objects=objects)
        return handed.take(handed.owner >= 0)


def spans(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For ranges of whole numbers, each member's range and the member.

    Examples
    --------
    >>> np.array(spans(np.array([5, 9, 2]), np.array([2, 0, 1]))).tolist()
    [[0, 0, 2], [5, 6, 2]]
    """
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (first - np.cumsum(counts) + counts)[which]


def runs_of_block(
    block: NDArray[np.uint32], corner: Sequence[int], shape: tuple[int, int, int]
) -> Ints:
    """The id, start and stop (3, n) of the runs in a (frames, H, W) block of larger labels."""
    # Numba compiles read-only and writable arrays apart; a read-only view serves both.
    rows = np.ascontiguousarray(block).reshape(-1, block.shape[2]).view()
    rows.flags.writeable = False
    runs = _runs(rows)
    frame, row = np.divmod(runs[3], block.shape[1])
    runs[1:3] += ((frame + corner[0]) * shape[1] + row + corner[1]) * shape[2] + corner[2]
    return runs[:3]


@kernel
def _runs(rows: NDArray[np.uint32]) -> Ints:
    """Each run's id, first column, last column + 1, and row."""
    total = 0
    for y in range(len(rows)):
        before, after = rows[y], rows[y, 1:]
        total += before[0] != 0
        for x in range(len(after)):
            total += (after[x] != before[x]) & (after[x] != 0)
    runs, count = np.empty((4, total), np.int64), 0
    for y in range(len(rows)):
        row, first, label = rows[y], 0, rows[y, 0]
        for x in range(1, len(row) + 1):
            following = row[np.uint64(x)] if x < len(row) else np.uint32(0)
            if following != label:
                if label:
                    runs[0, count], runs[1, count] = label, first
                    runs[2, count], runs[3, count] = x, y
                    count += 1
                first, label = x, following
    return runs


def runs_of_outlines(outlines: Sequence[Outline], shape: tuple[int, int, int]) -> Runs:
    """The pixels of the image whose centres lie in each outline, as `to_masks` has them."""
    firsts = range(0, len(outlines) or 1, OUTLINES_AT_ONCE)
    parts = [_filled(outlines[at : at + OUTLINES_AT_ONCE], at, *shape[1:]) for at in firsts]
    owner, start, stop = np.hstack(parts)
    return Runs(owner, start, stop, len(outlines), shape)


def _filled(outlines: Sequence[Outline], earlier: int, height: int, width: int) -> Ints:
    rings = [ring for outline in outlines for ring in outline.rings]
    sizes = np.array([len(ring) for ring in rings], np.int64)
    owners = np.repeat(np.arange(len(outlines)), [len(one.rings) for one in outlines]).repeat(sizes)
    here = np.concatenate([np.empty((0, 2)), *rings])
    ahead = np.roll(here, -1, axis=0)
    ahead[np.cumsum(sizes) - 1] = here[np.cumsum(sizes) - sizes]
    down = here[:, :1] < ahead[:, :1]
    top, bottom = np.where(down, here, ahead), np.where(down, ahead, here)
    first, last = (np.ceil(end[:, 0].clip(0, height)).astype(np.int64) for end in (top, bottom))
    edge, row = spans(first, last - first)
    top, step, owner = top[edge], (bottom - top)[edge], owners[edge]
    column = np.ceil((top[:, 1] + step[:, 1] / step[:, 0] * (row - top[:, 0])).clip(0, width))
    line = np.array([outline.frame for outline in outlines], np.int64)[owner] * height + row
    crossings = line * width + column.astype(np.int64)
    # An outline crosses each row an even number of times, going in and out by turns.
    order = np.lexsort((crossings, owner))
    start, stop = crossings[order].reshape(-1, 2).T
    return np.array([owner[order[::2]] + earlier, start, stop])[:, stop > start]


def intersection(runs: Runs, others: Runs) -> tuple[Runs, Ints]:
    """The runs that an object shares with one of `others`, and which of those it is."""
    others = others.take(np.argsort(others.start, kind="stable"))
    first = np.searchsorted(np.maximum.accumulate(others.stop), runs.start, "right")
    last = np.searchsorted(others.start, runs.stop)
    own, other = spans(first, np.maximum(last - first, 0))
    start = np.maximum(runs.start[own], others.start[other])
    stop = np.minimum(runs.stop[own], others.stop[other])
    shared = runs._replace(owner=runs.owner[own], start=start, stop=stop)
    return shared.take(stop > start), others.owner[other[stop > start]]


def difference(runs: Runs, others: Runs) -> Runs:
    """Each object without the pixels of any of `others`."""
    order = np.argsort(others.start, kind="stable")
    start = np.append(0, np.maximum.accumulate(others.stop[order]))
    stop = np.append(others.start[order], math.prod(runs.shape))
    gaps = Runs(np.zeros_like(start), start, stop, 1, runs.shape).take(stop > start)
    return intersection(runs, gaps)[0]
