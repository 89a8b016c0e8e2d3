"""From the files and folders on the command line to the sources of a batch, and their pairs."""

import glob
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.errors import InputError
from napari_gestalt.io import OutlineSet, read_outlines
from napari_gestalt.io.files import stem
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.outlines import OUTLINE_FORMATS


@dataclass(frozen=True, eq=False)
class Source:
    """The input for one image: a file, or one drawing of an outline file."""

    path: Path
    name: str
    stem: str
    drawing: OutlineSet | None = None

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
            for drawing in found.sets:
                named = _source(Path(drawing.file) if len(found.sets) > 1 else path)
                sources.append(replace(named, path=path, drawing=drawing))
    return sources


def _source(path: Path) -> Source:
    return Source(path, path.name if stem(path) in path.name else stem(path), stem(path))


def find_files(
    paths: Iterable[Path], batch: Batch, choose: Callable[[list[Path]], list[Path]], kind: str
) -> list[Path]:
    """Each file once. `choose` picks from the visible entries of a folder."""
    found: dict[Path, Path] = {}
    for path in (match for pattern in paths for match in _matches(pattern)):
        with batch.guarded(path):
            if not path.exists():
                raise InputError("no such file or folder.")
            chosen = [path]
            if path.is_dir() and not is_image(path):
                entries = _entries(path)
                if not (chosen := choose(entries)):
                    raise InputError(
                        f"{path} holds no {kind}. For its subfolders, give {path / '*'}."
                    )
                stems = {stem(entry) for entry in chosen}
                if others := [e.name for e in entries if stem(e) not in stems and e.is_file()]:
                    first = others[0] + " ..." * (len(others) > 1)
                    batch.note(f"{path}: passed over {counted(len(others), 'file')}: {first}")
            for entry in chosen:
                with batch.guarded(entry):
                    if not (entry.is_file() or entry.is_dir()):
                        raise InputError("this is a broken link, a pipe or a device.")
                    for file in _fields(entry):
                        found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def _matches(pattern: Path) -> list[Path]:
    """What a name with wildcards stands for. The shells of Windows leave that to the program."""
    found = [] if pattern.exists() else sorted(glob.glob(str(pattern)))  # noqa: PTH207
    return [Path(name) for name in found] or [pattern]


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _fields(path: Path) -> list[Path]:
    if not is_zarr(path):
        return [path]
    from napari_gestalt.io.ome_zarr import images

    return images(path)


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
