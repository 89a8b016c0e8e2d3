"""Bringing a run's layers up to date with what the user has painted and redrawn."""

from collections.abc import Sequence
from dataclasses import replace

from napari_gestalt.arrays import Labels
from napari_gestalt.contours import Outline, from_rings, mark_cut, shape_rings
from napari_gestalt.editing.edits import Edits, carry_columns, key_of, merge_edits, painted_edits
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.found_volumes import FoundVolumes
from napari_gestalt.widgets.base.inputs import DrawnShapes
from napari_gestalt.widgets.base.outputs import signature
from napari_gestalt.workflows.sheets import flattened


def with_edits(
    found: FoundObjects,
    labels: Labels | None,
    shapes: DrawnShapes | None,
    crossing: Sequence[Outline] = (),
) -> FoundObjects | None:
    """The objects as their two layers now have them, or None if neither has changed.

    The result's layers are those that must follow the edits. `crossing` are the whole outlines of
    new objects that may overlap others.
    """
    if isinstance(found, FoundVolumes):
        return found.with_labels(labels)
    drawn, signatures = (Edits(), []) if shapes is None else _drawn_edits(found, shapes)
    painted = Edits()
    if labels is not None and found.labels is not None:
        painted = painted_edits(found.outlines, found.labels, labels)
        painted = _crossed(painted, found.outlines, crossing)
    if not (painted or drawn):
        return None

    outlines, origins = merge_edits(found.outlines, painted, drawn)
    table = carry_columns(found.table, found.measure(outlines), origins)
    result = replace(found, outlines=outlines, table=table, layers=[], waiting=None)
    signatures = [*found.signatures, *[b""] * len(painted.added), *signatures]
    result.signatures = [signatures[index] for index in origins]
    if labels is not None:
        result.labels = labels
        if drawn:
            result.add_labels(found.labels_role, flattened(outlines, found.grid.shape))
    result.drop_stops()
    if found.outlines_role and (painted or labels is None):
        result.add_outlines(found.outlines_role, **found.looks)
    return result


def _crossed(painted: Edits, outlines: list[Outline], crossing: Sequence[Outline]) -> Edits:
    """The new objects are whole, and those that they took pixels from stay as they were."""
    if not crossing:
        return painted
    wholes, earlier = {key_of(one): one for one in crossing}, set(map(key_of, outlines))
    crossed = earlier.intersection(map(key_of, painted.added))
    added = [wholes.get(key_of(one), one) for one in painted.added if key_of(one) not in crossed]
    return Edits(painted.removed - crossed, added)


def _drawn_edits(found: FoundObjects, shapes: DrawnShapes) -> tuple[Edits, list[bytes]]:
    """How the Shapes layer differs from the outlines, and the signatures of its new shapes."""
    missing = dict(zip(found.signatures, map(key_of, found.outlines), strict=True))
    cut = {key_of(outline) for outline in found.outlines if outline.cut}
    added, signatures = [], []
    for label, points, kind, frame, vertices in shapes.paths(found.grid):
        mark = signature(vertices)
        if missing.pop(mark, None) is not None:
            continue
        if outline := from_rings(label, shape_rings(points, kind), frame):
            signatures.append(mark)
            if found.labels is None:
                added.append(replace(outline, cut=key_of(outline) in cut))
            else:
                added.append(mark_cut(outline, found.grid.shape))
    return Edits(set(missing.values()), added), signatures
