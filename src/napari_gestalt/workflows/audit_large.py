"""`audit` in tiles on dask. Only the objects are held in memory, as runs of pixels."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt.arrays import Indices, Ints, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.regions import relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.measuring.crops import Cropper, anchors, painted_sheets
from napari_gestalt.measuring.objects import Objects
from napari_gestalt.measuring.runs import Runs
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import surveyed_frames
from napari_gestalt.surfaces.volumes.reading import VolumeReading
from napari_gestalt.tables import Table, stacked
from napari_gestalt.tiling.layout import Box, check_fewest, check_side
from napari_gestalt.tiling.scheduling import check_scheduler, runner_for
from napari_gestalt.tiling.survey import DEPTH, PATCH, WHOLE_SIDE, busiest_block, survey
from napari_gestalt.tiling.windows import Windows
from napari_gestalt.workflows import findings
from napari_gestalt.workflows.clumps import ClumpReader, outlined
from napari_gestalt.workflows.filters import rows_of
from napari_gestalt.workflows.measure_inputs import slices_last
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.segment_large import GRID, tile_places
from napari_gestalt.workflows.sheets import in_frames, is_outlines
from napari_gestalt.workflows.verdicts import verdicts
from napari_gestalt.workflows.volume_clumps import VolumeReader
from napari_gestalt.workflows.volume_labels import grid_of_volumes
from napari_gestalt.workflows.volumes import BLOCKS_AT_ONCE, block_places, grid_for_labels

SAMPLE = 2048
"""Without an image, a larger plane's reading is chosen in its fullest square of about this side."""


class Part(NamedTuple):
    """A tile's or block's window on the objects, and those of them that it answers for."""

    runs: Runs
    own: Ints


class Judged(NamedTuple):
    """The findings in a part, and how sure the model was of its own objects there."""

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
    """`audit` for labels, which may be lazy, or for outlines in a picture of this `shape`."""
    check_side(tile)
    check_scheduler(scheduler)
    progress(0, "Reading the labels")
    if is_outlines(labels):
        outlines = [outline for frame in in_frames(labels, shape) for outline in frame]
        objects = Objects.of_outlines(outlines, shape)
        grid = image or as_image(np.broadcast_to(False, shape), axes="QYX"[-len(shape) :])
    else:
        objects, grid, shape = _placed(labels, image, planes, within(progress, 0, 0.05))
    check_fewest(grid.shape, tile, GRID)
    job, progress = _Job(objects, grid, model, image is not None, tile), within(progress, 0.05, 1)
    if objects.depth > 1:
        with runner_for(scheduler, BLOCKS_AT_ONCE) as runner:
            table = job.in_blocks(Windows(grid, runner), progress)
    else:
        with runner_for(scheduler) as runner:
            table = job.in_tiles(Windows(grid, runner), progress)
    is_series = shape[0] > objects.depth if objects.depth > 1 else len(shape) > 2
    return {name: table[name] for name in table if name != "frame" or is_series}


def _placed(
    labels: Any, image: Image | None, planes: bool, progress: Progress
) -> tuple[Objects, Image, tuple[int, ...]]:
    """The objects, their image or a blank one, and the labels' shape."""
    solid = None if planes else grid_of_volumes(labels, image)
    if not isinstance(labels, Image):
        labels = as_image(labels, axes="Q" * (np.ndim(labels) - 2) + "YX" if solid else None)
    shape = labels.shape
    if image is not None and image.shape not in (shape, shape if solid else shape[-2:]):
        raise InputError(f"The labels have shape {shape} but their image {image.shape}.")
    if solid:
        ordered = slices_last(replace(labels, frames=solid.frames))
        if objects := Objects.of_volumes(ordered, solid.volumes.shape[1], progress):
            return objects, slices_last(solid if image else grid_for_labels(solid)), shape
    return Objects.of_tiles(labels, progress), image or grid_for_labels(labels), shape


