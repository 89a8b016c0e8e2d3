"""Statistics of each object's pixels in each channel, read tile by tile."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Ints, Reals
from napari_gestalt.compute import Progress, kernel
from napari_gestalt.image import Image
from napari_gestalt.image.limits import check_size
from napari_gestalt.measuring.runs import Runs, spans
from napari_gestalt.measuring.tiles import tile_boxes, tile_shape
from napari_gestalt.tables import Table

STATISTICS = ("mean", "median", "sum", "min", "max", "std")

NO_DATA = 1e300
"""From this size on a value is left out, as NaN is."""

BINS = 128
"""Of the histogram that narrows down a median: enough to leave a few of a nucleus's pixels."""


def intensities(runs: Runs, image: Image, progress: Progress) -> Table:
    """A column such as `mean_0` for each channel and each of `STATISTICS`.

    Only one tile is in memory at a time, with the pixels so far of the objects that go on beyond
    it. So each object is measured whole, and its median is exact.
    """
    names, waiting = channel_names(image), runs.sizes()
    check_size((int(waiting.max(initial=0)),), "An object")
    results = np.full((len(names), len(STATISTICS), runs.objects), np.nan)
    earlier: dict[int, list[NDArray[Any]]] = defaultdict(list)
    whole = waiting.copy()
    for owners, ends, values in _tiles(runs, image, progress):
        counts = np.diff(ends, prepend=0)
        waiting[owners] -= counts
        inside = counts == whole[owners]
        for channel, out in zip(values, results, strict=True):
            _describe(channel, (ends - counts)[inside], ends[inside], owners[inside], out)
        for index in np.flatnonzero(~inside):
            owner = owners[index]
            earlier[owner].append(values[:, ends[index] - counts[index] : ends[index]].copy())
            if not waiting[owner]:
                joined = np.concatenate(earlier.pop(owner), axis=1)
                start, stop, one = np.array([[0], [joined.shape[1]], [owner]])
                for channel, out in zip(joined, results, strict=True):
                    _describe(channel, start, stop, one, out)
    return {
        f"{statistic}_{name}": column
        for name, columns in zip(names, results, strict=True)
        for statistic, column in zip(STATISTICS, columns, strict=True)
    }


def channel_names(image: Image) -> list[str]:
    """The channels' names, with their numbers too if any two are the same."""
    names = [name or str(index) for index, name in enumerate(image.channels)]
    if len(set(names)) == len(names):
        return names
    return [f"{name}_{index}" for index, name in enumerate(names)]


def _tiles(runs: Runs, image: Image, progress: Progress) -> Iterator[tuple[Ints, Ints, Any]]:
    """For each tile with objects: those, where each one's values end, and the (C, n) values."""
    stack = image.masked() if image.frames else image.masked()[None]
    stack = stack if stack.ndim == 4 else stack[..., None]
    boxes, sides = tile_boxes(stack), tile_shape(stack)
    runs = _cut_at_columns(runs, sides[2])
    places = np.array(runs.places())
    grid = [-(-size // side) for size, side in zip(runs.shape, sides, strict=True)]
    tiles = np.ravel_multi_index(tuple(places // np.array(sides)[:, None]), grid)
    order = np.argsort(tiles * runs.objects + runs.owner, kind="stable")
    firsts = np.flatnonzero(np.diff(tiles[order], prepend=-1, append=-1))
    exact = np.result_type(stack.dtype, np.float32) == np.float32
    for first, last in pairwise(firsts):
        progress(first / len(order), "Measuring intensities")
        here = order[first:last]
        box, owner = boxes[tiles[here[0]]], runs.owner[here]
        tile, lengths = np.asarray(stack[box]), runs.stop[here] - runs.start[here]
        inner = places[:, here] - [[axis.start] for axis in box]
        starts = np.ravel_multi_index(tuple(inner), tile.shape[:3])
        pixels = tile.reshape(-1, tile.shape[3]).take(_positions(starts, lengths), axis=0)
        values = pixels.T[: len(image.channels)].astype(np.float32 if exact else np.float64, "C")
        lasts = np.flatnonzero(np.diff(owner, append=-1))
        yield owner[lasts], np.cumsum(lengths)[lasts], values


def _cut_at_columns(runs: Runs, width: int) -> Runs:
    if width == runs.shape[2]:
        return runs
    line = runs.start - runs.start % runs.shape[2]
    first, last = (runs.start - line) // width, (runs.stop - 1 - line) // width
    which, tile = spans(first, last + 1 - first)
    parts, left = runs.take(which), line[which] + tile * width
    return parts._replace(
        start=np.maximum(parts.start, left), stop=np.minimum(parts.stop, left + width)
    )


@kernel
def _positions(starts: Ints, lengths: Ints) -> Ints:
    total = 0
    for length in lengths:
        total += length
    positions, count = np.empty(total, np.int64), 0
    for run in range(len(starts)):
        for step in range(lengths[run]):
            positions[np.uint64(count + step)] = starts[run] + step
        count += lengths[run]
    return positions


@kernel
def _describe(values: NDArray[Any], starts: Ints, stops: Ints, owners: Ints, out: Reals) -> None:
    """Fill in the `STATISTICS` of `values[starts[i]:stops[i]]`, which get shuffled."""
    histogram = np.empty(BINS + 1, np.int64)
    for i in range(len(owners)):
        own, count, total, low, high = values[starts[i] : stops[i]], 0, 0.0, NO_DATA, -NO_DATA
        for k in range(len(own)):
            value = np.float64(own[k])
            if abs(value) < NO_DATA:
                own[np.uint64(count)] = value
                count, total, low, high = (
                    count + 1,
                    total + value,
                    min(low, value),
                    max(high, value),
                )
        if count:
            own, mean, squares = own[:count], total / count, 0.0
            for k in range(count):
                squares += (own[k] - mean) * (own[k] - mean)
            column = out[:, owners[i]]
            column[0], column[1], column[2] = mean, _median(own, low, high, histogram), total
            column[3], column[4], column[5] = low, high, np.sqrt(squares / count)


@kernel
def _median(values: NDArray[Any], low: float, high: float, histogram: Ints) -> float:
    """Keep the values in the middle one's bin of a histogram, until they are all the same."""
    rank, even = (len(values) - 1) // 2, len(values) % 2 == 0
    while low < high:
        first, scale = low, min(BINS / (high - low), NO_DATA)
        for k in range(BINS + 1):
            histogram[k] = 0
        for k in range(len(values)):
            histogram[np.uint64((values[k] - first) * scale)] += 1
        if histogram[0] == len(values):  # They differ by less than 1 / NO_DATA.
            break
        middle = 0
        while rank >= histogram[middle]:
            rank, middle = rank - histogram[middle], middle + 1
        if even and rank + 1 == histogram[middle]:  # The two middle values are in different bins.
            for k in range(len(values)):
                if (values[k] - first) * scale < middle + 1:
                    low = max(low, values[k])
                else:
                    high = min(high, values[k])
            break
        count, low, high = 0, NO_DATA, -NO_DATA
        for k in range(len(values)):
            if np.int64((values[k] - first) * scale) == middle:
                values[count], count = values[k], count + 1
                low, high = min(low, values[count - 1]), max(high, values[count - 1])
        values = values[:count]
    return (low + high) / 2
