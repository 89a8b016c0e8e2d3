"""Learn a model from a few labels, preview it, and learn again from the corrections."""

import math
from enum import Enum
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.components import ViewerModel
from napari.layers import Labels, Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image as NamedImage
from napari_gestalt.image.limits import MAX_PLANE_PIXELS
from napari_gestalt.prior import FEATURES, Snapshot
from napari_gestalt.widgets.base.channel_choice import ChannelChoice
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    Remark,
    area_choice,
    automatic_number,
    button,
    column,
    image_choice,
    objects_choice,
    row,
    seed_box,
)
from napari_gestalt.widgets.base.grid import Area, Grid
from napari_gestalt.widgets.base.inputs import DrawnShapes, Pair, Pixels, objects_of
from napari_gestalt.widgets.base.layers import CYAN, labels_layer
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.plots import Gallery, Histograms
from napari_gestalt.widgets.base.shelf import StartChoice, save_model, shelf
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_objects
from napari_gestalt.widgets.preview import Preview
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.wording import counted
from napari_gestalt.workflows.learn import learn
from napari_gestalt.workflows.model import Model, as_model


class Coverage(Enum):
    """Where unlabelled pixels are known to be background."""

    SOME = "some of the objects"
    REGION = "every object in a region"
    ALL = "every object"


class LearnWidget(Tool):
    """`learn` from a Labels or Shapes layer. The model goes on the shelf."""

    model: Model
    rehearse = staticmethod(SegmentWidget.rehearse)

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(self.viewer, "Examples", "Painted labels or drawn shapes.")
        self.image = image_choice(
            self.viewer, "Without it, the model learns from scenes that it invents."
        )
        self.channels = ChannelChoice(self.viewer, self.image)
        self.start_from = StartChoice()
        self.coverage = ComboBox(
            choices=[(coverage.value, coverage) for coverage in Coverage],
            label="I labelled",
            tooltip="What is unlabelled counts as background only where you labelled every object.",
        )
        self.region = LayerChoice(
            self.viewer,
            Shapes,
            Labels,
            none="choose a layer",
            eager=False,
            label="Region",
            tooltip="Rectangles or paint over the parts that are fully labelled.",
        )
        self.paint_button = button(
            "Paint new examples",
            "Start a Labels layer on the image.",
            lambda: self.attempt(self.paint),
        )
        self.region_button = button(
            "Draw the region",
            "Drag a rectangle.",
            lambda: self.start(lambda _: None, self._draw_region),
        )
        self.then_preview = CheckBox(
            value=True,
            text="Then preview on the visible area",
            tooltip="Segment what is on view as soon as the model is ready.",
        )
        self.pursuit = CheckBox(
            value=True,
            text="Choose the Gestalt features for me",
            tooltip="Feature pursuit adds those that chance explains least.",
        )
        self.features = {
            name: CheckBox(
                value=not feature.needs_ribs,
                text=feature.law,
                tooltip=f"Zhu's feature: {name.replace('_', ' ')}.",
            )
            for name, feature in FEATURES.items()
        }
        self.nodes = automatic_number(400, "Nodes", "Points per outline. More keep finer detail.")
        self.seed = seed_box("model")
        self.area, self.stack = area_choice(), StackChoice(self.viewer)

        self.histograms, self.gallery = Histograms(), Gallery(rows=1)
        self._latest: list[Snapshot] = []
        self.preview = Preview(self, self.objects, self.image, self.channels)
        self.notes = Remark(warning=True)
        self.save_button = button(
            "Save model…",
            "Write one JSON file, for later or for the command line.",
            lambda: self.attempt(lambda: save_model(self.model)),
        )
        self._actions = column(row(self.preview.button, self.save_button), self.preview.keep_button)
        self._actions.native.setVisible(False)
        self.lay_out(
            "Teach a model what your objects look like. A few examples are enough to start.",
            "Learn",
            [
                self.image,
                self.channels,
                self.objects,
                self.stack,
                self.paint_button,
                self.coverage,
                self.region,
                self.region_button,
                self.start_from,
                self.then_preview,
            ],
            advanced=[self.pursuit, *self.features.values(), self.nodes, self.seed, self.area],
            pictures=[
                self.notes,
                self.preview.reading,
                self.preview.warning,
                self.histograms,
                self.gallery,
            ],
            results=[self._actions],
        )
        if shelf:
            self._offer(list(shelf.values())[-1])

    def obstacle(self) -> str:
        if self.objects.value is None and self.image.value is not None:
            return "Paint a few of the objects first."
        if reason := lacks_objects(self.objects.value):
            return reason
        if self._by_region:
            if self.region.value in (None, self.objects.value):
                return "Draw the region, or choose a layer that marks it."
            if reason := lacks_objects(self.region.value):
                return reason
        if not (self.pursuit.value or any(box.value for box in self.features.values())):
            return "Tick at least one feature under Advanced."
        return ""

    @property
    def _by_region(self) -> bool:
        return self.coverage.value is Coverage.REGION and self.image.value is not None

    def refresh(self) -> None:
        super().refresh()
        self.channels.follow(several=True)
        self.stack.follow(self.objects.value, self.image.value, area=self.area.value)
        for control in (self.paint_button, self.coverage, self.then_preview):
            control.visible = self.image.value is not None
        self.region.visible = self.region_button.visible = self._by_region
        for box in self.features.values():
            box.visible = not self.pursuit.value

    def paint(self) -> str:
        """Hand the user the brush in an empty layer; on a huge image, over the visible area."""
        image = self.image.value
        grid = Grid.of(self.viewer, image).limited(self.viewer, Area.ALL)
        if math.prod(grid.shape) > MAX_PLANE_PIXELS:
            grid = grid.limited(self.viewer, Area.VISIBLE)
        if math.prod(grid.shape) > MAX_PLANE_PIXELS:
            raise InputError("Zoom in on the objects that you want to paint.")
        empty = labels_layer("painted", grid, np.zeros(grid.shape, np.uint8), opacity=0.7)
        layer = self.objects.value = self.results(SourceLayer.of(image)).add(empty)
        self.hand_over(layer, "paint")
        return "Paint five to ten objects, each one whole. Press M before each for a new colour."

    def _draw_region(self, _: None) -> str:
        """Hand the user the rectangle tool, in the region's layer."""
        if not isinstance(self.region.value, Shapes) or self.region.value is self.objects.value:
            self.region.value = self.new_layer(
                Shapes, "region", self.image.value, edge_color=CYAN, face_color="transparent"
            )
        self.hand_over(self.region.value, "add_rectangle")
        return "Drag a rectangle over each area in which you labelled every object."

    def launch(self) -> None:
        image, choice = self.image.value, self.start_from.start
        pixels, channel = (None, None) if image is None else self.channels.pixels_to_learn()
        area, volume = self.area.value, self.stack.is_volume
        pair = Pair(self.viewer, self.objects.value, image, area, pixels, volume)
        region = None
        if self._by_region:
            region = objects_of(self.viewer, self.region.value, self.image.value)
        ticked = [name for name, box in self.features.items() if box.value]
        options: dict[str, Any] = {
            "channel": channel,
            "features": None if self.pursuit.value else ticked,
            "nodes": int(self.nodes.value) or None,
            "seed": self.seed.value,
            "partial": self.coverage.value is Coverage.SOME and pair.image is not None,
        }
        latest = self._latest = []

        def watch(snapshot: Snapshot) -> None:
            latest[:] = [snapshot]

        def work(progress: Progress) -> tuple[Model, bool]:
            examples = _examples(pair, region, progress)
            start = None if choice is None else as_model(choice)
            model = learn(*examples, start=start, **options, progress=progress, watch=watch)
            return model, start is not None and model.prior is start.prior

        name = (pair.image or pair.objects).name
        self.start(work, lambda outcome: self._shelve(f"learned from {name}", *outcome))

    def poll(self) -> None:
        if self._latest:
            snapshot = self._latest.pop()
            self.histograms.display(snapshot.histograms, snapshot.potentials)
            self.gallery.display(list(snapshot.shapes))
        super().poll()

    def _offer(self, model: Model) -> None:
        self.model, report = model, model.prior.report
        shown = {} if report is None else {name: report.histograms[name] for name in report.order}
        self.histograms.display(shown, model.prior.potentials)
        self._actions.native.setVisible(True)
        self.notes.tell("\n".join(model.notes))
        self.preview.offer(model)

    def _shelve(self, name: str, model: Model, kept_prior: bool) -> str:
        shelf[name], report = model, model.prior.report
        self._offer(model)
        if kept_prior or report is None:
            self.gallery.display([])
            message = "Learned, with the shapes and sizes of the model that it started from."
        else:
            message = f"Learned from {counted(report.examples, 'whole object')}."
            message += " Its shapes match the examples only roughly." * (not report.converged)
        message += " Every widget now has the model."
        if self.image.value is not None and self.then_preview.value:
            self.attempt(lambda: self.preview.run(message))
            return ""
        return message


