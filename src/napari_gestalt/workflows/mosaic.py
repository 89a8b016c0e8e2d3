"""The objects of many tiles as one label image, held as runs of pixels."""

import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_gestalt.compute import kernel, parallel_map
from napari_gestalt.contours import Outline, mark_cut, trace_labels
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.workflows.planes import join_tables
from napari_gestalt.workflows.result import Segmentation, Table

BLOCK = 2048
"""The side of a block of the lazy arrays."""

SLACK = 3
"""In pixels. Two tiles may put a centre a little apart, so both offer an object near their seam."""


class Box(NamedTuple):
    """The rows and columns from `top` and `left` up to, but without, `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        """Its height and width."""
        return self.bottom - self.top, self.right - self.left

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """With a margin, as far as an image of this shape goes."""
        first = max(self.top - margin, 0), max(self.left - margin, 0)
        return Box(
            *first, min(self.bottom + margin, shape[-2]), min(self.right + margin, shape[-1])
        )

    def slices(self, top: int = 0, left: int = 0) -> tuple[slice, slice]:
        """Where it lies in an array that starts at (top, left)."""
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)


@dataclass(frozen=True, eq=False)
class Tile:
    """The objects whose centres lie in `core`, as they were seen in `window`.

    Attributes
    ----------
    runs
        Rows of (row, first column, length, id).
    field
        The core's field, as compressed float16, or None.
    whole
        Where objects may overlap, their whole outlines within the window, in the table's order.
    """

    frame: int
    core: Box
    window: Box
    runs: NDArray[np.uint32]
    table: Table
    field: bytes | None
    whole: list[Outline] | None

    @classmethod
    def of(cls, result: Segmentation, frame: int, core: Box, window: Box, field: bool) -> "Tile":
        """Keep what belongs to the core, of a window's result."""
        flat, width = result.labels.ravel(), result.labels.shape[1]
        changes = np.r_[True, flat[1:] != flat[:-1]]
        changes[::width] = True
        starts = np.flatnonzero(changes)
        rows, cols = np.divmod(starts, width)
        runs = np.c_[rows + window.top, cols + window.left, np.diff(np.r_[starts, flat.size])]
        runs = np.c_[runs, flat[starts]][flat[starts] > 0]
        rows, cols, lengths, ids = runs.T
        areas = np.maximum(np.bincount(ids, lengths), 1)
        centres = np.c_[
            np.bincount(ids, rows * lengths), np.bincount(ids, (cols + lengths / 2) * lengths)
        ]
        centres = centres / areas[:, None]
        own = (centres >= np.subtract(core[:2], SLACK)) & (centres < np.add(core[2:], SLACK))
        values = result.field[core.slices(*window[:2])]
        packed = zlib.compress(values.astype(np.float16).tobytes(), 1) if field else None
        tile = cls(frame, core, window, runs.astype(np.uint32), result.table, packed, result.whole)
        return tile.keeping(own.all(axis=1), 1)

    def keeping(self, chosen: NDArray[np.bool_], first: int) -> "Tile":
        """Only the ids for which `chosen` is true, numbered from `first`."""
        rows = chosen[self.table["label"]]
        table = {name: column[rows] for name, column in self.table.items()}
        ids = np.zeros(len(chosen), np.uint32)
        ids[table["label"]] = np.arange(first, first + rows.sum())
        runs = self.runs[chosen[self.runs[:, 3]]]
        runs[:, 3] = ids[runs[:, 3]]
        whole = self.whole and [
            replace(outline, label=int(ids[outline.label]))
            for outline in self.whole
            if chosen[outline.label]
        ]
        return replace(self, runs=runs, table=table | {"label": ids[table["label"]]}, whole=whole)


