"""Learning the looks that read an image's edges."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.surfaces.images.evidence import CONTACT, FIGURE, LOOKS, Glance, Maps
from napari_gestalt.surfaces.images.lessons import Lesson
from napari_gestalt.surfaces.images.pyramid import blur, dilate
from napari_gestalt.surfaces.perceptron import Floats, Perceptron, fit_perceptron

HIDDEN = ((32, 16), (48, 24), (48, 24), (24, 16))
PIXELS = 300_000  # per look, at full effort
STEPS = 6000  # per look, at full effort


def teach_edges(
    lessons: Sequence[Lesson], effort: float, seed: int, progress: Progress
) -> tuple[tuple[Perceptron, ...], list[Floats]]:
    """One perceptron per look, and the maps that they give for each lesson."""
    targets = parallel_map(Lesson.targets, lessons)
    maps: list[Maps | None] = [None] * len(lessons)
    readers = []
    for index, (look, hidden) in enumerate(zip(LOOKS, HIDDEN, strict=True)):
        step = within(progress, index / len(LOOKS), (index + 1) / len(LOOKS))
        glances = parallel_map(lambda i: Glance(lessons[i].view, look, maps[i]), range(len(maps)))
        interest = parallel_map(
            lambda i: _interest(glances[i], targets[i], lessons[i], maps[i]), range(len(maps))
        )
        rate = effort * PIXELS / max(sum(float(part.sum()) for part in interest), 1)

        def draw(i: int) -> tuple[Floats, Floats]:
            step(0, "Learning edges")
            chance = np.random.default_rng([seed, index, i]).random(len(interest[i]))
            places = glances[i].places[chance < rate * interest[i]]
            truth = targets[i][:, :: look.step, :: look.step].reshape(3, -1)[:, places]
            return glances[i].cues(places).T.copy(), truth.T

        cues, truth = map(np.concatenate, zip(*parallel_map(draw, range(len(maps))), strict=True))
        readers.append(
            fit_perceptron(cues, truth, hidden, int(effort * STEPS), seed, within(step, 0.2, 0.8))
        )
        maps = parallel_map(
            lambda glance: glance.read(readers[-1], within(step, 0.9, 0.9)), glances
        )
    return tuple(readers), [each.values for each in maps if each is not None]


def _interest(glance: Glance, targets: Floats, lesson: Lesson, before: Maps | None) -> Floats:
    """How much each place of a glance has to teach: contacts and past mistakes most."""
    grid = np.s_[:: glance.look.step, :: glance.look.step]
    contact = dilate(np.nan_to_num(targets[CONTACT][grid]))
    interest = 0.3 + blur(targets[FIGURE][grid]) + 3 * contact
    if before is not None:
        wrong = np.abs(np.nan_to_num(targets[:, :: before.step, :: before.step] - before.values))
        ratio = before.step // glance.look.step
        wrong = blur(wrong.sum(axis=0), 2).repeat(ratio, 0).repeat(ratio, 1)
        interest += 4 * wrong[: glance.shape[0], : glance.shape[1]]
    return (interest * lesson.valid[grid]).ravel()[glance.places]
