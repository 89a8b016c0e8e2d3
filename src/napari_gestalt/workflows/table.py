"""The table of objects that the shell and the widgets save."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.contours import Outline
from napari_gestalt.image import Image
from napari_gestalt.image.units import Ruler
from napari_gestalt.tables import Table
from napari_gestalt.workflows.measure import measure

LEADING = ("file", "frame", "label", "oddness", "reason")
"""The columns that come before the measurements, where a table has them."""


def object_table(
    file: str,
    objects: Any,
    columns: Table,
    *,
    affine: ArrayLike | None = None,
    unit: str = "",
    frames: ArrayLike | None = None,
    **options: Any,
) -> Table:
    """A row per object: its `file`, its measurements, further columns, and the `unit`.

    Lengths are in micrometres (`um`) if `unit` is a length, and else in pixels (`px`). Rows go by
    frame and id, or from the oddest down if `columns` has an `oddness`.

    Parameters
    ----------
    objects, options
        As in `measure`.
    columns
        What a workflow knows, such as `confidence`: for each outline in turn, or by frame and id.
    affine : (3, 3) array
        The map from (row, column) to the world, in `unit`.
    frames
        For a stack, each outline's frame.

    Examples
    --------
    >>> square = Outline(7, np.array([[0, 0], [4, 0], [4, 4], [0, 4]]) - 0.5)
    >>> table = object_table("a.tif", [square], {}, affine=np.diag([500, 500, 1]), unit="nm")
    >>> [table[name].item() for name in ("file", "label", "area", "unit")]
    ['a.tif', 7, 4.0, 'um']
    """
    micrometres = Ruler.of(1, unit).micrometres
    matrix = np.eye(3) if affine is None else np.asarray(affine, float)
    table = measure(objects, affine=np.diag([micrometres or 1] * 2 + [1]) @ matrix, **options)
    if frames is not None:
        table["frame"] = np.asarray(frames, int)
    if "centroid_z" in table and isinstance(objects, Image):
        table["centroid_z"] += _start(objects.ruler("Z"))
    return _saved(file, table, columns, "um" if micrometres else "px")


def table_on(grid: Image, file: str, objects: Any, columns: Table, **options: Any) -> Table:
    """The `object_table` of outlines or labels on an image, which calibrates them."""
    affine = np.diag([*(grid.spacing or (1.0, 1.0)), 1.0])
    if grid.spacing:
        affine[:2, 2] = [_start(grid.ruler(axis)) for axis in "YX"]
    if isinstance(objects, Sequence):
        options["frames"] = [outline.frame for outline in objects] if grid.frames else None
    elif not isinstance(objects, Image):
        objects = replace(grid, pixels=objects, valid=None)
    unit = "um" if grid.spacing else ""
    return object_table(file, objects, columns, affine=affine, unit=unit, **options)


def _start(ruler: Ruler) -> float:
    return ruler.start * ruler.micrometres / ruler.step


def with_visible_area(table: Table) -> Table:
    """A table of whole objects that overlap, with the part of each `area` that the labels show."""
    if "visible_pixels" not in table or "area" not in table:
        return table
    return table | {"visible_area": table["area"] * (1 - table["hidden_fraction"])}


def _saved(file: str, measured: Table, columns: Table, unit: str) -> Table:
    """The columns in their order. Those of a workflow follow the sizes and shapes."""
    count, names = len(measured["label"]), list(measured)
    table = {name: columns[name] for name in columns if name not in ("frame", "unit")} | measured
    table = with_visible_area(table) | {"file": np.full(count, file), "unit": np.full(count, unit)}
    order = np.lexsort([table[name] for name in ("label", "frame") if name in table])
    ordered = dict.fromkeys((*LEADING, *names[: names.index("cut") + 1], *table))
    return _oddest_first({name: table[name][order] for name in ordered if name in table})


def join_object_tables(tables: Sequence[Table]) -> Table:
    """The object tables of several images as one.

    A column that some lack is empty in their rows, but a plane beside a stack is frame 0.
    """
    columns = {name: column for table in tables for name, column in table.items()}
    order = dict.fromkeys(name for name in (*LEADING, *columns) if name in columns)
    joined = {}
    for name in sorted(order, key=lambda name: name == "unit"):
        missing = 0 if name == "frame" else "" if columns[name].dtype.kind == "U" else np.nan
        parts = [table.get(name, np.full(len(table["label"]), missing)) for table in tables]
        joined[name] = np.concatenate([part for part in parts if len(part)] or parts[:1])
    return _oddest_first(joined)


def outlines_in(table: Table, outlines: Sequence[Outline]) -> list[Outline]:
    """The outline of each row of a workflow's table, by its `frame` and `label`."""
    by_key = {(outline.frame, outline.label): outline for outline in outlines}
    frames = table.get("frame", np.zeros(len(table["label"]), int))
    return [by_key[key] for key in zip(frames.tolist(), table["label"].tolist(), strict=True)]


def _oddest_first(table: Table) -> Table:
    if "oddness" not in table:
        return table
    order = np.argsort(-table["oddness"], kind="stable")
    return {name: column[order] for name, column in table.items()}
