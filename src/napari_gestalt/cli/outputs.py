"""The files that one input gets in an output folder."""

import math
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import EAGER_PIXELS
from napari_gestalt.io import OutlineSet, write_image, write_outlines, write_table
from napari_gestalt.io.borders import write_borders
from napari_gestalt.io.record import LABELS, OUTPUTS, SUMMARISED, output_path
from napari_gestalt.tables import Table
from napari_gestalt.workflows.filters import rows_of
from napari_gestalt.workflows.overlay import overlay, thumbnail
from napari_gestalt.workflows.rasterise import mask_stack
from napari_gestalt.workflows.table import outlines_in, table_on
from napari_gestalt.workflows.volume_labels import rows_of_sections
from napari_gestalt.workflows.whole import inducers_by_frame


def asked_kinds(options: Namespace) -> set[str]:
    """The kinds of output that the options ask for. Each extra has an option of its name."""
    if getattr(options, "borders", False) and not options.overlaps:
        raise InputError("--borders describes objects that overlap. Give --overlaps too.")
    extras = {kind for kind in OUTPUTS.keys() - LABELS if getattr(options, kind, False)}
    return extras | SUMMARISED | {"zarr" if options.zarr else "tiff"}


def output_writers(
    given: Input,
    result: Any,
    like: Image,
    kinds: set[str],
    batch: Batch,
    measured: Mapping[str, Any],
) -> dict[str, Callable[[Path], Any]]:
    """For each kind of output, a function that saves it, on the grid of the image `like`.

    `measured` are the options of `measure` for the table.
    """
    overlaps = getattr(batch.options, "overlaps", False)
    # The outlines of a very large image take much memory, so only an option asks for them.
    small = math.prod(like.shape) <= EAGER_PIXELS
    traced = small or overlaps or kinds - LABELS - SUMMARISED - {"field"}
    columns = {name: result.table[name] for name in result.table if name not in ("frame", "label")}
    if result.grid is None:
        outlines = outlines_in(result.table, result.contours) if traced else []
        objects, of_outlines = outlines, columns
    else:
        outlines, objects = result.contours if "outlines" in kinds else [], result.labels
        of_outlines = rows_of(columns, rows_of_sections(result.table, outlines, result.grid))
    masks = mask_stack(outlines, like.shape) if overlaps else None
    if overlaps and masks is None and "outlines" not in kinds:
        kinds = kinds | {"outlines"}
        batch.note(
            f"{given}: a series or so large an image gets no stack of masks. Its whole outlines "
            f"are in {output_path(batch.options.output, given.stem, 'outlines')}."
        )

    def write_labels(path: Path) -> None:
        if masks is None:
            # Lazy labels cannot tell `write_image` whether 16 bits are enough.
            bits = np.uint16 if result.table["label"].max(initial=0) < 2**16 else np.uint32
            labels = replace(like, pixels=result.labels.astype(bits))
        else:
            labels = replace(like, pixels=masks)
        write_image(path, replace(labels, is_labels=True))

    @cache
    def table() -> Table:
        if not traced:
            return {"file": np.full(len(result.table["label"]), given.name), **result.table}
        return table_on(like, given.name, objects, columns, **measured)

    read = (result.reading.feed.channels if result.reading else None) or ()
    shown = objects if traced else result.labels
    outline_set = OutlineSet.of(outlines, like, given.name, of_outlines)
    writers: dict[str, Callable[[Path], Any]] = {
        "outlines": lambda path: write_outlines(path, [outline_set]),
        "table": lambda path: write_table(path, table()),
        "rows": lambda path: write_table(path, table()),
        "thumbnail": lambda path: path.write_bytes(thumbnail(like, shown, read)),
        "borders": lambda path: write_borders(
            path, result.stretches, inducers_by_frame(result.stretches, like.shape)
        ),
        "organisations": lambda path: write_table(path, result.organisations),
        "field": lambda path: write_image(path, replace(like, pixels=result.field)),
        "overlay": lambda path: write_image(path, overlay(like, shown, read)),
        "tiff": write_labels,
        "zarr": write_labels,
    }
    return {kind: write for kind, write in writers.items() if kind in kinds}
