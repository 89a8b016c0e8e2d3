"""A large volume in blocks: where they lie, what is kept of each, and their objects joined."""

import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt.arrays import Floats, Indices, Labels
from napari_gestalt.compute import Progress
from napari_gestalt.image import Image
from napari_gestalt.tables import Table
from napari_gestalt.tiling.layout import Box, check_count
from napari_gestalt.tiling.mosaic import Mosaic
from napari_gestalt.tiling.tile import Block, Tile, packed_field, runs_of

SLACK = 0.15
"""Of the margin. Two blocks may put a centre a little apart, so both offer one near a seam."""


class BlockPlace(NamedTuple):
    """A block's position. It answers for `core` in the slices `own` of its `frames`.

    All of `frames` and `window` is read for it. `slack` is in slices, rows and columns.
    """

    volume: int
    frames: Indices
    own: range
    core: Box
    window: Box
    slack: tuple[float, ...]

    def keep(self, labels: Labels, table: Table, field: Floats | None) -> Block:
        """The objects whose centres lie in the core, of those that were found in the block."""
        tiles = self.whole(labels, table, field).tiles
        rows, columns, lengths, ids = np.concatenate([tile.runs for tile in tiles]).T.astype(int)
        slices = np.repeat(np.arange(len(tiles)), [len(tile.runs) for tile in tiles])
        sizes = np.maximum(np.bincount(ids, lengths, 1), 1)
        places = slices, rows, columns + lengths / 2
        centres = np.array([np.bincount(ids, at * lengths, 1) / sizes for at in places]).T
        low = np.subtract((self.own.start, *self.core[:2]), self.slack)
        high = np.add((self.own.stop, *self.core[2:]), self.slack)
        own = np.asarray(((centres >= low) & (centres < high)).all(axis=1))
        return Block(self.volume, [tile.keeping(own, 1) for tile in tiles])

    def whole(self, labels: Labels, table: Table, field: Floats | None) -> Block:
        """All the objects that were found in the block, with their ids."""
        tiles = []
        for index, frame in enumerate(self.frames.tolist()):
            runs, packed = runs_of(labels[index], self.window).astype(np.uint32), None
            if field is not None and index in self.own:
                packed = packed_field(field[index], self.core, self.window)
            tiles.append(Tile(frame, self.core, self.window, runs, table, packed))
        return Block(self.volume, tiles)


def cut_volume(
    volumes: Indices, plane: Sequence[int], margins: Sequence[float], most: float, side: int | None
) -> list[BlockPlace]:
    """Blocks of at most `most` voxels with their margins, and about `side` wide without them.

    `volumes` has the frames of each volume. No core is cut thinner than its two margins.

    Examples
    --------
    >>> places = cut_volume(np.arange(40)[None], (100, 200), (4, 10, 10), 500_000, None)
    >>> [(len(place.frames), place.core[1::2], place.window[1::2]) for place in places]
    [(40, (0, 100), (0, 110)), (40, (100, 200), (90, 200))]
    """
    sizes, reach = np.array([volumes.shape[1], *plane]), np.ceil(margins).astype(int)
    counts = np.array([1, *(math.ceil(size / (side or size)) for size in plane)])
    while np.minimum(sizes / counts + reach * np.minimum(counts - 1, 2), sizes).prod() > most:
        thickness = sizes / counts / reach
        if thickness.max() < 3:
            break
        counts[thickness.argmax()] += 1
    check_count(len(volumes) * math.prod(counts.tolist()))
    cuts = [
        np.linspace(0, n, count + 1).astype(int) for n, count in zip(sizes, counts, strict=True)
    ]
    places, slack = [], tuple((SLACK * reach).tolist())
    for volume, frames in enumerate(volumes):
        for (first, last), y, x in product(*(pairwise(np.unique(cut).tolist()) for cut in cuts)):
            start, core = max(first - int(reach[0]), 0), Box(y[0], x[0], y[1], x[1])
            read, own = frames[start : last + reach[0]], range(first - start, last - start)
            window = core.grown(int(reach[1]), tuple(plane))
            places.append(BlockPlace(volume, read, own, core, window, slack))
    return places


class VolumeMosaic(Mosaic):
    """A `Mosaic` of objects in 3D. Its arrays are (Z, H, W), or (T, Z, H, W) for a series."""

    def __init__(self, grid: Image) -> None:
        super().__init__(grid.shape)
        self.grid, self._sizes = grid, grid.sizes

    @classmethod
    def of_blocks(cls, grid: Image, blocks: list[Block], progress: Progress) -> "VolumeMosaic":
        """Join blocks in their order. The list is emptied on the way, to free their memory."""
        mosaic, count = cls(grid), len(blocks)
        blocks.reverse()
        while blocks:
            progress(1 - len(blocks) / count, "Joining tiles")
            mosaic.add(blocks.pop())
        return mosaic

    @property
    def _is_series(self) -> bool:
        return len(self.grid.volumes) > 1 if self.grid else False

    def _lazy(self, read: Any, dtype: Any) -> Any:
        return super()._lazy(read, dtype).reshape(self._sizes)
