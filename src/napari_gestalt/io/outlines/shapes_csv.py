"""napari's shapes CSV: a row per vertex, in (row, column). Ours adds `label` and `file`."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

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
    names, rows = _table(read_text(path))
    axes = sorted(name for name in names if name.startswith("axis-"))
    if len(axes) > 4:
        raise InputError(f"its shapes have {len(axes)} axes, and at most 4 are read.")
    numeric = [names.index(name) for name in ("index", "vertex-index", *axes)]
    numbers = _numbers([[row[column] for _, row in rows] for column in numeric], rows)
    shapes = defaultdict(list)
    order = np.lexsort((numbers[:, 1], numbers[:, 0]))
    for place, index in zip(order.tolist(), numbers[order, 0].tolist(), strict=True):
        shapes[index].append(place)
    for index, places in shapes.items():
        line, row = rows[places[0]]
        cells = {name: cell.strip() for name, cell in zip(names, row, strict=False)}
        kind, vertices = cells["shape-type"].lower(), numbers[places, 2:]
        if kind not in SHAPE_TYPES:
            raise InputError(f"line {line} has the unknown shape-type {kind!r}.")
        if (np.diff(numbers[places, 1]) == 0).any():
            raise InputError(f"shape {index:g} has a vertex-index twice. Were two files joined?")
        plane = np.rint(vertices[:, :-2]).astype(int)
        time, depth = [*plane[0].tolist(), 0, 0][:2]
        rings = shape_rings(vertices[:, -2:], kind) if (plane == plane[0]).all() else []
        file = re.sub(r"^'(?=\s*[-=+@])", "", cells.get("file", ""))
        open_path = vertices[:, -2:] if kind == "path" else None
        yield Item(rings, cells.get("label"), time, depth, file, line=open_path)


def _table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The names of the columns, and each row that is not empty with its line number."""
    header = re.search(r"(?i)[,;\t|](?=[ \"]*axis-\d)", text)
    reader = csv.reader(io.StringIO(text), delimiter=header[0] if header else ",")
    for row in reader if header else ():
        names = [cell.strip().lower() for cell in row]
        if set(COLUMNS) <= set(names):
            rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
            needed = max(i for i, n in enumerate(names) if n in COLUMNS or n.startswith("axis-"))
            for line, row in rows:
                if len(row) <= needed or "".join(row[len(names) :]).strip():
                    raise InputError(f"line {line} has {len(row)} cells, not {len(names)}.")
            return names, rows
    raise InputError(f"this is not {KIND}, which has the columns {', '.join(COLUMNS)}.")


def _numbers(columns: list[list[str]], rows: list[tuple[int, list[str]]]) -> np.ndarray:
    try:
        return np.array(columns, float).T
    except ValueError:
        pass
    # A comma is a decimal mark unless it could also group thousands in every such cell.
    commas = [cell.strip() for column in columns for cell in column if "," in cell]
    decimal = not all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell) for cell in commas)
    numbers = np.empty((len(rows), len(columns)))
    for place, column in enumerate(columns):
        for index, cell in enumerate(column):
            try:
                numbers[index, place] = float(cell.replace(",", ".") if decimal else cell)
            except ValueError as error:
                raise InputError(
                    f"line {rows[index][0]} has {cell!r} in place of a number such as 1234.5."
                ) from error
    return numbers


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
