"""OME-Zarr (0.1 to 0.5) and plain Zarr arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_gestalt.contours.labels import is_colour
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import MARK, reading
from napari_gestalt.io.picture import (
    EAGER_PIXELS,
    Picture,
    Spacing,
    Unread,
    as_dask,
    in_micrometres,
)

CHUNK = 1024


def read(path: Path, labels: bool) -> tuple[Any, str, Spacing | None]:
    """The finest level, the names of its axes and the spacing.

    Asked for labels, an image that carries one set of them gives those.
    """
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        plane = "YXS" if is_colour(node.shape) else "YX"
        return _pixels(path), plane.rjust(node.ndim, "Q"), None
    metadata = _metadata(node)
    if labels and "labels" in node:
        return read(_only(path / "labels", _metadata(node["labels"])["labels"]), labels)
    if "plate" in metadata:
        raise InputError("this is a plate. Name one of its fields, such as plate.zarr/A/1/0.")
    if "multiscales" not in metadata:
        return read(_only(path, sorted(set(node.keys()) - {"OME"})), labels)
    pyramid = metadata["multiscales"][0]
    finest = pyramid["datasets"][0]
    axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
    scale = np.ones(len(axes))
    for owner in (finest, pyramid):
        for transform in owner.get("coordinateTransformations", []):
            scale *= transform.get("scale", 1)
    names = "".join(map(_letter, axes))
    if "Y" not in names or "X" not in names:
        names = names[:-2] + "YX"
    sides = ((scale[index], axes[index].get("unit")) for index in map(names.index, "YX"))
    return _pixels(path / finest["path"]), names, in_micrometres(*sides)


def fields(path: Path) -> list[Path]:
    """The fields of a plate's wells, or the store itself if it is not a plate."""
    with reading(path, "an image"):
        plate: Any = zarr.open(path, mode="r")
        if "plate" not in _metadata(plate):
            return [path]
        return [
            path / well["path"] / field["path"]
            for well in _metadata(plate)["plate"]["wells"]
            for field in _metadata(plate[well["path"]])["well"]["images"]
        ]


def _pixels(path: Path) -> Any:
    """Read now if they are few, and else a dask array."""
    array = _open(path)
    return array[...] if array.size <= EAGER_PIXELS else as_dask(Unread(path, _open))


def _open(path: Path) -> Any:
    return zarr.open_array(path, mode="r")


def _metadata(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _only(path: Path, names: list[str]) -> Path:
    if len(names) != 1:
        raise InputError(f"it holds {len(names)} images. Name one of {path}/{{{','.join(names)}}}.")
    return path / names[0]


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    known = name if name in ("T", "C", "Z", "Y", "X") else "Q"
    return {"channel": "C", "time": "T"}.get(axis.get("type", ""), known)


def write(path: Path, picture: Picture, record: str) -> None:
    """Save a grey picture as OME-Zarr 0.4, the version that most programs read."""
    sizes = [size for _, size in picture.frames]
    names = "".join(axis for axis, _ in picture.frames).lower()
    if names not in ("", "t", "z", "tz"):
        names, sizes = "t", [len(picture.pixels)]
    pixels = as_dask(picture.pixels).reshape(*sizes, *picture.pixels.shape[-2:])
    chunks = (*(1 for _ in sizes), CHUNK, CHUNK)
    unit = {"unit": "micrometer"} if picture.spacing else {}
    axes = [{"name": name, "type": "time" if name == "t" else "space"} for name in names]
    axes += [{"name": name, "type": "space", **unit} for name in "yx"]
    scale = [1.0] * len(sizes) + list(picture.spacing or (1.0, 1.0))
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    pyramid: Any = {"version": "0.4", "axes": axes, "datasets": [level]}
    attributes = {"multiscales": [pyramid], "software": f"{MARK} {record}".strip()}
    group = zarr.create_group(path, zarr_format=2, attributes=attributes)
    array = group.create_array(
        "0",
        shape=pixels.shape,
        dtype=pixels.dtype,
        chunks=chunks,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )
    pixels.rechunk(chunks).store(array, lock=False, scheduler="threads")


def record(path: Path) -> tuple[str, bool]:
    """The store's `software` attribute, and whether it could be read."""
    try:
        return str(zarr.open_group(path, mode="r").attrs.get("software", "")), True
    except (OSError, ValueError):
        return "", False
