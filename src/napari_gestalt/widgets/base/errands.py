"""Short tasks that go back and forth between the window and a thread, one after another."""

from collections import deque
from collections.abc import Generator
from typing import Any, TypeVar

from qtpy.QtCore import QTimer

from napari_gestalt.widgets.base.job import Job, Work, compiling, without_full_collections
from napari_gestalt.widgets.base.tool import COMPILING, Tool

T = TypeVar("T")

Errand = Generator[Work[Any], Any, T]
"""Runs in the window. What it yields is done in a thread, and the result is sent back."""

POLL_MS = 2


class Errands:
    """A tool's queue. Unlike its job, an errand leaves the controls usable."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._waiting: deque[Errand[str | None]] = deque()
        self._job: Job[Any] | None = None
        self._timer = QTimer(tool.native)
        self._timer.timeout.connect(lambda: tool.attempt(self._advance))

    def __len__(self) -> int:
        """Those that are waiting or under way."""
        return len(self._waiting)

    def add(self, errand: Errand[str | None]) -> None:
        """Do this after the others. It may return a message for the user."""
        self._waiting.append(errand)
        self._timer.start(POLL_MS)

    def _advance(self) -> str | None:
        job = self._job
        if job is not None and not job.result.done():
            return COMPILING if compiling() and self._tool.job is None else None
        if not self._waiting:
            self._timer.stop()
        if not self._waiting or (job is None and self._tool.job is not None):
            return None
        errand, self._job = self._waiting[0], None
        try:
            with without_full_collections():
                if job is not None and (error := job.result.exception()):
                    self._job = Job(errand.throw(error))
                else:
                    self._job = Job(errand.send(job and job.result.result()))
        except StopIteration as end:
            if not end.value and self._tool.status.value == COMPILING:
                self._tool.say("")
            return end.value  # type: ignore[no-any-return]
        finally:
            if self._job is None:
                self._waiting.popleft()
        return None
