"""Putting what `measure` is given on one grid: labels or outlines, and their image."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.contours import Outline, extract_contours
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.axes import is_colour
from napari_gestalt.io.outlines.base import distinct
from napari_gestalt.measuring.objects import Objects

Given = Image | list[Outline]

MOST_UNNAMED_CHANNELS = 8
"""So many unnamed planes under one plane of objects are channels. More are a series."""

WIDEST_RING = 500
"""In pixels. The time that rings take grows with the square of their width."""


def placed(
    objects: Any, related: dict[str, Any], image: Any, axes: str | None, solid: bool, planes: bool
) -> tuple[Objects, dict[str, Objects], Image]:
    """The objects, those of `related` that are given, and the image or a stand-in for it.

    A stack of labels holds volumes if the caller says that it is `solid`, or if a Z axis is
    calibrated; but never if `planes` are asked for.
    """
    solid = not planes and (solid or _has_volumes(image) or _has_volumes(objects))
    given = _as_given(objects, axes if image is None else None, solid)
    others = {name: _as_given(one, None, solid) for name, one in related.items() if one is not None}
    sets = [given, *others.values()]
    images = [] if image is None else [_picture_under(given, image, axes)]
    images += [one for one in sets if isinstance(one, Image)]
    if not images:
        grid = _grid_around([one for some in sets if isinstance(some, list) for one in some])
    else:
        grid = replace(images[0], spacing=next(filter(None, (i.spacing for i in images)), None))
    depth = 1
    if solid and grid.frames and isinstance(given, Image) and given.shape == grid.shape:
        stacks = (one for one in images if one.shape == grid.shape)
        named = max(stacks, key=lambda one: (_has_volumes(one), "Z" in one.axes))
        frames = named.frames
        if "Z" not in named.axes:
            frames = (*frames[:-1], ("Z", frames[-1][1]))
        grid = replace(grid, frames=frames, rulers={**grid.rulers, "Z": named.ruler("Z")})
        depth = dict(frames)["Z"]
    found = _on_grid(given, grid, depth)
    beside = {name: _on_grid(one, grid, found.depth, name) for name, one in others.items()}
    for name in beside.keys() - {"parents"}:
        if beside[name].depth != found.depth and len(beside[name].labels):
            raise InputError(
                f"The objects are volumes, but their {name} lie in planes and would be counted "
                "once in each slice. Give them in 3D too, or measure slice by slice (--planes)."
            )
    return found, beside, slices_last(grid) if found.depth > 1 else grid


def _has_volumes(image: Any) -> bool:
    image = getattr(image, "grid", image)  # A workflow's result has its axes there.
    return isinstance(image, Image) and image.has_volumes


def _as_given(objects: Any, axes: str | None, solid: bool) -> Given:
    """Outlines, or labels with named axes. `axes` may be their image's; `solid` implies a Z."""
    if hasattr(objects, "table"):  # A workflow's result.
        if objects.grid is not None:
            return replace(objects.grid, pixels=objects.labels.reshape(objects.grid.shape))
        return list(objects.contours)
    if isinstance(objects, str) or not (isinstance(objects, Iterable) or hasattr(objects, "shape")):
        raise InputError(
            f"Objects must be labels or a list of outlines, not {type(objects).__name__}."
        )
    if not hasattr(objects, "shape"):
        objects = list(objects)
        if all(isinstance(one, Outline) for one in objects):
            return objects
    if axes is not None:
        return as_image(objects, axes=axes.upper().replace("C", "").replace("S", ""))
    shape = tuple(getattr(objects, "shape", ()))
    if isinstance(objects, Image) or len(shape) < 3 or (is_colour(shape) and not solid):
        return as_image(objects)
    return as_image(objects, axes="Q" * (len(shape) - 3) + "QZ"[solid] + "YX")


