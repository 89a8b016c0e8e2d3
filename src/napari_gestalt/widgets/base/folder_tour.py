"""Going through the images of a folder, from the one that a model is least sure of."""

from collections.abc import Callable
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import Container, show_file_dialog
from napari.layers import Image, Layer

from napari_gestalt.widgets.base.channel_choice import reads_several
from napari_gestalt.widgets.base.channels import CHANNEL
from napari_gestalt.widgets.base.controls import LayerChoice, Remark, button, row
from napari_gestalt.widgets.base.outputs import SourceLayer, set_visible
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.tour import Doubt, rank_images

NAPARIS_OWN = (".png", ".jpg", ".jpeg")


class FolderTour(Container):
    """Ranks a folder with `model()`, then puts each image in turn in `image` and calls `then`."""

    def __init__(
        self,
        tool: Tool,
        image: LayerChoice,
        model: Callable[[], Model | str | None],
        then: Callable[[], None],
    ) -> None:
        self._tool, self._image, self._model, self._then = tool, image, model, then
        self.ranked: list[Doubt] = []
        self._position = -1
        self._opened: list[Layer] = []
        self.button = button(
            "Go through a folder…",
            "Open its images in turn, the most doubtful first.",
            lambda: tool.attempt(self._rank),
        )
        self.back = button("◀", "The image before.", lambda: tool.attempt(lambda: self.step(-1)))
        self.forth = button(
            "Next image ▶",
            "This one is closed. Layers that you edited are kept.",
            lambda: tool.attempt(lambda: self.step(1)),
        )
        self.back.max_width, self.note = 40, Remark()
        super().__init__(widgets=[row(self.button, self.back, self.forth), self.note], labels=False)
        self.margins = (0, 0, 0, 0)
        self.back.visible = self.forth.visible = False

    @property
    def _channel(self) -> int | None:
        """The chosen layer's number among its file's channels."""
        layer = self._image.value
        return layer.metadata[CHANNEL][1] if layer and CHANNEL in layer.metadata else None

    def _rank(self) -> None:
        folder = show_file_dialog(FileDialogMode.EXISTING_DIRECTORY, "A folder of images")
        if not folder:
            return
        choice = self._model()
        channel = None if choice and reads_several(choice) else self._channel

        def finish(ranked: list[Doubt]) -> str:
            self.ranked, self._position = ranked, -1
            self.button.text = "Folder…"
            self.back.visible = self.forth.visible = True
            self._tool.afterwards(lambda: self.step(1))
            return f"Ranked {counted(len(ranked), 'image')}."

        self._tool.start(
            lambda progress: rank_images(
                Path(folder), as_model(choice), channel=channel, progress=progress
            ),
            finish,
        )

    def step(self, by: int) -> None:
        """Open the next image, or the one before."""
        self._position += by
        doubt = self.ranked[self._position]
        path = Path(doubt.path)
        self.back.enabled = self._position > 0
        self.forth.enabled = self._position < len(self.ranked) - 1
        where = f"Image {self._position + 1:,} of {len(self.ranked):,}"
        self.note.tell(f"{where}: {path.name}. {doubt.note}".rstrip())
        self.open(path)

    def open(self, path: Path) -> None:
        """Work on a file, in place of the one that was opened here before."""
        viewer, channel = self._tool.viewer, self._channel
        plugin = "napari" if path.suffix.lower() in NAPARIS_OWN else "napari-gestalt"
        with viewer.layers.batched_update():  # napari collects all garbage after each removal.
            for layer in self._opened:
                if layer in viewer.layers:
                    self._tool.results(SourceLayer.of(layer)).remove_family()
                    viewer.layers.remove(layer)
        for layer in viewer.layers:
            set_visible(layer, False)
        opened = viewer.open(path, plugin=plugin)
        self._opened = images = [layer for layer in opened if isinstance(layer, Image)]
        if images:
            alike = (one for one in images if one.metadata.get(CHANNEL, (0, None))[1] == channel)
            self._image.value = next(alike, images[0])
            viewer.reset_view()
            self._then()
