"""What mending and the tour are given: labels, points, hints and a reading."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import silent
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.lazy import as_dask
from napari_gestalt.image.limits import as_numbers, check_size
from napari_gestalt.surfaces.clicks.canvas import Canvas, box_around
from napari_gestalt.surfaces.hints import Hint, as_hints
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.volumes.reading import VolumeReading
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.volumes import reading_for

SURVEYED = {2: (384, 384), 3: (32, 160, 160)}  # to each side of a first click, to choose a reading


def reading_near(
    canvas: Canvas, point: Any, model: Model, diameter: float | None, given: Reading | None
) -> Reading:
    """The given reading, with a stretch if it is for a volume; or one from around a point."""
    if isinstance(given, VolumeReading if canvas.solid else Reading):
        return given
    reach = SURVEYED[len(point)]
    part = canvas.part(box_around(point - reach, point + reach, canvas.shape))
    if canvas.solid:
        return reading_for(part, model.image_reader(), diameter, given, silent)[0]
    return model.image_reader().read(part, diameter)[0]


def checked_hints(hints: Any, image: Image) -> list[Hint]:
    """Hints that each name a pixel of an image, and do not contradict each other."""
    checked = as_hints(hints, image.shape[-2:], [size for _, size in image.frames])
    seen: dict[tuple[Any, ...], bool] = {}
    for row, column, figure, frame in checked:
        if frame is None and math.prod(image.shape[:-2]) > 1:
            raise InputError(
                f"The image has {image.shape[0]} planes, so a hint needs its `frame`: "
                "Hint(row, column, figure, frame)."
            )
        if seen.setdefault((frame or 0, round(row), round(column)), figure) != figure:
            raise InputError(f"The hints at ({row:g}, {column:g}) say both figure and ground.")
    return checked


def checked_labels(labels: Any, image: Image) -> Any:
    """Labels that fit an image, as they are; or empty ones."""
    shapes = image.sizes[: len(image.frames) + 2], image.shape
    if labels is None:
        check_size(image.shape, "A label image")
        return np.zeros(shapes[0], np.uint32)
    labels = labels if hasattr(labels, "dtype") else as_numbers(labels, "A label image")
    if np.dtype(labels.dtype).kind not in "iu":
        raise InputError(f"Labels must hold whole numbers, not {labels.dtype} values.")
    if tuple(labels.shape) not in shapes:
        raise InputError(f"The labels have the shape {labels.shape}, but the image {shapes[0]}.")
    return labels


def check_writable(labels: Any) -> None:
    """Refuse labels that cannot be changed in place."""
    locked = isinstance(labels, np.ndarray) and not labels.flags.writeable
    if locked or hasattr(labels, "dask") or getattr(labels, "read_only", False):
        raise InputError("These labels cannot be changed in place. Give a copy: np.array(labels).")


def copy_of(labels: Any) -> NDArray[Any]:
    """A result's labels, in memory."""
    check_size(labels.shape, "A label image")
    return np.array(labels)


def highest_id(labels: Any) -> int:
    """The largest value of an array that may be lazy."""
    return int((labels if isinstance(labels, np.ndarray) else as_dask(labels)).max())


def locate(image: Image, labels: Any, solid: bool, point: Any, clip: bool) -> tuple[Canvas, Reals]:
    """The plane or the `solid` volume that a point lies in, and its pixel there.

    With `clip`, a point outside the labels stands for the nearest pixel.
    """
    shape = labels.shape
    try:
        place = np.array(point, float).reshape(len(shape))
    except (TypeError, ValueError) as error:
        raise InputError(f"A point needs {len(shape)} numbers, not {point!r}.") from error
    outside = (place < -0.5) | (place > np.subtract(shape, 0.5))
    if not np.isfinite(place).all() or (outside.any() and not clip):
        raise InputError(f"The point {tuple(place.tolist())} lies outside the shape {shape}.")
    pixel = np.rint(place).clip(0, np.subtract(shape, 1))
    frame = np.ravel_multi_index(tuple(pixel[:-2].astype(int)), shape[:-2]) if shape[2:] else 0
    if not solid:
        return Canvas(image, labels, np.array([frame]), False), pixel[-2:]
    [[volume, level]] = np.argwhere((volumes := image.volumes) == frame)
    return Canvas(image, labels, volumes[volume], True), np.r_[level, pixel[-2:]]
