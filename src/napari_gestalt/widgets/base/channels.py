"""One image of several channels from napari's three forms: layers, RGB, or a channel slider."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_gestalt.compute import Progress
from napari_gestalt.image import Image as NamedImage
from napari_gestalt.image import as_image
from napari_gestalt.surfaces.channels import COLOURS
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.widgets.base.outputs import own_images

CHANNEL = "channel of the file"
"""The key, in a layer's metadata, of: an id of the opened image, the channel's number, its name."""


class Channel(NamedTuple):
    """A whole layer, or its colour or slider position `part`.

    It is `related` if it is known to show the same scene as the layer that the user chose.
    """

    name: str
    layer: Image
    part: int | None = None
    related: bool = True


def channels_of(viewer: ViewerModel, layer: Image) -> list[Channel]:
    """The channels that could be read together with a layer, in their file's order."""
    if layer.rgb:
        return [Channel(name, layer, part) for part, name in enumerate(COLOURS)]
    grid = Grid.of(viewer, layer)
    if grid.channels.sum() == 1 and (count := int(grid.size[:-2][grid.channels][0])) > 1:
        return [Channel(str(part), layer, part) for part in range(count)]
    alike = [
        other
        for other in reversed(own_images(viewer))
        if not other.rgb and np.array_equal(other.level_shapes[0], layer.level_shapes[0])
    ]
    if CHANNEL not in layer.metadata:
        return [Channel(other.name, other, None, _same_file(layer, other)) for other in alike]
    # A duplicate of a layer has its metadata too. The chosen layer counts, and else the lowest.
    marked = {
        one.metadata[CHANNEL]: one for one in [*alike[::-1], layer] if CHANNEL in one.metadata
    }
    own = sorted(mark for mark in marked if mark[0] == layer.metadata[CHANNEL][0])
    return [Channel(mark[2], marked[mark]) for mark in own]


def _same_file(layer: Image, other: Image) -> bool:
    """Whether another plugin's reader made both layers from one image."""
    if other is layer:
        return True
    same_source = (other.source.path, other.source.sample) == (
        layer.source.path,
        layer.source.sample,
    )
    return (
        same_source
        and bool(layer.source.path or layer.source.sample)
        # Ours marks all channels, so its unmarked layers are a file's separate images.
        and layer.source.reader_plugin != "napari-gestalt"
        # napari numbers the name of a layer that is opened again.
        and not _is_copy(layer.name, other.name)
        and np.array_equal([layer.scale, layer.translate], [other.scale, other.translate])
    )


def _is_copy(name: str, other: str) -> bool:
    return name.split(" [")[0].removesuffix(" copy") == other.split(" [")[0].removesuffix(" copy")


class ChannelPixels(Pixels):
    """Some of `channels_of` a layer, which are read as one image on that layer's grid."""

    def __init__(self, viewer: ViewerModel, layer: Image, channels: Sequence[Channel]) -> None:
        super().__init__(viewer, layer)
        self._rgb, self._names = layer.rgb, tuple(channel.name for channel in channels)
        self._parts = [(Pixels(viewer, channel.layer), channel.part) for channel in channels]

    def image(self, grid: Grid, progress: Progress) -> NamedImage:
        if self._rgb:
            colours = super().image(grid, progress)
            if self._names == COLOURS:
                return colours
            images = [as_image(colours, part) for _, part in self._parts]
        else:
            images = [
                pixels.image(grid if part is None else grid.in_channel(part), progress)
                for pixels, part in self._parts
            ]
        if len(images) == 1:
            return replace(images[0], channels=self._names)
        values = np.stack([image.pixels for image in images], axis=-1)
        return replace(images[0], pixels=values, channels=self._names)
