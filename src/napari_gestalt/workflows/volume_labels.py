"""Telling whether given labels hold objects in 3D."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Indices, Labels
from napari_gestalt.contours import Outline
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.volumes import as_volume_labels, runs_through_slices
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.limits import MAX_LABELLED_VOXELS, as_numbers, check_volume
from napari_gestalt.tables import Table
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
        shape = (labels := as_numbers(labels, "A label image")).shape
        if shape not in (grid.shape, (*dict(grid.frames).values(), *grid.shape[1:])):
            raise InputError(f"The labels have shape {shape} but their image {grid.shape}.")
        labels = Image(np.reshape(labels, grid.shape), frames=grid.frames)
    if labels.shape != grid.shape:
        raise InputError(f"The labels have shape {labels.shape} but their image {grid.shape}.")
    return as_ids(labels)


def with_axes(
    labels: Any, image: Any, axes: str | None, spacing: ArrayLike | None
) -> tuple[Any, Image | None]:
    """The labels, and any image as an `Image`. The rest describes that, or else the labels."""
    if image is not None:
        return labels, as_image(image, axes=axes, spacing=spacing)
    if is_outlines(labels) or (axes is None and spacing is None):
        return labels, None
    return as_image(labels, axes=axes, spacing=spacing), None


def labelled_volumes(labels: Any, image: Image | None) -> tuple[Labels, Image] | None:
    """The ids and their `grid_of_volumes`; None for planes, or slices with ids of their own."""
    if is_outlines(labels) or (grid := grid_of_volumes(labels, image)) is None:
        return None
    check_volume((grid.volumes.shape[1], *grid.shape[1:]), MAX_LABELLED_VOXELS)
    ids = volume_ids(labels, grid)
    return (ids, grid) if all(runs_through_slices(ids[frames]) for frames in grid.volumes) else None


def numbered_volumes(ids: Labels, grid: Image) -> Labels:
    """The ids, with those of masks and classes replaced by one for each piece."""
    labels = np.empty_like(ids)
    for frames in grid.volumes:
        labels[frames] = as_volume_labels(ids[frames])
    return labels


def rows_of_sections(table: Table, sections: Sequence[Outline], grid: Image) -> Indices:
    """For each outline of an object in a slice, that object's row in a table of volumes."""
    volume_of = np.argsort(grid.volumes.ravel()) // grid.volumes.shape[1]
    frames = table.get("frame", np.zeros(len(table["label"]), int))
    keys = zip(frames.tolist(), table["label"].tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}
    return np.array([rows[volume_of[one.frame], one.label] for one in sections], np.intp)
