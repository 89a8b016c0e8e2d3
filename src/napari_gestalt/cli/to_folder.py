"""The commands that write a label image per input: segment, split and figure."""

import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, find_images, find_labels
from napari_gestalt.cli.outputs import asked_kinds, output_writers
from napari_gestalt.cli.pairing import Partners, Relatives
from napari_gestalt.cli.reading import open_all_channels, open_image, open_objects, open_seeds
from napari_gestalt.cli.remarks import Remarks, summary_of
from napari_gestalt.cli.targets import check_folder
from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import needs_tiles
from napari_gestalt.io.files import normal_stem
from napari_gestalt.io.protection import Protection
from napari_gestalt.io.record import (
    Origin,
    Record,
    hash_contents,
    hash_path,
    hash_values,
    output_path,
)
from napari_gestalt.io.record.summary import SUMMARY, write_summary
from napari_gestalt.wording import counted

SETTINGS = (
    "diameter",
    "axes",
    "voxel_size",
    "planes",
    "overlaps",
    "tile",
    "hint",
    "method",
    "nu",
    "mu",
    "shape",
    "ring",
    "min_size",
    "max_size",
    "min_confidence",
    "exclude_border",
)
"""The options that change a result."""

Outcome = tuple[Any, Image, dict[str, Any]]
"""A result, the image that it lies on, and the options of `measure` for its table."""

Workflow = Callable[[Input, set[str], Progress], Outcome]
"""Gets an input and the kinds of output that it needs."""


def segment(options: Namespace, batch: Batch) -> None:
    """Find the objects in images."""
    from napari_gestalt.tiling.scheduling import LOCAL
    from napari_gestalt.workflows.filters import Filter, filtered
    from napari_gestalt.workflows.measure import measure
    from napari_gestalt.workflows.measure_inputs import under_one_plane
    from napari_gestalt.workflows.segment_large import check_settings

    model = _model(options)
    check_settings(model, options.diameter, options.tile, options.scheduler)
    # The tiles of one image already fill this machine's cores.
    turn = nullcontext() if options.scheduler not in (None, *LOCAL) else threading.Lock()
    chosen = model if options.model or not options.seeds else None
    wanted = Filter(
        options.min_size, options.max_size, options.min_confidence, options.exclude_border
    )
    inputs = find_images(options.inputs, batch)
    seeds = options.seeds and Relatives(options.seeds, inputs, batch)

    def work(given: Input, kinds: set[str], progress: Progress) -> Outcome:
        image, partner = open_image(given, batch), seeds and seeds.of(given)
        whole = image if options.channel is None else open_all_channels(given, batch)
        nuclei = open_seeds(partner, image) if partner else None
        if isinstance(nuclei, Image) and not nuclei.frames:
            image, whole = under_one_plane(image), under_one_plane(whole)
        read = image.as_planes() if options.planes else image
        measured = {"image": whole, "nuclei": nuclei, "ring": options.ring}
        result = find(read, nuclei, kinds, progress)
        if wanted:
            result = filtered(result, wanted, measure(result, image.spacing))
        return result, image, measured

    def find(image: Image, nuclei: Any, kinds: set[str], progress: Progress) -> Any:
        shared = {"diameter": options.diameter, "overlaps": options.overlaps, "progress": progress}
        shared |= {"seeds": nuclei}
        if not (needs_tiles(image.shape) or options.tile or options.scheduler):
            return ng.segment(image, chosen, **shared)
        shared |= {"tile": options.tile, "scheduler": options.scheduler, "field": "field" in kinds}
        with turn:
            return ng.segment_large(image, chosen, **shared)

    _run(batch, inputs, work, chosen, seeds)


def split(options: Namespace, batch: Batch) -> None:
    """Separate clumps."""
    model = _model(options)
    inputs = find_labels(options.inputs, batch)
    images = Partners(options.images, inputs, batch)

    def work(given: Input, kinds: set[str], progress: Progress) -> Outcome:
        objects, labels, image = open_objects(given, images, batch)
        settings = {"overlaps": options.overlaps, "shape": labels.shape, "progress": progress}
        result = ng.split(objects, model, image, planes=options.planes, **settings)
        if image is None:
            return result, replace(labels, pixels=result.labels > 0), {}
        frames = labels.frames if image.frames else ()
        like = replace(image, spacing=labels.spacing, rulers=labels.rulers, frames=frames)
        return result, like, {"image": like}

    _run(batch, inputs, work, model, images)


