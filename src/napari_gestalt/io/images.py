"""Images and label images. Each format is a module with `read`, `write` and `software`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.contours.labels import as_ids
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import MARK, PathLike, atomic, reading
from napari_gestalt.io.picture import Picture, Stored, arrange, unnamed_frames
from napari_gestalt.io.units import Spacing

IMAGE_FORMATS = {
    ".tif": "tiff",
    ".tiff": "tiff",
    ".btf": "tiff",
    ".png": "png",
    ".jpg": "png",
    ".jpeg": "png",
    ".zarr": "ome_zarr",
}
WRITTEN = (".tif", ".tiff", ".png", ".zarr")


def is_zarr(path: Path) -> bool:
    """Whether a folder is a Zarr group or array, under any name."""
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_image(path: Path) -> bool:
    """Whether the path's name or contents promise an image."""
    return path.suffix.lower() in IMAGE_FORMATS or is_zarr(path)


def _format(path: Path) -> Any:
    if not is_image(path):
        raise InputError(f"this is no known kind of image. Use {', '.join(IMAGE_FORMATS)}.")
    return import_module(f"{__package__}.{IMAGE_FORMATS.get(path.suffix.lower(), 'ome_zarr')}")


def read_image(path: PathLike, channel: int | None = None) -> Picture:
    """Read TIFF (plain, ImageJ, OME), PNG, JPEG or (OME-)Zarr, with the values as stored.

    Parameters
    ----------
    channel
        Which channel or colour to keep, from 0. A file with several channels needs it.
    """
    path = Path(path)
    with reading(path, "an image"):
        return arrange(_format(path).read(path, False), channel)


def read_stored(path: PathLike) -> Stored:
    """An image with all its channels, in the file's own order."""
    path = Path(path)
    with reading(path, "an image"):
        stored: Stored = _format(path).read(path, False)
    # Of the images that commands write, only labels carry a record.
    return replace(stored, is_labels=stored.is_labels or bool(read_record(path)[0]))


def read_labels(path: PathLike) -> Picture:
    """Read a label image or a mask as uint32, with each id as stored. Channels count as frames."""
    path = Path(path)
    with reading(path, "an image"):
        stored = _format(path).read(path, True)
        picture = arrange(replace(stored, axes=stored.axes.replace("C", "Q")), None)
        return replace(picture, pixels=as_ids(picture.pixels))


def write_image(
    path: PathLike, pixels: Any, spacing: Spacing | None = None, *, record: str = ""
) -> None:
    """Save a plane, a stack or a `Picture` as .tif, .png or .zarr.

    Labels take 16 bits where that is enough. A dask array is written piece by piece.
    `record` is text that `read_record` gives back.
    """
    path = Path(path)
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: images are written as {', '.join(WRITTEN)}.")
    if not isinstance(pixels, Picture):
        pixels = Picture(pixels, spacing, unnamed_frames(pixels.shape))
    values = pixels.pixels
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    elif isinstance(values, np.ndarray) and values.dtype.kind in "ui" and values.itemsize > 2:
        values = values.astype(np.uint16) if values.min() >= 0 and values.max() < 2**16 else values
    with atomic(path) as draft:
        _format(path).write(draft, replace(pixels, pixels=values), f"{MARK} {record}".strip())


def read_record(path: Path) -> tuple[str | None, bool]:
    """An image's record, or None if another program wrote it; and whether the file is whole."""
    software, whole = _format(path).software(path)
    program, _, record = software.partition(" ")
    return (record if program == MARK else None), whole
