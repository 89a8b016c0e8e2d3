"""Ranking any segmenter's masks by how likely they are to be wrong."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, as_labels
from napari_gestalt.contours.regions import relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.limits import WHOLE_PIXELS, needs_tiles
from napari_gestalt.surfaces.channels import check_channels
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.surfaces.volumes.detections import lattice_size
from napari_gestalt.tables import Table, join_tables
from napari_gestalt.workflows import findings
from napari_gestalt.workflows.clumps import ClumpReader
from napari_gestalt.workflows.filters import rows_of
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.sheets import is_outlines, merged, picture_shape, sheets_of
from napari_gestalt.workflows.verdicts import verdicts
from napari_gestalt.workflows.volume_clumps import read_volumes
from napari_gestalt.workflows.volume_labels import labelled_volumes, with_axes
from napari_gestalt.workflows.volumes import WHOLE_LATTICE


def audit(
    labels: Image | ArrayLike | Sequence[Outline],
    model: Model | None = None,
    image: Image | ArrayLike | None = None,
    *,
    shape: tuple[int, ...] | None = None,
    planes: bool = False,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    tile: int | None = None,
    scheduler: Any = None,
    progress: Progress = silent,
) -> Table:
    """Say how odd each labelled object is, and why.

    An object is odd when its own energy is high, when the model would have drawn another
    outline there, and when its size is unlike the others'. Large labels and images, which may
    be dask or Zarr arrays, are read in tiles.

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
    tile, scheduler
        As in `segment_large`. With either, even small labels are read in tiles.

    Returns
    -------
    A row per object: `label`, `oddness` from 0 to 1, and `reason`, which is "merged", "fragment",
    "wrong size", "sliver" (at the image's border), "ragged", "no object", "misplaced border" or
    "fine". It is "unfamiliar image" for all the objects of an image that the model cannot judge.
    Stacks add `frame`.
    """
    model, (labels, picture) = as_model(model), with_axes(labels, image, axes, spacing)
    if picture is not None:
        check_channels(picture, model.image_reader().channels)
    if is_outlines(labels):
        shape = picture_shape(picture, shape)
    if not (tile is not None or scheduler or _is_large(labels, shape)):
        if planes or not (solid := labelled_volumes(labels, picture)):
            return _audit_planes(labels, picture, model, shape, progress)
        if table := _audit_volumes(*solid, model, picture is not None, progress):
            return table
    from napari_gestalt.workflows.audit_large import audit_large  # It loads dask.

    return audit_large(labels, picture, model, shape, planes, tile, scheduler, progress)


def _is_large(labels: Any, shape: Any) -> bool:
    if not is_outlines(labels):
        shape = getattr(labels, "shape", ())
        shape = as_image(labels).shape if math.prod(shape) > WHOLE_PIXELS else shape
    return needs_tiles(shape)


def _audit_planes(
    labels: Any, image: Image | None, model: Model, shape: Any, progress: Progress
) -> Table:
    frames: Iterable[Labels]
    overlapping = False
    if is_outlines(labels):
        frames = sheets_of(labels, shape)
    else:
        shape = (stack := as_labels(labels)).shape
        if image is not None and image.shape not in (shape, shape[-2:]):
            raise InputError(f"The labels have shape {shape} but their image {image.shape}.")
        overlapping = image is not None and image.shape != shape
        frames = stack.reshape(-1, 1, *shape[-2:])
    reader = ClumpReader(model, image, within(progress, 0, 0.2))
    progress, count = within(progress, 0.2, 1), math.prod(shape[:-2])
    if overlapping:
        return join_tables(_audit_sheets(stack, 0, reader, progress), "frame", range(count))
    tables = []
    for frame, sheets in enumerate(frames):
        step = within(progress, frame / count, (frame + 1) / count)
        tables.append(merged(_audit_sheets(sheets, frame, reader, step)))
    return tables[0] if len(shape) == 2 else join_tables(tables, "frame", range(count))


def _audit_sheets(
    sheets: Labels, frame: int, reader: ClumpReader, progress: Progress
) -> list[Table]:
    """A table for each sheet."""
    pictures, has_image, tables = reader.pictures(sheets), reader.image is not None, []
    for index, some in enumerate(pictures):
        step = within(progress, index / len(pictures), (index + 1) / len(pictures))
        found = reader.detect(relabel(some[0])[0], frame, not has_image, within(step, 0, 0.8))
        seen = findings.in_plane(some, reader, found, within(step, 0.8, 1))
        assert reader.reading is not None
        unfamiliar = bool(warning_for(reader.reading, found.match, found.accepted))
        table = verdicts(seen, has_image, unfamiliar)
        tables += [rows_of(table, seen["sheet"] == sheet) for sheet in range(len(some))]
    return tables


def _audit_volumes(
    ids: Labels, grid: Image, model: Model, has_image: bool, progress: Progress
) -> Table | None:
    """None if the objects are so small that a volume, enlarged for them, must go in blocks."""
    volumes, reader = read_volumes(ids, grid, model, has_image, within(progress, 0, 0.2))
    if lattice_size(volumes[0].shape, reader.reading, reader.segmenter) > WHOLE_LATTICE:
        return None
    tables, count, progress = [], len(volumes), within(progress, 0.2, 1)
    for index, labels in enumerate(volumes):
        step = within(progress, index / count, (index + 1) / count)
        clumps, own = relabel(labels)
        found = reader.detect(index, clumps, not has_image, within(step, 0, 0.9))
        seen = findings.in_volume(clumps, len(own), model.prior, found, within(step, 0.9, 1))
        unfamiliar = bool(warning_for(reader.reading, found.match, found.accepted))
        seen = findings.sized_as_sections(seen | {"label": own})
        tables.append(verdicts(seen, has_image, unfamiliar))
    return tables[0] if count == 1 else join_tables(tables, "frame", range(count))
