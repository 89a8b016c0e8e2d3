"""The commands that write one file: contours, learn, sample, audit and complete."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch, counted
from napari_gestalt.cli.guard import Guard, Kind
from napari_gestalt.cli.inputs import Partners, Source, find_files, find_labels, outline_files
from napari_gestalt.cli.objects import check_shapes, fitted, load_objects, painted
from napari_gestalt.cli.reports import measured
from napari_gestalt.compute import Progress
from napari_gestalt.contours import as_labels
from napari_gestalt.errors import InputError
from napari_gestalt.io import (
    OutlineSet,
    read_image,
    read_labels,
    read_outlines,
    write_image,
    write_outlines,
    write_table,
)
from napari_gestalt.io.images import WRITTEN
from napari_gestalt.io.outlines import OUTLINE_FORMATS
from napari_gestalt.workflows.planes import join_tables
from napari_gestalt.workflows.result import Table

SUFFIXES = {
    "outlines": (*OUTLINE_FORMATS, *WRITTEN),
    "model": (".json",),
    "table": (".csv",),
    "audit": (".csv",),
}


def contours(options: Namespace, batch: Batch) -> None:
    """Trace labels, or convert outline files."""
    sources = find_labels(options.inputs, batch)
    inputs = [source.path for source in sources]
    if options.output:
        _check_target(batch, options.output, "outlines", inputs)
    if options.measure:
        _check_target(batch, options.measure, "table", inputs)
        if options.output and options.measure.resolve() == options.output.resolve():
            raise InputError("--measure and -o must name different files.")

    def trace(source: Source, progress: Progress) -> tuple[Source, OutlineSet, Any]:
        if source.drawing is not None:
            return source, fitted(source.drawing, None, options.shape), None
        labels = read_labels(source.path)
        outlines = ng.extract_contours(labels, progress=progress)
        drawing = OutlineSet(outlines, source.name, labels.shape, frames=labels.frames)
        return source, drawing, labels.spacing

    if not (traced := batch.map(trace, sources)):
        return
    kept, drawings, spacings = zip(*traced, strict=True)
    names = _distinct([drawing.file for drawing in drawings], kept)
    named = [replace(drawing, file=name) for drawing, name in zip(drawings, names, strict=True)]
    if options.output:
        _save(options.output, named, batch, spacings[0])
    if options.measure:
        stacked = any(outline.frame for drawing in drawings for outline in drawing.outlines)
        pairs = zip(drawings, spacings, strict=True)
        tables = [measured(drawing.outlines, spacing, stacked, {}) for drawing, spacing in pairs]
        write_table(options.measure, join_tables(tables, "file", names))
        count = sum(len(drawing.outlines) for drawing in drawings)
        batch.note(f"{counted(count, 'object')} measured in {options.measure}.")


def learn(options: Namespace, batch: Batch) -> None:
    """Learn a model."""
    sources = find_labels(options.inputs, batch)
    images, masks = Partners(options.images, sources), Partners(options.valid, sources)
    _check_target(batch, options.output, "model", [source.path for source in sources])

    def example(source: Source, progress: Progress) -> tuple[Any, Any, Any]:
        paths = images.of(source), masks.of(source)
        image = read_image(paths[0], options.channel) if paths[0] else None
        valid = read_labels(paths[1]) if paths[1] else None
        labels: Any
        if source.drawing is None:
            labels = as_labels(read_labels(source.path).pixels)
            shape = labels.shape
        else:
            drawing = fitted(source.drawing, image or valid, None)
            labels, shape = drawing.outlines, drawing.shape or ()
        for other, path in zip((image, valid), paths, strict=True):
            check_shapes(shape, other, path)
        return labels, image, valid and valid.pixels > 0

    if not (examples := batch.map(example, sources)):
        return
    labels, pixels, valid = map(list, zip(*examples, strict=True))
    settings = {name: getattr(options, name) for name in ("features", "nodes", "partial", "seed")}
    with batch.bar() as progress:
        given = options.images and pixels, options.valid and valid
        model = ng.learn(labels, *given, progress=progress, **settings)
    model.save(options.output)
    batch.note(str(model.prior.report))
    batch.note(f"A model from {counted(len(examples), 'file')} is in {options.output}.")


def sample(options: Namespace, batch: Batch) -> None:
    """Draw new shapes."""
    _check_target(batch, options.output, "outlines", [Path(options.model)])
    with batch.bar() as progress:
        outlines = ng.load(options.model).sample(options.n, seed=options.seed, progress=progress)
    _save(options.output, [OutlineSet(outlines, Path(options.model).name)], batch)


def audit(options: Namespace, batch: Batch) -> None:
    """Rank objects by oddness."""
    model = options.model and ng.load(options.model)
    sources = find_labels(options.inputs, batch)
    images = Partners(options.images, sources)
    _check_target(batch, options.output, "audit", [source.path for source in sources])

    def rank(source: Source, progress: Progress) -> tuple[Source, Table]:
        path = images.of(source)
        image = read_image(path, options.channel) if path else None
        objects, labels = load_objects(source, image, batch)
        check_shapes(labels.shape, image, path)
        return source, ng.audit(objects, model, image, shape=labels.shape, progress=progress)

    if not (ranked := batch.map(rank, sources)):
        return
    kept, tables = zip(*ranked, strict=True)
    table = join_tables(tables, "file", _distinct([source.name for source in kept], kept))
    order = np.argsort(-table["oddness"], kind="stable")
    columns = dict.fromkeys(["file", "frame", "label", "oddness", "reason", *table])
    table = {name: table[name][order] for name in columns if name in table}
    write_table(options.output, table)
    batch.note(f"{counted(len(order), 'object')} in {options.output}, the oddest first.")


def complete(options: Namespace, batch: Batch) -> None:
    """Close open outlines."""
    model = options.model if options.model in (None, "generic") else ng.load(options.model)
    paths = find_files(options.inputs, batch, outline_files, "outline files")
    _check_target(batch, options.output, "outlines", paths)
    unique = len({path.name for path in paths}) == len(paths)

    def close(path: Path, progress: Progress) -> OutlineSet:
        if not (lines := read_outlines(path).lines):
            raise InputError("it holds no open path to complete.")
        outlines, rows = [], []
        for index, line in enumerate(lines):
            progress(index / len(lines), "Completing")
            closed = ng.complete(line, model, samples=options.samples, seed=options.seed)
            outlines += closed
            rows += [(index + 1, rank) for rank in range(len(closed))]
        numbered = [replace(outline, label=label) for label, outline in enumerate(outlines, 1)]
        columns = dict(zip(("line", "rank"), np.array(rows).T, strict=True))
        return OutlineSet(numbered, path.name if unique else str(path), None, columns)

    if drawings := batch.map(close, paths):
        _save(options.output, drawings, batch)


def _distinct(names: list[str], sources: Sequence[Source]) -> list[str]:
    """The names, or the paths where two names are the same and their objects would mix."""
    if len(set(names)) == len(names):
        return names
    return [f"{s.path}" + f":{s.name}" * (s.name != s.path.name) for s in sources]


def _check_target(batch: Batch, path: Path, kind: Kind, inputs: Sequence[Path]) -> None:
    """Refuse a wrong target before any work is done."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES[kind]:
        raise InputError(f"{path}: the output's name must end in {', '.join(SUFFIXES[kind])}.")
    Guard(batch.options.command, inputs).check(path, "labels" if suffix in WRITTEN else kind)


def _save(path: Path, drawings: list[OutlineSet], batch: Batch, spacing: Any = None) -> None:
    outlines = [outline for drawing in drawings for outline in drawing.outlines]
    command = batch.options.command
    if path.suffix.lower() not in WRITTEN:
        write_outlines(path, drawings)
    elif len(drawings) == 1:
        labels = painted(drawings[0])
        if drawings[0].shape is None and command == "contours":
            batch.note(f"With no --shape, {path} is just large enough for the outlines.")
        planes = labels.reshape(-1, *labels.shape[-2:])
        if lost := len(outlines) - sum(len(np.unique(plane[plane > 0])) for plane in planes):
            batch.note(f"{counted(lost, 'outline')} kept no pixel (tiny or covered).")
        write_image(path, labels, spacing)
    else:
        raise InputError(f"{path} can hold the labels of one image, not of {len(drawings)}.")
    if path.suffix.lower() == ".txt" and (lossy := sum(len(o.rings) > 1 for o in outlines)):
        batch.note(
            f"Cellpose text left out the holes and smaller pieces of {counted(lossy, 'object')}."
        )
    batch.note(f"{counted(len(outlines), 'outline')} in {path}.")
