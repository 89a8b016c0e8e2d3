"""Invent images with their true labels."""

from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, SpinBox
from napari.components import ViewerModel
from numpy.typing import NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.image.limits import check_size
from napari_gestalt.training.styles import STYLES
from napari_gestalt.widgets.base.controls import automatic_number, overlaps_box, seed_box
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.wording import counted
from napari_gestalt.workflows.synthesize import DIAMETERS, SIDES, synthesize

Stacks = tuple[NDArray[np.uint16], NDArray[np.uint32]]


class SynthesizeWidget(Tool):
    """`synthesize`, as an Image and a Labels layer beside those that are open."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.model = ModelChoice()
        self.number = SpinBox(
            value=len(STYLES), min=1, max=1000, label="How many", tooltip="The number of images."
        )
        self.style = ComboBox(
            choices=[("each in turn", None), *((name, name) for name in STYLES)],
            label="Style",
            tooltip="The kind of microscopy to imitate.",
        )
        self.overlaps = overlaps_box()
        self.overlaps.tooltip = "The labels get one more slider, along which each object is whole."
        self.diameter = automatic_number(
            DIAMETERS[1], "Diameter", "By default, that of the model's examples.", " px"
        )
        self.side = automatic_number(SIDES[1], "Image side", "By default, ten objects.", " px")
        self.seed = seed_box("images")
        self.lay_out(
            "Invent images of a model's objects with their true labels, to test or to train on.",
            "Synthesize",
            [self.model, self.number, self.style],
            advanced=[self.diameter, self.side, self.overlaps, self.seed],
        )

    @staticmethod
    def rehearse(progress: Progress) -> object:
        return synthesize("nuclei", 1, side=SIDES[0], progress=progress)

    def launch(self) -> None:
        choice, number = self.model.chosen, self.number.value
        options: dict[str, Any] = {
            "seed": self.seed.value,
            "style": self.style.value,
            "side": int(self.side.value) or None,
            "diameter": self.diameter.value or None,
            "overlaps": self.overlaps.value,
        }

        def work(progress: Progress) -> Stacks:
            images, labels = synthesize(choice, number, **options, progress=progress)
            if number == 1:
                return images[0], labels[0]
            return np.stack(images), _stacked(labels)

        self.start(work, self._show)

    def _show(self, stacks: Stacks) -> str:
        """The layers are the user's own, as if opened from files: a rerun leaves them alone."""
        (images, labels), place = stacks, Grid.beside_the_images(self.viewer).place

        def placed(values: NDArray[Any]) -> dict[str, Any]:
            fill = {"scale": 1, "translate": 0, "units": "pixel"}
            return {name: [fill[name]] * (values.ndim - 2) + [*place[name]] for name in fill}

        self.viewer.add_image(
            images, name="synthetic", rgb=False, contrast_limits=(0, 65535), **placed(images)
        )
        self.viewer.add_labels(labels, name="synthetic labels", opacity=0.3, **placed(labels))
        self.viewer.reset_view()
        return f"Invented {counted(len(images) if images.ndim == 3 else 1, 'image')}, with labels."


def _stacked(labels: list[NDArray[np.uint32]]) -> NDArray[np.uint32]:
    """The planes of objects that overlap go first, so that the other axes are the images'."""
    if labels[0].ndim == 2:
        return np.stack(labels)
    shape = (max(map(len, labels)), len(labels), *labels[0].shape[1:])
    check_size(shape, "A set of labels")
    stack = np.zeros(shape, np.uint32)
    for index, planes in enumerate(labels):
        stack[: len(planes), index] = planes
    return stack
