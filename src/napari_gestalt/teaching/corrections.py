"""A user's clicks and brush strokes in some labels: their history, and what they teach."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline
from napari_gestalt.image import Image
from napari_gestalt.teaching.parts import Index, part_at
from napari_gestalt.teaching.training_set import UNDO_VALUES, TrainingSet
from napari_gestalt.workflows.entries import Entry
from napari_gestalt.workflows.mending import Edit, Mender
from napari_gestalt.workflows.sheets import window_outline

UNDOABLE = 50  # steps; fewer where the entries that they hold exceed `UNDO_VALUES`
SAME_PLACE = 0.2  # of an object's extent; the middles of a merged pair's halves are 0.5 apart

Pixels = tuple[NDArray[np.intp], ...]


class Change(NamedTuple):
    """The pixels that have changed, what to tell the user, and the confidence of new outlines.

    `whole` is an object that was added to a plane, with the parts that lie behind others.
    """

    pixels: Pixels
    message: str = ""
    confidence: dict[int, float] | None = None
    whole: Outline | None = None


class Teaches(NamedTuple):
    """Where corrections go: the training set of the moment, and the image with its name there."""

    examples: Callable[[], TrainingSet]
    image: Image
    name: str


@dataclass(eq=False)
class _Step:
    """Each pair is (before, after). `clicked` is the point, if a click removed an object."""

    pixels: Pixels
    labels: tuple[NDArray[Any], NDArray[Any]] | None
    diffusion: tuple[NDArray[Any], NDArray[Any]] | None = None
    clicked: Index | None = None
    entries: list[tuple[TrainingSet, Image, Entry | None, Entry | None]] = field(
        default_factory=list
    )

    @property
    def size(self) -> int:
        """The pixels of the training set's labels that it keeps in memory."""
        return sum(after.labels.size for *_, after in self.entries if after)


