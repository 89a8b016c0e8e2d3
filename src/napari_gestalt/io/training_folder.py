"""The files of a training set: `images/`, `labels/` and `valid/`, paired by stem.

A change is written under `DRAFT`, and becomes `PENDING` in one rename. From then on it is carried
out, by the next process if this one is killed, so labels and their valid mask always agree.
"""

import os
import re
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from napari_gestalt.errors import InputError
from napari_gestalt.io import cellpose_names
from napari_gestalt.io.files import normal_stem, remove
from napari_gestalt.io.images import is_zarr
from napari_gestalt.io.listing import image_files, label_files, visible_entries

KINDS = ("images", "labels", "valid")
MODEL, TRASH = "model.json", "trash"
DRAFT, PENDING, LOCK = ".draft", ".pending", ".lock"
PATIENCE = 20  # seconds to wait for another process that is writing to the folder


class Files(NamedTuple):
    """An entry's files. Without a valid mask, every object is labelled."""

    images: Path
    labels: Path
    valid: Path | None


def stamp_of(*paths: Path | None) -> tuple[tuple[int, ...], ...]:
    """What changes when one of some files is written."""
    return tuple((s.st_ino, s.st_mtime_ns, s.st_size) for s in (p.stat() for p in paths if p))


def is_training_folder(path: Path) -> bool:
    """Whether a folder has the layout of a training set."""
    return all((path / kind).is_dir() for kind in KINDS[:2]) and not is_zarr(path)


def list_entries(folder: Path) -> dict[str, Files]:
    """The files of each entry, by its image's stem. An image without labels is no entry."""
    found: dict[str, dict[str, list[Path]]] = {kind: defaultdict(list) for kind in KINDS}
    for kind, by_stem in found.items():
        try:
            entries = visible_entries(folder / kind) if (folder / kind).is_dir() else []
        except OSError as error:
            raise InputError(f"{folder / kind}: cannot be read ({error.strerror}).") from error
        for path in (label_files if kind == "labels" else image_files)(entries):
            if not path.exists():
                raise InputError(f"{path}: this link leads nowhere.")
            stem = normal_stem(path)
            paired = kind == "images" or stem in found["images"]
            by_stem[stem if paired else cellpose_names.base_stem(stem)].append(path)
    listed = {}
    for name, (labels, *_) in found["labels"].items():
        for first, *others in filter(None, (found[kind][name] for kind in KINDS)):
            if others:
                raise InputError(f"{first} and {others[0]} have the same stem. Keep one of them.")
        if not found["images"][name]:
            raise InputError(f"{labels}: {folder / 'images'} has no image with the stem {name!r}.")
        listed[name] = Files(found["images"][name][0], labels, (*found["valid"][name], None)[0])
    return listed


def free_name(folder: Path, wanted: str) -> str:
    """A stem like `wanted` that any system allows, and that no file in the folder has."""
    base = re.sub(r"[^\w-]+", "_", normal_stem(wanted)).strip("_")[:50] or "image"
    # Windows keeps some names for devices, and Cellpose's endings would pair it with another.
    if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", base) or cellpose_names.ENDING.search(base):
        base += "_1"
    paths = (path for kind in KINDS for path in (folder / kind).glob("*"))
    taken = {cellpose_names.base_stem(normal_stem(path)).casefold() for path in paths}
    names = (f"{base}_{number}" if number > 1 else base for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Have a folder to oneself, with any change finished that a killed process began."""
    try:
        for kind in KINDS:
            (folder / kind).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, timeout=PATIENCE):
            _finish(folder)
            yield
    except Timeout as error:
        raise InputError(f"{folder}: another program is writing to it. Try again.") from error
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error}).") from error


@contextmanager
def settled(folder: Path) -> Iterator[None]:
    """Read a folder between changes. Nothing is written to one that we never changed."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and no training folder.")
    if os.access(folder / LOCK, os.W_OK) or (folder / PENDING).exists():
        with locked(folder):
            yield
    else:
        yield


@contextmanager
def change(folder: Path, trashed: Iterable[Path | None]) -> Iterator[Path]:
    """Yield an empty folder. Its files then move to their places, as those `trashed` move out.

    It needs the lock.
    """
    draft, stamp = folder / DRAFT, f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:4]}"
    draft.mkdir()
    try:
        yield draft
        for path in filter(None, trashed):  # An empty file marks each one's place in the trash.
            marker = draft / TRASH / stamp / path.relative_to(folder)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        draft.rename(folder / PENDING)
    finally:
        _finish(folder)


def _finish(folder: Path) -> None:
    pending = folder / PENDING
    if pending.is_dir() and not pending.is_symlink():
        for marker in _files(pending / TRASH):
            place = marker.relative_to(pending)
            if (old := folder.joinpath(*place.parts[2:])).exists() and len(place.parts) > 2:
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(old, folder / place)
            marker.unlink()
        for path in _files(pending):
            shutil.move(path, folder / path.relative_to(pending))
    for left in filter(os.path.lexists, (pending, folder / DRAFT)):
        remove(left)


def _files(folder: Path) -> list[Path]:
    return [] if folder.is_symlink() else [path for path in folder.rglob("*") if path.is_file()]
