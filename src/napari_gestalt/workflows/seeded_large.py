"""Cells from seeds in tiles or blocks on dask. Each is grown in the one that holds its seed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.regions import relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import check_size
from napari_gestalt.measuring.crops import painted_sheets
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.seeded.claims import SURE
from napari_gestalt.tiling.blocks import VolumeMosaic, cut_volume
from napari_gestalt.tiling.layout import Place
from napari_gestalt.tiling.mosaic import Mosaic
from napari_gestalt.tiling.scheduling import MOST_WORKERS, runner_for
from napari_gestalt.tiling.tile import Block
from napari_gestalt.tiling.windows import Windows
from napari_gestalt.workflows.filters import rows_of
from napari_gestalt.workflows.measure_inputs import under_one_plane
from napari_gestalt.workflows.model import Model, load
from napari_gestalt.workflows.placed import Part, Placed
from napari_gestalt.workflows.seeded import Seeding, check_unused_ids, seeds_warning
from napari_gestalt.workflows.segment import segment
from napari_gestalt.workflows.volumes import (
    BLOCK_LATTICE,
    BLOCKS_AT_ONCE,
    block_places,
    grid_for_labels,
    reading_of,
)

SAMPLE = 1536  # pixels, the side of the square from which the reading is chosen
MARGIN = 1.5  # cells across, around a block: a cell and its neighbours

Cutter = Callable[[tuple[int, ...], int, Model, float, int | None], list[Place]]


class Grown(NamedTuple):
    """A place's cells: those of its own seeds, with their ids, and any that have no seed."""

    seeded: Block
    further: Block


def cells_in_tiles(
    image: Image,
    model: Model | None,
    seeds: Any,
    diameter: float | None,
    cut_plane: Cutter,
    tile: int | None,
    field: bool,
    scheduler: Any,
    progress: Progress,
) -> Mosaic:
    """`segment_large` with `seeds`, which may be lazy."""
    seeds = seeds.labels if hasattr(seeds, "table") else seeds
    if len(getattr(seeds, "shape", ())) == 2:
        image = under_one_plane(image)
    check_size((*np.minimum(image.shape[-2:], SAMPLE).tolist(), len(image.channels)), "A tile")
    placed = Placed(seeds, image, image.shape, not image.has_volumes, within(progress, 0, 0.05))
    if placed.shape != image.shape:
        raise InputError(f"The seeds have the shape {placed.shape}, but the image {image.shape}.")
    with runner_for(scheduler, BLOCKS_AT_ONCE if placed.is_solid else MOST_WORKERS) as runner:
        windows = Windows(image, runner)
        judge = partial(_reading_of, model=model, diameter=diameter)
        sample = placed.fullest(windows, SAMPLE)
        [reading] = windows.map(judge, [sample], within(progress, 0.05, 0.07))
        places: list[Any] = []
        if not placed.is_solid:
            for frame in windows.frames:
                places += cut_plane(
                    image.shape, frame, model or load("objects"), reading.diameter, tile
                )
        elif model:
            places = block_places(image, model.image_reader(), reading, tile)
        else:
            step, pixel = image.slice_spacing, image.spacing
            flat = pixel[1] / step if step and pixel else 1
            margins = [MARGIN * reading.diameter * share for share in (flat, 1, 1)]
            places = cut_volume(image.volumes, image.shape[1:], margins, BLOCK_LATTICE, tile)
        ids = placed.objects.labels.astype(np.uint32)
        settings = {"model": model, "reading": reading, "diameter": diameter, "field": field}
        grow = partial(_grow, ids=ids, **settings)
        grown = windows.map(grow, placed.parts(windows, places), within(progress, 0.07, 1))
    mosaic = VolumeMosaic(grid_for_labels(image)) if placed.is_solid else Mosaic(image.shape)
    for seeded, _ in grown:
        mosaic.add(seeded, numbered=True)
    check_unused_ids(ids, sum(len(one.further.tiles[0].table["label"]) for one in grown))
    for _, further in grown:
        mosaic.add(further)
    pixels = sum(int(tile.runs[:, 2].sum()) for one in grown for tile in one.seeded.tiles)
    mosaic.reading = reading
    mosaic.warning = seeds_warning(pixels, int(placed.objects.runs.sizes().sum()))
    return mosaic


def _reading_of(sample: Image, seeds: Labels, model: Model | None, diameter: float | None) -> Any:
    if model is None:
        return Seeding(sample, seeds, diameter, numbered=True).stain_reading()
    return reading_of(sample, model, diameter)


def _grow(
    image: Image,
    part: Part,
    *,
    ids: Labels,
    model: Model | None,
    reading: Reading,
    diameter: float | None,
    field: bool,
) -> Grown:
    seeds, numbers = relabel(painted_sheets(part.runs).max(axis=0).reshape(image.shape))
    size = diameter if model else reading.diameter
    seeding = Seeding(image, seeds.view(np.uint32), size, numbered=True)
    if model is None:
        cells = seeding.from_stain(reading, silent)
    else:
        cells = segment(image, model, reading=reading)
        cells = seeding.from_model(model, cells, silent) if len(numbers) else cells
    labels, table = cells.labels.reshape(part.runs.shape), cells.table
    own = np.flatnonzero(np.isin(numbers - 1, part.own))
    lookup = np.zeros(len(table["label"]) + 1, np.uint32)
    lookup[own + 1] = ids[numbers[own] - 1]
    kept = cells.field.reshape(labels.shape) if field else None
    seeded = part.place.whole(
        lookup[labels], rows_of(table, own) | {"label": lookup[own + 1]}, kept
    )
    is_further = (table["label"] > len(numbers)) & (table["confidence"] >= SURE)
    further = labels * np.append(False, is_further)[labels]
    return Grown(seeded, part.place.keep(further, rows_of(table, is_further), None))
