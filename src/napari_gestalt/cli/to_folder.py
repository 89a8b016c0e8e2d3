"""The commands that write a label image per input: segment, split and figure."""

import math
import threading
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.cli.inputs import (
    Partners,
    Source,
    find_images,
    find_labels,
    load_labels,
    match_key,
)
from napari_gestalt.cli.outputs import Guard
from napari_gestalt.cli.results import Results, digest, hashed, recorded
from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.io import Picture, read_image
from napari_gestalt.io.picture import EAGER_PIXELS

SETTINGS = ("diameter", "channel", "overlaps", "tile", "hint", "shape")
"""The options that change a result."""

Work = Callable[[Source, Progress], tuple[Any, Picture]]


def segment(options: Namespace, batch: Batch) -> None:
    """Find the objects in images."""
    from napari_gestalt.workflows.tiles import WHOLE_PIXELS

    model = _model(options)
    forced = options.tile or options.scheduler
    if forced and options.overlaps:
        raise InputError("--overlaps works on whole images, not with --tile or --scheduler.")
    one_at_a_time = threading.Lock()

    def work(source: Source, progress: Progress) -> tuple[Any, Picture]:
        image = read_image(source.path, options.channel)
        shared = {"diameter": options.diameter, "progress": progress}
        large = math.prod(image.shape[-2:]) > WHOLE_PIXELS or math.prod(image.shape) > EAGER_PIXELS
        if options.overlaps or not (large or forced):
            return ng.segment(image.pixels, model, overlaps=options.overlaps, **shared), image
        shared |= {"tile": options.tile, "scheduler": options.scheduler, "field": options.field}
        if options.scheduler:
            return ng.segment_large(image.pixels, model, **shared), image
        # The tiles of one image already fill the cores.
        with one_at_a_time:
            return ng.segment_large(image.pixels, model, **shared), image

    _run(options, batch, find_images(options.inputs, batch), work, model)


def split(options: Namespace, batch: Batch) -> None:
    """Separate clumps."""
    model = _model(options)
    sources = find_labels(options.inputs, batch)
    images = Partners(options.images, sources)

    def work(source: Source, progress: Progress) -> tuple[Any, Picture]:
        path = images.of(source)
        image = path and read_image(path, options.channel)
        labels = load_labels(source, image.shape if image else options.shape, batch)
        if image and image.shape != labels.shape:
            raise InputError(f"its shape is {labels.shape}, but {path} has {image.shape}.")
        pixels = image.pixels if image else None
        result = ng.split(
            labels.pixels, model, pixels, overlaps=options.overlaps, progress=progress
        )
        shown = image or replace(labels, pixels=labels.pixels > 0)
        return result, replace(shown, spacing=shown.spacing or labels.spacing)

    _run(options, batch, sources, work, model, images)


def figure(options: Namespace, batch: Batch) -> None:
    """Find the surfaces in drawings."""
    try:
        sides = {"figure": True, "ground": False}
        hints = [(float(row), float(column), sides[side]) for row, column, side in options.hint]
    except (KeyError, ValueError) as error:
        raise InputError("--hint takes a row, a column, and `figure` or `ground`.") from error

    def work(source: Source, progress: Progress) -> tuple[Any, Picture]:
        image = read_image(source.path, options.channel)
        return ng.figure_ground(image.pixels, hints=hints, progress=progress), image

    options.outlines = True
    _run(options, batch, find_images(options.inputs, batch), work)


def _model(options: Namespace) -> Any:
    # Imported here, so that `figure` does not wait for the code that reads real images.
    from napari_gestalt.workflows.model import as_model

    return as_model(options.model)


def _run(
    options: Namespace,
    batch: Batch,
    sources: list[Source],
    work: Work,
    model: Any = None,
    images: Partners | None = None,
) -> None:
    if options.output.exists() and not options.output.is_dir():
        raise InputError(f"{options.output} is a file, but -o names a folder for this command.")
    sources = _without_own_outputs(sources, options)
    guard = Guard([*(source.path for source in sources), *(images.paths if images else ())])
    settings = {name: getattr(options, name) for name in SETTINGS if name in options}
    recipe = {"version": ng.__version__, "model": model and hashed(model.to_dict()), **settings}
    first = {match_key(source.stem).casefold(): source for source in reversed(sources)}

    def process(source: Source, progress: Progress) -> int | None:
        if (rival := first[match_key(source.stem).casefold()]) is not source:
            raise InputError(f"{rival} has the same stem, so it would get the same output.")
        image = images.of(source) if images else None
        results = Results(source, options, hashed([recipe, image and digest(image)]), guard)
        if results.current:
            return None
        result, like = work(source, progress)
        progress(1, "Writing")
        results.write(result, like)
        return len(result.table["label"])

    outcomes = batch.map(process, sources)
    counts = [count for count in outcomes if count is not None]
    said = (
        f"{counted(sum(counts), 'object')} from {counted(len(counts), 'file')} in {options.output}"
    )
    said += f"; {len(outcomes) - len(counts):,} skipped as up to date" * (outcomes != counts)
    batch.note(said + f"; {batch.failures:,} failed" * (batch.failures > 0) + ".")


def _without_own_outputs(sources: list[Source], options: Namespace) -> list[Source]:
    """Where the output folder is also an input, what the command wrote there is not input."""
    folder, paths = options.output.resolve(), {source.path.absolute() for source in sources}

    def is_output(path: Path) -> bool:
        if path.parent.resolve() != folder or path.suffix not in (".tif", ".zarr"):
            return False
        record = recorded(path)
        return record.get("command") == options.command and Path(record["source"]) in paths

    return [source for source in sources if not is_output(source.path)]
