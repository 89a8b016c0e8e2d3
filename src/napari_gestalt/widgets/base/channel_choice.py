"""The control that picks which of an image's channels a model is given."""

from magicgui.widgets import Container, PushButton
from napari.components import ViewerModel
from qtpy.QtWidgets import QCheckBox, QMenu, QSizePolicy, QWidgetAction

from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.channels import Channel, ChannelPixels, channels_of
from napari_gestalt.widgets.base.controls import LayerChoice
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.workflows.model import Model

TOOLTIP = "Tick the channels to use. Of several colours, a model of one channel takes the best."


def reads_several(model: Model | str) -> bool:
    """Whether a model takes more than one channel at once. No built-in one does."""
    return isinstance(model, Model) and len(model.segmenter.channels if model.segmenter else ()) > 1


class ChannelChoice(Container):
    """A menu with a box to tick for each channel. It is in sight only where there is a choice."""

    def __init__(self, viewer: ViewerModel, image: LayerChoice) -> None:
        self.button = PushButton(tooltip=TOOLTIP)
        super().__init__(widgets=[self.button], labels=False, label="Channels")
        self.margins = (0, 0, 0, 0)
        self._viewer, self._image, self._several = viewer, image, False
        self._offered: list[Channel] = []
        self.boxes: list[QCheckBox] = []
        self._menu = QMenu(self.native)
        self._menu.setStyleSheet("QMenu {menu-scrollable: 1} QCheckBox {padding: 4px 8px}")
        self.button.native.setMenu(self._menu)
        self.button.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def ticked(self) -> list[Channel]:
        """The channels whose boxes are ticked."""
        return [one for one, box in zip(self._offered, self.boxes, strict=True) if box.isChecked()]

    def follow(self, several: bool) -> None:
        """Offer the chosen image's channels, for a model that reads `several` of them or one."""
        layer, self._several = self._image.value, several
        offered = channels_of(self._viewer, layer) if layer in self._viewer.layers else []
        if offered != self._offered:
            self._offer(offered)
        self.visible = len(offered) > 1 and (several or layer.rgb)
        self._describe()

    def pixels(self, several: bool | None = None) -> Pixels:
        """The image with the ticked channels. A model of one is given the chosen layer."""
        layer = self._image.value
        if not (layer.rgb or (self._several if several is None else several)):
            return Pixels(self._viewer, layer)
        return ChannelPixels(self._viewer, layer, self._some())

    def pixels_to_measure(self, ticked_only: bool = False) -> Pixels:
        """All the channels of the image's file, or the ticked ones."""
        layer = self._image.value
        chosen = self._some() if ticked_only else [one for one in self._offered if one.related]
        if (len(chosen) == 1 and not ticked_only) or len(self._offered) == 1:
            return Pixels(self._viewer, layer)
        return ChannelPixels(self._viewer, layer, chosen)

    def pixels_to_learn(self) -> tuple[Pixels, list[int] | None]:
        """All the image's channels, and which are ticked, so that a model can record them."""
        ticked = self._some()
        given = [one for one in self._offered if one.related or one in ticked]
        chosen = None if given == ticked else [given.index(one) for one in ticked]
        return ChannelPixels(self._viewer, self._image.value, given), chosen

    def _some(self) -> list[Channel]:
        if not (ticked := self.ticked):
            raise InputError("Tick at least one channel under Channels.")
        return ticked

    def _offer(self, offered: list[Channel]) -> None:
        """A channel keeps its tick through renaming, and while other layers come and go."""
        pairs = zip(self._offered, self.boxes, strict=True)
        before = {(one.layer, one.part, one.related): box.isChecked() for one, box in pairs}
        own = {(one.layer, one.part, True) for one in offered if one.related}
        before = before if own <= before.keys() else {}
        self._menu.clear()
        self._offered, self.boxes = offered, []
        for one in offered:
            box, action = QCheckBox(one.name.replace("&", "&&")), QWidgetAction(self._menu)
            box.setToolTip("Use this channel.")
            box.setChecked(before.get((one.layer, one.part, one.related), one.related))
            box.toggled.connect(lambda _: self._describe())
            action.setDefaultWidget(box)
            self._menu.addAction(action)
            self.boxes.append(box)

    def _describe(self) -> None:
        names = [one.name.replace("&", "&&") for one in self.ticked]
        if not self._several and len(names) == len(self._offered):
            self.button.text = "automatic"
        else:
            self.button.text = (
                f"{len(names)} channels" if len(names) > 3 else ", ".join(names) or "none"
            )
