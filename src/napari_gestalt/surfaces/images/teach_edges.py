"""Learning the looks that read an image's edges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.surfaces.descent import fit_perceptron
from napari_gestalt.surfaces.images.cues import View
from napari_gestalt.surfaces.images.evidence import CONTACT, FIGURE, LOOKS, Glance, Maps
from napari_gestalt.surfaces.images.lessons import Lesson
from napari_gestalt.surfaces.images.pyramid import blur, dilate
from napari_gestalt.surfaces.perceptron import Floats, Perceptron

HIDDEN = ((32, 16), (48, 24), (48, 24), (24, 16))
PIXELS = 300_000  # per look, at full effort
STEPS = 8000  # per look, at full effort
PILOTS = 16  # lessons that show how densely to sample

Samples = tuple[Floats, Floats, NDArray[np.bool_]]


class Course:
    """Lessons, the looks learned from them so far, and what those made of each.

    Each half of the examples is read by a perceptron that learned from the other half. What is
    learned next then sees the mistakes that new images will bring, and not remembered answers.

    Pyramids are made anew at each look: they are quick to compute, and large to keep.
    """

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.lessons = lessons
        self.readers: list[Perceptron] = []
        self._halves: list[Perceptron] = []
        self._maps: list[Maps | None] = [None] * len(lessons)

    def read(self, index: int) -> tuple[View, Maps | None]:
        """A lesson's view, and its maps after the looks learned so far."""
        view, done = View(self.lessons[index].image), len(self.readers)
        if not done:
            return view, None
        glance, half = Glance(view, LOOKS[done - 1], self._maps[index]), self.lessons[index].half
        one, other = (
            glance.read(self._halves[0], only=half),
            glance.read(self._halves[1], only=~half),
        )
        return view, Maps(one.values + other.values, one.step)

    def teach(self, effort: float, seed: int, progress: Progress) -> None:
        """Learn every look in turn."""
        for number in range(len(LOOKS)):
            step = within(progress, number / len(LOOKS), (number + 1) / len(LOOKS))
            self._teach_next(effort, seed, step)

    def _teach_next(self, effort: float, seed: int, progress: Progress) -> None:
        cues, truth, half = self._samples(effort * PIXELS, seed, within(progress, 0, 0.5))
        hidden, step = HIDDEN[len(self.readers)], within(progress, 0.5, 1)

        def fit(rows: NDArray[np.intp] | None) -> Perceptron:
            steps = int(effort * STEPS) // (1 if rows is None else 2)
            return fit_perceptron(cues, truth, hidden, steps, seed, step, rows)

        parts = None, np.flatnonzero(~half), np.flatnonzero(half)
        reader, *self._halves = parallel_map(fit, parts)
        self.readers.append(reader)

    def _samples(self, count: float, seed: int, progress: Progress) -> Samples:
        """About `count` pixels for the next look: their cues, true maps and half."""
        look, indices = LOOKS[len(self.readers)], range(len(self.lessons))

        def study(index: int) -> tuple[Glance, Maps | None, Floats, Floats]:
            progress(index / len(indices), "Learning edges")
            view, maps = self.read(index)
            lesson = self.lessons[index]
            glance, truth = Glance(view, look, maps), lesson.targets()
            interest = _interest(truth, look.step, maps) * lesson.weights(look.step)
            return glance, maps, truth, interest.ravel()[glance.places]

        pilots = parallel_map(lambda i: float(study(i)[3].sum()), indices[:PILOTS])
        rate = count / max(np.mean(pilots) * len(indices), 1)

        def draw(index: int) -> Samples:
            glance, self._maps[index], truth, interest = study(index)
            random = np.random.default_rng([seed, len(self.readers), index])
            places = glance.places[random.random(len(interest)) < rate * interest]
            rows, columns = np.multiply(np.divmod(places, glance.shape[1]), look.step)
            half = self.lessons[index].half[rows, columns]
            return glance.cues(places).T, truth[:, rows, columns].T, half

        cues, truth, half = zip(*parallel_map(draw, indices), strict=True)
        together = np.empty((sum(map(len, cues)), look.inputs), np.float32)
        return np.concatenate(cues, out=together), np.concatenate(truth), np.concatenate(half)


def _interest(truth: Floats, step: int, before: Maps | None) -> Floats:
    """How much each place on a look's grid has to teach: contacts and doubtful places most.

    It is even across a border, or the perceptron would learn to favour one side.
    """
    figure, contact = truth[FIGURE, ::step, ::step], np.fmax(truth[CONTACT, ::step, ::step], 0)
    interest = 0.3 + blur(dilate(figure, 2) + 3 * dilate(contact, 1 + 4 // step), 2)
    if before is not None:
        chances, ratio = before.values[[FIGURE, CONTACT]], before.step // step
        doubt = blur((chances * (1 - chances)).sum(axis=0), 2).repeat(ratio, 0).repeat(ratio, 1)
        interest += 8 * doubt[: interest.shape[0], : interest.shape[1]]
    return interest
