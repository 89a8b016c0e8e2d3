"""Objects that a filter has taken out of a result, and that come back when it is loosened."""

from typing import NamedTuple

import numpy as np

from napari_gestalt.arrays import Labels, Mask
from napari_gestalt.contours import Outline
from napari_gestalt.editing.edits import key_of
from napari_gestalt.tables import Table
from napari_gestalt.workflows.filters import rows_of, without_rows


class Selection(NamedTuple):
    """Some objects of a result: an outline and a row for each, and their pixels."""

    outlines: list[Outline]
    table: Table
    labels: Labels

    def only(self, keep: Mask) -> "Selection":
        """The objects whose rows are marked."""
        frames = np.array([outline.frame for outline in self.outlines], int)
        gone = rows_of({"frame": frames, "label": self.table["label"]}, ~keep)
        outlines = [one for one, kept in zip(self.outlines, keep, strict=True) if kept]
        return Selection(outlines, rows_of(self.table, keep), without_rows(self.labels, gone))

    def joined(self, aside: "Selection") -> "Selection":
        """With objects that were set aside, but for any whose pixels or id an edit has taken."""
        covered = (self.labels > 0) & (aside.labels > 0)
        frames = np.flatnonzero(covered) // (covered.shape[-2] * covered.shape[-1])
        taken = {*zip(frames.tolist(), aside.labels[covered].tolist(), strict=True)}
        taken |= set(map(key_of, self.outlines))
        aside = aside.only(np.array([key_of(one) not in taken for one in aside.outlines], bool))
        outlines = self.outlines + aside.outlines
        order = sorted(range(len(outlines)), key=lambda row: key_of(outlines[row]))
        table = {name: np.append(rows, aside.table[name]) for name, rows in self.table.items()}
        labels = np.maximum(self.labels, aside.labels)
        return Selection([outlines[row] for row in order], rows_of(table, order), labels)
