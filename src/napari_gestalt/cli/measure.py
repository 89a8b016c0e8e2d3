"""The command `measure`: one table for the objects of many files."""

from argparse import Namespace
from typing import Any

import numpy as np

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, distinct_names, find_labels
from napari_gestalt.cli.pairing import Partners, Relatives
from napari_gestalt.cli.reading import open_all_channels, open_labels
from napari_gestalt.cli.targets import check_replaceable, check_target
from napari_gestalt.compute import Progress
from napari_gestalt.image import Image
from napari_gestalt.io import write_table
from napari_gestalt.tables import Table
from napari_gestalt.wording import counted
from napari_gestalt.workflows.filters import Filter, rows_of
from napari_gestalt.workflows.measure_inputs import under_one_plane
from napari_gestalt.workflows.rasterise import extent, fitted, grid_of, with_calibration
from napari_gestalt.workflows.table import join_object_tables, table_on

RELATED = ("nuclei", "parents", "children")


def measure(options: Namespace, batch: Batch) -> None:
    """Measure labels or outlines."""
    wanted = Filter(options.min_size, options.max_size, None, options.exclude_border)
    inputs = find_labels(options.inputs, batch)
    images = Partners(options.images, inputs, batch)
    places = {name: place for name in RELATED if (place := getattr(options, name))}
    related = {name: Relatives(place, inputs, batch) for name, place in places.items()}
    check_target(options.output, [".csv"], batch)
    names = dict(zip(inputs, distinct_names([given.name for given in inputs], inputs), strict=True))
    left_out = []

    def one(given: Input, progress: Progress) -> Table:
        partner = images.of(given)
        image = open_all_channels(partner, batch) if partner else None
        objects, grid, image = _opened(given, image, batch)
        more = {name: _opened(of.of(given), image, batch)[0] for name, of in related.items()}
        columns = dict(given.outline_set.columns) if given.outline_set else {}
        if given.outline_set and given.outline_set.nuclei:
            more.setdefault("nuclei", given.outline_set.on(grid.frames).nuclei)
        more |= {"image": image, "ring": options.ring, "planes": options.planes}
        table = table_on(grid, names[given], objects, columns, progress=progress, **more)
        keep = wanted.keeps(table)
        left_out.append(np.count_nonzero(~keep))
        return rows_of(table, keep)

    if not (tables := batch.map(one, inputs)):
        return
    table = join_object_tables(tables)
    check_replaceable(options.output, batch)
    write_table(options.output, table)
    said = f"{counted(len(table['label']), 'object')} from {counted(len(tables), 'file')}"
    batch.note(f"{said} in {options.output}{f'; {sum(left_out):,} filtered out' * bool(wanted)}.")
    if len(set(table["unit"])) > 1:
        batch.warn("Some files have no pixel size, so the table's `unit` differs (--pixel-size).")
    elif "px" in table["unit"]:
        batch.note("The files give no pixel size, so sizes are in pixels (--pixel-size).")


def _opened(given: Input, image: Image | None, batch: Batch) -> tuple[Any, Image, Image | None]:
    """Labels or outlines, the calibrated grid that they lie on, and the image as it is measured."""
    own = given.outline_set or open_labels(given, batch, lazily=True)
    if image and len(own.shape if isinstance(own, Image) else extent(own)) == 2:
        image = under_one_plane(image)
    if isinstance(own, Image):
        labels = with_calibration(own, image)
        return labels, labels, image
    outline_set = fitted(own, image, None)
    grid = with_calibration(grid_of(outline_set, batch.options.pixel_size), image)
    return outline_set.outlines, grid, image
