"""What follows any run that finds objects: their table, and a tour of the worst, and clicks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, show_file_dialog
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import Qt

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.io import write_image, write_table
from napari_gestalt.widgets.base.clicks import Clicks
from napari_gestalt.widgets.base.controls import Remark, Text, button, column, form, row
from napari_gestalt.widgets.base.covers import uncover_image
from napari_gestalt.widgets.base.edit_tracking import with_edits
from napari_gestalt.widgets.base.filter_panel import FilterPanel
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.found_volumes import FoundVolumes
from napari_gestalt.widgets.base.inputs import DrawnShapes, image_on
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.layers import features_of
from napari_gestalt.widgets.base.mended_result import MendedResult
from napari_gestalt.widgets.base.outputs import SOURCE, is_untouched, set_visible, signature
from napari_gestalt.widgets.base.stacks import as_stack
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.tour import box_around, box_of, visit
from napari_gestalt.wording import counted
from napari_gestalt.workflows.tour import Stop, tour

CLOSE_UP, MARGIN = 4, 6
"""The view's shorter side, in lengths of the tour's box; and that box's margin, in pixels."""


class Review(Container):
    """The controls for a widget's latest `FoundObjects`. It is hidden until there are some."""

    found: FoundObjects

    def __init__(self, tool: Tool, tour: str = "", filters: bool = False) -> None:
        super().__init__(labels=False, visible=False)
        self.margins = (0, 0, 0, 0)
        self._tool, self._position = tool, -1
        self._views: list[str] = []
        self.view = ComboBox(
            choices=lambda _: self._views, label="Show", tooltip="Which result is on view."
        )
        self.view.changed.connect(self._show_view)
        self.outlines_button = button("", "Adding this many takes a moment.", self._add_outlines)
        self.back = button("◀", "Go back to the last object.", lambda: self.step(-1))
        self.forth = button(
            f"{tour} ▶", "Zoom in on each in turn.", lambda: tool.attempt(self._forth)
        )
        self.back.max_width = 40
        self.note = Text()
        self._tour = column(row(self.back, self.forth), self.note)
        self.table_button = button(
            "Show table",
            "One row per object.",
            lambda: tool.attempt(lambda: self._after_edits(self._show_table)),
        )
        self.save_button = button(
            "Save table…", "Write the table as CSV.", lambda: tool.attempt(self._save_table)
        )
        self.labels_button = button(
            "Save labels…",
            "Write the labels with their pixel size, which napari's own .tif lacks.",
            lambda: tool.attempt(self._save_labels),
        )
        self.filter = FilterPanel(lambda: tool.attempt(self._refilter))
        self.filter.visible = filters
        self._mended = MendedResult(tool, lambda: self.found, self._measure_edits, self._take_edits)
        self.clicks = Clicks(tool, self._mended, "Mend by clicks")
        self.caption = Text(dim=True)
        self._menu = column(form([self.view]), self.caption)
        tables = row(self.table_button, self.save_button, self.labels_button)
        self.reading, self.warning = Remark(), Remark(warning=True)
        self.extend(
            [
                self.reading,
                self.warning,
                self._menu,
                self.outlines_button,
                self.clicks,
                self._tour,
                self.filter,
                tables,
            ]
        )

    def present(self, found: FoundObjects) -> Iterator[str]:
        """Add the layers one by one, offer the rest, and end with the message for the user."""
        if hasattr(self, "found") and self.found.labels_role != found.labels_role:
            self.filter.forget_sizes()  # Those of nuclei would leave out all their cells.
        if passed := found.filtered(self.filter.wanted()):
            changed = {output.role for output in passed.layers} | {passed.outlines_role}
            passed.layers[:0] = [output for output in found.layers if output.role not in changed]
            found = passed
        results = self._tool.results(found.source)
        roles = {output.role for output in found.layers}
        results.remove(lambda role: role not in roles)
        earlier = [results.layer(role) for role in (found.labels_role, found.outlines_role)]
        layers = []
        for output in found.layers:
            for beginning in output.beginnings():
                results.add(beginning)
                yield "Adding layers…"
            layers.append(results.add(output))
            set_visible(layers[-1], output.style.get("visible", True))
            yield "Adding layers…"
        self.found, self._results, self._position = found, results, -1
        uncover_image(self._tool.viewer, found.source)
        self._mended.forget()
        self.clicks.watch(None)
        self._views = list(found.views)
        with self.view.changed.blocked():
            self.view.reset_choices()
            if self._views and SOURCE in found.views[self.view.value].roles:
                self.view.value = self._views[0]
        self._show_view()
        self.native.setVisible(True)
        self.reading.tell(found.reading)
        self.warning.tell(found.warning)
        self._menu.visible = len(self._views) > 1
        self._offer_outlines()
        self._offer_tour()
        self._offer_filter()
        self.labels_button.visible = found.labels is not None
        self.clicks.visible = found.mendable is not None
        self.clicks.turn(self.clicks.is_on and found.mendable is not None)
        message = found.message
        edited = [one for one in earlier if one is not None and one not in layers]
        if edited and edited[0] in self._tool.viewer.layers:
            message += f" This is a fresh result; '{edited[0].name}' keeps your edits."
        yield message

    def step(self, by: int) -> None:
        """Move along the tour, and put that place in the middle of the view."""
        found = self.found
        if not found.tour:
            return
        self._position = int(np.clip(self._position + by, 0, len(found.tour) - 1))
        outline, remark = found.tour[self._position]
        what = f"label {outline.label}, {remark}" if outline.label else remark
        self.note.value = f"{self._position + 1:,} of {len(found.tour):,}: {what}"
        self._offer_tour()
        self.note.visible = True
        box = box_around(np.concatenate(outline.rings), MARGIN)
        visit(self._tool.viewer, self._results, found.grid, box, outline.frame, CLOSE_UP)

    def _forth(self) -> None:
        """The first step looks for likely misses, which takes as long as the run did."""
        found, how = self.found, self.found.mendable
        if how is None or found.misses is not None:
            return self.step(1)

        def work(progress: Progress) -> dict[Outline, Stop]:
            image, labels = how.image(progress), np.asarray(found.labels)
            stops = tour(image, labels, how.model, reading=how.reading, progress=progress)
            return {
                Outline(0, box_of(stop.box), frame=int(sum(stop.point[:-2]))): stop
                for stop in stops
                if not stop.label
            }

        def finish(misses: dict[Outline, Stop]) -> str:
            self.found.misses, self._position = misses, -1
            self.found.plan_tour()
            self._offer_tour()
            self.step(1)
            return f"The tour also visits {counted(len(misses), 'place')} where one may be missing."

        return self._tool.start(work, finish)

    def _show_view(self) -> None:
        self._results.hide_others()
        views = self.found.views
        shown, self.caption.value = views.get(self.view.value, ShowEntry(()))
        self.caption.visible = bool(self.caption.value)
        for role in {role for view in views.values() for role in view.roles}:
            if (layer := self._results.layer(role)) is not None:
                set_visible(layer, role in shown)
        if shown and (first := self._results.layer(shown[0])) is not None:
            self._tool.viewer.layers.selection.active = first

    def _add_outlines(self) -> None:
        if self.found.waiting is not None:
            self._results.add(self.found.waiting)
            self.found.waiting = None
            self._offer_outlines()

    def _measure_edits(self, crossing: Sequence[Outline] = ()) -> Work[FoundObjects | None]:
        """The work of measuring again what the user has edited."""
        found, results, grid = self.found, self._results, self.found.grid
        if (painted := results.layer(found.labels_role)) is not None:
            found.check_covered(painted)
        data = None if painted is None else painted.data
        drawn = None if found.waiting else results.layer(found.outlines_role)
        redrawn = drawn is not None and sorted(map(signature, drawn.data)) != sorted(
            found.signatures
        )
        drawing = DrawnShapes(self._tool.viewer, drawn, grid) if redrawn else None

        def work(progress: Progress) -> FoundObjects | None:
            progress(0.5, "Looking for edits")
            if data is None:
                return with_edits(found, None, drawing)
            labels = as_ids(np.array(data).transpose(grid.axes).reshape(grid.shape))
            return with_edits(found, labels, drawing, crossing)

        return work

    def _take_edits(self, edited: FoundObjects) -> None:
        results = self._results
        visited = {outline for outline, _ in self.found.tour[: self._position + 1]}
        self.found = edited
        self._position = sum(outline in visited for outline, _ in edited.tour) - 1
        self._offer_tour()
        edited.message = f"With your edits there are {len(edited.outlines):,} objects."
        if edited.waiting is not None:
            results.remove(lambda role: role == edited.outlines_role)
        for output in edited.layers:
            results.add(output)
        painted = results.layer(edited.labels_role)
        # No other layer holds the table of volumes, and clicks leave theirs to the widget.
        if painted is not None and (self._mended.board or not edited.outlines_role):
            ours = is_untouched(painted)
            painted.features = features_of(edited.table)
            if ours:
                results.adopt(painted)
        self._offer_outlines()

    def _after_edits(self, action: Callable[[], str]) -> None:
        """Do something with the table, first measuring again what the user has edited."""

        def finish(edited: FoundObjects | None) -> str:
            if edited is None:
                return action() or self.found.message
            self._take_edits(edited)
            return f"{edited.message} {action()}".rstrip()

        self._tool.start(self._measure_edits(), finish)

    def _refilter(self) -> str | None:
        """Apply the filter to the objects as they are now. Only edits take a job."""
        found = self.found
        if self._tool.job is not None:
            self.filter.timer.start()
            return None
        layers = [self._results.layer(role) for role in (found.labels_role, found.outlines_role)]
        if all(layer is None or is_untouched(layer) for layer in layers):
            return self._apply_filter()
        self._after_edits(self._apply_filter)
        return None

    def _apply_filter(self) -> str:
        if found := self.found.filtered(self.filter.wanted()):
            self.found, self._position = found, -1
            if found.waiting is not None:
                self._results.remove(lambda role: role == found.outlines_role)
            for output in found.layers:
                self._results.add(output)
            self._show_view()
            self._offer_outlines()
            self._offer_tour()
            self._offer_filter()
        return f"The filter leaves {counted(len(self.found.outlines), 'object')}."

    def _offer_filter(self) -> None:
        self.filter.fit(self.found.table, self.found.grid.unit)
        self.filter.tell(len(left_out := self.found.left_out))
        layer = self._results.layer(self.found.labels_role)
        if len(left_out) and layer is not None:  # A new object must not take one of their ids.
            free = min(int(left_out.max()) + 1, np.iinfo(layer.dtype).max)
            layer.selected_label = max(layer.selected_label, free)

    def _offer_tour(self) -> None:
        unsought = self.found.mendable is not None and self.found.misses is None
        self._tour.visible, self.note.visible = bool(self.found.tour) or unsought, False
        self.back.enabled = self._position > 0
        self.forth.enabled = self._position < len(self.found.tour) - 1 or unsought

    def _offer_outlines(self) -> None:
        self.outlines_button.text = f"Add the {len(self.found.outlines):,} outlines"
        self.outlines_button.visible = self.found.waiting is not None

    def _show_table(self) -> str:
        viewer = self._tool.viewer
        found = self.found
        roles = [found.outlines_role, found.labels_role, *(output.role for output in found.layers)]
        layers = [layer for role in roles if (layer := self._results.layer(role)) is not None]
        layers = [layer for layer in layers if "diameter" in getattr(layer, "features", ())]
        # The table of a layer that the user has edited is as it was before.
        layers.sort(key=lambda layer: not is_untouched(layer))
        if not layers:
            return "To see the table, add the outlines or run again. Save table needs neither."
        open_table(viewer, layers[0])
        return ""

    def _save_table(self) -> None:
        if path := ask_path("Save the table", f"{self.found.source.name}.csv", "Table (*.csv)"):
            self._after_edits(lambda: _saved(write_table, path, self.found.saved_table()))

    def _save_labels(self) -> None:
        def save() -> str:
            found = self.found
            labels = image_on(found.grid, np.asarray(found.labels))
            if isinstance(found, FoundVolumes):
                labels = as_stack(labels, found.grid, True)
            return _saved(write_image, path, replace(labels, is_labels=True))

        offer = f"{self.found.source.name} {self.found.labels_role}.tif"
        if chosen := ask_path("Save the labels", offer, "Labels (*.tif *.zarr *.png)"):
            path = chosen
            self._after_edits(save)


def _saved(write: Callable[[Path, Any], None], path: Path, contents: Any) -> str:
    write(path, contents)
    return f"Saved {path.name}."


def ask_path(title: str, offer: str, kinds: str) -> Path | None:
    """Where the user wants a file, or None if they cancel."""
    name = show_file_dialog(FileDialogMode.OPTIONAL_FILE, title, offer, kinds)
    return Path(name) if name else None


def open_table(viewer: ViewerModel, layer: Layer | None) -> None:
    """Dock a layer's table under the canvas. Under the side docks too, it would fit no laptop."""
    viewer.layers.selection.active = layer
    if not isinstance(viewer, napari.Viewer):
        return
    dock, _ = viewer.window.add_plugin_dock_widget("napari", "Features table widget", area="bottom")
    window = dock.parent()
    window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
    window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
    dock.show()
    dock.raise_()
    window.resizeDocks([dock], [window.height() * 2 // 5], Qt.Orientation.Vertical)
