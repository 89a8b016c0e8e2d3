"""One dock for each of the user's jobs, with a tab for each widget of that job."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import ClassVar
from weakref import WeakSet

from napari.components import ViewerModel
from qtpy.QtCore import QEvent
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import (
    QDockWidget,
    QLabel,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.warm_up import warm_up

TAB_STYLE = """
    QTabBar {background: transparent}
    QTabBar::tab:top, QTabBar::tab:top:selected {background: rgba(0, 0, 0, 0); border: none;
        border-bottom: 2px solid rgba(128, 136, 147, 80); padding: 6px 2px}
    QTabBar::tab:top:selected {border-bottom: 2px solid #5470dc}
    QTabBar::tab:top:!selected {color: #9aa1ab}
"""


class Panel(QWidget):
    """What a menu entry opens: its job's tabs, turned to the entry's own.

    napari gives each entry a dock. So that a job is on view only once, the panel that was shown
    last takes over the widgets of the job's other panels, and hides their docks.

    Attributes
    ----------
    job, tabs
        The job's name, and for each tab the `module:class` of its widget, made when first needed.
    first
        The tab of this menu entry.
    """

    job: ClassVar[str]
    tabs: ClassVar[Mapping[str, str]]
    first: ClassVar[str]
    _open: ClassVar[WeakSet["Panel"]] = WeakSet()

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer: ViewerModel = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._tools: dict[str, Tool] = next((other._tools for other in self._siblings()), {})
        self.bar, self._stack = QTabBar(), QStackedWidget()
        self.bar.setStyleSheet(TAB_STYLE)
        self.bar.setDrawBase(False)
        self.bar.setUsesScrollButtons(False)
        for name in self.tabs:
            self.bar.addTab(name)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar)
        layout.addWidget(self._stack)
        self._take_over()
        self.bar.currentChanged.connect(lambda index: self.turn_to(self.bar.tabText(index)))
        self._open.add(self)
        self.destroyed.connect(lambda: self._open.discard(self))

    @property
    def tool(self) -> Tool:
        """The widget on view."""
        return self._tools[self.bar.tabText(self.bar.currentIndex())]

    def turn_to(self, tab: str) -> Tool:
        """Show a tab, and return its widget."""
        if tab not in self._tools:
            self._tools[tab] = resolve_name(self.tabs[tab])(self.viewer)
            self._stack.addWidget(self._tools[tab].native)
            warm_up(self._tools[tab].rehearse)
        tool = self._tools[tab]
        self.bar.setCurrentIndex(list(self.tabs).index(tab))
        self._stack.setCurrentWidget(tool.native)
        for other in self._tools.values():
            other.in_sight = other is tool
        return tool

    def _siblings(self) -> list["Panel"]:
        """The job's other panels in this viewer."""
        others = (other for other in self._open if other is not self)
        return [other for other in others if other.viewer is self.viewer and other.job == self.job]

    def _take_over(self) -> None:
        for tool in self._tools.values():
            self._stack.addWidget(tool.native)
        for other in self._siblings():
            if isinstance(dock := other.parent(), QDockWidget):
                dock.hide()
        self.turn_to(self.first)

    def showEvent(self, event: QShowEvent | None) -> None:
        if isinstance(dock := self.parent(), QDockWidget):
            if not self._stack.count():
                self._take_over()
                dock.raise_()
            _retitle(dock, f"Gestalt: {self.job}")

    def event(self, event: QEvent | None) -> bool:
        if event is not None and event.type() == QEvent.Type.ParentChange and not self.parent():
            self._open.discard(self)
            while self._stack.count() and self._tools:
                self._tools.popitem()[1].close_down()
            self.deleteLater()
        return super().event(event)


def _retitle(dock: QDockWidget, title: str) -> None:
    """Name a dock after the job: its menu entry's name fits only one of the tabs."""
    dock.setWindowTitle(title)
    bar = dock.titleBarWidget()
    for label in bar.findChildren(QLabel) if bar else ():
        label.setText(title)
