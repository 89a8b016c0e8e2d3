"""TIFF: plain, ImageJ and OME."""

import logging
import math
import threading
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import MAX_PIXELS, check_size
from napari_gestalt.io.lazy import EAGER_PIXELS, check_chunks, open_lazily
from napari_gestalt.io.stored import stored_image
from napari_gestalt.io.tiff_metadata import axes_of, calibration_options, channel_names, rulers

TILE, STRIP = 512, 64
"""In pixels: a tile's side, and the height of a strip, which divides it."""

CLASSIC_BYTES = 2**32 - 2**25
"""What surely fits a TIFF that is no BigTIFF, with room for its tags."""

_FILTERS = threading.Lock()


def read(path: Path, labels: bool) -> Image:
    """Images of one size in a file become its frames."""
    with _strictly(), _opened(path) as tiff:
        first, *others = _own_series(tiff)
        series = [first, *(other for other in others if other.shape == first.shape)]
        if any(other.shape != first.shape and other.size > first.size / 4 for other in others):
            raise InputError("it holds images of different sizes. Save each in a file of its own.")
        _check_complete(first.keyframe)
        _check_complete(first[-1] or first.keyframe)
        axes, shape = axes_of(tiff, first), first.shape
        if len(series) > 1:
            axes, shape = "Q" + axes, (len(series), *shape)
        if len(series) == 1 and math.prod(shape) > EAGER_PIXELS:
            pixels = _lazy(path, 0)
        else:
            check_size(shape, "An image")
            planes = [one.asarray() for one in series]
            pixels = (np.stack(planes) if len(planes) > 1 else planes[0]).reshape(shape)
        levels = range(1, len(first.levels) if len(series) == 1 else 1)
        return stored_image(
            pixels,
            axes,
            rulers(tiff),
            channel_names(tiff),
            coarser=lambda: [_lazy(path, level) for level in levels],
        )


def _opened(path: Path) -> Any:
    # tifffile's own reading of Micro-Manager gives each file the positions of all the others too.
    return tifffile.TiffFile(path, is_mmstack=False)


def _own_series(tiff: Any) -> list[Any]:
    """Without the images that OME metadata lists, but that lie wholly in other files."""
    return [
        series
        for series in tiff.series
        if series.keyframe.parent is tiff or any(page and page.parent is tiff for page in series)
    ]


@contextmanager
def _strictly() -> Iterator[None]:
    """Raise where tifffile would log that planes are lost, and return the others."""
    thread, faults = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        message = record.getMessage().rpartition("> ")[2]
        if record.thread == thread and any(
            sign in message for sign in ("offset", "corrupt", "missing", "failed to", "no pages")
        ):
            faults.append(message.partition(". ")[0])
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


def _check_complete(page: Any) -> None:
    ends = np.add(page.dataoffsets, page.databytecounts)
    if len(ends) < math.prod(page.keyframe.chunked) or ends.max() > page.parent.filehandle.size:
        raise ValueError("its pixels end early")


def _lazy(path: Path, level: int) -> Any:
    return open_lazily(path, partial(_open_level, level=level))


def _open_level(path: Path, level: int) -> Any:
    """A level of the first series, as an array that reads only what is asked for."""
    tiff = _opened(path)
    series = _own_series(tiff)[0].levels[level]
    if series.dataoffset is not None and series.keyframe.parent is tiff:
        tiff.close()
        dtype = np.dtype(tiff.byteorder + series.dtype.char)
        return np.memmap(path, dtype, "r", series.dataoffset, series.shape)
    import zarr

    array = zarr.open_array(series.aszarr(level=0), mode="r")
    weakref.finalize(array, tiff.close)
    check_chunks(array)
    return array


def write(path: Path, image: Image) -> None:
    """Save a grey image, compressed. ImageJ reads no tiles, so only a vast plane gets them."""
    pixels = image.pixels
    shape = (*(size for _, size in image.frames), *pixels.shape[-2:])
    big = pixels.nbytes > CLASSIC_BYTES
    options = calibration_options(image, imagej=not big)
    if isinstance(pixels, np.ndarray):
        data: Any = pixels.reshape(shape)
    elif math.prod(shape[-2:]) > MAX_PIXELS:
        data, options["tile"] = _parts(pixels, TILE, TILE), (TILE, TILE)
    else:
        data, options["rowsperstrip"] = map(_deflated, _parts(pixels, STRIP, shape[-1])), STRIP
    tifffile.imwrite(
        path,
        data,
        shape=shape,
        dtype=pixels.dtype,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        bigtiff=big,
        buffersize=2**25,
        **options,
    )


def _parts(pixels: Any, down: int, across: int) -> Iterator[Any]:
    """Compute a lazy array in bands of a large plane, or several small planes at a time."""
    stack = pixels if pixels.ndim == 3 else pixels[None]
    count, height, width = stack.shape
    planes = max(1, EAGER_PIXELS // (height * width))
    tiles = 2 ** int(math.log2(max(1, EAGER_PIXELS // width // TILE)))
    rows = height if height * width <= EAGER_PIXELS else TILE * tiles
    for first, start in product(range(0, count, planes), range(0, height, rows)):
        bands = stack[first : first + planes, start : start + rows].compute(scheduler="threads")
        for band in bands:
            for top, left in product(range(0, len(band), down), range(0, width, across)):
                yield band[top : top + down, left : left + across]


def _deflated(strip: Any) -> bytes:
    """Most strips of a stack of masks are blank, and those are compressed once."""
    return zlib.compress(strip.tobytes(), 1) if strip.any() else _blank(strip.nbytes)


@cache
def _blank(size: int) -> bytes:
    return zlib.compress(bytes(size))
