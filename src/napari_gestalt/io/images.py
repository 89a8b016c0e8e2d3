"""Images and label images. Each format is a module with `read` and `write`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.contours.labels import as_ids
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.io.files import PathLike, atomic, reading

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


def read_image(
    path: PathLike,
    channel: int | None = None,
    *,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
) -> Image:
    """Read TIFF (plain, ImageJ, OME), PNG, JPEG or (OME-)Zarr, with the values as stored.

    Parameters
    ----------
    channel
        Which channel or colour to keep, from 0. All are kept without it.
    axes, spacing
        Use these in place of the file's own, as in `as_image`.
    """
    path = Path(path)
    with reading(path, "an image"):
        return as_image(_format(path).read(path, False), channel, axes=axes, spacing=spacing)


def read_labels(
    path: PathLike, *, axes: str | None = None, spacing: ArrayLike | None = None
) -> Image:
    """Read a label image or a mask as uint32, with each id as stored. Channels count as frames."""
    path = Path(path)
    with reading(path, "an image"):
        image = as_image(_format(path).read(path, True), axes=axes, spacing=spacing)
        if not image.colour:
            image = as_image(image, axes=image.source_axes.replace("C", "Q"))
        return replace(image, pixels=as_ids(image), is_labels=True, coarser=list)


def write_image(
    path: PathLike, pixels: Image | ArrayLike, spacing: ArrayLike | None = None
) -> None:
    """Save an `Image` or an array as .tif, .png or .zarr, whole or not at all.

    Labels take 16 bits where that is enough. A dask array is written piece by piece.
    """
    path = Path(path)
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: images are written as {', '.join(WRITTEN)}.")
    image = as_image(pixels, spacing=spacing)
    values = image.pixels
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    elif isinstance(values, np.ndarray) and values.dtype.kind in "ui" and values.itemsize > 2:
        values = values.astype(np.uint16) if values.min() >= 0 and values.max() < 2**16 else values
    with atomic(path) as draft:
        _format(path).write(draft, replace(image, pixels=values))
