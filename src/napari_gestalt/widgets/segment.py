"""Find the objects in an image."""

import math
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Image

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    area_choice,
    automatic_number,
    colour_choice,
)
from napari_gestalt.widgets.base.findings import Findings
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import findings_of, without_cut_objects
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.workflows.model import as_model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.segment import DIAMETERS, segment
from napari_gestalt.workflows.tiles import LARGEST_TILE, WHOLE_PIXELS, segment_large


class SegmentWidget(Tool):
    """`segment` on an Image layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, Image, label="Image", tooltip="The image to search.")
        self.model = ModelChoice()
        self.area = area_choice()
        self.overlaps = CheckBox(
            text="Objects may cross each other",
            tooltip="For worms and fibres. The outlines then show each object whole.",
        )
        self.diameter = automatic_number(
            DIAMETERS[1], "Diameter", "That of a disc with a typical object's area.", " px"
        )
        self.colour = colour_choice()
        self.review = Review(self, tour="Least confident")
        self.lay_out(
            "Find and measure the objects in an image.",
            "Segment",
            [self.image, self.model, self.area, self.overlaps],
            advanced=[self.diameter, self.colour],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_image(self.image.value) or self.model.cannot_read(self.image.value)

    def launch(self) -> None:
        image, choice = Pixels(self.viewer, self.image.value), self.model.chosen
        area, colour, rgb = self.area.value, self.colour.value, self.image.value.rgb
        diameter, overlaps = self.diameter.value or None, self.overlaps.value
        visible = image.grid.limited(self.viewer, area)

        def work(progress: Progress) -> Findings:
            model = as_model(choice)
            grid = visible.grown(model.reach) if area is Area.VISIBLE else visible
            options: dict[str, Any] = {"diameter": diameter, "progress": progress}
            pixels = math.prod(grid.shape[-2:])
            if pixels > WHOLE_PIXELS and not overlaps:
                keep = pixels <= LARGEST_TILE**2
                options |= {"channel": colour if rgb else None, "field": keep}
                tiled = segment_large(image.read(grid, progress), model, **options)
                field = np.asarray(tiled.field if keep else [], np.float32)
                result = Segmentation(np.asarray(tiled.labels), field, tiled.table, tiled.contours)
            else:
                planes = image.grey(grid, colour, progress)
                result = segment(planes, model, overlaps=overlaps, **options)
            result = without_cut_objects(result, grid)
            found = findings_of(image.name, grid, result, "objects", progress)
            found.add_outlines()
            return found

        self.start(work, self.review.present)