def _examples(
    pair: Pair, region: Pixels | DrawnShapes | None, progress: Progress
) -> tuple[list[Any], list[Any] | None, list[Any] | None]:
    """Labels, images and valid masks, for the planes that have labels. The rest is not read."""
    if (
        pair.volume
        and isinstance(volume := pair.read(progress), NamedImage)
        and volume.pixels.any()
    ):
        known = None if region is None else [region.labels(pair.grid, progress) > 0]
        return [volume], [pair.picture(progress)] if pair.image else None, known
    labels, images, valid = [], [], []
    for plane in pair.grid.planes():
        drawn = isinstance(pair.objects, DrawnShapes)
        objects = (pair.objects.outlines if drawn else pair.objects.labels)(plane, progress)
        if not (objects if isinstance(objects, list) else objects.any()):
            continue
        if region is not None:
            valid.append(region.labels(plane, progress).reshape(-1, *plane.shape).any(axis=0))
        labels.append(objects)
        if pair.image is not None:
            images.append(pair.image.picture(plane, progress))
    if not labels:
        raise InputError(f"'{pair.name}' has no objects here. Label a few first.")
    if region is not None and not any(inside.any() for inside in valid):
        raise InputError(f"The region '{region.name}' covers no part of a plane with labels.")
    return labels, images or None, valid or None
