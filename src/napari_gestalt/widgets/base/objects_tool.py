"""The frame of the widgets that apply a model to objects which are already labelled."""

from napari.components import ViewerModel

from napari_gestalt.widgets.base.channel_choice import ChannelChoice, reads_several
from napari_gestalt.widgets.base.controls import (
    area_choice,
    image_choice,
    keep_image_with,
    objects_choice,
)
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_objects


class ObjectsTool(Tool):
    """Has the menus for objects, their image, a model and an area. Its arguments word them."""

    def __init__(self, viewer: ViewerModel, label: str, objects_tip: str, image_tip: str) -> None:
        super().__init__(viewer)
        self.objects = objects_choice(self.viewer, label, objects_tip)
        self.image = image_choice(self.viewer, image_tip)
        self.channels = ChannelChoice(self.viewer, self.image)
        self.model = ModelChoice()
        self.area, self.stack = area_choice(), StackChoice(self.viewer)
        keep_image_with(self.objects, self.image)
        self.objects.changed.connect(self._recall_model)
        self._recall_model()

    def obstacle(self) -> str:
        return lacks_objects(self.objects.value) or self.model.cannot_read(self.image.value)

    def refresh(self) -> None:
        super().refresh()
        self.channels.follow(reads_several(self.model.chosen))
        self.stack.follow(self.objects.value, self.image.value, area=self.area.value)

    def pair(self) -> Pair:
        """What the menus say to work on."""
        image = self.image.value
        pixels = None if image is None else self.channels.pixels()
        objects, area = self.objects.value, self.area.value
        return Pair(self.viewer, objects, image, area, pixels, self.stack.is_volume)

    def _recall_model(self) -> None:
        """Objects that a widget found go with the model that it used."""
        if self.objects.value is not None:
            self.model.recall(SourceLayer.of(self.objects.value))
