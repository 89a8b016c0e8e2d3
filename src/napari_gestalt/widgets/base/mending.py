"""Bringing a run's objects up to date with what the user has painted and redrawn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.contours import Outline, from_rings, mark_cut, shape_rings, trace_labels
from napari_gestalt.io.outlines.drawing import distinct
from napari_gestalt.widgets.base.findings import Findings, signature
from napari_gestalt.widgets.base.inputs import Drawing
from napari_gestalt.workflows.segment import window_outline
from napari_gestalt.workflows.sheets import flattened, patch_of

Labels = NDArray[np.uint32]
Key = tuple[int, int]
"""An object's frame and id."""


def mended(found: Findings, labels: Labels | None, drawing: Drawing | None) -> Findings | None:
    """The objects as their two layers now have them, or None if neither has changed.

    The result's layers are those that must follow the edits. A changed object is measured again,
    and has no value in the workflow's columns. If it was changed in both, its outline counts.
    """
    gone, drawn = (set(), []) if drawing is None else _redrawn(found, drawing)
    changed, painted = (set(), []) if labels is None else _repainted(found, labels)
    if not (changed or gone or drawn):
        return None

    stale = gone | changed
    entries = [
        (outline, row, found.signatures[row])
        for row, outline in enumerate(found.outlines)
        if _key(outline) not in stale
    ]
    entries += [(outline, -1, b"") for outline in painted if _key(outline) not in gone]
    entries += [(outline, -1, mark) for outline, mark in drawn]
    outlines = distinct(outline for outline, _, _ in entries)
    order = sorted(range(len(entries)), key=lambda index: _key(outlines[index]))
    outlines, rows = [outlines[index] for index in order], [entries[index][1] for index in order]

    measured = found.measure(outlines)
    table = {
        name: measured[name] if name in measured else np.append(values, np.nan)[rows]
        for name, values in found.table.items()
    }
    result = replace(found, outlines=outlines, table=table, layers=[], waiting=None)
    unchanged = set(outlines)
    result.tour = [stop for stop in found.tour if stop[0] in unchanged]
    result.signatures = [entries[index][2] for index in order]
    if labels is not None:
        result.labels = labels
        if gone or drawn:
            result.add_labels(found.labels_role, flattened(outlines, found.grid.shape))
    if found.outlines_role and (changed or labels is None):
        result.add_outlines(found.outlines_role, **found.looks)
    return result


def _key(outline: Outline) -> Key:
    return outline.frame, outline.label


def _redrawn(found: Findings, drawing: Drawing) -> tuple[set[Key], list[tuple[Outline, bytes]]]:
    """The objects whose shapes are no longer there, and the new shapes with their signatures."""
    missing = dict(zip(found.signatures, map(_key, found.outlines), strict=True))
    cut, drawn = {_key(outline) for outline in found.outlines if outline.cut}, []
    for label, points, kind, frame, vertices in drawing.paths(found.grid):
        mark = signature(vertices)
        if missing.pop(mark, None) is not None:
            continue
        if outline := from_rings(label, shape_rings(points, kind), frame):
            if found.labels is None:
                drawn.append((replace(outline, cut=_key(outline) in cut), mark))
            else:
                drawn.append((mark_cut(outline, found.grid.shape), mark))
    return set(missing.values()), drawn


def _repainted(found: Findings, labels: Labels) -> tuple[set[Key], list[Outline]]:
    """The objects whose pixels have changed, and the outlines of those that are still there."""
    assert found.labels is not None
    shape = (-1, *labels.shape[-2:])
    old = {_key(outline): outline for outline in found.outlines}
    changed, painted = set[Key](), []
    for frame, (before, after) in enumerate(
        zip(found.labels.reshape(shape), labels.reshape(shape), strict=True)
    ):
        where = before != after
        ids = set(np.union1d(before[where], after[where]).tolist()) - {0}
        changed |= {(frame, id_) for id_ in ids}
        for outline in trace_labels(after) if ids else ():
            if outline.label in ids:
                whole = old.get((frame, outline.label))
                seen = outline if whole is None else _with_hidden(outline, whole, before, after)
                painted.append(replace(seen, frame=frame))
    return changed, painted


def _with_hidden(seen: Outline, whole: Outline, before: Labels, after: Labels) -> Outline:
    """An object's painted outline, still going on behind the objects that cross it."""
    mask, box = patch_of(whole, before.shape)
    hidden = mask & (before[box] != seen.label)
    if not hidden.any():
        return seen
    visible = after == seen.label
    both = visible.copy()
    both[box] |= hidden
    joined = ndimage.binary_propagation(visible, np.ones((3, 3)), both)
    return window_outline(joined, (0, 0), seen.label, joined.shape)
