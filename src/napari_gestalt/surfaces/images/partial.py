"""Telling ground from unlabelled objects, where only some objects are labelled.

A small perceptron learns labelled pixels against all others, half and half. It cannot tell an
unlabelled object from a labelled one, so it gives both even odds or better, and the ground none.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.surfaces.descent import fit_perceptron
from napari_gestalt.surfaces.images.cues import View, cues_at
from napari_gestalt.surfaces.images.evidence import FIGURE, Glance, Look
from napari_gestalt.surfaces.images.lessons import Example, draw_lesson
from napari_gestalt.surfaces.images.pyramid import blur, dilate
from napari_gestalt.surfaces.images.regions import figure_of
from napari_gestalt.surfaces.images.zoom import zoom_for, zoomed
from napari_gestalt.surfaces.perceptron import Floats, Perceptron

CLOSE = Look(1, 2, (0, 0, 0))  # wider cues would tell where the labels happen to be
LESSONS, PLACES, HIDDEN, STEPS = 24, 400, (6,), 400
UNLIKE = 0.2  # chance of being an object below which a pixel is taken for ground
RIM = 0.1  # diameters around a labelled object in which it takes less to count as ground


def mark_known(
    examples: Sequence[Example], working: float, seed: int, progress: Progress
) -> list[Example]:
    """The examples, valid only on labelled objects, their rims and what is clearly ground."""
    labelled = [example for example in examples if example.objects.shape[0]]
    reader = _teach_likeness(labelled, working, seed)
    marked = []
    for index, example in enumerate(labelled):
        progress(index / len(labelled), "Telling ground from unlabelled objects")
        zoom = zoom_for(working, example.diameter)
        likeness = Glance(View(zoomed(example.image, zoom)), CLOSE, None).read(reader).values
        rows, columns = example.image.shape
        likeness = zoomed(blur(likeness[FIGURE]), 1 / zoom)[:rows, :columns]
        figure = figure_of(example.labels).astype(np.float32)
        near = dilate(figure, max(2, round(RIM * example.diameter))) > 0
        known = (likeness < UNLIKE) | (dilate(figure) > 0) | near & (likeness < 0.5)
        marked.append(replace(example, valid=example.valid & known))
    return marked


def _teach_likeness(examples: Sequence[Example], working: float, seed: int) -> Perceptron:
    random = np.random.default_rng(seed)
    cues: list[Floats] = []
    answers: list[Floats] = []
    for index in range(LESSONS):
        lesson = draw_lesson(examples, working, [seed, index, 3], vary=False)
        figure = lesson.objects.sum(axis=0) > 0
        for answer in (False, True) if figure.any() and not figure.all() else ():
            pixels = random.choice(np.flatnonzero(figure == answer), PLACES)
            rows, columns = np.array(np.divmod(pixels, lesson.image.shape[1]), np.float32)
            cues.append(cues_at(View(lesson.image), rows, columns, CLOSE.depth).T)
            answers.append(np.full((PLACES, 3), answer, np.float32))
    values = np.ascontiguousarray(np.concatenate(cues))
    return fit_perceptron(values, np.concatenate(answers), HIDDEN, STEPS, seed)
