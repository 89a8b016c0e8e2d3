"""Tables as dictionaries of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]
"""Columns of equal length, by name."""


def join_tables(tables: Sequence[Table], column: str, keys: Sequence[Any]) -> Table:
    """The rows of all the tables, with a first column that holds each table's key."""
    counts = [len(table["label"]) for table in tables]
    filled = [table for table in tables if len(table["label"])] or tables[:1]
    joined = {column: np.repeat(np.asarray(keys), counts)}
    for name in dict.fromkeys(name for table in filled for name in table):
        parts = [table.get(name, np.zeros(len(table["label"]), int)) for table in filled]
        joined[name] = np.concatenate(parts)
    return joined
