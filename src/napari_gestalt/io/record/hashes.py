"""The hashes by which a record knows files and settings."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def hash_contents(path: Path) -> str:
    """A hash of a file's bytes, or of the names and bytes of the files in a Zarr store."""
    if path.is_dir():
        # macOS leaves that file in any folder that is merely looked at.
        files = (file for file in path.rglob("*") if file.is_file() and file.name != ".DS_Store")
        return hash_values({f.relative_to(path).as_posix(): hash_contents(f) for f in files})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_path(path: Path) -> str:
    """A hash of where a file lies. Results get shared, and must not tell the folders' names."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def hash_values(values: Any) -> str:
    """A hash of numbers, text, lists and dictionaries."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
