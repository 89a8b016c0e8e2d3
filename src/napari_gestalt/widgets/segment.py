"""Find the objects in an image."""

from napari.components import ViewerModel
from napari.layers import Image

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.channel_choice import ChannelChoice, reads_several
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    area_choice,
    automatic_number,
    overlaps_box,
)
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import found_objects, reading_in_words, segment_area
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.workflows.model import as_model
from napari_gestalt.workflows.segment import DIAMETERS


class SegmentWidget(Tool):
    """`segment` on an Image layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, Image, label="Image", tooltip="The image to search.")
        self.model = ModelChoice()
        self.area = area_choice()
        self.overlaps = overlaps_box()
        self.diameter = automatic_number(
            DIAMETERS[1], "Diameter", "That of a disc with a typical object's area.", " px"
        )
        self.channels = ChannelChoice(self.viewer, self.image)
        self.review = Review(self, tour="Least confident")
        self.lay_out(
            "Find and measure the objects in an image.",
            "Segment",
            [self.image, self.channels, self.model, self.area, self.overlaps],
            advanced=[self.diameter],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_image(self.image.value) or self.model.cannot_read(self.image.value)

    def refresh(self) -> None:
        super().refresh()
        self.channels.follow(reads_several(self.model.chosen))

    def launch(self) -> None:
        image = self.channels.pixels()
        choice = self.model.use_on(image.source)
        area = self.area.value
        options = {"diameter": self.diameter.value or None, "overlaps": self.overlaps.value}
        visible = image.grid.limited(self.viewer, area)

        def work(progress: Progress) -> FoundObjects:
            model = as_model(choice)
            grid = visible.grown(model.reach) if area is Area.VISIBLE else visible
            result = segment_area(image, grid, model, progress, **options)
            found = found_objects(image.source, grid, result, "objects", progress)
            found.add_outlines()
            found.reading = reading_in_words(result, image)
            return found

        self.start(work, self.review.present)
