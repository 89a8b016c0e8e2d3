"""Keeping what JAX compiles, so that only a user's first command waits for it."""

import os
from tempfile import TemporaryFile

from platformdirs import user_cache_path

FOLDER = "JAX_COMPILATION_CACHE_DIR"
SETTINGS = {
    # JAX keeps only what took over a second, and our networks take about half of one.
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    # In bytes. With a limit JAX also locks the folder, so no run reads a half-written entry.
    "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**28),
}


def keep_compiled_networks() -> None:
    """Give JAX a cache, unless the user has set one up or its folder cannot be written.

    JAX reads these variables when it is imported, also in the processes that this one starts.
    """
    if FOLDER in os.environ or "JAX_ENABLE_COMPILATION_CACHE" in os.environ:
        return
    try:
        folder = user_cache_path("napari-gestalt", appauthor=False) / "jax"
        if not folder.is_absolute():  # There is no home.
            return
        # JAX runs what it finds there, so no one else may write to it.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return
    os.environ[FOLDER] = str(folder)
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)
