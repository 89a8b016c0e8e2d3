"""The folders that hold a user's unsaved training sets. A lock marks each one that is open."""

import os
import shutil
import time
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

from napari_gestalt.errors import InputError

ROOT, IN_USE = "NAPARI_GESTALT_RECOVERY", ".in-use"


def root() -> Path:
    """Where they all are."""
    own = os.environ.get(ROOT)
    return Path(own) if own else user_data_path("napari-gestalt", appauthor=False) / "unsaved"


def new_folder() -> Path:
    """A place that no other set has. It is made by `claim`."""
    return root() / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:8]}"


def folders() -> list[Path]:
    """Those that are there, open or not."""
    return [path.parent for path in root().glob("*/labels") if not path.parent.is_symlink()]


def claim(folder: Path) -> BaseFileLock | None:
    """The folder's lock, or None if it is open elsewhere. It ends with its process."""
    lock = FileLock(folder / IN_USE, timeout=0, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        return None
    except OSError as error:
        raise InputError(
            f"Unsaved examples cannot be kept in {folder.parent} ({error.strerror}). Choose a "
            "folder for the training set."
        ) from error
    return lock


def delete(folder: Path, lock: BaseFileLock) -> None:
    """Delete a claimed folder. Its labels go first, so that no one is offered the rest."""
    shutil.rmtree(folder / "labels", ignore_errors=True)
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)
