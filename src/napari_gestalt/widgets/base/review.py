"""What follows any run that finds objects: their table, and a tour of the worst ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import napari
import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, show_file_dialog
from napari.layers import Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.io.tables import write_table
from napari_gestalt.widgets.base.controls import Text, button, column, form, row
from napari_gestalt.widgets.base.grid import Grid, apply
from napari_gestalt.widgets.base.layers import YELLOW, outlines_layer, shapes_layer
from napari_gestalt.widgets.base.outputs import Output
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.result import Table

MOST_OUTLINES = 2000
"""Above this many, outlines take napari over a second to add, so they wait to be asked for."""

CLOSE_UP = 5
"""The view's shorter side, in lengths of the object that the tour shows."""


class View(NamedTuple):
    """An entry of the Show menu: the roles of the layers that it shows, and how to read them."""

    roles: tuple[str, ...]
    caption: str = ""


@dataclass(eq=False)
class Findings:
    """Objects found from one layer, and the layers that show them.

    Attributes
    ----------
    table
        A row per outline.
    views
        The Show menu.
    tour
        Rows from the worst object to the best, each with what to say about it.
    """

    source: str
    grid: Grid
    outlines: list[Outline]
    table: Table
    layers: list[Output] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)
    tour: list[tuple[int, str]] = field(default_factory=list)
    message: str = ""
    waiting: Output | None = None

    @classmethod
    def measured(
        cls, source: str, grid: Grid, outlines: list[Outline], known: Table, progress: Progress
    ) -> "Findings":
        """Measure the outlines, and add the columns that a workflow already knows."""
        progress(1, "Measuring")
        frames = np.array([outline.frame for outline in outlines], np.int64)
        table = measure(outlines, affine=grid.to_units)
        table["unit"] = np.full(len(outlines), grid.unit)
        if known:
            ids = known["label"].tolist()
            keys = zip(known["frame"].tolist() if "frame" in known else [0] * len(ids), ids)  # noqa: B905
            row_of = {key: row for row, key in enumerate(keys)}
            rows = [row_of[outline.frame, outline.label] for outline in outlines]
            table = {name: values[rows] for name, values in known.items()} | table
        table.pop("frame", None)
        if len(grid.axes) > 2:
            table = {"frame": grid.frame_numbers()[frames]} | table
        return cls(source, grid, outlines, table)

    def add_outlines(self, colour: Any = YELLOW, **options: Any) -> None:
        """Add a Shapes layer of the outlines, or keep it waiting if there are very many."""
        output = outlines_layer(
            "outlines", self.grid, self.outlines, colour, table=self.table, **options
        )
        if len(self.outlines) > MOST_OUTLINES:
            self.waiting = output
        else:
            self.layers.append(output)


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
        self.table_button = button("Show table", "One row per object.", self._show_table)
        self.save_button = button(
            "Save table…", "Write the table as CSV.", lambda: tool.attempt(self._save_table)
        )
        self.caption = Text(dim=True)
        self._menu = column(form([self.view]), self.caption)
        tables = row(self.table_button, self.save_button)
        self.extend([self._menu, self.outlines_button, self._tour, tables])

    def present(self, findings: Findings) -> Iterator[str]:
        """Add the layers one by one, offer the rest, and end with the message for the user."""
        results = self._tool.results(findings.source)
        results.keep_only({output.role for output in findings.layers})
        for output in findings.layers:
            results.add(output)
            yield "Adding layers…"
        self.findings, self._results, self._position = findings, results, -1
        self._views = list(findings.views)
        self.view.reset_choices()
        self._show_view()
        self.native.setVisible(True)
        self._menu.visible = len(self._views) > 1
        self.outlines_button.text = f"Add the {len(findings.outlines):,} outlines"
        self.outlines_button.visible = findings.waiting is not None
        self._tour.visible = bool(findings.tour)
        self.note.visible = self.back.enabled = False
        self.forth.enabled = True
        yield findings.message

    def step(self, by: int) -> None:
        """Move along the tour, and put that object in the middle of the view."""
        findings, viewer = self.findings, self._tool.viewer
        self._position = int(np.clip(self._position + by, 0, len(findings.tour) - 1))
        index, remark = findings.tour[self._position]
        outline, grid = findings.outlines[index], findings.grid
        self.note.value = (
            f"{self._position + 1:,} of {len(findings.tour):,}: label {outline.label}, {remark}"
        )
        self.note.visible = True
        self.back.enabled = self._position > 0
        self.forth.enabled = self._position < len(findings.tour) - 1

        points = np.concatenate(outline.rings)
        (top, left), (bottom, right) = points.min(axis=0) - 4, points.max(axis=0) + 4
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
            self.outlines_button.visible = False

    def _show_table(self) -> None:
        viewer = self._tool.viewer
        outputs = sorted(self.findings.layers, key=lambda output: output.kind is Shapes)
        roles = [output.role for output in outputs if output.content.get("features")]
        layers = [layer for role in roles if (layer := self._results.layer(role)) is not None]
        if not layers:
            self._tool.say("No layer of this result is in the viewer. Save table still works.")
        elif isinstance(viewer, napari.Viewer):
            viewer.layers.selection.active = layers[0]
            dock, _ = viewer.window.add_plugin_dock_widget("napari", "Features table widget")
            dock.show()
            dock.raise_()

    def _save_table(self) -> str:
        name = show_file_dialog(
            FileDialogMode.OPTIONAL_FILE, "Save the table", "objects.csv", "Table (*.csv)"
        )
        if not name:
            return ""
        write_table(Path(name), self.findings.table)
        return f"Saved {Path(name).name}."
