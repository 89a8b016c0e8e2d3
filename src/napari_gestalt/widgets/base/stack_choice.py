"""Asking whether a stack is a volume or a series."""

from enum import Enum

from magicgui.widgets import ComboBox, Container
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_gestalt.widgets.base.controls import Remark
from napari_gestalt.widgets.base.grid import Area, Grid
from napari_gestalt.widgets.base.stacks import IMPLIED_SLICES, depth_axis

QUESTION = "Is this a z-stack? Its file does not say. For objects in 3D, choose 'a volume'."


class Stack(Enum):
    """What the planes of a stack are."""

    SERIES = "a series: each plane by itself"
    VOLUME = "a volume: objects in 3D"


class StackChoice(Container):
    """Shown for a stack that may be a volume. It asks where the layer does not say."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.menu = ComboBox(
            choices=[(stack.value, stack) for stack in Stack],
            tooltip="In a volume, each object is one through all its slices.",
        )
        self.question = Remark(warning=True)
        super().__init__(widgets=[self.menu, self.question], labels=False, label="Stack")
        self.margins = (0, 0, 0, 0)
        self._viewer, self._offered = viewer, False
        self._followed: tuple[object, ...] = ()
        self.menu.changed.connect(lambda: self.question.tell(""))

    @property
    def is_volume(self) -> bool:
        """Whether the objects are wanted in 3D."""
        return self._offered and self.menu.value is Stack.VOLUME

    def follow(self, *layers: Layer | None, area: Area = Area.ALL) -> None:
        """Offer the choice for the layers that are worked on. An answer holds until they change."""
        given = [layer for layer in layers if layer is not None]
        self._offered = bool(given) and area is Area.ALL and all(map(self._may_be_volume, given))
        self.visible = self._offered
        followed = tuple((layer.unique_id, tuple(layer.axis_labels)) for layer in given)
        if followed != self._followed:
            self._followed, known = followed, say_volume(given)
            with self.menu.changed.blocked():
                self.menu.value = Stack.VOLUME if known else Stack.SERIES
            self.question.tell("" if known else QUESTION)

    def _may_be_volume(self, layer: Layer) -> bool:
        # A menu may still hold a layer that is being removed.
        if not (isinstance(layer, Image | Labels) and 2 < layer.ndim <= self._viewer.dims.ndim):
            return False
        return layer in self._viewer.layers and depth_axis(Grid.of(self._viewer, layer)) is not None


def say_volume(layers: list[Layer]) -> bool:
    """Results take their axes' names from their image, so it is the one that can be in doubt."""
    named = any(name.lower() == "z" for layer in layers for name in layer.axis_labels)
    return named and not any(layer.metadata.get(IMPLIED_SLICES) for layer in layers)
