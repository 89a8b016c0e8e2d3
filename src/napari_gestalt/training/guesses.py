"""What a model takes the unchecked part of an example for, and how it does on a held-out part."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import parallel_map, silent
from napari_gestalt.contours.regions import Regions, areas, best_overlap, regions_of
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
SCORED = 24  # held-out squares at most
CONTEXT = 1.25  # diameters that are read around each


class Score(NamedTuple):
    """A model on held-out examples. An outline is `right` from an IoU of 0.5 with one."""

    right: int
    missed: int
    invented: int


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


def score_of(
    held: Sequence[tuple[Example, Mask]], segmenter: Segmenter, prior: Prior, diameter: float
) -> Score | None:
    """Count the objects whose middles lie in held-out squares. None if there is no true one."""

    def count(job: tuple[Example, Mask, tuple[slice, ...]]) -> tuple[int, int, int]:
        example, square, box = job
        size = diameter if np.isnan(example.diameter) else example.diameter
        margin = int(CONTEXT * size)
        box = tuple(slice(max(one.start - margin, 0), one.stop + margin) for one in box)
        window = Example(example.image[:, *box], example.labels[:, *box], example.valid[box])
        plane = Plane(window.image, segmenter.evidence, None)
        found = segmenter.detect(plane, prior, size, overlaps=len(window.labels) > 1)
        true, surfaces = regions_of(resized(window.labels, found.zoom))[0], found.surfaces
        inside, valid = (resized(one, found.zoom) for one in (square[box], window.valid))
        counted = surfaces @ valid.ravel().astype(np.float32) > areas(surfaces) / 2
        hits = best_overlap(true[_centred(true, inside)], surfaces) > 0.5
        extra = best_overlap(surfaces[counted & _centred(surfaces, inside)], true) <= 0.5
        return int(hits.sum()), int((~hits).sum()), int(extra.sum())

    def jobs(example: Example, mask: Mask) -> list[tuple[Example, Mask, tuple[slice, ...]]]:
        numbered = ndimage.label(mask)[0]
        boxes = enumerate(ndimage.find_objects(numbered), 1)
        checked = ((n, box) for n, box in boxes if example.valid[box].any())
        return [(example, numbered == n, box) for n, box in islice(checked, SCORED)]

    every = [job for pair in held[:: 1 + len(held) // SCORED] for job in jobs(*pair)]
    counts = parallel_map(count, every[:: 1 + (len(every) - 1) // SCORED] if every else [])
    score = Score(*map(sum, zip((0, 0, 0), *counts, strict=True)))
    return score if score.right + score.missed else None


def _centred(regions: Regions, mask: Mask) -> Mask:
    return mask.take(regions.indices[regions.indptr[:-1] + areas(regions) // 2])
