"""napari's shapes CSV: a row per vertex, in (row, column). Ours adds further columns."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, count, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Points, join_rings, shape_rings
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import read_text
from napari_gestalt.io.outlines.about import NAMES, STEPS, about
from napari_gestalt.io.outlines.base import Item, OutlineSet
from napari_gestalt.io.tables import as_text

KIND = "a napari shapes CSV"
COLUMNS = ("index", "shape-type", "vertex-index", "axis-0", "axis-1")
SHAPE_TYPES = ("polygon", "rectangle", "ellipse", "line", "path")

BATCH = 2048
"""Rows that are parsed at once."""

DECIMAL_COMMA = re.compile(r'[;\t|"] *-?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,})) *[;\t|"\n]')
"""A cell whose comma cannot be one that groups thousands."""

Described = dict[float, tuple[int, dict[str, str]]]
"""For each shape's index, its first line and the cells there."""


def read(path: Path) -> Iterator[Item]:
    """One item per shape. A spreadsheet may have sorted the rows or changed the separator."""
    numbers, described = _parse(read_text(path))
    if not len(numbers):
        return
    numbers = numbers[np.lexsort((numbers[:, 1], numbers[:, 0]))]
    places = np.rint(numbers[:, 2:-2]).astype(int)
    steps = np.diff(np.c_[numbers[:, :2], places], axis=0) != 0
    if len(twice := numbers[1:][~steps[:, :2].any(axis=1), 0]):
        raise InputError(f"shape {twice[0]:g} has a vertex-index twice. Were files joined?")
    slanted = set(numbers[1:][~steps[:, 0] & steps[:, 2:].any(axis=1), 0])
    for start, stop in pairwise([0, *(np.flatnonzero(steps[:, 0]) + 1).tolist(), len(numbers)]):
        index, vertices = numbers[start, 0], numbers[start:stop, -2:]
        line, cells = described[index]
        if (kind := cells.get("shape-type", "").strip().lower()) not in SHAPE_TYPES:
            raise InputError(f"line {line} has the unknown shape-type {kind!r}.")
        time, *depth = places[start].tolist() or [0]
        yield Item(
            [] if index in slanted else shape_rings(vertices, kind),
            cells.get("label"),
            time,
            depth[0] if depth else None,
            file=_text(cells.get("file", "")),
            line=vertices if kind == "path" else None,
            about={name: cells.get(name, "").strip() for name in NAMES},
            class_name=_text(cells.get("class", "")),
        )


def _text(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[-=+@])", "", cell.strip())


def _parse(text: str) -> tuple[NDArray[np.float64], Described]:
    """Each row's index, vertex-index and coordinates; and each shape's description."""
    names, reader = _header(text)
    axes = sorted(name for name in names if name.startswith("axis-"))
    if len(axes) > 4:
        raise InputError(f"its shapes have {len(axes)} axes, and at most 4 are read.")
    columns = [names.index(name) for name in ("index", "vertex-index", *axes)]
    decimal = cache(lambda: DECIMAL_COMMA.search(text))
    batches, described, cut_short = [np.empty((0, len(columns)))], Described(), False
    for rows, lines in _batches(reader, len(names)):
        table = list(zip_longest(names, *rows, fillvalue=""))
        batches.append(np.column_stack([_numbers(table[at][1:], lines, decimal) for at in columns]))
        for index, at in zip(*np.unique(batches[-1][:, 0], return_index=True), strict=True):
            described.setdefault(index, (lines[at], dict(zip(names, rows[at], strict=False))))
        cut_short = bool(rows) and len(rows[-1]) < len(names) and not text.endswith("\n")
    for _, cells in described.values():
        commas = [name for name in STEPS if "," in cells.get(name, "") and decimal()]
        cells |= {name: cells[name].replace(",", ".") for name in commas}
    if cut_short:
        raise InputError(f"line {reader.line_num}, its last, is cut short.")
    numbers = np.concatenate(batches)
    if not np.isfinite(numbers).all():
        raise InputError("it holds a number that is NaN or infinite.")
    return numbers, described


def _batches(reader: Any, width: int) -> Iterator[tuple[list[list[str]], list[int]]]:
    """The rows that are not blank, and their lines."""
    while (first := reader.line_num + 1) and (rows := list(islice(reader, BATCH))):
        filled = list(map(str.strip, map("".join, rows)))
        rows, lines = list(compress(rows, filled)), list(compress(count(first), filled))
        for row, line in zip(rows, lines, strict=True):
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(f"line {line} has {len(row)} cells, not {width}.")
        yield rows, lines


def _numbers(cells: Sequence[str], lines: list[int], decimal: Callable[[], Any]) -> Points:
    """One column. `decimal` says whether the file has decimal commas."""
    if "," in "".join(cells) and decimal():
        cells = [cell.replace(",", ".") for cell in cells]
    left = iter(cells)
    try:
        return np.fromiter(map(float, left), float, len(cells))
    except ValueError as error:
        at = len(cells) - len(list(left)) - 1
        raise InputError(f"line {lines[at]} has {cells[at]!r}, not a number like 1.5.") from error


def _header(text: str) -> tuple[list[str], Any]:
    """The names of the columns, and a reader of the rows below them."""
    if separator := re.search(r"(?i)[,;\t|](?=[ \"]*axis-\d)", text):
        reader = csv.reader(io.StringIO(text), delimiter=separator[0])
        for row in reader:
            names = [cell.strip().lower() for cell in row]
            if set(COLUMNS) <= set(names):
                return names, reader
    raise InputError(f"this is not {KIND}, which has the columns {', '.join(COLUMNS)}.")


def encode(sets: Sequence[OutlineSet], suffix: str) -> Iterator[bytes]:
    """A polygon per outline, with its holes and pieces joined as napari draws them."""
    stacked = any(outline.frame for group in sets for outline in group.outlines)
    shared = [about(group) for group in sets]
    known = [name for name in NAMES if any(name in one for one in shared)]
    classed = any("class" in group.columns for group in sets)
    names = [*COLUMNS, *["axis-2"] * stacked, "label", "file", *["class"] * classed, *known]
    yield ",".join(names).encode() + b"\n"
    indices = count()
    for group, values in zip(sets, shared, strict=True):
        ending = "".join(f",{values.get(name, '')}" for name in known)
        for outline, class_name in zip(group.outlines, group.classes, strict=True):
            texts = ",".join(map(_quoted, [group.file, *[class_name] * classed]))
            points, frame = join_rings(outline), f"{outline.frame}," * stacked
            row = f"{next(indices)},polygon,%d,{frame}%.4f,%.4f,{outline.label},{texts}{ending}\n"
            numbers = np.c_[np.arange(len(points)), points].ravel().tolist()
            yield (row * len(points) % tuple(numbers)).encode()


def _quoted(text: str) -> str:
    """A cell for a row that is still to be filled in with `%`."""
    return '"' + as_text(text).replace('"', '""').replace("%", "%%") + '"'
