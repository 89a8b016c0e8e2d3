"""Exchanging an image's old outputs for new ones: all of them, or none."""

import os
from collections.abc import Collection
from pathlib import Path

from napari_gestalt.errors import InputError
from napari_gestalt.io.files import remove
from napari_gestalt.io.record.entry import OUTPUTS, Entry, output_path, read_entry, write_entry
from napari_gestalt.io.record.hashes import hash_contents


class Swap:
    """One image's exchange, which needs that image's lock.

    New files are written under `drafts`. Then the old files all step aside, the new ones move in,
    and last the new entry takes the old one's place. Until then, `clear` puts everything back, also
    in a later process. At no moment does the folder hold old and new files together.
    """

    def __init__(self, folder: Path, stem: str, entry_path: Path) -> None:
        self._folder, self._stem, self._entry_path = folder, stem, entry_path
        self._work = entry_path.with_suffix(".work")
        self.drafts, self._aside = self._work / "new", self._work / "old"
        self._pending = self._work / "entry.json"

    def commit(self, entry: Entry, old: Collection[str]) -> None:
        """Take away the `old` kinds of output, and bring in the drafts that `entry` lists."""
        write_entry(self._pending, entry)
        # The labels go first and come last, so that they never lack what describes them.
        for kind in (kind for kind in reversed(OUTPUTS) if kind in old):
            self._move(kind, self._folder, self._aside)
        for kind in (kind for kind in OUTPUTS if kind in entry.outputs):
            self._move(kind, self.drafts, self._folder)
        self._pending.replace(self._entry_path)

    def clear(self) -> None:
        """Undo an exchange that was not finished, and delete what is left of any."""
        if not os.path.lexists(self._work):
            return
        if self._pending.exists() and not self._work.is_symlink():
            self._undo()
            self._pending.unlink()
        remove(self._work)

    def _undo(self) -> None:
        pending = read_entry(self._pending)
        for kind, written in reversed(pending.outputs.items()) if pending else ():
            moved_in = self._has(self._folder, kind) and not self._has(self.drafts, kind)
            # A file that someone has changed since the run was killed stays where it is.
            if moved_in and hash_contents(self._path(self._folder, kind)) == written:
                self._move(kind, self._folder, self.drafts)
        for kind in OUTPUTS:
            if self._has(self._aside, kind) and not self._has(self._folder, kind):
                self._move(kind, self._aside, self._folder)

    def _path(self, root: Path, kind: str) -> Path:
        return output_path(root, self._stem, kind)

    def _has(self, root: Path, kind: str) -> bool:
        return os.path.lexists(self._path(root, kind))

    def _move(self, kind: str, start: Path, end: Path) -> None:
        source, target = self._path(start, kind), self._path(end, kind)
        check_inside(self._folder, source)
        check_inside(self._folder, target)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        except OSError as error:
            shown = self._path(self._folder, kind)
            raise InputError(f"{shown}: cannot be replaced ({error.strerror}).") from error


def check_inside(folder: Path, path: Path) -> None:
    """Raise if a link on the way to `path` leads out of the output folder."""
    if not path.parent.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{path.parent} leads out of {folder} by a link, and nothing outside the output "
            "folder is changed. Remove the link."
        )
