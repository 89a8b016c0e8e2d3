"""TIFF: plain, ImageJ and OME."""

import logging
import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_gestalt.contours.labels import check_size
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import MARK
from napari_gestalt.io.picture import (
    EAGER_PIXELS,
    Picture,
    Spacing,
    Unread,
    as_dask,
    in_micrometres,
)

PRINTER_PIXEL = 20.0
"""In micrometres. A plain TIFF with larger pixels gives a default for printing, such as 72 dpi."""

TILE = 512
_FILTERS = threading.Lock()


def read(path: Path, labels: bool) -> tuple[Any, str, Spacing | None]:
    """The pixels, the names of their axes and the spacing."""
    with _strictly(), tifffile.TiffFile(path) as tiff:
        first = tiff.series[0]
        series = [other for other in tiff.series if other.shape == first.shape]
        if any(other.shape != first.shape and other.size > first.size / 4 for other in tiff.series):
            raise InputError("it holds images of different sizes. Save each in a file of its own.")
        _check_complete(first.keyframe, tiff.filehandle.size)
        axes, shape = first.axes.replace("I", "Q"), first.shape
        # tifffile has long stored any stack of three or four planes as if they were colours.
        if tiff.shaped_metadata and "axes" not in tiff.shaped_metadata[0] and axes[-1] != "S":
            axes = axes.replace("S", "Q")
        if len(series) > 1:
            axes, shape = "Q" + axes, (len(series), *shape)
        if len(series) == 1 and math.prod(shape) > EAGER_PIXELS:
            pixels = as_dask(Unread(path, _open))
        else:
            check_size(shape, "An image")
            planes = [one.asarray() for one in series]
            pixels = (np.stack(planes) if len(planes) > 1 else planes[0]).reshape(shape)
        return pixels, axes, _spacing(tiff)


@contextmanager
def _strictly() -> Iterator[None]:
    """Raise where tifffile would log that planes are lost, and return the others."""
    thread, faults = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        message = record.getMessage().rpartition("> ")[2]
        if record.thread == thread and any(
            sign in message for sign in ("offset", "corrupt", "missing", "failed to", "no pages")
        ):
            faults.append(message)
        return record.thread != thread

    # A logger runs through its list of filters unlocked, so the list is replaced and not changed.
    logger = logging.getLogger("tifffile")
    with _FILTERS:
        logger.filters = [*logger.filters, note]
    try:
        yield
    finally:
        with _FILTERS:
            logger.filters = [other for other in logger.filters if other is not note]
    if faults:
        raise ValueError(faults[0])


def _check_complete(page: Any, size: int) -> None:
    ends = np.add(page.dataoffsets, page.databytecounts)
    if len(ends) < math.prod(page.chunked) or ends.max() > size:
        raise ValueError("its pixels end early")


def _open(path: Path) -> Any:
    """The first series as an array that reads only what is asked for."""
    import zarr

    with tifffile.TiffFile(path) as tiff:
        if tiff.series[0].dataoffset is not None:
            return tifffile.memmap(path, mode="r")
    tiff = tifffile.TiffFile(path)
    array = zarr.open_array(tiff.series[0].aszarr(level=0), mode="r")
    weakref.finalize(array, tiff.close)
    return array


def _spacing(tiff: Any) -> Spacing | None:
    if tiff.is_ome:
        found = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        sizes = {} if found is None else found.attrib
        if "PhysicalSizeX" in sizes:
            names = (
                "PhysicalSizeY" if "PhysicalSizeY" in sizes else "PhysicalSizeX",
                "PhysicalSizeX",
            )
            return in_micrometres(*((sizes[n], sizes.get(f"{n}Unit", "um")) for n in names))
    page = tiff.pages.first
    if "XResolution" not in page.tags or not all(page.resolution):
        return None
    across, down = page.resolution
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "um"}.get(page.resolutionunit)
    if tiff.is_imagej:
        unit = tiff.imagej_metadata.get("unit", unit)
    spacing = in_micrometres((1 / down, unit), (1 / across, unit))
    meant = unit != "inch" and (tiff.is_imagej or tiff.is_shaped)
    return spacing if spacing and (meant or max(spacing) < PRINTER_PIXEL) else None


def write(path: Path, picture: Picture, record: str) -> None:
    """Save a grey picture, compressed: for ImageJ if it has a spacing, in tiles if it is lazy."""
    pixels, lazy = picture.pixels, not isinstance(picture.pixels, np.ndarray)
    shape = (*(size for _, size in picture.frames), *pixels.shape[-2:])
    axes = "".join(axis for axis, _ in picture.frames) + "YX"
    options: dict[str, Any] = {"metadata": {"axes": axes}}
    if picture.spacing:
        density = 1 / picture.spacing[1], 1 / picture.spacing[0]
        if not lazy and pixels.dtype.char in "BHf" and axes[:-2] in ("", "T", "Z", "Q", "TZ"):
            metadata = {"axes": axes.replace("Q", "Z"), "unit": "um"}
            options = {"imagej": True, "resolution": density, "metadata": metadata}
        else:
            options |= {"resolution": np.multiply(density, 1e4), "resolutionunit": "CENTIMETER"}
    if lazy:
        options |= {"tile": (TILE, TILE), "bigtiff": pixels.nbytes > 2**31}
    tifffile.imwrite(
        path,
        _tiles(pixels) if lazy else pixels.reshape(shape),
        shape=shape,
        dtype=pixels.dtype,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        software=f"{MARK} {record}".strip(),
        buffersize=2**25,
        **options,
    )


def _tiles(pixels: Any) -> Iterator[Any]:
    """Compute a lazy array in bands of a large plane, or several small planes at a time."""
    stack = pixels if pixels.ndim == 3 else pixels[None]
    count, height, width = stack.shape
    planes = max(1, EAGER_PIXELS // (height * width))
    rows = (
        height if planes > 1 else TILE * 2 ** int(math.log2(max(1, EAGER_PIXELS // width // TILE)))
    )
    for first, start in product(range(0, count, planes), range(0, height, rows)):
        for band in stack[first : first + planes, start : start + rows].compute(
            scheduler="threads"
        ):
            for top, left in product(range(0, len(band), TILE), range(0, width, TILE)):
                yield band[top : top + TILE, left : left + TILE]


def record(path: Path) -> tuple[str, bool]:
    """The file's Software tag, and whether all its planes are there."""
    software = ""
    try:
        with _strictly(), tifffile.TiffFile(path) as tiff:
            software = tiff.pages.first.software
            _check_complete(tiff.pages[-1].aspage(), tiff.filehandle.size)
    except Exception:  # A damaged file can make the parser raise anything.
        return software, False
    return software, True
