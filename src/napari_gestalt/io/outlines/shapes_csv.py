"""napari's shapes CSV: a row per vertex, in (row, column). Ours adds `label` and `file`."""

import csv
import io
import re
from array import array
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import join_rings, shape_rings
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import read_text
from napari_gestalt.io.outlines.drawing import Drawing, Item
from napari_gestalt.io.tables import as_text

KIND = "a napari shapes CSV"
COLUMNS = ("index", "shape-type", "vertex-index", "axis-0", "axis-1")
SHAPE_TYPES = ("polygon", "rectangle", "ellipse", "line", "path")


def read(path: Path) -> Iterator[Item]:
    """One item per shape. A spreadsheet may have sorted the rows or changed the separator."""
    numbers, described = _parse(read_text(path))
    if not len(numbers):
        return
    numbers = numbers[np.lexsort((numbers[:, 1], numbers[:, 0]))]
    for rows in np.split(numbers, np.flatnonzero(np.diff(numbers[:, 0])) + 1):
        line, cells = described[rows[0, 0]]
        kind, vertices = cells["shape-type"].strip().lower(), rows[:, -2:]
        if kind not in SHAPE_TYPES:
            raise InputError(f"line {line} has the unknown shape-type {kind!r}.")
        if not np.diff(rows[:, 1]).all():
            raise InputError(f"shape {rows[0, 0]:g} has a vertex-index twice. Were files joined?")
        plane = np.rint(rows[:, 2:-2]).astype(int)
        time, depth = [*plane[0].tolist(), 0, 0][:2]
        rings = shape_rings(vertices, kind) if (plane == plane[0]).all() else []
        file = re.sub(r"^'(?=\s*[-=+@])", "", cells.get("file", "").strip())
        open_path = vertices if kind == "path" else None
        yield Item(rings, cells.get("label"), time, depth, file, line=open_path)


def _parse(text: str) -> tuple[NDArray[np.float64], dict[float, tuple[int, dict[str, str]]]]:
    """Each row's index, vertex-index and coordinates; and each shape's first line and its cells."""
    names, reader = _header(text)
    axes = sorted(name for name in names if name.startswith("axis-"))
    if len(axes) > 4:
        raise InputError(f"its shapes have {len(axes)} axes, and at most 4 are read.")
    pick = itemgetter(*map(names.index, ("index", "vertex-index", *axes)))
    # A comma is a decimal mark unless it could just as well group thousands in every cell.
    decimal = re.search(r'[;\t|"] *-?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,})) *[;\t|"\n]', text)
    number = (lambda cell: float(cell.replace(",", "."))) if decimal else float
    numbers, described = array("d"), {}
    for row in reader:
        try:
            values = tuple(map(number, pick(row)))
        except (IndexError, ValueError) as error:
            if "".join(row).strip():
                cause = "too few cells" if isinstance(error, IndexError) else error
                raise InputError(
                    f"line {reader.line_num} needs numbers like 1234.5 ({cause})."
                ) from error
            continue
        if len(row) > len(names) and "".join(row[len(names) :]).strip():
            raise InputError(f"line {reader.line_num} has {len(row)} cells, not {len(names)}.")
        if values[0] not in described:
            described[values[0]] = reader.line_num, dict(zip(names, row, strict=False))
        numbers.extend(values)
    if not np.isfinite(numbers).all():
        raise InputError("it holds a number that is NaN or infinite.")
    return np.reshape(numbers, (-1, 2 + len(axes))), described


def _header(text: str) -> tuple[list[str], Any]:
    """The names of the columns, and a reader of the rows below them."""
    if separator := re.search(r"(?i)[,;\t|](?=[ \"]*axis-\d)", text):
        reader = csv.reader(io.StringIO(text), delimiter=separator[0])
        for row in reader:
            names = [cell.strip().lower() for cell in row]
            if set(COLUMNS) <= set(names):
                return names, reader
    raise InputError(f"this is not {KIND}, which has the columns {', '.join(COLUMNS)}.")


def write(path: Path, drawings: Sequence[Drawing], suffix: str) -> None:
    """A polygon per outline, with its holes and pieces joined as napari draws them."""
    stacked = any(outline.frame for drawing in drawings for outline in drawing.outlines)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join([*COLUMNS, *["axis-2"] * stacked, "label", "file"]) + "\n")
        index = 0
        for drawing in drawings:
            name = as_text(drawing.file).replace('"', '""').replace("%", "%%")
            for outline in drawing.outlines:
                points = join_rings(outline)
                frame = f"{outline.frame}," * stacked
                row = f'{index},polygon,%d,{frame}%.4f,%.4f,{outline.label},"{name}"\n'
                values = np.c_[np.arange(len(points)), points].ravel().tolist()
                file.write(row * len(points) % tuple(values))
                index += 1


def is_ours(path: Path) -> bool:
    """Whether `write` made the file."""
    with path.open("rb") as file:
        line = file.readline(100)
    return line.startswith(",".join(COLUMNS).encode()) and line.endswith(b",label,file\n")
