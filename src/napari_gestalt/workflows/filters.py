"""Keeping objects by their size, their confidence, and whether the image's border cuts them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Ints, Labels, Mask
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.tables import Table
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.whole import with_stretches_of


@dataclass(frozen=True)
class Filter:
    """Which objects to keep. The arguments are those of `filter_objects`."""

    min_size: float | None = None
    max_size: float | None = None
    min_confidence: float | None = None
    exclude_border: bool = False

    def __post_init__(self) -> None:
        least = real_number(self.min_size or 0, "The least size", 0, math.inf)
        if self.max_size is not None:
            real_number(self.max_size, "The greatest size", least, math.inf)
        real_number(self.min_confidence or 0, "The least confidence", 0, 1)

    def __bool__(self) -> bool:
        """Whether it could leave out anything."""
        limits = self.min_size, self.max_size is not None, self.min_confidence, self.exclude_border
        return any(limits)

    def keeps(self, table: Table) -> Mask:
        """Which rows pass. An edited object has no confidence, and passes that test."""
        size = table["volume" if "volume" in table else "area"]
        keep = (size >= (self.min_size or 0)) & ~(table["cut"] & self.exclude_border)
        if self.max_size is not None:
            keep &= size <= self.max_size
        if self.min_confidence:
            if "confidence" not in table:
                raise InputError("These objects have no confidence to filter by.")
            keep &= ~(table["confidence"] < self.min_confidence)
        return np.asarray(keep)


def filter_objects(
    objects: Any,
    spacing: ArrayLike | None = None,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    min_confidence: float | None = None,
    exclude_border: bool = False,
) -> Any:
    """Leave objects out of a result, or of a table from `measure`. The rest keep their ids.

    Parameters
    ----------
    spacing
        For a result, as in `measure`. Without it, areas are in pixels.
    min_size, max_size
        Limits of the area, or in 3D of the volume.
    min_confidence
        The least confidence that is kept, from 0 to 1.
    exclude_border
        Leave out the objects that the image's border cuts.

    Examples
    --------
    >>> table = measure([[0, 0, 0, 0, 2], [0, 1, 1, 0, 2], [0, 0, 0, 0, 0]])
    >>> filter_objects(table, exclude_border=True)["label"]
    array([1])
    """
    wanted = Filter(min_size, max_size, min_confidence, exclude_border)
    if isinstance(objects, dict):
        return rows_of(objects, wanted.keeps(objects))
    if not hasattr(objects, "table"):
        raise InputError("Filters take a workflow's result, or the table that `measure` gives.")
    return filtered(objects, wanted, measure(objects, spacing))


def filtered(result: Any, wanted: Filter, measured: Table) -> Segmentation:
    """A result with only the objects that pass, given a table of their sizes. It may be lazy."""
    keys, others = _keys(result.table), _keys(measured)
    order = np.argsort(others)
    keep = wanted.keeps(
        rows_of(measured, order[np.searchsorted(others[order], keys)]) | result.table
    )
    is_lazy, grid = not isinstance(result, Segmentation), result.grid
    whole = None if grid else result.contours if is_lazy else result.whole
    if whole is not None:
        gone = set(keys[~keep].tolist())
        whole = [one for one in whole if one.frame << 32 | one.label not in gone]
    table = rows_of(result.table, keep)
    if is_lazy:  # Its ids are unique over all frames.
        erase = partial(_without_ids, ids=result.table["label"][~keep])
        labels = result.labels.map_blocks(erase, meta=result.labels._meta)
        said = {"reading": result.reading, "warning": result.warning, "grid": grid}
        return with_stretches_of(result, Segmentation(labels, result.field, table, whole, **said))
    planes = result.labels.reshape(grid.shape) if grid else result.labels
    labels = without_rows(planes, rows_of(result.table, ~keep), grid)
    kept = replace(result, labels=labels.reshape(result.labels.shape), table=table, whole=whole)
    return with_stretches_of(result, kept)


def without_rows(labels: Labels, rows: Table, volumes: Image | None = None) -> Labels:
    """Labels without the objects of a table, whose `frame` counts planes or an image's volumes."""
    if "frame" not in rows or labels.ndim == 2:
        return _without_ids(labels, rows["label"])
    kept = labels.copy()
    for frame in np.unique(rows["frame"]):
        where = frame if volumes is None else volumes.volumes[frame]
        kept[where] = _without_ids(labels[where], rows["label"][rows["frame"] == frame])
    return kept


def rows_of(table: Table, which: Any) -> Table:
    """Some rows of a table."""
    return {name: column[which] for name, column in table.items()}


def _keys(table: Table) -> Ints:
    return np.asarray(table.get("frame", 0), np.int64) << 32 | table["label"].astype(np.int64)


def _without_ids(labels: Labels, ids: Any) -> Labels:
    return np.where(np.isin(labels, ids), 0, labels).astype(labels.dtype, copy=False)
