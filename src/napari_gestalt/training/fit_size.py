"""Fitting the cascade's classifier of sizes."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.contours.regions import figure_of
from napari_gestalt.evidence.cascade.features import (
    Pyramid,
    features_at,
)
from napari_gestalt.evidence.cascade.size import DEPTH, LEVELS, OCTAVES, OFFSETS, SPACING, _grid
from napari_gestalt.image.zoom import nearest
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.training.augmentation import noise, relight
from napari_gestalt.training.crops import SIDE, Example, choose, cut_out
from napari_gestalt.training.optimiser import fit_perceptron

LESSONS, PLACES, STEPS = 500, 150, 8000


def fit_size(
    examples: Sequence[Example],
    working: float,
    vary: bool,
    effort: float,
    seed: int,
    progress: Progress,
) -> Perceptron:
    """Learn from crops in which the objects are far too small, about right and far too large."""
    examples = [example for example in examples if example.objects.shape[0]]

    def draw(index: int) -> tuple[Floats, Floats]:
        progress(0, "Learning sizes")
        random = np.random.default_rng([seed, index, 1])
        example, offset = choose(examples, random), random.uniform(-2.2, 3.6)
        zoom = working * 2**offset / example.diameter
        if random.random() < 0.3:
            zoom, offset = 1.0, np.log2(example.diameter / working)
        image, labels, valid, _ = cut_out(example, zoom, 4 * SIDE // 3, random)
        figure = figure_of(labels)
        if vary and random.random() < 0.06:
            image = noise((SIDE, SIDE), random)
            figure, valid = np.zeros(image.shape, bool), np.ones(image.shape, bool)
        elif vary and random.random() < 0.4:
            image = relight(image, figure, random)
        view, features, truth = Pyramid(image, OCTAVES), [], []
        for level in range(LEVELS):
            rows, columns = _grid(view.shape, SPACING * 2**level / 2)
            at = nearest(rows, view.shape[0]), nearest(columns, view.shape[1])
            share = np.maximum(1 - abs(OFFSETS - (offset - level)) / 0.5, 0)
            # Outside the labelled part, objects are still known not to have any other size.
            answer = np.where(valid[at], figure[at], np.nan)[:, None] * share
            answer[:, share == 0] = 0
            order = np.argsort(random.random(len(rows)) / (1 + 2 * figure[at]))[:PLACES]
            features.append(features_at(view, rows[order], columns[order], DEPTH, first=level).T)
            truth.append(answer[order].astype(np.float32))
        return np.concatenate(features), np.concatenate(truth)

    parts = parallel_map(draw, range(int(effort * LESSONS)))
    features, truth = (
        np.ascontiguousarray(np.concatenate(part)) for part in zip(*parts, strict=True)
    )
    return fit_perceptron(
        features, truth, (48, 24), int(effort * STEPS), seed, within(progress, 0.5, 1)
    )
