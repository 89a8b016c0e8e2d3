"""Checks of the numbers and lists that callers pass."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import TypeVar

from napari_gestalt.errors import InputError

T = TypeVar("T")


def whole_number(value: object, name: str, low: int, high: float = math.inf) -> int:
    """An integer from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        limit = "up" if high == math.inf else f"to {high:,}"
        raise InputError(f"{name} must be a whole number from {low} {limit}, not {value!r}.")
    return int(value)


def real_number(value: object, name: str, low: float, high: float) -> float:
    """A number from `low` to `high`."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def as_list(items: Iterable[T], name: str) -> list[T]:
    """The items of any collection."""
    if not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list, not one {type(items).__name__}.")
    return list(items)
