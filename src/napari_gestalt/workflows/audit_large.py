"""`audit` in tiles on dask. Only the objects are held in memory, as runs of pixels."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.regions import relabel
from napari_gestalt.image import Image
from napari_gestalt.measuring.crops import painted_sheets
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import surveyed_frames
from napari_gestalt.surfaces.volumes.reading import VolumeReading
from napari_gestalt.tables import Table, stacked
from napari_gestalt.tiling.layout import check_fewest, check_side
from napari_gestalt.tiling.scheduling import MOST_WORKERS, check_scheduler, runner_for
from napari_gestalt.tiling.survey import busiest_block, survey
from napari_gestalt.tiling.windows import Windows
from napari_gestalt.workflows import findings
from napari_gestalt.workflows.clumps import ClumpReader, outlined
from napari_gestalt.workflows.filters import rows_of
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.placed import Part, Placed
from napari_gestalt.workflows.segment_large import GRID, tile_places
from napari_gestalt.workflows.verdicts import verdicts
from napari_gestalt.workflows.volume_clumps import VolumeReader
from napari_gestalt.workflows.volumes import BLOCKS_AT_ONCE, block_places, reading_of

SAMPLE = 3072
"""In pixels. Without an image, the reading is chosen in the fullest square of this side."""


class Judged(NamedTuple):
    """The findings in a part of a frame or volume, and how sure the model was of its own there."""

    picture: int
    findings: Table
    match: Reals
    accepted: float


def audit_large(
    labels: Any,
    image: Image | None,
    model: Model,
    shape: Any,
    planes: bool,
    tile: int | None,
    scheduler: Any,
    progress: Progress,
) -> Table:
    """`audit` for labels, which may be lazy, or for outlines in a picture of this `shape`.

    Each object is judged once, in the tile or block whose core holds its middle.
    """
    check_side(tile)
    check_scheduler(scheduler)
    placed = Placed(labels, image, shape, planes, within(progress, 0, 0.05))
    grid, has_image = placed.grid, image is not None
    check_fewest(grid.shape, tile, GRID)
    segmenter = model.image_reader() if has_image else model.splitter
    with runner_for(scheduler, BLOCKS_AT_ONCE if placed.is_solid else MOST_WORKERS) as runner:
        windows = Windows(grid, runner)
        reading = _reading(placed, windows, model, has_image, within(progress, 0.05, 0.08))
        judge: Callable[..., Judged] = _judge_block if placed.is_solid else _judge_tile
        places = block_places(grid, segmenter, reading, tile) if placed.is_solid else []
        for frame in () if placed.is_solid else windows.frames:
            places += tile_places(grid.shape, frame, model, reading.diameter, tile, segmenter)
        calls = [call for call in placed.parts(windows, places) if len(call[1].own)]
        judge = partial(judge, model=model, reading=reading, has_image=has_image)
        judged = windows.map(judge, calls, within(progress, 0.08, 1))
    return _table(placed, judged, reading, has_image)


def _reading(
    placed: Placed, windows: Windows, model: Model, has_image: bool, progress: Progress
) -> Any:
    """That of the image, as `segment_large` chooses it, or else that of the fullest labels."""
    grid = placed.grid
    if not has_image:
        labels = placed.fullest(windows, SAMPLE)[1]
        if placed.is_solid:
            return VolumeReader.of_labels(model, labels, grid, progress).reading
        return model.splitter.read(outlined(labels), None, progress)[0]
    read = partial(reading_of, model=model)
    if not placed.is_solid:
        return survey(windows, surveyed_frames(grid.shape), read, progress)
    sample = busiest_block(windows, grid.volumes, within(progress, 0, 0.5))
    return windows.map(read, [(sample,)], within(progress, 0.5, 1))[0]


def _table(placed: Placed, judged: list[Judged], reading: Reading, has_image: bool) -> Table:
    """The verdicts on the objects of each frame or volume, in order of frame and id."""
    objects, sizes = placed.objects, placed.objects.runs.sizes()
    tables = [{"label": np.zeros(0, int), "oddness": np.zeros(0), "reason": np.zeros(0, str)}]
    for _, group in groupby(judged, lambda one: one.picture):
        _, parts, matches, accepted = zip(*group, strict=True)
        table = stacked(parts)
        # An object that is larger than any margin is judged by the part of it that was seen.
        seen = table["pixels"] / sizes[table["label"]]
        table |= {"size": table["size"] / seen, "good": table["good"] * seen}
        if placed.is_solid:
            table = findings.sized_as_sections(table)
        share = float(np.average(accepted, weights=[len(one["label"]) for one in parts]))
        unfamiliar = bool(warning_for(reading, np.concatenate(matches), share))
        tables.append(verdicts(table, has_image, unfamiliar))
    table = stacked(tables)
    frames, ids = objects.frames[table["label"]], objects.labels[table["label"]]
    is_series = objects.shape[0] > objects.depth if placed.is_solid else len(placed.shape) > 2
    table = ({"frame": frames} if is_series else {}) | table | {"label": ids.astype(np.uint32)}
    return rows_of(table, np.lexsort((ids, frames)))


def _judge_tile(
    image: Image, part: Part, *, model: Model, reading: Reading, has_image: bool
) -> Judged:
    reader = ClumpReader(model, image if has_image else None, silent, reading)
    tables, sheets = [], painted_sheets(part.runs)[:, 0]
    for some in reader.pictures(sheets):
        found = reader.detect(relabel(some[0])[0], 0, not has_image, silent)
        tables.append(findings.in_plane(some * np.isin(some, part.own + 1), reader, found, silent))
    return Judged(part.place.volume, _own_rows(stacked(tables), part), found.match, found.accepted)


def _judge_block(
    image: Image, part: Part, *, model: Model, reading: VolumeReading, has_image: bool
) -> Judged:
    clumps, ids = relabel(painted_sheets(part.runs)[0])
    reader = VolumeReader(model, reading, image if has_image else None)
    found = reader.detect(0, clumps, not has_image, silent)
    table = findings.in_volume(clumps, len(ids), model.prior, found, silent) | {"label": ids}
    return Judged(part.place.volume, _own_rows(table, part), found.match, found.accepted)


def _own_rows(table: Table, part: Part) -> Table:
    """The rows of a part's own objects, with each one's index as its `label`, and its `pixels`."""
    table = rows_of(table, np.isin(table["label"], part.own + 1))
    index = table["label"].astype(np.int64) - 1
    return table | {"label": index, "pixels": part.runs.sizes()[index]}
