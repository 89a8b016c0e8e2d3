"""Learning a segmenter from examples: its sizes, its network, and then its energy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.compute import Progress, within
from napari_gestalt.evidence.network import Network
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.training.crops import crops_of, mixture
from napari_gestalt.training.example import Example
from napari_gestalt.training.fit_energy import fit_energy, grade_candidates
from napari_gestalt.training.fit_network import adapted, fit_network
from napari_gestalt.training.statistics import size_statistics

STEPS, CROPS, ENERGY_STEPS = 3200, 600, 3000  # the most, at an effort of 1
STRANGE = 0.15  # share of the energy's crops that come from invented scenes


def fit_segmenter(
    start: Network,
    examples: Sequence[Example],
    prior: Prior,
    *,
    masks: bool,
    effort: float,
    seed: int,
    progress: Progress,
    strange: Sequence[Example] = (),
    channels: tuple[str, ...] = (),
) -> Segmenter:
    """Learn from examples, whose images may be `masks`. `effort` scales the time taken.

    The network has nearly learned the examples by heart when the energy is fitted. Its mistakes
    on `strange` scenes keep the energy's confidence honest.
    """
    working, sizes = size_statistics(examples)
    if not masks:
        start = adapted(start, examples, working, seed)
    network = fit_network(
        start,
        examples,
        working,
        masks=masks,
        most_steps=int(effort * STEPS),
        seed=seed,
        progress=within(progress, 0, 0.85),
    )
    parts = [(1 - STRANGE, crops_of(examples, working, masks, turning=False))]
    if strange:
        scenes = [replace(one, image=one.image.repeat(network.channels, 0)) for one in strange]
        parts.append((STRANGE, crops_of(scenes, working, turning=False)))
    share, step = float(np.sqrt(effort)), within(progress, 0.85, 0.97)
    terms, overlap = grade_candidates(
        mixture(parts),
        int(share * CROPS),
        network,
        working,
        sizes,
        prior,
        masks=masks,
        seed=seed,
        progress=step,
    )
    energy = fit_energy(terms, overlap, int(share * ENERGY_STEPS), seed)
    return Segmenter(working, sizes, network, energy, channels)
