"""Reading OME-Zarr (0.1 to 0.6) and plain Zarr arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import EAGER_PIXELS
from napari_gestalt.image.units import Ruler, spacing_of
from napari_gestalt.io.lazy import check_chunks, open_lazily
from napari_gestalt.io.stored import stored_image


def scenes(path: Path) -> list[str]:
    """The way from the store to each image in it, such as "A/1/0" in a plate."""
    return ["/".join(image.relative_to(path).parts) for image in images(path)]


def read(path: Path, labels: bool, scene: int | None = None) -> Image:
    """Asked for labels, an image that carries one set of them gives those."""
    if scene is not None:
        path = images(path)[scene]
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return stored_image(_pixels(path), "?" * node.ndim)
    metadata = _metadata(node)
    if "multiscales" not in metadata:
        return read(_only(path, _members(node)), labels)
    pyramid = metadata["multiscales"][0]
    finest, *coarser = (path / level["path"] for level in pyramid["datasets"])
    axes, rulers = _axes(pyramid)
    if labels and "labels" in node:
        own = read(_only(path / "labels", _members(node["labels"])), labels)
        # Labels are often saved with no calibration beside an image that has one.
        alike = own.shape[-2:] == _open(finest).shape[-2:]
        if alike and not own.spacing:
            return replace(own, spacing=spacing_of(rulers), rulers=rulers)
        return own
    names = tuple(one.get("label", "") for one in metadata.get("omero", {}).get("channels", ()))
    image = stored_image(
        _pixels(finest), axes, rulers, names, lambda: [open_lazily(at, _open) for at in coarser]
    )
    return replace(image, is_labels="image-label" in metadata)


def images(path: Path) -> list[Path]:
    """The fields of a plate or a well, the series of a converted file, or the store itself."""
    node = zarr.open(path, mode="r")
    if {"plate", "well", "bioformats2raw.layout"}.isdisjoint(_metadata(node)):
        return [path]
    members = _members(node)
    lone = len(members) == 1 and {"plate", "well"}.isdisjoint(_metadata(node))
    return [path] if lone else [image for name in members for image in images(path / name)]


def _members(group: Any) -> list[str]:
    """The names of what a group that is not itself an image holds."""
    metadata = _metadata(group)
    if "plate" in metadata:
        return [well["path"] for well in metadata["plate"]["wells"]]
    if "well" in metadata:
        return [field["path"] for field in metadata["well"]["images"]]
    if "labels" in metadata:
        return list(metadata["labels"])
    # A copy of the metadata at the root may be out of date, so the folders are listed.
    folder = Path(group.store.root, group.path)
    names = (entry.name for entry in folder.glob("[!.]*/") if entry.name != "OME")
    return sorted(names, key=lambda name: (len(name), name))


def _only(path: Path, names: list[str]) -> Path:
    if not names:
        raise InputError("this Zarr group holds no image.")
    if len(names) > 1:
        raise InputError(f"it holds {len(names)} images. Name one, such as {path / names[0]}.")
    return path / names[0]


def _metadata(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _pixels(path: Path) -> Any:
    """Read now if they are few, and else a dask array."""
    array = _open(path)
    return array[...] if array.size <= EAGER_PIXELS else open_lazily(path, _open)


def _open(path: Path) -> Any:
    array = zarr.open_array(path, mode="r")
    check_chunks(array)
    return array


def _axes(pyramid: Any) -> tuple[str, dict[str, Ruler]]:
    """A letter for each axis, and the calibration of the finest level."""
    steps = pyramid["datasets"][0].get("coordinateTransformations", [])
    if "coordinateSystems" in pyramid:
        systems = {system["name"]: system["axes"] for system in pyramid["coordinateSystems"]}
        listed = systems[steps[0]["output"]["name"]]
    else:
        listed = pyramid.get("axes", "tczyx")
        steps = [*steps, *pyramid.get("coordinateTransformations", [])]
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in listed]
    scale, start = np.ones(len(axes)), np.zeros(len(axes))
    for step in (part for one in steps for part in one.get("transformations", [one])):
        factor = step.get("scale", 1)
        scale, start = scale * factor, start * factor + step.get("translation", 0)
    letters = "".join(map(_letter, axes))
    if "Y" not in letters or "X" not in letters:
        letters = letters[:-2] + "YX"
    units = (axis.get("unit") for axis in axes)
    return letters, dict(zip(letters, map(Ruler.of, scale, units, start), strict=True))


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    known = name if name in ("T", "C", "Z", "Y", "X") else "Q"
    return {"channel": "C", "time": "T"}.get(axis.get("type", ""), known)
