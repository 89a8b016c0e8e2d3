"""The commands that write one file: contours, sample, audit and complete."""

import threading
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, distinct_names, find_files, find_labels
from napari_gestalt.cli.pairing import Partners
from napari_gestalt.cli.reading import open_labels, open_objects
from napari_gestalt.cli.remarks import give_way_out
from napari_gestalt.cli.targets import check_replaceable, check_target
from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import needs_tiles
from napari_gestalt.io import (
    OutlineSet,
    read_outlines,
    write_image,
    write_outlines,
    write_table,
)
from napari_gestalt.io.images import WRITTEN
from napari_gestalt.io.listing import outline_files
from napari_gestalt.io.outlines import OUTLINE_FORMATS
from napari_gestalt.tables import Table
from napari_gestalt.wording import counted
from napari_gestalt.workflows.rasterise import fitted, grid_of, painted
from napari_gestalt.workflows.table import join_object_tables, outlines_in, table_on
from napari_gestalt.workflows.verdicts import UNFAMILIAR

OUTLINES_OR_LABELS = (*OUTLINE_FORMATS, *WRITTEN)


def contours(options: Namespace, batch: Batch) -> None:
    """Trace labels, or convert outline files."""
    inputs = find_labels(options.inputs, batch)
    if options.output:
        check_target(options.output, OUTLINES_OR_LABELS, batch)
    if options.measure:
        check_target(options.measure, [".csv"], batch)
        if options.output and options.measure.resolve() == options.output.resolve():
            raise InputError("--measure and -o must name different files.")
    if options.model:
        if not (options.complete_cut or options.faults):
            raise InputError("--model is for --complete-cut and --faults. Give one of them.")
        batch.input_paths.add(Path(options.model))
    prior = _prior_of(options.model) if options.complete_cut or options.faults else None

    def read(given: Input, progress: Progress) -> tuple[Input, OutlineSet, Image]:
        if given.outline_set is not None:
            outline_set = given.outline_set.of_nuclei() if options.nuclei else given.outline_set
            outline_set = fitted(outline_set, None, options.shape)
            grid = grid_of(outline_set, options.pixel_size)
            return given, replace(outline_set, spacing=grid.spacing), grid
        if options.nuclei:
            raise InputError("--nuclei takes QuPath's cells, and not a label image.")
        labels = open_labels(given, batch)
        outlines = ng.extract_contours(labels, progress=progress)
        outline_set = OutlineSet.of(outlines, labels, given.name)
        return given, outline_set, replace(labels, pixels=np.broadcast_to(False, labels.shape))

    def trace(given: Input, progress: Progress) -> tuple[Input, OutlineSet, Image]:
        _, found, grid = read(given, progress)
        if prior and options.complete_cut:
            whole = ng.complete_cut(found.outlines, prior, progress=progress)
            columns = {name: whole.table[name] for name in ("seen", "area_error")}
            found = replace(found, outlines=whole.outlines, columns={**found.columns, **columns})
        if prior and options.faults:
            from napari_gestalt.workflows.faults import object_faults

            columns = object_faults(found.outlines, prior)[1]
            found = replace(found, columns={**found.columns, **columns})
        return given, found, grid

    if not (traced := batch.map(trace, inputs)):
        return
    kept, outline_sets, grids = zip(*traced, strict=True)
    names = distinct_names([outline_set.file for outline_set in outline_sets], kept)
    named = [
        replace(outline_set, file=name)
        for outline_set, name in zip(outline_sets, names, strict=True)
    ]
    for path in filter(None, (options.output, options.measure)):
        check_replaceable(path, batch)
    if options.output:
        _save(options.output, named, batch, grids[0])
    if options.measure:
        pairs = zip(named, grids, strict=True)
        table = join_object_tables(
            [table_on(grid, d.file, d.outlines, dict(d.columns)) for d, grid in pairs]
        )
        write_table(options.measure, table)
        batch.note(f"{counted(len(table['label']), 'object')} measured in {options.measure}.")


def _prior_of(name: str | None) -> Any:
    """The prior of `--model`, which may also be "generic"."""
    return ng.builtin_prior(name or "nuclei") if name in (None, "generic") else ng.load(name).prior


def sample(options: Namespace, batch: Batch) -> None:
    """Draw new shapes."""
    batch.input_paths.add(Path(options.model))
    check_target(options.output, OUTLINES_OR_LABELS, batch)
    with batch.bar() as progress:
        outlines = ng.load(options.model).sample(options.n, seed=options.seed, progress=progress)
    outline_set = OutlineSet(outlines, Path(options.model).name, spacing=options.pixel_size)
    _save(options.output, [outline_set], batch, grid_of(outline_set, options.pixel_size))


