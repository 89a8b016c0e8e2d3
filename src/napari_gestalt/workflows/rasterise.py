"""Outlines and labels from files, placed on their image and turned into labels or masks."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline, mark_cut, to_masks
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import EAGER_PIXELS
from napari_gestalt.image.units import Spacing
from napari_gestalt.io import OutlineSet

MAX_MASK_PIXELS = 2**37
"""The largest stack of masks that is written. Its blank parts alone take 130 MB."""


def fitted(
    outline_set: OutlineSet, image: Image | None, shape: tuple[int, ...] | None
) -> OutlineSet:
    """Outlines on their image, or else on one of this shape, or as their file has them."""
    if image:
        outline_set, shape = outline_set.on(image.frames), image.shape
    if shape is None:
        return outline_set
    outlines = [mark_cut(outline, shape) for outline in outline_set.outlines]
    for outline in (outline for outline in outlines if outline.cut):
        points = np.concatenate(outline.rings)
        if (points.min(axis=0) > shape[-2:]).any() or (points.max(axis=0) < -0.5).any():
            raise InputError(f"outline {outline.label} lies outside the image of shape {shape}.")
    return replace(outline_set, outlines=outlines, shape=tuple(shape))


def extent(outline_set: OutlineSet) -> tuple[int, ...]:
    """The shape of its labels. With no known image, that is one which just holds it."""
    outlines, shape = outline_set.outlines, outline_set.shape
    if shape is None:
        points = np.concatenate([np.zeros((1, 2)), *(ring for o in outlines for ring in o.rings)])
        shape = tuple(int(side) + 3 for side in points.max(axis=0))
    last = max((outline.frame for outline in outlines), default=0)
    count = max(last + 1, math.prod(size for _, size in outline_set.frames))
    return (count, *shape) if count > 1 and len(shape) == 2 else shape


def grid_of(outline_set: OutlineSet, spacing: Spacing | None = None) -> Image:
    """A blank image for outlines that come without one, with their frames and calibration."""
    shape = extent(outline_set)
    frames = tuple((axis, size) for axis, size in outline_set.frames if size > 1)
    if (math.prod(size for _, size in frames),) != shape[:-2] or not frames:
        frames = tuple((frames[0][0] if len(frames) == 1 else "Q", size) for size in shape[:-2])
    return Image(
        np.broadcast_to(False, shape), spacing or outline_set.spacing, frames, outline_set.rulers
    )


def with_calibration(labels: Image, image: Image | None) -> Image:
    """Labels with their image's axes and calibration, and their own where it has none."""
    if image is None:
        return labels
    rulers = {**image.rulers, **labels.rulers} if not image.spacing else image.rulers
    if solid := [one for one in (image, labels) if one.has_volumes]:
        rulers = {**rulers, "Z": solid[0].ruler("Z")}
    named = image.shape == labels.shape and any(axis != "Q" for axis, _ in image.frames)
    frames = image.frames if named else labels.frames
    return replace(labels, spacing=image.spacing or labels.spacing, rulers=rulers, frames=frames)


def painted(outline_set: OutlineSet) -> NDArray[np.uint32]:
    """Outlines as a label image."""
    from napari_gestalt.workflows.sheets import flattened

    return flattened(outline_set.outlines, extent(outline_set))


def mask_stack(outlines: list[Outline], shape: tuple[int, ...]) -> Any:
    """A mask per object in order of id, lazily if they are many; or None if that is too large."""
    plane = math.prod(shape)
    if len(shape) > 2 or plane > EAGER_PIXELS or len(outlines) * plane > MAX_MASK_PIXELS:
        return None
    outlines = sorted(outlines, key=lambda outline: outline.label)
    if not outlines:
        return np.zeros((1, *shape), bool)  # TIFF has no stack of no planes.
    if len(outlines) * plane <= EAGER_PIXELS:
        return to_masks(outlines, shape)
    import dask.array as da

    def mask(block_id: tuple[int, ...]) -> Any:
        return to_masks([outlines[block_id[0]]], shape).view(np.uint8)

    chunks = ((1,) * len(outlines), *((side,) for side in shape))
    return da.map_blocks(mask, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))
