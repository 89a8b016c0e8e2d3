"""Examples that are already labelled, in a Labels or a Shapes layer."""

from enum import Enum
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox
from napari.layers import Labels, Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.widgets.base.channel_choice import ChannelChoice
from napari_gestalt.widgets.base.controls import LayerChoice, button, keep_image_with
from napari_gestalt.widgets.base.inputs import DrawnShapes, Pair, Pixels, objects_of
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.layers import CYAN
from napari_gestalt.widgets.base.outputs import role_of
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_objects
from napari_gestalt.widgets.base.training import training
from napari_gestalt.wording import counted
from napari_gestalt.workflows.entries import labels_on


class Coverage(Enum):
    """Where unlabelled pixels are known to be background."""

    SOME = "some of the objects"
    REGION = "every object in a region"
    ALL = "every object"


class FromLayers:
    """The controls that choose such a layer, and add it to the training set."""

    def __init__(
        self, tool: Tool, image: LayerChoice, channels: ChannelChoice, stack: StackChoice
    ) -> None:
        self._tool, self._image, self._channels, self._stack = tool, image, channels, stack
        self.objects = LayerChoice(
            tool.viewer,
            Labels,
            Shapes,
            none="none",
            eager=lambda layer: layer.visible and role_of(layer) is None,
            label="Labels",
            tooltip="Objects that you have labelled before, if any.",
        )
        self.coverage = ComboBox(
            choices=[(coverage.value, coverage) for coverage in Coverage],
            label="I labelled",
            tooltip="What is unlabelled counts as background only where you labelled every object.",
        )
        keep_image_with(self.objects, image)
        self.region = LayerChoice(
            tool.viewer,
            Shapes,
            Labels,
            none="choose a layer",
            eager=False,
            label="Region",
            tooltip="Rectangles or paint over the parts that are fully labelled.",
        )
        self.region_button = button(
            "Draw the region", "Drag a rectangle.", lambda: tool.start(lambda _: None, self._draw)
        )
        self.add_button = button(
            "Add them to the examples", "Learn does this too.", lambda: tool.attempt(self.add)
        )
        self.controls = [
            self.objects,
            self.coverage,
            self.region,
            self.region_button,
            self.add_button,
        ]

    @property
    def _by_region(self) -> bool:
        return self.coverage.value is Coverage.REGION and self._image.value is not None

    def obstacle(self) -> str:
        """Why the chosen layer cannot be learned from."""
        if (reason := lacks_objects(self.objects.value)) or not self._by_region:
            return reason
        if self.region.value in (None, self.objects.value):
            return "Draw the region, or choose a layer that marks it."
        return lacks_objects(self.region.value)

    def refresh(self) -> None:
        """Show what applies."""
        paired = None not in (self.objects.value, self._image.value)
        self.objects.visible = any(
            one and role_of(one) != "preview" for one in self.objects.choices
        )
        self.coverage.visible = self.add_button.visible = paired
        self.add_button.enabled = paired and not self.obstacle()
        self.region.visible = self.region_button.visible = paired and self._by_region

    def shapes_alone(self) -> Work[list[Any]]:
        """The work of reading the labels, where there is no image."""
        pair = Pair(self._tool.viewer, self.objects.value, None, volume=self._stack.is_volume)
        return lambda progress: [labels for labels, *_ in _examples(pair, None, progress)]

    def add(self) -> None:
        """Add the layer's objects to those that the image already has."""
        viewer, layer, image = self._tool.viewer, self.objects.value, self._image.value
        pixels, examples = self._channels.pixels_to_learn()[0], training.examples
        pair = Pair(viewer, layer, image, pixels=pixels, volume=self._stack.is_volume)
        region = objects_of(viewer, self.region.value, image) if self._by_region else None
        complete = self.coverage.value is Coverage.ALL

        def work(progress: Progress) -> int:
            given = _examples(pair, region, progress)
            for labels, picture, known in given:
                assert picture is not None
                ids = labels_on(picture, labels)
                where = (ids > 0).reshape(-1, *picture.shape).any(axis=0) | known | complete
                examples.confirm(picture, ids, where, name=pixels.source.file or pixels.name)
            return len(given)

        def finish(images: int) -> str:
            self.objects.value, layer.visible = None, role_of(layer) == "preview"
            training.changed.emit(self)
            return f"Added the objects of '{layer.name}', in {counted(images, 'image')}."

        self._tool.start(work, finish)

    def _draw(self, _: None) -> str:
        """Hand the user the rectangle tool, in the region's layer."""
        if not isinstance(self.region.value, Shapes) or self.region.value is self.objects.value:
            self.region.value = self._tool.new_layer(
                Shapes, "region", self._image.value, edge_color=CYAN, face_color="transparent"
            )
        self._tool.hand_over(self.region.value, "add_rectangle")
        return "Drag a rectangle over each area in which you labelled every object."


def _examples(
    pair: Pair, region: Pixels | DrawnShapes | None, progress: Progress
) -> list[tuple[Any, Image | None, Any]]:
    """The labels, image and region of each plane that has labels. The rest is not read."""
    if pair.volume and isinstance(volume := pair.read(progress), Image) and volume.pixels.any():
        known = region is not None and region.labels(pair.grid, progress) > 0
        return [(volume, pair.picture(progress), known)]
    found: list[tuple[Any, Image | None, Any]] = []
    for plane in pair.grid.planes():
        drawn = isinstance(pair.objects, DrawnShapes)
        objects = (pair.objects.outlines if drawn else pair.objects.labels)(plane, progress)
        if objects if isinstance(objects, list) else objects.any():
            marked = None if region is None else region.labels(plane, progress)
            inside = marked is not None and marked.reshape(-1, *plane.shape).any(axis=0)
            picture = None if pair.image is None else pair.image.picture(plane, progress)
            found.append((objects, picture, inside))
    if not found:
        raise InputError(f"'{pair.name}' has no objects here. Label a few first.")
    if region is not None and not any(np.any(known) for *_, known in found):
        raise InputError(f"The region '{region.name}' covers no part of a plane with labels.")
    return found
