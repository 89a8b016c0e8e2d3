"""Finding how large the objects of an image are.

One perceptron asks at every octave whether a pixel lies in an object of about the working size,
and how far off that size is. The answers are pooled, each object counting by its size and its
contrast, since the grain of an oversampled image can look like many faint objects.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.surfaces.descent import fit_perceptron
from napari_gestalt.surfaces.images.cues import OBJECT_WIDE, WIDEST, View, cue_count, cues_at
from napari_gestalt.surfaces.images.lessons import SIDE, Example, choose, crop
from napari_gestalt.surfaces.images.regions import figure_of
from napari_gestalt.surfaces.images.variations import noise, relight
from napari_gestalt.surfaces.images.zoom import nearest
from napari_gestalt.surfaces.perceptron import Floats, Perceptron, logistic

OFFSETS = np.arange(-2, 1.5, 0.5)
"""The sizes that are asked about, in octaves above the working size."""

LEVELS = 4  # halvings of the image that are tried, so objects may be 16 times the working size
OCTAVES = WIDEST + LEVELS
DEPTH = 4
INPUTS = cue_count(DEPTH, 0, fine=False)
SPACING = 6  # pixels of a level between the places asked
MOST_PLACES = 40_000  # per level; more add nothing to a median
STRAY = 1.2  # nats per octave against a size unlike any example's
LESSONS, PLACES, STEPS = 500, 150, 8000


def guess_size(
    view: View, sizer: Perceptron, working: float, seen: tuple[float, float]
) -> tuple[float, tuple[int, int]]:
    """The likeliest diameter, and a pixel that surely has objects around it.

    `seen` is the range of diameters among the examples.
    """
    sizes = np.arange(OFFSETS[0], OFFSETS[-1] + LEVELS - 0.75, 0.5)
    votes, asked, places = np.zeros(len(sizes)), np.zeros(len(sizes)), []
    spacing = max(SPACING, np.sqrt(view.image.size / MOST_PLACES))
    for level in range(LEVELS):
        if level and working * 2 ** (level - 1) > min(view.shape):
            break
        rows, columns = _grid(view.shape, spacing * 2**level)
        chance = logistic(sizer(cues_at(view, rows, columns, DEPTH, first=level)))
        # Squares keep a wide ground's faint chances from outvoting a few clear objects.
        figure = chance.sum(axis=0) * view.contrast(rows, columns, level + OBJECT_WIDE)
        votes[2 * level : 2 * level + len(OFFSETS)] += (chance * figure).mean(axis=1)
        asked[2 * level : 2 * level + len(OFFSETS)] += 1
        places.append((figure.max(), int(rows[figure.argmax()]), int(columns[figure.argmax()])))
    low, high = np.log2(np.array(seen) / working)
    odds = np.exp(-STRAY * abs(sizes - sizes.clip(low, high)))
    votes = (votes + 1e-12) / np.maximum(asked, 1) * odds
    peak = int(np.convolve(votes / 2 ** (sizes / 2), [0.5, 1, 0.5], "same").argmax())
    near = slice(max(peak - 1, 0), peak + 2)
    return float(working * 2 ** np.average(sizes[near], weights=votes[near])), max(places)[1:]


def teach_size(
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
        image, labels, valid, _ = crop(example, zoom, 4 * SIDE // 3, random)
        figure = figure_of(labels)
        if vary and random.random() < 0.06:
            image = noise((SIDE, SIDE), random)
            figure, valid = np.zeros(image.shape, bool), np.ones(image.shape, bool)
        elif vary and random.random() < 0.4:
            image = relight(image, figure, random)
        view, cues, truth = View(image, OCTAVES), [], []
        for level in range(LEVELS):
            rows, columns = _grid(view.shape, SPACING * 2**level / 2)
            at = nearest(rows, view.shape[0]), nearest(columns, view.shape[1])
            share = np.maximum(1 - abs(OFFSETS - (offset - level)) / 0.5, 0)
            # Outside the labelled part, objects are still known not to have any other size.
            answer = np.where(valid[at], figure[at], np.nan)[:, None] * share
            answer[:, share == 0] = 0
            order = np.argsort(random.random(len(rows)) / (1 + 2 * figure[at]))[:PLACES]
            cues.append(cues_at(view, rows[order], columns[order], DEPTH, first=level).T)
            truth.append(answer[order].astype(np.float32))
        return np.concatenate(cues), np.concatenate(truth)

    parts = parallel_map(draw, range(int(effort * LESSONS)))
    cues, truth = (np.ascontiguousarray(np.concatenate(part)) for part in zip(*parts, strict=True))
    return fit_perceptron(
        cues, truth, (48, 24), int(effort * STEPS), seed, within(progress, 0.5, 1)
    )


def _grid(shape: tuple[int, ...], spacing: float) -> NDArray[np.float32]:
    """Rows and columns of places spread evenly over an image."""
    counts = [max(1, round(side / spacing)) for side in shape]
    axes = [(np.arange(n) + 0.5) * (side - 1) / n for n, side in zip(counts, shape, strict=True)]
    return np.array(np.meshgrid(*axes, indexing="ij"), np.float32).reshape(2, -1)
