"""Test whether groups of objects differ in shape, and give new objects a group."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import show_file_dialog
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils import CyclicLabelColormap
from qtpy.QtCore import QRectF, QUrl
from qtpy.QtGui import QColor, QDesktopServices, QPainter
from qtpy.QtSvg import QSvgRenderer

from napari_gestalt.comparison import wording
from napari_gestalt.comparison.figures import COLOURS, telling_svg, term_svg
from napari_gestalt.comparison.inputs import objects_in, read_images
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import as_labels, trace_labels
from napari_gestalt.image.units import Ruler, Spacing
from napari_gestalt.io import OutlineSet, write_table
from napari_gestalt.io.samples import load_sample
from napari_gestalt.widgets.base.controls import (
    Remark,
    button,
    column,
    form,
    objects_choice,
    row,
    seed_box,
)
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.grid import Area, Grid
from napari_gestalt.widgets.base.group_table import GroupTable
from napari_gestalt.widgets.base.inputs import DrawnShapes, Pixels, objects_of
from napari_gestalt.widgets.base.layers import alarm_layer, labels_layer
from napari_gestalt.widgets.base.outputs import SOURCE, Output
from napari_gestalt.widgets.base.plots import INK, Picture
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.stack_choice import say_volume
from napari_gestalt.widgets.base.tool import Tool, lacks_objects
from napari_gestalt.wording import counted
from napari_gestalt.workflows.compare import Comparison, compare
from napari_gestalt.workflows.sheets import flattened

TELLING, PLOTS = 5, 1
"""Outlines of each group, and histograms, that the dock has room for. The page has more."""

Panel = tuple[str, str, str]
"""A caption, its colour, and the SVG under it."""


class Panels(Picture):
    """The page's pictures, from top to bottom."""

    LINE, WIDTH = 18, 300

    def __init__(self) -> None:
        super().__init__("Red marks the stretches of outline that speak most for a group.")
        self.panels: list[tuple[str, str, QSvgRenderer, float]] = []

    def display(self, panels: Sequence[Panel]) -> None:
        """Show these."""
        self.panels = []
        for caption, colour, svg in panels:
            drawing = QSvgRenderer(svg.encode())
            box = drawing.viewBoxF()
            self.panels.append((caption, colour, drawing, self.WIDTH * box.height() / box.width()))
        self._resize(round(sum(self.LINE + height for *_, height in self.panels)))

    def paint(self, painter: QPainter, width: int) -> None:
        top = 0.0
        for caption, colour, drawing, height in self.panels:
            painter.setPen(QColor(colour))
            painter.drawText(QRectF(0, top, width, self.LINE), caption)
            drawing.render(painter, QRectF(0, top + self.LINE, self.WIDTH, height))
            top += self.LINE + height


class LayerObjects:
    """A layer as one image of a group. It is noted on the GUI thread, and read in the job."""

    def __init__(self, viewer: ViewerModel, layer: Layer) -> None:
        self.objects: Pixels | DrawnShapes = objects_of(viewer, layer)
        self.grid: Grid = self.objects.grid.limited(viewer, Area.ALL)
        sides = np.linalg.norm(self.grid.to_units[:2, :2], axis=0)
        unit = Ruler.of(1, self.grid.unit).micrometres
        self.has_no_unit = unit is None and not np.allclose(sides, 1)
        """Whether it has a scale, but does not say in what."""
        self._is_volume = isinstance(self.objects, Pixels) and say_volume([layer])
        self.spacing: Spacing | None = None
        if unit or self.has_no_unit:
            self.spacing = sides[0] * (unit or 1), sides[1] * (unit or 1)

    def read(self, progress: Progress) -> list[OutlineSet]:
        """Its one image, in which an object in 3D counts once."""
        if not (self._is_volume and isinstance(self.objects, Pixels)):
            return [self.planes(progress)]
        labels = self.objects.stack(self.grid, True, progress)
        return [replace(objects_in(labels, self.objects.name, progress), spacing=self.spacing)]

    def planes(self, progress: Progress) -> OutlineSet:
        """The outlines in each of its planes."""
        outlines = self.objects.outlines(self.grid, progress)
        frames = tuple(("Q", size) for size in self.grid.shape[:-2])
        name, shape = self.objects.name, self.grid.shape
        return OutlineSet(outlines, name, shape, frames=frames, spacing=self.spacing)


