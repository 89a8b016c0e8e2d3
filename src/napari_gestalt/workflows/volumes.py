"""Finding the objects of a volume, or of a series of volumes: whole, or in blocks on dask."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.surfaces.familiarity import tempered, warning_for
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.volumes.detections import detect, lattice_size, scene_of
from napari_gestalt.surfaces.volumes.layers import layers_of, paint
from napari_gestalt.surfaces.volumes.reading import VolumeReading, read_volume, with_stretch
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.tables import Table, join_tables
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation

WHOLE_LATTICE, WHOLE_VOXELS = 2**25, 2**26
"""The most voxels, on the lattice and in the image, that are read in one piece: about 2 GB."""

BLOCK_LATTICE, BLOCK_VOXELS, BLOCKS_AT_ONCE = 2**23, 2**25, 2
"""The same for a block with its margins, which takes 1 GB. Each block uses all the cores."""

CONTEXT = 0.75  # diameters beyond an object on which its evidence mostly depends
SURVEYED = 3  # volumes of a series, of which the one with the clearest reading sets it for all


def segment_volumes(
    image: Image, model: Model, diameter: float | None, reading: Reading | None, progress: Progress
) -> Segmentation:
    """`segment` for an image that `has_volumes`."""
    segmenter, first = model.image_reader(), image.volume(0)
    if np.prod(first.shape) <= WHOLE_VOXELS:
        reading, read = reading_for(image, segmenter, diameter, reading, within(progress, 0, 0.15))
        if lattice_size(first.shape, reading, segmenter) <= WHOLE_LATTICE:
            return _each_whole(image, model, reading, read, within(progress, 0.15, 1))
    tiled = segment_in_blocks(image, model, diameter, reading, None, True, None, progress)
    arrays = np.asarray(tiled.labels), np.asarray(tiled.field)
    said = {"reading": tiled.reading, "warning": tiled.warning}
    return Segmentation(*arrays, tiled.table, grid=tiled.grid, **said)


def _each_whole(
    image: Image, model: Model, reading: VolumeReading, read: dict[int, Floats], progress: Progress
) -> Segmentation:
    accepted: list[float] = []

    def one(index: int, progress: Progress) -> Segmentation:
        channels = read.pop(index) if index in read else channels_of(image.volume(index))
        result, share = _segment_volume(channels, model, reading, progress)
        accepted.append(share)
        return result

    result = by_volume(one, image, progress)
    confidence = result.table["confidence"]
    found = reading.having_found(len(confidence))
    warning = warning_for(found, confidence, float(np.median(accepted)))
    return replace(result, reading=found, warning=warning)


def _segment_volume(
    channels: Floats, model: Model, reading: VolumeReading, progress: Progress
) -> tuple[Segmentation, float]:
    """The objects of one volume, and the share of its foreground that they make up."""
    segmenter = model.image_reader()
    zooms = reading.zooms(segmenter.working)
    scene = scene_of(channels, segmenter, reading, None, within(progress, 0, 0.7))
    found = detect(scene, zooms, model.prior, within(progress, 0.7, 0.85))
    layers = layers_of(found.solids, scene, within(progress, 0.85, 0.95))
    match, accepted = found.match, found.accepted
    del scene, found  # The lattice makes room for the labels.
    labels, field, seen = paint(layers, zooms, channels.shape[1:])
    ids = np.arange(1, len(seen) + 1, dtype=np.uint32)
    table: Table = {"label": ids, "confidence": tempered(match[seen], reading)}
    return Segmentation(labels, field, table), accepted


def reading_for(
    image: Image,
    segmenter: Segmenter,
    diameter: float | None,
    given: Reading | None,
    progress: Progress,
) -> tuple[VolumeReading, dict[int, Floats]]:
    """The one reading of all an image's volumes, and the channels of any that were read for it."""
    if given is not None and diameter is not None:
        given = replace(given, diameter=diameter)
    if isinstance(given, VolumeReading):
        return given, {}
    count = len(image.volumes)
    chosen = sorted({int((index + 0.5) * count / SURVEYED) for index in range(SURVEYED)})
    rivals = []
    for done, index in enumerate(chosen):
        step = within(progress, done / len(chosen), (done + 1) / len(chosen))
        channels = channels_of(volume := image.volume(index))
        if given is not None:
            return with_stretch(given, segmenter, volume, channels), {index: channels}
        rivals.append(read_volume(segmenter, volume, channels, diameter, step))
    return max(rivals, key=lambda reading: reading.score), {index: channels}


