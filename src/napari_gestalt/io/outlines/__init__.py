"""Outline files. Each format is a module with `read` and `encode`."""

import gc
import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.contours import Outline, Points, from_rings, mark_cut
from napari_gestalt.contours.labels import MAX_ID
from napari_gestalt.errors import InputError
from napari_gestalt.image.units import Spacing, checked_steps
from napari_gestalt.io.files import PathLike, atomic, reading, suffix_of
from napari_gestalt.io.outlines.about import NAMES, described
from napari_gestalt.io.outlines.base import Item, OutlineSet, distinct

__all__ = ["OUTLINE_FORMATS", "OutlineFile", "OutlineSet", "read_outlines", "write_outlines"]

OUTLINE_FORMATS = {
    ".geojson": "geojson",
    ".geojson.gz": "geojson",
    ".json": "geojson",
    ".roi": "imagej",
    ".zip": "imagej",
    ".txt": "cellpose",
    ".csv": "shapes_csv",
}
OUTLINES_ONLY = (".geojson", ".geojson.gz", ".roi", ".zip")
"""The suffixes that notes, tables and models do not share."""


@dataclass(frozen=True, eq=False)
class OutlineFile:
    """What an outline file holds.

    Attributes
    ----------
    sets
        The outlines of each image; most files have one image.
    skipped
        How many items are not areas.
    lines
        The open paths among those, which `complete` can close.
    notes
        What a user should be told about how it was read.
    """

    sets: list[OutlineSet]
    skipped: int
    lines: list[Points]
    notes: tuple[str, ...] = ()

    @property
    def outlines(self) -> list[Outline]:
        """The outlines of all the sets."""
        return [outline for group in self.sets for outline in group.outlines]

    @property
    def nuclei(self) -> list[Outline]:
        """The nuclei of those outlines that are QuPath's cells, each with its cell's id."""
        return [nucleus for group in self.sets for nucleus in group.nuclei]

    @property
    def classes(self) -> list[str]:
        """The class of each of `outlines`, which is empty if it has none."""
        return [name for group in self.sets for name in group.classes]

    @property
    def spacing(self) -> Spacing | None:
        """A pixel's height and width in micrometres, if the file gives them."""
        if len({group.spacing for group in self.sets}) > 1:
            raise InputError("Its images differ in pixel size. Each of `sets` has its `spacing`.")
        return self.sets[0].spacing


def _format(path: Path) -> Any:
    """The module for a file's suffix."""
    if suffix_of(path) not in OUTLINE_FORMATS:
        raise InputError(f"outline files end in {', '.join(OUTLINE_FORMATS)}.")
    return import_module(f"{__name__}.{OUTLINE_FORMATS[suffix_of(path)]}")


def read_outlines(path: PathLike) -> OutlineFile:
    """Read QuPath GeoJSON, an ImageJ ROI or RoiSet.zip, Cellpose text or napari's shapes CSV.

    Each area is one object. It keeps its id if the file gives it one that is not yet taken in
    its frame, and else gets the next one free.
    """
    path = Path(path)
    with reading(path, "an outline file"):
        module = _format(path)
    with reading(path, module.KIND), _no_sweeps():
        items = list(module.read(path))
        by_file: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            if not item.is_region:
                by_file[item.file or path.name].append(item)
        sets = [_outline_set(file, members) for file, members in by_file.items()]
    regions = sum(item.is_region for item in items)
    skipped = len(items) - regions - sum(len(group.outlines) for group in sets)
    lines = [item.line for item in items if item.line is not None]
    note = f"Annotations that are regions around the cells were left out ({regions:,})."
    return OutlineFile(sets or [OutlineSet([], path.name)], skipped, lines, (note,) * bool(regions))


@contextmanager
def _no_sweeps() -> Iterator[None]:
    """Parsers make a list per vertex and no cycles. Sweeping those would take most of the time."""
    if sweeping := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if sweeping:
            gc.enable()


def _outline_set(file: str, items: list[Item]) -> OutlineSet:
    shape = items[0].shape
    depths = max(max(item.depths, (item.depth or 0) + 1) for item in items)
    areas, outlines = [], []
    for item in items:
        if min(item.time, item.depth or 0) < 0:
            raise InputError("frames count from 0, but one is negative.")
        frame = item.time if item.depth is None else item.time * depths + item.depth
        outline = from_rings(_as_id(item.label), item.rings, frame)
        if outline is not None:
            outline = replace(outline, cut=True) if item.cut else outline
            outlines.append(mark_cut(outline, shape) if shape else outline)
            areas.append(item)
    outlines = distinct(outlines)
    cells = [(item.nucleus, cell) for item, cell in zip(areas, outlines, strict=True)]
    nuclei = [from_rings(cell.label, rings, cell.frame) for rings, cell in cells if rings]
    classes = [item.class_name for item in areas]
    frames = (("T", max(item.time for item in items) + 1), ("Z", depths))
    group = OutlineSet(
        outlines,
        file,
        shape,
        {"class": np.array(classes)} if any(classes) else {},
        () if all(item.depth is None for item in items) else frames,
        nuclei=[nucleus for nucleus in nuclei if nucleus],
        may_be_channels=any(item.may_be_channel for item in items),
    )
    # Shapes that were added in another program say nothing about the image.
    known = (item.about for item in items if any(map(item.about.get, NAMES)))
    return described(group, next(known, {}))


def _as_id(value: Any) -> int:
    """The id that a value spells, or 0."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return 0
    return int(number) if 0 < number <= MAX_ID and number.is_integer() else 0


def write_outlines(
    path: PathLike,
    outlines: Sequence[Outline] | Sequence[OutlineSet],
    spacing: ArrayLike | None = None,
) -> None:
    """Save outlines, or a set of them for each of several images. The suffix picks the format.

    `spacing` is a pixel's size, or its height and width, in micrometres. Every format but
    Cellpose's keeps it. Coordinates are always in pixels.
    """
    path = Path(path)
    if suffix_of(path) not in OUTLINE_FORMATS:
        raise InputError(f"{path}: outline files end in {', '.join(OUTLINE_FORMATS)}.")
    loose = [outline for outline in outlines if isinstance(outline, Outline)]
    sets = [OutlineSet(loose)] if loose else [s for s in outlines if isinstance(s, OutlineSet)]
    if len(outlines) != len(loose or sets):
        raise InputError("Outlines must be a list of `Outline`; `extract_contours` makes one.")
    if spacing is not None:
        sets = [replace(group, spacing=checked_steps(spacing)[1]) for group in sets]
    with atomic(path) as draft, draft.open("wb") as file:
        packed = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, file, 0) if packed else nullcontext(file) as out:
            out.writelines(_format(path).encode(sets, suffix_of(path)))