class CompareWidget(Tool):
    """`compare` on layers and folders."""

    comparison: Comparison | None = None

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.groups, self.seed = GroupTable(self.viewer), seed_box("shuffles and folds")
        self.verdict, self.warning, self.panels = Remark(), Remark(warning=True), Panels()
        self.objects = objects_choice(self.viewer, "New objects", "Each is given a group.")
        self.classify_button = button(
            "Classify", "Colour each object by its group.", lambda: self.attempt(self._classify)
        )
        self.page_button = button(
            "Save page…",
            "The whole report, with samples of each group's prior. It opens in your browser.",
            lambda: self.attempt(self._save_page),
        )
        self.table_button = button(
            "Save differences…",
            "A row for each law and scale, as CSV.",
            lambda: self.attempt(self._save_table),
        )
        self.review = Review(self, tour="Least sure")
        self._after = column(
            row(self.page_button, self.table_button),
            self.panels,
            form([self.objects]),
            self.classify_button,
            self.review,
        )
        self.lay_out(
            "Did the shapes change, and how? Put the images of each condition in one group.",
            "Compare",
            [],
            advanced=[self.seed],
            results=[self.verdict, self.warning, self._after],
            wide=[self.groups],
        )
        self.groups.changed.connect(self.refresh)

    def refresh(self) -> None:
        self.groups.follow_layers()
        self.objects.reset_choices()
        self._after.visible = self.comparison is not None
        super().refresh()

    def obstacle(self) -> str:
        if len({member.group for member in self.groups.members}) < 2:
            return "Two groups are needed. Open labels or outlines, or add a folder, and name them."
        return ""

    @staticmethod
    def rehearse(progress: Progress) -> object:
        outlines = trace_labels(as_labels(load_sample("nuclei")[1]))
        return compare({"one": outlines[:20], "other": outlines[20:40]}, progress=progress)

    def launch(self) -> None:
        members, seed = self.groups.members, self.seed.value
        sources = [
            one if isinstance(one, Path) else LayerObjects(self.viewer, one) for one, *_ in members
        ]
        unitless = any(isinstance(one, LayerObjects) and one.has_no_unit for one in sources)

        def work(progress: Progress) -> tuple[Comparison, list[Panel]]:
            groups: dict[str, list[OutlineSet]] = defaultdict(list)
            wells: dict[str, list[str]] = defaultdict(list)
            for index, ((_, group, well), one) in enumerate(zip(members, sources, strict=True)):
                report = within(
                    progress, 0.3 * index / len(members), 0.3 * (index + 1) / len(members)
                )
                images = (
                    read_images(one, None, report) if isinstance(one, Path) else one.read(report)
                )
                groups[group] += images
                wells[group] += [well or f"{index + 1}: {image.file}" for image in images]
            units = wells if any(member.well for member in members) else None
            found = compare(groups, units=units, seed=seed, progress=within(progress, 0.3, 1))
            if unitless and found.size:
                found = replace(found, area_unit="the layers' units")
            return found, _panels(found)

        self.start(work, self._show)

    def _show(self, result: tuple[Comparison, list[Panel]]) -> str:
        found, panels = result
        self.comparison = found
        self.verdict.tell("\n\n".join(wording.summary(found, 1)))
        self.warning.tell("\n\n".join(found.warnings))
        self.panels.display(panels)
        self.review.native.setVisible(False)
        design = found.design
        left = int(design.cut.sum() + design.specks.sum())
        without = f", without {left:,} that are cut by the border or are specks" * bool(left)
        return f"Compared {counted(len(design.groups), 'object')}{without}."

    def _classify(self) -> str:
        self.objects.reset_choices()
        found, layer = self.comparison, self.objects.value
        if found is None or lacks_objects(layer):
            return lacks_objects(layer)
        given = LayerObjects(self.viewer, layer)
        self.start(lambda progress: _classified(found, given, progress), self.review.present)
        return ""

    def _save_page(self) -> None:
        def write(found: Comparison, path: Path, progress: Progress) -> None:
            found.write_page(path, progress=progress)

        self._save("comparison.html", "Page (*.html)", write)

    def _save_table(self) -> None:
        self._save(
            "comparison.csv", "Table (*.csv)", lambda found, path, _: write_table(path, found.table)
        )

    def _save(
        self, offer: str, kind: str, write: Callable[[Comparison, Path, Progress], None]
    ) -> None:
        found = self.comparison
        name = show_file_dialog(FileDialogMode.OPTIONAL_FILE, "Save the comparison", offer, kind)
        if found is None or not name:
            return
        path = Path(name).absolute()

        def finish(_: None) -> str:
            if path.suffix == ".html":
                QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
            return f"Saved {path.name}."

        self.start(lambda progress: write(found, path, progress), finish)


def _panels(found: Comparison) -> list[Panel]:
    panels = [
        (f"The most telling of {name}", COLOURS[group], str(telling_svg(found, group, TELLING)))
        for group, name in enumerate(found.names)
    ]
    rows = wording.leading_rows(found.differences, PLOTS)
    return panels + [
        (wording.row_title(found.differences, i), INK, term_svg(found, i)) for i in rows
    ]


def _classified(found: Comparison, given: LayerObjects, progress: Progress) -> FoundObjects:
    image, grid, source = given.planes(progress), given.grid, given.objects
    table = found.classify_table(image, progress=progress)
    known = {name: one for name, one in table.items() if name not in ("file", "cut")}
    result = FoundObjects.measured(source.source, grid, image.outlines, known, progress)
    if isinstance(source, Pixels):
        labels = source.labels(grid, progress)
    else:
        labels = flattened(image.outlines, grid.shape)
    sure, guess = found.chances_in(table).max(axis=1), 1 / len(found.names)
    result.layers = [
        _groups_layer(found, grid, found.painted(labels, table)),
        alarm_layer("chances", grid, labels, result.table, (1 - sure) / (1 - guess)),
    ]
    result.views = {
        "groups": ShowEntry(("groups",), "Each object has its group's colour, as named above."),
        "chances": ShowEntry(("chances",), "Blue is sure, and red is a guess."),
        "your objects": ShowEntry((SOURCE,)),
    }
    result.tour = [
        (image.outlines[i], f"{table['taken_for'][i]} with a chance of {sure[i]:.2f}")
        for i in np.argsort(sure, kind="stable").tolist()
        if not table["cut"][i]
    ]
    counts = (f"{np.sum(table['taken_for'] == name):,} {name}" for name in found.names)
    cut = int(table["cut"].sum())
    result.message = f"Taken for: {', '.join(counts)}."
    result.message += f" The border cuts {cut:,} more, which get no group." * bool(cut)
    if source.name in found.design.objects.table["file"]:
        result.warning = "These objects were among the examples, so they are told too well."
    return result


def _groups_layer(found: Comparison, grid: Grid, numbers: np.ndarray) -> Output:
    names = {"label": np.arange(len(found.names)) + 1, "group": np.array(found.names)}
    output = labels_layer("groups", grid, numbers, names, opacity=0.8)
    output.content["colormap"] = CyclicLabelColormap(["transparent", *COLOURS])
    return output
