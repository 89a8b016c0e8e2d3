"""Close outlines of which only a part can be seen."""

from dataclasses import replace

import numpy as np
from magicgui.widgets import SpinBox
from napari.components import ViewerModel
from napari.layers import Points, Shapes

from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import Outline, perimeter
from napari_gestalt.errors import InputError
from napari_gestalt.prior import BUILTIN_PRIORS
from napari_gestalt.widgets.base.controls import LayerChoice, button, seed_box
from napari_gestalt.widgets.base.found import MOST_OUTLINES, FoundObjects
from napari_gestalt.widgets.base.inputs import DrawnShapes, Spots
from napari_gestalt.widgets.base.layers import CYAN, MAGENTA, outlines_layer
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted
from napari_gestalt.workflows.complete import by_nearest_point, complete

LINE = 0.005
"""The width of the lines, as a share of the longest outline, so that large ones show too."""


class CompleteWidget(Tool):
    """`complete` on the paths of a Shapes layer: each alone, or those of one point together."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.paths = LayerChoice(
            self.viewer, Shapes, label="Open outlines", tooltip="A Shapes layer with paths."
        )
        self.draw_button = button(
            "Draw an open outline",
            "Drag along the part that you can see.",
            lambda: self.start(lambda _: None, self._draw),
        )
        self.inside = LayerChoice(
            self.viewer,
            Points,
            none="none",
            eager=False,
            label="Inside",
            tooltip="A point in each object. The paths nearest to it are joined into one outline.",
        )
        self.model = ModelChoice(list(BUILTIN_PRIORS))
        self.samples = SpinBox(
            value=20, max=500, label="Alternatives", tooltip="How many to draw for each outline."
        )
        self.seed = seed_box("alternatives")
        self.review = Review(self)
        self.lay_out(
            "Continue a partly hidden outline in the likeliest way, and see how sure that is.",
            "Complete",
            [self.paths, self.draw_button, self.inside, self.model],
            advanced=[self.samples, self.seed],
            results=[self.review],
        )

    def obstacle(self) -> str:
        if self.paths.value is None or "path" not in self.paths.value.shape_type:
            return "Draw a path along the visible part of an object first."
        return ""

    def _draw(self, _: None) -> str:
        """Hand the user the path tool, in a layer of their own."""
        layer = self.paths.value
        if layer is None or set(layer.shape_type) - {"path"}:
            layer = self.paths.value = self.new_layer(Shapes, "open outlines", edge_color=MAGENTA)
        self.hand_over(layer, "add_path")
        return "Drag along what you can see of each object, then press Complete."

    @staticmethod
    def rehearse(progress: Progress) -> object:
        turn = np.linspace(0, 4, 20)
        arc = 10 * np.column_stack([np.sin(turn), np.cos(turn)])
        return complete([arc], "nuclei", samples=1, progress=progress)

    def launch(self) -> None:
        drawing, model = DrawnShapes(self.viewer, self.paths.value), self.model.chosen
        samples, seed, grid = self.samples.value, self.seed.value, drawing.grid
        spots = None if self.inside.value is None else Spots(self.viewer, self.inside.value)

        def work(progress: Progress) -> FoundObjects:
            paths = [path for path in drawing.paths(grid) if path.kind == "path"]
            groups: list[tuple[int, list[np.ndarray], np.ndarray | None]] = []
            for frame, plane in enumerate(grid.planes()):
                here = [path.points for path in paths if path.frame == frame]
                marks = spots.on(plane) if spots and here else np.zeros((0, 2))
                groups += [(frame, *group) for group in by_nearest_point(here, marks)]
            likeliest: list[Outline] = []
            others: list[Outline] = []
            for label, (frame, points, inside) in enumerate(groups, start=1):
                step = within(progress, (label - 1) / len(groups), label / len(groups))
                try:
                    closed = complete(
                        points, model, inside=inside, samples=samples, seed=seed, progress=step
                    )
                except InputError as error:
                    raise InputError(f"Path {label}: {error}") from error
                first, *rest = (replace(outline, label=label, frame=frame) for outline in closed)
                likeliest.append(first)
                others += rest[: MOST_OUTLINES // len(groups)]
            found = FoundObjects.measured(drawing.source, grid, likeliest, {}, progress)
            line = max([0.7, *(LINE * perimeter(outline.points) for outline in likeliest)])
            found.layers = [
                outlines_layer("alternatives", grid, others, f"{CYAN}60", width=0.4 * line)
            ]
            found.add_outlines("completed", width=line)
            found.message = (
                f"Closed {counted(len(groups), 'outline')}. Yellow is the likeliest; the wider the "
                "blue lines spread, the less certain it is."
            )
            return found

        self.start(work, self.review.present)