def by_volume(
    function: Callable[[int, Progress], Segmentation], image: Image, progress: Progress
) -> Segmentation:
    """Join the results of `function(index, progress)` for each of an image's volumes."""
    grid, volumes = grid_for_labels(image), image.volumes
    if len(volumes) == 1:
        only = function(0, progress)
        arrays = only.labels.reshape(grid.sizes), only.field.reshape(grid.sizes)
        return Segmentation(*arrays, only.table, grid=grid)
    labels, field, tables = np.empty(grid.shape, np.uint32), np.empty(grid.shape, np.float32), []
    for index, frames in enumerate(volumes):
        step = within(progress, index / len(volumes), (index + 1) / len(volumes))
        step(0, f"Volume {index + 1} of {len(volumes)}")
        found = function(index, step)
        labels[frames], field[frames] = found.labels, found.field
        tables.append(found.table)
    table = join_tables(tables, "frame", range(len(tables)))
    return Segmentation(labels.reshape(grid.sizes), field.reshape(grid.sizes), table, grid=grid)


def grid_for_labels(image: Image) -> Image:
    """A blank image with another's frames and calibration."""
    blank = np.broadcast_to(np.uint32(0), image.shape)
    return Image(blank, image.spacing, image.frames, image.rulers, is_labels=True)


def refuse_overlaps(overlaps: bool) -> None:
    """Objects in 3D never share a voxel."""
    if overlaps:
        raise InputError(
            "Objects in a volume cannot overlap. Leave out `overlaps`, or read each slice by "
            "itself (--planes)."
        )


def segment_in_blocks(
    image: Image,
    model: Model,
    diameter: float | None,
    reading: Reading | None,
    tile: int | None,
    field: bool,
    scheduler: Any,
    progress: Progress,
) -> Any:
    """`segment_large` for an image that `has_volumes`."""
    # Imported here, because they load dask.
    from napari_gestalt.tiling.blocks import VolumeMosaic
    from napari_gestalt.tiling.scheduling import runner_for
    from napari_gestalt.tiling.survey import busiest_block
    from napari_gestalt.tiling.windows import Windows

    with runner_for(scheduler, BLOCKS_AT_ONCE) as runner:
        windows, volumes = Windows(image, runner), image.volumes
        if not isinstance(reading, VolumeReading):
            sample = busiest_block(windows, volumes, within(progress, 0, 0.02))
            judge = partial(reading_of, model=model, diameter=diameter, given=reading)
            [reading] = windows.map(judge, [(sample,)], within(progress, 0.02, 0.03))
        assert isinstance(reading, VolumeReading)
        places = block_places(image, model.image_reader(), reading, tile)
        calls = [(windows.read_block(place.frames, place.window), place) for place in places]
        find = partial(_segment_block, model=model, reading=reading, field=field)
        blocks = windows.map(find, calls, within(progress, 0.03, 0.98))
    mosaic = VolumeMosaic.of_blocks(grid_for_labels(image), blocks, within(progress, 0.98, 1))
    mosaic.reading = reading.having_found(len(mosaic.table["label"]))
    mosaic.warning = warning_for(reading, mosaic.table["confidence"])
    return mosaic


def block_places(
    image: Image, segmenter: Segmenter, reading: VolumeReading, tile: int | None
) -> list[Any]:
    """Blocks whose margins hold an object and the surroundings that its evidence depends on."""
    from napari_gestalt.tiling.blocks import cut_volume

    sizes = segmenter.sizes
    radius = sizes.strand.longest / 2 if sizes.strand else np.sqrt(sizes.largest / np.pi)
    margin = (radius + CONTEXT) * reading.diameter
    margins = margin / reading.stretch, margin, margin
    most = min(BLOCK_VOXELS, BLOCK_LATTICE / np.prod(reading.zooms(segmenter.working)))
    return cut_volume(image.volumes, image.shape[1:], margins, most, tile)


def reading_of(
    sample: Image, model: Model, diameter: float | None = None, given: Reading | None = None
) -> Any:
    """The reading of a sample of a large image. That of a volume adds a stretch to any `given`."""
    if sample.has_volumes:
        return reading_for(sample, model.image_reader(), diameter, given, silent)[0]
    return model.image_reader().read(sample, diameter)[0]


def _segment_block(
    image: Image, place: Any, *, model: Model, reading: VolumeReading, field: bool
) -> Any:
    found = _segment_volume(channels_of(image), model, reading, silent)[0]
    return place.keep(found.labels, found.table, found.field if field else None)
