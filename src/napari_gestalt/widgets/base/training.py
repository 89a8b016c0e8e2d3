"""The training set that every widget adds to."""

from contextlib import AbstractContextManager, nullcontext

from psygnal import Signal

from napari_gestalt.teaching import Teacher, TrainingSet


class Training:
    """The open training set, and the teacher that learns from it, if any.

    Whoever changes the set emits `changed` with itself, from the window's thread.
    """

    changed = Signal(object)

    def __init__(self) -> None:
        self.examples = TrainingSet()
        self.teacher: Teacher | None = None

    def use(self, examples: TrainingSet) -> None:
        """Go on with another set. Unsaved work in this one can be recovered."""
        if self.teacher is not None:
            self.teacher.stop()
        self.examples.close()
        self.examples, self.teacher = examples, None
        self.changed.emit(self)

    def paused(self) -> AbstractContextManager[None]:
        """Have the processor for something that the user is waiting for."""
        return nullcontext() if self.teacher is None else self.teacher.paused()


training = Training()
