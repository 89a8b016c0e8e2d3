"""Large images and long series, in tiles on dask."""

import math
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.labels import as_numbers, is_colour
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.cascade.features import WIDEST
from napari_gestalt.io.lazy import as_dask
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.mosaic import Box, Mosaic, Tile
from napari_gestalt.workflows.planes import pick_channel
from napari_gestalt.workflows.scheduling import Windows, check_scheduler, runner_for
from napari_gestalt.workflows.segment import check_reading, segment
from napari_gestalt.workflows.survey import diameters_of

MAX_PIXELS = 2**37
"""About 370,000 squared. Crowded with nuclei, the objects alone would take 13 GB."""

MAX_TILES = 2**17
"""More would spend minutes and gigabytes on dask's graph."""

TILE, CONTEXT, GRID = 1216, 48, 2 ** (WIDEST + 1)
"""In pixels at the model's working size: a tile's side, how far the evidence looks beyond an
object, and the step of the coarsest octave, on which all the tiles must agree. Larger tiles spend
more on fresh memory than they save on margins."""

WHOLE_PIXELS = 1536**2
"""The largest plane that is best read in one piece. Small objects are enlarged up to four times,
and it then takes 3 GB."""

LARGEST_TILE = 4096


def segment_large(
    image: Any,
    model: Model | None = None,
    *,
    diameter: float | None = None,
    overlaps: bool = False,
    channel: int | None = None,
    tile: int | None = None,
    field: bool = False,
    scheduler: Any = None,
    progress: Progress = silent,
) -> Mosaic:
    """`segment` an image or a series that is too large for memory, with no seams.

    Each tile is read with a margin, and gives the objects whose centres lie in it.

    Parameters
    ----------
    image : (H, W) or (T, H, W) dask, Zarr or NumPy array
    tile
        About how long a tile's side is, in pixels. By default it suits the objects' size.
        Where small objects must be enlarged, it is cut to 4,096 enlarged pixels.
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
    model = as_model(model)
    check_settings(model, diameter, tile, scheduler)
    pixels, shape = _checked(image, channel, tile)
    frames = range(math.prod(shape[:-2]))
    with runner_for(scheduler) as runner:
        windows = Windows(pixels, len(shape) == 3, model, runner)
        diameters = [diameter] * len(frames)
        if diameter is None and max(shape[-2:]) > min(tile or TILE, TILE):
            diameters = diameters_of(windows, shape, within(progress, 0, 0.03))
        calls: list[Any] = [
            (partial(_tile, frame, core, box, size, overlaps, field), windows.read(frame, box))
            for frame, size in zip(frames, diameters, strict=True)
            for core, box in _plan(shape, model, size, tile)
        ]
        tiles = windows.run(calls, within(progress, 0.03, 0.98))
    mosaic, count = Mosaic(shape), len(tiles)
    tiles.reverse()
    while tiles:
        progress(1 - 0.02 * len(tiles) / count, "Joining tiles")
        mosaic.add(tiles.pop())
    return mosaic


def check_settings(model: Model, diameter: float | None, tile: int | None, scheduler: Any) -> None:
    """Refuse what would fail for every image, before any is read."""
    check_reading(model, diameter)
    if tile is not None and not 1 <= tile <= LARGEST_TILE:
        raise InputError(f"A tile's side must be from 1 to {LARGEST_TILE:,} pixels, not {tile}.")
    check_scheduler(scheduler)


def _checked(image: Any, channel: int | None, tile: int | None) -> tuple[Any, tuple[int, ...]]:
    """The pixels, still unread, and the shape of their labels."""
    pixels = image if hasattr(image, "shape") else as_numbers(image, "An image")
    if math.prod(map(int, pixels.shape)) > MAX_PIXELS:
        raise InputError(
            f"An image of shape {pixels.shape} is over the limit of {MAX_PIXELS:,} pixels."
        )
    pixels = pixels if isinstance(pixels, np.ndarray) else as_dask(pixels)
    pixels = pick_channel(pixels, channel)
    shape = pixels.shape[:-1] if is_colour(pixels.shape) else pixels.shape
    if len(shape) not in (2, 3) or not min(shape):
        raise InputError(f"An image must be a plane (H, W) or a stack (T, H, W), not {shape}.")
    # The survey reads every pixel, so what is sure to be refused is refused before it.
    fewest = [size // max(tile or size, 2 * GRID) or 1 for size in shape[-2:]]
    _check_count(math.prod([*shape[:-2], *fewest]))
    return pixels, tuple(map(int, shape))


def _check_count(tiles: int) -> None:
    if tiles > MAX_TILES:
        raise InputError(f"This takes {tiles:,} tiles, which is over the limit of {MAX_TILES:,}.")


def _plan(
    shape: tuple[int, ...], model: Model, diameter: float | None, tile: int | None
) -> list[tuple[Box, Box]]:
    """Each tile's core, and the window that is read for it."""
    if diameter is None:
        return [(Box(0, 0, *shape[-2:]),) * 2]
    zoom = model.image_reader().zoom(diameter)
    step = next(2**k for k in range(32) if 2**k * zoom % GRID == 0)
    reach = model.reach * diameter / model.diameter
    margin = step * math.ceil((reach / 2 + CONTEXT / zoom) / step)
    side = max(min(tile or TILE / zoom, LARGEST_TILE / max(zoom, 1)), step)
    counts = [math.ceil(size / side) for size in shape[-2:]]
    _check_count(math.prod([*shape[:-2], *counts]))
    cuts = [
        sorted({step * round(size * i / count / step) for i in range(count)} | {size})
        for size, count in zip(shape[-2:], counts, strict=True)
    ]
    cores = [Box(y[0], x[0], y[1], x[1]) for y, x in product(*map(pairwise, cuts))]
    return [(core, core.grown(margin, shape)) for core in cores]


def _tile(
    frame: int,
    core: Box,
    box: Box,
    diameter: float | None,
    overlaps: bool,
    field: bool,
    pixels: Any,
    model: Model,
) -> Tile:
    result = segment(pixels, model, diameter=diameter, overlaps=overlaps)
    return Tile.of(result, frame, core, box, field)
