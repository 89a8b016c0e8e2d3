"""The objects that a run found in 3D: their table and their layers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.contours.regions import relabel
from napari_gestalt.image import Image
from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.layers import alarm_layer
from napari_gestalt.widgets.base.outputs import Output, SourceLayer
from napari_gestalt.widgets.base.stacks import in_layer_units
from napari_gestalt.workflows.filters import Filter, rows_of, without_rows
from napari_gestalt.workflows.table import object_table


@dataclass(eq=False, kw_only=True)
class FoundVolumes(FoundObjects):
    """Its `outlines` only stand for the objects: each is a box in its object's middle slice.

    Attributes
    ----------
    volumes
        An image with the axes of the labels.
    every
        The labels and the table before filtering.
    """

    volumes: Image
    every: tuple[Labels, Table] | None = None

    @classmethod
    def of(
        cls,
        source: SourceLayer,
        grid: Grid,
        volumes: Image,
        labels: Labels,
        known: Table,
        progress: Progress,
        **beside: Any,
    ) -> "FoundVolumes":
        """Measure the labels. `known` has a workflow's columns, by volume and id."""
        progress(1, "Measuring")
        found = cls(source, grid, [], {}, beside=beside, volumes=volumes)
        found._measure(labels.reshape(grid.shape), known)
        return found

    def _measure(self, labels: Labels, known: Table) -> None:
        """An object that `known` lacks, as an edited one does, has NaN in its columns."""
        table = self._table_of(labels, {})
        rows = {key: row for row, key in enumerate(_keys(known))}
        origins = np.array([rows.get(key, len(rows)) for key in _keys(table)], int)
        carried = {
            name: np.append(values, np.nan)[origins] if len(rows) in origins else values[origins]
            for name, values in known.items()
            if name not in table
        }
        keys = {name: table[name] for name in ("frame", "label") if name in table}
        self.labels, self.table = labels, keys | carried | table
        del self.table["file"]
        self.outlines = _boxes(labels, self.volumes)

    def _table_of(self, labels: Labels, columns: Table) -> Table:
        grid, name = self.grid, self.source.file or self.source.name
        image = in_layer_units(replace(self.volumes, pixels=labels), grid)
        axes = {"frames": image.frames, "rulers": image.rulers}
        beside = {key: replace(one, **axes) for key, one in self.beside.items() if one is not None}
        return object_table(name, image, columns, affine=grid.to_units, unit=grid.unit, **beside)

    def saved_table(self) -> Table:
        assert self.labels is not None
        return self._table_of(self.labels, self.table)

    def with_labels(self, labels: Labels | None) -> "FoundVolumes | None":
        """The objects as the user has painted them, or None if nothing has changed."""
        assert self.labels is not None
        if labels is None or not (changed := labels != self.labels).any():
            return None
        touched = {
            (volume, label)
            for volume, frames in enumerate(self.volumes.volumes)
            for state in (labels, self.labels)
            for label in np.unique(state[frames][changed[frames]]).tolist()
        }
        found = replace(self, layers=[], every=None)
        if self.every is not None:
            aside, table = self.every
            aside = np.where(self.labels > 0, 0, aside)
            kept = np.array([key not in touched for key in _keys(table)], bool)
            whole = replace(found)
            whole._measure(np.where(labels > 0, labels, aside), rows_of(table, kept))
            found.every = np.asarray(whole.labels), whole.table
        kept = np.array([key not in touched for key in _keys(self.table)], bool)
        found._measure(labels, rows_of(self.table, kept))
        found.drop_stops()
        return found

    def filtered(self, wanted: Filter) -> "FoundVolumes | None":
        if self.labels is None or not (wanted or self.every):
            return None
        labels, table = self.every or (self.labels, self.table)
        keep = wanted.keeps(table)
        if _keys(kept := rows_of(table, keep)) == _keys(self.table):
            return None
        left = without_rows(labels, rows_of(table, ~keep), self.volumes)
        found = replace(self, table=kept, layers=[], every=None if keep.all() else (labels, table))
        found.outlines = _boxes(left, self.volumes)
        if "confidence" in self.views:
            found.add_confidence(left)
        found.add_labels(self.labels_role, left)
        found.plan_tour()
        return found

    @property
    def left_out(self) -> Any:
        """The ids of the objects that the filter has left out."""
        table, shown = self.every[1] if self.every else self.table, set(_keys(self.table))
        return table["label"][[key not in shown for key in _keys(table)]]

    def add_outlines(self, role: str = "outlines", **looks: Any) -> None:
        """Objects in 3D are shown as labels alone."""

    def alarm(self, role: str, labels: Labels, alarm: Any, **style: Any) -> Output:
        if "frame" not in self.table:
            return super().alarm(role, labels, alarm, **style)
        from skimage.util import map_array

        # Colours go by id, and each volume of a series has ids of its own.
        ids, numbered = self.table["label"].astype(np.uint32), np.zeros_like(labels)
        rows = np.arange(1, len(ids) + 1, dtype=np.uint32)
        for volume, frames in enumerate(self.volumes.volumes):
            here = self.table["frame"] == volume
            numbered[frames] = map_array(labels[frames], ids[here], rows[here])
        output = alarm_layer(
            role, self.grid, numbered, self.table | {"label": rows}, alarm, **style
        )
        output.content["features"]["label"] = ids
        return output


def _keys(table: Table) -> list[tuple[int, int]]:
    ids = table["label"].tolist()
    return list(
        zip(table["frame"].tolist() if "frame" in table else [0] * len(ids), ids, strict=True)
    )


def _boxes(labels: Labels, volumes: Image) -> list[Outline]:
    """For each object, by volume and id, a rectangle around it in its middle slice."""
    boxes = []
    for frames in volumes.volumes:
        numbered, ids = relabel(labels[frames])
        for label, (z, y, x) in zip(ids.tolist(), ndimage.find_objects(numbered), strict=True):
            corners = [[y.start, x.start], [y.stop, x.start], [y.stop, x.stop], [y.start, x.stop]]
            middle = int(frames[(z.start + z.stop - 1) // 2])
            boxes.append(Outline(label, np.array(corners) - 0.5, frame=middle))
    return boxes