def _picture_under(given: Given, image: Any, axes: str | None) -> Image:
    """The image. A bare array takes the labels' axes if it has their shape, or one axis more."""
    is_bare = not isinstance(image, Image)
    if axes is None and isinstance(given, Image) and is_bare:
        shape, sizes, own = tuple(np.shape(image)), given.sizes, given.axes
        fits = {
            (*sizes, *shape[-1:]): own + "CS"[is_colour(shape)],
            (*sizes[:-2], *shape[-3:-2], *sizes[-2:]): own[:-2] + "CYX",
            sizes: own,
        }
        if given.frames:
            axes = ({(*shape[:1], *sizes): "C" + own} | fits).get(shape)
        elif shape[:2] == sizes:
            axes = fits.get(shape)
    picture = as_image(image, axes=axes)
    is_flat = not (any(one.frame for one in given) if isinstance(given, list) else given.frames)
    return under_one_plane(picture) if is_flat and is_bare and axes is None else picture


def under_one_plane(image: Image) -> Image:
    """The image for objects that lie in one plane: a few unnamed planes are its channels."""
    few = image.axes == "QYX" and image.shape[0] <= MOST_UNNAMED_CHANNELS
    return as_image(image, axes="CYX") if few else image


def _on_grid(given: Given, grid: Image, depth: int, name: str = "labels") -> Objects:
    """The objects on an image, whose volumes have `depth` slices.

    A stack of labels on one plane holds objects that overlap. A plane of labels on a stack is
    measured in every frame.
    """
    count = math.prod(grid.shape[:-2])
    if isinstance(given, list):
        return Objects.of_outlines(_inside(given, grid), grid.shape)
    if given.shape[-2:] != grid.shape[-2:] or (
        given.frames and grid.frames and given.shape != grid.shape
    ):
        raise InputError(f"The {name} have the shape {given.shape}, but the image {grid.shape}.")
    if given.shape == grid.shape:
        if depth == 1:
            return Objects.of_labels(given)
        named = replace(given, frames=grid.frames)
        return Objects.of_volumes(slices_last(named), depth) or Objects.of_labels(given)
    if given.frames:
        sheets = Objects.of_labels(given).outlines
        return Objects.of_outlines(distinct(replace(one, frame=0) for one in sheets), grid.shape)
    outlines = extract_contours(given)
    everywhere = [replace(one, frame=frame) for frame in range(count) for one in outlines]
    return Objects.of_outlines(everywhere, grid.shape)


def _grid_around(outlines: list[Outline]) -> Image:
    """A blank image that holds outlines which come without one, and any rings around them."""
    points = np.concatenate([np.zeros((1, 2)), *(ring for one in outlines for ring in one.rings)])
    if not np.abs(points).max() < 1e8:
        raise InputError("To be measured, an outline must lie within 1e8 pixels of the origin.")
    last = max((one.frame for one in outlines), default=0)
    frames = (("Q", last + 1),) * (last > 0)
    sides = (int(side) + WIDEST_RING + 2 for side in (points[:, 0].max(), points[:, 1].max()))
    return Image(np.broadcast_to(False, (*dict(frames).values(), *sides)), frames=frames)


def slices_last(image: Image) -> Image:
    """The image with the slices of each volume next to each other."""
    at, last = image.axes.find("Z"), len(image.frames) - 1
    if at in (-1, last):
        return image
    order = [*range(at), *range(at + 1, last + 1), at, *range(last + 1, len(image.sizes))]
    pixels = image.masked().reshape(image.sizes).transpose(order).reshape(image.pixels.shape)
    frames = tuple(image.frames[axis] for axis in order[: last + 1])
    return replace(image, pixels=pixels, frames=frames, valid=None)


def _inside(outlines: list[Outline], grid: Image) -> list[Outline]:
    frames = math.prod(grid.shape[:-2])
    if frames == 1 and any(one.frame for one in outlines):
        return distinct(replace(one, frame=0) for one in outlines)
    for outline in outlines:
        if not 0 <= outline.frame < frames:
            raise InputError(
                f"Outline {outline.label} lies in frame {outline.frame}, outside the image of "
                f"shape {grid.shape}."
            )
    return outlines
