"""Keeping what JAX compiles, so that only a user's first `learn` waits for it."""

import os
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryFile

from llvmlite import binding
from platformdirs import user_cache_path

FOLDER = "JAX_COMPILATION_CACHE_DIR"
SETTINGS = {
    # JAX keeps only what took over a second, and our networks take about half of one.
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    # In bytes. With a limit JAX also locks the folder, so no run reads a half-written entry.
    "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**28),
    # On many Intel processors XLA takes its own tuning flags for missing instructions, and logs an
    # alarming error for each entry that it loads. A real mismatch cannot occur: see `_processor`.
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def keep_compiled_networks() -> None:
    """Give JAX a cache, unless the user has set one up or its folder is not theirs alone.

    JAX reads these variables when it is imported, also in the processes that this one starts.
    """
    if FOLDER in os.environ or "JAX_ENABLE_COMPILATION_CACHE" in os.environ:
        return
    try:
        folder = user_cache_path("napari-gestalt", appauthor=False) / "jax" / _processor()
        if not folder.is_absolute():  # There is no home.
            return
        # JAX runs what it finds there, so no one else may write to it.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(folder):
            return
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return
    os.environ[FOLDER] = str(folder)
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)


def _processor() -> str:
    """The entries are machine code, and the nodes of a cluster share one home."""
    features = binding.get_host_cpu_features().flatten()
    return f"{binding.get_host_cpu_name()}-{zlib.crc32(features.encode()):08x}"


def _is_private(folder: Path) -> bool:
    if sys.platform == "win32":  # The folder lies in the user's profile.
        return True
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022
