"""Learning the stages that read an image's edges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.evidence.cascade.features import Pyramid
from napari_gestalt.evidence.cascade.stages import STAGES, Maps, StagePixels
from napari_gestalt.evidence.maps import BOUNDARY, FOREGROUND
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.training.crops import Crop
from napari_gestalt.training.optimiser import fit_perceptron

HIDDEN = ((32, 16), (48, 24), (48, 24), (24, 16))
PIXELS = 300_000  # per stage, at full effort
STEPS = 8000  # per stage, at full effort
PILOTS = 16  # crops that show how densely to sample

Samples = tuple[Floats, Floats, NDArray[np.bool_]]


class Trainer:
    """Lessons, the stages learned from them so far, and what those made of each.

    Each half of the examples is read by a perceptron that learned from the other half. What is
    learned next then sees the mistakes that new images will bring, and not remembered answers.

    Pyramids are made anew at each stage: they are quick to compute, and large to keep.
    """

    def __init__(self, crops: Sequence[Crop]) -> None:
        self.crops = crops
        self.readers: list[Perceptron] = []
        self._halves: list[Perceptron] = []
        self._maps: list[Maps | None] = [None] * len(crops)

    def read(self, index: int) -> tuple[Pyramid, Maps | None]:
        """A crop's view, and its maps after the stages learned so far."""
        view, done = Pyramid(self.crops[index].image), len(self.readers)
        if not done:
            return view, None
        glance, half = (
            StagePixels(view, STAGES[done - 1], self._maps[index]),
            self.crops[index].half,
        )
        one, other = (
            glance.read(self._halves[0], only=half),
            glance.read(self._halves[1], only=~half),
        )
        return view, Maps(one.values + other.values, one.step)

    def teach(self, effort: float, seed: int, progress: Progress) -> None:
        """Learn every stage in turn."""
        for number in range(len(STAGES)):
            step = within(progress, number / len(STAGES), (number + 1) / len(STAGES))
            self._teach_next(effort, seed, step)

    def _teach_next(self, effort: float, seed: int, progress: Progress) -> None:
        features, truth, half = self._samples(effort * PIXELS, seed, within(progress, 0, 0.5))
        hidden, step = HIDDEN[len(self.readers)], within(progress, 0.5, 1)

        def fit(rows: NDArray[np.intp] | None) -> Perceptron:
            steps = int(effort * STEPS) // (1 if rows is None else 2)
            return fit_perceptron(features, truth, hidden, steps, seed, step, rows)

        parts = None, np.flatnonzero(~half), np.flatnonzero(half)
        reader, *self._halves = parallel_map(fit, parts)
        self.readers.append(reader)

    def _samples(self, count: float, seed: int, progress: Progress) -> Samples:
        """About `count` pixels for the next stage: their features, true maps and half."""
        stage, indices = STAGES[len(self.readers)], range(len(self.crops))

        def study(index: int) -> tuple[StagePixels, Maps | None, Floats, Floats]:
            progress(index / len(indices), "Learning edges")
            view, maps = self.read(index)
            crop = self.crops[index]
            glance, truth = StagePixels(view, stage, maps), crop.targets()
            interest = _interest(truth, stage.step, maps) * crop.weights(stage.step)
            return glance, maps, truth, interest.ravel()[glance.places]

        pilots = parallel_map(lambda i: float(study(i)[3].sum()), indices[:PILOTS])
        rate = count / max(np.mean(pilots) * len(indices), 1)

        def draw(index: int) -> Samples:
            glance, self._maps[index], truth, interest = study(index)
            random = np.random.default_rng([seed, len(self.readers), index])
            places = glance.places[random.random(len(interest)) < rate * interest]
            rows, columns = np.multiply(np.divmod(places, glance.shape[1]), stage.step)
            half = self.crops[index].half[rows, columns]
            return glance.features(places).T, truth[:, rows, columns].T, half

        features, truth, half = zip(*parallel_map(draw, indices), strict=True)
        together = np.empty((sum(map(len, features)), stage.inputs), np.float32)
        return np.concatenate(features, out=together), np.concatenate(truth), np.concatenate(half)


def _interest(truth: Floats, step: int, before: Maps | None) -> Floats:
    """How much each place on a stage's grid has to teach: contacts and doubtful places most.

    It is even across a border, or the perceptron would learn to favour one side.
    """
    figure, contact = truth[FOREGROUND, ::step, ::step], np.fmax(truth[BOUNDARY, ::step, ::step], 0)
    interest = 0.3 + blur(dilate(figure, 2) + 3 * dilate(contact, 1 + 4 // step), 2)
    if before is not None:
        chances, ratio = before.values[[FOREGROUND, BOUNDARY]], before.step // step
        doubt = blur((chances * (1 - chances)).sum(axis=0), 2).repeat(ratio, 0).repeat(ratio, 1)
        interest += 8 * doubt[: interest.shape[0], : interest.shape[1]]
    return interest