def audit(options: Namespace, batch: Batch) -> None:
    """Rank objects by oddness."""
    model = options.model and ng.load(options.model)
    inputs = find_labels(options.inputs, batch)
    images = Partners(options.images, inputs, batch)
    check_target(options.output, [".csv"], batch)
    names = dict(zip(inputs, distinct_names([given.name for given in inputs], inputs), strict=True))
    turn = threading.Lock()  # The tiles of one image already fill this machine's cores.

    def rank(given: Input, progress: Progress) -> Table:
        objects, grid, image = open_objects(given, images, batch, lazily=True)
        settings = {"shape": grid.shape, "planes": options.planes, "progress": progress}
        settings |= {"tile": options.tile, "scheduler": options.scheduler}
        with turn if options.tile or needs_tiles(grid.shape) else nullcontext():
            found = ng.audit(objects, model, image, **settings)
        if UNFAMILIAR in found["reason"]:
            batch.warn(f"{given}: {UNFAMILIAR}, so the model cannot judge its objects.")
        if isinstance(objects, list):
            return table_on(grid, names[given], outlines_in(found, objects), found)
        planes = options.planes or (image is not None and image.shape != grid.shape)
        labels = grid if isinstance(objects, Image) else objects
        return table_on(grid, names[given], labels, found, planes=planes)

    if not (tables := batch.map(rank, inputs)):
        return
    table = join_object_tables(tables)
    check_replaceable(options.output, batch)
    write_table(options.output, table)
    batch.note(f"{counted(len(table['label']), 'object')} in {options.output}, the oddest first.")
    give_way_out(len(set(table["file"][table["reason"] == UNFAMILIAR])), batch)


def complete(options: Namespace, batch: Batch) -> None:
    """Close open outlines."""
    model = _prior_of(options.model)
    paths = find_files(options.inputs, batch, outline_files, "outline files")
    if options.model:
        batch.input_paths.add(Path(options.model))
    check_target(options.output, OUTLINES_OR_LABELS, batch)
    unique = len({path.name for path in paths}) == len(paths)

    def close(path: Path, progress: Progress) -> OutlineSet:
        found = read_outlines(path)
        if not (lines := found.lines):
            raise InputError(
                "it holds no open path to complete. For objects that the image's border cuts, "
                "use `contours --complete-cut`."
            )
        outlines, rows = [], []
        groups = [lines] if options.join or options.inside else [[line] for line in lines]
        for index, group in enumerate(groups):
            progress(index / len(groups), "Completing")
            closed = ng.complete(
                group, model, inside=options.inside, samples=options.samples, seed=options.seed
            )
            outlines += closed
            rows += [(index + 1, rank) for rank in range(len(closed))]
        numbered = [replace(outline, label=label) for label, outline in enumerate(outlines, 1)]
        columns = dict(zip(("line", "rank"), np.array(rows).T, strict=True))
        name, spacing = path.name if unique else str(path), options.pixel_size or found.spacing
        return OutlineSet(numbered, name, None, columns, spacing=spacing)

    if outline_sets := batch.map(close, paths):
        _save(options.output, outline_sets, batch, grid_of(outline_sets[0], options.pixel_size))


def _save(path: Path, outline_sets: list[OutlineSet], batch: Batch, grid: Image) -> None:
    check_replaceable(path, batch)
    outlines = [outline for outline_set in outline_sets for outline in outline_set.outlines]
    command = batch.options.command
    if path.suffix.lower() not in WRITTEN:
        write_outlines(path, outline_sets)
    elif len(outline_sets) == 1:
        labels = painted(outline_sets[0])
        if outline_sets[0].shape is None and command == "contours":
            batch.note(f"With no --shape, {path} is just large enough for the outlines.")
        planes = labels.reshape(-1, *labels.shape[-2:])
        if lost := len(outlines) - sum(len(np.unique(plane[plane > 0])) for plane in planes):
            batch.note(f"{counted(lost, 'outline')} kept no pixel (tiny or covered).")
        write_image(path, replace(grid, pixels=labels, is_labels=True))
    else:
        raise InputError(f"{path} can hold the labels of one image, not of {len(outline_sets)}.")
    if path.suffix.lower() == ".txt" and (lossy := sum(len(o.rings) > 1 for o in outlines)):
        batch.note(
            f"Cellpose text left out the holes and smaller pieces of {counted(lossy, 'object')}."
        )
    batch.note(f"{counted(len(outlines), 'outline')} in {path}.")
