"""A user of a real viewer, whose mouse and key events enter where the window system's do."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QLabel, QScrollArea

from napari_gestalt.widgets.base.clicks import Clicks
from napari_gestalt.widgets.base.panel import Panel

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PICTURES = os.getenv("GESTALT_PICTURES")
"""The folder for the tutorials' pictures, which `scripts/screenshots.py` sets."""


def pause(milliseconds):
    """Let Qt work. Unlike `qWait`, this leaves the interpreter to other threads."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(until, seconds=180):
    for _ in range(100 * seconds):
        if until():
            return
        pause(10)
    raise TimeoutError(until)


def is_at_rest(tool):
    queues = [clicks.errands for clicks in Clicks._every if clicks._tool is tool]
    return tool.job is None and not any(queues)


class User:
    def __init__(self, viewer):
        self.viewer, self.canvas = viewer, viewer.window._qt_viewer.canvas.native
        self.window = self.canvas.window()
        self.window.setGeometry(0, 0, 1360, 820)
        self.window.activateWindow()
        pause(50)

    @property
    def panel(self):
        (panel,) = (p for p in self.window.findChildren(Panel) if not p.visibleRegion().isEmpty())
        return panel

    @property
    def tool(self):
        return self.panel.tool

    def settle(self):
        """Wait for the widget, and return its message."""
        pause(20)
        wait(lambda: is_at_rest(self.tool))
        assert not self.tool.status.native.styleSheet(), self.tool.status.value
        return self.tool.status.value

    def menu(self, *path):
        """Choose the entry whose names, from the menu bar on, start like these."""
        menu = self.window.menuBar()
        for name in path:
            action = next(a for a in menu.actions() if a.text().replace("&", "").startswith(name))
            menu = action.menu()
        action.trigger()
        pause(100)
        self.viewer.reset_view()

    def sample(self, name):
        before = list(self.viewer.layers)
        self.menu("File", "Open Sample", "Gestalt", name)
        return [layer for layer in self.viewer.layers if layer not in before]

    def tab(self, name):
        bar = self.panel.bar
        self._click(bar, bar.tabRect(list(self.panel.tabs).index(name)).center())
        assert bar.tabText(bar.currentIndex()) == name

    def press(self, text):
        """Click the button or box whose text has these words."""
        shown = [one for one in self.panel.findChildren(QAbstractButton) if one.isVisible()]
        exact = [one for one in shown if one.text() == text]
        (button,) = exact or [one for one in shown if text in one.text()]
        assert button.isEnabled(), f"{text}: {self.tool.reason.value}"
        self._click(button, QPoint(10, button.height() // 2))
        return self.settle()

    def choose(self, label, start):
        """Open the menu beside a label, and take the entry that starts like this."""
        menu = self._beside(label, QComboBox)
        texts = [menu.itemText(row) for row in range(menu.count())]
        row = next(row for row, text in enumerate(texts) if text.startswith(start))
        self._click(menu, menu.rect().center())
        view = menu.view()
        wait(view.isVisible)
        for key in [Qt.Key.Key_Home, *[Qt.Key.Key_Down] * row, Qt.Key.Key_Return]:
            QTest.keyClick(view, key)
        assert menu.currentText() == texts[row]
        self.settle()

    def type(self, label, text):
        box = self._beside(label, QAbstractSpinBox)
        self._click(box, box.rect().center())
        self.key(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        for letter in f"{text}\t":
            QTest.keyClick(self.window.windowHandle(), letter)

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.window.windowHandle(), key, modifier)
        return self.settle()

    def at(self, layer, index):
        """Where in the window a pixel of a layer is."""
        viewer = self.viewer
        world = np.take(
            layer.data_to_world(index), np.subtract(viewer.dims.displayed, viewer.dims.ndim)
        )
        y, x = (world - viewer.scene.camera.center[-2:]) * viewer.scene.camera.zoom
        place = QPoint(round(x + self.canvas.width() / 2), round(y + self.canvas.height() / 2))
        assert self.canvas.rect().contains(place), "That is out of view."
        return self.canvas.mapTo(self.window, place)

    def click(self, layer, index):
        QTest.mouseClick(self.window.windowHandle(), LEFT, PLAIN, self.at(layer, index))
        return self.settle()

    def hover(self, layer, index):
        QTest.mouseMove(self.window.windowHandle(), self.at(layer, index))
        pause(30)

    def drag(self, layer, indices, during=lambda: None):
        handle, (first, *rest) = self.window.windowHandle(), [self.at(layer, i) for i in indices]
        QTest.mousePress(handle, LEFT, PLAIN, first)
        for place in rest:
            QTest.mouseMove(handle, place)
            pause(10)
        during()
        QTest.mouseRelease(handle, LEFT, PLAIN, rest[-1])
        return self.settle()

    def look_at(self, layer, index, zoom):
        camera = self.viewer.scene.camera
        camera.center, camera.zoom = tuple(layer.data_to_world(index)[-2:]), zoom

    def picture(self, name, canvas_only=False):
        if PICTURES:
            pause(500)
            save_picture(name, self.viewer.screenshot(canvas_only=canvas_only, flash=False))

    def _beside(self, label, kind):
        labels = self.panel.findChildren(QLabel)
        (found,) = (one for one in labels if one.isVisible() and one.text() == label)
        return found.parent().findChild(kind)

    def _click(self, widget, place):
        pause(20)
        for area in self.tool.native.findChildren(QScrollArea):
            if area.isAncestorOf(widget):
                area.ensureWidgetVisible(widget)
        QTest.mouseClick(self.window.windowHandle(), LEFT, PLAIN, widget.mapTo(self.window, place))
        pause(10)


def save_picture(name, pixels):
    """In 256 colours, to keep it small."""
    picture = Image.fromarray(pixels[..., :3])
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, 2, dither=Image.Dither.NONE)
    picture.save(Path(PICTURES, f"{name}.png"), optimize=True)
