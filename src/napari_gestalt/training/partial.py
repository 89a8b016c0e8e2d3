"""Telling background from unlabelled objects, where only some objects are labelled.

A network that finds the labelled objects, and was never told that anything else is background,
also finds their like. Nothing is learned where it does.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours.regions import figure_of
from napari_gestalt.evidence.contrast import local_contrast
from napari_gestalt.evidence.maps import DISTANCE, FOREGROUND, SIZE
from napari_gestalt.evidence.network import Network
from napari_gestalt.image.filters import dilate
from napari_gestalt.image.zoom import zoom_for, zoomed
from napari_gestalt.training.crops import cut_out
from napari_gestalt.training.example import Example
from napari_gestalt.training.fit_network import fit_network
from napari_gestalt.training.fringe import distinctness, fringe_width, without_fringe

FINDS = 0.6  # share of the labelled objects that a network must find to be asked about others
STEPS = 150  # on the labelled objects alone, for one that does not
RIM = 0.06  # diameters around a labelled object that count as background
ALONE = 0.1  # unknown rim for each pixel of the objects; that of a lone disc is about 0.25
UNLIKE = 0.15  # chance of foreground below which a pixel is taken for background
CROPS = 24
ALIKE = 3.0  # deviations of the labelled objects' size and contrast within which another is alike
LEAST_DEVIATION = 0.2  # in octaves, and in units of local contrast
MISSING, FEWEST_MISSING = 0.5, 3  # unlabelled objects for each labelled one, and in all


class Census(NamedTuple):
    """What a network sees in some crops: the share of the labelled objects, and how many others."""

    found: float
    labelled: int
    unlabelled: int

    @property
    def is_partial(self) -> bool:
        """Whether too many objects like the labelled ones have no label."""
        return self.unlabelled >= max(MISSING * self.labelled, FEWEST_MISSING)


def with_known_background(
    examples: Sequence[Example],
    start: Network,
    working: float,
    told: bool,
    seed: int,
    progress: Progress,
) -> tuple[Sequence[Example], tuple[str, ...]]:
    """The examples, not valid on unlabelled objects if there are many; and a note unless `told`."""
    finder, census = finder_of(start, examples, working, seed, within(progress, 0, 0.7))
    if not (told or census.is_partial):
        return examples, ()
    share = census.unlabelled / (census.labelled + census.unlabelled or 1)
    note = (
        f"About {share:.0%} of the objects that look like the labelled ones have no label, so the "
        "labels were treated as partial. If those objects are not wanted, say that the labels are "
        "complete (--complete, or partial=False)."
    )
    return mark_known(examples, finder, working, within(progress, 0.7, 1)), (note,) * (not told)


def with_clear_ground(
    examples: Sequence[Example], start: Network, working: float, seed: int, progress: Progress
) -> Sequence[Example]:
    """The examples, also valid on clear ground if their objects stand alone in the unknown.

    So do clicked ones, which by themselves would teach that everything is an object.
    """
    partly = [one for one in examples if one.labels.any() and not one.valid.all()]
    unknown = sum(np.count_nonzero(with_rim(one) & ~one.valid) for one in partly)
    if unknown <= ALONE * sum(one.objects.nnz for one in examples):
        return examples
    opened = [replace(one, valid=np.ones_like(one.valid)) for one in partly]
    finder = finder_of(start, opened, working, seed, within(progress, 0, 0.7))[0]
    marked = mark_known(opened, finder, working, within(progress, 0.7, 1))
    width = fringe_width(partly, list(map(distinctness, partly)))
    cleared = {
        one: without_fringe(replace(one, valid=one.valid | more.valid), width)
        for one, more in zip(partly, marked, strict=True)
    }
    return [cleared.get(one, one) for one in examples]


def finder_of(
    start: Network, examples: Sequence[Example], working: float, seed: int, progress: Progress
) -> tuple[Network, Census]:
    """A network that finds objects like the labelled ones, and what it sees."""
    if (census := take_census(start, examples, working, seed)).found > FINDS:
        return start, census
    alone = [replace(one, valid=one.valid & with_rim(one)) for one in examples if one.labels.any()]
    finder = fit_network(
        start, alone, working, masks=False, most_steps=STEPS, seed=seed, progress=progress
    )
    return finder, take_census(finder, examples, working, seed)


def take_census(network: Network, examples: Sequence[Example], working: float, seed: int) -> Census:
    """Count the centres of objects in crops, and tell those that look like the labelled ones."""
    random, looks, marked, hits = np.random.default_rng([seed, 3]), [], [], []
    labelled = [example for example in examples if example.objects.shape[0]]
    for index in range(CROPS):
        example = labelled[index * len(labelled) // CROPS]
        crop = cut_out(
            example, zoom_for(working, example.diameter), False, random, anywhere=index % 2 > 0
        )
        maps, foreground = network.maps(crop.image), figure_of(crop.labels)
        hits += list(maps[FOREGROUND].take(crop.anchors) > 0.5)
        centres, count = ndimage.label(
            (maps[FOREGROUND] > 0.8) & (maps[DISTANCE] > 0.5) & crop.valid
        )
        planes = foreground, maps[SIZE], *local_contrast(crop.image)[::2]
        inside, *look = (ndimage.mean(plane, centres, np.arange(1, count + 1)) for plane in planes)
        looks.append(np.column_stack(look))
        marked.append(inside > 0.3)
    known, every = np.concatenate(marked), np.concatenate(looks)
    if not known.any():
        return Census(0, len(hits), 0)
    usual, deviation = (
        np.median(every[known], axis=0),
        every[known].std(axis=0).clip(LEAST_DEVIATION),
    )
    alike = (np.abs(every[~known] - usual) < ALIKE * deviation).all(axis=1)
    return Census(float(np.mean(hits)), len(hits), int(alike.sum()))


def mark_known(
    examples: Sequence[Example], finder: Network, working: float, progress: Progress
) -> list[Example]:
    """The examples, valid only on labelled objects, their rims and what is clearly background."""
    labelled = [example for example in examples if example.objects.shape[0]]
    marked = []
    for index, example in enumerate(labelled):
        progress(index / len(labelled), "Telling background from unlabelled objects")
        zoom, (rows, columns) = zoom_for(working, example.diameter), example.valid.shape
        maps = finder.maps(np.stack([zoomed(plane, zoom) for plane in example.image]))
        likeness = zoomed(maps[FOREGROUND], 1 / zoom)[:rows, :columns]
        near = with_rim(example)
        doubtful = dilate(((likeness > UNLIKE) & ~near).astype(np.float32), 2) > 0
        known = ~doubtful | figure_of(example.labels)
        marked.append(replace(example, valid=example.valid & known))
    return marked


def with_rim(example: Example) -> Mask:
    """The labelled objects, and the pixels just around them, which are no part of them."""
    foreground = figure_of(example.labels).astype(np.float32)
    return dilate(foreground, max(2, round(RIM * example.diameter))) > 0
