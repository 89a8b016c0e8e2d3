"""Learning a model from labelled examples."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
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
from napari_gestalt.training.invention import Stock
from napari_gestalt.workflows.entries import arguments_of, read_entries
from napari_gestalt.workflows.examples import gather
from napari_gestalt.workflows.model import Model, as_model, pretrained

SIZE_QUANTILES = np.linspace(0.005, 0.995, 51)
FULL_EFFORT_AT, LEAST_EFFORT = 300, 0.15  # labelled objects; fewer are learned sooner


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
        Or a `TrainingSet` or its folder, which also holds the images and the valid masks.
    images
        The image of each. Without them, the model learns from scenes invented from its prior.
    valid
        For each, a mask of where labelling is complete. Elsewhere, what has no label is
        unknown.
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
    if isinstance(labels, str | os.PathLike):
        labels, images, valid = _in_folder(labels, images, valid)
    effort = None if effort is None else real_number(effort, "The effort", 0.1, 4)
    check_seed(seed)
    earlier = None if start is None else as_model(start)
    network = _network_of(earlier)
    groups, examples, names = gather(labels, images, valid, channel, within(progress, 0, 0.02))
    outlines = [outline for group in groups for outline in group]
    effort = effort or effort_for(len(outlines))

    kept = earlier if prior is None and features is None and nodes is None else None
    prior = kept.prior if kept else prior
    prior = prior or learn_prior(
        outlines,
        features=features,
        nodes=nodes,
        seed=seed,
        progress=within(progress, 0.02, 0.1),
        watch=watch,
    )
    usable = usable_by_index(outlines, np.random.default_rng(seed))
    sizes, reach = (kept.sizes, kept.reach) if kept else sizes_of(list(usable.values()))

    # Imported here, because it loads JAX.
    from napari_gestalt.training.trainer import Trainer

    trainer = Trainer(prior, Stock.of_examples(groups, usable, seed), effort, seed)
    if kept and isinstance(kept.splitter.evidence, Network):
        splitter = kept.splitter
    else:
        splitter = trainer.splitter(pretrained("masks"), examples, within(progress, 0.1, 0.18))
    if images is None:
        segmenter = trainer.from_invented_scenes(network, sizes, within(progress, 0.18, 1))
        return Model(prior, sizes, reach, splitter, segmenter)
    segmenter, notes = trainer.from_images(
        network, examples, names, partial, within(progress, 0.18, 1)
    )
    for note in notes:
        warnings.warn(note, LearningWarning, stacklevel=2)
    return Model(prior, sizes, reach, splitter, segmenter, notes)


def effort_for(count: int) -> float:
    """The effort that so many labelled objects are worth."""
    return float(np.clip(count / FULL_EFFORT_AT, LEAST_EFFORT, 1))


def _in_folder(folder: PathLike, images: Any, valid: Any) -> tuple[Any, Any, Any]:
    if (
        (isinstance(folder, str | Path) and not Path(folder).is_dir())
        or images is not None
        or valid is not None
    ):
        raise InputError(
            "`learn` takes arrays, or a training folder that exists; open files with "
            "`read_labels` and `read_image`."
        )
    return arguments_of(read_entries(Path(folder)))


def _network_of(start: Model | None) -> Network:
    evidence = start and start.segmenter and start.segmenter.evidence
    return evidence if isinstance(evidence, Network) else pretrained("images")


def sizes_of(rings: list[Points]) -> tuple[Any, float]:
    """The quantiles of the diameters, and the longest extent."""
    diameters = [np.sqrt(4 / np.pi * abs(signed_area(ring))) for ring in rings]
    extents = [np.hypot(*np.ptp(ring, axis=0)) for ring in rings]
    return np.quantile(diameters, SIZE_QUANTILES), float(np.quantile(extents, 0.99))
