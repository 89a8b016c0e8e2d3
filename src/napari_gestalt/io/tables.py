"""Tables as CSV."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike, atomic, printable


def write_table(path: PathLike, table: Mapping[str, ArrayLike]) -> None:
    """Save columns of equal length as UTF-8 CSV. A missing number is an empty cell."""
    columns = [_cells(np.asarray(column)) for column in table.values()]
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns of a table must have the same length.")
    names = [as_text(name) for name in table]
    with atomic(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * risky + printable(text)


def _cells(column: Any) -> list[Any]:
    if column.dtype.kind == "f":
        return ["" if value != value else f"{value:.9g}" for value in column.tolist()]
    return [as_text(value) if isinstance(value, str) else value for value in column.tolist()]
