"""Separating the clumps of a mask or a label image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage import measure

from napari_gestalt.arrays import Numbered
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, as_labels, trace_labels
from napari_gestalt.contours.labels import fresh_ids
from napari_gestalt.contours.regions import relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.surfaces.borders import layers_of
from napari_gestalt.surfaces.channels import check_channels
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.layers import Layer
from napari_gestalt.workflows.clumps import ClumpReader
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.planes import by_frame
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.sheets import (
    check_plane,
    flattened,
    is_outlines,
    merged,
    picture_shape,
    sheets_of,
    window_outline,
)
from napari_gestalt.workflows.volume_clumps import split_volumes
from napari_gestalt.workflows.volume_labels import labelled_volumes, with_axes
from napari_gestalt.workflows.volumes import refuse_overlaps
from napari_gestalt.workflows.whole import explained

THINNEST = 3  # pixels across a clump that can show a notch
SMALLEST_PART = 0.03  # share of a typical object's area; a clump is not split for less
Slices = tuple[slice, ...]


def split(
    labels: Image | ArrayLike | Sequence[Outline],
    model: Model | None = None,
    image: Image | ArrayLike | None = None,
    *,
    overlaps: bool = False,
    shape: tuple[int, ...] | None = None,
    planes: bool = False,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Divide each clump into the objects that it most likely holds.

    No pixel and no object is lost. An object that is left alone keeps its id, and so does the
    largest part of one that is split.

    Parameters
    ----------
    labels : (H, W) or (T, H, W) array, or outlines
        Labels, or a mask whose 8-connected pieces are the clumps. A stack holds frames or, with
        a 2D image, objects that may overlap. Those, and outlines, stay whole in `contours`.
    image
        The image that they belong to. Without it, shape alone decides.
    overlaps
        Let objects overlap, and return them as `WholeObjects`: whole in `contours`.
    shape
        The size of the picture, for outlines that come without an image.
    planes
        Split each slice of a volume by itself. Otherwise a calibrated Z axis makes objects in 3D.
    axes, spacing
        Those of the image, or else of the labels, as in `as_image`.

    Returns
    -------
    As `segment`. The table also has each object's `source`: the id of its clump.

    Examples
    --------
    >>> y, x = np.ogrid[:60, :90]
    >>> pair = (np.hypot(y - 30, x - 32) < 15) | (np.hypot(y - 30, x - 57) < 15)
    >>> split(pair).table["source"]
    array([1, 1], dtype=uint32)
    """
    model, (labels, picture) = as_model(model), with_axes(labels, image, axes, spacing)
    if picture is not None:
        check_channels(picture, model.image_reader().channels)
    if not planes and (solid := labelled_volumes(labels, picture)):
        refuse_overlaps(overlaps)
        return split_volumes(*solid, model, picture is not None, progress)
    frames: Iterator[NDArray[np.uint32]] | None = None
    if not is_outlines(labels):
        check_plane(getattr(labels, "shape", ()))
        shape = (stack := as_labels(cast(ArrayLike, labels))).shape
        if picture is not None and picture.shape != shape:
            if picture.shape != shape[1:]:
                raise InputError(f"The shapes {shape} and {picture.shape} must be the same.")
            labels = [replace(outline, frame=0) for outline in trace_labels(stack)]
    if is_outlines(labels):
        check_plane(shape := picture_shape(picture, shape))
        frames = sheets_of(labels, shape)
    assert shape is not None
    reader = ClumpReader(model, picture, within(progress, 0, 0.2))

    def one(frame: int, progress: Progress) -> Segmentation:
        if frames is not None:
            result = _split_sheets(next(frames), frame, reader, overlaps, progress)
            zones = (result.labels > 0).astype(np.int32)
        else:
            zones = stack.reshape(-1, *shape[-2:])[frame]
            result = _split_plane(zones, frame, reader, None, overlaps, progress)
        return explained(result, zones, *reader.zoomed) if overlaps else result

    return replace(by_frame(one, shape, within(progress, 0.2, 1)), reading=reader.reading)


def _split_plane(
    labels: NDArray[np.uint32],
    frame: int,
    reader: ClumpReader,
    fresh: Iterator[int] | None,
    overlaps: bool,
    progress: Progress,
) -> Segmentation:
    clumps, ids = relabel(labels)
    found = reader.detect(clumps, frame, True, within(progress, 0, 0.85), overlaps)
    layers = layers_of(found, reader.prior, labels.shape, within(progress, 0.85, 0.9))
    return _divide_all(
        labels, clumps, ids, found, layers, fresh or fresh_ids(ids), overlaps, progress
    )


def _split_sheets(
    sheets: NDArray[np.uint32], frame: int, reader: ClumpReader, overlaps: bool, progress: Progress
) -> Segmentation:
    fresh, parts = fresh_ids(np.unique(sheets[sheets > 0])), []
    for index, sheet in enumerate(sheets):
        step = within(progress, index / len(sheets), (index + 1) / len(sheets))
        parts.append(_split_plane(sheet, frame, reader, fresh, overlaps, step))
    whole = [outline for part in parts for outline in part.contours]
    seen = [outline for part in parts for outline in trace_labels(part.labels)]
    return Segmentation(
        flattened(seen, sheets.shape[1:]),
        np.max([part.field for part in parts], axis=0),
        merged([part.table for part in parts]),
        sorted(whole, key=lambda outline: outline.label),
    )


