"""Working on a stack plane by plane, and joining the results."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from napari_gestalt.compute import Progress, within
from napari_gestalt.tables import join_tables
from napari_gestalt.workflows.result import Segmentation

S = TypeVar("S", bound=Segmentation)


def by_frame(
    function: Callable[[int, Progress], S], shape: tuple[int, ...], progress: Progress
) -> S:
    """Call `function(frame, progress)` for a plane, or for each plane of a stack of this shape.

    A stack's results are joined: arrays are stacked, the table gains a `frame` column, and outlines
    get their frame. Further fields of a subclass are concatenated if they are lists or tuples.
    """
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
