"""Boxes of an image whose objects are held as runs, as arrays again."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Indices, Labels
from napari_gestalt.measuring.runs import Runs, spans


class Cropper:
    """Cuts boxes out of runs, each in a time that does not grow with the rest of the image."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs.take(np.argsort(runs.start, kind="stable"))
        self._reached = np.maximum.accumulate(self._runs.stop)

    def crop(self, frames: Indices, box: Sequence[int]) -> Runs:
        """The runs in a (top, left, bottom, right) of some frames, as if that were the image."""
        runs, (top, left, bottom, right) = self._runs, box
        lines = (frames[:, None] * runs.shape[1] + np.arange(top, bottom)).ravel()
        starts, width = lines * runs.shape[2] + left, right - left
        first = np.searchsorted(self._reached, starts, "right")
        line, which = spans(
            first, np.maximum(np.searchsorted(runs.start, starts + width) - first, 0)
        )
        start, stop = (
            (end[which] - starts[line]).clip(0, width) + line * width
            for end in (runs.start, runs.stop)
        )
        shape = len(frames), bottom - top, width
        return Runs(runs.owner[which], start, stop, runs.objects, shape).take(stop > start)


def anchors(runs: Runs) -> Runs:
    """A pixel near the middle of each object that has any: the centre of its median run."""
    order = np.lexsort((runs.start, runs.owner))
    counts = np.bincount(runs.owner, minlength=runs.objects)
    median = runs.take(order[(np.cumsum(counts) - counts + counts // 2)[counts > 0]])
    middle = (median.start + median.stop) // 2
    return median._replace(start=middle, stop=middle + 1)


def painted_sheets(runs: Runs) -> Labels:
    """(sheets, frames, H, W) labels, in which object i is whole and has the id i + 1.

    There is one sheet unless objects overlap.

    Examples
    --------
    >>> runs = Runs(np.array([0, 1]), np.array([0, 1]), np.array([2, 3]), 2, (1, 1, 3))
    >>> painted_sheets(runs)[:, 0, 0].tolist()
    [[0, 2, 2], [1, 1, 0]]
    """
    sheets: list[Labels] = []
    while len(runs.owner) or not sheets:
        runs = runs.take(np.argsort(runs.owner, kind="stable"))
        which, pixels = spans(runs.start, runs.stop - runs.start)
        ids, sheet = (runs.owner + 1).astype(np.uint32)[which], np.zeros(runs.shape, np.uint32)
        sheet.put(pixels, ids)
        covered = np.unique(ids[sheet.take(pixels) != ids])
        if len(covered):
            sheet[np.isin(sheet, covered)] = 0
        sheets.append(sheet)
        runs = runs.take(np.isin(runs.owner + 1, covered))
    return sheets[0][None] if len(sheets) == 1 else np.stack(sheets)
