"""One image of a training set with its labels, and how it is read and written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.arrays import Labels, Mask
from napari_gestalt.contours import as_labels, to_labels
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.volumes import runs_through_slices
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.io import listing, read_image, read_labels, read_outlines, write_image
from napari_gestalt.io.training_folder import KINDS, Files, list_entries, settled
from napari_gestalt.workflows.examples import packed
from napari_gestalt.workflows.sheets import is_outlines, sheets_of
from napari_gestalt.workflows.volume_labels import grid_of_volumes, volume_ids

MOST_VALUES = 2**29
"""The pixels of all channels and labels in a training set, which is held in memory."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One image of a training set.

    Attributes
    ----------
    name
        The stem of its files.
    labels
        In the image's shape; or, on a plane, a stack of objects that may overlap.
    valid
        In the image's shape: where every object is labelled, so that the rest is ground.
    """

    name: str
    image: Image
    labels: Labels
    valid: Mask

    @classmethod
    def blank(cls, name: str, image: Image) -> "Entry":
        """One of which nothing is known yet."""
        return cls(name, image, np.zeros(image.shape, np.uint32), np.zeros(image.shape, bool))

    @cached_property
    def count(self) -> int:
        """The number of labelled objects."""
        planes = self.labels.reshape(-1, *self.labels.shape[-2:])
        parts = planes[self.image.volumes] if self.image.has_volumes else planes
        return sum(len(np.unique(part[part > 0])) for part in parts)

    @property
    def checked(self) -> float:
        """The share of the pixels that are known to be an object or ground."""
        return float(self.valid.mean())

    @property
    def size(self) -> int:
        """What it counts towards `MOST_VALUES`."""
        return math.prod(self.image.pixels.shape) + self.labels.size


def labels_on(image: Image, given: Any) -> Labels:
    """Labels or outlines as an entry of this image holds them."""
    if is_outlines(given):
        return (
            to_labels(given, image.shape) if image.frames else next(sheets_of(given, image.shape))
        )
    labels = volume_ids(given, image) if image.has_volumes else as_labels(given)
    if image.shape not in (labels.shape, labels.shape[-2:]):
        raise InputError(f"The labels have shape {labels.shape} but their image {image.shape}.")
    return labels if labels.shape == image.shape else packed(labels)


def mask_on(image: Image, given: Any) -> Mask:
    """A mask of an image or of one of its planes, or True or False, in the image's shape."""
    mask = np.asarray(given, bool) if isinstance(given, bool) else as_ids(given) > 0
    if mask.shape not in ((), image.shape, image.shape[-2:]):
        raise InputError(f"The mask has shape {mask.shape} but its image {image.shape}.")
    return np.broadcast_to(mask, image.shape)


def check_room(image: Image, others: Sequence[Entry]) -> None:
    """Refuse an image that would make a training set too large to hold, before it is read."""
    own = math.prod(image.pixels.shape) + math.prod(image.shape)
    if own + sum(entry.size for entry in others) > MOST_VALUES:
        raise InputError(
            f"An image of shape {image.shape} takes the training set over the limit of "
            f"{MOST_VALUES:,} pixels in all channels and labels. Use crops, or fewer images."
        )


def read_entries(folder: Path) -> list[Entry]:
    """Everything in a training folder."""
    entries: list[Entry] = []
    with settled(folder):
        for name, files in list_entries(folder).items():
            entries.append(read_entry(name, files, entries))
    return entries


def read_entry(name: str, files: Files, others: Sequence[Entry]) -> Entry:
    """Read an entry, if there is room for it beside the others."""
    image = read_image(files.images)
    _naming(files.images, check_room, image, others)
    given: Any
    if listing.is_outlines(files.labels):
        given = read_outlines(files.labels).outlines
    else:
        given = read_labels(files.labels)
        if image.axes == "QYX" and not given.frames:  # Planes under one set of labels are channels.
            image = as_image(image, axes="CYX")
        if "Z" in image.axes and given.frames and runs_through_slices(given.pixels):
            image = as_image(image, axes=image.source_axes)  # A volume, though it is uncalibrated.
        image = grid_of_volumes(given, image) or image
    labels = _naming(files.labels, labels_on, image, given)
    valid = _naming(files.valid, mask_on, image, read_labels(files.valid) if files.valid else True)
    return Entry(name, replace(image, pixels=np.asarray(image.pixels)), labels, valid)


def _naming(path: Path | None, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_entry(folder: Path, entry: Entry, with_image: bool) -> None:
    """Write an entry's files, all with the image's axes and calibration."""
    grid = replace(entry.image, pixels=entry.valid, channels=("0",), colour=False, is_labels=True)
    parts = entry.image, replace(grid, pixels=entry.labels), grid
    for kind, part in list(zip(KINDS, parts, strict=True))[not with_image :]:
        write_image(folder / kind / f"{entry.name}.tif", part)


def arguments_of(entries: Sequence[Entry]) -> tuple[list[Labels], list[Image], list[Mask]]:
    """The labels, the images and the valid masks, as `learn` takes them."""
    if not any(entry.count for entry in entries):
        raise InputError(
            "The training set holds no labelled object. Its folder needs `images` and `labels`, "
            "with files of the same stem."
        )
    return [e.labels for e in entries], [e.image for e in entries], [e.valid for e in entries]
