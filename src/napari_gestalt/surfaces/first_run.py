"""A shorter wait for the first `segment` after installing.

numba compiles on one core. While the early stages compile here, other processes rehearse the late
ones, and leave their kernels in the cache.
"""

import multiprocessing
import subprocess
import sys
import threading
from functools import cache

import numpy as np

from napari_gestalt.compute import awaits_cache, thread_count
from napari_gestalt.contours.regions import regions_of
from napari_gestalt.prior import describe
from napari_gestalt.surfaces import layers, terms
from napari_gestalt.surfaces.brightness import Brightness

_SQUARE = np.pad(np.ones((8, 8), np.float32), 4)


def _measuring() -> None:
    maps = np.stack([_SQUARE] * 4)
    terms.measure(regions_of(_SQUARE)[0], Brightness(_SQUARE), maps, 8)


def _outlining() -> None:
    describe([np.argwhere(np.eye(3)).astype(float)], 8)


def _painting() -> None:
    layers.paint([(_SQUARE, 0, 0)], _SQUARE.shape, 0.0)


def _diffusing() -> None:
    layers.diffuse_layer(_SQUARE.astype(np.uint8), 0, 0, np.ones((2, *_SQUARE.shape), np.float32))


REHEARSALS = _measuring, _outlining, _painting, _diffusing


@cache
def compile_ahead() -> None:
    """Start the rehearsals, if the cache is still empty. Nothing depends on their success."""
    if not awaits_cache(layers.diffuse_layer) or multiprocessing.parent_process():
        return
    helpers = min(thread_count() - 1, len(REHEARSALS))
    for first in range(helpers):
        # -P keeps the files of the working folder from being imported.
        line = [sys.executable, "-P", "-m", __name__, str(first), str(helpers)]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        threading.Thread(target=subprocess.call, args=[line], kwargs=quiet, daemon=True).start()


if __name__ == "__main__":
    for rehearse in REHEARSALS[int(sys.argv[1]) :: int(sys.argv[2])]:
        rehearse()
