"""Learning that goes on while a training set grows."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from napari_gestalt.errors import InputError
from napari_gestalt.image import as_image
from napari_gestalt.io.files import PathLike
from napari_gestalt.io.samples import load_sample
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.teaching.training_set import TrainingSet
from napari_gestalt.training.held_out_score import Score
from napari_gestalt.wording import counted
from napari_gestalt.workflows.entries import Entry
from napari_gestalt.workflows.model import BUILTIN_MODELS, Model, as_model, load

if TYPE_CHECKING:
    from napari_gestalt.teaching.learner import Learner

FIRST, SOON, LATEST = 6, 32, 128
"""Steps until the first update, until one after a change, and at most between two."""

GATHERED = 12  # steps between looks for new examples, so that a run of clicks is taken up at once


@dataclass(frozen=True)
class Update:
    """The best model so far. `str` says how it is doing.

    Attributes
    ----------
    score
        How many held-out examples it got `right` and `missed`, and how many objects it `invented`
        among them; or None while examples are too few.
    improving
        False once more learning on these examples no longer helps.
    """

    model: Model
    score: Score | None
    improving: bool

    def __str__(self) -> str:
        state = "Still learning." if self.improving else "It has stopped improving: add examples."
        if self.score is None:
            return f"{state} There are too few examples yet to test it on."
        right, missed, invented = self.score
        return (
            f"Of {counted(right + missed, 'example')} kept back to test it, it finds {right} and "
            f"invents {invented} more. {state}"
        )


class _Interrupted(Exception):
    """Learning was stopped, or its examples changed during its last stretch."""


class Teacher:
    """Learns from a training set while that grows, and keeps its best model in the set's folder.

    Parameters
    ----------
    examples
        The training set. It may be changed from other threads at any time.
    start
        A model, its file or a built-in name. By default it is the set's own model, if it has one.
    channel, seed
        As for `learn`.

    Attributes
    ----------
    model
        The best so far, or None before the first update.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> image, labels = load_sample("nuclei")
    >>> with TemporaryDirectory() as folder:
    ...     examples = TrainingSet(folder)
    ...     examples.confirm(image, labels, np.s_[:150, :150])
    ...     update = next(Teacher(examples, start="nuclei").run())
    >>> update.improving
    True
    """

    def __init__(
        self,
        examples: TrainingSet,
        start: Model | PathLike | None = None,
        *,
        channel: int | Sequence[int] | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(examples, TrainingSet):
            raise InputError(
                "A teacher takes a `TrainingSet`. Open a folder with TrainingSet(path)."
            )
        check_seed(seed)
        self._examples, self._start, self._channel, self._seed = examples, start, channel, seed
        self._learner: Learner | None = None
        self._followed: tuple[Entry, ...] = ()
        self._finished, self._stopped, self._pauses, self._steps = True, False, 0, FIRST
        self._state, self._running = threading.Condition(), threading.Lock()
        self.model: Model | None = None

    @property
    def has_work(self) -> bool:
        """Whether `run` would learn anything."""
        return not self._finished or self._is_behind

    def run(self) -> Iterator[Update]:
        """Learn on the thread that iterates, until nothing is to be gained or `stop` is called.

        Another call goes on from there, with the optimiser's state.
        """
        self._stopped = False
        return self._updates()

    def stop(self) -> None:
        """End `run` within a step, from any thread. `model` stays the best so far."""
        with self._state:
            self._stopped = True
            self._state.notify_all()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Have learning wait after its current step, so that another thread gets the processor."""
        with self._state:
            self._pauses += 1
        try:
            yield
        finally:
            with self._state:
                self._pauses -= 1
                self._state.notify_all()

    @property
    def _is_behind(self) -> bool:
        return self._followed != self._examples.entries

    def _updates(self) -> Iterator[Update]:
        while not self._stopped and (self.has_work or self._learner is None):
            update = None
            with self._running, suppress(_Interrupted):
                update = self._next_update()
                if update.model is not self.model:
                    self.model = update.model
                    self._examples.keep_model(update.model)
            if update is not None:
                yield update

    def _next_update(self) -> Update:
        learner = self._follow()
        if not learner.is_improving:
            score, model = learner.score(), learner.finished(self._unless_behind)
            self._finished = True
            return Update(model, score, False)
        if self.model is not None:
            learner.renew_guesses()
        done = 0
        while done < self._steps:
            self._wait()
            learner.step()
            if (done := done + 1) % GATHERED == 0:
                self._follow()
        self._steps = int(np.clip(1.5 * self._steps, SOON, LATEST))
        learner.review()
        self._wait()
        return Update(learner.model, learner.score(), True)

    def _follow(self) -> "Learner":
        from napari_gestalt.teaching.learner import Learner  # Here, because it loads JAX.

        self._wait()
        if self._learner is None:
            start = self._examples.model if self._start is None else as_model(self._start)
            self._learner = Learner(start, self._channel, self._seed)
        if self._is_behind or not self._followed:
            self._learner.follow(entries := self._examples.entries)
            self._followed, self._finished = entries, False
            self._steps = min(self._steps, SOON)
        return self._learner

    def _wait(self) -> None:
        with self._state:
            self._state.wait_for(lambda: self._stopped or not self._pauses)
        if self._stopped:
            raise _Interrupted

    def _unless_behind(self, done: float, step: str) -> None:
        self._wait()
        if self._is_behind:
            raise _Interrupted


def warm_up(channels: int = 1) -> None:
    """Load and compile all that a teacher's first update needs, for images of so many channels."""
    from napari_gestalt.teaching.learner import Learner

    pixels, labels = (one[:200, :200] for one in load_sample("nuclei"))
    image = as_image(np.stack([pixels] * channels), axes="CYX")
    for name in BUILTIN_MODELS:
        load(name)
    learner = Learner(None, None, 0)
    learner.follow((Entry("sample", image, labels.astype(np.uint32), labels > 0),))
    for _ in range(2):  # The second step takes what the first gave, and is compiled for that.
        learner.step()
    learner.review()
    learner.score()
