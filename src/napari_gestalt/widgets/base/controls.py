"""Small controls that several widgets use."""

from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import (
    CheckBox,
    ComboBox,
    Container,
    FloatSpinBox,
    Label,
    PushButton,
    SpinBox,
    Widget,
)
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QSizePolicy

from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.outputs import SourceLayer, is_picture
from napari_gestalt.widgets.base.wording import for_viewer


class LayerChoice(ComboBox):
    """Picks a layer of some kinds, and keeps it through renaming and reordering.

    With `none`, the text for choosing no layer, the choice is optional. An `eager` choice takes
    a suitable layer as soon as there is one, until the user has picked for themselves. A function
    says which layers are suitable.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        *kinds: type[Layer],
        none: str | None = None,
        eager: bool | Callable[[Layer], bool] = True,
        **options: Any,
    ) -> None:
        self._viewer, self._kinds, self._none, self._eager = viewer, kinds, none, eager
        self._resetting = False
        super().__init__(choices=self._choices, **options)
        self.changed.connect(self._picked)

    def _layers(self) -> list[Layer]:
        return [
            layer
            for layer in reversed(self._viewer.layers)
            if isinstance(layer, self._kinds) and not is_picture(layer)
        ]

    def _choices(self, _: Any) -> list[tuple[str, Layer | None]]:
        empty = [(f"({self._none})", None)] if self._none else []
        return [*empty, *((layer.name, layer) for layer in self._layers())]

    def _picked(self) -> None:
        if not self._resetting and self.value is None:
            self._eager = False

    def reset_choices(self, *_: Any) -> None:
        """Follow the layer list."""
        before, layers = self.value, self._layers()
        self._resetting = True
        with self.changed.blocked():
            super().reset_choices()
            if before in layers:
                self.value = before
            elif suitable := [layer for layer in layers if self._suits(layer)]:
                self.value = min(suitable, key=self._preference)
        if self.value is not before:
            self.changed.emit(self.value)
        self._resetting = False

    def _suits(self, layer: Layer) -> bool:
        return self._eager(layer) if callable(self._eager) else self._eager

    def _preference(self, layer: Layer) -> tuple[bool, bool]:
        return not isinstance(layer, self._kinds[0]), layer not in self._viewer.layers.selection


def keep_image_with(objects: LayerChoice, image: LayerChoice) -> None:
    """Turn to the image that a widget found the objects in, whenever that is another one."""
    family = None

    def follow() -> None:
        nonlocal family
        before, layer = family, objects.value
        family = None if layer is None else SourceLayer.of(layer).family
        if family != before and image.value is not None:
            own = (one for one in image.choices if one is not None and one.unique_id == family)
            image.value = next(own, image.value)

    objects.changed.connect(follow)
    follow()


class Text(Label):
    """A wrapped paragraph. Names of layers and files in it are never read as markup."""

    def __init__(self, value: str = "", dim: bool = False) -> None:
        super().__init__(value=value)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.native.setWordWrap(True)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if dim:
            self.native.setStyleSheet("color: #808893")


class Remark(Text):
    """A paragraph that is out of sight while it is empty. A `warning` stands out."""

    def __init__(self, warning: bool = False) -> None:
        super().__init__()
        self.visible = False
        if warning:
            self.native.setStyleSheet(
                "color: #d98e04; border: 1px solid #d98e04; border-radius: 3px; padding: 4px"
            )

    def tell(self, text: str) -> None:
        """Show this, in the viewer's words."""
        self.value, self.visible = for_viewer(text), bool(text)


class Fold(Container):
    """A heading that opens and closes what is under it. It starts closed."""

    def __init__(self, title: str, content: Container) -> None:
        self._title, self._content = title, content
        self.heading = button("", "Settings that are seldom needed.", self.toggle)
        self.heading.native.setStyleSheet(
            "QPushButton {background: transparent; border: none; text-align: left; padding-left: 0}"
        )
        super().__init__(widgets=[self.heading, content], labels=False)
        self.margins = (0, 0, 0, 0)
        self.is_open = True
        self.toggle()

    def toggle(self) -> None:
        """Open it, or close it."""
        self._content.visible = self.is_open = not self.is_open
        self.retitle(self._title)

    def retitle(self, title: str) -> None:
        """Change the heading."""
        self._title = title
        self.heading.text = f"{'▾' if self.is_open else '▸'} {title}"


def objects_choice(viewer: ViewerModel, label: str, tooltip: str) -> LayerChoice:
    """Picks a Labels or a Shapes layer."""
    return LayerChoice(viewer, Labels, Shapes, label=label, tooltip=tooltip)


def image_choice(viewer: ViewerModel, tooltip: str) -> LayerChoice:
    """Picks the image under some objects, or none."""
    return LayerChoice(viewer, Image, none="shapes only", label="Image", tooltip=tooltip)


def area_choice() -> ComboBox:
    """Picks how much of a layer to work on."""
    return ComboBox(
        choices=[(area.value, area) for area in Area],
        label="Work on",
        tooltip="Stacks go plane by plane. Use the visible area to try things on a large image.",
    )


def automatic_number(highest: int, label: str, tooltip: str, suffix: str = "") -> FloatSpinBox:
    """A whole number, whose 0 reads "automatic". magicgui's SpinBox cannot show a word."""
    box = FloatSpinBox(max=highest, step=1, label=label, tooltip=tooltip)
    box.native.setDecimals(0)
    box.native.setSpecialValueText("automatic")
    box.native.setSuffix(suffix)
    return box


def seed_box(result: str) -> SpinBox:
    """The seed of the random numbers behind `result`."""
    return SpinBox(max=2**31 - 1, label="Seed", tooltip=f"The same seed gives the same {result}.")


def ribs_box() -> CheckBox:
    """Whether to draw the symmetry of each outline."""
    return CheckBox(
        text="Show ribs and medial axes",
        tooltip="Ribs join the points of an outline that face each other.",
    )


def overlaps_box() -> CheckBox:
    """Whether objects may share pixels."""
    return CheckBox(
        text="Objects may overlap",
        tooltip="For piles of cells, and worms that cross. The outlines show each object whole.",
    )


def button(text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
    """A button that calls `action`."""
    made = PushButton(text=text, tooltip=tooltip)
    made.clicked.connect(lambda: action())
    return made


def column(*widgets: Widget, labels: bool = False) -> Container:
    """Widgets from top to bottom, with no margin of their own."""
    made: Container = Container(labels=labels)
    made.extend(widgets)  # Unlike the constructor, this gives the labels one width.
    made.margins = (0, 0, 0, 0)
    return made


def row(*widgets: Widget, **options: Any) -> Container:
    """Widgets from left to right, with no margin of their own."""
    made = Container(widgets=widgets, layout="horizontal", labels=False, **options)
    made.margins = (0, 0, 0, 0)
    return made


def form(widgets: Sequence[Widget]) -> Container:
    """Labelled controls, whose menus shrink with the dock and not the other way round."""
    made = column(*widgets, labels=True)
    made.native.setStyleSheet("QLabel {min-width: 5em}")
    for menu in made.native.findChildren(QComboBox):
        menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        menu.setMinimumContentsLength(8)
    return made
