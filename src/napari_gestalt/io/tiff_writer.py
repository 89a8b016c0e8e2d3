"""Writing TIFF: in ImageJ's form where that can hold the image's axes, and else as OME or plain."""

import math
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import EAGER_PIXELS, MAX_PIXELS
from napari_gestalt.io.tiff_metadata import LABELS_SOFTWARE

TILE, STRIP = 512, 64
"""In pixels: a tile's side, and the height of a strip, which divides it."""

CLASSIC_BYTES = 2**32 - 2**25
"""What surely fits a TIFF that is no BigTIFF, with room for its tags."""


def write(path: Path, image: Image, ome: bool = False) -> None:
    """Save an image, compressed. ImageJ reads no tiles, so only a vast plane gets them."""
    axes, shape, pages = _pages(image)
    big = pages.nbytes > CLASSIC_BYTES
    options = _description(image, axes, ome, big)
    if isinstance(pages, np.ndarray):
        data: Any = pages.reshape(shape)
    elif math.prod(pages.shape[1:3]) > MAX_PIXELS:
        data, options["tile"] = _parts(pages, TILE, TILE), (TILE, TILE)
    else:
        data, options["rowsperstrip"] = map(_deflated, _parts(pages, STRIP, pages.shape[2])), STRIP
    tifffile.imwrite(
        path,
        data,
        shape=shape,
        dtype=pages.dtype,
        photometric="rgb" if image.colour else "minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        bigtiff=big,
        software=LABELS_SOFTWARE if image.is_labels else None,
        buffersize=2**25,
        **options,
    )


def _pages(image: Image) -> tuple[str, tuple[int, ...], Any]:
    """The file's axes and shape, and its pages: a plane for each channel, or one in colour."""
    axes, shape, pixels = image.axes, image.sizes, image.pixels
    if image.colour:
        return axes.replace("C", "S"), shape, pixels.reshape(-1, *shape[-3:])
    if "C" in axes:
        axes, shape = axes.replace("YXC", "CYX"), (*shape[:-3], shape[-1], *shape[-3:-1])
        pixels = np.moveaxis(pixels, -1, -3)
    return axes, shape, pixels.reshape(-1, *shape[-2:])


def _description(image: Image, axes: str, ome: bool, big: bool) -> dict[str, Any]:
    """The arguments that make tifffile store the axes, their calibration and the channels."""
    frames, dtype = "".join(axis for axis, _ in image.frames), image.pixels.dtype
    density = 1 / np.array(image.spacing[::-1] if image.spacing else (1, 1))
    named = not image.colour and image.channels != tuple(map(str, range(len(image.channels))))
    names = list(image.channels) if named and "C" in axes else []
    # ImageJ would take unnamed planes for slices.
    fits = frames in ("", "T", "Z", "TZ") and all(size > 1 for _, size in image.frames)
    fits &= dtype.char == "B" and image.sizes[-1] == 3 if image.colour else dtype.char in "BHf"
    if fits and not (ome or big) and (image.spacing or axes not in ("YX", "YXS")):
        return {"imagej": True, "resolution": density, "metadata": _imagej(image, axes, names)}
    tags = {"resolution": density * 1e4, "resolutionunit": "CENTIMETER"} if image.spacing else {}
    if ome and dtype.char not in "bBhHiIfd":
        raise InputError(f"OME-TIFF has no {dtype.name} pixels. Convert them, or write plain .tif.")
    more = image.slice_spacing or image.frame_interval or names
    if ome or (more and "Q" not in axes and dtype.char in "bBhHiIfd"):
        return {"ome": True, "metadata": _ome(image, axes, names)} | tags
    return {"ome": False, "metadata": {"axes": axes}} | tags


def _imagej(image: Image, axes: str, names: list[str]) -> dict[str, Any]:
    depth, has_slices = image.ruler("Z"), "Z" in axes
    known = {
        "unit": image.spacing and "um",
        "spacing": not depth.implied and image.slice_spacing,
        "finterval": image.frame_interval,
        "mode": "C" in axes and "composite",
        "Labels": names * math.prod(image.shape[:-2]),
    }
    if has_slices and bool(image.spacing) != bool(image.slice_spacing):
        known["zunit"] = "um" if image.slice_spacing else "pixel"
    return {"axes": axes} | {key: value for key, value in known.items() if value}


def _ome(image: Image, axes: str, names: list[str]) -> dict[str, Any]:
    height, width = image.spacing or (None, None)
    known = {
        "PhysicalSizeY": height,
        "PhysicalSizeX": width,
        "PhysicalSizeZ": not image.ruler("Z").implied and image.slice_spacing,
        "TimeIncrement": image.frame_interval,
        "Channel": names and {"Name": names},
    }
    return {"axes": axes} | {key: value for key, value in known.items() if value}


def _parts(pages: Any, down: int, across: int) -> Iterator[Any]:
    """Compute a lazy array in bands of a large plane, or several small planes at a time."""
    count, height, width = pages.shape[:3]
    planes = max(1, EAGER_PIXELS // (height * width))
    tiles = 2 ** int(math.log2(max(1, EAGER_PIXELS // width // TILE)))
    rows = height if height * width <= EAGER_PIXELS else TILE * tiles
    for first, start in product(range(0, count, planes), range(0, height, rows)):
        bands = pages[first : first + planes, start : start + rows].compute(scheduler="threads")
        for band in bands:
            for top, left in product(range(0, len(band), down), range(0, width, across)):
                yield band[top : top + down, left : left + across]


def _deflated(strip: Any) -> bytes:
    """Most strips of a stack of masks are blank, and those are compressed once."""
    return zlib.compress(strip.tobytes(), 1) if strip.any() else _blank(strip.nbytes)


@cache
def _blank(size: int) -> bytes:
    return zlib.compress(bytes(size))