def figure(options: Namespace, batch: Batch) -> None:
    """Find the surfaces in drawings."""
    from napari_gestalt.workflows.figure import check_method

    check_method(options.method, options.nu, options.mu)
    method = {"method": options.method, "nu": options.nu, "mu": options.mu}
    try:
        sides = {"figure": True, "ground": False}
        hints = [(float(row), float(column), sides[side]) for row, column, side in options.hint]
    except (KeyError, ValueError) as error:
        raise InputError("--hint takes a row, a column, and `figure` or `ground`.") from error

    def work(given: Input, kinds: set[str], progress: Progress) -> Outcome:
        image = open_image(given, batch)
        result = ng.figure_ground(image, hints=hints, progress=progress, **method)
        if options.organisations and len(inputs) == 1 and result.labels.ndim == 2:
            batch.note("     S  junction cost  organisation")
            for name, entropy, cost, *_ in zip(*result.organisations.values(), strict=True):
                batch.note(f"{entropy:.4f}  {cost:13.4f}  {name}")
        return result, image, {}

    options.outlines, options.organisations = True, options.method == "paper"
    inputs = find_images(options.inputs, batch)
    _run(batch, inputs, work)


def _model(options: Namespace) -> Any:
    # Imported here, so that `figure` does not wait for the code that reads real images.
    from napari_gestalt.workflows.model import as_model

    return as_model(options.model)


def _run(
    batch: Batch,
    inputs: list[Input],
    workflow: Workflow,
    model: Any = None,
    images: Partners | Relatives | None = None,
) -> None:
    """Run a workflow on each input whose results in the output folder are not up to date."""
    options, folder = batch.options, batch.options.output
    check_folder(folder)
    if not inputs:
        return
    own = _own_outputs(inputs, options)
    inputs = [given for given in inputs if given.path not in own]
    record = Record(folder, Protection(batch.input_paths - own), options.overwrite)
    contents, remarks = cache(hash_contents), Remarks(batch)
    settings = {name: getattr(options, name) for name in SETTINGS if name in options}
    settings |= {"version": ng.__version__, "model": model and hash_values(model.to_dict())}
    # Stems that differ only in case would share their files on some systems.
    first = {normal_stem(given.stem).casefold(): given for given in reversed(inputs)}

    def origin_of(given: Input) -> Origin:
        image = images.of(given) if images else None
        return Origin(
            command=options.command,
            name=given.name,
            path_hash=hash_path(given.path),
            contents_hash=contents(given.path),
            channel=options.channel,
            settings_hash=hash_values([settings, image and contents(image.path)]),
        )

    def process(given: Input, progress: Progress) -> int | None:
        if (rival := first[normal_stem(given.stem).casefold()]) is not given:
            raise InputError(f"{rival} has the same stem. Give each its own run and its own -o.")
        origin = origin_of(given)
        if not (kinds := record.plan(given.stem, origin, asked_kinds(options))):
            if entry := record.entry(given.stem):
                remarks.warn(given, entry.summary.get("warning", ""))
            return None
        result, like, measured = workflow(given, kinds, progress)
        progress(1, "Writing")
        # Without an image, the reading is that of a mask, which tells the user nothing.
        reading = result.reading if options.command != "split" or options.images else None
        summary = summary_of(result.table, reading, result.warning)
        writers = output_writers(given, result, like, kinds, batch, measured)
        for path in record.replace(given.stem, origin, writers, summary):
            batch.note(f"{path.name} does not describe the new labels, and is now {path}.")
        remarks.add(given, reading)
        remarks.warn(given, result.warning)
        return len(result.table["label"])

    outcomes = batch.map(process, inputs)
    counts = [count for count in outcomes if count is not None]
    said = f"{counted(sum(counts), 'object')} from {counted(len(counts), 'file')} in {folder}"
    said += f"; {len(outcomes) - len(counts):,} skipped as up to date" * (outcomes != counts)
    batch.note(said + f"; {batch.failures:,} failed" * (batch.failures > 0) + ".")
    remarks.conclude()
    if counts or not batch.failures:  # A run that is refused changes nothing.
        with batch.guarded(folder / SUMMARY):
            for words in write_summary(record):
                batch.warn(words)
            batch.note(
                f"All the folder's results are in {folder / SUMMARY}; open index.html there."
            )


def _own_outputs(inputs: list[Input], options: Namespace) -> set[Path]:
    """Where the output folder is also an input, the labels that were made from other inputs."""
    folder, record = options.output.resolve(), Record(options.output)
    names, own = {given.name for given in inputs}, set()
    for given in (given for given in inputs if given.path.parent.resolve() == folder):
        # Looking an entry up takes back any file that a killed run had just put there.
        entry = record.entry(given.stem)
        made = entry.outputs if entry and entry.origin.name in names - {given.name} else {}
        outputs = {output_path(folder, given.stem, kind).name for kind in made}
        if given.path.name in outputs or not given.path.exists():
            own.add(given.path)
    return own
