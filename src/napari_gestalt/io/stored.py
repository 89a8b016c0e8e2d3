"""From the axes and metadata that a file gives to an `Image`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.axes import guess_axes
from napari_gestalt.image.units import Ruler, spacing_of


def stored_image(
    pixels: Any,
    axes: str,
    rulers: Mapping[str, Ruler] | None = None,
    channels: Sequence[str] = (),
    coarser: Callable[[], list[Any]] = list,
) -> Image:
    """An image without the axes of length 1 that formats pad it with.

    `axes` has "?" for each that the file does not name. `coarser` opens the further levels of a
    pyramid, with the same axes.
    """
    if pixels.ndim < 2 or len(axes) != pixels.ndim:
        raise InputError(f"an array of shape {pixels.shape} is not an image.")
    named = list(zip(guess_axes(pixels.shape, axes), pixels.shape, strict=True))
    keep = tuple(slice(None) if size != 1 or axis in "YX" else 0 for axis, size in named)
    kept = "".join(axis for axis, size in named if size != 1 or axis in "YX")
    image = as_image(pixels[keep], axes=kept)
    if len(channels) == len(image.channels):
        names = (name or number for name, number in zip(channels, image.channels, strict=True))
        image = replace(image, channels=tuple(names))
    rulers = dict(rulers or {})
    if "Z" in kept and not (depth := rulers.get("Z", Ruler())).micrometres:
        rulers["Z"] = depth._replace(implied=True)
    return replace(
        image,
        spacing=spacing_of(rulers),
        rulers=rulers,
        coarser=lambda: [as_image(level[keep], axes=kept).pixels for level in coarser()],
    )


def only_scene(count: int, scene: int | None) -> int:
    """The number of the image to read among a file's `count`: the one chosen, or the only one."""
    if scene is None and count != 1:
        raise InputError(
            f"it holds {count} images. Choose one with `scene`, from 0 to {count - 1}; "
            "`list_images` names them."
        )
    return scene or 0
