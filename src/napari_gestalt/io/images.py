"""Images and label images. Each format is a module with `scenes` and `read`."""

import math
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.contours.labels import as_ids, reuses_ids
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.limits import EAGER_PIXELS
from napari_gestalt.io.files import PathLike, atomic, reading

IMAGE_FORMATS = {
    ".tif": "tiff",
    ".tiff": "tiff",
    ".btf": "tiff",
    ".png": "png",
    ".jpg": "png",
    ".jpeg": "png",
    ".zarr": "ome_zarr",
    ".czi": "bioio",
    ".nd2": "bioio",
    ".lif": "bioio",
}
WRITTEN = {".tif": "tiff_writer", ".tiff": "tiff_writer", ".png": "png", ".zarr": "ome_zarr_writer"}
"""The module that has `write` for each suffix."""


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


def list_images(path: PathLike) -> list[str]:
    """A name for each image of a file: its positions or series, or the fields of a plate.

    An image with no name of its own is called by its number.
    """
    path = Path(path)
    with reading(path, "an image"):
        return _names(path)


def _names(path: Path) -> list[str]:
    names = _format(path).scenes(path)
    counts = Counter(names)
    return [name if name and counts[name] == 1 else str(i) for i, name in enumerate(names)]


def read_image(
    path: PathLike,
    channel: int | None = None,
    *,
    scene: int | str | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
) -> Image:
    """Read TIFF (plain, ImageJ, OME), PNG, JPEG, (OME-)Zarr, CZI, ND2 or LIF, values as stored.

    Parameters
    ----------
    channel
        Which channel or colour to keep, from 0. All are kept without it.
    scene
        Which image of a file with several: its number from 0, or its name in `list_images`.
    axes, spacing
        Use these in place of the file's own, as in `as_image`.
    """
    path = Path(path)
    with reading(path, "an image"):
        image = as_image(_read(path, False, scene), channel, axes=axes, spacing=spacing)
    if axes is None and "Q" in image.axes:
        note = (
            f"Its {image.shape[0]} planes lie along an axis with no name, so each is read as an "
            "image of its own. If they are channels or slices, name the axes, such as CYX or ZYX "
            "(--axes ZYX)."
        )
        return replace(image, notes=(*image.notes, note))
    return replace(image, notes=(*image.notes, *about_slices(image)))


def about_slices(image: Image) -> list[str]:
    """A note, if the distance between an image's slices is unknown and matters."""
    if image.has_volumes and image.spacing and not image.slice_spacing:
        return [
            "Its slices have no spacing, so sizes in 3D take them to be one pixel thick. Give a "
            "voxel's size (--pixel-size DEPTHxHEIGHTxWIDTH)."
        ]
    if not ("Z" in image.axes and image.ruler("Z").implied):
        return []
    return [
        f"Its {dict(image.frames)['Z']} slices have no spacing, as in many time series, so each is "
        f"read as an image of its own. For objects in 3D, name the axes {image.source_axes} "
        f"(--axes {image.source_axes})."
    ]


def read_labels(
    path: PathLike,
    *,
    scene: int | str | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    lazily: bool = False,
) -> Image:
    """Read a label image or a mask as uint32, with each id as stored. Channels count as frames.

    With `lazily`, large labels stay in their file, unchecked, as `measure` can take them.
    """
    path = Path(path)
    with reading(path, "an image"):
        image = as_image(_read(path, True, scene), axes=axes, spacing=spacing)
        if not image.colour:
            planes = as_image(image, axes=image.source_axes.replace("C", "Q"))
            image = replace(planes, rulers=image.rulers)
        unread = lazily and math.prod(image.shape) > EAGER_PIXELS
        ids = image.pixels if unread else as_ids(image)
    notes = (*image.notes, *about_slices(image))
    if not (unread or image.has_volumes) and reuses_ids(ids):
        notes += (
            "An id lies on many separate pieces, as in a mask of classes, so each of those pieces "
            "is taken for an object.",
        )
    return replace(image, pixels=ids, is_labels=True, notes=notes, coarser=list)


def _read(path: Path, labels: bool, scene: int | str | None) -> Image:
    if scene is not None:
        names = _names(path)
        if scene not in (names if isinstance(scene, str) else range(len(names))):
            raise InputError(
                f"it has no image {scene!r}. Give a number from 0 to {len(names) - 1}, or a name "
                f"from `list_images`, such as {names[0]!r}."
            )
        scene = names.index(scene) if isinstance(scene, str) else int(scene)
    image: Image = _format(path).read(path, labels, scene)
    return image


def write_image(
    path: PathLike, pixels: Image | ArrayLike, spacing: ArrayLike | None = None
) -> None:
    """Save an `Image` or an array as .tif, .ome.tif, .png or .zarr, whole or not at all.

    Labels take 16 bits where that is enough. A dask array is written piece by piece.
    """
    path = Path(path)
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: images are written as {', '.join(WRITTEN)}.")
    if path.is_dir() and any(path.iterdir()) and not is_zarr(path):
        raise InputError(f"{path}: this folder is no Zarr store, so it is not replaced.")
    image = as_image(pixels, spacing=spacing)
    writer = import_module(f"{__package__}.{WRITTEN[path.suffix.lower()]}")
    options = {"ome": True} if path.name.lower().endswith((".ome.tif", ".ome.tiff")) else {}
    with atomic(path) as draft:
        writer.write(draft, replace(image, pixels=_narrowed(image.pixels)), **options)


def _narrowed(values: Any) -> Any:
    """Whole numbers in 16 or 32 bits if they fit, which more programs read."""
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    if isinstance(values, np.ndarray) and values.dtype.kind in "ui" and values.itemsize > 2:
        low, high = int(values.min()), int(values.max())
        for dtype in (np.uint16, np.uint32, np.int32)[: 3 if values.itemsize > 4 else 1]:
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))
