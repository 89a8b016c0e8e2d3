"""The models that every widget and the console share."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, PushButton, show_file_dialog
from napari.layers import Layer
from psygnal import Signal
from psygnal.containers import EventedDict

from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.workflows.model import BUILTIN_MODELS, Model, load

shelf: EventedDict[str, Model] = EventedDict(basetype=Model)
"""Learned and opened models by name. The console knows it as `gestalt_models`."""

_last_used: dict[Hashable, str] = {}
"""The model last run on each family of layers, until a new model becomes everyone's choice."""

shelf.events.added.connect(lambda: _last_used.clear())
shelf.events.changed.connect(lambda: _last_used.clear())

BUILT_IN = "built-in: "
FILTER = "Gestalt model (*.json)"


def last_used(source: SourceLayer) -> Model | str | None:
    """The model that was last run on a layer or its results."""
    name = _last_used.get(source.family)
    return _named(name) if name and (name in shelf or name.startswith(BUILT_IN)) else None


def _named(name: str) -> Model | str:
    return shelf[name] if name in shelf else name.removeprefix(BUILT_IN)


def save_model(model: Model) -> str:
    """Ask for a file and save a model there. Returns what to tell the user."""
    name = show_file_dialog(FileDialogMode.OPTIONAL_FILE, "Save the model", "model.json", FILTER)
    if not name:
        return ""
    model.save(name)
    return f"Saved {Path(name).name}."


class ModelChoice(Container):
    """Picks a built-in or shelved model, and turns to each one that is newly shelved."""

    failed = Signal(str)

    def __init__(self, builtin: Sequence[str] = BUILTIN_MODELS) -> None:
        self._builtin = builtin
        self.menu = ComboBox(choices=self._choices, tooltip="What the objects look like.")
        self.opener = PushButton(text="Open…", tooltip="Open a saved model.")
        super().__init__(
            widgets=[self.menu, self.opener], layout="horizontal", labels=False, label="Model"
        )
        self.margins = (0, 0, 0, 0)
        self.native.layout().setStretch(0, 1)
        self.menu.value = self._first_choice()
        self.opener.clicked.connect(self._open)
        shelf.events.added.connect(self._select)
        shelf.events.changed.connect(self._select)
        shelf.events.removed.connect(self.reset_choices)

    def _choices(self, _: Any) -> list[str]:
        return [BUILT_IN + name for name in self._builtin] + list(shelf)

    def _first_choice(self) -> str:
        return next(reversed(list(shelf)), BUILT_IN + self._builtin[0])

    @property
    def chosen(self) -> Model | str:
        """A shelved model, or the name of a built-in one for the job to load."""
        return _named(self.menu.value)

    def use_on(self, source: SourceLayer) -> Model | str:
        """The chosen model, noted as the one for this layer and its results."""
        _last_used[source.family] = self.menu.value
        return self.chosen

    def recall(self, source: SourceLayer) -> None:
        """Turn to the model that was last used on this layer or its results."""
        if _last_used.get(source.family) in self.menu.choices:
            self.menu.value = _last_used[source.family]

    def cannot_read(self, image: Layer | None) -> str:
        """The obstacle, if there is an image and the model is an old one that cannot read any."""
        chosen = self.chosen
        if image is None or isinstance(chosen, str) or chosen.reads_images:
            return ""
        return "An earlier version learned this model without images. Learn it again to use one."

    def detach(self) -> None:
        """Stop following the shelf."""
        shelf.events.added.disconnect(self._select)
        shelf.events.changed.disconnect(self._select)
        shelf.events.removed.disconnect(self.reset_choices)

    def _select(self, name: str) -> None:
        self.menu.reset_choices()
        self.menu.value = name
        self.changed.emit(self)

    def _open(self) -> None:
        if name := show_file_dialog(FileDialogMode.EXISTING_FILE, "Open a model", None, FILTER):
            try:
                shelf[Path(name).name] = load(name)
                self.menu.value = Path(name).name
            except (InputError, OSError) as error:
                self.failed.emit(str(error))


class StartChoice(ModelChoice):
    """Picks a model to go on learning from, or none. It changes only when the user changes it."""

    NONE = "automatic"

    def __init__(self) -> None:
        super().__init__()
        self.label = "Start from"
        self.menu.tooltip = (
            "By default, the model taught so far, or else the one that you corrected."
        )

    @property
    def start(self) -> Model | str | None:
        """What `learn` takes as `start`."""
        return None if self.menu.value == self.NONE else self.chosen

    def _choices(self, _: Any) -> list[str]:
        return [self.NONE, *super()._choices(_)]

    def _first_choice(self) -> str:
        return self.NONE

    def _select(self, name: str) -> None:
        self.menu.reset_choices()
