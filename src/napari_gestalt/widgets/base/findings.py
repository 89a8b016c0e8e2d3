"""The objects that a run found: their outlines, their table and their layers."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.layers import labels_layer, outlines_layer
from napari_gestalt.widgets.base.outputs import Output
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.result import Table

MOST_OUTLINES = 2000
"""Above this many, outlines take napari over a second to add, so they wait to be asked for."""


class View(NamedTuple):
    """An entry of the Show menu: the roles of the layers that it shows, and how to read them."""

    roles: tuple[str, ...]
    caption: str = ""


@dataclass(eq=False)
class Findings:
    """Objects found from one layer.

    Attributes
    ----------
    table
        A row per outline.
    views
        The Show menu.
    tour
        The objects from the worst to the best, each with what to say about it.
    waiting
        The layer of outlines, if it is only added on request.
    labels, labels_role
        The labels that the table describes, and the layer in which the user may mend them.
    """

    source: str
    grid: Grid
    outlines: list[Outline]
    table: Table
    layers: list[Output] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)
    tour: list[tuple[Outline, str]] = field(default_factory=list)
    message: str = ""
    waiting: Output | None = None
    labels: NDArray[np.uint32] | None = None
    labels_role: str = ""

    @classmethod
    def measured(
        cls, source: str, grid: Grid, outlines: list[Outline], known: Table, progress: Progress
    ) -> "Findings":
        """Measure the outlines, and add the columns that a workflow already knows."""
        progress(1, "Measuring")
        table = _measure(grid, outlines)
        if known:
            ids = known["label"].tolist()
            frames = known["frame"].tolist() if "frame" in known else [0] * len(ids)
            row_of = {key: row for row, key in enumerate(zip(frames, ids, strict=True))}
            rows = [row_of[outline.frame, outline.label] for outline in outlines]
            keys = {name: table[name] for name in ("frame", "label") if name in table}
            table = keys | {name: known[name][rows] for name in known if name != "frame"} | table
        return cls(source, grid, outlines, table)

    def add_labels(self, role: str, labels: NDArray[np.uint32]) -> None:
        """Add a Labels layer of the objects."""
        self.labels, self.labels_role = labels, role
        self.layers.append(labels_layer(role, self.grid, labels, self.table))

    def add_outlines(self, *colour: Any, **options: Any) -> None:
        """Add a Shapes layer of the outlines, or keep it waiting if there are very many."""
        output = outlines_layer(
            "outlines", self.grid, self.outlines, *colour, table=self.table, **options
        )
        if len(self.outlines) > MOST_OUTLINES:
            self.waiting = output
        else:
            self.layers.append(output)

    def mended(self, labels: NDArray[np.uint32]) -> "Findings":
        """The objects as the user has left them, with new outlines as the only layer.

        One that was changed is measured again, and has no value in the workflow's columns.
        """
        assert self.labels is not None
        before, after = (a.reshape(-1, *labels.shape[-2:]) for a in (self.labels, labels))
        where = np.nonzero(before != after)
        changed = {
            (frame, id_)
            for planes in (before, after)
            for frame, id_ in np.unique([where[0], planes[where]], axis=1).T.tolist()
        }
        rows = [
            (outline, row)
            for row, outline in enumerate(self.outlines)
            if (outline.frame, outline.label) not in changed
        ]
        rows += [(o, -1) for o in trace_labels(labels) if (o.frame, o.label) in changed]
        rows.sort(key=lambda pair: (pair[0].frame, pair[0].label))
        outlines, old = [outline for outline, _ in rows], [row for _, row in rows]
        fresh = _measure(self.grid, outlines)
        table = {
            name: fresh[name] if name in fresh else np.append(values, np.nan)[old]
            for name, values in self.table.items()
        }
        mended = replace(
            self, outlines=outlines, table=table, layers=[], waiting=None, labels=labels
        )
        mended.add_outlines()
        return mended


def _measure(grid: Grid, outlines: list[Outline]) -> Table:
    table = measure(outlines, affine=grid.to_units)
    table.pop("frame", None)
    table["unit"] = np.full(len(outlines), grid.unit)
    if len(grid.axes) == 2:
        return table
    return {"frame": grid.frame_numbers()[[outline.frame for outline in outlines]]} | table
