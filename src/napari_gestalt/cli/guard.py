"""Which files a command may replace: only its own, and only as it left them."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from napari_gestalt.errors import InputError
from napari_gestalt.io import outlines, tables
from napari_gestalt.io.images import is_zarr, read_record
from napari_gestalt.io.model_file import is_model

Kind = Literal["labels", "picture", "outlines", "model", "table", "audit"]

HEADERS = {
    "audit": rb"file,(frame,)?label,oddness,reason,(\w+,)*checksum\r\n",
    "table": rb"file,(frame,)?label,area,perimeter,diameter,major_axis,[\w,]*,unit,checksum\r\n",
}
"""The columns that tell one command's table from another's."""


def recorded(path: Path) -> dict[str, Any]:
    """What a command recorded in a label image. A damaged file lists no recipe."""
    text, whole = read_record(path) if path.exists() else (None, False)
    with suppress(ValueError, TypeError):
        record = dict(json.loads(text or "")) | ({} if whole else {"recipe": None})
        # The files of 0.1.0 hold their source's whole path, and no place.
        return {"place": place_of(Path(record.get("source") or ""))} | record
    return {}


def place_of(path: Path) -> str:
    """A mark of where a file lies. Results get shared, and must not tell the folders' names."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


class Guard:
    """Refuses a target that is an input, or that holds anything but this command's own work."""

    def __init__(self, command: str, inputs: Iterable[Path]) -> None:
        self.command = command
        self._inputs = {path.resolve() for path in inputs}

    def check(self, target: Path, kind: Kind) -> None:
        """Raise unless the target may be written."""
        resolved = target.resolve()
        if resolved in self._inputs or not self._inputs.isdisjoint(resolved.parents):
            raise InputError(f"{target} is an input, and is never overwritten. Choose another -o.")
        if target.exists() and not self.is_ours(target, kind):
            raise InputError(
                f"{target} exists and is not this command's output, or has been edited, so it is "
                "left as it is. Move or delete it, or choose another -o."
            )

    def is_ours(self, path: Path, kind: Kind) -> bool:
        """Whether replacing a file loses nothing that a rerun could not make again."""
        if kind == "labels" and is_zarr(path):
            from napari_gestalt.io.ome_zarr import is_unedited

            return recorded(path).get("command") == self.command and is_unedited(path)
        if not path.is_file():
            return False
        if not path.stat().st_size:
            return True
        if kind == "labels":
            return recorded(path).get("command") == self.command
        if kind == "picture":
            return read_record(path)[0] is not None
        if kind == "model":
            return is_model(path)
        if kind == "outlines":
            return outlines.is_unedited(path, self.command)
        with path.open("rb") as file:
            header = file.readline(4096)
        return bool(re.fullmatch(HEADERS[kind], header)) and tables.is_unedited(path)
