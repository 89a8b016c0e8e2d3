"""Learning a model from labelled examples."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Points, signed_area
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError, LearningWarning
from napari_gestalt.evidence.network import Network
from napari_gestalt.io.files import PathLike
from napari_gestalt.prior import Prior, learn_prior
from napari_gestalt.prior.examples import usable_by_index
from napari_gestalt.prior.learning import Watch
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.training.example import Example
from napari_gestalt.training.invention import Stock
from napari_gestalt.workflows.examples import as_mask, gather
from napari_gestalt.workflows.model import Model, as_model, pretrained

SIZE_QUANTILES = np.linspace(0.005, 0.995, 51)
MASK_EFFORT, INVENTED_EFFORT = 0.06, 0.15  # of that for images; the networks know both well
FULL_EFFORT_AT, LEAST_EFFORT = 300, 0.15  # labelled objects; fewer are learned sooner
PASTED, STRANGE, INVENTED = 16, 24, 120  # scenes


def learn(
    labels: Any,
    images: Any = None,
    valid: Any = None,
    *,
    start: Model | PathLike | None = None,
    channel: int | Sequence[int] | None = None,
    features: Iterable[str] | None = None,
    nodes: int | None = None,
    prior: Prior | None = None,
    partial: bool | None = None,
    effort: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Model:
    """Learn the shapes and sizes of labelled objects, and how they look.

    Parameters
    ----------
    labels
        A label image or a list of outlines, or a list of those. A label stack paired with a 2D
        image holds objects that may overlap; paired with a stack, it holds frames.
    images
        The image of each. Without them, the model learns from scenes invented from its prior.
    valid
        For each, a mask of where labelling is complete. Elsewhere only labelled objects teach.
    start
        A model to go on from, in place of the pretrained network. Its prior and sizes are kept,
        unless `features`, `nodes` or `prior` ask for another.
    channel
        The channel or channels to learn from, counting from 0. By default all are used.
    features, nodes
        The prior's features, chosen by pursuit if not named, and the sides of its polygons.
    prior
        Use this prior, and learn only the rest.
    partial
        True if only some objects are labelled, so that their like is not taken for background;
        False if all are. By default learning finds out, and warns if they are not.
    effort
        Scales the most time that is spent on images, from 0.1 to 4. By default it grows with the
        number of objects, up to 1. Learning stops earlier when it stops helping.
    watch
        Called with the prior's histograms and potentials as they are learned.
    """
    from napari_gestalt.training.fit_segmenter import fit_segmenter  # This loads JAX.

    effort = None if effort is None else real_number(effort, "The effort", 0.1, 4)
    check_seed(seed)
    earlier = None if start is None else as_model(start)
    groups, examples, names = gather(labels, images, valid, channel, within(progress, 0, 0.02))
    outlines = [outline for group in groups for outline in group]
    if earlier and prior is None and features is None and nodes is None:
        prior = earlier.prior
    step = within(progress, 0.02, 0.1)
    prior = prior or learn_prior(
        outlines, features=features, nodes=nodes, seed=seed, progress=step, watch=watch
    )
    usable = usable_by_index(outlines, np.random.default_rng(seed))
    own_sizes, own_reach = _sizes(list(usable.values()))
    stock = Stock.of_examples(groups, usable, seed)
    effort = effort or float(np.clip(len(outlines) / FULL_EFFORT_AT, LEAST_EFFORT, 1))

    if earlier and prior is earlier.prior and isinstance(earlier.splitter.evidence, Network):
        splitter = earlier.splitter
    else:
        masks = [*map(as_mask, examples), *stock.clumps(PASTED)]
        splitter = fit_segmenter(
            pretrained("masks"),
            masks,
            prior,
            masks=True,
            effort=MASK_EFFORT * effort**0.5,
            seed=seed,
            progress=within(progress, 0.1, 0.18),
        )

    network, notes = _network_of(earlier), tuple[str, ...]()
    if images is None:
        stock = replace(stock, shapes=Stock.of_prior(prior, stock.sizes, seed).shapes)
        examples, strange, effort = stock.scenes(INVENTED), [], effort * INVENTED_EFFORT
    else:
        examples, notes = _with_known_background(
            examples, network, partial, seed, within(progress, 0.18, 0.24)
        )
        strange = stock.scenes(STRANGE)
    segmenter = fit_segmenter(
        network,
        examples,
        prior,
        masks=False,
        effort=effort,
        seed=seed,
        progress=within(progress, 0.24, 1),
        strange=strange,
        channels=names,
    )
    if images is None:  # Scenes are invented near the working size, whatever the examples' own.
        seen = float(np.quantile(own_sizes, 0.25)), float(np.quantile(own_sizes, 0.75))
        segmenter = replace(segmenter, sizes=replace(segmenter.sizes, seen=seen))
    for note in notes:
        warnings.warn(note, LearningWarning, stacklevel=2)
    kept = earlier is not None and prior is earlier.prior
    sizes, reach = (earlier.sizes, earlier.reach) if earlier and kept else (own_sizes, own_reach)
    return Model(prior, sizes, reach, splitter, segmenter, notes)


def _network_of(start: Model | None) -> Network:
    evidence = start and start.segmenter and start.segmenter.evidence
    return evidence if isinstance(evidence, Network) else pretrained("images")


def _with_known_background(
    examples: list[Example], start: Network, partial: bool | None, seed: int, progress: Progress
) -> tuple[list[Example], tuple[str, ...]]:
    """The examples, not valid on objects that lack a label; and a note if that was found out."""
    from napari_gestalt.training.fit_network import adapted
    from napari_gestalt.training.partial import finder_of, mark_known
    from napari_gestalt.training.statistics import size_statistics

    if not any(example.objects.shape[0] for example in examples):
        raise InputError("No outline lies on its image. Check that they belong together.")
    if partial is False:
        return examples, ()
    working = size_statistics(examples)[0]
    start = adapted(start, examples, working, seed)
    finder, census = finder_of(start, examples, working, seed, within(progress, 0, 0.7))
    if not (partial or census.is_partial):
        return examples, ()
    share = census.unlabelled / (census.labelled + census.unlabelled or 1)
    note = (
        f"About {share:.0%} of the objects that look like the labelled ones have no label, so the "
        "labels were treated as partial. If those objects are not wanted, say that the labels are "
        "complete (--complete, or partial=False)."
    )
    return mark_known(examples, finder, working, within(progress, 0.7, 1)), (note,) * (not partial)


def _sizes(rings: list[Points]) -> tuple[Any, float]:
    """The quantiles of the diameters, and the longest extent."""
    diameters = [np.sqrt(4 / np.pi * abs(signed_area(ring))) for ring in rings]
    extents = [np.hypot(*np.ptp(ring, axis=0)) for ring in rings]
    return np.quantile(diameters, SIZE_QUANTILES), float(np.quantile(extents, 0.99))
