"""The layer that is taught in: the latest model's objects, with the user's own laid over them."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication

from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.teaching.corrections import Change, Corrections, Teaches
from napari_gestalt.teaching.parts import block_around
from napari_gestalt.widgets.base.channel_choice import ChannelChoice
from napari_gestalt.widgets.base.clicks import Board, Clicks
from napari_gestalt.widgets.base.controls import LayerChoice, Remark
from napari_gestalt.widgets.base.errands import Errand
from napari_gestalt.widgets.base.gestures import Place, is_idle
from napari_gestalt.widgets.base.grid import Area, Grid, apply
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.widgets.base.job import Job
from napari_gestalt.widgets.base.layers import GREEN, labels_layer
from napari_gestalt.widgets.base.outputs import Output, ResultLayers, set_visible
from napari_gestalt.widgets.base.stack_choice import StackChoice
from napari_gestalt.widgets.base.stacks import depth_axis
from napari_gestalt.widgets.base.tool import Tool, lacks_image
from napari_gestalt.widgets.base.training import training
from napari_gestalt.wording import counted
from napari_gestalt.workflows.mending import Mender
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.segment import segment

TICK_MS = 50
STILL = 1.5  # seconds after a gesture in which nothing moves: the click on a pair's second half
REST = 2  # times as long as a preview took, learning then has the processor to itself


class Scene(NamedTuple):
    """The plane, volume or block that is worked on. `key` tells it from others."""

    pixels: Pixels
    grid: Grid
    volume: bool
    channel: int | None
    key: tuple[Any, ...]


class Shown(NamedTuple):
    """A model's objects in a board's image."""

    board: Board
    model: Model
    result: Segmentation


class Preview:
    """Follows the chosen image, the sliders and the model. See `Mended` for what clicks use.

    Attributes
    ----------
    model, shown
        The latest model, and the result on view. `held` keeps that until `catch_up`.
    on_leaving
        Called when the result on view goes with its scene or its training set.
    """

    board: Board | None = None
    image: Image
    scene: Scene

    def __init__(
        self, tool: Tool, image: LayerChoice, channels: ChannelChoice, stack: StackChoice
    ) -> None:
        self._tool, self._image, self._channels, self._stack = tool, image, channels, stack
        self.clicks = Clicks(tool, self, "Click on objects")
        self.reading, self.warning = Remark(), Remark(warning=True)
        self.model: Model | None = None
        self.shown: Shown | None = None
        self.held = self._stale = False
        self.on_leaving: Callable[[], None] = lambda: None
        self._key: tuple[Any, ...] = ()
        self._view: tuple[Any, ...] = ()
        self._job: Job[Shown] | None = None
        self._tried: Model | None = None
        self._rest_until = 0.0
        self._timer = QTimer(tool.native)
        self._timer.timeout.connect(self._tick)
        training.changed.connect(self._examples_changed)
        tool.on_close.append(self._end)

    @property
    def results(self) -> ResultLayers:
        """The layers of the image that is worked on."""
        return self._tool.results(self.scene.pixels.source)

    @property
    def is_on_view(self) -> bool:
        board = self.board
        return self._tool.in_sight and not (board and board.is_current and not board.layer.visible)

    def offer(self, model: Model | None) -> None:
        """Preview this model from now on."""
        self.model = model
        if model is None and self.board is not None:
            self._forget_result()
            self._stale = True
        self._timer.start(TICK_MS)

    def reveal(self) -> None:
        if self.board is not None and self.board.is_current:
            self.results.hide_others()
            self.board.uncover()
            self._set_visible(True)
            self._tool.viewer.layers.selection.active = self.board.layer

    def open(self, place: Place | None) -> Errand[Board]:
        scene = self._scene_at(place)
        if self.board is not None and self.board.is_current and scene.key == self._key:
            return self.board
        yield from self.clicks.change()
        if self.board is not None and scene.pixels.source.id != self.scene.pixels.source.id:
            self._set_visible(False)
        self.board, self._key, model = None, scene.key, self.model
        self._forget_result()
        source = scene.pixels.source

        def work(progress: Progress) -> tuple[Image, Corrections]:
            image = scene.pixels.stack(scene.grid, scene.volume, progress)
            teaches = Teaches(lambda: training.examples, image, source.file or source.name)
            made = Corrections(np.zeros(image.shape, np.uint32), teaches)
            made.mender = Mender(image, made.labels, model, channel=scene.channel)
            made.show(None)
            return image, made

        self.image, corrections = yield work
        self.scene, self._stale = scene, False
        layer = self.results.add(labels_layer("preview", scene.grid, corrections.labels))
        self.board = board = Board(self._tool.viewer, layer, scene.grid)
        board.corrections = corrections
        self.clicks.watch(layer)
        self._outline_examples()
        self.reveal()
        self._timer.start(TICK_MS)
        return board

    def follow(self, change: Change, last: bool) -> Errand[None]:
        if self.board is not None and self.board.is_current:
            self.results.adopt(self.board.layer)  # What the user did is in the training set.
        yield from ()

    def catch_up(self) -> Errand[None]:
        """Show a newer model's objects if they are ready. Wait for them only if none are shown."""
        if self.shown is None:
            self._segment()
        job = self._job
        if job is None or not (job.result.done() or self.shown is None):
            return
        self._job = None
        shown: Shown = yield lambda _: job.result.result()
        if shown.board is not self.board:
            return
        image, result, channel = self.image, shown.result, self.scene.channel

        def show(corrections: Corrections) -> Change:
            corrections.mender = Mender(
                image, corrections.labels, shown.model, reading=result.reading, channel=channel
            )
            return corrections.show(result.labels)

        yield from self.clicks.change(show)
        self.shown = shown
        self.reading.tell(f"The model finds {counted(len(result.table['label']), 'object')} here.")
        self.warning.tell(result.warning)

    def _set_visible(self, visible: bool) -> None:
        for layer in map(self.results.layer, ("preview", "examples")):
            if layer is not None:
                set_visible(layer, visible)

    def _forget_result(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self.shown = self._job = self._tried = None
        self.on_leaving()
        self.reading.tell("")
        self.warning.tell("")

    def _segment(self) -> None:
        board, model = self.board, self.model
        if board is None or model is None or self._job is not None:
            return
        image, channel, self._tried = self.image, self.scene.channel, model

        def work(progress: Progress) -> Shown:
            began = time.monotonic()
            with training.paused():
                result = segment(image, model, channel=channel, progress=progress)
            self._rest_until = time.monotonic() + REST * (time.monotonic() - began)
            return Shown(board, model, result)

        self._job = Job(work)

    def _tick(self) -> None:
        errands, board = self.clicks.errands, self.board
        if errands or self._tool.job is not None or not self._tool.in_sight:
            return
        with suppress(InputError):  # There is no image, channel or plane to work on just now.
            if self._has_moved() and self._scene_at(None).key != self._key:
                errands.add(self._move_on())
            elif board is None or not board.is_current:
                return
            elif self._stale:
                self._stale, labels = False, self.shown and self.shown.result.labels
                errands.add(self.clicks.change(lambda corrections: corrections.show(labels)))
            elif self._job is None:
                due = self.shown is None or time.monotonic() > self._rest_until
                if due and self.model is not self._tried:
                    self._segment()
            elif self._job.result.done() and not self._is_in_use():
                errands.add(self.catch_up())

    def _has_moved(self) -> bool:
        """Whether anything has changed that a scene depends on. It is quicker than finding that."""
        viewer, before = self._tool.viewer, self._view
        chosen = self._image.value, self._channels.ticked, self._stack.is_volume
        self._view = (*chosen, viewer.dims.point, viewer.dims.order, viewer.scene.camera.center)
        return self._view != before

    def _move_on(self) -> Errand[None]:
        yield from self.open(None)

    def _is_in_use(self) -> bool:
        """Whether the objects must not change under the user's hands."""
        pressed = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        recent = time.monotonic() < self.clicks.last_gesture + STILL
        if painting := not is_idle(self._tool.viewer):
            self.reading.tell("A newer preview comes when you put the brush down (Z).")
        return self.held or pressed or recent or painting

    def _scene_at(self, place: Place | None) -> Scene:
        """That of a place, or else of the view. A block is kept while the place lies in it."""
        viewer = self._tool.viewer
        if self._image.value not in viewer.layers:
            raise InputError(lacks_image(None))
        (pixels, ticked), volume = self._channels.pixels_to_learn(), self._stack.is_volume
        whole = pixels.grid.limited(viewer, Area.ALL)
        depth = depth_axis(whole) if volume else None
        whole = whole.held([axis != depth for axis in whole.axes[:-2]])
        if place is None:
            middle = np.array(viewer.dims.point, float)
            shown = list(viewer.dims.displayed)
            middle[shown] = viewer.scene.camera.center[-len(shown) :]
            place = tuple(middle)
        at = apply(np.linalg.inv(whole.matrix), np.take(place[-len(whole.axes) :], whole.axes))
        point = np.clip(at[-2:].astype(int), 0, whole.size[-2:] - 1)
        order, size = np.argsort(whole.axes), whole.shape
        box = (*whole.start[order], *whole.stop[order])
        key = (pixels.source.id, volume, box, [one[1:] for one in self._channels.ticked])
        if self.board is not None and key == self._key[:-1]:
            grid = self.scene.grid
            inside = (grid.start[-2:] <= point).all() and (point < grid.stop[-2:]).all()
            if inside or grid.axes != whole.axes:
                return self.scene
        rows, columns = block_around(point, size[-2:], size[0] if len(size) == 3 else 1)
        grid = whole.within([rows.start, columns.start], [rows.stop, columns.stop], "")
        channel = ticked[0] if ticked and len(ticked) == 1 else None
        return Scene(pixels, grid, volume, channel, (*key, (rows.start, columns.start)))

    def _examples_changed(self, sender: object) -> None:
        if self.board is not None and self.board.is_current:
            self._stale |= sender is not self.clicks
            self._outline_examples()

    def _outline_examples(self) -> None:
        entry, viewer = training.examples.entry_of(self.image), self._tool.viewer
        shape = self.image.shape
        ids = (
            np.zeros(shape, np.uint8) if entry is None else entry.labels.reshape(-1, *shape).max(0)
        )
        green = CyclicLabelColormap(["transparent", GREEN])
        output: Output = labels_layer("examples", self.scene.grid, ids, opacity=1, colormap=green)
        is_new, selected = self.results.layer("examples") is None, set(viewer.layers.selection)
        layer = self.results.add(output)
        if is_new and isinstance(layer, Labels):
            layer.contour, layer.visible = 1, self._tool.in_sight
        viewer.layers.selection = selected

    def _end(self) -> None:
        training.changed.disconnect(self._examples_changed)
        if self._job is not None:
            self._job.cancel()
        self._tool.in_sight = False
