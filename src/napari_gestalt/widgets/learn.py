"""Teach a model by clicks, over many images and days."""

from collections.abc import Callable
from functools import cache
from typing import Any

from magicgui.widgets import CheckBox
from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.io.samples import load_sample
from napari_gestalt.prior import FEATURES, Snapshot
from napari_gestalt.teaching import warm_up as warm_up_learning
from napari_gestalt.widgets.base.channel_choice import ChannelChoice
from napari_gestalt.widgets.base.controls import (
    Fold,
    Remark,
    automatic_number,
    button,
    column,
    image_choice,
    seed_box,
)
from napari_gestalt.widgets.base.errands import Errand
from napari_gestalt.widgets.base.folder_tour import FolderTour
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.plots import Gallery, Histograms
from napari_gestalt.widgets.base.shelf import StartChoice, last_used, save_model, shelf
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.base.warm_up import Rehearsal, warm_up
from napari_gestalt.widgets.teach.checks import Checks
from napari_gestalt.widgets.teach.example_list import ExampleList
from napari_gestalt.widgets.teach.from_layers import FromLayers
from napari_gestalt.widgets.teach.learner import Learner
from napari_gestalt.widgets.teach.preview import Preview
from napari_gestalt.wording import counted
from napari_gestalt.workflows.learn import learn
from napari_gestalt.workflows.mending import Mender
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.segment import segment


