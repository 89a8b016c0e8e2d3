"""Clicks, strokes and keys on the canvas, while a widget has asked for them."""

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.utils.key_bindings import KeymapProvider, coerce_keybinding
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QApplication, QWidget

from napari_gestalt.widgets.base.layers import MAGENTA

DRAG = 4
"""How far the pointer may move during a click, in pixels of the screen."""

Place = tuple[float, ...]
"""A point of the viewer's world."""


def is_idle(viewer: ViewerModel) -> bool:
    """Whether a click is not meant for the brush, or another of a layer's own tools."""
    active = viewer.layers.selection.active
    return active is None or active.mode == "pan_zoom"


def is_click(event: Any) -> Generator[None, None, bool]:
    """For `yield from` in a drag callback: follow a press, and return whether it was a click."""
    start = np.array(event.pos)
    yield
    while event.type == "mouse_move":
        if np.abs(event.pos - start).max() > DRAG:
            return False
        yield
    return bool(np.abs(event.pos - start).max() <= DRAG)


def bind(owner: KeymapProvider, keys: Mapping[Any, Callable[..., Any]]) -> Callable[[], None]:
    """Bind keys in a layer or a viewer. Returns what gives them back."""
    bound = {coerce_keybinding(key): action for key, action in keys.items()}
    earlier = {key: owner.keymap[key] for key in bound if key in owner.keymap}
    owner.keymap.update(bound)

    def release() -> None:
        for key in bound:
            owner.keymap.pop(key, None)
        owner.keymap.update(earlier)

    return release


class Gestures:
    """Reports what the left button does, but leaves the view to pan and zoom.

    A drag that starts where `grips` says so is a stroke. Any other pans, and so does every drag
    during `hold_to_pan`.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        *,
        grips: Callable[[Place], bool],
        click: Callable[[Place], None],
        double_click: Callable[[], None],
        stroke: Callable[[list[Place]], None],
    ) -> None:
        self._viewer, self._grips, self._click, self._stroke = viewer, grips, click, stroke
        self._double_click, self._panning = double_click, False
        viewer.mouse_drag_callbacks.append(self._press)
        viewer.mouse_double_click_callbacks.append(self._twice)

    def end(self) -> None:
        """Give the mouse back."""
        viewer = self._viewer
        viewer.mouse_drag_callbacks.remove(self._press)
        viewer.mouse_double_click_callbacks.remove(self._twice)
        if is_idle(viewer):
            viewer.cursor.style = "standard"

    def hold_to_pan(self) -> Iterator[None]:
        """A key's action, as napari's own for Space."""
        layer, self._panning = self._viewer.layers.selection.active, True
        mode = None if layer is None else layer.mode
        if layer is not None:
            layer.mode = "pan_zoom"
        yield
        self._panning = False
        if layer is not None:
            layer.mode = mode

    def _is_ours(self, event: Any) -> bool:
        return (
            event.button == 1 and not (event.modifiers or self._panning) and is_idle(self._viewer)
        )

    def _twice(self, _: Any, event: Any) -> None:
        if self._is_ours(event):
            self._double_click()

    def _press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        if not self._is_ours(event):
            return
        places, start = [tuple(event.position)], np.array(event.pos)
        if not self._grips(places[0]):
            if (yield from is_click(event)):
                self._click(places[0])
            return
        camera, trail = viewer.scene.camera, _Trail(event)
        camera.mouse_pan = False
        try:
            while event.type != "mouse_release":
                yield
                places.append(tuple(event.position))
                trail.extend(event.pos)
        finally:
            camera.mouse_pan = True
            trail.deleteLater()
        if np.abs(np.subtract(trail.points, start)).max() > DRAG:
            self._stroke(places)
        else:
            self._click(places[0])


class _Trail(QWidget):
    """The line that follows the pointer during a stroke."""

    def __init__(self, press: Any) -> None:
        canvas = QApplication.widgetAt(press.native.globalPosition().toPoint())
        super().__init__(canvas)
        self.points = [tuple(press.pos)]
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def extend(self, point: Any) -> None:
        self.points.append(tuple(point))
        canvas = self.parentWidget()
        if canvas is not None and np.ptp(self.points, axis=0).max() > DRAG:
            self.resize(canvas.size())
            self.show()
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(MAGENTA), 3))
            painter.drawPolyline(QPolygonF([QPointF(*map(float, at)) for at in self.points]))
