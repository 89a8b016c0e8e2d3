"""Measure any objects in every channel, and keep the table up to date while they are edited."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from magicgui.widgets import FloatSpinBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes
from qtpy.QtCore import QTimer

from napari_gestalt.arrays import Labels as Ids
from napari_gestalt.compute import Progress
from napari_gestalt.contours.labels import as_ids, as_labels
from napari_gestalt.image.units import Ruler
from napari_gestalt.io.samples import load_sample
from napari_gestalt.io.tables import write_table
from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.channel_choice import ChannelChoice
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    area_choice,
    button,
    column,
    image_choice,
    keep_image_with,
    objects_choice,
    row,
)
from napari_gestalt.widgets.base.filter_panel import FilterPanel
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.inputs import DrawnShapes, Pair, Pixels, image_on, objects_of
from napari_gestalt.widgets.base.layers import labels_layer
from napari_gestalt.widgets.base.outputs import SourceLayer, fingerprint, set_visible
from napari_gestalt.widgets.base.review import ask_path, open_table
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.stacks import as_stack, in_layer_units
from napari_gestalt.widgets.base.tool import Tool, lacks_objects
from napari_gestalt.wording import counted
from napari_gestalt.workflows.filters import rows_of, without_rows
from napari_gestalt.workflows.sheets import flattened
from napari_gestalt.workflows.table import object_table

ROLE = "measured"
SETTLE_MS = 500
"""Edits are measured once the brush has rested for this long."""


class Measured(NamedTuple):
    """A table whose `frame` counts those of `grid`, and the labels that it describes."""

    source: SourceLayer
    grid: Grid
    table: Table
    labels: Ids


class MeasureWidget(Tool):
    """`measure` on a Labels or Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(self.viewer, "Objects", "Labels or outlines from any tool.")
        self.image = image_choice(self.viewer, "The image whose channels are measured.")
        keep_image_with(self.objects, self.image)
        self.channels = ChannelChoice(self.viewer, self.image)
        self.channels.button.tooltip = "Tick the channels to measure."
        self.nuclei = self._further("Nuclei", "Also measure each cell's nucleus and cytoplasm.")
        self.ring = FloatSpinBox(
            max=1e4,
            step=1,
            label="Ring",
            tooltip="Also measure a ring this wide around each object, or around its nucleus.",
        )
        self.ring.native.setSpecialValueText("none")
        self.parents = self._further("Parents", "Add the id of the one that holds each object.")
        self.children = self._further("Children", "Add how many of these each object holds.")
        self.area, self.stack = area_choice(), StackChoice(self.viewer)
        self.filter = FilterPanel(lambda: self.attempt(self._show))
        self.table_button = button("Show table", "One row per object.", self._show_table)
        self.save_button = button(
            "Save table…", "Write the table as CSV.", lambda: self.attempt(self._save)
        )
        self._outcome = column(self.filter, row(self.table_button, self.save_button))
        self.lay_out(
            "Measure objects in every channel. The table follows your edits.",
            "Measure",
            [self.objects, self.image, self.channels, self.stack, self.nuclei, self.ring],
            advanced=[self.parents, self.children, self.area],
            results=[self._outcome],
        )
        self._outcome.visible = False
        self.measured: Measured | None = None
        self._watched: dict[Layer, int | None] = {}
        self.edits = QTimer(self.native)
        self.edits.setSingleShot(True)
        self.edits.timeout.connect(self._follow_edits)

    def _further(self, label: str, tooltip: str) -> LayerChoice:
        return LayerChoice(
            self.viewer, Labels, Shapes, none="none", eager=False, label=label, tooltip=tooltip
        )

    def obstacle(self) -> str:
        if self.objects.value is not None and self.objects.value is self.nuclei.value:
            return "Choose the cells as Objects, and another layer as Nuclei."
        return lacks_objects(self.objects.value)

    def refresh(self) -> None:
        super().refresh()
        self.stack.follow(self.objects.value, self.image.value, area=self.area.value)
        self.channels.follow(several=True)
        layers = [layer for layer in (self.image.value, self.objects.value) if layer is not None]
        calibrated = any(Ruler.of(1, layer.units[-1]).micrometres for layer in layers)
        self.ring.native.setSuffix(" µm" if calibrated else " px")

    @staticmethod
    def rehearse(progress: Progress) -> object:
        image, labels = load_sample("nuclei")
        return object_table("", labels, {}, image=image, progress=progress)

    def launch(self) -> None:
        self._measure(lambda: "")

    def _measure(self, then: Callable[[], str]) -> None:
        """Measure what the menus say. `then` does something with the table, and says what."""
        image = self.image.value
        pixels = None if image is None else self.channels.pixels_to_measure(ticked_only=True)
        pair = Pair(self.viewer, self.objects.value, image, self.area.value, pixels)
        menus = {"nuclei": self.nuclei, "parents": self.parents, "children": self.children}
        layers = {name: menu.value for name, menu in menus.items() if menu.value is not None}
        related = {name: objects_of(self.viewer, one, image) for name, one in layers.items()}
        grid, ring, volume = pair.grid, self.ring.value or None, self.stack.is_volume
        named = pair.source if pair.source.file or pixels is None else pixels.source
        self._watch([self.objects.value, *layers.values()])

        def work(progress: Progress) -> Measured:
            objects = _read(pair.objects, grid, volume, progress)
            options = {name: _read(one, grid, volume, progress) for name, one in related.items()}
            picture = None if pixels is None else _stack(pixels.image(grid, progress), grid, volume)
            options |= {"image": picture, "ring": ring, "progress": progress}
            options |= {"affine": grid.to_units, "unit": grid.unit}
            table = object_table(named.file or named.name, objects, {}, **options)
            if isinstance(objects, list):
                labels = flattened(objects, grid.shape)
            else:
                labels = as_ids(objects) if "volume" in table else as_labels(objects)
            return Measured(pair.source, grid, table, labels)

        def finish(measured: Measured) -> str:
            self.measured, self._outcome.visible = measured, True
            self.filter.fit(measured.table, "px" if "px" in measured.table["unit"][:1] else "µm")
            return f"{self._show()} {then()}".rstrip()

        self.start(work, finish)

    def table(self) -> Table:
        """The rows that pass the filter."""
        assert self.measured is not None
        _, grid, table, _ = self.measured
        table = rows_of(table, self.filter.wanted().keeps(table))
        if "frame" in table and "volume" not in table:
            table["frame"] = grid.frame_numbers()[table["frame"]]
        return table

    def _show(self) -> str:
        """Outline the objects that pass the filter, in a layer that holds their table."""
        if self.measured is None:
            return ""
        source, grid, table, labels = self.measured
        gone = rows_of(table, ~self.filter.wanted().keeps(table))
        volumes = as_stack(image_on(grid, labels), grid, True) if "volume" in table else None
        labels = without_rows(labels, gone, volumes)
        kept = self.table()
        shown = {name: column for name, column in kept.items() if name != "file"}
        selected = set(self.viewer.layers.selection)
        layer = self.results(source).add(labels_layer(ROLE, grid, labels, shown, opacity=1))
        layer.contour = 1
        set_visible(layer, True)
        self.viewer.layers.selection = selected  # The user may be in the middle of painting.
        self.filter.tell(len(gone["label"]))
        return f"Measured {counted(len(kept['label']), 'object')}."

    def _show_table(self) -> None:
        if self.measured is not None:
            self._show()
            open_table(self.viewer, self.results(self.measured.source).layer(ROLE))

    def _save(self) -> None:
        """Measure once more, since edits in the console send no event."""
        if self.measured is None or self.obstacle():
            return
        if path := ask_path("Save the table", f"{self.measured.source.name}.csv", "Table (*.csv)"):

            def save() -> str:
                write_table(path, self.table())
                return f"Saved {path.name}."

            self._measure(save)

    def _watch(self, layers: list[Layer]) -> None:
        for event in _events(self._watched):
            event.disconnect(self._edited)
        self._watched = {layer: fingerprint(layer) for layer in layers}
        for event in _events(self._watched):
            event.connect(self._edited)

    def _edited(self) -> None:
        self.edits.start(SETTLE_MS)

    def _follow_edits(self) -> None:
        if self.job is not None:
            self._edited()
        elif self.objects.value is next(iter(self._watched), None) and any(
            fingerprint(layer) != before for layer, before in self._watched.items()
        ):
            self.run()

    def _detach(self) -> None:
        self._watch([])
        super()._detach()


def _events(layers: Iterable[Layer]) -> list[Any]:
    """Those that may mean an edit. Undoing sends only `set_data`, as moving a slider does."""
    names = ("data", "set_data", "paint")
    return [layer.events[name] for layer in layers for name in names if name in layer.events]


def _read(objects: Pixels | DrawnShapes, grid: Grid, volume: bool, progress: Progress) -> Any:
    """Outlines where objects may overlap, and else labels with the grid's axes."""
    if isinstance(objects, DrawnShapes) or objects.has_more_planes(grid):
        return objects.outlines(grid, progress)
    return _stack(image_on(grid, objects.read(grid, progress)), grid, volume)


def _stack(image: Any, grid: Grid, volume: bool) -> Any:
    return in_layer_units(as_stack(image, grid, volume), grid)
