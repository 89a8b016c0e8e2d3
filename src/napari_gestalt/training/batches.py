"""Crops as the arrays that a training step takes."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.evidence.contrast import local_contrast
from napari_gestalt.evidence.maps import FOREGROUND, SIZE
from napari_gestalt.evidence.unet import MAPS
from napari_gestalt.training.crops import Crop, Draw
from napari_gestalt.training.targets import targets
from napari_gestalt.training.textures import Random

BATCH, PATCH = 3, 112
OVERHANG = 12  # pixels that a patch may reach past its crop, as a tile does past its image
MOST_WEIGHT = 2  # of a crop that fills only a corner of its patch
FIRST, KEPT = 24, 120  # crops that are drawn before the first step, and that patches come from
BRIEF_FIRST = 6
LOSS_WEIGHTS = np.array([1, 2.5, 1, 0.3], np.float32)  # foreground, distance, boundary and size


class Batch(NamedTuple):
    """The network's inputs, the true maps and each value's weight in the loss, as (N, n, H, W)."""

    views: Floats
    truth: Floats
    weights: Floats


def prepared(crop: Crop, working: float) -> Floats:
    """(n, H, W): the network's inputs, then the four true maps, then the weights."""
    maps, weights = targets(crop, working)
    weights *= np.clip(PATCH**2 / crop.shown.sum(), 1, MOST_WEIGHT)
    views = local_contrast(crop.image) * crop.shown
    return np.concatenate([views, maps, weights[None]])


def patch_of(crop: Floats, random: Random) -> Floats:
    """A square of a prepared crop, in any of its eight orientations."""
    patch = np.zeros((len(crop), PATCH, PATCH), np.float32)
    inner, outer = [], []
    for side in crop.shape[1:]:
        start = int(random.integers(-OVERHANG, max(side - PATCH, 0) + OVERHANG))
        start = 0 if random.random() < 0.1 or side < PATCH - OVERHANG else start
        outer.append(slice(max(start, 0), min(start + PATCH, side)))
        inner.append(slice(outer[-1].start - start, outer[-1].stop - start))
    patch[:, *inner] = crop[:, *outer]
    patch = patch[:, :: random.choice([-1, 1]), :: random.choice([-1, 1])]
    return patch.swapaxes(1, 2) if random.random() < 0.5 else patch


def batch_of(crops: Sequence[Floats], random: Random) -> Batch:
    """A patch of each prepared crop."""
    patches = np.array([patch_of(crop, random) for crop in crops], order="C")
    views, truth, counts = np.split(patches, [-MAPS - 1, -1], axis=1)
    weights = counts * LOSS_WEIGHTS[:, None, None]
    weights[:, SIZE] *= truth[:, FOREGROUND]
    return Batch(np.ascontiguousarray(views), np.ascontiguousarray(truth), weights)


class Stream:
    """Endless batches. Crops cost about as much as steps, so each serves for several patches.

    A `brief` stream starts with fewer crops, and draws more as it goes.
    """

    def __init__(self, draw: Draw, working: float, random: Random, brief: bool = False) -> None:
        self._first = BRIEF_FIRST if brief else FIRST
        self._draw, self._working, self._random = draw, working, random
        self._recent: deque[Floats] = deque(maxlen=KEPT)
        self._count = 0

    def __call__(self) -> Batch:
        """The next batch."""
        recent, random = self._recent, self._random
        for _ in range((self._count % 2 or len(recent) < FIRST) if recent else self._first):
            recent.append(prepared(self._draw(random), self._working))
        self._count += 1
        return batch_of([recent[i] for i in random.integers(len(recent), size=BATCH)], random)
