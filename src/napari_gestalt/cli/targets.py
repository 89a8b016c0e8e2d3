"""What -o may name. A single file that exists is replaced only with --overwrite."""

import os
from collections.abc import Collection
from pathlib import Path

from napari_gestalt.cli.batch import Batch
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import suffix_of
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.protection import Protection


def check_target(path: Path, suffixes: Collection[str], batch: Batch) -> None:
    """Refuse a wrong target, before any work is done."""
    if suffix_of(path) not in suffixes:
        raise InputError(f"{path}: the output's name must end in {', '.join(suffixes)}.")
    Protection(batch.input_paths).check(path)
    check_replaceable(path, batch)


def check_folder(folder: Path) -> None:
    """Refuse a file, or a file's name, where a folder is wanted."""
    if is_zarr(folder) or (not folder.is_dir() and (folder.exists() or is_image(folder))):
        raise InputError(f"{folder} is a file's name, but -o names a folder for this command.")


def check_replaceable(path: Path, batch: Batch) -> None:
    """Raise if a file is there and must stay. Call it again to write: it may have come since."""
    if not os.path.lexists(path):
        return
    if not batch.options.overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")
    if batch.failures:
        raise InputError(
            f"{path} stays as it is, because an input failed. Mend that input or leave it out."
        )
