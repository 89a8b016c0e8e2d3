"""Find the objects in an image."""

from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.io.samples import load_sample
from napari_gestalt.widgets.base.borders import add_overlaps
from napari_gestalt.widgets.base.channel_choice import ChannelChoice, reads_several
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    area_choice,
    automatic_number,
    overlaps_box,
)
from napari_gestalt.widgets.base.folder_tour import FolderTour
from napari_gestalt.widgets.base.found import FoundObjects, Mendable
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.inputs import Pixels, image_on, objects_of
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import found_objects, reading_in_words, segment_area
from napari_gestalt.widgets.base.shelf import ModelChoice, StartChoice, shelf
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.stacks import as_stack
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.mending import Mender
from napari_gestalt.workflows.model import DIAMETERS, Model, as_model
from napari_gestalt.workflows.segment import segment


class CellModelChoice(StartChoice):
    """Picks a model of whole cells for seeds to grow by, or none."""

    NONE = "none needed"

    def __init__(self) -> None:
        super().__init__()
        self.label = "Model"
        self.menu.tooltip = "Cells from nuclei need no model, but can use one of whole cells."

    def _choices(self, _: Any) -> list[str]:
        return [self.NONE, *shelf]


class SegmentWidget(Tool):
    """`segment` on an Image layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, Image, label="Image", tooltip="The image to search.")
        self.seeds = LayerChoice(
            self.viewer,
            Labels,
            Shapes,
            none="none",
            eager=False,
            label="Seeds",
            tooltip="Nuclei: find one cell around each, with its id.",
        )
        self.model, self.cell_model = ModelChoice(), CellModelChoice()
        self.area, self.stack = area_choice(), StackChoice(self.viewer)
        self.overlaps = overlaps_box()
        self.diameter = automatic_number(
            DIAMETERS[1], "Diameter", "That of a disc with a typical object's area.", " px"
        )
        self.channels = ChannelChoice(self.viewer, self.image)
        self.review = Review(self, tour="Likely mistakes", filters=True)
        self.folder = FolderTour(self, self.image, lambda: self.model.chosen, self.run)
        self.lay_out(
            "Find and measure the objects in an image.",
            "Segment",
            [
                self.image,
                self.channels,
                self.stack,
                self.seeds,
                self.model,
                self.cell_model,
                self.area,
                self.overlaps,
            ],
            advanced=[self.diameter],
            results=[self.review, self.folder],
        )

    def obstacle(self) -> str:
        model = self.model if self.seeds.value is None else self.cell_model
        return lacks_image(self.image.value) or model.cannot_read(self.image.value)

    def refresh(self) -> None:
        super().refresh()
        seeded = self.seeds.value is not None
        self.seeds.visible = len(self.seeds.choices) > 1
        self.stack.follow(self.image.value, area=self.area.value)
        self.model.visible, self.overlaps.visible = not seeded, not (seeded or self.stack.is_volume)
        self.cell_model.visible, self.folder.visible = seeded, not seeded
        self.channels.follow(seeded or reads_several(self.model.chosen))

    @staticmethod
    def rehearse(progress: Progress) -> object:
        image, _ = load_sample("nuclei")
        result = segment(image, progress=progress)
        Mender(image, result, as_model(None)).prepare()
        return measure(result.contours, image=image)

    def launch(self) -> None:
        image, every_channel = self.channels.pixels(), self.channels.pixels_to_measure()
        source, area, layer = image.source, self.area.value, self.seeds.value
        volume, example = self.stack.is_volume, self.channels.pixels_to_learn()[0]
        options: dict[str, Any] = {"diameter": self.diameter.value or None, "volume": volume}
        visible = image.grid.limited(self.viewer, area)
        seeds = None if layer is None else objects_of(self.viewer, layer, self.image.value)
        choice: Model | str | None
        if seeds is None:
            choice, options["overlaps"] = (
                self.model.use_on(source),
                self.overlaps.value and not volume,
            )
        else:
            # The cells are results of the seeds, and so do not take the place of the nuclei.
            choice, source = self.cell_model.start, source._replace(id=seeds.source.id)

        def work(progress: Progress) -> FoundObjects:
            model = as_model(choice)
            grid = visible.grown(model.reach) if area is Area.VISIBLE else visible
            beside: dict[str, Any] = {}
            if seeds is not None:
                # `labels` would number the pieces of each slice anew.
                read = seeds.read if isinstance(seeds, Pixels) else seeds.labels
                nuclei = as_stack(image_on(grid, read(grid, progress)), grid, volume)
                options["seeds"] = beside["nuclei"] = nuclei
            result = segment_area(image, grid, model if choice else None, progress, **options)
            beside["image"] = every_channel.image(grid, progress)
            role = "objects" if seeds is None else "cells"
            found = found_objects(source, grid, result, role, progress, **beside)
            found.add_outlines()
            add_overlaps(found, result)
            found.reading = reading_in_words(result, image) if result.reading else ""
            found.mendable = Mendable(
                partial(image.stack, grid, volume),
                model if choice else None,
                result.reading if choice else None,
                # Cells from seeds would be examples on the same image as their nuclei.
                partial(example.stack, grid, volume) if seeds is None else None,
            )
            return found

        self.start(work, self.review.present)