class LearnWidget(Tool):
    """A `Teacher` on the shared training set. Each model goes on the shelf."""

    model: Model | None = None

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = image_choice(
            self.viewer, "Without it, the model learns from labels and scenes that it invents."
        )
        self.channels, self.stack = ChannelChoice(self.viewer, self.image), StackChoice(self.viewer)
        self.preview = Preview(self, self.image, self.channels, self.stack)
        self.clicks, self.learner = self.preview.clicks, Learner(self, self._offer)
        self.checks = Checks(self, self.preview, self._start)
        self.layers = FromLayers(self, self.image, self.channels, self.stack)
        self.objects = self.layers.objects
        self.examples = ExampleList(self, self._take_up, lambda path: self.folder.open(path))
        self.folder = FolderTour(self, self.image, lambda: self.model or self._start(), self._show)
        self.start_from = StartChoice()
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
        self.afresh_button = button(
            "Learn afresh with these",
            "From all the examples at once, as `napari-gestalt learn` does.",
            lambda: self.attempt(lambda: self._with_examples(self._learn_afresh)),
        )
        self.save_button = button(
            "Save model…",
            "Write one JSON file, for later or for the command line.",
            lambda: self.attempt(lambda: save_model(self.model) if self.model else None),
        )
        self.histograms, self.gallery = Histograms(), Gallery(rows=1)
        self.shapes = Fold("The shapes that it expects", column(self.histograms, self.gallery))
        self.shapes.heading.tooltip = "The model's shape prior, by Gestalt law."
        self.notes, self._latest = Remark(warning=True), list[Snapshot]()
        options: list[Any] = [self.pursuit, *self.features.values(), self.nodes, self.seed]
        self.lay_out(
            "Click a few objects, press Learn, and correct what it gets wrong while it learns.",
            "Learn",
            [self.image, self.channels, self.stack, *self.layers.controls],
            wide=[self.clicks, self.checks, self.examples],
            advanced=[self.start_from, *options, self.afresh_button],
            pictures=[self.learner.score, self.notes, self.preview.reading, self.preview.warning],
            results=[self.folder, self.save_button, self.shapes],
        )
        training.changed.connect(self._examples_changed)
        self.on_close.append(lambda: training.changed.disconnect(self._examples_changed))
        self.attempt(self.examples.look_for_unsaved)
        if training.examples.model is not None:
            self._display(training.examples.model)
            self.preview.model = self.model

    @staticmethod
    def rehearse(progress: Progress) -> object:
        image, _ = load_sample("nuclei")
        Mender(image).prepare()
        warm_up_learning()
        return segment(image, progress=progress)

    def obstacle(self) -> str:
        if self.learner.job is not None:
            return ""
        if not (self.pursuit.value or any(box.value for box in self.features.values())):
            return "Tick at least one feature under Advanced."
        if self.objects.value is not None:
            return self.layers.obstacle()
        if any(entry.count for entry in training.examples.entries):
            return ""
        return lacks_image(self.image.value) or "Click or paint a few of the objects first."

    def refresh(self) -> None:
        super().refresh()
        has_image, learning = self.image.value is not None, self.learner.job is not None
        self.channels.follow(several=True)
        self.stack.follow(self.objects.value, self.image.value)
        self.layers.refresh()
        if (channels := len(self.channels.ticked)) > 1 and self.native.parent() is not None:
            warm_up(_rehearsal_for(channels))
        self.clicks.visible = self.checks.visible = has_image
        if self.clicks.is_on and not has_image:
            self.clicks.turn(False)
        self.run_button.text = "Stop" if learning else "Learn"
        self.afresh_button.enabled = not (learning or self.obstacle())
        self.save_button.visible = self.model is not None
        self.shapes.visible = self.model is not None or self.job is not None
        for box in self.features.values():
            box.visible = not self.pursuit.value

    def launch(self) -> None:
        if self.learner.job is not None:
            self.learner.stop()
        elif self._has_no_images:
            self._learn_afresh()
        else:
            self._with_examples(self._go_on)

    def poll(self) -> None:
        if self._latest:
            snapshot = self._latest.pop()
            if not self.shapes.is_open:
                self.shapes.toggle()
            self.histograms.display(snapshot.histograms, snapshot.potentials)
            self.gallery.display(list(snapshot.shapes))
        super().poll()

    @property
    def _has_no_images(self) -> bool:
        return self.objects.value is not None and self.image.value is None

    def _start(self) -> Model | str | None:
        """What the user chose; else the set's own model, as None; else the one being corrected."""
        chosen, image = self.start_from.start, self.image.value
        if chosen is not None or image is None or training.examples.model is not None:
            return chosen
        return last_used(SourceLayer.of(image))

    def _ticked(self) -> list[int] | None:
        return None if self.image.value is None else self.channels.pixels_to_learn()[1]

    def _with_examples(self, action: Callable[[], None]) -> None:
        """Do something once the chosen labels are among the examples."""
        if self.objects.value is None or self._has_no_images:
            action()
        else:
            self.layers.add()
            self.afterwards(action)

    def _go_on(self) -> None:
        self.say("")
        self.learner.start(self.start_from.start, self._start(), self._ticked())
        self._show()

    def _learn_afresh(self) -> None:
        self.learner.stop()
        examples, choice, alone = training.examples, self.start_from.start, self._has_no_images
        read = self.layers.shapes_alone() if alone else lambda _: examples
        name = f"learned from {self.objects.value.name}" if alone else ""
        ticked = [name for name, box in self.features.items() if box.value]
        options: dict[str, Any] = {
            "channel": self._ticked(),
            "features": None if self.pursuit.value else ticked,
            "nodes": int(self.nodes.value) or None,
            "seed": self.seed.value,
        }
        latest = self._latest = []

        def watch(snapshot: Snapshot) -> None:
            latest[:] = [snapshot]

        def work(progress: Progress) -> Model:
            start = None if choice is None else as_model(choice)
            model = learn(read(progress), start=start, **options, progress=progress, watch=watch)
            if not (alone and examples.entries):
                examples.keep_model(model)
            return model

        def finish(model: Model) -> str:
            training.teacher, report = None, model.prior.report
            self._offer(model, name)
            self._show()
            said = f"Its shapes are from {counted(report.examples, 'object')}. " if report else ""
            return f"Learned. {said}Every tab now has the model."

        self.start(work, finish)

    def _offer(self, model: Model, name: str = "") -> None:
        examples = training.examples
        shelf[name or (examples.folder.name if examples.is_saved else "taught")] = model
        self._display(model)
        self.preview.offer(model if model.reads_images else None)

    def _display(self, model: Model | None) -> None:
        self.model, report = model, model and model.prior.report
        shown = {name: report.histograms[name] for name in report.order} if report else {}
        self.histograms.display(shown, model.prior.potentials if model else {})
        self.notes.tell("\n".join(model.notes if model else ()))
        self.refresh()

    def _take_up(self) -> None:
        """Another training set is open."""
        self.learner.score.tell("")
        self.gallery.display([])
        self._display(None)
        self.preview.offer(None)
        if (model := training.examples.model) is not None:
            self._offer(model)

    def _show(self) -> None:
        """Put the preview on view, and the brush away."""

        def errand() -> Errand[None]:
            board = yield from self.preview.open(None)
            board.layer.mode = "pan_zoom"
            self.preview.reveal()

        if self.image.value is not None:
            self.clicks.errands.add(errand())

    def _examples_changed(self) -> None:
        self.refresh()


@cache
def _rehearsal_for(channels: int) -> Rehearsal:
    """The network is compiled anew for each number of channels."""
    return lambda _: warm_up_learning(channels)
