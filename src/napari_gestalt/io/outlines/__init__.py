"""Outline files. Each format is a module with `read` and `encode`."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_gestalt.contours import Outline, Points, from_rings, mark_cut
from napari_gestalt.contours.labels import MAX_ID
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike, atomic, reading
from napari_gestalt.io.outlines.base import Item, OutlineSet, distinct

__all__ = ["OUTLINE_FORMATS", "OutlineFile", "OutlineSet", "read_outlines", "write_outlines"]

OUTLINE_FORMATS = {
    ".geojson": "geojson",
    ".json": "geojson",
    ".roi": "imagej",
    ".zip": "imagej",
    ".txt": "cellpose",
    ".csv": "shapes_csv",
}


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
    """

    sets: list[OutlineSet]
    skipped: int
    lines: list[Points]

    @property
    def outlines(self) -> list[Outline]:
        """The outlines of all the sets."""
        return [outline for group in self.sets for outline in group.outlines]


def _format(path: Path) -> Any:
    """The module for a file's suffix."""
    if path.suffix.lower() not in OUTLINE_FORMATS:
        raise InputError(f"{path}: outline files end in {', '.join(OUTLINE_FORMATS)}.")
    return import_module(f"{__name__}.{OUTLINE_FORMATS[path.suffix.lower()]}")


def read_outlines(path: PathLike) -> OutlineFile:
    """Read QuPath GeoJSON, an ImageJ ROI or RoiSet.zip, Cellpose text or napari's shapes CSV.

    Each area is one object. It keeps its id if the file gives it one that is not yet taken in
    its frame, and else gets the next one free.
    """
    path = Path(path)
    module = _format(path)
    with reading(path, module.KIND), _no_sweeps():
        by_file: dict[str, list[Item]] = defaultdict(list)
        for item in module.read(path):
            by_file[item.file or path.name].append(item)
        sets = [_outline_set(file, items) for file, items in by_file.items()]
    skipped = sum(map(len, by_file.values())) - sum(len(d.outlines) for d in sets)
    lines = [item.line for items in by_file.values() for item in items if item.line is not None]
    return OutlineFile(sets or [OutlineSet([], path.name)], skipped, lines)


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
    outlines = []
    for item in items:
        if min(item.time, item.depth or 0) < 0:
            raise InputError("frames count from 0, but one is negative.")
        frame = item.time if item.depth is None else item.time * depths + item.depth
        outline = from_rings(_as_id(item.label), item.rings, frame)
        if outline is not None:
            outline = replace(outline, cut=True) if item.cut else outline
            outlines.append(mark_cut(outline, shape) if shape else outline)
    outlines = distinct(outlines)
    if all(item.depth is None for item in items):
        return OutlineSet(outlines, file, shape)
    times = max(item.time for item in items) + 1
    return OutlineSet(outlines, file, shape, frames=(("T", times), ("Z", depths)))


def _as_id(value: Any) -> int:
    """The id that a value spells, or 0."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return 0
    return int(number) if 0 < number <= MAX_ID and number.is_integer() else 0


def write_outlines(path: PathLike, outlines: Sequence[Outline] | Sequence[OutlineSet]) -> None:
    """Save outlines, or a set of them for each of several images. The suffix picks the format."""
    path = Path(path)
    module = _format(path)
    loose = [outline for outline in outlines if isinstance(outline, Outline)]
    sets = [OutlineSet(loose)] if loose else outlines
    with atomic(path) as draft, draft.open("wb") as file:
        file.writelines(module.encode(sets, path.suffix.lower()))
