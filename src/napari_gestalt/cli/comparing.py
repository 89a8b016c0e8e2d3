"""The command that writes a page and its tables: compare."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, find_labels
from napari_gestalt.cli.reading import open_labels
from napari_gestalt.cli.targets import check_folder
from napari_gestalt.comparison.design import Units, check_group_count
from napari_gestalt.comparison.inputs import objects_in
from napari_gestalt.compute import Progress, within
from napari_gestalt.errors import InputError
from napari_gestalt.io import OutlineSet, write_table
from napari_gestalt.io.files import stem
from napari_gestalt.io.protection import Protection
from napari_gestalt.io.record import (
    Origin,
    Record,
    hash_contents,
    hash_path,
    hash_values,
    output_path,
)
from napari_gestalt.tables import Table
from napari_gestalt.workflows.compare import Comparison
from napari_gestalt.workflows.rasterise import fitted

SETTINGS = ("units", "samples", "pixel_sizes", "axes", "shape", "seed")
STEM = "comparison"
KINDS = ("page", "table", "objects")


def compare(options: Namespace, batch: Batch) -> None:
    """Compare groups of files."""
    check_group_count(len(options.inputs))
    check_folder(options.output)
    names = options.names or _names(options.inputs)
    groups = dict(zip(names, (find_labels([path], batch) for path in options.inputs), strict=True))
    others = find_labels(options.classify, batch)
    _require_all(batch)
    _refuse_shared(groups)
    units = _units(options.units, groups)
    record = Record(options.output, Protection(batch.input_paths), options.overwrite)
    origin = _origin(options, groups, others, units)
    page = output_path(options.output, STEM, "page")
    if not record.plan(STEM, origin, KINDS) and (entry := record.entry(STEM)):
        _tell(str(entry.summary.get("verdict")), entry.summary.get("warnings", ()), batch)
        batch.note(f"{page} is up to date.")
        return

    images = {name: _read(inputs, batch) for name, inputs in groups.items()}
    unknown = _read(others, batch)
    sizes = options.pixel_sizes
    shared = sizes[0] if len(sizes) == 1 else None
    spacing = dict(zip(names, sizes, strict=True)) if len(sizes) > 1 else shared
    with batch.bar() as progress:
        report = within(progress, 0, 0.3)
        found = ng.compare(images, units=units, spacing=spacing, seed=options.seed, progress=report)
        objects, report = (
            _objects(found, found.classify_table(unknown, shared)),
            within(progress, 0.3, 1),
        )
        writers: dict[str, Callable[[Path], None]] = {
            "table": lambda path: write_table(path, found.table),
            "objects": lambda path: write_table(path, objects),
            "page": lambda path: found.write_page(path, samples=options.samples, progress=report),
        }
        summary = {"verdict": found.summary, "warnings": found.warnings}
        summary |= {name: getattr(found, name) for name in ("p_value", "smallest_p", "accuracy")}
        record.replace(STEM, origin, writers, summary)
    _tell(found.summary, found.warnings, batch)
    batch.note(f"The report is {page}.")


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    whole = [path.resolve().parts[1:] for path in paths]
    plain = [
        (*p[:-1], stem(Path(p[-1]))) if path.is_file() else p
        for p, path in zip(whole, paths, strict=True)
    ]
    for parts in (plain, whole):
        for back in range(1, min(map(len, parts)) + 1):
            if len(set(names := [one[-back] for one in parts])) == len(paths):
                return names
    return [f"{place}: {path.name}" for place, path in enumerate(paths, 1)]


def _require_all(batch: Batch) -> None:
    if batch.failures:
        raise InputError(
            "Nothing was compared, because an input failed, and the result would change without "
            "it. Mend that input or leave it out."
        )


def _refuse_shared(groups: dict[str, list[Input]]) -> None:
    owners: dict[Path, str] = {}
    for name, inputs in groups.items():
        for given in inputs:
            if (other := owners.setdefault(given.path.resolve(), name)) != name:
                raise InputError(f"{given.path} is in both {other!r} and {name!r}.")


def _units(asked: str | None, groups: dict[str, list[Input]]) -> Units:
    if asked in (None, "images", "objects"):
        return asked

    def unit(given: Input) -> str:
        if asked == "folders":
            return given.path.parent.name
        if not (match := re.search(str(asked), given.name)) or not match[0]:
            raise InputError(
                f"--units {asked!r} is not in the name {given.name!r}. Give images, folders, "
                "objects, or a regular expression that finds the well in every name."
            )
        return "_".join(filter(None, match.groups())) or match[0]

    return {name: [unit(given) for given in inputs] for name, inputs in groups.items()}


def _origin(
    options: Namespace, groups: dict[str, list[Input]], others: list[Input], units: Units
) -> Origin:
    files = [[*dict.fromkeys(one.path for one in inputs)] for inputs in (*groups.values(), others)]
    settings = {name: getattr(options, name) for name in SETTINGS}
    called = [[path.name for path in paths] for paths in files]
    return Origin(
        command=options.command,
        name=", ".join(groups),
        path_hash=hash_values([hash_path(path) for path in options.inputs]),
        contents_hash=hash_values([[hash_contents(path) for path in paths] for paths in files]),
        channel=None,
        settings_hash=hash_values([settings, list(groups), called, units, ng.__version__]),
    )


def _read(inputs: list[Input], batch: Batch) -> list[OutlineSet]:
    unique = len({given.name for given in inputs}) == len(inputs)

    def trace(given: Input, progress: Progress) -> OutlineSet:
        name = given.name if unique else f"{given.path.parent.name}/{given.name}"
        if given.outline_set is not None:
            return replace(fitted(given.outline_set, None, batch.options.shape), file=name)
        return objects_in(open_labels(given, batch), name, progress)

    images = batch.map(trace, inputs) if inputs else []
    _require_all(batch)
    return images


def _objects(found: Comparison, classified: Table) -> Table:
    """The compared objects, and then those of --classify, which have no group or unit."""
    blank = np.full(len(classified["label"]), "")
    return {n: np.append(one, classified.get(n, blank)) for n, one in found.objects.items()}


def _tell(verdict: str, warnings: Sequence[str], batch: Batch) -> None:
    batch.note(verdict)
    for warning in warnings:
        batch.warn(warning)
