"""Reading TIFF: plain, ImageJ and OME."""

import math
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.image import Image
from napari_gestalt.image.axes import guess_axes
from napari_gestalt.image.limits import EAGER_PIXELS, check_size
from napari_gestalt.io.lazy import check_chunks, open_lazily
from napari_gestalt.io.stored import only_scene, stored_image
from napari_gestalt.io.tiff_metadata import LABELS_SOFTWARE, axes_of, channel_names, palette, rulers
from napari_gestalt.io.tiff_series import acquired, opened, scenes_of


def scenes(path: Path) -> list[str]:
    """The name of each image in the file."""
    with opened(path) as tiff:
        return [tiff.series[group[0]].name or "" for group in scenes_of(tiff)]


def read(path: Path, labels: bool, scene: int | None) -> Image:
    """One image. If none is chosen, those of one size and calibration are frames of one."""
    with opened(path) as tiff:
        groups = scenes_of(tiff)
        if scene is None and len({_description(tiff, group[0]) for group in groups}) == 1:
            numbers = [number for group in groups for number in group]
        else:
            numbers = groups[only_scene(len(groups), scene)]
        first = tiff.series[numbers[0]]
        axes, (part, notes) = axes_of(tiff, first), acquired(first)
        colours = None if labels else palette(tiff, first)

        def finished(pixels: Any) -> Any:
            return pixels if colours is None else _coloured(pixels, colours)

        def coarser() -> list[Any]:
            return [finished(_lazy(path, numbers[0], level)[part]) for level in levels]

        levels = range(1, len(first.levels) if len(numbers) == 1 else 1)
        if len(numbers) > 1:
            check_size((len(numbers), *first.shape), "An image")
            planes = [tiff.series[number].asarray().reshape(first.shape) for number in numbers]
            pixels, axes = np.stack([plane[part] for plane in planes]), "Q" + axes
        elif math.prod(first.shape) > EAGER_PIXELS:
            pixels = _lazy(path, numbers[0], 0)[part]
        else:
            pixels = first.asarray().reshape(first.shape)[part]
        image = stored_image(
            finished(pixels),
            axes if colours is None else guess_axes(pixels.shape, axes) + "S",
            rulers(tiff, first),
            channel_names(tiff, first),
            coarser,
        )
        return replace(image, notes=notes, is_labels=first.keyframe.software == LABELS_SOFTWARE)


def _description(tiff: Any, number: int) -> str:
    """All that two series must share to be frames of one image."""
    series = tiff.series[number]
    layout = series.shape, series.axes, series.dtype, acquired(series)
    return repr((layout, rulers(tiff, series), channel_names(tiff, series)))


def _coloured(indices: Any, colours: Any) -> Any:
    if isinstance(indices, np.ndarray):
        return colours[indices.view(np.uint8)]
    return indices.map_blocks(
        partial(_coloured, colours=colours),
        chunks=(*indices.chunks, (3,)),
        new_axis=indices.ndim,
        meta=np.empty((0,) * (indices.ndim + 1), np.uint8),
    )


def _lazy(path: Path, number: int, level: int) -> Any:
    return open_lazily(path, partial(_open_level, number=number, level=level))


def _open_level(path: Path, number: int, level: int) -> Any:
    """A level of a series, as an array that reads only what is asked for."""
    with opened(path, close=False) as tiff:
        series = tiff.series[number].levels[level]
        if series.dataoffset is not None and series.keyframe.parent is tiff:
            tiff.close()
            dtype = np.dtype(tiff.byteorder + series.dtype.char)
            return np.memmap(path, dtype, "r", series.dataoffset, series.shape)
        from napari_gestalt.io.tiff_store import as_zarr

        array = as_zarr(series)
    weakref.finalize(array, tiff.close)
    check_chunks(array)
    return array
