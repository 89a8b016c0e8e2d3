"""Pictures inside a widget. They are painted by Qt, which is quick enough to do it live."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from magicgui.widgets import Container
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_gestalt.contours import Points
from napari_gestalt.prior import FEATURES, Histogram, Potential

OBSERVED, SAMPLED, POTENTIAL, INK = "#8a929c", "#22b8d4", "#e8930c", "#8a929c"


def _polygon(x: NDArray[np.float64], y: NDArray[np.float64]) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in zip(x.tolist(), y.tolist(), strict=True)])


class Picture(Container):
    """A canvas that `paint` fills. It is hidden while it has nothing to show."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(labels=False, visible=False, tooltip=tooltip)
        self.margins = (0, 0, 0, 0)
        self.canvas = _Canvas(self)
        self.native.layout().addWidget(self.canvas)

    def paint(self, painter: QPainter, width: int) -> None:
        raise NotImplementedError

    def _resize(self, height: int) -> None:
        self.canvas.setFixedHeight(height)
        self.native.setVisible(height > 0)
        self.canvas.update()


class _Canvas(QWidget):
    def __init__(self, picture: Picture) -> None:
        super().__init__()
        self._picture = picture

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._picture.paint(painter, self.width())


class Gallery(Picture):
    """Outlines side by side, all at one scale."""

    CELL = 44

    def __init__(self, rows: int) -> None:
        super().__init__("Shapes that the model finds likely.")
        self.rings: Sequence[Points] = ()
        self._rows = rows

    def display(self, rings: Sequence[Points]) -> None:
        """Show as many of these as fit."""
        self.rings = rings
        self._resize(self.CELL * min(self._rows, math.ceil(len(rings) / 6)))

    def paint(self, painter: QPainter, width: int) -> None:
        columns = max(1, width // self.CELL)
        rings = self.rings[: columns * self._rows]
        scale = 0.9 * self.CELL / max((np.ptp(ring, axis=0).max() for ring in rings), default=1)
        fill = QColor(SAMPLED)
        fill.setAlpha(70)
        painter.setPen(QPen(QColor(SAMPLED), 1.2))
        painter.setBrush(fill)
        for index, ring in enumerate(rings):
            centre = np.add(divmod(index, columns), 0.5) * (self.CELL, width / columns)
            points = centre + scale * (ring - (ring.min(axis=0) + ring.max(axis=0)) / 2)
            painter.drawPolygon(_polygon(points[:, 1], points[:, 0]))


class Histograms(Picture):
    """For each feature, the examples against the model's samples, and the potential."""

    LINE, PANEL, COLUMNS = 16, 66, 3

    def __init__(self) -> None:
        super().__init__(
            "The model has learned a feature when the blue line follows the grey bars.\n"
            "The potential is the cost that it has put on each value to get there."
        )
        self.histograms: Mapping[str, Histogram] = {}
        self.potentials: Mapping[str, Potential] = {}

    def display(
        self, histograms: Mapping[str, Histogram], potentials: Mapping[str, Potential]
    ) -> None:
        """Show these features."""
        self.histograms, self.potentials = histograms, potentials
        rows = math.ceil(len(histograms) / self.COLUMNS)
        self._resize(rows and self.LINE + rows * self.PANEL)

    def paint(self, painter: QPainter, width: int) -> None:
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        keys = {"■ examples": OBSERVED, "— its samples": SAMPLED, "┄ potential": POTENTIAL}
        for index, (text, colour) in enumerate(keys.items()):
            painter.setPen(QColor(colour))
            painter.drawText(QRectF(index * width / 3, 0, width / 3, self.LINE), text)
        columns = min(self.COLUMNS, len(self.histograms))
        for index, name in enumerate(self.histograms):
            row, column = divmod(index, columns)
            left, top = column * width / columns, self.LINE + row * self.PANEL
            self._panel(painter, QRectF(left, top + 3, width / columns - 8, self.PANEL - 3), name)

    def _panel(self, painter: QPainter, box: QRectF, name: str) -> None:
        floor = box.bottom() - self.LINE
        painter.setPen(QColor(INK))
        caption = QRectF(box.left(), floor, box.width(), self.LINE)
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, FEATURES[name].law)

        histogram, height = self.histograms[name], floor - box.top()
        edges = histogram.edges
        x = np.interp(edges, edges[[0, -1]], [box.left(), box.right()])
        densities = np.array([histogram.observed, histogram.sampled]) / np.diff(edges)
        observed, sampled = floor - height * np.minimum(densities / densities[0].max() / 1.15, 1)
        bars = QColor(OBSERVED)
        bars.setAlpha(130)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(bars)
        painter.drawPolygon(_polygon(x.repeat(2), np.array([floor, *observed.repeat(2), floor])))
        painter.setPen(QPen(QColor(SAMPLED), 1.4))
        painter.drawPolyline(_polygon(x.repeat(2)[1:-1], sampled.repeat(2)))
        if name in self.potentials:
            cost = self.potentials[name](np.linspace(edges[0], edges[-1], 40))
            y = floor - height * (cost - cost.min()) / (np.ptp(cost) or 1)
            painter.setPen(QPen(QColor(POTENTIAL), 1.4, Qt.PenStyle.DotLine))
            painter.drawPolyline(_polygon(np.linspace(box.left(), box.right(), 40), y))
