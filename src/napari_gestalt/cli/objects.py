"""A source's objects, as labels or as outlines, on the image that they belong to."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.cli.inputs import Source
from napari_gestalt.contours import mark_cut, to_window
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.limits import check_size
from napari_gestalt.io import OutlineSet, read_labels


def fitted(drawing: OutlineSet, image: Image | None, shape: tuple[int, ...] | None) -> OutlineSet:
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


def _extent(drawing: OutlineSet) -> tuple[int, ...]:
    """The shape of its labels. With no known image, that is one which just holds it."""
    outlines, shape = drawing.outlines, drawing.shape
    if shape is None:
        points = np.concatenate([np.zeros((1, 2)), *(ring for o in outlines for ring in o.rings)])
        shape = tuple(int(side) + 3 for side in points.max(axis=0))
    last = max((outline.frame for outline in outlines), default=0)
    return (last + 1, *shape) if last and len(shape) == 2 else shape


def painted(drawing: OutlineSet) -> NDArray[np.uint32]:
    """A drawing as a label image."""
    from napari_gestalt.workflows.sheets import flattened

    return flattened(drawing.outlines, _extent(drawing))


def load_objects(source: Source, image: Image | None, batch: Batch) -> tuple[Any, Image]:
    """What `split` and `audit` take, in which outlines stay whole; and the grid that it lies on."""
    if source.drawing is None:
        labels = read_labels(source.path)
        return labels.pixels, labels
    drawing = fitted(source.drawing, image, batch.options.shape)
    shape = _extent(drawing)
    check_size(shape, "A label image")
    drawing = fitted(drawing, None, shape)
    if tiny := sum(not to_window(outline)[0].any() for outline in drawing.outlines):
        batch.note(f"{source}: left out {counted(tiny, 'outline')} too small to hold a pixel.")
    grid = as_image(np.broadcast_to(False, shape), axes="QYX"[-len(shape) :])
    # Frames that lie on one plane are a stack of masks.
    return painted(drawing) if image and image.shape != shape else drawing.outlines, grid


def check_shapes(shape: tuple[int, ...], other: Image | None, path: Path | None) -> None:
    """Labels need their image's planes; a stack of them may lie on one plane, as overlaps."""
    if other and other.shape not in (shape, shape[-2:]):
        raise InputError(f"its shape is {shape}, but {path} has {other.shape}.")
