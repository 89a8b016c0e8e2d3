"""Working on a stack plane by plane, and joining the results."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.errors import InputError
from napari_gestalt.tables import join_tables
from napari_gestalt.workflows.result import Segmentation

S = TypeVar("S", bound=Segmentation)


def by_plane(function: Callable[..., S], *stacks: Any, progress: Progress = silent) -> S:
    """Call `function(*planes, progress=...)` on a plane, or on each plane of a stack.

    The first of `stacks` says which; the others match it or are None. A stack's results are
    joined: arrays are stacked, the table gains a `frame` column, and outlines get their frame.
    Further fields of a subclass are concatenated if they are lists or tuples.
    """
    first = stacks[0]
    for other in stacks[1:]:
        if other is not None and other.shape != first.shape:
            raise InputError(f"The shapes {first.shape} and {other.shape} must be the same.")

    def one(frame: int, progress: Progress) -> S:
        planes = (s if s is None or first.ndim == 2 else s[frame] for s in stacks)
        return function(*planes, progress=progress)

    return by_frame(one, first.shape, progress)


def by_frame(
    function: Callable[[int, Progress], S], shape: tuple[int, ...], progress: Progress
) -> S:
    """`by_plane`, for a function that is told the frame's index and reads it for itself."""
    if len(shape) == 2:
        return function(0, progress)
    results = []
    for frame in range(shape[0]):
        step = within(progress, frame / shape[0], (frame + 1) / shape[0])
        step(0, f"Plane {frame + 1} of {shape[0]}")
        results.append(function(frame, step))
    names = [field.name for field in fields(results[0])]
    return replace(results[0], **{n: _join([getattr(r, n) for r in results]) for n in names})


def _join(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.stack(parts)
    if isinstance(parts[0], dict):
        return join_tables(parts, "frame", range(len(parts)))
    if isinstance(parts[0], list | tuple):
        return type(parts[0])(
            replace(item, frame=frame) if hasattr(item, "frame") else item
            for frame, part in enumerate(parts)
            for item in part
        )
    return parts[0]
