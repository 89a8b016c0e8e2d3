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
    if first.ndim == 2:
        return function(*stacks, progress=progress)
    results = []
    for frame in range(len(first)):
        step = within(progress, frame / len(first), (frame + 1) / len(first))
        step(0, f"Plane {frame + 1} of {len(first)}")
        results.append(function(*(s if s is None else s[frame] for s in stacks), progress=step))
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
