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

# For pairs, and for larger unions. On six training sets, they leave out hardly any that would win.
OUTWEIGHED = (1.4, 0.8)  # times the most that a union of typical size can gain over "nothing here"
PROMISING = (0.01, 0.02)  # chance of a match that one of its parts must have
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
    """Judge a scene's candidates: superpixels, then their pairs, then larger unions.

    A union is left out, with a chance of minus infinity, if its superpixels are too good on their
    own to be outweighed, or if no part of it looks like part of an object.
    """
    candidates, members = scene.candidates, scene.candidates.members
    counts = np.diff(members.indptr)
    if scene.statistics.strand is not None:  # The parts of long objects tell too little.
        counts = np.ones_like(counts)
    chances = np.full((2, len(candidates)), -np.inf)
    alone = np.flatnonzero(counts == 1)
    chances[:, alone] = judge(scene, energy, prior, candidates, alone, within(progress, 0, 0.3))
    gains = np.maximum(chances[0, alone] - worth, -np.inf if scene.covering else 0)
    rival = members @ (gains @ members[alone]) * np.maximum(scene.sizes(candidates.areas), 1)
    for stage, unions in enumerate([counts == 2, counts > 2]):
        which = np.flatnonzero(unions & (rival < OUTWEIGHED[stage] * (1 - worth)))
        if len(which) and not scene.covering:
            parts = np.flatnonzero(chances[1] > PROMISING[stage])
            shared = (members[which] @ members[parts].T).tocoo()
            which = which[np.unique(shared.row[shared.data == counts[parts][shared.col]])]
        step = within(progress, 0.3 + 0.35 * stage, 0.65 + 0.35 * stage)
        chances[:, which] = judge(scene, energy, prior, candidates, which, step)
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
