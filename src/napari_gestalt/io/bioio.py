"""Zeiss CZI, Nikon ND2 and Leica LIF, through bioio's readers, which are optional."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.units import Ruler
from napari_gestalt.io.lazy import EAGER_PIXELS
from napari_gestalt.io.stored import only_scene, stored_image


def scenes(path: Path) -> list[str]:
    """The name of each image in the file."""
    return list(_reader(path).scenes)


def read(path: Path, labels: bool, scene: int | None) -> Image:
    """One image, with the tiles of a mosaic joined."""
    reader = _reader(path)
    reader.set_scene(only_scene(len(reader.scenes), scene))
    tiled = dict(zip(reader.dims.order, reader.shape, strict=True)).get("M", 1) > 1
    data = reader.mosaic_xarray_dask_data if tiled else reader.xarray_dask_data
    pixels = data.data
    if math.prod(data.shape) <= EAGER_PIXELS:
        pixels = pixels.compute(scheduler="synchronous")
    axes = "".join(axis if axis in tuple("TZCYXS") else "Q" for axis in data.dims)
    if axes.endswith("S") and path.suffix.lower() == ".czi" and pixels.shape[-1] == 3:
        pixels = pixels[..., ::-1]  # Zeiss stores blue first, and the reader leaves it so.
    return stored_image(pixels, axes, _rulers(reader), list(map(str, reader.channel_names or ())))


def _reader(path: Path) -> Any:
    kind = path.suffix.lower()[1:]
    try:
        module = import_module(f"bioio_{kind}")
    except ImportError as error:
        raise InputError(
            f"{kind.upper()} files need a reader that is not installed. Add it with: "
            f"pip install 'napari-gestalt[{kind}]'"
        ) from error
    return module.Reader(path.absolute())


def _rulers(reader: Any) -> dict[str, Ruler]:
    sizes, interval = reader.physical_pixel_sizes._asdict(), reader.time_interval
    found = {axis: Ruler.of(abs(size), "um") for axis, size in sizes.items() if size}
    return found | ({"T": Ruler.of(interval.total_seconds(), "s")} if interval else {})
