"""Pseudo-labels: a model's guesses at the part of an example that the user has not checked."""

from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import areas
from napari_gestalt.evidence.maps import FOREGROUND
from napari_gestalt.image.filters import dilate
from napari_gestalt.image.zoom import resized
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.reading import choose_reading
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.training.example import Example
from napari_gestalt.training.partial import UNLIKE, with_rim

SURE = 0.8  # confidence from which an unchecked object is taught
CONTRADICTED = 0.2  # share of an unchecked object on checked pixels from which it is dropped
SIZED = 8  # objects from which an example tells their size better than a reading of it


def with_guesses(
    example: Example, segmenter: Segmenter, prior: Prior, diameter: float
) -> tuple[Example, Mask]:
    """The example with the objects that a model finds beside its own; and the sure ones' pixels.

    It is valid where it was, around its own objects and on clear ground. The other objects are
    not, but they tell where its own have a neighbour.
    """
    plane, shape = Plane(example.image, segmenter.evidence, None), example.valid.shape
    if example.objects.shape[0] < SIZED:
        rivals = {Feed(tuple(range(len(example.image)))): [plane]}
        reading = choose_reading(rivals, segmenter.working, segmenter.sizes.seen, None, silent)
        diameter = reading.diameter if reading.score else diameter
    found = segmenter.detect(plane, prior, diameter)
    grid = found.scene.maps[FOREGROUND]

    def unzoomed(plane: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(resized(plane, 1 / found.zoom)[: shape[0], : shape[1]])

    checked = found.surfaces @ resized(example.valid, found.zoom).ravel().astype(np.float32)
    kept = np.flatnonzero(checked < CONTRADICTED * areas(found.surfaces))
    surfaces, guessed = found.surfaces[kept], np.zeros(grid.shape, np.uint32)
    guessed.put(surfaces.indices, np.arange(1, len(kept) + 1).repeat(areas(surfaces)))
    sure = np.append(False, found.match[kept] > SURE)[guessed]
    near = dilate(sure.astype(np.float32), 2) > 0
    doubtful = dilate(((grid > UNLIKE) & ~near).astype(np.float32), 2) > 0
    guessed = unzoomed(guessed) * ~example.valid
    labels = example.labels.copy()
    labels[0] += (guessed + labels.max()) * (guessed > 0)
    known = example.valid | (with_rim(example) if example.labels.any() else False)
    filled = replace(example, labels=labels, valid=known | ~unzoomed(doubtful | near))
    # Of objects that overlap, only the visible parts were found.
    return filled, unzoomed(near & (sure | ~doubtful)) & (len(labels) == 1)
