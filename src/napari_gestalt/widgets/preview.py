"""The learning widget's loop: preview a model, correct the result, and add it to the examples."""

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.editing.examples import extend_labels, extend_outlines
from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.channel_choice import ChannelChoice, reads_several
from napari_gestalt.widgets.base.controls import LayerChoice, Remark, button
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.layers import labels_layer, outlines_layer
from napari_gestalt.widgets.base.outputs import Output, SourceLayer
from napari_gestalt.widgets.base.segmentation import reading_in_words, segment_area
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation


class Preview:
    """The two buttons of the loop, and what they do."""

    _model: Model

    def __init__(
        self, tool: Tool, examples: LayerChoice, image: LayerChoice, channels: ChannelChoice
    ) -> None:
        self._channels = channels
        self.reading, self.warning = Remark(), Remark(warning=True)
        self._tool, self._examples, self._image = tool, examples, image
        self.button = button(
            "Preview here", "Segment the visible area.", lambda: tool.attempt(self.run)
        )
        self.keep_button = button(
            "Add the preview to the examples",
            "Correct the preview with the brush first. Your own layer stays as it is.",
            lambda: tool.attempt(self.keep),
        )
        self.keep_button.visible = False

    def offer(self, model: Model) -> None:
        """Use this model from now on."""
        self._model = model
        self.button.enabled = model.reads_images
        self.reading.tell("")
        self.warning.tell("")

    def run(self, said: str = "") -> None:
        """Segment the visible area. `said` is put before the message."""
        tool, model = self._tool, self._model
        if self._image.value is None:
            raise InputError("Choose the image to preview on.")
        # A model that has just learned from one ticked channel is tried on that one.
        image = self._channels.pixels(reads_several(model) or len(self._channels.ticked) == 1)
        grid = image.grid.limited(tool.viewer, Area.VISIBLE).grown(model.reach)

        def work(progress: Progress) -> tuple[Output, Segmentation]:
            result = segment_area(image, grid, model, progress)
            return labels_layer("preview", grid, result.labels), result

        def show(outcome: tuple[Output, Segmentation]) -> str:
            results, result = tool.results(image.source), outcome[1]
            layer = results.add(outcome[0])
            results.hide_others(but=self._examples.value)
            layer.visible = self.keep_button.visible = True
            tool.viewer.layers.selection.active = layer
            self.reading.tell(reading_in_words(result, image))
            self.warning.tell(result.warning)
            return (
                f"{said} The preview has {counted(len(result.table['label']), 'object')}.".lstrip()
            )

        tool.start(work, show)

    def keep(self) -> None:
        """Join the examples and the preview in a new layer, which becomes the examples."""
        tool, image, examples = self._tool, self._image.value, self._examples.value
        layer = None if image is None else tool.results(SourceLayer.of(image)).layer("preview")
        if layer is None or examples is None:
            raise InputError("Choose the examples and their image, and preview first.")
        results = tool.results(SourceLayer.of(image))
        own, preview = Pair(tool.viewer, examples, image), Pair(tool.viewer, layer, image)
        grid = own.grid.joined(preview.grid)

        def work(progress: Progress) -> tuple[Output, int]:
            more = preview.objects.labels(grid, progress)
            if not own.may_overlap:
                joined, ids = extend_labels(own.objects.labels(grid, progress), more)
                return labels_layer("examples", grid, joined), len(ids)
            earlier = own.objects.outlines(grid, progress)
            outlines = extend_outlines(earlier, more)
            table = {"label": np.array([outline.label for outline in outlines])}
            layer = outlines_layer("examples", grid, outlines, table=table)
            return layer, len(outlines) - len(earlier)

        def show(outcome: tuple[Output, int]) -> str:
            joined = self._examples.value = results.add(outcome[0])
            layer.visible = examples.visible = self.keep_button.visible = False
            joined.visible = True
            tool.viewer.layers.selection.active = joined
            return (
                f"Added {counted(outcome[1], 'object')}. Correct them if need be, and learn again."
            )

        tool.start(work, show)
