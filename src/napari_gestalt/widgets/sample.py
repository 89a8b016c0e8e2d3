"""Draw new shapes from a model."""

from collections.abc import Iterator

from magicgui.widgets import SpinBox
from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.controls import ribs_box, seed_box
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.layers import CYAN, YELLOW, rib_layers
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.plots import Gallery
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.model import as_model


class SampleWidget(Tool):
    """`Model.sample`, laid out beside the layers that are open."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.model = ModelChoice()
        self.number = SpinBox(
            value=100, min=1, max=100_000, label="How many", tooltip="The number of shapes."
        )
        self.seed, self.ribs = seed_box("shapes"), ribs_box()
        self.gallery = Gallery(rows=3)
        self.review = Review(self)
        self.lay_out(
            "Invent shapes that a model finds likely, to see what it learned or to simulate data.",
            "Sample",
            [self.model, self.number, self.seed, self.ribs],
            pictures=[self.gallery],
            results=[self.review],
        )

    @staticmethod
    def rehearse(progress: Progress) -> object:
        return measure(as_model(None).sample(1, progress=progress))

    def launch(self) -> None:
        choice, number = self.model.chosen, self.number.value
        seed, ribs, grid = self.seed.value, self.ribs.value, Grid.beside_the_images(self.viewer)

        def work(progress: Progress) -> FoundObjects:
            outlines = as_model(choice).sample(number, seed=seed, progress=progress)
            found = FoundObjects.measured(SourceLayer("sampled"), grid, outlines, {}, progress)
            found.add_outlines(
                colour=YELLOW if ribs else CYAN, fill="transparent" if ribs else f"{CYAN}40"
            )
            if ribs:
                found.layers += rib_layers(grid, outlines, progress)
            found.message = f"Drew {counted(number, 'shape')}."
            return found

        self.start(work, self._show)

    def _show(self, found: FoundObjects) -> Iterator[str]:
        self.gallery.display([outline.points for outline in found.outlines])
        yield from self.review.present(found)
        self.viewer.reset_view()
