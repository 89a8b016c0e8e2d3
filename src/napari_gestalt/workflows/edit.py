"""What a click did to some labels, pixel by pixel, so that it can be shown and taken back."""

from dataclasses import dataclass
from dataclasses import field as default
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Indices
from napari_gestalt.contours.regions import Patch
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.clicks.canvas import Box, Canvas, ends_of
from napari_gestalt.surfaces.clicks.placing import NEW, Change


@dataclass(frozen=True, eq=False)
class Edit:
    """What one click did to the labels. It is false if nothing changed.

    Attributes
    ----------
    indices, before, after
        The pixels that changed, as `labels[indices]` takes them, and their ids.
    field
        Geiger's P at those pixels.
    gone, new, changed
        The ids that are no more, that there were not, and that have other pixels.
    confidence
        For an object that was outlined anew, the chance that the outline matches it.
    message
        What happened, in words.
    whole
        That object's mask and its box, with the pixels that it left to its neighbours.
    """

    indices: tuple[Indices, ...]
    before: NDArray[Any]
    after: NDArray[Any]
    field: Floats
    gone: tuple[int, ...] = ()
    new: tuple[int, ...] = ()
    changed: tuple[int, ...] = ()
    confidence: dict[int, float] = default(default_factory=dict)
    message: str = ""
    whole: Patch | None = None

    def __bool__(self) -> bool:
        return bool(len(self.before))

    @property
    def box(self) -> Box:
        """The smallest box of the labels that holds the changed pixels."""
        return tuple(
            slice(int(i.min()), int(i.max()) + 1) if self else slice(0, 0) for i in self.indices
        )

    def reversed(self) -> "Edit":
        """The edit that takes this one back."""
        field = np.where(self.before > 0, 1, -1).astype(np.float32)
        ids = self.new, self.gone, self.changed
        return Edit(self.indices, self.after, self.before, field, *ids, message="Undone.")


def edit_of(canvas: Canvas, change: Change, message: str, fresh: int = 0) -> Edit:
    """A change to a box of a canvas, in which a new object gets the id `fresh`."""
    after, kind = np.where(change.after == NEW, fresh, change.after), change.before.dtype
    if after.max() > np.iinfo(kind).max:
        raise InputError(f"Labels of type {kind} have no room for the id {fresh}.")
    where = np.nonzero(after != change.before)
    old, new = change.before[where], after[where].astype(kind)
    ids = np.setdiff1d(np.union1d(old, new), [0]).astype(int)
    was, stays = (np.array([i in one for i in ids], bool) for one in (change.before, after))
    gone, came, changed = (tuple(ids[which].tolist()) for which in (~stays, ~was, was & stays))
    indices = canvas.indices(np.array(where) + ends_of(change.box)[0][:, None])
    return Edit(indices, old, new, change.field[where], gone, came, changed, message=message)


def no_edit(labels: Any, message: str = "") -> Edit:
    """One that leaves these labels as they are."""
    none, ids = (np.zeros(0, np.intp),) * len(labels.shape), np.zeros(0, labels.dtype)
    return Edit(none, ids, ids, np.zeros(0, np.float32), message=message)


def chained(first: Edit, second: Edit, shape: tuple[int, ...]) -> Edit:
    """Two edits in a row as one."""
    flat = [np.ravel_multi_index(one.indices, shape) for one in (first, second)]
    pixels, earliest = np.unique(np.concatenate(flat), return_index=True)
    latest = np.unique(np.concatenate(flat[::-1]), return_index=True)[1]
    before = np.concatenate([first.before, second.before])[earliest]
    after = np.concatenate([second.after, first.after])[latest]
    field, moved = np.concatenate([second.field, first.field])[latest], before != after
    gone = {*first.gone} - {*second.new} | {*second.gone} - {*first.new}
    new = {*first.new} - {*second.gone} | {*second.new} - {*first.gone}
    changed = {*before[moved].tolist(), *after[moved].tolist()} - gone - new - {0}
    ids = tuple(sorted(gone)), tuple(sorted(new)), tuple(sorted(changed))
    indices = np.unravel_index(pixels[moved], shape)
    values = before[moved], after[moved], field[moved]
    return Edit(indices, *values, *ids, second.confidence, whole=second.whole)


class Before:
    """Labels as they were before their last edit, for a `Canvas` to read planes of."""

    def __init__(self, labels: Any, edit: Edit) -> None:
        self._labels, self._edit, self.shape = labels, edit, labels.shape

    def __getitem__(self, where: tuple[Any, ...]) -> NDArray[Any]:
        plane, (*frames, rows, columns) = np.array(self._labels[where]), self._edit.indices
        rows, columns = rows - where[-2].start, columns - where[-1].start
        own = (rows >= 0) & (rows < plane.shape[0]) & (columns >= 0) & (columns < plane.shape[1])
        for index, frame in zip(frames, where, strict=False):
            own &= index == frame
        plane[rows[own], columns[own]] = self._edit.before[own]
        return plane
