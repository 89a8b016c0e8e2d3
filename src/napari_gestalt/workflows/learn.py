"""Learning a model from labelled examples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress, parallel_map, silent, within
from napari_gestalt.contours import Outline, Points, signed_area
from napari_gestalt.contours.regions import typical_diameter
from napari_gestalt.errors import InputError
from napari_gestalt.prior import Prior, learn_prior
from napari_gestalt.prior.examples import usable_by_index
from napari_gestalt.prior.learning import Watch
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.training.clumps import paste_clumps
from napari_gestalt.training.crops import Example
from napari_gestalt.training.fit_segmenter import fit_segmenter, size_statistics
from napari_gestalt.training.partial import mark_known
from napari_gestalt.workflows.examples import gather, mask_image
from napari_gestalt.workflows.model import Model

SIZE_QUANTILES = np.linspace(0.005, 0.995, 51)
SPLITTER_EFFORT = 0.35  # masks are simple pictures
LEAST_EFFORT = 0.2
FULL_EFFORT_AT = 1000  # labelled objects; fewer are learned sooner, and no worse
PASTED_SCENES = 16


def learn(
    labels: Any,
    images: Any = None,
    valid: Any = None,
    *,
    features: Iterable[str] | None = None,
    nodes: int | None = None,
    prior: Prior | None = None,
    partial: bool = False,
    effort: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Model:
    """Learn the shapes and sizes of labelled objects and, given images, how they look.

    Parameters
    ----------
    labels
        A label image or a list of outlines, or a list of those. A label stack paired with a 2D
        image holds objects that may overlap; paired with a stack, it holds frames.
    images
        The image of each. Without them the model can sample, split and audit, but not segment.
    valid
        For each, a mask of where labelling is complete. Elsewhere only labelled objects teach.
    features, nodes
        The prior's features, chosen by pursuit if not named, and the sides of its polygons.
    prior
        Use this prior, and learn only the rest.
    partial
        Only some objects are labelled, so what looks like them is not taken for ground.
    effort
        Scales the time spent on images, from 0.1 to 4. By default it grows with the number of
        objects, up to 1.
    watch
        Called with the prior's histograms and potentials as they are learned.
    """
    if effort is not None and not 0.1 <= effort <= 4:
        raise InputError(f"The effort must be from 0.1 to 4, not {effort}.")
    check_seed(seed)
    groups, examples = gather(labels, images, valid, within(progress, 0, 0.03))
    outlines = [outline for group in groups for outline in group]
    share = 0.6 if images is None else 0.3
    step = within(progress, 0.03, share)
    prior = prior or learn_prior(
        outlines, features=features, nodes=nodes, seed=seed, progress=step, watch=watch
    )
    usable = usable_by_index(outlines, np.random.default_rng(seed))
    rings = list(usable.values())
    sizes = np.quantile([_diameter(ring) for ring in rings], SIZE_QUANTILES)
    reach = float(np.quantile([np.hypot(*np.ptp(ring, axis=0)) for ring in rings], 0.99))

    effort = effort or float(np.clip(np.sqrt(len(outlines) / FULL_EFFORT_AT), LEAST_EFFORT, 1))
    masks = [replace(example, image=mask_image(example.labels)) for example in examples]
    masks += _pasted(groups, usable, seed)
    step = within(progress, share, 1 if images is None else 0.45)
    splitter = fit_segmenter(
        masks, prior, masks=True, effort=min(effort / 2, SPLITTER_EFFORT), seed=seed, progress=step
    )
    if images is None:
        return Model(prior, sizes, reach, splitter, None)

    if not any(example.objects.shape[0] for example in examples):
        raise InputError("No outline lies on its image. Check that they belong together.")
    if partial:
        examples = mark_known(
            examples, size_statistics(examples)[0], seed, within(progress, 0.45, 0.5)
        )
    step = within(progress, 0.5, 1)
    segmenter = fit_segmenter(examples, prior, masks=False, effort=effort, seed=seed, progress=step)
    return Model(prior, sizes, reach, splitter, segmenter)


def _diameter(ring: Points) -> float:
    return float(np.sqrt(4 / np.pi * abs(signed_area(ring))))


def _pasted(
    groups: Sequence[Sequence[Outline]], usable: Mapping[int, Points], seed: int
) -> list[Example]:
    """Masks of clumps, made of the usable rings at the sizes that they have in their pictures."""
    rings, shapes = usable.values(), []
    for start, stop in pairwise(accumulate(map(len, groups), initial=0)):
        own = [usable[index] for index in range(start, stop) if index in usable]
        unit = typical_diameter(np.array([abs(signed_area(ring)) for ring in own]))
        shapes += [(ring - ring.mean(axis=0)) / unit for ring in own]

    def scene(index: int, diameter: float, crossing: bool) -> Example:
        labels = paste_clumps(shapes, diameter, crossing, np.random.default_rng([seed, index, 4]))
        return Example(mask_image(labels), labels, np.ones(labels.shape[1:], bool))

    working, build = size_statistics([scene(0, 40, True), scene(1, 40, True)])
    diameter = float(np.clip(np.median([_diameter(ring) for ring in rings]), working / 2, working))
    return parallel_map(
        lambda i: scene(i, diameter, build.strand is not None), range(PASTED_SCENES)
    )
