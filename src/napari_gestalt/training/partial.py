"""Telling ground from unlabelled objects, where only some objects are labelled.

A small perceptron learns labelled pixels against all others, half and half. It cannot tell an
unlabelled object from a labelled one, so it gives both even odds or better, and the ground none.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.contours.regions import figure_of
from napari_gestalt.evidence.cascade.features import Pyramid, features_at
from napari_gestalt.evidence.cascade.stages import Stage, StagePixels
from napari_gestalt.evidence.maps import FOREGROUND
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.image.zoom import zoom_for, zoomed
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.training.crops import Example, draw_crop
from napari_gestalt.training.optimiser import fit_perceptron

CLOSE = Stage(1, 2, (0, 0, 0))  # wider features would tell where the labels happen to be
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
        likeness = (
            StagePixels(Pyramid(zoomed(example.image, zoom)), CLOSE, None).read(reader).values
        )
        rows, columns = example.image.shape
        likeness = zoomed(blur(likeness[FOREGROUND]), 1 / zoom)[:rows, :columns]
        figure = figure_of(example.labels).astype(np.float32)
        near = dilate(figure, max(2, round(RIM * example.diameter))) > 0
        known = (likeness < UNLIKE) | (dilate(figure) > 0) | near & (likeness < 0.5)
        marked.append(replace(example, valid=example.valid & known))
    return marked


def _teach_likeness(examples: Sequence[Example], working: float, seed: int) -> Perceptron:
    random = np.random.default_rng(seed)
    features: list[Floats] = []
    answers: list[Floats] = []
    for index in range(LESSONS):
        crop = draw_crop(examples, working, [seed, index, 3], vary=False)
        figure = crop.objects.sum(axis=0) > 0
        for answer in (False, True) if figure.any() and not figure.all() else ():
            pixels = random.choice(np.flatnonzero(figure == answer), PLACES)
            rows, columns = np.array(np.divmod(pixels, crop.image.shape[1]), np.float32)
            features.append(features_at(Pyramid(crop.image), rows, columns, CLOSE.depth).T)
            answers.append(np.full((PLACES, 3), answer, np.float32))
    values = np.ascontiguousarray(np.concatenate(features))
    return fit_perceptron(values, np.concatenate(answers), HIDDEN, STEPS, seed)
