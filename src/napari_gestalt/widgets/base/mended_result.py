"""Clicks in the result of a run: its outlines, table and pictures follow them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.editing.edits import key_of
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.teaching.confirming import NUDGED
from napari_gestalt.teaching.corrections import Change, Corrections, Teaches
from napari_gestalt.widgets.base.clicks import Board
from napari_gestalt.widgets.base.errands import Errand
from napari_gestalt.widgets.base.found import FoundObjects, Mark, mark_of
from napari_gestalt.widgets.base.gestures import Place
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.outputs import ResultLayers, is_untouched, set_visible
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.training import training
from napari_gestalt.workflows.mending import Mender

Edited = FoundObjects | None


class MendedResult:
    """See `Mended`.

    `found` gives the latest objects. `measure` gives the work of measuring what was edited in
    their layers, and `take` shows its outcome.
    """

    board: Board | None = None

    def __init__(
        self,
        tool: Tool,
        found: Callable[[], FoundObjects],
        measure: Callable[[list[Outline]], Work[Edited]],
        take: Callable[[FoundObjects], None],
    ) -> None:
        self._tool, self._found, self._measure, self._take = tool, found, measure, take
        self._confidence: dict[Mark, float] = {}
        self._fresh: dict[int, float] = {}

    def forget(self) -> None:
        """There is a new result."""
        self.board, self._confidence, self._fresh = None, {}, {}

    @property
    def _results(self) -> ResultLayers:
        return self._tool.results(self._found().source)

    @property
    def is_on_view(self) -> bool:
        found = self._found()
        roles = found.labels_role, found.outlines_role, "confidence"
        return any(layer.visible for layer in map(self._results.layer, roles) if layer is not None)

    def reveal(self) -> None:
        if not self.is_on_view and self.board is not None:
            set_visible(self.board.layer, True)

    def open(self, place: Place | None) -> Errand[Board]:
        found, results = self._found(), self._results
        layer, grid, how = results.layer(found.labels_role), found.grid, found.mendable
        if self.board is not None and self.board.layer is layer and self.board.is_current:
            self.board.corrections.mender.reserve(int(found.left_out.max(initial=0)))
            return self.board
        if layer is None or how is None:
            raise InputError("The layer of objects is gone. Run again to mend them.")
        found.check_covered(layer)
        board, field = Board(self._tool.viewer, layer, grid), results.layer("field")
        ours = field is not None and is_untouched(field)
        diffusion = grid.squeezed(field.data).copy() if field is not None and ours else None
        shape = board.labels.shape

        def work(progress: Progress) -> Corrections:
            image, teaches = how.image(progress), None
            if how.example is not None:
                name = found.source.file or found.source.name
                teaches = Teaches(lambda: training.examples, how.example(progress), name)
            made = Corrections(np.array(found.labels).reshape(shape), teaches, diffusion)
            made.mender = Mender(image, made.labels, how.model, reading=how.reading)
            made.mender.reserve(int(found.left_out.max(initial=0)))
            return made

        board.corrections = yield work
        self.board = board
        return board

    def follow(self, change: Change, last: bool) -> Errand[None]:
        self._fresh |= change.confidence or {}
        self._patch_pictures(change)
        found = self._found()
        if not (last or found.overlaps):
            return
        measure = self._measure([change.whole] if found.overlaps and change.whole else [])
        fresh, self._fresh = self._fresh, {}

        def work(progress: Progress) -> Edited:
            with training.paused():
                edited = measure(progress)
                return edited and self._with_confidence(found, edited, fresh)

        if (edited := (yield work)) and self._found() is found:
            self._take(edited)

    def _with_confidence(
        self, found: FoundObjects, edited: FoundObjects, fresh: dict[int, float]
    ) -> FoundObjects:
        """A new outline has the mender's confidence, and one that Undo brings back has its own.

        So does the neighbour of a new one, if its size is about the same.
        """
        if "confidence" not in edited.table:
            return edited
        known, column = self._confidence, edited.table["confidence"]
        known.update(zip(map(mark_of, found.outlines), found.table["confidence"], strict=True))
        rows = {key_of(outline): row for row, outline in enumerate(found.outlines)}
        size = "volume" if "volume" in found.table else "area"
        for row in np.flatnonzero(np.isnan(column)):
            outline = edited.outlines[row]
            column[row] = fresh.get(outline.label, known.get(mark_of(outline), np.nan))
            if fresh and np.isnan(column[row]) and (old := rows.get(key_of(outline))) is not None:
                nudged = edited.table[size][row] > NUDGED * found.table[size][old]
                column[row] = found.table["confidence"][old] if nudged else np.nan
        if "confidence" in edited.views and edited.labels is not None:
            edited.add_confidence(edited.labels)
        return edited

    def _patch_pictures(self, change: Change) -> None:
        board = self.board
        if board is None or board.corrections.diffusion is None or not len(change.pixels[0]):
            return
        values: Any = board.corrections.diffusion[change.pixels]
        for role, new in (("field", values), ("doubt", entropy(values))):
            if (layer := self._results.layer(role)) is not None and is_untouched(layer):
                board.grid.squeezed(layer.data)[change.pixels] = new
                layer.refresh()
                self._results.adopt(layer)
