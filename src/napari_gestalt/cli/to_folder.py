"""The commands that write a label image per input: segment, split and figure."""

import math
import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.cli.guard import Guard, place_of, recorded
from napari_gestalt.cli.inputs import Partners, Source, find_images, find_labels, match_key
from napari_gestalt.cli.objects import check_shapes, load_objects
from napari_gestalt.cli.results import Results, digest, hashed
from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.io import read_image
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.lazy import EAGER_PIXELS

SETTINGS = ("diameter", "channel", "overlaps", "tile", "hint", "shape")
"""The options that change a result."""

Work = Callable[[Source, Progress], tuple[Any, Image]]


def segment(options: Namespace, batch: Batch) -> None:
    """Find the objects in images."""
    from napari_gestalt.tiling.scheduling import LOCAL
    from napari_gestalt.workflows.segment_large import WHOLE_PIXELS, check_settings

    model = _model(options)
    check_settings(model, options.diameter, options.tile, options.scheduler)
    # The tiles of one image already fill this machine's cores.
    turn = nullcontext() if options.scheduler not in (None, *LOCAL) else threading.Lock()

    def work(source: Source, progress: Progress) -> tuple[Any, Image]:
        image = read_image(source.path, options.channel)
        shared = {"diameter": options.diameter, "overlaps": options.overlaps, "progress": progress}
        large = math.prod(image.shape[-2:]) > WHOLE_PIXELS or math.prod(image.shape) > EAGER_PIXELS
        if not (large or options.tile or options.scheduler):
            return ng.segment(image, model, **shared), image
        shared |= {"tile": options.tile, "scheduler": options.scheduler, "field": options.field}
        with turn:
            return ng.segment_large(image, model, **shared), image

    _run(options, batch, find_images(options.inputs, batch), work, model)


def split(options: Namespace, batch: Batch) -> None:
    """Separate clumps."""
    model = _model(options)
    sources = find_labels(options.inputs, batch)
    images = Partners(options.images, sources)

    def work(source: Source, progress: Progress) -> tuple[Any, Image]:
        path = images.of(source)
        image = read_image(path, options.channel) if path else None
        objects, labels = load_objects(source, image, batch)
        check_shapes(labels.shape, image, path)
        settings = {"overlaps": options.overlaps, "shape": labels.shape, "progress": progress}
        result = ng.split(objects, model, image, **settings)
        shown = image or replace(labels, pixels=result.labels > 0)
        return result, replace(shown, spacing=shown.spacing or labels.spacing)

    _run(options, batch, sources, work, model, images)


def figure(options: Namespace, batch: Batch) -> None:
    """Find the surfaces in drawings."""
    try:
        sides = {"figure": True, "ground": False}
        hints = [(float(row), float(column), sides[side]) for row, column, side in options.hint]
    except (KeyError, ValueError) as error:
        raise InputError("--hint takes a row, a column, and `figure` or `ground`.") from error

    def work(source: Source, progress: Progress) -> tuple[Any, Image]:
        image = read_image(source.path, options.channel)
        return ng.figure_ground(image, hints=hints, progress=progress), image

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
    folder = options.output
    if is_zarr(folder) or (not folder.is_dir() and (folder.exists() or is_image(folder))):
        raise InputError(f"{folder} is a file's name, but -o names a folder for this command.")
    if not sources:
        return
    sources = _without_own_outputs(sources, options)
    inputs = [*(source.path for source in sources), *(images.paths if images else ())]
    guard, contents = Guard(options.command, inputs), cache(digest)
    settings = {name: getattr(options, name) for name in SETTINGS if name in options}
    recipe = {"version": ng.__version__, "model": model and hashed(model.to_dict()), **settings}
    first = {match_key(source.stem).casefold(): source for source in reversed(sources)}

    def process(source: Source, progress: Progress) -> int | None:
        if (rival := first[match_key(source.stem).casefold()]) is not source:
            raise InputError(f"{rival} has the same stem. Give each its own run and its own -o.")
        image = images.of(source) if images else None
        made_by = hashed([recipe, image and contents(image)])
        results = Results(source, contents(source.path), made_by, guard, batch)
        if results.current:
            return None
        result, like = work(source, progress)
        progress(1, "Writing")
        results.write(result, like)
        return len(result.table["label"])

    outcomes = batch.map(process, sources)
    counts = [count for count in outcomes if count is not None]
    said = f"{counted(sum(counts), 'object')} from {counted(len(counts), 'file')} in {folder}"
    said += f"; {len(outcomes) - len(counts):,} skipped as up to date" * (outcomes != counts)
    batch.note(said + f"; {batch.failures:,} failed" * (batch.failures > 0) + ".")


def _without_own_outputs(sources: list[Source], options: Namespace) -> list[Source]:
    """Where the output folder is also an input, what the command wrote there is not input."""
    folder, places = options.output.resolve(), {place_of(source.path) for source in sources}

    def is_output(path: Path) -> bool:
        if path.parent.resolve() != folder or path.suffix not in (".tif", ".zarr"):
            return False
        record = recorded(path)
        return record.get("command") == options.command and record["place"] in places

    return [source for source in sources if not is_output(source.path)]
