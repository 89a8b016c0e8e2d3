"""Separate the clumps in a mask or in labels."""

from magicgui.widgets import CheckBox
from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.contours import trace_labels
from napari_gestalt.widgets.base.controls import area_choice, image_choice, objects_choice
from napari_gestalt.widgets.base.findings import Findings
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import findings_of
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool, count, lacks_objects
from napari_gestalt.workflows.model import as_model
from napari_gestalt.workflows.split import split


class SplitWidget(Tool):
    """`split` on a Labels or Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(self.viewer, "Clumps", "A mask, or another tool's labels.")
        self.image = image_choice(self.viewer, "With the image, cuts follow its faint borders.")
        self.model = ModelChoice()
        self.area = area_choice()
        self.overlaps = CheckBox(
            text="Objects may cross each other",
            tooltip="For worms and fibres. The outlines then show each object whole.",
        )
        self.review = Review(self, tour="Least confident")
        self.lay_out(
            "Cut clumps into single objects. No pixel is lost, and the others keep their ids.",
            "Split",
            [self.objects, self.image, self.model, self.overlaps],
            advanced=[self.area],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_objects(self.objects.value) or self.model.cannot_read(self.image.value)

    def launch(self) -> None:
        pair = Pair(self.viewer, self.objects.value, self.image.value, self.area.value)
        choice, overlaps = self.model.chosen, self.overlaps.value

        def work(progress: Progress) -> Findings:
            labels, image = pair.arrays(progress)
            result = split(labels, as_model(choice), image, overlaps=overlaps, progress=progress)
            found = findings_of(pair.name, pair.grid, result, "split", progress)
            found.add_outlines()
            before = len(trace_labels(labels))
            found.message = f"{count(before, 'object')} became {len(found.outlines):,}."
            return found

        self.start(work, self.review.present)
