"""From the files and folders on the command line to images, labels and their pairs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.contours import mark_cut, to_labels
from napari_gestalt.errors import InputError
from napari_gestalt.io import Drawing, Picture, read_labels, read_outlines
from napari_gestalt.io.files import stem
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.outlines import OUTLINE_FORMATS


@dataclass(frozen=True, eq=False)
class Source:
    """The input for one image: a file, or one drawing of an outline file."""

    path: Path
    name: str
    stem: str
    drawing: Drawing | None = None

    def __str__(self) -> str:
        return str(self.path)


def find_images(paths: Iterable[Path], batch: Batch) -> list[Source]:
    """The named files, and the images in the named folders."""
    return [_source(path) for path in find_files(paths, batch, _images, "images")]


def find_labels(paths: Iterable[Path], batch: Batch) -> list[Source]:
    """The same for label images and outline files. Outline files are read at once."""
    sources = []
    for path in find_files(paths, batch, _labels, "label images or outline files"):
        if not _is_outlines(path):
            sources.append(_source(path))
            continue
        with batch.guarded(path):
            found = read_outlines(path)
            if found.skipped:
                batch.note(f"{path}: skipped {counted(found.skipped, 'item')} with no area.")
            for drawing in found.drawings:
                named = _source(Path(drawing.file) if len(found.drawings) > 1 else path)
                sources.append(replace(named, path=path, drawing=drawing))
    return sources


def _source(path: Path) -> Source:
    return Source(path, path.name if stem(path) in path.name else stem(path), stem(path))


def find_files(
    paths: Iterable[Path], batch: Batch, choose: Callable[[list[Path]], list[Path]], kind: str
) -> list[Path]:
    """Each file once. `choose` picks from the visible entries of a folder."""
    found: dict[Path, Path] = {}
    for path in paths:
        with batch.guarded(path):
            if not path.exists():
                raise InputError("no such file or folder.")
            chosen = [path]
            if path.is_dir() and not is_image(path):
                entries = _entries(path)
                if not (chosen := choose(entries)):
                    raise InputError(f"this folder holds no {kind}. Subfolders are not searched.")
                stems = {stem(entry) for entry in chosen}
                if others := [e.name for e in entries if stem(e) not in stems and e.is_file()]:
                    batch.note(
                        f"{path}: passed over {counted(len(others), 'file')}: {others[0]} ..."
                    )
            for entry in chosen:
                with batch.guarded(entry):
                    for file in _fields(entry):
                        found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _fields(path: Path) -> list[Path]:
    if not is_zarr(path):
        return [path]
    from napari_gestalt.io.ome_zarr import fields

    return fields(path)


def _images(entries: list[Path]) -> list[Path]:
    return [entry for entry in entries if is_image(entry)]


def outline_files(entries: list[Path]) -> list[Path]:
    """Those with the suffix of an outline format."""
    return [entry for entry in entries if _is_outlines(entry)]


def _is_outlines(path: Path) -> bool:
    return path.suffix.lower() in OUTLINE_FORMATS


def _labels(entries: list[Path]) -> list[Path]:
    """Label images, and the outline files that neither repeat one nor could be notes or tables."""
    images = _images(entries)
    stems = {match_key(stem(image)) for image in images}
    others = [entry for entry in outline_files(entries) if match_key(stem(entry)) not in stems]
    certain = [
        entry
        for entry in others
        if entry.name.lower().endswith((".geojson", ".roi", ".zip", "_cp_outlines.txt"))
    ]
    return sorted(images + certain) or others


def match_key(name: str) -> str:
    """A stem as it is paired: however its accents are encoded, and without Cellpose's endings."""
    return re.sub("_cp_(outlines|masks)$", "", unicodedata.normalize("NFC", name))


class Partners:
    """The images in a folder, by stem. A single file is the partner of a single source."""

    def __init__(self, place: Path | None, sources: list[Source]) -> None:
        self.place = place
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self.paths: list[Path] = []
        if place is None:
            return
        if not place.exists():
            raise InputError(f"{place}: no such file or folder.")
        lone = is_image(place) or not place.is_dir()
        entries = [place] if lone else _images(_entries(place))
        self.paths = [path for entry in entries for path in _fields(entry)]
        labels = {source.path.absolute() for source in sources}
        for path in self.paths:
            name = sources[0].stem if lone and len(sources) == len(self.paths) == 1 else stem(path)
            # An OME-Zarr image may hold its own labels.
            if path.absolute() not in labels or is_zarr(path / "labels"):
                self._by_stem[match_key(name)].append(path)

    def of(self, source: Source) -> Path | None:
        """The file with a source's stem, or None if no folder was given."""
        if self.place is None:
            return None
        stems = [source.stem, *([stem(Path(source.drawing.file))] if source.drawing else [])]
        paths = next(filter(None, (self._by_stem.get(match_key(name)) for name in stems)), [])
        if not paths:
            raise InputError(f"{self.place} has no other image with the stem {source.stem!r}.")
        if len(paths) > 1:
            raise InputError(f"both {paths[0]} and {paths[1]} have its stem. Keep one of them.")
        return paths[0]


def fitted(drawing: Drawing, shape: tuple[int, ...] | None) -> Drawing:
    """A drawing on an image of this shape, or of the shape that its file gives."""
    if shape is None:
        return drawing
    outlines = [mark_cut(outline, shape) for outline in drawing.outlines]
    for outline in outlines:
        points = np.concatenate(outline.rings)
        if (points.min(axis=0) > shape[-2:]).any() or (points.max(axis=0) < -0.5).any():
            raise InputError(f"outline {outline.label} lies outside the image of shape {shape}.")
    return replace(drawing, outlines=outlines, shape=shape)


def load_labels(source: Source, shape: tuple[int, ...] | None, batch: Batch) -> Picture:
    """A source as a label image. Outlines with no known image get one that just holds them."""
    if source.drawing is None:
        return read_labels(source.path)
    return painted(fitted(source.drawing, shape), batch)


def painted(drawing: Drawing, batch: Batch) -> Picture:
    """A drawing as a label image, with a word on any object that this loses."""
    outlines, shape = drawing.outlines, drawing.shape
    if shape is None:
        points = np.concatenate([np.zeros((1, 2)), *(ring for o in outlines for ring in o.rings)])
        shape = tuple(int(side) + 3 for side in points.max(axis=0))
    if len(shape) == 2 and (last := max((outline.frame for outline in outlines), default=0)):
        shape = (last + 1, *shape)
    # Small objects go on top, where a large one cannot hide them.
    order = sorted(outlines, key=lambda outline: -np.ptp(outline.points, axis=0).prod())
    labels = to_labels(order, shape)
    planes = labels.reshape(-1, *shape[-2:])
    if lost := len(outlines) - sum(len(np.unique(plane[plane > 0])) for plane in planes):
        batch.note(f"{drawing.file}: {counted(lost, 'outline')} kept no pixel (tiny or covered).")
    return Picture(labels, None, tuple(("Q", size) for size in shape[:-2]))


def check_shapes(shape: tuple[int, ...], other: Picture, path: Path | None) -> None:
    """Labels need their image's planes; a stack of them may lie on one plane, as overlaps."""
    if other.shape not in (shape, shape[-2:]):
        raise InputError(f"its shape is {shape}, but {path} has {other.shape}.")
