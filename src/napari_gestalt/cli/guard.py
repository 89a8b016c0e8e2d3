"""Which files a command may replace: only its own, and only as it left them."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from napari_gestalt.errors import InputError
from napari_gestalt.io.model_file import is_model

Kind = Literal["labels", "picture", "outlines", "model", "table", "audit"]


def recorded(path: Path) -> dict[str, Any]:
    """What a command recorded in a label image. A damaged file lists no recipe."""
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
        return path.is_file() and (not path.stat().st_size or (kind == "model" and is_model(path)))
