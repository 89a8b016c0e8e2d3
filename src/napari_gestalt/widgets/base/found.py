"""The objects that a run found: their outlines, their table and their layers."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.editing.set_aside import Selection
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.grid import CORNER, Grid
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.layers import alarm_layer, labels_layer, outlines_layer
from napari_gestalt.widgets.base.outputs import Output, SourceLayer, signature
from napari_gestalt.workflows.filters import Filter
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.table import object_table, outlines_in, with_visible_area
from napari_gestalt.workflows.tour import Stop

MOST_OUTLINES = 2000
"""Above this many, outlines take napari over a second to add, so they wait to be asked for."""


class ShowEntry(NamedTuple):
    """An entry of the Show menu: the roles of the layers that it shows, and how to read them."""

    roles: tuple[str, ...]
    caption: str = ""


Mark = tuple[int, int, bytes]


class Mendable(NamedTuple):
    """How clicks mend a result: what reads the image that was searched, and how that was done.

    `example` reads the image that corrections become examples of, if they do.
    """

    image: Work[Image]
    model: Model | None
    reading: Reading | None
    example: Work[Image] | None = None


@dataclass(eq=False)
class FoundObjects:
    """Objects found from one layer.

    Attributes
    ----------
    table
        A row per outline.
    views
        The Show menu.
    tour
        The objects from the worst to the best, each with what to say about it.
    reading, warning
        How the image was read, and why the result may be wrong as a whole.
    waiting
        The layer of outlines, if it is only added on request.
    labels, labels_role
        The labels that the table describes, and the layer in which the user may edit them.
    outlines_role, looks, signatures
        The same for the outlines: their layer, its style, and each one's shape in it.
    beside
        What else `measure` is given: the `image`, and any `nuclei`.
    aside
        The objects that the filter has left out.
    overlaps
        Whether the objects may share pixels.
    mendable, misses
        What clicks need, if they work here; and the likely misses, once they have been sought.
    """

    source: SourceLayer
    grid: Grid
    outlines: list[Outline]
    table: Table
    layers: list[Output] = field(default_factory=list)
    views: dict[str, ShowEntry] = field(default_factory=dict)
    tour: list[tuple[Outline, str]] = field(default_factory=list)
    message: str = ""
    reading: str = ""
    warning: str = ""
    waiting: Output | None = None
    labels: NDArray[np.uint32] | None = None
    labels_role: str = ""
    outlines_role: str = ""
    looks: dict[str, Any] = field(default_factory=dict)
    signatures: list[bytes] = field(default_factory=list)
    beside: dict[str, Any] = field(default_factory=dict)
    aside: Selection | None = None
    overlaps: bool = False
    mendable: Mendable | None = None
    misses: dict[Outline, Stop] | None = None

    @classmethod
    def measured(
        cls,
        source: SourceLayer,
        grid: Grid,
        outlines: list[Outline],
        known: Table,
        progress: Progress,
        **beside: Any,
    ) -> "FoundObjects":
        """Measure the outlines. If a workflow has made a table, those in it, with its columns."""
        progress(1, "Measuring")
        if known:
            outlines = outlines_in(known, outlines)
        found = cls(source, grid, outlines, {}, beside=beside)
        table = found.measure(outlines)
        keys = {name: table[name] for name in ("frame", "label") if name in table}
        found.table = keys | {name: known[name] for name in known if name != "frame"} | table
        found.table = with_visible_area(found.table)
        return found

    def measure(self, outlines: list[Outline]) -> Table:
        """Sizes and shapes in the layer's unit, and intensities."""
        grid = self.grid
        table = measure(outlines, affine=grid.to_units, **self.beside)
        table.pop("frame", None)
        table["unit"] = np.full(len(outlines), grid.unit)
        if len(grid.axes) == 2:
            return table
        return {"frame": grid.frame_numbers()[[outline.frame for outline in outlines]]} | table

    def saved_table(self) -> Table:
        """The table as the commands write it."""
        return object_table(
            self.source.file or self.source.name,
            self.outlines,
            self.table,
            affine=self.grid.to_units,
            unit=self.grid.unit,
            frames=self.table.get("frame"),
            **self.beside,
        )

    def filtered(self, wanted: Filter) -> "FoundObjects | None":
        """With the objects that pass, and the layers that change; or None if none does."""
        if self.labels is None or not (wanted or self.aside):
            return None
        every = Selection(self.outlines, self.table, self.labels)
        every = every.joined(self.aside) if self.aside else every
        keep = wanted.keeps(every.table)
        outlines, table, labels = every.only(keep)
        if outlines == self.outlines:
            return None
        found = replace(self, outlines=outlines, table=table, layers=[], waiting=None)
        found.aside = None if keep.all() else every.only(~keep)
        if "confidence" in self.views:
            found.add_confidence(labels)
        found.add_labels(self.labels_role, labels)
        found.add_outlines(self.outlines_role, **self.looks)
        found.plan_tour()
        return found

    def plan_tour(self) -> None:
        """Go from the likeliest mistake on: objects and misses. Painted ones need no visit."""
        confidence = self.table.get("confidence", np.zeros(0)).tolist()
        stops = [
            (1 - sure, outline, f"confidence {sure:.0%}")
            for outline, sure in zip(self.outlines, confidence, strict=False)
            if not np.isnan(sure)
        ]
        stops += [(miss.doubt, box, miss.reason) for box, miss in (self.misses or {}).items()]
        self.tour = [stop[1:] for stop in sorted(stops, key=lambda stop: -stop[0])]
        self.drop_stops()

    def drop_stops(self) -> None:
        """Leave out of the tour the objects that were edited, and the misses that were mended."""
        there, misses = set(map(mark_of, self.outlines)), self.misses or {}
        labels: Any = self.labels
        self.tour = [
            (one, remark)
            for one, remark in self.tour
            if (not labels[misses[one].point] if one in misses else mark_of(one) in there)
        ]

    def check_covered(self, layer: Layer) -> None:
        """Refuse a layer of the labels that no longer covers the pixels that the run did."""
        grid = self.grid
        corner = grid.array_place()["metadata"].get(CORNER)
        shape = np.take(layer.data.shape, grid.axes)
        if layer.metadata.get(CORNER) != corner or (shape != grid.stop - grid.start).any():
            raise InputError(f"'{layer.name}' covers other pixels. Measure it with Trace outlines.")

    def add_confidence(self, labels: NDArray[np.uint32]) -> None:
        """Add a hidden layer of the objects in the colours of their confidence."""
        alarm = 1 - self.table["confidence"]
        self.layers.append(self.alarm("confidence", labels, alarm, visible=False))

    def alarm(self, role: str, labels: NDArray[np.uint32], alarm: Any, **style: Any) -> Output:
        """A layer of the objects, coloured by a number from 0 to 1 for each row of the table."""
        return alarm_layer(role, self.grid, labels, self.table, alarm, **style)

    @property
    def left_out(self) -> NDArray[Any]:
        """The ids of the objects that the filter has left out."""
        return self.aside.table["label"] if self.aside else np.zeros(0, int)

    def add_labels(self, role: str, labels: NDArray[np.uint32]) -> None:
        """Add a Labels layer of the objects."""
        self.labels, self.labels_role = labels, role
        self.layers.append(labels_layer(role, self.grid, labels, self.table))

    def add_outlines(self, role: str = "outlines", **looks: Any) -> None:
        """Add a Shapes layer of the outlines, or keep it waiting if there are very many."""
        output = outlines_layer(role, self.grid, self.outlines, table=self.table, **looks)
        self.outlines_role, self.looks = role, looks
        self.signatures = [signature(vertices) for vertices in output.data]
        if len(self.outlines) > MOST_OUTLINES:
            self.waiting = output
        else:
            self.layers.append(output)


def mark_of(outline: Outline) -> Mark:
    """What is the same for an object as long as it is not edited."""
    return outline.frame, outline.label, signature(outline.points)
