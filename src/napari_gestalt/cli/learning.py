"""The command that learns a model, from label files or from training folders."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, find_labels
from napari_gestalt.cli.pairing import Partners
from napari_gestalt.cli.reading import check_shapes, open_channels, open_labels
from napari_gestalt.cli.targets import check_replaceable, check_target
from napari_gestalt.compute import Progress
from napari_gestalt.contours import as_labels
from napari_gestalt.errors import InputError, LearningWarning
from napari_gestalt.io.training_folder import MODEL, is_training_folder
from napari_gestalt.wording import counted
from napari_gestalt.workflows.entries import arguments_of
from napari_gestalt.workflows.rasterise import fitted


def learn(options: Namespace, batch: Batch) -> None:
    """Learn a model."""
    start = options.start and ng.load(options.start)
    if options.start:
        batch.input_paths.add(Path(options.start))
    sets = _training_sets(options)
    if not sets:
        labels, images, valid = _of_files(options, batch)
    else:
        if options.output:
            check_target(options.output, [".json"], batch)
        labels, images, valid = arguments_of([entry for one in sets for entry in one.entries])
    if not labels:
        return
    names = ("channel", "features", "nodes", "partial", "seed")
    settings = {name: getattr(options, name) for name in names}
    with (
        batch.bar() as progress,
        warnings.catch_warnings(action="ignore", category=LearningWarning),
    ):
        model = ng.learn(labels, images, valid, start=start, progress=progress, **settings)
    if target := options.output:
        check_replaceable(target, batch)
        model.save(target)
    else:
        sets[0].keep_model(model)
        target = options.inputs[0] / MODEL
    kept = start and model.prior is start.prior
    batch.note(
        f"The shapes and sizes are those of {options.start}." if kept else str(model.prior.report)
    )
    for note in model.notes:
        batch.warn(note)
    batch.note(f"A model from {counted(len(labels), 'file')} is in {target}.")


def _training_sets(options: Namespace) -> list[Any]:
    """The inputs, if they are training folders."""
    if options.output and not any(map(is_training_folder, options.inputs)):
        return []
    if options.images or options.valid or options.axes:
        raise InputError("A training folder needs no --images, --valid or --axes. Leave them out.")
    for path in options.inputs:
        if not is_training_folder(path):
            raise InputError(f"{path} is no training folder: it lacks `images` or `labels`.")
    return list(map(ng.TrainingSet, options.inputs))


def _of_files(options: Namespace, batch: Batch) -> tuple[Any, Any, Any]:
    """The labels that could be read, with their images and valid masks if there are such."""
    inputs = find_labels(options.inputs, batch)
    images, masks = (Partners(place, inputs, batch) for place in (options.images, options.valid))
    check_target(options.output, [".json"], batch)

    def example(given: Input, progress: Progress) -> tuple[Any, Any, Any]:
        partners = images.of(given), masks.of(given)
        image = open_channels(partners[0], batch) if partners[0] else None
        valid = open_labels(partners[1], batch) if partners[1] else None
        labels: Any
        if given.outline_set is None:
            labels = open_labels(given, batch)
            shape = labels.shape
            if not labels.has_volumes:
                as_labels(labels)  # Refused here, a picture in their place is named.
        else:
            outline_set = fitted(given.outline_set, image or valid, None)
            labels, shape = outline_set.outlines, outline_set.shape or ()
        for other, partner in zip((image, valid), partners, strict=True):
            check_shapes(shape, other, partner)
        return labels, image, valid and valid.pixels > 0

    if not (examples := batch.map(example, inputs)):
        return [], None, None
    check_replaceable(options.output, batch)
    labels, pixels, valid = map(list, zip(*examples, strict=True))
    return labels, options.images and pixels, options.valid and valid
