"""From the files, folders and patterns on the command line to the inputs of a batch."""

import fnmatch
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_gestalt.cli.batch import Batch
from napari_gestalt.errors import InputError
from napari_gestalt.io import OutlineSet, list_images, read_outlines
from napari_gestalt.io.files import reading, refuse_pickle, stem
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.listing import is_outlines, label_files, raw_images, visible_entries
from napari_gestalt.wording import counted


@dataclass(frozen=True, eq=False)
class Input:
    """The input for one image: a file, a scene of it, or one image's part of an outline file."""

    path: Path
    name: str
    stem: str
    outline_set: OutlineSet | None = None
    scene: int | None = None

    def __str__(self) -> str:
        return str(self.path) if self.scene is None else f"{self.path} (image {self.scene})"


def find_images(paths: Iterable[Path], batch: Batch) -> list[Input]:
    """The named files, and the images in the named folders."""
    inputs = []
    for path in find_files(paths, batch, raw_images, "images"):
        with batch.guarded(path):
            inputs += inputs_in(path)
    return _once(inputs)


def find_labels(paths: Iterable[Path], batch: Batch) -> list[Input]:
    """The same for label images and outline files. Outline files are read at once."""
    inputs = []
    for path in find_files(paths, batch, label_files, "label images or outline files"):
        with batch.guarded(path):
            if not is_outlines(path):
                inputs += inputs_in(path)
                continue
            found = read_outlines(path)
            if found.skipped:
                batch.note(f"{path}: skipped {counted(found.skipped, 'item')} with no area.")
            for note in found.notes:
                batch.note(f"{path}: {note}")
            for outline_set in found.sets:
                named = _input(Path(outline_set.file) if len(found.sets) > 1 else path)
                inputs.append(replace(named, path=path, outline_set=outline_set))
    return _once(inputs)


def inputs_in(path: Path) -> list[Input]:
    """The images of a file or store: the fields of an OME-Zarr plate, or its numbered scenes."""
    if is_zarr(path):
        from napari_gestalt.io.ome_zarr import images

        with reading(path, "an image"):
            return [_input(field) for field in images(path)]
    stems = [f"{stem(path)}_{scene}" for scene in range(len(list_images(path)))]
    scenes = [Input(path, name, name, scene=scene) for scene, name in enumerate(stems)]
    return scenes if len(scenes) > 1 else [_input(path)]


def distinct_names(names: list[str], inputs: Sequence[Input]) -> list[str]:
    """The names, or the paths where two names are the same and their objects would mix."""
    if len(set(names)) == len(names):
        return names
    return [f"{s.path}" + f":{s.name}" * (s.name != s.path.name) for s in inputs]


def _once(inputs: list[Input]) -> list[Input]:
    """A field may be named twice: by itself, and by its plate."""
    found: dict[object, Input] = {}
    for given in inputs:
        path = given.path.parent.resolve() / given.path.name
        found.setdefault((path, given.scene, given.outline_set), given)
    return list(found.values())


def _input(path: Path) -> Input:
    return Input(path, path.name if stem(path) in path.name else stem(path), stem(path))


def find_files(
    paths: Iterable[Path], batch: Batch, choose: Callable[[list[Path]], list[Path]], kind: str
) -> list[Path]:
    """Each file once. `choose` picks from the visible entries of a folder.

    The batch is told of them all, so that even one that cannot be read is never overwritten.
    """
    found: dict[Path, Path] = {}
    for path in (match for pattern in paths for match in _matches(pattern)):
        with batch.guarded(path):
            if not path.exists():
                raise InputError("no such file or folder.")
            chosen = [path]
            if path.is_dir() and not is_image(path):
                entries = visible_entries(path)
                if not (chosen := choose(entries)):
                    raise InputError(
                        f"{path} holds no {kind}. For its subfolders, give {path / '*'}."
                    )
                stems = {stem(entry) for entry in chosen}
                if others := [e.name for e in entries if stem(e) not in stems and e.is_file()]:
                    first = others[0] + " ..." * (len(others) > 1)
                    batch.note(f"{path}: passed over {counted(len(others), 'file')}: {first}")
            batch.input_paths.update(chosen)
            for entry in chosen:
                with batch.guarded(entry):
                    if not (entry.is_file() or entry.is_dir()):
                        raise InputError("this is a broken link, a pipe or a device.")
                    refuse_pickle(entry)
                    found.setdefault(entry.parent.resolve() / entry.name, entry)
    return list(found.values())


def _matches(pattern: Path) -> list[Path]:
    """What a name with wildcards stands for. The shells of Windows leave that to the program."""
    found = [Path()]
    for part in pattern.parts:
        found = [match for folder in found for match in _matches_in(folder, part)]
    return found or [pattern]


def _matches_in(folder: Path, part: str) -> list[Path]:
    """Brackets are common in names, so they are a wildcard only where no name has them."""
    if os.path.lexists(folder / part):
        return [folder / part]
    if not folder.is_dir() or set(part).isdisjoint("*?["):
        return []
    entries = sorted(folder.iterdir()) if part.startswith(".") else visible_entries(folder)
    names = [entry.name for entry in entries]
    names = fnmatch.filter(names, part.replace("[", "[[]")) or fnmatch.filter(names, part)
    return [folder / name for name in names]
