"""Mending a Labels layer by clicks: the controls, and the way from a gesture to the layer."""

import time
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Protocol
from weakref import WeakSet

import numpy as np
from app_model.types import KeyCode, KeyMod
from magicgui.widgets import Container
from napari.components import ViewerModel
from napari.layers import Labels
from numpy.typing import NDArray
from qtpy.QtCore import Qt

from napari_gestalt.teaching.corrections import Change, Corrections
from napari_gestalt.teaching.parts import Index
from napari_gestalt.widgets.base.controls import Text, button, row
from napari_gestalt.widgets.base.covers import covers_of, uncover_image
from napari_gestalt.widgets.base.errands import Errand, Errands
from napari_gestalt.widgets.base.gestures import Gestures, Place, bind, is_idle
from napari_gestalt.widgets.base.grid import Grid, apply
from napari_gestalt.widgets.base.outputs import SourceLayer, set_visible
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.training import training

HELP = (
    "Click: add or remove. Click both halves: part.\n"
    "Drag across: join. N: the next outline.\n"
    "Drag on the background, or with Space: pan."
)
MANY_PIXELS = 2**15  # A larger change is not left in napari's history, which has no limit in bytes.
UNDO, REDO = KeyMod.CtrlCmd | KeyCode.KeyZ, KeyMod.CtrlCmd | KeyMod.Shift | KeyCode.KeyZ
ON_STYLE = "QPushButton:checked {background: #2e8b57; color: white}"


class Board:
    """A Labels layer that was made for a grid, and its `Corrections`, which work on a copy."""

    corrections: Corrections

    def __init__(self, viewer: ViewerModel, layer: Labels, grid: Grid) -> None:
        self._viewer, self.layer, self.grid, self.data = viewer, layer, grid, layer.data

    @property
    def is_current(self) -> bool:
        """Whether the layer is still there, with the same array."""
        return self.layer in self._viewer.layers and self.layer.data is self.data

    @property
    def labels(self) -> NDArray[Any]:
        """A view of the layer's data, with the axes of the grid's image."""
        return self.grid.squeezed(self.data)

    def index_at(self, place: Place) -> Index | None:
        """The index in `labels` of a point of the world, if it lies on them."""
        if len(place) < self.layer.ndim:
            return None
        now = Grid.of(self._viewer, self.layer)
        pixel = apply(np.linalg.inv(now.matrix), np.take(place[-self.layer.ndim :], now.axes))
        index = np.rint(pixel).astype(int)[np.argsort(now.axes)]
        if (index < 0).any() or (index >= self.data.shape).any():
            return None
        return tuple(index[list(self.grid.axes)][self.grid.kept].tolist())

    def uncover(self) -> None:
        """Show the layer's own image, and hide those that lie over either."""
        uncover_image(self._viewer, SourceLayer.of(self.layer))
        for image in covers_of(self._viewer, self.layer):
            set_visible(image, False)

    def write(self, change: Change) -> None:
        """Copy changed pixels to the layer."""
        axes = np.compress(self.grid.kept, self.grid.axes).tolist()
        indices = [np.zeros_like(change.pixels[0])] * self.layer.ndim
        for axis, along in zip(axes, change.pixels, strict=True):
            indices[axis] = along
        values = self.corrections.labels[change.pixels]
        if len(values) > MANY_PIXELS:
            self.data[tuple(indices)] = values
            self.layer.refresh()
        else:
            self.layer.data_setitem(tuple(indices), values)
        if values.max(initial=0) >= self.layer.selected_label:  # The brush keeps to an unused id.
            self.layer.selected_label = int(values.max()) + 1


class Mended(Protocol):
    """What a widget lets the user click on."""

    board: Board | None

    def open(self, place: Place | None) -> Errand[Board]:
        """The board for a click at a place, or for the view. It is made if need be."""

    def follow(self, change: Change, last: bool) -> Errand[None]:
        """Bring all else up to date. Unless the change is the `last`, that can wait."""

    def reveal(self) -> None:
        """Put the objects on view."""

    @property
    def is_on_view(self) -> bool:
        """Whether the user can see what a click would change."""


