"""Zeiss CZI, Nikon ND2 and Leica LIF, through bioio's readers, which are optional."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import EAGER_PIXELS
from napari_gestalt.image.units import Ruler
from napari_gestalt.io.stored import only_scene, stored_image


def scenes(path: Path) -> list[str]:
    """The name of each image in the file."""
    return list(_reader(path).scenes)


def read(path: Path, labels: bool, scene: int | None) -> Image:
    """One image, with the tiles of a mosaic joined."""
    reader = _reader(path)
    reader.set_scene(only_scene(len(reader.scenes), scene))
    kind = path.suffix.lower()
    if kind == ".lif" and math.prod(reader.shape) > EAGER_PIXELS:
        # By default a chunk is a whole z-stack, which would be read for each plane or block.
        reader = type(reader)(path.absolute(), chunk_dims=["Y", "X", "S"])
        reader.set_scene(scene or 0)
    tiled = dict(zip(reader.dims.order, reader.shape, strict=True)).get("M", 1) > 1
    data = reader.mosaic_xarray_dask_data if tiled else reader.xarray_dask_data
    pixels = data.data
    if math.prod(data.shape) <= EAGER_PIXELS:
        pixels = pixels.compute(scheduler="synchronous")
    axes = "".join(axis if axis in tuple("TZCYXS") else "Q" for axis in data.dims)
    if axes.endswith("S") and kind == ".czi" and pixels.shape[-1] == 3:
        pixels = pixels[..., ::-1]  # Zeiss stores blue first, and the reader leaves it so.
    # The LIF reader gives no interval, but each frame's time in seconds.
    times = dict(data.coords).get("T", ()) if kind == ".lif" else ()
    rulers = _rulers(reader, times)
    if kind == ".nd2" and reader.physical_pixel_sizes[1:] == (1, 1):
        del rulers["Y"], rulers["X"]  # That is what the reader gives for no calibration.
    return stored_image(pixels, axes, rulers, list(map(str, reader.channel_names or ())))


def _reader(path: Path) -> Any:
    kind = path.suffix.lower()[1:]
    try:
        module = import_module(f"bioio_{kind}")
    except ImportError as error:
        raise InputError(
            f"{kind.upper()} files need a reader that is missing ({error}). Add it with: "
            f"pip install 'napari-gestalt[{kind}]'"
        ) from error
    if kind != "czi":
        return module.Reader(path.absolute())
    # Read lazily, colours come out as three times blue unless their axis, A, is in each chunk.
    reader = module.Reader(path.absolute(), chunk_dims=["Y", "X", "A"])
    _check_scenes(path, len(reader.scenes))
    return reader


def _check_scenes(path: Path, listed: int) -> None:
    """The reader knows only the scenes that the metadata names, and would drop the others."""
    from aicspylibczi import CziFile

    stored = sum(len(range(*dims.get("S", (0, 1)))) for dims in CziFile(path).get_dims_shape())
    if stored > listed:
        raise InputError(
            f"it holds {stored} scenes, but its metadata names {listed}, so the others cannot be "
            "read. Export it as OME-TIFF."
        )


def _rulers(reader: Any, times: Any) -> dict[str, Ruler]:
    sizes, interval = reader.physical_pixel_sizes._asdict(), reader.time_interval
    found = {axis: Ruler.of(abs(size), "um") for axis, size in sizes.items() if size}
    if interval:
        found["T"] = Ruler.of(interval.total_seconds(), "s")
    elif len(times) > 1:
        found["T"] = Ruler.of(times[1] - times[0], "s")
    return found
