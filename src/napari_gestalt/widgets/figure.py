"""See the surfaces in a drawing, illusory ones included."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, FloatSpinBox
from napari.components import ViewerModel
from napari.layers import Image, Points

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.image.limits import check_size
from napari_gestalt.widgets.base.borders import add_borders
from napari_gestalt.widgets.base.controls import LayerChoice, area_choice, button, form, row
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.inputs import Pixels, Spots
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import FIELD_VIEWS, found_objects
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.widgets.flipper import Flipper
from napari_gestalt.wording import counted
from napari_gestalt.workflows.figure import MU, NU, figure_ground
from napari_gestalt.workflows.figure_result import FigureGround
from napari_gestalt.workflows.paper import PaperFigure
from napari_gestalt.workflows.planes import by_frame
from napari_gestalt.workflows.stimuli import kanizsa

HINTS = {True: ("figure hints", "#ffb347"), False: ("ground hints", "#2f7fe0")}

HOW_TO_FLIP = (
    "Click on an inducer to swap figure and ground there. Arrows point into the figure. In the "
    "field, orange is figure and blue is ground."
)

ILLUSORY = 0.05
"""The share of a surface's visible outline that must be illusory for it to be called so."""


class FigureWidget(Tool):
    """`figure_ground` on an Image layer, with hints from Points layers."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, Image, label="Drawing", tooltip="The image to read.")
        self.hints = {
            figure: LayerChoice(
                self.viewer,
                Points,
                none="none",
                eager=False,
                label=name.capitalize(),
                tooltip=f"Points that must be {name.split()[0]}. One on an inducer fixes it.",
            )
            for figure, (name, _) in HINTS.items()
        }
        self.figure_button = button(
            "This is figure", "Then click on a surface.", partial(self.hint, True)
        )
        self.ground_button = button(
            "This is ground", "Then click on the backdrop.", partial(self.hint, False)
        )
        self.method = ComboBox(
            choices=[("whole surfaces in depth", "layers"), ("the paper's own", "paper")],
            label="Method",
            tooltip="The paper's is one diffusion with one figure. It takes any image.",
        )
        self.nu = _weight_box("nu", NU, "Decay: how fast a hypothesis fades with distance.")
        self.mu = _weight_box("mu", MU, "Smoothness: how strongly neighbours pull together.")
        self.method.changed.connect(self._offer_weights)
        self.flipper = Flipper(self)
        self.area = area_choice()
        self._readings: list[tuple[str, FigureGround]] = []
        self.reading = ComboBox(
            choices=lambda _: self._readings,
            label="Reading",
            tooltip="The other ways to see the drawing. Lower energy is better.",
        )
        self.reading.changed.connect(self._show_reading)
        self._reading_menu = form([self.reading])
        self._reading_menu.visible = False
        self.others_button = button(
            "Find other readings", "The next best ways to see the drawing.", self.find_others
        )
        self.others_button.visible = False
        self.review = Review(self)
        self.lay_out(
            "See a drawing as people do: its surfaces, their depth order and their hidden parts.",
            "Find surfaces",
            [
                self.image,
                self.method,
                self.nu,
                self.mu,
                row(self.figure_button, self.ground_button, label="Hints"),
            ],
            advanced=[*self.hints.values(), self.area],
            results=[self.others_button, self._reading_menu, self.review, self.flipper.listing],
        )
        self._offer_weights()

    def _offer_weights(self) -> None:
        self.nu.visible = self.mu.visible = self.method.value == "paper"

    def obstacle(self) -> str:
        return lacks_image(self.image.value)

    def hint(self, figure: bool) -> None:
        """Let the user click on points that must be figure, or ground."""
        choice, (name, colour) = self.hints[figure], HINTS[figure]
        if choice.value is None:
            choice.value = self.new_layer(Points, name, self.image.value, face_color=colour)
        self.hand_over(choice.value, "add")
        self.say(f"Click on the {name.split()[0]}, then press Find surfaces.")

    @staticmethod
    def rehearse(progress: Progress) -> object:
        return figure_ground(kanizsa().image, progress=progress).contours

    def launch(self) -> None:
        image = Pixels(self.viewer, self.image.value)
        grid = image.grid.limited(self.viewer, self.area.value)
        spots = {
            figure: Spots(self.viewer, choice.value)
            for figure, choice in self.hints.items()
            if choice.value is not None
        }

        options: dict[str, Any] = {"method": self.method.value}
        if self.method.value == "paper":
            options |= {"nu": self.nu.value, "mu": self.mu.value}

        def see(progress: Progress) -> list[FigureGround]:
            check_size(grid.shape, "A result")
            results, planes = [], grid.planes()
            for done, plane in enumerate(planes):
                step = within(progress, done / len(planes), (done + 1) / len(planes))
                hints = [(*at, figure) for figure in spots for at in spots[figure].on(plane)]
                pixels = image.picture(plane, step)
                results.append(figure_ground(pixels, hints=hints, progress=step, **options))
            return results

        self.display(image.source, grid, see)

    def display(
        self, source: SourceLayer, grid: Grid, see: Work[list[Any]], fresh: bool = True
    ) -> None:
        """Work out a result for each plane, and show them. A `fresh` one ends the Reading menu."""

        def work(progress: Progress) -> tuple[list[FigureGround], FoundObjects]:
            planes = see(progress)
            return planes, _found_objects(source, grid, planes, progress)

        def finish(outcome: tuple[list[FigureGround], FoundObjects]) -> Iterator[str]:
            planes, found = outcome
            if fresh:
                self._best = planes[0]
                self.others_button.visible = len(grid.shape) == 2
                self._reading_menu.visible = False
            self.flipper.follow(found, planes, partial(self.display, source, grid))
            return self.review.present(found)

        self.start(work, finish)

    def find_others(self) -> None:
        """Work out the runners-up, and offer them in the Reading menu."""
        best = self._best

        def work(progress: Progress) -> list[FigureGround]:
            progress(0.3, "Trying other readings")
            return [best, *best.alternatives]

        self.start(work, self._offer)

    def _offer(self, readings: list[FigureGround]) -> str:
        names = ["best", *(f"runner-up {rank}" for rank in range(1, len(readings)))]
        self._readings = [
            (f"{name} (energy {reading.energy:.2f})", reading)
            for name, reading in zip(names, readings, strict=True)
        ]
        with self.reading.changed.blocked():
            self.reading.native.clear()
            self.reading.reset_choices()
        self.others_button.visible = False
        self._reading_menu.visible = len(readings) > 1
        return f"Found {counted(len(readings) - 1, 'other reading')}."

    def _show_reading(self, reading: FigureGround) -> None:
        last = self.review.found
        self.display(last.source, last.grid, lambda _: [reading], fresh=False)


def _weight_box(label: str, value: float, tooltip: str) -> FloatSpinBox:
    box = FloatSpinBox(max=1e6, step=None, label=label, tooltip=tooltip)
    box.native.setDecimals(7)
    box.value = value
    return box


def _found_objects(
    source: SourceLayer, grid: Grid, planes: list[FigureGround], progress: Progress
) -> FoundObjects:
    joined = by_frame(lambda frame, _: planes[frame], grid.shape, silent)
    found = found_objects(source, grid, joined, "surfaces", progress)
    line = max(1.0, min(grid.shape[-2:]) / 200)
    found.add_outlines(width=line)
    key = "Edges are green, corners pink, T-junctions blue and line ends yellow."
    found.views = add_borders(found, joined.stretches, [one.inducers for one in planes], line, key)
    whole = ShowEntry(("outlines",), "Each surface with its hidden parts.")
    found.views |= {"whole surfaces": whole} | FIELD_VIEWS
    illusory = np.count_nonzero(found.table["illusory_fraction"] > ILLUSORY)
    found.message = f"Found {counted(len(found.outlines), 'surface')}, {illusory:,} illusory."
    if isinstance(joined, PaperFigure):
        roles = "inducers", "hypotheses", "surfaces", "field"
        found.views = {"hypotheses": ShowEntry(roles, HOW_TO_FLIP)} | found.views
        if len(planes) == 1:
            found.message += f" S = {joined.S:.4f}, junction cost {joined.junction_cost:.4f}."
    return found
