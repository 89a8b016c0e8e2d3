"""Learning a segmenter from examples: sizes, edges, and then the energy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.contours.regions import best_overlap, depth_inside, holes, window
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.cascade.cascade import Cascade
from napari_gestalt.perceptron import ensemble
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.energy import Energy, Terms
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.sizes import Elongation, SizeStatistics
from napari_gestalt.training.crops import Crop, Example, draw_crop
from napari_gestalt.training.fit_cascade import Trainer
from napari_gestalt.training.fit_size import fit_size
from napari_gestalt.training.optimiser import fit_perceptron

LESSONS = 400  # at full effort
MOST_CANDIDATES = 200  # per crop
ENERGY_HIDDEN, ENERGY_STEPS, ENERGY_MEMBERS = (48, 24), 5000, 4
NARROWEST, WIDEST = 9.0, 21.0  # pixels across an object at which the stages read it well
SMALLEST = 26.0  # pixels of diameter below which it pays to enlarge
LONG = 7.0  # lengths per width from which objects are followed as ridge_paths
PINHOLE = 0.25  # share of an object's area up to which a hole, such as a nucleolus, is filled
COIL = 0.02  # the same for long objects, which may curl around some ground
HOLLOW_SHARE = 0.1  # of examples with larger holes than that, from which holes belong to the shape


def fit_segmenter(
    examples: Sequence[Example],
    prior: Prior,
    *,
    masks: bool,
    effort: float,
    seed: int,
    progress: Progress,
) -> Segmenter:
    """Learn from examples. Their images may be `masks`, and `effort` scales the time taken."""
    working, build = size_statistics(examples)
    diameters = [example.diameter for example in examples]
    seen = float(np.nanmin(diameters)), float(np.nanmax(diameters))
    sizer = fit_size(examples, working, not masks, effort, seed, within(progress, 0, 0.15))

    def draw(index: int) -> Crop:
        progress(0.15, "Learning edges")
        return draw_crop(examples, working, [seed, index], not masks)

    course = Trainer(parallel_map(draw, range(int(effort * LESSONS))))
    course.teach(effort, seed, within(progress, 0.2, 0.8))
    terms, overlap = grade_candidates(
        course, build, masks, prior, seed, within(progress, 0.8, 0.93)
    )
    energy = fit_energy(terms, overlap, effort, seed, within(progress, 0.93, 1))
    return Segmenter(working, seen, build, Cascade(sizer, tuple(course.readers)), energy)


def size_statistics(examples: Sequence[Example]) -> tuple[float, SizeStatistics]:
    """The diameter at which to read such objects, and the sizes that candidates may have."""
    rows = []
    for example in examples[:: 1 + len(examples) // 200]:
        objects, diameter = example.objects, example.diameter
        for index in range(0, objects.shape[0], 1 + objects.shape[0] * len(examples) // 5000):
            pixels = objects.indices[objects.indptr[index] : objects.indptr[index + 1]]
            height, width = example.image.shape
            mask = window(pixels, height, width, 1)[0]
            breadth = (2 * depth_inside(mask).max() - 1) / diameter
            rows.append(
                (diameter, len(pixels) / diameter**2, breadth, holes(mask).sum() / len(pixels))
            )
    diameter, area, breadth, hollow = np.array(rows).T
    usual = area > np.median(area) / 3
    length, typical_width = (area / breadth)[usual], float(np.median(breadth[usual]))
    working = max(min(np.median(diameter), WIDEST / typical_width), NARROWEST / typical_width)
    strand = None
    if np.median(length) > LONG * typical_width:
        shortest, longest = np.quantile(length, [0.03, 0.99]) * (0.7, 1.5)
        strand = Elongation(typical_width / 2, float(shortest), float(longest))
    largest = max(1.3 * np.quantile(area, 0.995), 3 * np.median(area))
    # Painted labels have stray holes of their own, so only what many examples have is kept.
    pinhole = PINHOLE if strand is None else COIL
    if np.mean(hollow > COIL) > HOLLOW_SHARE:
        pinhole = min(pinhole, np.quantile(hollow[hollow > COIL], 0.1) / 2)
    return float(np.clip(working, SMALLEST, 100)), SizeStatistics(
        float(largest), strand, float(pinhole)
    )


def grade_candidates(
    course: Trainer, build: SizeStatistics, masks: bool, prior: Prior, seed: int, progress: Progress
) -> tuple[Terms, NDArray[np.float64]]:
    """The terms of the crops' candidates, and each one's best overlap with a true object."""
    crops = course.crops

    def grade(index: int) -> tuple[dict[str, Floats], NDArray[np.float64]] | None:
        progress(index / len(crops), "Learning what to choose")
        crop, random = crops[index], np.random.default_rng([seed, index, 2])
        view, maps = course.read(index)
        assert maps is not None
        clumps = (crop.image > 0.5).astype(np.int32) if masks else None
        scene = Scene(view, maps.values, crop.diameter, build, clumps)
        known = np.flatnonzero(scene.candidates.count(crop.valid) > scene.candidates.areas / 2)
        if not len(known):
            return None
        candidates = scene.candidates[random.permutation(known)[:MOST_CANDIDATES]]
        return scene.terms(candidates, prior), best_overlap(candidates, crop.objects)

    graded = [part for part in parallel_map(grade, range(len(crops))) if part is not None]
    overlap = np.concatenate([np.zeros(0), *(part for _, part in graded)])
    if not (overlap > 0.5).any():
        raise InputError(
            "Nothing in the images tells the labelled objects from the rest. "
            "Check that each image is paired with its own labels."
        )
    return {name: np.concatenate([t[name] for t, _ in graded]) for name in graded[0][0]}, overlap


def fit_energy(
    terms: Terms, overlap: NDArray[np.float64], effort: float, seed: int, progress: Progress
) -> Energy:
    """Fit the log-odds against a good outline, and against any match."""
    # Worth rises with the overlap so steeply that two halves never outweigh their whole.
    good, match = ((overlap - 0.3) / 0.6).clip(0, 1), ((overlap - 0.45) / 0.1).clip(0, 1)
    values = np.column_stack(list(terms.values())).astype(np.float32)
    against = np.column_stack([1 - good, 1 - match]).astype(np.float32)
    steps = int(effort * ENERGY_STEPS)
    members = parallel_map(
        lambda own: fit_perceptron(values, against, ENERGY_HIDDEN, steps, own, progress),
        range(seed, seed + ENERGY_MEMBERS),
    )
    return Energy(tuple(terms), ensemble(members))
