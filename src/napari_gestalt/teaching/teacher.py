"""Learning that goes on while a training set grows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from napari_gestalt.errors import LearningWarning
from napari_gestalt.io.files import PathLike
from napari_gestalt.teaching.training_set import TrainingSet
from napari_gestalt.workflows.entries import Entry, arguments_of
from napari_gestalt.workflows.learn import learn
from napari_gestalt.workflows.model import Model, as_model


class Score(NamedTuple):
    """How a model does on held-out examples."""

    right: int
    missed: int
    invented: int


@dataclass(frozen=True)
class Update:
    """A better model."""

    model: Model
    score: Score | None
    improving: bool

    def __str__(self) -> str:
        return "Too few examples to hold some out for a score."


class _Stopped(Exception):
    pass


class Teacher:
    """Learns from a training set as it grows."""

    def __init__(self, examples: TrainingSet, start: Model | PathLike | None = None) -> None:
        self._examples, self._start = examples, start
        self._learned: tuple[Entry, ...] = ()
        self._stopped = False
        self.model: Model | None = None

    @property
    def has_work(self) -> bool:
        """Whether `run` would learn anything."""
        return self._learned != self._examples.entries

    def run(self) -> Iterator[Update]:
        """Yield better models, until there is nothing to gain or `stop` is called."""

        def progress(done: float, step: str) -> None:
            if self._stopped:
                raise _Stopped

        self._stopped = False
        while self.has_work:
            entries = self._examples.entries
            start = self.model or as_model(self._start or self._examples.model)
            try:
                with warnings.catch_warnings(action="ignore", category=LearningWarning):
                    model = learn(
                        *arguments_of(entries), start=start, effort=0.1, progress=progress
                    )
            except _Stopped:
                return
            self._examples.keep_model(model)
            self.model, self._learned = model, entries
            yield Update(model, None, False)

    def stop(self) -> None:
        """End `run`, from any thread."""
        self._stopped = True

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the processor to something else."""
        yield


def warm_up(channels: int = 1) -> None:
    """Load what learning needs."""
    import napari_gestalt.training.trainer  # noqa: F401
