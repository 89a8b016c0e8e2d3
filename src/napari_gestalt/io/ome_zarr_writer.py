"""Writing OME-Zarr 0.4, the version that most programs read."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_gestalt.image import Image
from napari_gestalt.image.units import Ruler

CHUNK = 1024

COARSEST = 2048
"""A pyramid is written down to this side, which a viewer shows at once."""

AXIS_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
TINTS = ("FF0000", "00FF00", "0000FF", "FFFFFF", "FF00FF", "00FFFF", "FFFF00")


def write(path: Path, image: Image) -> None:
    """Save an image as a pyramid."""
    letters, pixels = _in_order(image)
    levels = [pixels]
    while max(levels[-1].shape[-2:]) > COARSEST:
        levels.append(levels[-1][..., ::2, ::2])
    group = zarr.create_group(path, zarr_format=2)
    arrays: Any = [
        group.create_array(
            str(index),
            shape=level.shape,
            dtype=level.dtype,
            chunks=(*(1 for _ in letters[:-2]), *(min(side, CHUNK) for side in level.shape[-2:])),
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        for index, level in enumerate(levels)
    ]
    if isinstance(pixels, np.ndarray):
        for level, array in zip(levels, arrays, strict=True):
            array[...] = level
    else:
        import dask.array as da

        blocks = [level.rechunk(array.chunks) for level, array in zip(levels, arrays, strict=True)]
        da.store(blocks, arrays, lock=False, scheduler="threads")
    rulers = [image.ruler(axis) if axis in image.axes else Ruler() for axis in letters]
    rulers = [Ruler() if ruler.implied else ruler for ruler in rulers]
    attributes: Any = {"multiscales": [_pyramid(letters, rulers, len(levels))]}
    if "C" in letters:
        attributes["omero"] = {"channels": _channels(image)}
    if image.is_labels:
        attributes["image-label"] = {"version": "0.4"}
    group.attrs.put(attributes)


def _in_order(image: Image) -> tuple[str, Any]:
    """The axes and pixels in the order TCZYX. Frames that have no place in it become one axis."""
    axes, pixels = image.axes, image.pixels
    if axes.partition("Y")[0] in ("", "T", "Z", "TZ"):
        pixels = pixels.reshape(image.sizes)
    else:
        # The format has room for one axis of channels or of no type, and not for both.
        axes = "TYXC" if "C" in axes else "QYX"
    letters = "".join(axis for axis in "TQCZYX" if axis in axes)
    return letters, pixels.transpose([axes.index(axis) for axis in letters])


def _channels(image: Image) -> list[dict[str, Any]]:
    dtype = image.pixels.dtype
    low, high = (0, 1) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    window = {"min": low, "max": high, "start": low, "end": high}
    names = (*image.channels, "alpha")[: image.sizes[-1]]
    return [
        {"label": name, "color": tint, "window": window} for name, tint in zip(names, cycle(TINTS))
    ]


def _pyramid(letters: str, rulers: list[Ruler], count: int) -> dict[str, Any]:
    """Each level keeps every other pixel of the last, so their first centres coincide."""
    axes = [
        {"name": letter.lower()}
        | ({"type": AXIS_TYPES[letter]} if letter in AXIS_TYPES else {})
        | ({"unit": ruler.unit} if ruler.unit else {})
        for letter, ruler in zip(letters, rulers, strict=True)
    ]
    steps, starts = [ruler.step for ruler in rulers], [ruler.start for ruler in rulers]
    shift = [{"type": "translation", "translation": starts}] * any(starts)
    datasets = []
    for index in range(count):
        scale = {"type": "scale", "scale": steps[:-2] + [step * 2**index for step in steps[-2:]]}
        datasets.append({"path": str(index), "coordinateTransformations": [scale, *shift]})
    return {"version": "0.4", "axes": axes, "datasets": datasets}
