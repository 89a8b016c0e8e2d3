"""From a label image to one outline per object."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours.labels import as_labels
from napari_gestalt.contours.outline import Outline, Points
from napari_gestalt.contours.rings import on_border
from napari_gestalt.contours.trace import trace_all


def extract_contours(labels: ArrayLike, *, progress: Progress = silent) -> list[Outline]:
    """One sub-pixel outline per object, in order of frame and id.

    All pixels with one id in one plane are one object, even when they lie apart. In a boolean
    or two-valued plane, each 8-connected piece is an object. `to_labels` gives back every pixel.

    Parameters
    ----------
    labels : (H, W) or (T, H, W) array
        Whole numbers, with 0 for the ground.

    Examples
    --------
    >>> labels = np.zeros((9, 9), int)
    >>> labels[2:7, 2:7] = 5
    >>> labels[4, 4] = 0
    >>> (outline,) = extract_contours(labels)
    >>> outline.label, len(outline.holes), outline.cut
    (5, 1, False)
    """
    return trace_labels(as_labels(labels), progress=progress)


def trace_labels(labels: NDArray[np.uint32], *, progress: Progress = silent) -> list[Outline]:
    """The outlines of checked labels: one per id and plane, even where a plane has one id."""
    planes = labels[None] if labels.ndim == 2 else labels
    outlines = []
    for frame, plane in enumerate(planes):
        progress(frame / len(planes), "Tracing outlines")
        outlines += _trace_plane(plane, frame)
    return outlines


def _trace_plane(plane: NDArray[np.uint32], frame: int) -> list[Outline]:
    # Numba compiles read-only and writable arrays apart; a read-only view serves both.
    plane = np.ascontiguousarray(plane, np.uint32).view()
    plane.flags.writeable = False
    found: dict[int, list[tuple[int, Points]]] = defaultdict(list)
    cut = set()
    for ring, (label, pixels, touches) in zip(*trace_all(plane), strict=True):
        found[label].append((pixels, ring))
        if touches:
            cut.add(label)
    outlines = []
    for label in sorted(found):
        rings = found[label]
        holes: tuple[Points, ...] = ()
        pieces: tuple[Points, ...] = ()
        if len(rings) > 1:
            rings.sort(key=lambda ring: -ring[0])
            pieces = tuple(ring for pixels, ring in rings[1:] if pixels > 0)
            holes = tuple(ring for pixels, ring in rings if pixels < 0)
        points = rings[0][1]
        border = on_border(points, plane.shape) if label in cut else None
        outlines.append(Outline(label, points, holes, pieces, label in cut, frame, border))
    return outlines
