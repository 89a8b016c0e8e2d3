"""What follows any run that finds objects: their table, and a tour of the worst ones."""

from collections.abc import Callable, Iterator
from pathlib import Path

import napari
import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, show_file_dialog
from napari.layers import Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.errors import InputError
from napari_gestalt.io.tables import write_table
from napari_gestalt.widgets.base.controls import Text, button, column, form, row
from napari_gestalt.widgets.base.findings import Findings, View
from napari_gestalt.widgets.base.grid import apply
from napari_gestalt.widgets.base.layers import shapes_layer
from napari_gestalt.widgets.base.outputs import is_untouched
from napari_gestalt.widgets.base.tool import Tool

CLOSE_UP, MARGIN = 4, 6
"""The view's shorter side, in lengths of the tour's box; and that box's margin, in pixels."""


class Review(Container):
    """The controls for a widget's latest `Findings`. It is hidden until there are some."""

    findings: Findings

    def __init__(self, tool: Tool, tour: str = "") -> None:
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
            lambda: tool.attempt(lambda: self._after_mending(self._show_table)),
        )
        self.save_button = button(
            "Save table…",
            "Write the table as CSV.",
            lambda: tool.attempt(lambda: self._after_mending(self._save_table)),
        )
        self.caption = Text(dim=True)
        self._menu = column(form([self.view]), self.caption)
        tables = row(self.table_button, self.save_button)
        self.extend([self._menu, self.outlines_button, self._tour, tables])

    def present(self, findings: Findings) -> Iterator[str]:
        """Add the layers one by one, offer the rest, and end with the message for the user."""
        results = self._tool.results(findings.source)
        roles = {output.role for output in findings.layers}
        results.remove(lambda role: role not in roles)
        for output in findings.layers:
            results.add(output)
            yield "Adding layers…"
        self.findings, self._results, self._position = findings, results, -1
        self._views = list(findings.views)
        self.view.reset_choices()
        self._show_view()
        self.native.setVisible(True)
        self._menu.visible = len(self._views) > 1
        self._offer_outlines()
        self._tour.visible = bool(findings.tour)
        self.note.visible = self.back.enabled = False
        self.forth.enabled = True
        yield findings.message

    def step(self, by: int) -> None:
        """Move along the tour, and put that object in the middle of the view."""
        findings, viewer = self.findings, self._tool.viewer
        self._position = int(np.clip(self._position + by, 0, len(findings.tour) - 1))
        (outline, remark), grid = findings.tour[self._position], findings.grid
        self.note.value = (
            f"{self._position + 1:,} of {len(findings.tour):,}: label {outline.label}, {remark}"
        )
        self.note.visible = True
        self.back.enabled = self._position > 0
        self.forth.enabled = self._position < len(findings.tour) - 1

        points = np.concatenate(outline.rings)
        (top, left), (bottom, right) = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
        box = np.array([[top, left], [top, right], [bottom, right], [bottom, left]])
        selected = set(viewer.layers.selection)
        marker = shapes_layer("marker", grid, [(box, outline.frame)], "polygon", "white", width=0.7)
        self._results.add(marker)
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
        views = self.findings.views
        shown, self.caption.value = views.get(self.view.value, View(()))
        self.caption.visible = bool(self.caption.value)
        for role in {role for view in views.values() for role in view.roles}:
            if (layer := self._results.layer(role)) is not None:
                layer.visible = role in shown
        if shown and (first := self._results.layer(shown[0])) is not None:
            self._tool.viewer.layers.selection.active = first

    def _add_outlines(self) -> None:
        if self.findings.waiting is not None:
            self._results.add(self.findings.waiting)
            self.findings.layers.append(self.findings.waiting)
            self.outlines_button.visible = False

    def _after_mending(self, action: Callable[[], str]) -> str:
        """Do something with the table, first measuring again if the labels were edited."""
        found = self.findings
        layer = self._results.layer(found.labels_role)
        if layer is None or is_untouched(layer):
            return action()
        data, grid = layer.data, found.grid
        if np.take(data.shape, grid.axes).tolist() != (grid.stop - grid.start).tolist():
            raise InputError(f"'{layer.name}' has a new shape. Measure it with Trace outlines.")

        def work(progress: Progress) -> Findings:
            progress(0.5, "Measuring your edits")
            return found.mended(as_ids(np.array(data).transpose(grid.axes).reshape(grid.shape)))

        def finish(mended: Findings) -> str:
            self.findings = mended
            if mended.waiting is not None:
                self._results.remove(lambda role: role == "outlines")
            for output in mended.layers:
                self._results.add(output)
            self._offer_outlines()
            return f"The table and the outlines include your edits. {action()}".rstrip()

        self._tool.start(work, finish)
        return ""

    def _offer_outlines(self) -> None:
        self.outlines_button.text = f"Add the {len(self.findings.outlines):,} outlines"
        self.outlines_button.visible = self.findings.waiting is not None

    def _show_table(self) -> str:
        viewer = self._tool.viewer
        outputs = sorted(self.findings.layers, key=lambda output: output.kind is not Shapes)
        roles = [o.role for o in outputs if "area" in o.content.get("features", ())]
        layers = [layer for role in roles if (layer := self._results.layer(role)) is not None]
        if not layers:
            return "To see the table, add the outlines or run again. Save table needs neither."
        viewer.layers.selection.active = layers[0]
        if isinstance(viewer, napari.Viewer):
            # The table is wide, and beside this widget it would leave no room for either.
            dock, _ = viewer.window.add_plugin_dock_widget(
                "napari", "Features table widget", area="bottom"
            )
            dock.show()
            dock.raise_()
        return ""

    def _save_table(self) -> str:
        name = show_file_dialog(
            FileDialogMode.OPTIONAL_FILE, "Save the table", "objects.csv", "Table (*.csv)"
        )
        if not name:
            return ""
        write_table(Path(name), self.findings.table)
        return f"Saved {Path(name).name}."
