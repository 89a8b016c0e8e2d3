"""What is kept of one tile's result: its own objects, as runs of pixels."""

import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Ints, Labels, Mask
from napari_gestalt.contours import Outline
from napari_gestalt.surfaces.stretches import Stretch
from napari_gestalt.tables import Table
from napari_gestalt.tiling.layout import Box, Place

SLACK = 3
"""In pixels. Two tiles may put a centre a little apart, so both offer an object near their seam."""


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
    stretches
        The parts of those outlines.
    """

    frame: int
    core: Box
    window: Box
    runs: NDArray[np.uint32]
    table: Table
    field: bytes | None
    whole: list[Outline] | None = None
    stretches: list[Stretch] | None = None

    @classmethod
    def of(
        cls,
        place: Place,
        labels: Labels,
        table: Table,
        field: Floats | None = None,
        whole: list[Outline] | None = None,
        stretches: list[Stretch] | None = None,
    ) -> "Tile":
        """Keep what belongs to the core, of what was found in the window."""
        frame, core, window = place
        runs = runs_of(labels, window)
        rows, cols, lengths, ids = runs.T
        areas = np.maximum(np.bincount(ids, lengths), 1)
        centres = np.c_[
            np.bincount(ids, rows * lengths), np.bincount(ids, (cols + lengths / 2) * lengths)
        ]
        centres = centres / areas[:, None]
        own = (centres >= np.subtract(core[:2], SLACK)) & (centres < np.add(core[2:], SLACK))
        packed = None if field is None else packed_field(field, core, window)
        tile = cls(frame, core, window, runs.astype(np.uint32), table, packed, whole, stretches)
        return tile.keeping(own.all(axis=1), 1)

    def keeping(self, chosen: Mask, first: int) -> "Tile":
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
        stretches = self.stretches and [
            replace(one, label=int(ids[one.label])) for one in self.stretches if chosen[one.label]
        ]
        table |= {"label": ids[table["label"]]}
        return replace(self, runs=runs, table=table, whole=whole, stretches=stretches)


class Block(NamedTuple):
    """The objects that one block answers for, as a tile for each slice. All share one table."""

    volume: int
    tiles: list[Tile]


def runs_of(labels: Labels, window: Box) -> Ints:
    """The objects of a window as rows of (row, first column, length, id) in its image."""
    flat, width = labels.ravel(), labels.shape[1]
    changes = np.r_[True, flat[1:] != flat[:-1]]
    changes[::width] = True
    starts = np.flatnonzero(changes)
    rows, cols = np.divmod(starts, width)
    runs = np.c_[rows + window.top, cols + window.left, np.diff(np.r_[starts, flat.size])]
    return np.asarray(np.c_[runs, flat[starts]][flat[starts] > 0])


def packed_field(field: Floats, core: Box, window: Box) -> bytes:
    """The core's part of a window's field, as compressed float16."""
    return zlib.compress(field[core.slices(*window[:2])].astype(np.float16).tobytes(), 1)
