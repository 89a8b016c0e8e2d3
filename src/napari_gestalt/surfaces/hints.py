"""Points that a user has fixed as figure or as ground."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt.errors import InputError

MOST_HINTS = 10_000
"""Each takes a few hundredths of a second. With more objects than that, `learn` from some."""


class Hint(NamedTuple):
    """A point fixed as figure or as ground.

    For `segment`, a figure hint lies in an object of its own, and a ground hint in none.

    For `figure_ground`: on the backdrop, figure asks for a surface there and ground forbids one.
    On an inducer, they ask for or forbid a surface in front of its ink. On ink, figure puts that
    ink in front, just as it looks, and ground makes it part of the backdrop.

    Attributes
    ----------
    frame
        The plane of a series or the slice of a volume; a tuple, such as (t, z), where there are
        several such axes. `segment` needs it for a stack. Without it, `figure_ground` takes the
        hint for every plane.
    """

    row: float
    column: float
    figure: bool = True
    frame: int | tuple[int, ...] | None = None


def as_hints(hints: Any, plane: tuple[int, ...], frames: Sequence[int] = ()) -> list[Hint]:
    """Checked hints on planes of this shape, with each `frame` as one number.

    `frames` holds the length of each further axis.

    Examples
    --------
    >>> as_hints([(3, 4, False, (1, 2))], (8, 8), (2, 5))
    [Hint(row=3.0, column=4.0, figure=False, frame=7)]
    """
    hints = () if hints is None else hints
    if isinstance(hints, Hint) or not isinstance(hints, Iterable):
        raise InputError(f"hints must be a list, not one {type(hints).__name__}.")
    if len(some := list(islice(hints, MOST_HINTS + 1))) > MOST_HINTS:
        raise InputError(
            f"There are over {MOST_HINTS:,} hints, which is the limit. To mend so many objects, "
            "`learn` a model from some of them."
        )
    return [_checked(hint, plane, frames) for hint in some]


def _checked(hint: Any, plane: tuple[int, ...], frames: Sequence[int]) -> Hint:
    try:
        row, column, figure, frame = Hint(*hint)
        place = np.array([float(row), float(column)])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"hints is a list of (row, column, figure), not of {hint!r}.") from error
    if np.ndim(figure) or figure not in (True, False):
        raise InputError(f"A hint's `figure` is True or False, not {figure!r}.")
    if not ((place >= -0.5) & (place <= np.subtract(plane, 0.5))).all():
        raise InputError(f"The hint at ({row}, {column}) lies outside the image of shape {plane}.")
    row, column = place.clip(0, np.subtract(plane, 1)).tolist()
    return Hint(row, column, bool(figure), None if frame is None else _frame(frame, frames))


def _frame(frame: Any, frames: Sequence[int]) -> int:
    try:
        if np.ndim(frame):
            return int(np.ravel_multi_index(tuple(frame), tuple(frames)))
        return int(np.ravel_multi_index((frame,), (math.prod(frames),)))
    except (TypeError, ValueError) as error:
        sizes = " x ".join(map(str, frames or [1]))
        raise InputError(
            f"A hint lies in frame {frame!r}, but the image has {sizes}, counted from 0."
        ) from error
