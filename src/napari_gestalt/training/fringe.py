"""The ground just outside clicked outlines, which may yet belong to their objects.

Where edges are faint, outlines from clicks are more often too tight than too loose, and a model
that learns them gives tighter ones still.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_gestalt.contours.regions import figure_of
from napari_gestalt.training.example import Example

WIDEST = 0.28  # diameters
VAGUE, DISTINCT = 0.7, 0.82  # between which the fringe narrows to nothing
SIDE = 0.12  # diameters to each side of the outlines that are compared


def distinctness(example: Example) -> float:
    """How well the best channel tells the two sides of the outlines apart: an AUROC from 0.5."""
    figure = figure_of(example.labels)
    if figure.all() or not figure.any():
        return 1
    size = 2 * max(round(SIDE * example.diameter), 2) + 1
    near = ndimage.maximum_filter(figure, size) & ndimage.maximum_filter(~figure, size)
    inside, outside = (example.image[:, near & side] for side in (figure, ~figure))
    pairs = zip(inside, np.sort(outside), strict=True)
    ranks = [(b.searchsorted(a) + b.searchsorted(a, "right")).mean() / 2 for a, b in pairs]
    return 0.5 + float(np.abs(np.divide(ranks, outside.shape[1]) - 0.5).max())


def fringe_width(examples: Sequence[Example], distinct: Sequence[float]) -> float:
    """In diameters, from each example's `distinctness`."""
    mean = np.average(distinct, weights=[example.objects.shape[0] for example in examples])
    return float(np.interp(mean, (VAGUE, DISTINCT), (WIDEST, 0)))


def without_fringe(example: Example, width: float) -> Example:
    """The example, no longer valid within so many diameters around its objects."""
    if not (width and example.labels.any()):
        return example
    figure = figure_of(example.labels)
    near = ndimage.maximum_filter(figure, 2 * round(width * example.diameter) + 1)
    return replace(example, valid=example.valid & (figure | ~near))
