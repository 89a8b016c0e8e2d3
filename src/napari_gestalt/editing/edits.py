"""Edit tracking: what was painted or redrawn, merged into the objects that were found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Labels
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.io.outlines.base import distinct
from napari_gestalt.tables import Table
from napari_gestalt.workflows.sheets import patch_of, window_outline

ObjectKey = tuple[int, int]
"""An object's frame and id."""


@dataclass(frozen=True)
class Edits:
    """The objects that went, and the outlines that came. A changed object is in both."""

    removed: set[ObjectKey] = field(default_factory=set)
    added: list[Outline] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.removed or self.added)


def key_of(outline: Outline) -> ObjectKey:
    """What tells an object from all the others of a stack."""
    return outline.frame, outline.label


def painted_edits(outlines: Sequence[Outline], before: Labels, after: Labels) -> Edits:
    """The objects whose pixels differ. `outlines` are the whole objects of `before`."""
    shape = (-1, *after.shape[-2:])
    earlier, edits = {key_of(outline): outline for outline in outlines}, Edits()
    for frame, (old, new) in enumerate(
        zip(before.reshape(shape), after.reshape(shape), strict=True)
    ):
        where = old != new
        ids = set(np.union1d(old[where], new[where]).tolist()) - {0}
        edits.removed.update((frame, id_) for id_ in ids)
        for outline in trace_labels(new) if ids else ():
            if outline.label in ids:
                whole = earlier.get((frame, outline.label))
                seen = outline if whole is None else _with_hidden(outline, whole, old, new)
                edits.added.append(replace(seen, frame=frame))
    return edits


def merge_edits(
    outlines: Sequence[Outline], painted: Edits, drawn: Edits
) -> tuple[list[Outline], list[int]]:
    """The objects after both kinds of edit. Where both changed an object, `drawn` counts.

    Returns
    -------
    outlines
        In order of frame and id. One whose id is 0 or taken gets a free one.
    origins
        The index of each in `[*outlines, *painted.added, *drawn.added]`.
    """
    groups = [
        (outlines, painted.removed | drawn.removed),
        (painted.added, drawn.removed),
        (drawn.added, set()),
    ]
    offered = [(outline, stale) for group, stale in groups for outline in group]
    kept = [index for index, (one, stale) in enumerate(offered) if key_of(one) not in stale]
    merged = distinct(offered[index][0] for index in kept)
    order = sorted(range(len(kept)), key=lambda index: key_of(merged[index]))
    return [merged[index] for index in order], [kept[index] for index in order]


def carry_columns(table: Table, measured: Table, origins: Sequence[int]) -> Table:
    """`table` after `merge_edits`. A column that was not `measured` again is NaN where edited."""
    rows = np.minimum(np.array(origins, int), len(table["label"]))
    return {
        name: measured[name] if name in measured else np.append(values, np.nan)[rows]
        for name, values in table.items()
    }


def _with_hidden(seen: Outline, whole: Outline, before: Labels, after: Labels) -> Outline:
    """An object's painted outline, still going on behind the objects that cross it."""
    mask, box = patch_of(whole, before.shape)
    hidden = mask & (before[box] != seen.label)
    if not hidden.any():
        return seen
    visible = after == seen.label
    both = visible.copy()
    both[box] |= hidden
    joined = ndimage.binary_propagation(visible, np.ones((3, 3)), both)
    return window_outline(joined, (0, 0), seen.label, joined.shape)