class Corrections:
    """Mends `labels` in place, and remembers how.

    The labels have an axis for each of the image's frame axes. `mender` must work on them, and
    `diffusion`, if given, follows them. After each change, `teach` passes it on.
    """

    mender: Mender

    def __init__(
        self,
        labels: NDArray[Any],
        teaches: Teaches | None = None,
        diffusion: NDArray[np.float32] | None = None,
    ) -> None:
        self.labels, self.diffusion, self._teaches = labels, diffusion, teaches
        self._done: deque[_Step] = deque(maxlen=UNDOABLE)
        self._undone: list[_Step] = []
        self._untaught: _Step | None = None
        self._preview: NDArray[Any] | None = None

    @property
    def history(self) -> tuple[int, int]:
        """How many steps can be undone, and redone."""
        return len(self._done), len(self._undone)

    @property
    def latest(self) -> object:
        """What stands for the last step."""
        return self._done[-1] if self._done else None

    def click(self, point: Index) -> Change:
        """Outline the object at a point, or remove the one that is there.

        A click elsewhere in what the last click removed means that this was a merged pair.
        """
        if self.labels[point]:
            return self._note(self.mender.remove(point), clicked=point)
        if (first := self._other_half(point)) is None:
            edit = self.mender.add(point)
            return self._note(edit)._replace(whole=self._whole(edit, point))
        restored = self.undo()
        parted = self._note(self.mender.split(first, point))
        pixels = zip(restored.pixels, parted.pixels, strict=True)
        return parted._replace(pixels=tuple(map(np.concatenate, pixels)))

    def join(self, stroke: Sequence[Index]) -> Change:
        """Make one object of those under a stroke."""
        return self._note(self.mender.join(stroke))

    def next_outline(self, point: Index, step: int = 1) -> Change:
        """Show the next best outline at a point."""
        return self._note(self.mender.next_outline(point, step))

    def painted(self, now: NDArray[Any]) -> Change:
        """Take over whatever differs in the labels as they are `now`."""
        pixels = _where(now != self.labels)
        if len(pixels[0]):
            ids = now[pixels]  # Read once, since the user may be painting on.
            step = _Step(pixels, (self.labels[pixels], ids))
            self.teach()
            self.labels[pixels] = ids
            self.mender.reserve(int(ids.max()))
            self._add(step)
        return Change(pixels)

    def confirm(self, where: tuple[slice, ...]) -> Change:
        """Say that the labels are right within a box."""
        assert self._teaches is not None
        self.teach()
        step, (_, image, name) = _Step(self._nowhere(), None), self._teaches
        self._record(step, image, lambda to: to.confirm(image, self.labels, where, name=name))
        self._add(step)
        return Change(step.pixels)

    def show(self, preview: NDArray[Any] | None) -> Change:
        """Replace the labels by a model's, or by none, with the training set's laid over them."""
        assert self._teaches is not None
        self.teach()
        self._preview = np.zeros_like(self.labels) if preview is None else preview
        for step in (*self._done, *self._undone):
            step.labels = step.clicked = None
        labels = self._teaches.examples().imposed(self._teaches.image, self._preview)
        pixels = _where(labels != self.labels)
        self.labels[pixels] = labels[pixels]
        return Change(pixels)

    def undo(self) -> Change:
        """Take back the last step, also in the training set."""
        return self._replay(self._done, self._undone, 0, "Undone.", "There is nothing to undo.")

    def redo(self) -> Change:
        """Do again what was undone."""
        return self._replay(self._undone, self._done, 1, "Redone.", "There is nothing to redo.")

    def teach(self) -> None:
        """Pass the last change on to the training set. It is apart so that it can wait."""
        step, self._untaught = self._untaught, None
        if step is None or step.labels is None or self._teaches is None:
            return
        _, whole, name = self._teaches
        left = np.ones(len(step.pixels[0]), bool)
        while left.any():
            part = part_at(whole, tuple(int(axis[left.argmax()]) for axis in step.pixels))
            inside, pixels = part.locate(step.pixels)
            left &= ~inside
            after = self.labels[part.box]
            before = after.copy()
            before[pixels] = step.labels[0][inside]
            self._record(
                step,
                part.image,
                lambda to, p=part, b=before, a=after: to.correct(p.image, b, a, name=name + p.name),
            )

    def _record(self, step: _Step, image: Image, change: Callable[..., None]) -> None:
        assert self._teaches is not None
        examples = self._teaches.examples()
        before = examples.entry_of(image)
        change(examples)
        step.entries.append((examples, image, before, examples.entry_of(image)))
        while len(self._done) > 1 and sum(one.size for one in self._done) > UNDO_VALUES:
            self._done.popleft()

    def _replay(self, source: Any, target: Any, side: int, done: str, nothing: str) -> Change:
        self.teach()
        if not source:
            return Change(self._nowhere(), nothing)
        step: _Step = source[-1]
        for examples, image, *entries in step.entries:
            if self._teaches and examples is self._teaches.examples():
                examples.replay(image, entries[1 - side], entries[side])
        target.append(source.pop())
        step.clicked = None
        if step.labels is None:
            return self.show(self._preview)._replace(message=done)
        self.labels[step.pixels] = step.labels[side]
        if self.diffusion is not None and step.diffusion is not None:
            self.diffusion[step.pixels] = step.diffusion[side]
        return Change(step.pixels, done)

    def _note(self, edit: Edit, clicked: Index | None = None) -> Change:
        if not edit:
            return Change(self._nowhere(), edit.message)
        step = _Step(edit.indices, (edit.before, edit.after), clicked=clicked)
        if self.diffusion is not None:
            step.diffusion = self.diffusion[edit.indices], edit.field
            self.diffusion[edit.indices] = edit.field
        self._add(step)
        return Change(edit.indices, edit.message, edit.confidence)

    def _add(self, step: _Step) -> None:
        self._done.append(step)
        self._undone.clear()
        self._untaught = step

    def _whole(self, edit: Edit, point: Index) -> Outline | None:
        if edit.whole is None or edit.whole[0].ndim != 2 or len(edit.new) != 1:
            return None
        (mask, box), shape = edit.whole, self.labels.shape
        mask = mask | (self.labels[point[:-2] + tuple(box)] == edit.new[0])
        outline = window_outline(mask, (box[0].start, box[1].start), edit.new[0], shape[-2:])
        return replace(outline, frame=int(np.ravel_multi_index((*point[:-2], 0), (*shape[:-2], 1))))

    def _other_half(self, point: Index) -> Index | None:
        """The last click, if it removed an object that this point lies in too, and not near it."""
        last = self._done[-1] if self._done else None
        if last is None or last.clicked is None or last.labels is None:
            return None
        pixels = np.transpose(last.pixels)[last.labels[1] == 0]
        if not (pixels == point).all(axis=1).any():
            return None
        extent = np.ptp(pixels, axis=0) + 1
        apart = np.linalg.norm(np.subtract(point, last.clicked) / extent)
        return last.clicked if apart > SAME_PLACE else None

    def _nowhere(self) -> Pixels:
        return (np.zeros(0, np.intp),) * self.labels.ndim


def _where(mask: NDArray[np.bool_]) -> Pixels:
    """`np.nonzero`, which is ten times slower on several axes."""
    return np.unravel_index(np.flatnonzero(mask), mask.shape)
