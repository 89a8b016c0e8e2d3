"""The energy of a scene's candidates, as chances of being right."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.contours.regions import Regions
from napari_gestalt.perceptron import logistic
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.candidates.base import Candidates
from napari_gestalt.surfaces.energy import Energy, Terms
from napari_gestalt.surfaces.sizes import SizeStatistics

OUTWEIGHED = 0.8  # share of the most that a union of typical size can gain over "nothing here"
LEAST_BATCH, BATCH = 40, 200  # candidates measured by a thread at a time
BATCHES_PER_REPORT = 8


class Judged(Protocol):
    """The scene of a plane or of a volume."""

    statistics: SizeStatistics
    covering: bool

    @property
    def candidates(self) -> Candidates:
        """Its candidates."""

    def sizes(self, pixels: NDArray[Any], /) -> NDArray[np.float64]:
        """Counts of pixels or voxels, as multiples of a typical object's."""

    def terms(self, regions: Regions, prior: Prior) -> Terms:
        """Every term of the energy, for each of at least one region."""


def weigh(
    scene: Judged, energy: Energy, prior: Prior, worth: float, progress: Progress
) -> NDArray[np.float64]:
    """Judge a scene's candidates, but for large unions of superpixels that are good on their own.

    Those could hardly outweigh their superpixels, and get a chance of minus infinity.
    """
    candidates = scene.candidates
    counts = np.diff(candidates.members.indptr)
    first = np.flatnonzero((counts <= 2) | (scene.statistics.strand is not None))
    chances = np.full((2, len(candidates)), -np.inf)
    chances[:, first] = judge(scene, energy, prior, candidates, first, within(progress, 0, 0.5))
    alone = np.flatnonzero(counts == 1)
    gains = np.maximum(chances[0, alone] - worth, -np.inf if scene.covering else 0)
    rival = candidates.members @ (gains @ candidates.members[alone])
    rival *= np.maximum(scene.sizes(candidates.areas), 1)
    rest = np.flatnonzero(np.isinf(chances[0]) & (rival < OUTWEIGHED * (1 - worth)))
    chances[:, rest] = judge(scene, energy, prior, candidates, rest, within(progress, 0.5, 1))
    return chances


def judge(
    scene: Judged,
    energy: Energy,
    prior: Prior,
    regions: Regions | Candidates,
    which: NDArray[np.intp],
    progress: Progress,
) -> NDArray[np.float64]:
    """The chances (2, n) that some regions are good outlines, and that they match at all."""

    def judge_batch(batch: NDArray[np.intp]) -> NDArray[np.float64]:
        return logistic(-energy.outputs(scene.terms(regions[batch], prior)))

    # At least two batches, so that even a small image keeps two cores busy.
    step = int(np.clip(-(-len(which) // 2), LEAST_BATCH, BATCH))
    batches = [which[start : start + step] for start in range(0, len(which), step)]
    chances = [np.zeros((2, 0))]
    for first in range(0, len(batches), BATCHES_PER_REPORT):
        progress(first / len(batches), "Weighing candidates")
        chances += parallel_map(judge_batch, batches[first : first + BATCHES_PER_REPORT])
    return np.hstack(chances)
