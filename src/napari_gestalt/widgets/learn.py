"""Learn a model from a few labels, preview it, and learn again from the corrections."""

from enum import Enum
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, SpinBox
from napari.components import ViewerModel
from napari.layers import Labels, Shapes

from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.prior import FEATURES, Snapshot
from napari_gestalt.widgets.base.controls import (
    LayerChoice,
    area_choice,
    button,
    column,
    image_choice,
    objects_choice,
    row,
)
from napari_gestalt.widgets.base.inputs import Drawing, Pair, Pixels, objects_of
from napari_gestalt.widgets.base.plots import Gallery, Histograms
from napari_gestalt.widgets.base.shelf import save_model, shelf
from napari_gestalt.widgets.base.tool import Tool, count, lacks_objects
from napari_gestalt.widgets.preview import Preview
from napari_gestalt.workflows.learn import learn
from napari_gestalt.workflows.model import Model


class Coverage(Enum):
    """Where unlabelled pixels are known to be background."""

    SOME = "some of the objects"
    REGION = "every object in a region"
    ALL = "every object"


class LearnWidget(Tool):
    """`learn` from a Labels or Shapes layer. The model goes on the shelf."""

    model: Model

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(self.viewer, "Examples", "Painted labels or drawn shapes.")
        self.image = image_choice(self.viewer, "With the image, the model can also segment.")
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
                value=not feature.needs_ribs, text=f"{feature.law} ({name.replace('_', ' ')})"
            )
            for name, feature in FEATURES.items()
        }
        self.nodes = SpinBox(max=400, step=10, label="Nodes", tooltip="Points per outline.")
        self.nodes.native.setSpecialValueText("from the objects' size")
        self.seed = SpinBox(
            max=2**31 - 1, label="Seed", tooltip="The same seed gives the same model."
        )
        self.area = area_choice()

        self.histograms, self.gallery = Histograms(), Gallery(rows=1)
        self._latest: list[Snapshot] = []
        self.preview = Preview(self, self.objects, self.image)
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
            [self.objects, self.image, self.coverage, self.region, self.then_preview],
            advanced=[self.pursuit, *self.features.values(), self.nodes, self.seed, self.area],
            pictures=[self.histograms, self.gallery],
            results=[self._actions],
        )
        if shelf:
            self._offer(list(shelf.values())[-1])

    def obstacle(self) -> str:
        if reason := lacks_objects(self.objects.value):
            return reason
        if self._by_region:
            if self.region.value in (None, self.objects.value):
                return "Draw a rectangle in a new Shapes layer, and choose it as the region."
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
        self.coverage.visible = self.then_preview.visible = self.image.value is not None
        self.region.visible = self._by_region
        for box in self.features.values():
            box.visible = not self.pursuit.value

    def launch(self) -> None:
        pair = Pair(self.viewer, self.objects.value, self.image.value, self.area.value)
        region = None
        if self._by_region:
            region = objects_of(self.viewer, self.region.value, self.image.value)
        ticked = [name for name, box in self.features.items() if box.value]
        options: dict[str, Any] = {
            "features": None if self.pursuit.value else ticked,
            "nodes": self.nodes.value or None,
            "seed": self.seed.value,
            "partial": self.coverage.value is Coverage.SOME and pair.image is not None,
        }
        latest = self._latest = []

        def watch(snapshot: Snapshot) -> None:
            latest[:] = [snapshot]

        def work(progress: Progress) -> Model:
            examples = _examples(pair, region, progress)
            return learn(*examples, **options, progress=progress, watch=watch)

        name = (pair.image or pair.objects).name
        self.start(work, lambda model: self._shelve(f"learned from {name}", model))

    def poll(self) -> None:
        if self._latest:
            snapshot = self._latest.pop()
            self.histograms.display(snapshot.histograms, snapshot.potentials)
            self.gallery.display(list(snapshot.shapes))
        super().poll()

    def _offer(self, model: Model) -> None:
        self.model, report = model, model.prior.report
        shown = {feature: report.histograms[feature] for feature in report.order}
        self.histograms.display(shown, model.prior.potentials)
        self._actions.native.setVisible(True)
        self.preview.offer(model)

    def _shelve(self, name: str, model: Model) -> str:
        shelf[name], report = model, model.prior.report
        self._offer(model)
        message = f"Learned from {count(report.examples, 'object')}. Every widget has the model."
        if not report.converged:
            message += " Its shapes match the examples only roughly."
        if model.reads_images and self.then_preview.value:
            self.attempt(lambda: self.preview.run(message))
            return ""
        return message


def _examples(
    pair: Pair, region: Pixels | Drawing | None, progress: Progress
) -> tuple[list[Any], list[Any] | None, list[Any] | None]:
    """Labels, images and valid masks, for the planes that have labels. The rest is not read."""
    labels, images, valid = [], [], []
    for plane in pair.grid.planes():
        drawn = isinstance(pair.objects, Drawing)
        objects = (pair.objects.outlines if drawn else pair.objects.labels)(plane, progress)
        if not (objects if isinstance(objects, list) else objects.any()):
            continue
        if region is not None:
            valid.append(region.labels(plane, progress).reshape(-1, *plane.shape).any(axis=0))
        labels.append(objects)
        if pair.image is not None:
            images.append(pair.image.grey(plane, None, progress))
    if not labels:
        raise InputError(f"'{pair.name}' has no objects here. Label a few first.")
    if region is not None and not any(inside.any() for inside in valid):
        raise InputError(f"The region '{region.name}' covers no part of a plane with labels.")
    return labels, images or None, valid or None