class Mosaic:
    """What `segment_large` returns: a `Segmentation` whose arrays are dask arrays.

    Ids are unique over all tiles and frames. Only the objects are held in memory, at about 16
    bytes for each of their rows.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._tiles: dict[int, list[Tile]] = defaultdict(list)
        self._count = 0

    def add(self, tile: Tile) -> None:
        """Take in a tile's objects, but not those that earlier tiles mostly cover."""
        lengths, ids = tile.runs[:, 2], tile.runs[:, 3]
        taken = self._labels_in(tile.frame, tile.window)
        covered = _paint(taken, tile.runs, tile.window.top, tile.window.left)
        new = np.bincount(ids, covered, 1) < np.bincount(ids, lengths, 1) / 2
        self._tiles[tile.frame].append(tile.keeping(new, self._count + 1))
        self._count += int(new.sum())

    @cached_property
    def labels(self) -> Any:
        """The object at each pixel, as uint32."""
        return self._lazy(self._labels_in, np.uint32)

    @cached_property
    def field(self) -> Any:
        """Geiger's P to three digits, or None unless it was asked for."""
        return self._tiles[0][0].field and self._lazy(self._field_in, np.float32)

    @cached_property
    def entropy(self) -> Any:
        """The doubt at each pixel in bits, or None without the field."""
        return None if self.field is None else self.field.map_blocks(entropy, meta=self.field._meta)

    @cached_property
    def table(self) -> Table:
        """A row per object."""
        tiles = [tile for tiles in self._tiles.values() for tile in tiles]
        table = join_tables([tile.table for tile in tiles], "frame", [tile.frame for tile in tiles])
        return {name: table[name] for name in table if name != "frame" or len(self.shape) == 3}

    @cached_property
    def contours(self) -> list[Outline]:
        """One outline per object, whole if objects may overlap."""
        tiles = [tile for tiles in self._tiles.values() for tile in tiles]
        return [outline for outlines in parallel_map(self._trace, tiles) for outline in outlines]

    def _trace(self, tile: Tile) -> list[Outline]:
        if tile.whole is not None:
            return [self._moved(outline, tile.frame, tile.window) for outline in tile.whole]
        box, ids = tile.window.grown(1, self.shape), tile.table["label"]
        labels = self._labels_in(tile.frame, box)
        labels[(labels < ids.min(initial=2**32 - 1)) | (labels > ids.max(initial=0))] = 0
        return [self._moved(outline, tile.frame, box) for outline in trace_labels(labels)]

    def _moved(self, outline: Outline, frame: int, box: Box) -> Outline:
        """An outline within a box as one within the image, whose border alone can cut it."""
        moved = replace(outline.moved(box[:2]), frame=frame, cut=False, on_border=None)
        return mark_cut(moved, self.shape) if outline.cut else moved

    def _labels_in(self, frame: int, box: Box) -> NDArray[np.uint32]:
        labels = np.zeros(box.shape, np.uint32)
        for tile in self._tiles[frame]:
            if _common(tile.window, box):
                _paint(labels, tile.runs, box.top, box.left)
        return labels

    def _field_in(self, frame: int, box: Box) -> NDArray[np.float32]:
        field = np.empty(box.shape, np.float32)
        for tile in self._tiles[frame]:
            if tile.field and (both := _common(tile.core, box)):
                core = np.frombuffer(zlib.decompress(tile.field), np.float16).reshape(
                    tile.core.shape
                )
                field[both.slices(*box[:2])] = core[both.slices(*tile.core[:2])]
        return field

    def _lazy(self, read: Callable[[int, Box], NDArray[Any]], dtype: DTypeLike) -> Any:
        import dask.array as da

        def block(block_id: tuple[int, ...]) -> NDArray[Any]:
            frame, row, col = block_id
            box = Box(row * BLOCK, col * BLOCK, (row + 1) * BLOCK, (col + 1) * BLOCK)
            return read(frame, box.grown(0, self.shape))[None]

        chunks = da.core.normalize_chunks((1, BLOCK, BLOCK), (1, *self.shape)[-3:])
        name, meta = uuid.uuid4().hex, np.empty((0, 0, 0), dtype)
        stack = da.map_blocks(block, chunks=chunks, meta=meta, name=name)
        return stack if len(self.shape) == 3 else stack[0]


def _common(one: Box, other: Box) -> Box | None:
    both = Box(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))
    return both if min(both.shape) > 0 else None


@kernel
def _paint(
    labels: NDArray[np.uint32], runs: NDArray[np.uint32], top: int, left: int
) -> NDArray[np.int64]:
    """Paint runs on the ground of a window, and count each one's pixels that were taken."""
    taken = np.zeros(len(runs), np.int64)
    for i in range(len(runs)):
        row, first = int(runs[i, 0]) - top, int(runs[i, 1]) - left
        if 0 <= row < labels.shape[0]:
            for col in range(max(first, 0), min(first + int(runs[i, 2]), labels.shape[1])):
                if labels[row, col]:
                    taken[i] += 1
                else:
                    labels[row, col] = runs[i, 3]
    return taken
