"""What `segment` does with `hints`: its result, mended at each of them."""

from dataclasses import replace

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline
from napari_gestalt.image import Image
from napari_gestalt.surfaces.clicks.canvas import ends_of
from napari_gestalt.surfaces.hints import Hint
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.tables import Table
from napari_gestalt.workflows.mending import Edit, Mender
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.sheets import patch_of, window_outline

CONTAINED = 0.8  # share of a new object within an old one, from which it is a part cut off that


def with_hints(
    result: Segmentation,
    image: Image,
    model: Model,
    reading: Reading | None,
    hints: list[Hint],
    progress: Progress,
) -> Segmentation:
    """A plane's or the volumes' result, changed in place to obey some checked hints."""
    if not hints:
        return result
    mender = Mender(image, result.labels, model, reading=reading, planes=not result.grid)
    table = result.table
    frames = table.get("frame", np.zeros(len(table["label"]), int)).tolist()
    keys = zip(frames, table["label"].tolist(), strict=True)
    rows = dict(zip(keys, table["confidence"].tolist(), strict=True))
    groups = np.arange(np.prod(image.shape[:-2], dtype=int))
    if result.grid:
        groups[image.volumes] = np.arange(len(image.volumes))[:, None]
    edits = [edit for edit in mender.apply(hints, progress) if edit]
    for edit in edits:
        result.field[edit.indices] = edit.field
        pixel = np.ravel_multi_index([index[0] for index in edit.indices], result.labels.shape)
        frame = int(groups[pixel // np.prod(image.shape[-2:])])
        for label in edit.gone:
            del rows[frame, label]
        rows |= {(frame, label): chance for label, chance in edit.confidence.items()}
    whole = None if result.whole is None else _wholes(result, edits, hints)
    order = sorted(rows) if whole is None else [(0, outline.label) for outline in whole]
    frame_column, labels = np.array(order, int).reshape(-1, 2).T
    mended: Table = {"frame": frame_column} if "frame" in table else {}
    mended |= {"label": labels.astype(np.uint32), "confidence": np.array([rows[k] for k in order])}
    return replace(result, table=mended, whole=whole)


def _wholes(result: Segmentation, edits: list[Edit], hints: list[Hint]) -> list[Outline]:
    """A plane's whole outlines after some edits. An object that is newly crossed keeps its own."""
    labels, shape = result.labels, result.labels.shape
    masks = {one.label: patch_of(one, shape) for one in result.whole or ()}
    outlines = {one.label: one for one in result.whole or ()}
    for hint in hints:  # The click has removed the one in front, but others may lie behind it.
        pixel = np.rint(hint[:2]).astype(int)
        for label, (mask, box) in list(masks.items()) if not hint.figure else ():
            at = pixel - ends_of(box)[0]
            if ((at >= 0) & (at < mask.shape)).all() and mask[*at]:
                labels[box][labels[box] == label] = 0
                del masks[label], outlines[label]
    for edit in edits:
        for label in edit.gone:
            masks.pop(label, None)
        if edit.whole is not None:
            [label], (mask, box) = edit.confidence, edit.whole
            for parted in set(edit.changed) & set(masks) - {label}:
                own, place = masks[parted]
                taken = np.zeros(shape, bool)
                taken[box] = mask
                if np.count_nonzero(own & taken[place]) > CONTAINED * np.count_nonzero(mask):
                    masks[parted] = own & ~taken[place] | (labels[place] == parted), place
                    outlines.pop(parted, None)
            masks[label] = mask, box
            outlines.pop(label, None)
    for label, (mask, box) in masks.items():
        labels[box][mask & (labels[box] == 0)] = label
        if label not in outlines:
            corner = box[0].start, box[1].start
            outlines[label] = window_outline(mask | (labels[box] == label), corner, label, shape)
    return [outlines[label] for label in sorted(masks)]
