"""Outline files. Each format is a module with `read`, `encode` and `ending`."""

import gc
import hashlib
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
from napari_gestalt.io.outlines.drawing import Drawing, Item, distinct

__all__ = ["OUTLINE_FORMATS", "Drawing", "OutlineFile", "read_outlines", "write_outlines"]

OUTLINE_FORMATS = {
    ".geojson": "geojson",
    ".json": "geojson",
    ".roi": "imagej",
    ".zip": "imagej",
    ".txt": "cellpose",
    ".csv": "shapes_csv",
}

DIGITS = 8
"""Of a file's checksum, in hexadecimal."""


@dataclass(frozen=True, eq=False)
class OutlineFile:
    """What an outline file holds.

    Attributes
    ----------
    drawings
        The outlines of each image; most files have one image.
    skipped
        How many items are not areas.
    lines
        The open paths among those, which `complete` can close.
    """

    drawings: list[Drawing]
    skipped: int
    lines: list[Points]

    @property
    def outlines(self) -> list[Outline]:
        """The outlines of all the drawings."""
        return [outline for drawing in self.drawings for outline in drawing.outlines]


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
        drawings = [_drawing(file, items) for file, items in by_file.items()]
    skipped = sum(map(len, by_file.values())) - sum(len(d.outlines) for d in drawings)
    lines = [item.line for items in by_file.values() for item in items if item.line is not None]
    return OutlineFile(drawings or [Drawing([], path.name)], skipped, lines)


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


def _drawing(file: str, items: list[Item]) -> Drawing:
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
        return Drawing(outlines, file, shape)
    times = max(item.time for item in items) + 1
    return Drawing(outlines, file, shape, frames=(("T", times), ("Z", depths)))


def _as_id(value: Any) -> int:
    """The id that a value spells, or 0."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return 0
    return int(number) if 0 < number <= MAX_ID and number.is_integer() else 0


def write_outlines(
    path: PathLike, outlines: Sequence[Outline] | Sequence[Drawing], *, author: str = ""
) -> None:
    """Save outlines, or the drawings of several images. The suffix picks the format.

    The file ends in a checksum of its contents and of `author`, by which `is_unedited` knows it.
    """
    path = Path(path)
    module = _format(path)
    loose = [outline for outline in outlines if isinstance(outline, Outline)]
    drawings = [Drawing(loose)] if loose else outlines
    digest = hashlib.sha256(author.encode())
    with atomic(path) as draft, draft.open("wb") as file:
        for part in module.encode(drawings, path.suffix.lower()):
            digest.update(part)
            file.write(part)
        if file.tell():
            file.write(module.ending(digest.hexdigest()[:DIGITS]))


def is_unedited(path: Path, author: str) -> bool:
    """Whether a file is, to the byte, what `write_outlines` made for this author."""
    module, digest = _format(path), hashlib.sha256(author.encode())
    left = path.stat().st_size - len(module.ending("0" * DIGITS))
    with path.open("rb") as file:
        while left > 0 and (part := file.read(min(left, 2**20))):
            digest.update(part)
            left -= len(part)
        return bool(file.read() == module.ending(digest.hexdigest()[:DIGITS]))
