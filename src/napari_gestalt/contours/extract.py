"""From a label image to one outline per object."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours.blank_frame import cut_by_blank_frame, may_have_blank_frame
from napari_gestalt.contours.labels import as_labels
from napari_gestalt.contours.outline import Outline
from napari_gestalt.contours.rings import on_border
from napari_gestalt.contours.trace import trace_all
from napari_gestalt.image import Image


def extract_contours(labels: Image | ArrayLike, *, progress: Progress = silent) -> list[Outline]:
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
    return trace_objects(as_labels(labels), progress=progress)


def trace_objects(labels: NDArray[np.uint32], *, progress: Progress = silent) -> list[Outline]:
    """`trace_labels` for a whole image from any program, which may have left a blank frame."""
    outlines = trace_labels(labels, progress=progress)
    return cut_by_blank_frame(outlines, labels.shape) if may_have_blank_frame(labels) else outlines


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
    rings, facts = trace_all(plane)
    ids, pixels, touches = np.array(facts, np.int64).reshape(-1, 3).T
    order = np.lexsort((-pixels, ids))
    rings = [rings[index] for index in order.tolist()]
    labels, starts, counts = np.unique(ids[order], return_index=True, return_counts=True)
    outer = np.add.reduceat(pixels[order] > 0, starts)
    cuts = np.logical_or.reduceat(touches[order], starts)
    columns = labels, starts, starts + outer, starts + counts, cuts
    outlines = []
    for label, start, middle, end, cut in zip(*(c.tolist() for c in columns), strict=True):
        holes, pieces = tuple(rings[middle:end]), tuple(rings[start + 1 : middle])
        border = on_border(rings[start], plane.shape) if cut else None
        outlines.append(Outline(label, rings[start], holes, pieces, cut, frame, border))
    return outlines
