"""Finding how large the objects of an image are.

One perceptron asks at every octave whether a pixel lies in an object of about the working size,
and how far off that size is. The answers are pooled, each object counting by its size and its
contrast, since the grain of an oversampled image can stage like many faint objects.
"""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.evidence.cascade.features import (
    OBJECT_WIDE,
    WIDEST,
    Pyramid,
    feature_count,
    features_at,
)
from napari_gestalt.perceptron import Perceptron, logistic

OFFSETS = np.arange(-2, 1.5, 0.5)
"""The sizes that are asked about, in octaves above the working size."""

LEVELS = 4  # halvings of the image that are tried, so objects may be 16 times the working size
OCTAVES = WIDEST + LEVELS
DEPTH = 4
INPUTS = feature_count(DEPTH, 0, fine=False)
SPACING = 6  # pixels of a level between the places asked
MOST_PLACES = 40_000  # per level; more add nothing to a median
STRAY = 1.2  # nats per octave against a size unlike any example's


def guess_size(
    view: Pyramid, sizer: Perceptron, working: float, seen: tuple[float, float]
) -> float:
    """The likeliest diameter.

    `seen` is the range of diameters among the examples.
    """
    sizes = np.arange(OFFSETS[0], OFFSETS[-1] + LEVELS - 0.75, 0.5)
    votes, asked = np.zeros(len(sizes)), np.zeros(len(sizes))
    spacing = max(SPACING, np.sqrt(view.image.size / MOST_PLACES))
    for level in range(LEVELS):
        if level and working * 2 ** (level - 1) > min(view.shape):
            break
        rows, columns = _grid(view.shape, spacing * 2**level)
        chance = logistic(sizer(features_at(view, rows, columns, DEPTH, first=level)))
        # Squares keep a wide ground's faint chances from outvoting a few clear objects.
        figure = chance.sum(axis=0) * view.contrast(rows, columns, level + OBJECT_WIDE)
        votes[2 * level : 2 * level + len(OFFSETS)] += (chance * figure).mean(axis=1)
        asked[2 * level : 2 * level + len(OFFSETS)] += 1
    low, high = np.log2(np.array(seen) / working)
    odds = np.exp(-STRAY * abs(sizes - sizes.clip(low, high)))
    votes = (votes + 1e-12) / np.maximum(asked, 1) * odds
    peak = int(np.convolve(votes / 2 ** (sizes / 2), [0.5, 1, 0.5], "same").argmax())
    near = slice(max(peak - 1, 0), peak + 2)
    return float(working * 2 ** np.average(sizes[near], weights=votes[near]))


def _grid(shape: tuple[int, ...], spacing: float) -> NDArray[np.float32]:
    """Rows and columns of places spread evenly over an image."""
    counts = [max(1, round(side / spacing)) for side in shape]
    axes = [(np.arange(n) + 0.5) * (side - 1) / n for n, side in zip(counts, shape, strict=True)]
    return np.array(np.meshgrid(*axes, indexing="ij"), np.float32).reshape(2, -1)
