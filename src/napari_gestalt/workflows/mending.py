"""Mending objects by clicks. Each is solved again around the click alone."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.surfaces.channels import check_channels
from napari_gestalt.surfaces.clicks.canvas import Canvas, box_around, ends_of
from napari_gestalt.surfaces.clicks.guesses import Guess
from napari_gestalt.surfaces.clicks.placing import NEW, Sources, joined, parted, placed, removed
from napari_gestalt.surfaces.clicks.planes import Outlines, Reader, odds_in_plane, outlines_in_plane
from napari_gestalt.surfaces.clicks.solids import odds_in_volume, outlines_in_volume
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.workflows.edit import Before, Edit, chained, edit_of, no_edit
from napari_gestalt.workflows.mend_inputs import (
    check_writable,
    checked_hints,
    checked_labels,
    copy_of,
    highest_id,
    locate,
    reading_near,
)
from napari_gestalt.workflows.model import Model, as_model, check_reading, load

__all__ = ["Edit", "Mender"]

RESCANNED = 2**24  # pixels up to which labels are searched for their highest id at each click
SAME_CLICK = 0.4  # radii of an object within which a second click repeats the first
ANY_OBJECT = "objects"  # the built-in model that helps where no reading is known
SURVEYS = 3  # clicks around which a model tries to find its objects
HISTORY = 200  # edits that can be undone


@dataclass
class _Choice:
    """The outlines that one click may stand for, as changes to the labels before it."""

    canvas: Canvas
    point: Reals
    hints: Sources
    outlines: Outlines
    shown: int
    edit: Edit
    fresh: int

    @cached_property
    def guesses(self) -> list[Guess]:
        """The first outline and its runner-ups."""
        return self.outlines.every()

    @property
    def guess(self) -> Guess:
        """The one that is shown."""
        return self.guesses[self.shown] if self.shown else self.outlines.first


class Mender:
    """Adds, removes, parts and joins objects at a click. All the others stay as they are.

    A point is an index into `labels`, and each method returns an `Edit`. Only a window around the
    click is read, so the image and the labels may be of any size, and lazy.

    Parameters
    ----------
    image
        As for `segment`. Where that finds objects in 3D, they are mended in 3D.
    labels
        An array of ids, which is changed in place and may be painted in between clicks; or a
        result, whose labels are copied and whose reading is kept; or None, to start from nothing.
    model
        The one that made the result. With no model and no reading, any object can be clicked.
    reading, diameter, planes, channel, axes, spacing
        As for `segment`.

    Examples
    --------
    >>> from napari_gestalt import load_sample
    >>> image, truth = load_sample("nuclei")
    >>> mender = Mender(image)
    >>> mender.add(np.argwhere(truth == 30).mean(axis=0)).new
    (1,)
    >>> mender.undo().gone
    (1,)
    """

    def __init__(
        self,
        image: Image | ArrayLike,
        labels: Any = None,
        model: Model | None = None,
        *,
        reading: Reading | None = None,
        diameter: float | None = None,
        planes: bool = False,
        channel: int | None = None,
        axes: str | None = None,
        spacing: ArrayLike | None = None,
    ) -> None:
        self.image = image = as_image(image, channel, axes=axes, spacing=spacing)
        if hasattr(labels, "table"):  # A workflow's result.
            labels, reading = copy_of(labels.labels), reading or labels.reading
        self.labels = checked_labels(labels, image)
        self._reads, self._model = model is not None or reading is not None, as_model(model)
        check_reading(self._model, diameter)
        check_channels(image, self._model.image_reader().channels)
        self._reading, self._diameter = reading, diameter
        self._solid = image.has_volumes and not planes
        check_writable(self.labels)
        self._highest: int | None = None
        self._reserved = self._surveys = 0
        self._done: deque[Edit] = deque(maxlen=HISTORY)
        self._undone: list[Edit] = []
        self._clicked: dict[tuple[int, int], Reals] = {}
        self._choice: _Choice | None = None

    def prepare(self, point: ArrayLike | None = None) -> None:
        """Do ahead of time what would slow the first click: choose a reading, and compile."""
        canvas, at = self._locate(np.floor_divide(self.labels.shape, 2) if point is None else point)
        outlines = self._outlines(canvas, at, np.zeros((0, len(at))))
        placed(canvas, outlines.first, outlines.odds, at, self._sources(canvas))
        self._fresh_id()

    def reserve(self, label: int) -> None:
        """Give new objects ids above this one.

        Call it for an id that is in use elsewhere, or that was painted into labels of over 16
        million pixels, since those are searched for their highest id only once.
        """
        self._reserved = max(self._reserved, int(label))

    def add(self, point: ArrayLike) -> Edit:
        """Outline the object at a point.

        Within an object, that is outlined again, or this part of it becomes one of its own.
        """
        canvas, at = self._locate(point)
        key = int(canvas.frames[0]), canvas.label_at(at)
        if key in self._clicked:
            whole = canvas.labels(canvas.box_of([key[1]], box_around(at, at, canvas.shape)))
            radius = np.count_nonzero(whole == key[1]) ** (1 / len(at)) / 2
            if math.dist(at, self._clicked[key]) < SAME_CLICK * radius + 1:
                del self._clicked[key]
        return self._add(canvas, at, self._sources(canvas))

    def remove(self, point: ArrayLike) -> Edit:
        """Remove the object at a point."""
        canvas, at = self._locate(point)
        if not (label := canvas.label_at(at)):
            return no_edit(self.labels, "There is no object here.")
        return self._commit(edit_of(canvas, removed(canvas, at), f"Removed object {label}."))

    def split(self, first: ArrayLike, second: ArrayLike) -> Edit:
        """Part an object in two, one around each point. The first keeps its id."""
        canvas, points = self._locate_all([first, second])
        label, other = map(canvas.label_at, points)
        if not label or label != other or (points[0] == points[1]).all():
            return no_edit(self.labels, "To part an object, click once in each of its halves.")
        reader, read = (
            self._reader(canvas, points[0]),
            odds_in_volume if canvas.solid else odds_in_plane,
        )
        odds = [read(canvas, reader, one, rest[None]) for one, rest in (points, points[::-1])]
        fresh = self._fresh_id()
        message = f"Parted object {fresh} from {label}."
        edit = self._commit(edit_of(canvas, parted(canvas, points, odds), message, fresh))
        for id_, point in zip((label, fresh), points, strict=True):
            self._clicked[int(canvas.frames[0]), id_] = point
        return edit

    def join(self, stroke: Iterable[ArrayLike]) -> Edit:
        """Join the objects under a line through some points. They get the first one's id."""
        canvas, points = self._locate_all(list(stroke), clip=True)
        legs = [np.linspace(a, b, 2 * int(abs(b - a).max()) + 2) for a, b in pairwise(points)]
        line = np.rint(np.vstack([points[:1], *legs])).astype(np.intp)
        line = line[np.r_[True, np.diff(line, axis=0).any(axis=1)]]
        box = box_around(line.min(axis=0), line.max(axis=0), canvas.shape)
        under = canvas.labels(box)[*(line - ends_of(box)[0]).T]
        if len(ids := list(dict.fromkeys(under[under > 0].tolist()))) < 2:
            return no_edit(self.labels, "To join objects, drag from one of them to the other.")
        self._clicked.pop((int(canvas.frames[0]), ids[0]), None)
        message = f"Joined {len(ids)} objects as {ids[0]}."
        return self._commit(edit_of(canvas, joined(canvas, ids, line), message))

    def next_outline(self, point: ArrayLike, step: int = 1) -> Edit:
        """Show the next likeliest outline of the object at a point, or with -1 the one before.

        After the last comes the object as it was. Where there is none, this is `add`.
        """
        canvas, at = self._locate(point)
        choice = self._choice
        if choice is None or not self._is_about(choice, canvas, at):
            self._clicked.pop((int(canvas.frames[0]), canvas.label_at(at)), None)
            if edit := self._add(canvas, at, self._sources(canvas)):
                return edit
            choice = self._choice
        assert choice is not None
        return self._step(choice, step)

    def apply(self, hints: Iterable[Sequence[Any]], progress: Progress = silent) -> list[Edit]:
        """Follow a list of hints: first those of ground, and then those of figure."""
        canvases: dict[int, tuple[Canvas, dict[tuple[float, ...], bool]]] = {}
        for hint in checked_hints(hints, self.image):
            frame = np.unravel_index(hint.frame or 0, self.labels.shape[:-2])
            canvas, at = self._locate((*frame, hint.row, hint.column))
            canvases.setdefault(int(canvas.frames[0]), (canvas, {}))[1][tuple(at)] = hint.figure
        edits: list[Edit] = []
        count = sum(len(own) for _, own in canvases.values())
        for canvas, own in canvases.values():
            points, figure = np.array(list(own)), np.array(list(own.values()))
            for index in np.argsort(figure, kind="stable"):
                progress(len(edits) / count, "Following hints")
                at, others = points[index], figure & (np.arange(len(figure)) != index)
                if figure[index]:
                    edits.append(self._add(canvas, at, Sources(points[others], points[~figure])))
                else:
                    edits.append(self.remove(np.ravel(canvas.indices(at.astype(int)[:, None]))))
        return edits

    def undo(self) -> Edit:
        """Take back the last edit, but for pixels that were painted since."""
        if not self._done:
            return no_edit(self.labels, "There is nothing to undo.")
        self._undone.append(edit := self._done.pop())
        return self._replay(edit.reversed())

    def redo(self) -> Edit:
        """Make the edit that was last undone again."""
        if not self._undone:
            return no_edit(self.labels, "There is nothing to redo.")
        self._done.append(edit := self._undone.pop())
        return self._replay(edit)

    def _add(self, canvas: Canvas, at: Reals, hints: Sources) -> Edit:
        outlines, fresh = self._outlines(canvas, at, hints.points), self._fresh_id()
        choice = _Choice(canvas, at, hints, outlines, 0, no_edit(self.labels), fresh)
        choice.edit = edit = self._commit(self._outlined(choice))
        self._choice = choice
        self._clicked[int(canvas.frames[0]), canvas.label_at(at)] = at
        return edit

    def _outlined(self, choice: _Choice, canvas: Canvas | None = None) -> Edit:
        """The edit that puts a choice's shown outline among the labels of a canvas."""
        canvas, guess = canvas or choice.canvas, choice.guess
        change = placed(canvas, guess, choice.outlines.odds, choice.point, choice.hints)
        label = choice.fresh if change.label == NEW else change.label
        edit = edit_of(canvas, change, f"Outlined object {label}.", choice.fresh)
        if not edit:
            return no_edit(self.labels, f"Object {label} already has the likeliest outline.")
        whole = None if change.whole is None else (change.whole, change.box)
        return replace(edit, confidence={label: guess.confidence}, whole=whole)

    def _step(self, choice: _Choice, step: int) -> Edit:
        """Go to the next of a choice's outlines that differs from the one on view."""
        count, shown = len(choice.guesses), choice.edit
        earlier = replace(choice.canvas, all_labels=Before(self.labels, shown))
        # The labels as they were come last, if there was an object and no guess stands for it.
        places = count + bool(earlier.label_at(choice.point))
        for _ in range(places - 1):
            choice.shown = (choice.shown + (1 if step > 0 else -1)) % places
            wanted = (
                self._outlined(choice, earlier) if choice.shown < count else no_edit(self.labels)
            )
            edit = chained(shown.reversed(), wanted, self.labels.shape)
            if edit and (wanted or choice.shown == count):
                said = f"Outline {choice.shown + 1} of {places}." if wanted else "As it was."
                self._commit(edit := replace(edit, message=said))
                self._choice, choice.edit = choice, wanted
                return edit
        return no_edit(self.labels, "There is no other likely outline here.")

    def _is_about(self, choice: _Choice, canvas: Canvas, at: Reals) -> bool:
        """Whether a point is at the object of the last click, and that is as it was left."""
        if canvas.frames[0] != choice.canvas.frames[0]:
            return False
        label, under = canvas.label_at(choice.point), canvas.label_at(at)
        offered = any(guess.at(at[:, None])[0] > 0 for guess in choice.guesses)
        standing = (self._values(choice.edit) == choice.edit.after).all()
        return bool(label and standing and (under == label or (offered and not under)))

    def _outlines(self, canvas: Canvas, at: Reals, others: Reals) -> Outlines:
        outline = outlines_in_volume if canvas.solid else outlines_in_plane
        return outline(canvas, self._reader(canvas, at), at, others)

    def _reader(self, canvas: Canvas, at: Reals) -> Reader:
        reading = self._reading
        if self._reads:
            reading = reading_near(canvas, at, self._model, self._diameter, reading)
            # Where nothing was seen, the next click may fare better.
            self._surveys += 1
            if reading.score or self._surveys >= SURVEYS:
                self._reading = reading
        if reading is not None and not reading.score and self._diameter is None:
            reading = None  # The model saw nothing, so its size means nothing.
        diameter = self._diameter or (reading.diameter if reading else None)
        model = self._model if reading else load(ANY_OBJECT)
        return Reader(model.image_reader(), model.prior, reading, diameter)

    def _sources(self, canvas: Canvas) -> Sources:
        """The latest clicks whose objects are still there."""
        latest = list(self._clicked.items())[-HISTORY:]
        own = [
            point
            for (frame, label), point in latest
            if frame == canvas.frames[0] and canvas.label_at(point) == label
        ]
        return Sources(np.reshape(own, (-1, len(canvas.shape))), np.zeros((0, len(canvas.shape))))

    def _locate(self, point: Any, clip: bool = False) -> tuple[Canvas, Reals]:
        return locate(self.image, self.labels, self._solid, point, clip)

    def _locate_all(self, points: list[Any], clip: bool = False) -> tuple[Canvas, Reals]:
        located = [self._locate(point, clip) for point in points]
        if len({int(canvas.frames[0]) for canvas, _ in located}) != 1:
            raise InputError("Give some points that all lie in one plane, or in one volume.")
        return located[0][0], np.array([at for _, at in located])

    def _fresh_id(self) -> int:
        if self._highest is None or math.prod(self.labels.shape) <= RESCANNED:
            self._highest = max(highest_id(self.labels), 0)
        return max(self._highest, self._reserved) + 1

    def _commit(self, edit: Edit) -> Edit:
        if edit:
            self.labels[edit.indices] = edit.after
            self.reserve(max(edit.new, default=0))
            self._done.append(edit)
            self._undone.clear()
            self._choice = None
        return edit

    def _replay(self, edit: Edit) -> Edit:
        same = self._values(edit) == edit.before
        indices = tuple(index[same] for index in edit.indices)
        values = {name: getattr(edit, name)[same] for name in ("before", "after", "field")}
        if edit := replace(edit, indices=indices, **values):
            self.labels[edit.indices] = edit.after
        self._choice = None
        self._clicked.clear()
        return edit

    def _values(self, edit: Edit) -> NDArray[Any]:
        """The ids that an edit's pixels have now."""
        within = (i - span.start for i, span in zip(edit.indices, edit.box, strict=True))
        return np.asarray(np.asarray(self.labels[edit.box])[*within])
