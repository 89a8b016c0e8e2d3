"""Finding the objects of an image."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.limits import check_size
from napari_gestalt.surfaces.borders import layers_of
from napari_gestalt.surfaces.channels import check_channels
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.familiarity import tempered, warning_for
from napari_gestalt.surfaces.layers import Layer, paint
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.tables import Table
from napari_gestalt.workflows.hinted import with_hints
from napari_gestalt.workflows.mend_inputs import checked_hints
from napari_gestalt.workflows.model import Model, as_model, check_reading
from napari_gestalt.workflows.planes import by_frame
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.seeded import Seeding, refuse_overlapping_cells
from napari_gestalt.workflows.sheets import window_outline
from napari_gestalt.workflows.volumes import refuse_overlaps, segment_volumes
from napari_gestalt.workflows.whole import explained

BEFORE_HINTS = 0.6  # share of the progress, where there are hints to follow


def segment(
    image: Image | ArrayLike,
    model: Model | None = None,
    *,
    seeds: Any = None,
    hints: Iterable[Sequence[Any]] = (),
    diameter: float | None = None,
    overlaps: bool = False,
    planes: bool = False,
    channel: int | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    reading: Reading | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Find the objects in an image, and outline each.

    Parameters
    ----------
    image : `Image`, or (H, W) or (T, H, W) array, which may have a last axis of channels
        With a Z axis that is calibrated, or named in `axes`, it gives objects in 3D, and with T
        too, those of each volume. Any other stack goes plane by plane. All is in one reading.
    model
        From `learn` or `load`. The default is the built-in one for nuclei.
    seeds
        Nuclei, as labels, outlines or a result. Each becomes one cell, with its id. No model is
        needed: by default the cells are read from the channel that shows cytoplasm or membranes.
        With a model, the cells that it is sure of and that have no seed get higher ids.
    hints
        Each a `Hint`, or a (row, column, figure). A figure hint is a point in an object of its
        own, and a ground hint is in none. They mend the result as a `Mender`'s clicks do.
    diameter
        A typical object's size in pixels, as the diameter of a disc with its area. It is found if
        not given.
    overlaps
        Let objects overlap, and return them as `WholeObjects`: whole in `contours`.
    planes
        Segment each slice of a volume by itself.
    channel
        Use this channel alone, counting from 0. By default a model takes the channels that it
        learned from, or else the one that it explains best.
    axes, spacing
        The names of the axes, and a pixel's size, as in `as_image`.
    reading
        That of an earlier result, to read this image in the same channel, polarity and size.

    Returns
    -------
    The labels, outlines, field and entropy, and a table with each object's `confidence`: the
    chance that a real object overlaps it with an intersection over union above 0.5.

    Examples
    --------
    >>> from napari_gestalt import load_sample
    >>> image, _ = load_sample("nuclei")
    >>> len(segment(image).contours) > 100
    True
    """
    chosen, model = model is not None, as_model(model)
    check_reading(model, diameter)
    image, segmenter = as_image(image, channel, axes=axes, spacing=spacing), model.image_reader()
    check_size(image.shape, "An image")
    checked = checked_hints(hints, image)
    if seeds is not None:
        if checked:
            raise InputError(
                "Cells from seeds take no `hints`: each seed is one cell. Give the hints to the "
                "`segment` that finds the seeds, or mend the cells with a `Mender`."
            )
        refuse_overlapping_cells(overlaps)
        seeding = Seeding(image.as_planes() if planes else image, seeds, diameter)
        if not chosen:
            return seeding.from_stain(reading, progress)
        first = within(progress, 0, 0.5)
        alone = segment(seeding.image, model, diameter=diameter, reading=reading, progress=first)
        return seeding.from_model(model, alone, within(progress, 0.5, 1))
    check_channels(image, segmenter.channels)
    if image.has_volumes and not planes:
        refuse_overlaps(overlaps)
        share = BEFORE_HINTS if checked else 1
        found = segment_volumes(image, model, diameter, reading, within(progress, 0, share))
        return with_hints(found, image, model, found.reading, checked, within(progress, share, 1))
    surveyed: dict[int, Plane] = {}
    if reading is None:
        reading, surveyed = segmenter.read(image, diameter, within(progress, 0, 0.3))
    elif diameter is not None:
        reading = replace(reading, diameter=diameter)

    accepted: list[float] = []

    def one(reading: Reading, frame: int, progress: Progress) -> Segmentation:
        plane = surveyed.pop(frame, None) or segmenter.plane(image, frame, reading)
        own = [hint._replace(frame=None) for hint in checked if (hint.frame or 0) == frame]
        share = BEFORE_HINTS if own else 1
        step = within(progress, 0, share)
        octaves = segmenter.detect_all_sizes(
            plane, model.prior, reading, within(step, 0, 0.9), overlaps
        )
        accepted.append(max(found.accepted for found in octaves))
        found = _painted(octaves, reading, model, plane.shape, overlaps, within(step, 0.9, 1))
        if own:
            step = within(progress, share, 1)
            found = with_hints(found, image.frame(frame), model, reading, own, step)
        if not overlaps:
            return found
        zones = (found.labels > 0).astype(np.int32)
        return explained(found, zones, octaves[0].scene.brightness.fine, octaves[0].zoom)

    result = by_frame(partial(one, reading), image.shape, within(progress, 0.3, 1))
    confidence = result.table["confidence"]
    reading = reading.having_found(len(confidence))
    return replace(
        result,
        reading=reading,
        warning=warning_for(reading, confidence, float(np.median(accepted))),
    )


def _painted(
    octaves: list[Detections],
    reading: Reading,
    model: Model,
    shape: tuple[int, ...],
    overlaps: bool,
    progress: Progress,
) -> Segmentation:
    layers = [
        layer for found in octaves for layer in layers_of(found, model.prior, shape, progress)
    ]
    sizes, confidence = (
        octaves[0].scene.statistics,
        np.concatenate([found.match for found in octaves]),
    )
    labels, field = paint(layers, shape, sizes.pinhole, overlaps or sizes.strand is not None)
    seen = np.flatnonzero(np.bincount(labels.ravel(), minlength=len(layers) + 1)[1:])
    numbers = np.arange(1, len(seen) + 1, dtype=np.uint32)
    if len(seen) < len(layers):
        lookup = np.zeros(len(layers) + 1, np.uint32)
        lookup[seen + 1] = numbers
        labels = lookup[labels]
    table: Table = {"label": numbers, "confidence": tempered(confidence[seen], reading)}
    if not overlaps:
        return Segmentation(labels, field, table)
    whole = [_whole(labels, label, layers[i]) for label, i in enumerate(seen, 1)]
    return Segmentation(labels, field, table, whole)


def _whole(labels: NDArray[np.uint32], label: int, layer: Layer) -> Outline:
    """The outline of an object's visible pixels and of those that its layer claims from others."""
    field, top, left = layer
    seen = labels[top : top + field.shape[0], left : left + field.shape[1]]
    return window_outline(
        (seen == label) | (field > 0) & (seen > 0), (top, left), label, labels.shape
    )
