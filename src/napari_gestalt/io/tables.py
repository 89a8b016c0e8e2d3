"""Tables as CSV."""

import csv
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike, atomic, printable


def write_table(path: PathLike, table: Mapping[str, ArrayLike], *, checksum: bool = False) -> None:
    """Save columns of equal length as UTF-8 CSV. A missing number is an empty cell.

    `checksum` adds a last column of that name, by which `is_unedited` knows the table.
    """
    columns = [_cells(np.asarray(column)) for column in table.values()]
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns of a table must have the same length.")
    names = [as_text(name) for name in table]
    if checksum:
        names.append("checksum")
        columns.append([_checksum(names, zip(*columns, strict=True))] * len(columns[0]))
    with atomic(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))


def is_unedited(path: Path) -> bool:
    """Whether a table's cells are still those that its `checksum` column was made from."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            names, *rows = csv.reader(file)
    except (ValueError, csv.Error):
        return False
    expected = [_checksum(names, (row[:-1] for row in rows))]
    return names[-1:] == ["checksum"] and all(row[-1:] == expected for row in rows)


def _checksum(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    digest = hashlib.sha256(",".join(names).encode())
    for row in rows:
        digest.update(("\n" + ",".join(map(str, row))).encode())
    # The letter keeps a spreadsheet from taking it for a number.
    return "c" + digest.hexdigest()[:8]


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * risky + printable(text)


def _cells(column: Any) -> list[Any]:
    if column.dtype.kind == "f":
        return ["" if value != value else f"{value:.9g}" for value in column.tolist()]
    return [as_text(value) if isinstance(value, str) else value for value in column.tolist()]
