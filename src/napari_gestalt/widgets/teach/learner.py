"""Learning in the background, while the widget stays usable."""

from collections import deque
from collections.abc import Callable

from qtpy.QtCore import QTimer

from napari_gestalt.compute import Progress
from napari_gestalt.teaching import Teacher, Update
from napari_gestalt.widgets.base.controls import Remark
from napari_gestalt.widgets.base.job import Job, compiling
from napari_gestalt.widgets.base.tool import COMPILING, POLL_MS, Tool
from napari_gestalt.widgets.base.training import training
from napari_gestalt.workflows.model import Model

GOING_ON, STOPPED = "Still learning.", " Stopped: the best model so far is kept."


class Learner:
    """Runs the training set's `Teacher`, and hands each better model to `offer`.

    From `start` until `stop` it takes up every change to the set, also after it has come to rest.
    """

    def __init__(self, tool: Tool, offer: Callable[[Model], None]) -> None:
        self.score = Remark()
        self.job: Job[None] | None = None
        self._tool, self._offer = tool, offer
        self._teacher: Teacher | None = None
        self._settings: tuple[object, ...] = ()
        self._updates: deque[Update] = deque(maxlen=1)
        self._wanted, self._said = False, ""
        self._timer = QTimer(tool.native)
        self._timer.timeout.connect(lambda: tool.attempt(self._poll))
        tool.on_close.append(self.stop)

    def start(
        self, chosen: Model | str | None, first: Model | str | None, channel: list[int] | None
    ) -> None:
        """Go on learning. It begins anew from `first` if a start or channels are newly `chosen`."""
        if training.teacher is None or (chosen, channel) != self._settings:
            training.teacher = Teacher(training.examples, first, channel=channel)
            self._said = ""
        self._teacher, self._settings, self._wanted = training.teacher, (chosen, channel), True
        self._run(self._teacher)
        self._timer.start(POLL_MS)

    def stop(self) -> None:
        """End at the next step. The best model so far stays."""
        self._wanted = False
        if self._teacher is not None:
            self._teacher.stop()

    def _run(self, teacher: Teacher) -> None:
        def work(progress: Progress) -> None:
            for update in teacher.run():
                self._updates.append(update)
                progress(0, "Learning")

        self.job = Job(work)
        self._tool.refresh()

    def _poll(self) -> None:
        teacher, job = self._teacher, self.job
        assert teacher is not None
        ended, is_current = job is None or job.result.done(), teacher is training.teacher
        if not (self._wanted and is_current):
            self.stop()  # Again, since a thread that had not yet begun would have missed it.
        while self._updates:
            update = self._updates.pop()
            if is_current:
                self._said = str(update)
                self._offer(update.model)
        if not ended:
            self.score.tell(COMPILING if compiling() else self._said or "Learning…")
        elif job is not None:
            self.job, self._wanted = None, self._wanted and not job.result.exception()
            said = self._said if self._wanted else self._said.replace(GOING_ON, "") + STOPPED
            self.score.tell(" ".join(said.split()) * is_current)
            self._tool.refresh()
            job.result.result()
        elif not self._wanted:
            self._timer.stop()
        elif teacher.has_work and any(entry.count for entry in training.examples.entries):
            self._run(teacher)
