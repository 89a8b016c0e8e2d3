"""Telling whether given labels hold objects in 3D."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.arrays import Labels
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.volumes import runs_through_slices
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.workflows.sheets import is_outlines


def grid_of_volumes(labels: Any, image: Image | None) -> Image | None:
    """The image (or else the labels) with the axes of volumes, if either of them has those."""
    if image is not None and image.has_volumes:
        return image
    if not (isinstance(labels, Image) and labels.has_volumes):
        return None
    if image is None:
        return labels
    if image.shape != labels.shape:
        return None
    rulers = {**image.rulers, "Z": labels.ruler("Z")}
    return replace(image, frames=labels.frames, rulers=rulers, spacing=labels.spacing)


def volume_ids(labels: Any, grid: Image) -> Labels:
    """The ids as they are, in the grid's (frames, H, W). They may come with an axis for time."""
    if not isinstance(labels, Image):
        shape = np.shape(labels)
        if shape not in (grid.shape, (*dict(grid.frames).values(), *grid.shape[1:])):
            raise InputError(f"The labels have shape {shape} but their image {grid.shape}.")
        labels = Image(np.reshape(labels, grid.shape), frames=grid.frames)
    if labels.shape != grid.shape:
        raise InputError(f"The labels have shape {labels.shape} but their image {grid.shape}.")
    return as_ids(labels)


def labelled_volumes(labels: Any, image: Image | None) -> tuple[Labels, Image] | None:
    """The ids and their `grid_of_volumes`; None for planes, or slices with ids of their own."""
    if is_outlines(labels) or (grid := grid_of_volumes(labels, image)) is None:
        return None
    ids = volume_ids(labels, grid)
    return (ids, grid) if all(runs_through_slices(ids[frames]) for frames in grid.volumes) else None
