"""What JAX needs of the process that it runs in."""

import os

from napari_gestalt.errors import InputError

_first_process: list[int] = []


def prepare_jax() -> None:
    """Call this before JAX computes. In a fork it lacks its threads, and would wait for ever."""
    if not _first_process:
        _first_process.append(os.getpid())
        # With a GPU build, JAX would take three quarters of the card's memory for our tiny network,
        # from napari's canvas and other tools. It reads this when it first computes.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if _first_process[0] != os.getpid():
        raise InputError(
            "This process is a fork of one that has learned before, and JAX cannot run in it. "
            "Start the workers with multiprocessing.get_context('spawn')."
        )