def _divide_all(
    labels: NDArray[np.uint32],
    clumps: Numbered,
    ids: NDArray[np.uint32],
    found: Detections,
    layers: list[Layer],
    fresh: Iterator[int],
    overlaps: bool,
    progress: Progress,
) -> Segmentation:
    """Share each clump among the surfaces found in it. `clumps` numbers the labels' `ids`."""
    surfaces, confidence = found.surfaces, found.match
    members: list[list[int]] = [[] for _ in ids]
    homes = found.scene.zones.ravel()[surfaces.indices[surfaces.indptr[:-1]]]
    for number, clump in enumerate(homes):
        members[clump - 1].append(number)

    out, field = labels.copy(), np.where(labels > 0, np.float32(1), np.float32(-1))
    smallest = max(SMALLEST_PART * np.pi / 4 * found.diameter**2, 4)
    rows, whole = [], []
    for rank, (box, own) in enumerate(zip(ndimage.find_objects(clumps), members, strict=True)):
        if not rank % 200:
            progress(0.9 + 0.1 * rank / len(ids), "Dividing")
        mask, source = clumps[box] == rank + 1, int(ids[rank])
        parts = _divide(mask, box, {i: layers[i] for i in own}, smallest, field[box])
        if len(parts) < 2:
            parts = [(max(own, key=confidence.__getitem__, default=None), mask, mask, box)]
        for order, (index, seen, claimed, where) in enumerate(parts):
            label = next(fresh) if order else source
            out[where][seen] = label
            rows.append((label, source, 0.0 if index is None else confidence[index]))
            if overlaps:
                whole.append(
                    window_outline(claimed, (where[0].start, where[1].start), label, out.shape)
                )
    columns = np.array(sorted(rows)).reshape(-1, 3).T
    table = {
        "label": columns[0].astype(np.uint32),
        "source": columns[1].astype(np.uint32),
        "confidence": columns[2],
    }
    whole.sort(key=lambda outline: outline.label)
    return Segmentation(out, field, table, whole if overlaps else None)


Part = tuple[int | None, NDArray[np.bool_], NDArray[np.bool_], Slices]
"""Its candidate, its visible and its whole mask, and where those lie in the image."""


def _divide(
    mask: NDArray[np.bool_],
    box: Slices,
    layers: dict[int, Layer],
    smallest: float,
    field: NDArray[np.float32],
) -> list[Part]:
    """Give each pixel of a clump to its strongest layer, and note that strength in `field`."""
    if len(layers) < 2 or min(mask.shape) < THINNEST:
        return []
    owners, best = np.zeros(mask.shape, np.int32), np.full(mask.shape, -1, np.float32)
    windows = [_within(layer, box) for layer in layers.values()]
    for number, (values, where) in enumerate(windows, 1):
        stronger = mask[where] & (values > best[where])
        owners[where][stronger], best[where][stronger] = number, values[stronger]
    owners[best < -0.5] = 0
    # Crumbs go to their nearest neighbour, so that no stray pixel is cut off from its object.
    pieces = measure.label(owners)
    owners[np.bincount(pieces.ravel())[pieces] < smallest] = 0
    sizes = np.bincount(owners.ravel())[1:]
    kept = 1 + np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(kept) < 2:
        return []
    if not owners[mask].all():
        closest = ndimage.distance_transform_edt(
            owners == 0, return_distances=False, return_indices=True
        )
        owners = owners[tuple(closest)] * mask
    field[mask] = best[mask].clip(0, 1)
    parts: list[Part] = []
    indices, extents = list(layers), ndimage.find_objects(owners)
    for number in kept:
        values, where = windows[number - 1]
        extent = tuple(
            slice(min(a.start, b.start), max(a.stop, b.stop))
            for a, b in zip(where, extents[number - 1], strict=True)
        )
        seen = owners[extent] == number
        claimed = seen.copy()
        claimed[_moved(where, [-side.start for side in extent])] |= mask[where] & (values > 0)
        parts.append(
            (indices[number - 1], seen, claimed, _moved(extent, [side.start for side in box]))
        )
    return parts


def _moved(box: Slices, shift: list[int]) -> Slices:
    return tuple(
        slice(side.start + by, side.stop + by) for side, by in zip(box, shift, strict=True)
    )


def _within(layer: Layer, box: Slices) -> tuple[NDArray[np.float32], Slices]:
    """The part of a layer inside a box, and where it lies in that box."""
    values, *corner = layer
    common = tuple(
        slice(max(start, side.start), max(min(start + size, side.stop), start, side.start))
        for start, size, side in zip(corner, values.shape, box, strict=True)
    )
    return values[_moved(common, [-at for at in corner])], _moved(
        common, [-side.start for side in box]
    )
