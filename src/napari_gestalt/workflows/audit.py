"""Ranking any segmenter's masks by how likely they are to be wrong."""

import math
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, as_labels, signed_area, trace_labels
from napari_gestalt.contours.regions import Regions, areas, regions_of, relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.zoom import nearest, sources
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.workflows.clumps import ClumpReader
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.planes import join_tables
from napari_gestalt.workflows.result import Table
from napari_gestalt.workflows.sheets import (
    check_plane,
    is_outlines,
    merged,
    picture_shape,
    sheets_of,
)
from napari_gestalt.workflows.verdicts import verdicts
from napari_gestalt.workflows.volume_clumps import audit_volumes
from napari_gestalt.workflows.volume_labels import labelled_volumes, with_axes

RAGGED = 0.97  # share of the examples whose outline the prior likes better


def audit(
    labels: Image | ArrayLike | Sequence[Outline],
    model: Model | None = None,
    image: Image | ArrayLike | None = None,
    *,
    shape: tuple[int, ...] | None = None,
    planes: bool = False,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    progress: Progress = silent,
) -> Table:
    """Say how odd each labelled object is, and why.

    An object is odd when its own energy is high, when the model would have drawn another
    outline there, and when its size is unlike the others'.

    Parameters
    ----------
    labels : (H, W) or (T, H, W) array, or outlines
        A stack holds frames or, with a 2D image, objects that may overlap. Outlines may overlap.
    image
        The image that they belong to. Without it, shape and size alone decide.
    shape
        The size of the picture, for outlines that come without an image.
    planes
        Judge each slice of a volume by itself. Otherwise a calibrated Z axis makes objects in 3D.
    axes, spacing
        Those of the image, or else of the labels, as in `as_image`.

    Returns
    -------
    A row per object: `label`, `oddness` from 0 to 1, and `reason`, which is "merged", "fragment",
    "wrong size", "sliver" (at the image's border), "ragged", "no object", "misplaced border" or
    "fine". It is "unfamiliar image" for all the objects of an image that the model cannot judge.
    Stacks add `frame`.
    """
    model, (labels, picture) = as_model(model), with_axes(labels, image, axes, spacing)
    if not planes and (solid := labelled_volumes(labels, picture)):
        return audit_volumes(*solid, model, picture is not None, progress)
    reader = ClumpReader(model, picture, within(progress, 0, 0.2))
    progress = within(progress, 0.2, 1)
    frames: Iterable[NDArray[np.uint32]]
    if is_outlines(labels):
        shape = picture_shape(picture, shape)
        frames = sheets_of(labels, shape)
    else:
        stack = as_labels(cast(ArrayLike, labels))
        check_plane(shape := stack.shape)
        if picture is not None and picture.shape != shape:
            if picture.shape != shape[-2:]:
                raise InputError(f"The labels have shape {shape} but their image {picture.shape}.")
            tables = _audit_sheets(stack, 0, reader, progress)
            return join_tables(tables, "frame", range(len(tables)))
        frames = stack.reshape(-1, 1, *shape[-2:])
    tables, count = [], math.prod(shape[:-2])
    for frame, sheets in enumerate(frames):
        step = within(progress, frame / count, (frame + 1) / count)
        tables.append(merged(_audit_sheets(sheets, frame, reader, step)))
    return tables[0] if len(shape) == 2 else join_tables(tables, "frame", range(count))


def _audit_sheets(
    sheets: NDArray[np.uint32], frame: int, reader: ClumpReader, progress: Progress
) -> list[Table]:
    """A table for each sheet. An image is read once; without one, each sheet is a picture."""
    groups = [sheets] if reader.image is not None else list(sheets[:, None])
    tables = []
    for index, planes in enumerate(groups):
        step = within(progress, index / len(groups), (index + 1) / len(groups))
        found = reader.detect(
            relabel(planes[0])[0], frame, reader.image is None, within(step, 0, 0.8)
        )
        tables += _judge(planes, reader, found, step)
    return tables


def _judge(
    planes: NDArray[np.uint32], reader: ClumpReader, own: Detections, progress: Progress
) -> list[Table]:
    """Compare the objects of each plane with what the model found."""
    assert reader.reading is not None
    has_image = reader.image is not None
    scene, zoom, found = own.scene, own.zoom, own.surfaces
    given, ids = regions_of(planes)
    size = scene.sizes(areas(given) * zoom**2)
    given = _zoomed(given, planes.shape[1:], zoom)
    seen, good = np.flatnonzero(areas(given)), np.zeros(len(ids))
    good[seen] = reader.segmenter.judge(
        scene, given[seen], reader.prior, within(progress, 0.8, 1)
    ).mean(axis=0)
    outlines = trace_labels(planes)
    # The energy sees one outline, so an object in several pieces counts only for its largest.
    good *= [signed_area(o.points) / sum(map(signed_area, (o.points, *o.pieces))) for o in outlines]
    whole = np.array([not outline.cut for outline in outlines], bool)
    ragged = reader.prior.irregularity([outline.points for outline in outlines]) > RAGGED
    strange = has_image and bool(warning_for(reader.reading, own.match, own.accepted))
    table = {"label": ids} | verdicts(given, found, good, size, whole, ragged, has_image, strange)
    frames = np.array([outline.frame for outline in outlines], int)
    return [
        {name: column[frames == i] for name, column in table.items()} for i in range(len(planes))
    ]


def _zoomed(regions: Regions, shape: tuple[int, ...], zoom: float) -> Regions:
    """The regions on the zoomed grid, where the very smallest may be empty."""
    if zoom == 1:
        return regions
    rows, columns = (nearest(sources(side, zoom), side) for side in shape)
    return regions[:, (rows[:, None] * shape[1] + columns).ravel()]
