"""Work on a background thread, with progress and cancellation."""

import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

from napari.layers import Shapes
from numba.core import event

from napari_gestalt.compute import Progress

T = TypeVar("T")

Work = Callable[[Progress], T]


class Cancelled(Exception):
    """Raised inside a job's `progress` to unwind it."""


class _Compiler(event.Listener):
    """Counts the functions that numba is compiling. Loading one from its cache does not count."""

    busy = 0

    def on_start(self, event: Any) -> None:
        self.busy += 1

    def on_end(self, event: Any) -> None:
        self.busy -= 1


_compiler = _Compiler()
event.register("numba:compile", _compiler)
_lock = threading.Lock()
_thresholds: list[tuple[int, int, int]] = []


def compiling() -> bool:
    """Whether numba is compiling, which happens once after installation."""
    return _compiler.busy > 0


@contextmanager
def without_full_collections() -> Iterator[None]:
    """Collect only young garbage, for as long as any thread asks for that.

    A full collection of napari's objects stalls every thread for a quarter of a second, and could
    delete Qt objects from the wrong one.
    """
    with _lock:
        _thresholds.append(gc.get_threshold())
        gc.set_threshold(*_thresholds[0][:2], 2**30)
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_thresholds.pop())


@cache
def _compile_napari() -> None:
    """napari compiles for seconds at its first Shapes layer, which would freeze the window."""
    Shapes()


class Job(Generic[T]):
    """Starts `work(progress)` at once. The GUI reads `state` and `result` when it likes.

    The thread never touches Qt, so a job that outlives its widget or viewer does no harm.
    """

    def __init__(self, work: Work[T]) -> None:
        self.state = (0.0, "Starting")
        self.result: Future[T] = Future()
        self._cancelled = False
        self.thread = threading.Thread(target=self._run, args=(work,), name="napari-gestalt")
        self.thread.start()

    def cancel(self) -> None:
        """Stop the work at its next report of progress."""
        self._cancelled = True

    def _progress(self, done: float, step: str) -> None:
        if self._cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.state = (done, step)

    def _run(self, work: Work[T]) -> None:
        try:
            with without_full_collections():
                _compile_napari()
                result = work(self._progress)
            self.result.set_result(result)
        except Exception as error:
            self.result.set_exception(error)
