"""The cascade's stages, which give the maps of foreground, distance and boundary.

The image is read in a few stages, from coarse to fine. Each stage sees the maps of the one before,
so it can continue a border that the image only hints at, and skips what is surely ground.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, fast_kernel, parallel_map, silent, within
from napari_gestalt.evidence.cascade.features import Pyramid, feature_count, features_at
from napari_gestalt.evidence.cascade.pyramid import Octave, octaves
from napari_gestalt.evidence.maps import FOREGROUND
from napari_gestalt.image.filters import dilate
from napari_gestalt.perceptron import Perceptron, logistic

SURELY_GROUND = 0.03  # chance of figure below which a neighbourhood gets no closer look
CHUNK = 8040  # pixels read at a time; no power of two, whose rows would collide in the cache
CHUNKS_PER_REPORT = 50


@dataclass(frozen=True)
class Stage:
    """One pass over the image: every `step` pixels, with so many octaves of image and maps."""

    step: int
    depth: int
    context: tuple[int, int, int]

    @property
    def inputs(self) -> int:
        """The number of features per pixel."""
        return feature_count(self.depth, sum(self.context))


STAGES = (
    Stage(4, 4, (0, 0, 0)),
    Stage(2, 4, (0, 2, 1)),
    Stage(2, 3, (0, 3, 2)),
    Stage(1, 2, (1, 1, 1)),
)


class Maps(NamedTuple):
    """The (3, h, w) result of a stage, and the pixels between its samples."""

    values: Floats
    step: int


class StagePixels:
    """The pixels that a stage must read, and their features."""

    def __init__(self, view: Pyramid, stage: Stage, before: Maps | None) -> None:
        self.view, self.stage = view, stage
        self.shape = tuple(-(-side // stage.step) for side in view.shape)
        self.context: list[list[Octave]] = []
        doubtful = np.ones(self.shape, bool)
        if before is not None:
            maps = zip(before.values, stage.context, strict=True)
            self.context = parallel_map(lambda pair: octaves(pair[0], before.step, pair[1]), maps)
            doubtful = dilate(before.values[FOREGROUND], int(stage.step > 1)) > SURELY_GROUND
            if before.step > stage.step:
                doubtful = doubtful.repeat(2, 0).repeat(2, 1)[: self.shape[0], : self.shape[1]]
        self.places = np.flatnonzero(doubtful)

    def features(self, places: NDArray[np.intp]) -> Floats:
        """The (features, n) description of these places on the stage's grid."""
        rows, columns = _coordinates(places, self.shape[1], self.stage.step)
        return features_at(self.view, rows, columns, self.stage.depth, self.context)

    def read(self, classifier: Perceptron, progress: Progress) -> Maps:
        """Apply the stage's classifier."""
        step, wanted = self.stage.step, self.places
        maps = np.zeros((3, self.shape[0] * self.shape[1]), np.float32)

        def read_chunk(start: int) -> None:
            places = wanted[start : start + CHUNK]
            for plane, values in zip(
                maps, logistic(classifier(self.features(places))), strict=True
            ):
                plane[places] = values

        starts = range(0, len(wanted), CHUNK)
        for first in range(0, len(starts), CHUNKS_PER_REPORT):
            progress(first / len(starts), "Reading edges")
            parallel_map(read_chunk, starts[first : first + CHUNKS_PER_REPORT])
        return Maps(maps.reshape(3, *self.shape), step)


def read_evidence(
    view: Pyramid, readers: Sequence[Perceptron], progress: Progress = silent
) -> Floats:
    """The (3, H, W) maps of an image."""
    maps = None
    for index, (stage, reader) in enumerate(zip(STAGES, readers, strict=True)):
        step = within(progress, index / len(STAGES), (index + 1) / len(STAGES))
        maps = StagePixels(view, stage, maps).read(reader, step)
    assert maps is not None
    return maps.values


@fast_kernel
def _coordinates(places: NDArray[np.intp], width: int, step: int) -> tuple[Floats, Floats]:
    rows, columns = np.empty(len(places), np.float32), np.empty(len(places), np.float32)
    for i in range(len(places)):
        row = places[i] // width
        rows[i], columns[i] = row * step, (places[i] - row * width) * step
    return rows, columns