class Clicks(Container):
    """A switch that turns clicks on the canvas into corrections, with Undo and Redo."""

    _every: ClassVar[WeakSet["Clicks"]] = WeakSet()

    def __init__(self, tool: Tool, mended: Mended, text: str) -> None:
        self.switch = button(
            text,
            "Clicks in the image then correct the objects, and give Teach examples.",
            lambda: self.turn(self._gestures is None),
        )
        self.switch.native.setCheckable(True)
        self.switch.native.setStyleSheet(ON_STYLE)
        self.undo_button = button("Undo", "Ctrl+Z", self.undo)
        self.redo_button = button("Redo", "Ctrl+Shift+Z", self.redo)
        self.help = Text(HELP, dim=True)
        buttons = row(self.switch, self.undo_button, self.redo_button)
        buttons.native.layout().setStretch(0, 1)
        for one in buttons:  # With the focus, Space would press it and not pan.
            one.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        super().__init__(widgets=[buttons, self.help], labels=False)
        self.margins = (0, 0, 0, 0)
        self.errands = Errands(tool)
        self._tool, self._mended = tool, mended
        self._gestures: Gestures | None = None
        self._releases: list[Callable[[], None]] = []
        self._watched: Labels | None = None
        self._clicked = self._writing = False
        self.last_gesture = 0.0
        self._every.add(self)
        tool.viewer.layers.selection.events.active.connect(self._bind_keys)
        tool.on_close.append(self._end)
        self._offer()

    @property
    def is_on(self) -> bool:
        """Whether clicks on the canvas are ours."""
        return self._gestures is not None

    def turn(self, on: bool) -> None:
        """Take the clicks on the canvas, from any other widget too; or give them back."""
        viewer = self._tool.viewer
        if self._gestures is not None:
            self._gestures.end()
            self._gestures = None
        if on:
            for other in list(self._every):
                if other.is_on and other._tool.viewer is viewer:
                    other.turn(False)
            if (active := viewer.layers.selection.active) is not None:
                active.mode = "pan_zoom"
            self._gestures = Gestures(
                viewer,
                grips=self._grips,
                click=self.click,
                double_click=lambda: self.errands.add(self._take_back_click()),
                stroke=self.stroke,
            )
            self.errands.add(self._prepare())
        self._bind_keys()
        self._offer()

    def click(self, place: Place) -> None:
        """Add, remove or part the object at a place."""
        self._aim([place], lambda corrections, points: corrections.click(points[0]))

    def stroke(self, places: list[Place]) -> None:
        """Join the objects along a line."""
        self._aim(places, lambda corrections, points: corrections.join(points))

    def next_outline(self, step: int) -> None:
        """Try another outline at the pointer."""
        place = tuple(self._tool.viewer.cursor.position)
        self._aim([place], lambda corrections, points: corrections.next_outline(points[0], step))

    def undo(self) -> None:
        """Take back the last click or stroke of the brush."""
        self.errands.add(self._replay(Corrections.undo))

    def redo(self) -> None:
        """Do it again."""
        self.errands.add(self._replay(Corrections.redo))

    def change(self, action: Callable[[Corrections], Change] | None = None) -> Errand[None]:
        """Take in what was painted, then make a change, show it, and add it to the examples."""
        board = self._mended.board
        if board is None or not board.is_current:
            return
        corrections, now = board.corrections, board.labels

        def work(_: Any) -> Change:
            with training.paused():
                painted = corrections.painted(now)
                corrections.teach()
                return action(corrections) if action else painted

        def teach(_: Any) -> None:
            with training.paused():
                corrections.teach()

        entries = training.examples.entries
        change = yield work
        if action and board.is_current:
            self._writing = True
            try:
                board.write(change)
            finally:
                self._writing = False
        if change.message:
            self._tool.say(change.message)
        yield from self._mended.follow(change, len(self.errands) == 1)
        yield teach
        self._offer()
        if training.examples.entries != entries:
            training.changed.emit(self)

    def _open(self, place: Place | None) -> Errand[Board]:
        board = yield from self._mended.open(place)
        self.watch(board.layer)
        return board

    def watch(self, layer: Labels | None) -> None:
        """Follow the brush in a board's layer. Its undo keys become ours, which know the clicks."""
        if layer is not self._watched:
            if self._watched is not None:
                self._watched.events.paint.disconnect(self._painted)
            if layer is not None:
                layer.events.paint.connect(self._painted)
            self._watched = layer
            self._bind_keys()
        self._offer()

    def _bind_keys(self) -> None:
        """napari asks the selected layer first, so the keys move with the selection."""
        while self._releases:
            self._releases.pop()()
        viewer, gestures = self._tool.viewer, self._gestures
        keys: dict[Any, Any] = {UNDO: lambda _: self.undo(), REDO: lambda _: self.redo()}
        if self._watched is not None:
            self._releases.append(bind(self._watched, keys))
        if gestures is None:
            return

        def pan(_: Any) -> Iterator[None]:
            yield from gestures.hold_to_pan()

        keys |= {"N": lambda _: self.next_outline(1), "Shift-N": lambda _: self.next_outline(-1)}
        self._releases.append(bind(viewer.layers.selection.active or viewer, keys | {"Space": pan}))
        if is_idle(viewer):
            viewer.cursor.style = "cross"

    def _painted(self) -> None:
        if not self._writing:
            self.errands.add(self.change())

    def _prepare(self) -> Errand[None]:
        try:
            board = yield from self._open(None)
        except Exception:
            self.turn(False)
            raise
        self._mended.reveal()
        board.uncover()
        yield from self.change()
        yield lambda _: board.corrections.mender.prepare()

    def _grips(self, place: Place) -> bool:
        board = self._mended.board
        if board is None or not board.is_current or self._obstacle():
            return False
        index = board.index_at(place)
        return index is not None and bool(board.labels[index])

    def _obstacle(self) -> str:
        if self._tool.viewer.dims.ndisplay == 3:
            return "Clicks mend in the 2D view. In a volume they reach through the slices."
        board = self._mended.board
        if board and board.is_current and (covers := covers_of(self._tool.viewer, board.layer)):
            return f"'{covers[0].name}' covers the objects. Choose it under Image, or hide it."
        return "" if self._mended.is_on_view else "The objects are hidden, so nothing was changed."

    def _aim(self, places: list[Place], act: Callable[[Corrections, list[Index]], Change]) -> None:
        def errand() -> Errand[str]:
            self._clicked = False
            if reason := self._obstacle():
                return reason
            board = yield from self._open(places[0])
            points = [point for point in map(board.index_at, places) if point is not None]
            if not points:
                return "That is outside the area that was worked on."
            before = board.corrections.latest
            yield from self.change(lambda corrections: act(corrections, points))
            self._clicked = board.corrections.latest is not before
            return ""

        self.last_gesture = time.monotonic()
        self.errands.add(errand())

    def _replay(self, action: Callable[[Corrections], Change]) -> Errand[None]:
        self.last_gesture = time.monotonic()
        yield from self._open(None)
        yield from self.change(action)

    def _take_back_click(self) -> Errand[None]:
        """A double click zooms, and its first half was no correction."""
        if self._clicked:
            said = "A double click zooms, and mends nothing."
            yield from self.change(lambda corrections: corrections.undo()._replace(message=said))

    def _offer(self) -> None:
        board = self._mended.board
        done, undone = board.corrections.history if board else (0, 0)
        self.switch.native.setChecked(self.is_on)
        self.help.visible = self.is_on
        self.undo_button.visible = self.redo_button.visible = self.is_on or bool(done + undone)
        self.undo_button.enabled, self.redo_button.enabled = bool(done), bool(undone)

    def _end(self) -> None:
        self._every.discard(self)
        if self._gestures is not None:
            self._gestures.end()
        if self._watched is not None:
            self._watched.events.paint.disconnect(self._painted)
        self._gestures = self._watched = None
        self._bind_keys()
        self._tool.viewer.layers.selection.events.active.disconnect(self._bind_keys)
