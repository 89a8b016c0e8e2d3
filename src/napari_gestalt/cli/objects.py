"""A source's objects, as labels or as outlines, on the image that they belong to."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.cli.inputs import Source
from napari_gestalt.contours import mark_cut
from napari_gestalt.errors import InputError
from napari_gestalt.io import Drawing, Picture, read_labels
from napari_gestalt.io.picture import unnamed_frames


def fitted(drawing: Drawing, image: Picture | None, shape: tuple[int, ...] | None) -> Drawing:
    """A drawing on its image, or else on one of this shape, or as its file has it."""
    if image:
        drawing, shape = drawing.on(image.frames), image.shape
    if shape is None:
        return drawing
    outlines = [mark_cut(outline, shape) for outline in drawing.outlines]
    for outline in (outline for outline in outlines if outline.cut):
        points = np.concatenate(outline.rings)
        if (points.min(axis=0) > shape[-2:]).any() or (points.max(axis=0) < -0.5).any():
            raise InputError(f"outline {outline.label} lies outside the image of shape {shape}.")
    return replace(drawing, outlines=outlines, shape=tuple(shape))


def painted(drawing: Drawing) -> Picture:
    """A drawing as a label image. With no known shape, that is one which just holds it."""
    from napari_gestalt.workflows.sheets import flattened

    outlines, shape = drawing.outlines, drawing.shape
    if shape is None:
        points = np.concatenate([np.zeros((1, 2)), *(ring for o in outlines for ring in o.rings)])
        shape = tuple(int(side) + 3 for side in points.max(axis=0))
    if len(shape) == 2 and (last := max((outline.frame for outline in outlines), default=0)):
        shape = (last + 1, *shape)
    return Picture(flattened(outlines, shape), None, unnamed_frames(shape))


def load_objects(
    source: Source, image: Picture | None, shape: tuple[int, ...] | None
) -> tuple[Any, Picture]:
    """What `split` and `audit` take, in which outlines stay whole; and the same as labels."""
    if source.drawing is None:
        labels = read_labels(source.path)
        return labels.pixels, labels
    drawing = fitted(source.drawing, image, shape)
    labels = painted(drawing)
    # Frames that lie on one plane are a stack of masks.
    masks = image and image.shape != labels.shape
    return labels.pixels if masks else drawing.outlines, labels


def check_shapes(shape: tuple[int, ...], other: Picture | None, path: Path | None) -> None:
    """Labels need their image's planes; a stack of them may lie on one plane, as overlaps."""
    if other and other.shape not in (shape, shape[-2:]):
        raise InputError(f"its shape is {shape}, but {path} has {other.shape}.")
