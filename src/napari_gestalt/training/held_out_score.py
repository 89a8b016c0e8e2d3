"""A model's errors on the held-out squares of some examples."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Mask, Numbered
from napari_gestalt.compute import parallel_map
from napari_gestalt.contours.regions import Regions, areas, best_overlap, regions_of
from napari_gestalt.image.zoom import resized
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.training.example import Example

SCORED = 24  # held-out squares at most
CONTEXT = 1.25  # diameters that are read around each

_Square = tuple[Example, Numbered, int, tuple[slice, ...]]
"""An example, all its squares by number, and the number and the box of one."""


class Score(NamedTuple):
    """A model on held-out examples. An outline is `right` from an IoU of 0.5 with one."""

    right: int
    missed: int
    invented: int


def score_of(
    held: Sequence[tuple[Example, Mask]], segmenter: Segmenter, prior: Prior, diameter: float
) -> Score | None:
    """Count the objects whose middles lie in held-out squares. None if there is no true one."""

    def count(job: _Square) -> tuple[int, int, int]:
        example, numbered, number, box = job
        size = diameter if np.isnan(example.diameter) else example.diameter
        margin = int(CONTEXT * size)
        box = tuple(slice(max(one.start - margin, 0), one.stop + margin) for one in box)
        window = Example(example.image[:, *box], example.labels[:, *box], example.valid[box])
        plane = Plane(window.image, segmenter.evidence, None)
        found = segmenter.detect(plane, prior, size, overlaps=len(window.labels) > 1)
        true, surfaces = regions_of(resized(window.labels, found.zoom))[0], found.surfaces
        square = numbered[box] == number
        inside, valid = (resized(one, found.zoom) for one in (square, window.valid))
        counted = surfaces @ valid.ravel().astype(np.float32) > areas(surfaces) / 2
        hits = best_overlap(true[_centred(true, inside)], surfaces) > 0.5
        extra = best_overlap(surfaces[counted & _centred(surfaces, inside)], true) <= 0.5
        return int(hits.sum()), int((~hits).sum()), int(extra.sum())

    def jobs(example: Example, mask: Mask) -> list[_Square]:
        numbered = ndimage.label(mask)[0]
        boxes = enumerate(ndimage.find_objects(numbered), 1)
        checked = ((n, box) for n, box in boxes if example.valid[box].any())
        return [(example, numbered, n, box) for n, box in islice(checked, SCORED)]

    every = [job for pair in held[:: 1 + len(held) // SCORED] for job in jobs(*pair)]
    counts = parallel_map(count, every[:: 1 + (len(every) - 1) // SCORED] if every else [])
    score = Score(*map(sum, zip((0, 0, 0), *counts, strict=True)))
    return score if score.right + score.missed else None


def _centred(regions: Regions, mask: Mask) -> Mask:
    return mask.take(regions.indices[regions.indptr[:-1] + areas(regions) // 2])
