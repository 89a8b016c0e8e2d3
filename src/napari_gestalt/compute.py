"""How work runs: compiled kernels, threads and progress reports."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the step's name. It cancels the work by raising."""


def silent(done: float, step: str) -> None:
    """Report progress to nobody."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that takes the whole job from `start` to `stop`."""
    return lambda done, step: progress(start + done * (stop - start), step)


# Kernels are serial and release the GIL, and threads come from `parallel_map`: numba's own
# `parallel=True` aborts the process when two callers meet on its workqueue layer.
def kernel(function: F) -> F:
    """Compile a function with strict floating-point arithmetic."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def fast_kernel(function: F) -> F:
    """Compile a function whose sums may be reordered, so that its loops vectorise."""
    flags = {"reassoc", "contract", "arcp", "nsz", "afn", "nnan", "ninf"}
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=flags)
    return cast(F, compile_(function))


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where it is set."""
    return int(numba.config.NUMBA_NUM_THREADS)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to each item on a pool of threads, keeping the order."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))
