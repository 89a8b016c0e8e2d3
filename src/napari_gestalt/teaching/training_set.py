"""Examples and corrections from many images, which add up in a folder."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock

from napari_gestalt.contours import trace_labels
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.io import training_folder as files
from napari_gestalt.io.files import PathLike
from napari_gestalt.io.listing import visible_entries
from napari_gestalt.teaching import confirming, recovery
from napari_gestalt.workflows.entries import (
    Entry,
    check_room,
    labels_on,
    mask_on,
    read_entry,
    write_entry,
)
from napari_gestalt.workflows.model import Model, load
from napari_gestalt.workflows.sheets import is_outlines

UNDOABLE, UNDO_VALUES = 100, 2**27  # changes, and the pixels that their labels may hold


class TrainingSet:
    """Labelled objects and known ground in any number of images, kept as a plain folder.

    Every change is on disk when its call returns. Entries are told apart by their image's pixels.
    Several threads, and several processes, may use one folder. `learn` takes the set or its folder.

    Parameters
    ----------
    folder
        A training folder to open, or a new or empty one. Without it, the set is kept where
        `unsaved_sets` finds it, until `save_as` is called.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from napari_gestalt import load_sample
    >>> image, labels = load_sample("nuclei")
    >>> with TemporaryDirectory() as folder:
    ...     TrainingSet(folder).confirm(image, labels, np.s_[:100, :100], name="first")
    ...     [entry.name for entry in TrainingSet(folder).entries]
    ['first']
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self.is_saved = folder is not None
        self.folder = recovery.new_folder() if folder is None else Path(folder).absolute()
        self._lock = threading.RLock()
        self._claim: BaseFileLock | None = None
        self._held: dict[str, tuple[Any, files.Files, Entry]] = {}
        self._ours: dict[str, Any] = {}  # The stamps of files that need no copy in the trash.
        self._history: deque[tuple[Image, Entry | None, Entry | None]] = deque(maxlen=UNDOABLE)
        self._model: Model | None = None
        with files.settled(self.folder):
            there = visible_entries(self.folder) if self.folder.is_dir() else []
            if there and not files.is_training_folder(self.folder):
                raise InputError(
                    f"{self.folder} is no training folder: it lacks `images` and `labels`. Choose "
                    "one that has them, or an empty one."
                )
            self._refresh()

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def entries(self) -> tuple[Entry, ...]:
        """The images, with what is known about each. An entry is replaced when that changes."""
        return tuple(entry for *_, entry in self._held.values())

    def entry_of(self, image: Any) -> Entry | None:
        """The entry with these pixels."""
        image = as_image(image)
        alike = [e for e in self.entries if e.image.pixels.shape == image.pixels.shape]
        pixels = np.asarray(image.masked()) if alike else None
        return next((entry for entry in alike if _same(entry.image.pixels, pixels)), None)

    def put(self, image: Any, labels: Any, valid: Any = None, *, name: str = "image") -> None:
        """Make these an image's examples, in place of any that it has.

        `labels` are as `learn` takes them. `valid` is a mask of where every object is labelled;
        None stands for everywhere, and False for nowhere.
        """

        def given(entry: Entry) -> Entry:
            ids = labels_on(entry.image, labels).copy()
            figure = (ids > 0).reshape(-1, *entry.image.shape).any(axis=0)
            known = mask_on(entry.image, True if valid is None else valid) | figure
            return replace(entry, labels=ids, valid=known)

        self._edit(image, name, given)

    def correct(self, image: Any, before: Any, after: Any, *, name: str = "image") -> None:
        """Learn from a correction: what it made is an example, and what it removed is ground."""
        self._edit(
            image,
            name,
            lambda e: confirming.corrected(e, *(labels_on(e.image, x) for x in (before, after))),
        )

    def confirm(self, image: Any, labels: Any, where: Any = None, *, name: str = "image") -> None:
        """Say that the labels are right within a mask or some slices, or else everywhere.

        The objects that lie mostly there become examples, and the ground there is known.
        """

        def checked(entry: Entry) -> Entry:
            if isinstance(where, tuple | slice):
                mask = np.zeros(entry.image.shape, bool)
                mask[where] = True
            else:
                mask = mask_on(entry.image, True if where is None else where)
            return confirming.confirmed(entry, labels_on(entry.image, labels), mask)

        self._edit(image, name, checked)

    def imposed(self, image: Any, labels: Any) -> Any:
        """Labels or outlines, with the image's examples and known ground laid over them."""
        if (entry := self.entry_of(image)) is None:
            return labels
        joined = confirming.imposed(entry, labels_on(entry.image, labels))
        if not is_outlines(labels):
            return joined.reshape(np.shape(labels)) if entry.image.frames else joined
        outlines = trace_labels(joined)
        return outlines if entry.image.frames else [replace(one, frame=0) for one in outlines]

    def remove(self, name: str) -> None:
        """Move an entry's files to the folder's `trash`."""
        with self._changing():
            if name not in self._held:
                raise InputError(f"The training set has no image called {name!r}.")
            entry = self._held[name][2]
            self._store(entry, None)
            self._remember(entry.image, entry)

    def replay(self, image: Any, before: Entry | None, after: Entry | None) -> None:
        """Make the change between two results of `entry_of` again; with them swapped, undo it.

        The examples that the image has gained in other ways stay.
        """
        image = as_image(image)
        with self._changing():
            old = self.entry_of(image)
            self._merge(image, before, after)
            self._remember(image, old)

    def undo(self) -> bool:
        """Take back the last change. False means that there is none."""
        if not self._history:
            return False
        with self._changing():
            image, before, after = self._history[-1]
            self._merge(image, after, before)
            self._history.pop()
        return True

    @property
    def model(self) -> Model | None:
        """The latest model that was kept with the set."""
        if self._model is None and (self.folder / files.MODEL).exists():
            self._model = load(self.folder / files.MODEL)
        return self._model

    def keep_model(self, model: Model) -> None:
        """Write the set's `model.json`. One from another day or viewer moves to the trash."""
        with self._changing():
            path = self.folder / files.MODEL
            foreign = path.exists() and self._ours.get(files.MODEL) != files.stamp_of(path)
            with files.change(self.folder, [path] * foreign) as draft:
                model.save(draft / files.MODEL)
            self._model, self._ours[files.MODEL] = model, files.stamp_of(path)

    def save_as(self, folder: PathLike) -> None:
        """Copy the set into a folder, beside any examples that it has, and go on there."""
        with self._lock:
            target = TrainingSet(folder)
            if target.folder.resolve().is_relative_to(recovery.root().resolve()):
                raise InputError(f"{folder} is where unsaved work is kept. Choose another folder.")
            if target.folder.resolve() == self.folder.resolve():
                return
            with target._changing():
                for entry in self.entries:
                    target._merge(entry.image, None, entry)
            if (model := self.model) is not None:
                target.keep_model(model)
            if not self.is_saved and self.folder.exists():
                recovery.delete(self.folder, self._claimed())
            self.folder, self.is_saved, self._claim = target.folder, True, None
            self._held, self._ours = target._held, target._ours

    def close(self) -> None:
        """Leave unsaved work to `unsaved_sets`, as the end of the process also does."""
        with self._lock:
            if self._claim is not None and not (self._held or (self.folder / files.MODEL).exists()):
                recovery.delete(self.folder, self._claim)
            elif self._claim is not None:
                self._claim.release()
            self._claim = None

    def _claimed(self) -> BaseFileLock:
        self._claim = self._claim or recovery.claim(self.folder)
        if self._claim is None:
            raise InputError("These unsaved examples are open in another viewer.")
        return self._claim

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Have the folder alone, and know what others have written to it."""
        with self._lock:
            if not self.is_saved:
                self._claimed()
            with files.locked(self.folder):
                self._refresh()
                yield

    def _refresh(self) -> None:
        held: dict[str, tuple[Any, files.Files, Entry]] = {}
        for name, paths in files.list_entries(self.folder).items():
            stamp = files.stamp_of(*paths)
            if name in self._held and self._held[name][0] == stamp:
                held[name] = self._held[name]
            else:
                held[name] = stamp, paths, read_entry(name, paths, [e for *_, e in held.values()])
        self._held = held

    def _edit(self, image: Any, name: str, edited: Callable[[Entry], Entry]) -> None:
        image = as_image(image)
        with self._changing():
            entry = old = self.entry_of(image)
            if entry is None:
                check_room(image, self.entries)
                own = replace(image, pixels=np.array(image.masked()), valid=None, coarser=list)
                entry = Entry.blank(name, own)
            if not confirming.is_unchanged(new := edited(entry), entry):
                self._store(old, new)
            self._remember(entry.image, old)

    def _merge(self, image: Image, before: Entry | None, after: Entry | None) -> None:
        old = self.entry_of(image)
        self._store(old, confirming.merged(old, before, after))

    def _remember(self, image: Image, before: Entry | None) -> None:
        self._history.append((image, before, self.entry_of(image)))
        while sum(e.labels.size for _, e, _ in list(self._history)[:-1] if e) > UNDO_VALUES:
            self._history.popleft()

    def _store(self, old: Entry | None, new: Entry | None) -> None:
        """Replace an entry. Files that this set did not itself write are never lost."""
        if old is new:
            return
        held, trashed = dict(self._held), list[Path | None]()
        if old is not None:
            stamp, paths, _ = held.pop(old.name)
            foreign = self._ours.get(old.name) != stamp
            trashed = list(paths if new is None else paths[1:] * foreign)
        with files.change(self.folder, trashed) as draft:
            if new is not None:
                name = old.name if old else files.free_name(self.folder, new.name)
                new = replace(new, name=name, image=old.image if old else new.image)
                write_entry(draft, new, with_image=old is None)
        if new is not None:
            listed = files.list_entries(self.folder)
            stamp = self._ours[new.name] = files.stamp_of(*listed[new.name])
            held[new.name] = stamp, listed[new.name], new
            held = {name: held[name] for name in listed if name in held}
        self._held = held


def _same(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other, equal_nan=one.dtype.kind == "f")


@dataclass(frozen=True)
class Unsaved:
    """A training set whose viewer was closed or killed before it was saved."""

    folder: Path
    names: tuple[str, ...]
    changed: float
    has_model: bool

    def __str__(self) -> str:
        names = ", ".join(self.names[:3]) + f" and {len(self.names) - 3} more" * (
            len(self.names) > 3
        )
        when = time.strftime("%d %B %Y, %H:%M", time.localtime(self.changed))
        if not names:
            return f"A model ({when})"
        return f"Examples from {names}{', and their model' * self.has_model} ({when})"

    def recover(self) -> TrainingSet:
        """Open it, still unsaved."""
        claim = self._claim()
        try:
            recovered = TrainingSet(self.folder)
        except BaseException:
            claim.release()
            raise
        recovered.is_saved, recovered._claim = False, claim
        return recovered

    def discard(self) -> None:
        """Delete it for good."""
        recovery.delete(self.folder, self._claim())

    def _claim(self) -> BaseFileLock:
        claim = recovery.claim(self.folder) if self.folder.exists() else None
        if claim is None:
            raise InputError("Another viewer has recovered or discarded these examples.")
        return claim


def unsaved_sets() -> list[Unsaved]:
    """The unsaved training sets that are not open anywhere, the newest first."""
    found = []
    for folder in recovery.folders():
        if claim := recovery.claim(folder):
            try:
                with files.settled(folder):
                    labels = visible_entries(folder / "labels")
                    model = list(folder.glob(files.MODEL))
                    times = [path.stat().st_mtime for path in labels + model]
            finally:
                claim.release()
            if times:
                names = tuple(path.stem for path in labels)
                found.append(Unsaved(folder, names, max(times), bool(model)))
    return sorted(found, key=lambda one: -one.changed)