class _Job:
    """Each object is judged once, in the part whose core holds its middle."""

    def __init__(
        self, objects: Objects, grid: Image, model: Model, has_image: bool, tile: int | None
    ) -> None:
        self.objects, self.grid, self.model, self.tile = objects, grid, model, tile
        self.has_image, runs = has_image, objects.runs
        if not grid.frames:  # A stack of labels on one plane holds objects that overlap.
            plane = math.prod(grid.shape)
            runs = runs.shifted(-(runs.start // plane) * plane)
        self.anchors = anchors(runs)
        self._pixels, self._middles = Cropper(runs), Cropper(self.anchors)

    def in_tiles(self, windows: Windows, progress: Progress) -> Table:
        """The table of objects in planes."""
        judge = partial(_plane_reading, model=self.model)
        if self.has_image:
            frames = surveyed_frames(self.grid.shape)
            reading = survey(windows, frames, judge, within(progress, 0, 0.03))
        else:
            whole = math.prod(self.grid.shape[-2:]) <= WHOLE_SIDE**2
            sample = self._fullest(1, max(self.grid.shape[-2:]) if whole else SAMPLE)
            reading = self.model.splitter.read(outlined(sample[0]))[0]
        segmenter = self.model.image_reader() if self.has_image else self.model.splitter
        calls, pictures = [], []
        for frame in windows.frames:
            at = np.array([frame])
            for _, core, window in tile_places(
                self.grid.shape, frame, self.model, reading.diameter, self.tile, segmenter
            ):
                if len(own := self._middles.crop(at, core).owner):
                    part = Part(self._pixels.crop(at, window), own)
                    calls.append((windows.read(frame, window), part))
                    pictures.append(frame)
        return self._table(_judge_tile, reading, windows, calls, pictures, progress)

    def in_blocks(self, windows: Windows, progress: Progress) -> Table:
        """The table of objects in volumes."""
        if self.has_image:
            sample = busiest_block(windows, self.grid.volumes, within(progress, 0, 0.02))
            judge = partial(_volume_reading, model=self.model)
            [reading] = windows.map(judge, [(sample,)], within(progress, 0.02, 0.03))
        else:
            labels = self._fullest(min(DEPTH, self.objects.depth), PATCH)
            reading = VolumeReader.of_labels(self.model, labels, self.grid, silent).reading
        segmenter = self.model.image_reader() if self.has_image else self.model.splitter
        calls, pictures = [], []
        for place in block_places(self.grid, segmenter, reading, self.tile):
            if len(own := self._middles.crop(place.frames[place.own], place.core).owner):
                part = Part(self._pixels.crop(place.frames, place.window), own)
                calls.append((windows.read_block(place.frames, place.window), part))
                pictures.append(place.volume)
        return self._table(_judge_block, reading, windows, calls, pictures, progress)

    def _fullest(self, slices: int, side: int) -> Any:
        """The labels in the block of about this size that holds the most objects."""
        (_, height, width), depth = self.objects.shape, self.objects.depth
        frame, row, column = self.anchors.places() if len(self.anchors.owner) else np.zeros((3, 1))
        cells = np.array([frame // depth, frame % depth // slices, row // side, column // side])
        # As in one piece, planes are read as the first that holds anything.
        cells = cells[:, (cells[0] == cells[0].min()) | (depth > 1)]
        cells, counts = np.unique(cells.astype(int), axis=1, return_counts=True)
        volume, *cell = cells[:, counts.argmax()]
        sides = np.minimum((slices, side, side), (depth, height, width))
        z, top, left = np.minimum(cell * sides, (depth, height, width) - sides).tolist()
        frames: Indices = volume * depth + z + np.arange(slices)
        box = Box(top, left, top + sides[1], left + sides[2])
        return painted_sheets(self._pixels.crop(frames, box))[0]

    def _table(
        self,
        judge: Callable[..., Judged],
        reading: Reading,
        windows: Windows,
        calls: list[tuple[Any, Part]],
        pictures: list[int],
        progress: Progress,
    ) -> Table:
        """Judge the parts, and then the objects of each picture: a frame or a volume."""
        objects, tables = self.objects, []
        judge = partial(judge, model=self.model, reading=reading, has_image=self.has_image)
        judged = windows.map(judge, calls, within(progress, 0.03, 1))
        sizes = objects.runs.sizes()
        for _, group in groupby(zip(pictures, judged, strict=True), lambda pair: pair[0]):
            parts, matches, accepted = zip(*(one for _, one in group), strict=True)
            table = stacked(parts)
            # An object that is larger than any margin is judged by the part of it that was seen.
            seen = table["pixels"] / sizes[table["label"]]
            table |= {"size": table["size"] / seen, "good": table["good"] * seen}
            if objects.depth > 1:
                table = findings.sized_as_sections(table)
            share = float(np.average(accepted, weights=[len(one["label"]) for one in parts]))
            unfamiliar = bool(warning_for(reading, np.concatenate(matches), share))
            tables.append(verdicts(table, self.has_image, unfamiliar))
        none = {"label": np.zeros(0, int), "oddness": np.zeros(0), "reason": np.zeros(0, str)}
        table = stacked(tables or [none])
        frames, ids = objects.frames[table["label"]], objects.labels[table["label"]]
        table = {"frame": frames} | table | {"label": ids.astype(np.uint32)}
        return rows_of(table, np.lexsort((ids, frames)))


def _plane_reading(sample: Image, model: Model) -> Reading:
    return model.image_reader().read(sample)[0]


def _volume_reading(sample: Image, model: Model) -> VolumeReading:
    return VolumeReader.of_image(model, sample, silent).reading


def _judge_tile(
    image: Image, part: Part, *, model: Model, reading: Reading, has_image: bool
) -> Judged:
    reader = ClumpReader(model, image if has_image else None, silent, reading)
    tables, sheets = [], painted_sheets(part.runs)[:, 0]
    for some in reader.pictures(sheets):
        found = reader.detect(relabel(some[0])[0], 0, not has_image, silent)
        tables.append(findings.in_plane(some * np.isin(some, part.own + 1), reader, found, silent))
    return Judged(_own_rows(stacked(tables), part), found.match, found.accepted)


def _judge_block(
    image: Image, part: Part, *, model: Model, reading: VolumeReading, has_image: bool
) -> Judged:
    clumps, ids = relabel(painted_sheets(part.runs)[0])
    reader = VolumeReader(model, reading, image if has_image else None)
    found = reader.detect(0, clumps, not has_image, silent)
    table = findings.in_volume(clumps, len(ids), model.prior, found, silent) | {"label": ids}
    return Judged(_own_rows(table, part), found.match, found.accepted)


def _own_rows(table: Table, part: Part) -> Table:
    """The rows of a part's own objects, with each one's index as its `label`, and its `pixels`."""
    table = rows_of(table, np.isin(table["label"], part.own + 1))
    index = table["label"].astype(np.int64) - 1
    return table | {"label": index, "pixels": part.runs.sizes()[index]}
