"""Which images a TIFF holds, and how much of each is there."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_gestalt.errors import InputError

PREVIEWS = ("thumbnail", "macro", "label", "overview", "macro image", "label image")
"""What slide scanners, and converters of their files, call the pictures beside the slide's own."""

PLANES = {"T": "frames", "Z": "slices", "C": "channels"}

_FILTERS = threading.Lock()


@contextmanager
def opened(path: Path, close: bool = True) -> Iterator[Any]:
    """The open file. It raises at the end if tifffile logged that pixels were lost."""
    with _strictly():
        # tifffile's own reading of Micro-Manager gives each file all the other positions too.
        tiff = tifffile.TiffFile(path, is_mmstack=False)
        try:
            yield tiff
        finally:
            if close:
                tiff.close()


@contextmanager
def _strictly() -> Iterator[None]:
    thread, faults = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        message = record.getMessage().rpartition("> ")[2]
        signs = ("offset", "corrupt", "missing", "failed to", "no pages")
        # `acquired` judges the planes that OME lists and the files lack.
        listed = message.startswith(("OME series is missing", "OME series failed to read"))
        if record.thread == thread and not listed and any(sign in message for sign in signs):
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


def scenes_of(tiff: Any) -> list[list[int]]:
    """For each image, the numbers of its series: one in OME, and else all those of one shape."""
    groups: dict[Any, list[int]] = {}
    for number, series in enumerate(tiff.series):
        # OME also lists the images that lie wholly in other files of its set.
        own = series.keyframe.parent is tiff or any(p and p.parent is tiff for p in series)
        if own and not (groups and _is_preview(series, tiff.series[0])):
            groups.setdefault(number if series.kind == "ome" else series.shape, []).append(number)
    if not groups:
        raise ValueError("it holds no pixels")
    return list(groups.values())


def _is_preview(series: Any, main: Any) -> bool:
    names = PREVIEWS[-2:] if series.kind in ("ome", "shaped") else PREVIEWS
    marked = series.keyframe.is_reduced or (series.name or "").lower() in names
    return bool(marked and series.shape != main.shape)


def acquired(series: Any) -> tuple[tuple[slice, ...], tuple[str, ...]]:
    """The part of a series that has all its planes, and a note if that is not the whole of it."""
    _check_complete(series.keyframe)
    if series.kind != "ome" or all(there := [page is not None for page in series]):
        _check_complete(series[-1] or series.keyframe)
        return (), ()
    _check_complete(series[int(np.flatnonzero(there)[-1])])
    planes = np.reshape(there, series.shape[: -series.keyframe.ndim])
    for axis in (axis for axis in PLANES if axis in series.axes[: planes.ndim]):
        place = series.axes.index(axis)
        steps = np.moveaxis(planes, place, 0).reshape(planes.shape[place], -1)
        count = int(steps.all(axis=1).argmin())
        if count and not steps[count + 1 :].any():
            note = (
                f"Only the first {count} of its {len(steps)} {PLANES[axis]} are there, and were "
                "read. The acquisition was stopped early, or files of its set are missing."
            )
            return (slice(None),) * place + (slice(count),), (note,)
    raise InputError(
        f"{there.count(False)} of the {len(there)} planes that it lists are missing, and not just "
        "the last. Keep all the files of an OME-TIFF set in one folder, under their own names."
    )


def _check_complete(page: Any) -> None:
    ends = np.add(page.dataoffsets, page.databytecounts)
    if len(ends) < math.prod(page.keyframe.chunked) or ends.max() > page.parent.filehandle.size:
        raise ValueError("its pixels end early")
