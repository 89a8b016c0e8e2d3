"""Labels to outlines, and outlines back to labels."""

from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.controls import LayerChoice, area_choice, objects_choice, ribs_box
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.layers import rib_layers
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.tool import Tool, count, lacks_objects
from napari_gestalt.workflows.sheets import flattened


class ContoursWidget(Tool):
    """`extract_contours` on a Labels layer, and `to_labels` on a Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(
            self.viewer, "Objects", "Labels become outlines, and shapes become labels."
        )
        self.canvas = LayerChoice(
            self.viewer,
            Image,
            Labels,
            none="around the shapes",
            label="Same size as",
            tooltip="The layer whose pixels the new labels share.",
        )
        self.ribs = ribs_box()
        self.area = area_choice()
        self.review = Review(self)
        self.lay_out(
            "Turn labels into measured sub-pixel outlines, or drawn shapes into labels.",
            "Trace outlines",
            [self.objects, self.canvas, self.ribs],
            advanced=[self.area],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_objects(self.objects.value)

    def refresh(self) -> None:
        super().refresh()
        drawn = isinstance(self.objects.value, Shapes)
        self.run_button.text = "Fill in as labels" if drawn else "Trace outlines"
        self.canvas.visible = drawn

    def launch(self) -> None:
        drawn, ribs = isinstance(self.objects.value, Shapes), self.ribs.value
        canvas = self.canvas.value if drawn else None
        pair = Pair(self.viewer, self.objects.value, canvas, self.area.value)
        grid, drawn_shapes = pair.grid, self.objects.value.nshapes if drawn else 0

        def work(progress: Progress) -> FoundObjects:
            outlines = pair.objects.outlines(grid, progress)
            found = FoundObjects.measured(pair.source, grid, outlines, {}, progress)
            if drawn:
                found.add_labels("labels", flattened(outlines, grid.shape))
                found.message = f"Filled in {count(len(outlines), 'object')}."
                if left_out := drawn_shapes - len(outlines):
                    found.message += (
                        f" Left out {count(left_out, 'shape')} with no area, or lying elsewhere."
                    )
            else:
                found.add_outlines()
                cut = sum(outline.cut for outline in outlines)
                found.message = (
                    f"Traced {count(len(outlines), 'object')}, {cut:,} cut by the border."
                )
            if ribs:
                found.layers += rib_layers(grid, outlines, progress)
            return found

        self.start(work, self.review.present)
