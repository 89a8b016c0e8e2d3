"""Keeping a result's own image on view, where several images lie in the same place."""

from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_gestalt.widgets.base.channels import channels_of
from napari_gestalt.widgets.base.outputs import SourceLayer, own_images, set_visible


def covers_of(viewer: ViewerModel, layer: Layer) -> list[Image]:
    """The opaque images that lie over a layer, as one that is opened later does."""
    return [
        image
        for image in _in_place_of(viewer, layer)
        if image.visible
        and viewer.layers.index(image) > viewer.layers.index(layer)
        and (image.opacity == 1 and image.blending != "additive")
    ]


def uncover_image(viewer: ViewerModel, source: SourceLayer) -> None:
    """Show the image that results come from. Those in its way are hidden, with their results."""
    image = next((one for one in own_images(viewer) if one.unique_id == source.family), None)
    if image is None:
        return
    own = _with_channels(viewer, [image])
    was_hidden = not any(one.visible for one in own)
    in_the_way = _with_channels(viewer, covers_of(viewer, image)) - own
    # An image that comes into view covers those below it, but not their results.
    others = set(_in_place_of(viewer, image)) - own if was_hidden else in_the_way
    families = {one.unique_id for one in others}
    for layer in viewer.layers:
        if layer in own:
            set_visible(layer, layer.visible or was_hidden)
        elif layer in in_the_way or (
            layer not in others and SourceLayer.of(layer).family in families
        ):
            set_visible(layer, False)


def _in_place_of(viewer: ViewerModel, layer: Layer) -> list[Image]:
    low, high = layer.extent.world[:, -2:]
    return [
        image
        for image in own_images(viewer)
        if (image.extent.world[0, -2:] < high).all() and (image.extent.world[1, -2:] > low).all()
    ]


def _with_channels(viewer: ViewerModel, images: list[Image]) -> set[Image]:
    return {one.layer for image in images for one in channels_of(viewer, image) if one.related}
