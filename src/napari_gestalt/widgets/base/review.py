"""What follows any run that finds objects: their table, and a tour of the worst ones."""

from collections.abc import Callable, Iterator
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
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.errors import InputError
from napari_gestalt.io import write_image, write_table
from napari_gestalt.widgets.base.controls import Remark, Text, button, column, form, row
from napari_gestalt.widgets.base.edit_tracking import with_edits
from napari_gestalt.widgets.base.filter_panel import FilterPanel
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.found_volumes import FoundVolumes
from napari_gestalt.widgets.base.grid import CORNER, apply
from napari_gestalt.widgets.base.inputs import DrawnShapes, image_on
from napari_gestalt.widgets.base.layers import MAGENTA, shapes_layer
from napari_gestalt.widgets.base.outputs import SOURCE, is_untouched, set_visible
from napari_gestalt.widgets.base.stacks import as_stack
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted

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
        self.forth = button(f"{tour} ▶", "Zoom in on each in turn.", lambda: self.step(1))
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
            layers.append(results.add(output))
            set_visible(layers[-1], output.style.get("visible", True))
            yield "Adding layers…"
        self.found, self._results, self._position = found, results, -1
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
        message = found.message
        edited = [one for one in earlier if one is not None and one not in layers]
        if edited and edited[0] in self._tool.viewer.layers:
            message += f" This is a fresh result; '{edited[0].name}' keeps your edits."
        yield message

    def step(self, by: int) -> None:
        """Move along the tour, and put that object in the middle of the view."""
        found, viewer = self.found, self._tool.viewer
        self._position = int(np.clip(self._position + by, 0, len(found.tour) - 1))
        (outline, remark), grid = found.tour[self._position], found.grid
        self.note.value = (
            f"{self._position + 1:,} of {len(found.tour):,}: label {outline.label}, {remark}"
        )
        self._offer_tour()
        self.note.visible = True

        points = np.concatenate(outline.rings)
        (top, left), (bottom, right) = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
        box = np.array([[top, left], [top, right], [bottom, right], [bottom, left]])
        selected = set(viewer.layers.selection)
        marker = shapes_layer("marker", grid, [(box, outline.frame)], "polygon", MAGENTA, width=0.7)
        set_visible(self._results.add(marker), True)
        viewer.layers.selection = selected

        world = apply(grid.matrix, grid.vertices(box, outline.frame)[:, grid.axes])
        centre = np.array(viewer.dims.point)
        centre[np.subtract(grid.axes, len(grid.axes))] = world.mean(axis=0)
        viewer.dims.point = tuple(centre)
        camera = viewer.scene.camera
        camera.center = tuple(centre[list(viewer.dims.displayed)])
        side = min(viewer.canvas.viewbox_size(viewer.layers))
        camera.zoom = side / (CLOSE_UP * np.ptp(world[:, -2:], axis=0).max())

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

    def _after_edits(self, action: Callable[[], str]) -> None:
        """Do something with the table, first measuring again what the user has edited."""
        found, results, grid = self.found, self._results, self.found.grid
        painted = results.layer(found.labels_role)
        data = None if painted is None else self._labels_of(painted)
        drawn = None if found.waiting else results.layer(found.outlines_role)
        drawing = None if drawn is None else DrawnShapes(self._tool.viewer, drawn, grid)

        def work(progress: Progress) -> FoundObjects | None:
            progress(0.5, "Looking for edits")
            if data is None:
                return with_edits(found, None, drawing)
            labels = as_ids(np.array(data).transpose(grid.axes).reshape(grid.shape))
            return with_edits(found, labels, drawing)

        def finish(edited: FoundObjects | None) -> str:
            if edited is None:
                return action() or found.message
            visited = {outline for outline, _ in found.tour[: self._position + 1]}
            self.found = edited
            self._position = sum(outline in visited for outline, _ in edited.tour) - 1
            self._offer_tour()
            edited.message = f"With your edits there are {len(edited.outlines):,} objects."
            if edited.waiting is not None:
                results.remove(lambda role: role == edited.outlines_role)
            for output in edited.layers:
                results.add(output)
            self._offer_outlines()
            return f"{edited.message} {action()}".rstrip()

        self._tool.start(work, finish)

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

    def _labels_of(self, layer: Layer) -> Any:
        """The layer's data, if it still covers the pixels that the run did."""
        grid = self.found.grid
        corner = grid.array_place()["metadata"].get(CORNER)
        shape = np.take(layer.data.shape, grid.axes)
        if layer.metadata.get(CORNER) != corner or (shape != grid.stop - grid.start).any():
            raise InputError(f"'{layer.name}' covers other pixels. Measure it with Trace outlines.")
        return layer.data

    def _offer_tour(self) -> None:
        self._tour.visible, self.note.visible = bool(self.found.tour), False
        self.back.enabled = self._position > 0
        self.forth.enabled = self._position < len(self.found.tour) - 1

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
