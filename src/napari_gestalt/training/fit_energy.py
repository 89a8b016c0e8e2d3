"""Learning which candidates to choose, from those that the network's maps give on crops."""

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.contours.regions import best_overlap
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.maps import Evidence
from napari_gestalt.perceptron import ensemble
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.energy import Energy, Terms
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.sizes import SizeStatistics
from napari_gestalt.training.crops import Draw
from napari_gestalt.training.optimiser import fit_perceptron

MOST_CANDIDATES = 150  # per crop
HIDDEN, MEMBERS = (64, 32), 3
SLIVER = 0.35  # of a typical area
MISJUDGED = 0.2  # octaves by which a reading's diameter is usually off


def grade_candidates(
    draw: Draw,
    count: int,
    evidence: Evidence,
    working: float,
    sizes: SizeStatistics,
    prior: Prior,
    *,
    masks: bool,
    seed: int,
    progress: Progress,
) -> tuple[Terms, Reals]:
    """The terms of the candidates in `count` crops, and each one's overlap with a true object."""

    def grade(index: int) -> tuple[dict[str, Floats], Reals] | None:
        progress(index / count, "Learning what to choose")
        crop = draw(random := np.random.default_rng([seed, index, 2]))
        # A crop at a quite wrong size stands for a wrong reading, which assumes the working size.
        near = 0.55 < crop.diameter / working < 1.8
        diameter = (crop.diameter if near else working) * 2 ** random.normal(0, MISJUDGED)
        clumps = (crop.image[0] > 0.5).astype(np.int32) if masks else None
        scene = Scene(crop.image, evidence.maps(crop.image, silent), diameter, sizes, clumps)
        areas = scene.candidates.areas
        usable = scene.candidates.count(crop.valid) > areas / 2
        if crop.seams is not None and not masks:
            # Whether slivers get a label is learned at the image's own border, as people differ.
            usable &= (scene.candidates.count(crop.seams) == 0) | (scene.sizes(areas) > SLIVER)
        known = np.flatnonzero(usable)
        if not len(known):
            return None
        most = MOST_CANDIDATES if near else MOST_CANDIDATES // 5
        candidates = scene.candidates[random.permutation(known)[:most]]
        return scene.terms(candidates, prior), best_overlap(candidates, crop.objects)

    graded = [part for part in parallel_map(grade, range(count)) if part is not None]
    overlap = np.concatenate([np.zeros(0), *(part for _, part in graded)])
    if not (overlap > 0.5).any():
        raise InputError(
            "Nothing in the images tells the labelled objects from the rest. "
            "Check that each image is paired with its own labels."
        )
    return {name: np.concatenate([t[name] for t, _ in graded]) for name in graded[0][0]}, overlap


def fit_energy(terms: Terms, overlap: Reals, steps: int, seed: int) -> Energy:
    """Fit the log-odds against a good outline, and against any match."""
    # Worth rises with the overlap so steeply that two halves never outweigh their whole.
    good, match = ((overlap - 0.3) / 0.6).clip(0, 1), ((overlap - 0.45) / 0.1).clip(0, 1)
    values = np.column_stack(list(terms.values())).astype(np.float32)
    against = np.column_stack([1 - good, 1 - match]).astype(np.float32)
    members = parallel_map(
        lambda own: fit_perceptron(values, against, HIDDEN, steps, own), range(seed, seed + MEMBERS)
    )
    return Energy(tuple(terms), ensemble(members))
