"""The objects of many tiles as one label image, held as runs of pixels."""

import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_gestalt.compute import Progress, kernel, parallel_map
from napari_gestalt.contours import Outline, mark_cut, trace_labels
from napari_gestalt.image import Image
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.stretches import Stretch
from napari_gestalt.tables import Table, join_tables
from napari_gestalt.tiling.layout import Box
from napari_gestalt.tiling.tile import Block, Tile

BLOCK = 2048
"""The side of a block of the lazy arrays."""


class Mosaic:
    """What `segment_large` returns: a `Segmentation` whose arrays are dask arrays.

    Ids are unique over all tiles and frames. Only the objects are held in memory, at about 16
    bytes for each of their rows.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._tiles: dict[int, list[Tile]] = defaultdict(list)
        self._tables: list[tuple[int, Table]] = []
        self._count = 0
        self.reading: Reading | None = None
        self.warning = ""
        self.grid: Image | None = None

    @classmethod
    def joined(cls, shape: tuple[int, ...], tiles: list[Tile], progress: Progress) -> "Mosaic":
        """Join tiles in their order. The list is emptied on the way, to free their memory."""
        mosaic, count = cls(shape), len(tiles)
        tiles.reverse()
        while tiles:
            progress(1 - len(tiles) / count, "Joining tiles")
            tile = tiles.pop()
            mosaic.add(Block(tile.frame, [tile]))
        return mosaic

    def add(self, block: Block, numbered: bool = False) -> None:
        """Take in a tile's objects, or a block's, but not those that earlier ones mostly cover.

        Objects that are `numbered` already all stay, with their ids.
        """
        tiles = block.tiles if numbered else self._new(block.tiles)
        for tile in tiles:
            self._tiles[tile.frame].append(tile)
        self._tables.append((block.volume, tiles[0].table))
        self._count = max(self._count, int(tiles[0].table["label"].max(initial=0)))

    def _new(self, tiles: list[Tile]) -> list[Tile]:
        lengths, ids = np.concatenate([tile.runs[:, 2:] for tile in tiles]).T
        if not len(ids):
            return tiles
        covered = [
            _paint(self._labels_in(tile.frame, tile.window), tile.runs, *tile.window[:2])
            for tile in tiles
        ]
        new = np.bincount(ids, np.concatenate(covered), 1) < np.bincount(ids, lengths, 1) / 2
        return [tile.keeping(new, self._count + 1) for tile in tiles]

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
        """A row per object, in order of frame and id. In 3D, `frame` counts volumes."""
        frames, tables = zip(*self._tables, strict=True)
        table = join_tables(tables, "frame", frames)
        order = np.lexsort((table["label"], table["frame"]))
        return {name: table[name][order] for name in table if name != "frame" or self._is_series}

    @property
    def _is_series(self) -> bool:
        return len(self.shape) == 3

    @cached_property
    def contours(self) -> list[Outline]:
        """One outline per object, whole if objects may overlap."""
        tiles = [tile for tiles in self._tiles.values() for tile in tiles]
        outlines = chain.from_iterable(parallel_map(self._trace, tiles))
        return sorted(outlines, key=lambda outline: (outline.frame, outline.label))

    @cached_property
    def stretches(self) -> list[Stretch] | None:
        """The real, illusory and hidden parts of the outlines if objects may overlap, else None."""
        tiles = [tile for tiles in self._tiles.values() for tile in tiles]
        if not tiles or tiles[0].stretches is None:
            return None
        return [
            replace(one, points=one.points + tile.window[:2], frame=tile.frame)
            for tile in tiles
            for one in tile.stretches or ()
        ]

    def _trace(self, tile: Tile) -> list[Outline]:
        if tile.whole is not None:
            return [self._moved(outline, tile.frame, tile.window) for outline in tile.whole]
        if not len(tile.runs):
            return []
        box, ids = tile.window.grown(1, self.shape), tile.table["label"]
        labels = self._labels_in(tile.frame, box)
        labels *= np.isin(labels, ids)
        return [self._moved(outline, tile.frame, box) for outline in trace_labels(labels)]

    def _moved(self, outline: Outline, frame: int, box: Box) -> Outline:
        """An outline within a box as one within the image, whose border alone can cut it."""
        moved = replace(outline.moved(box[:2]), frame=frame, cut=False, on_border=None)
        return mark_cut(moved, self.shape) if outline.cut else moved

    def _labels_in(self, frame: int, box: Box) -> NDArray[np.uint32]:
        labels = np.zeros(box.shape, np.uint32)
        for tile in self._tiles[frame]:
            if tile.window.common(box):
                _paint(labels, tile.runs, box.top, box.left)
        return labels

    def _field_in(self, frame: int, box: Box) -> NDArray[np.float32]:
        field = np.empty(box.shape, np.float32)
        for tile in self._tiles[frame]:
            if tile.field and (both := tile.core.common(box)):
                core = np.frombuffer(zlib.decompress(tile.field), np.float16).reshape(
                    tile.core.shape
                )
                field[both.slices(*box[:2])] = core[both.slices(*tile.core[:2])]
        return field

    def _lazy(self, read: Callable[[int, Box], NDArray[Any]], dtype: DTypeLike) -> Any:
        def block(block_id: tuple[int, ...]) -> NDArray[Any]:
            frame, row, col = block_id
            box = Box(row * BLOCK, col * BLOCK, (row + 1) * BLOCK, (col + 1) * BLOCK)
            return read(frame, box.grown(0, self.shape))[None]

        chunks = da.core.normalize_chunks((1, BLOCK, BLOCK), (1, *self.shape)[-3:])
        name, meta = uuid.uuid4().hex, np.empty((0, 0, 0), dtype)
        stack = da.map_blocks(block, chunks=chunks, meta=meta, name=name)
        return stack if len(self.shape) == 3 else stack[0]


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
