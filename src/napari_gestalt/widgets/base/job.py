"""Work on a background thread, with progress and cancellation."""

import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from numba.core import event

from napari_gestalt.compute import Progress

T = TypeVar("T")

Work = Callable[[Progress], T]


class Cancelled(Exception):
    """Raised inside a job's `progress` to unwind it."""


class _Compiler(event.Listener):
    """Counts the kernels that numba is compiling. Loading one from its cache does not count."""

    busy = 0

    def on_start(self, event: Any) -> None:
        self.busy += 1

    def on_end(self, event: Any) -> None:
        self.busy -= 1


_running: set["Job[Any]"] = set()
_compiler = _Compiler()
event.register("numba:compile", _compiler)


def compiling() -> bool:
    """Whether a kernel is being compiled, which happens once after installation."""
    return _compiler.busy > 0


class Job(Generic[T]):
    """Starts `work(progress)` at once. The GUI reads `state` and `result` when it likes.

    The thread never touches Qt, so a job that outlives its widget or viewer does no harm.
    """

    def __init__(self, work: Work[T]) -> None:
        self.state = (0.0, "Starting")
        self.result: Future[T] = Future()
        self._cancelled = False
        self.thread = threading.Thread(target=self._run, args=(work,), name="napari-gestalt")
        # A full collection of napari's objects stalls every thread for a quarter of a second, and
        # could delete Qt objects from the wrong one. While jobs run, only new ones are collected.
        _running.add(self)
        gc.freeze()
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
            self.result.set_result(work(self._progress))
        except Exception as error:
            self.result.set_exception(error)
        finally:
            _running.discard(self)
            if not _running:
                gc.unfreeze()
