"""Tables as dictionaries of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]
"""Columns of equal length, by name."""


def join_tables(tables: Sequence[Table], column: str, keys: Sequence[Any]) -> Table:
    """The rows of all the tables, with a first column that holds each table's key."""
    counts = [_rows(table) for table in tables]
    filled = [table for table in tables if _rows(table)] or tables[:1]
    joined = {column: np.repeat(np.asarray(keys), counts)}
    for name in dict.fromkeys(name for table in filled for name in table):
        parts = [table.get(name, np.zeros(_rows(table), int)) for table in filled]
        joined[name] = np.concatenate(parts)
    return joined


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _rows(table: Table) -> int:
    return len(next(iter(table.values())))
