"""Large images and long series, in tiles on dask."""

from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.image import Image, as_image
from napari_gestalt.surfaces.channels import check_channels
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import Segmenter, surveyed_frames
from napari_gestalt.tiling import layout
from napari_gestalt.tiling.layout import Place
from napari_gestalt.tiling.mosaic import Mosaic
from napari_gestalt.tiling.scheduling import check_scheduler, runner_for
from napari_gestalt.tiling.survey import survey
from napari_gestalt.tiling.tile import Tile
from napari_gestalt.tiling.windows import Windows
from napari_gestalt.workflows.model import Model, as_model, check_reading
from napari_gestalt.workflows.seeded import refuse_overlapping_cells
from napari_gestalt.workflows.seeded_large import cells_in_tiles
from napari_gestalt.workflows.segment import segment
from napari_gestalt.workflows.volumes import reading_of, refuse_overlaps, segment_in_blocks

CONTEXT, GRID = 64, 32
"""In pixels at the model's working size: how far the evidence looks beyond an object, and the step
of the coarsest octave, on which all the tiles must agree."""


def segment_large(
    image: Any,
    model: Model | None = None,
    *,
    seeds: Any = None,
    diameter: float | None = None,
    overlaps: bool = False,
    planes: bool = False,
    channel: int | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    tile: int | None = None,
    field: bool = False,
    scheduler: Any = None,
    progress: Progress = silent,
) -> Mosaic:
    """`segment` an image, a volume or a series that is too large for memory, with no seams.

    Each tile is read with a margin, and gives the objects whose centres lie in it.

    Parameters
    ----------
    image : `Image`, or (H, W) or (T, H, W) dask, Zarr or NumPy array
    seeds
        As in `segment`. They may be a dask or Zarr array too, or an earlier result.
    tile
        About how long a tile's side is, in pixels. By default it suits the objects' size.
        Where small objects must be enlarged, it is cut to 4,096 enlarged pixels. A volume is also
        cut along Z, into blocks that take about 1 GB each.
    field
        Keep the diffusion field too, which takes up to a byte a pixel.
    scheduler
        "threads" (the default), "processes", "synchronous", or a `dask.distributed` client or
        scheduler's address.

    Examples
    --------
    >>> from napari_gestalt import load_sample
    >>> result = segment_large(load_sample("nuclei")[0], tile=256)
    >>> int(result.labels.max().compute()) == len(result.table["label"])
    True
    """
    chosen, model = model is not None, as_model(model)
    check_settings(model, diameter, tile, scheduler)
    image = as_image(image, channel, axes=axes, spacing=spacing)
    if seeds is None or chosen:
        check_channels(image, model.image_reader().channels)
    if seeds is not None:
        refuse_overlapping_cells(overlaps)
        image, given = image.as_planes() if planes else image, model if chosen else None
        settings = diameter, tile_places, tile, field, scheduler, progress
        return cells_in_tiles(image, given, seeds, *settings)
    if image.has_volumes and not planes:
        refuse_overlaps(overlaps)
        return segment_in_blocks(image, model, diameter, None, tile, field, scheduler, progress)
    layout.check_fewest(shape := image.shape, tile, GRID)
    with runner_for(scheduler) as runner:
        windows = Windows(image, runner)
        judge = partial(reading_of, model=model, diameter=diameter)
        reading = survey(windows, surveyed_frames(shape), judge, within(progress, 0, 0.03))
        calls = [
            (windows.read(frame, place.window), place)
            for frame in windows.frames
            for place in tile_places(shape, frame, model, reading.diameter, tile)
        ]
        find = partial(_segment_tile, model=model, reading=reading, overlaps=overlaps, field=field)
        tiles = windows.map(find, calls, within(progress, 0.03, 0.98))
    mosaic = Mosaic.joined(shape, tiles, within(progress, 0.98, 1))
    mosaic.reading = reading.having_found(len(mosaic.table["label"]))
    mosaic.warning = warning_for(reading, mosaic.table["confidence"])
    return mosaic


def check_settings(model: Model, diameter: float | None, tile: int | None, scheduler: Any) -> None:
    """Refuse what would fail for every image, before any is read."""
    check_reading(model, diameter)
    layout.check_side(tile)
    check_scheduler(scheduler)


def tile_places(
    shape: tuple[int, ...],
    frame: int,
    model: Model,
    diameter: float,
    tile: int | None,
    segmenter: Segmenter | None = None,
) -> list[Place]:
    """Tiles whose margins hold an object and the surroundings that its evidence depends on."""
    zoom = (segmenter or model.image_reader()).zoom(diameter)
    margin = model.reach * diameter / model.diameter / 2 + CONTEXT / zoom
    return layout.cut_plane(shape, frame, side=tile, zoom=zoom, margin=margin, grid=GRID)


def _segment_tile(
    image: Image, place: Place, *, model: Model, reading: Reading, overlaps: bool, field: bool
) -> Tile:
    found = segment(image, model, reading=reading, overlaps=overlaps)
    kept, stretches = found.field if field else None, getattr(found, "stretches", None)
    return Tile.of(place, found.labels, found.table, kept, found.whole, stretches)
