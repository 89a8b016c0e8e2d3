"""The rule for an output folder: which results are up to date, and which may be replaced."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from napari_gestalt.errors import InputError
from napari_gestalt.io.protection import Protection
from napari_gestalt.io.record.entry import (
    LABELS,
    OUTPUTS,
    RECORD,
    SUMMARISED,
    Entry,
    Origin,
    output_path,
    read_entry,
)
from napari_gestalt.io.record.hashes import hash_contents
from napari_gestalt.io.record.swap import Swap, check_inside

EARLIER = "earlier"
"""The subfolder for files that described overwritten labels, and that no rerun could make again."""


class Record:
    """The record of one output folder.

    Parameters
    ----------
    protection
        The run's inputs.
    overwrite
        Also replace files that are not ours, are edited, or come from another input or channel.
    """

    def __init__(
        self, folder: Path, protection: Protection | None = None, overwrite: bool = False
    ) -> None:
        self.folder, self.overwrite = folder, overwrite
        self.protection = protection or Protection()

    def entries(self) -> dict[str, Entry]:
        """The entry of every image in the folder, by stem."""
        paths = sorted((self.folder / RECORD).glob("*.json"))
        stems = (path.name.removesuffix(".json") for path in paths)
        return {stem: entry for stem in stems if (entry := self.entry(stem))}

    def entry(self, stem: str) -> Entry | None:
        """One image's entry, once what a killed run left half done is undone."""
        if not (self.folder / RECORD).exists():
            return None
        with self._locked(stem):
            return read_entry(self.entry_path(stem))

    def plan(self, stem: str, origin: Origin, asked: Collection[str]) -> set[str]:
        """The kinds of output to write: none if those asked for are up to date.

        Other outputs of the same result are written again, so that they stay. Raises, before any
        work is done, if `replace` would.
        """
        if not (self.folder / RECORD).exists():
            self._clearance(stem, None, origin, asked)
            return set(asked)
        with self._locked(stem):
            entry, kinds = read_entry(self.entry_path(stem)), set(asked)
            if entry and entry.origin.gives_same_result(origin):
                present = self._present(stem, entry.outputs)
                # Notes added to a table are no reason to work again, but changed labels are.
                checked = present if self.overwrite else present & LABELS
                if kinds <= present and all(self._unedited(stem, entry, k) for k in checked):
                    return set()
                kinds |= present - LABELS
            self._clearance(stem, entry, origin, kinds)
            return kinds

    def replace(
        self,
        stem: str,
        origin: Origin,
        writers: Mapping[str, Callable[[Path], Any]],
        summary: Mapping[str, Any],
    ) -> list[Path]:
        """Write an image's outputs, and only then put them in the place of all its earlier ones.

        `writers` has, for each kind of output, a function that writes it to a given path.
        Returns the new paths of any files that were moved to `EARLIER`.
        """
        with self._locked(stem) as swap:
            outputs = {}
            for kind, write in writers.items():
                draft = output_path(swap.drafts, stem, kind)
                try:
                    draft.parent.mkdir(parents=True, exist_ok=True)
                    write(draft)
                except InputError as error:
                    message = str(error).replace(str(draft), str(self._path(stem, kind)))
                    raise InputError(message) from error
                outputs[kind] = hash_contents(draft)
            # Another run, or the user, may have been here since `plan`.
            entry = read_entry(self.entry_path(stem))
            replaced, kept = self._clearance(stem, entry, origin, outputs)
            moved = [self.set_aside(self._path(stem, kind)) for kind in sorted(kept)]
            swap.commit(Entry(origin, outputs, dict(summary)), replaced)
        return moved

    def _clearance(
        self, stem: str, entry: Entry | None, origin: Origin, kinds: Collection[str]
    ) -> tuple[set[str], set[str]]:
        """The old outputs to delete, and those to set aside. Raises if they must stay."""
        recorded = entry.outputs if entry else {}
        old = self._present(stem, {*kinds, *recorded})
        for kind in sorted({*kinds, *old}):
            self.protection.check(self._path(stem, kind))
            check_inside(self.folder, self._path(stem, kind))
        objections = {kind: self._objection(stem, entry, origin, kind) for kind in old - SUMMARISED}
        objections = {kind: why for kind in reversed(OUTPUTS) if (why := objections.get(kind))}
        if objections and not self.overwrite:
            kind, why = next(iter(objections.items()))
            raise InputError(
                f"{self._path(stem, kind)} {why}, so this image's results stay as they are. "
                "Choose another -o, or replace them with --overwrite."
            )
        kept = objections.keys() - set(kinds)
        if (old & LABELS) - recorded.keys():
            # Labels with no record may have a table with none, which must not outlive them.
            beside = self._present(stem, OUTPUTS.keys() - LABELS - SUMMARISED - old)
            kept |= {k for k in beside if not self.protection.covers(self._path(stem, k))}
        return old - kept, kept

    def _objection(self, stem: str, entry: Entry | None, origin: Origin, kind: str) -> str:
        if entry is None or kind not in entry.outputs:
            return "exists and is not in the folder's record"
        if difference := entry.origin.difference(origin):
            return difference
        return "" if self._unedited(stem, entry, kind) else "has been edited"

    def _unedited(self, stem: str, entry: Entry, kind: str) -> bool:
        path = self._path(stem, kind)
        return path.exists() and hash_contents(path) == entry.outputs[kind]

    def set_aside(self, path: Path) -> Path:
        """Move a file into `EARLIER`, and return its new path."""
        places = (
            self.folder / EARLIER / str(number) / path.relative_to(self.folder)
            for number in count(1)
        )
        place = next(place for place in places if not os.path.lexists(place))
        check_inside(self.folder, path)
        check_inside(self.folder, place)
        place.parent.mkdir(parents=True, exist_ok=True)
        return path.rename(place)

    def _present(self, stem: str, kinds: Collection[str]) -> set[str]:
        return {kind for kind in kinds if os.path.lexists(self._path(stem, kind))}

    def _path(self, stem: str, kind: str) -> Path:
        return output_path(self.folder, stem, kind)

    def entry_path(self, stem: str) -> Path:
        """Where an image's entry lies."""
        return self.folder / RECORD / f"{stem}.json"

    @contextmanager
    def _locked(self, stem: str) -> Iterator[Swap]:
        """Keep other runs from this image's files. The system frees a killed run's lock."""
        entry_path = self.entry_path(stem)
        check_inside(self.folder, entry_path)
        try:
            entry_path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{entry_path.parent}: cannot be made ({error.strerror}).") from error
        with FileLock(entry_path.with_suffix(".lock")):
            swap = Swap(self.folder, stem, entry_path)
            swap.clear()
            try:
                yield swap
            finally:
                swap.clear()
