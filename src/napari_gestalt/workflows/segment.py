"""Finding the objects of an image."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.surfaces.layers import Layer, paint
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.planes import by_plane
from napari_gestalt.workflows.result import Segmentation

DIAMETERS = (2, 5000)
"""The smallest and largest diameter that may be asked for, in pixels."""

SIZED_PLANES = 8  # the most planes of a stack that `find_diameter` looks at


def segment(
    image: Image | ArrayLike,
    model: Model | None = None,
    *,
    diameter: float | None = None,
    overlaps: bool = False,
    channel: int | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Find the objects that are sharp surfaces of a likely shape.

    Parameters
    ----------
    image : (H, W) or (T, H, W) array, grey or with a last axis of colours
        A stack is segmented plane by plane.
    model
        From `learn` or `load`. The default is the built-in one for fluorescent nuclei.
    diameter
        That of a disc with a typical object's area, in pixels. It is found if not given.
    overlaps
        Keep each object whole where they cross, in the result's `contours`.
    channel
        Use this channel alone, counting from 0.
    axes, spacing
        The names of the axes, and a pixel's size, as in `as_image`.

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
    model = as_model(model)
    check_reading(model, diameter)
    plane = partial(_segment_plane, model=model, diameter=diameter, overlaps=overlaps)
    image = as_image(image, channel, axes=axes, spacing=spacing)
    return by_plane(plane, image.greys(), progress=progress)


def check_reading(model: Model, diameter: float | None) -> None:
    """Refuse a model that reads no images, and a diameter that is out of range."""
    model.image_reader()
    if diameter is not None and not DIAMETERS[0] <= diameter <= DIAMETERS[1]:
        raise InputError(
            "The diameter must be from {} to {} pixels, not {}.".format(*DIAMETERS, diameter)
        )


def find_diameter(image: Image | ArrayLike, model: Model | None = None) -> float:
    """The diameter that `segment` assumes for a plane; for a stack, the median over its planes."""
    model, planes = as_model(model), as_image(image).greys()
    reader, planes = model.image_reader(), planes.reshape(-1, *planes.shape[-2:])
    some = planes[:: math.ceil(len(planes) / SIZED_PLANES)]
    return float(np.median([reader.diameter(plane, model.prior) for plane in some]))


def _segment_plane(
    image: NDArray[np.float32],
    *,
    model: Model,
    diameter: float | None,
    overlaps: bool,
    progress: Progress,
) -> Segmentation:
    found = model.image_reader().find(image, model.prior, diameter, None, within(progress, 0, 0.9))
    layers = found.layers(image.shape, within(progress, 0.9, 1))
    labels, field = paint(layers, image.shape, found.scene.build.pinhole)
    seen = np.flatnonzero(np.bincount(labels.ravel(), minlength=len(layers) + 1)[1:])
    numbers = np.arange(1, len(seen) + 1, dtype=np.uint32)
    if len(seen) < len(layers):
        lookup = np.zeros(len(layers) + 1, np.uint32)
        lookup[seen + 1] = numbers
        labels = lookup[labels]
    whole = None
    if overlaps:
        whole = [_whole(labels, label, layers[i]) for label, i in enumerate(seen, 1)]
    return Segmentation(labels, field, {"label": numbers, "confidence": found.match[seen]}, whole)


def _whole(labels: NDArray[np.uint32], label: int, layer: Layer) -> Outline:
    """The outline of an object's visible pixels and of those that its layer claims from others."""
    field, top, left = layer
    seen = labels[top : top + field.shape[0], left : left + field.shape[1]]
    return window_outline(
        (seen == label) | (field > 0) & (seen > 0), (top, left), label, labels.shape
    )


def window_outline(
    mask: NDArray[np.bool_], corner: tuple[int, int], label: int, shape: tuple[int, ...]
) -> Outline:
    """The outline of a mask whose first pixel lies at `corner` in an image of this shape."""
    ends = zip(corner, mask.shape, shape, strict=True)
    room = np.array([(start > 0, start + side < full) for start, side, full in ends], int)
    [outline] = trace_labels(np.pad(mask, room).astype(np.uint32))
    return replace(outline.moved(corner - room[:, 0]), label=label)
