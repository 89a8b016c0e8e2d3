"""A table in which the user puts layers and folders into groups and wells."""

from pathlib import Path
from typing import NamedTuple

from magicgui.types import FileDialogMode
from magicgui.widgets import Container, show_file_dialog
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QHeaderView, QTableWidget, QTableWidgetItem

from napari_gestalt.widgets.base.controls import button
from napari_gestalt.widgets.base.outputs import is_picture, role_of

NAME, GROUP, WELL = range(3)
ROW_HEIGHT = 24
FEWEST_ROWS, MOST_ROWS = 2, 6
"""The table's height follows its rows between these."""


class Member(NamedTuple):
    """A layer or a folder, with what the user typed beside it."""

    source: Layer | Path
    group: str
    well: str


class GroupTable(Container):
    """A row for each Labels or Shapes layer, and for each folder that was added."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        self.margins = (0, 0, 0, 0)
        self._viewer = viewer
        self.sources: list[Layer | Path] = []
        self.table = QTableWidget(0, 3)
        self.table.setHorizontalHeaderLabels(["Objects", "Group", "Well"])
        self.table.setToolTip(
            "Give the images of one condition the same group, or none to leave them out.\n"
            "Images with the same well, dish or animal count as one sample."
        )
        self.table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        for corner in self.table.findChildren(QAbstractButton):
            corner.setToolTip("Select every row.")
        self.table.setWordWrap(False)
        across, down = self.table.horizontalHeader(), self.table.verticalHeader()
        assert across is not None and down is not None
        across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        across.setSectionResizeMode(WELL, QHeaderView.ResizeMode.ResizeToContents)
        down.hide()
        down.setDefaultSectionSize(ROW_HEIGHT)
        self.folder_button = button(
            "Add a folder…", "Each label image or outline file in it is one image.", self._ask
        )
        self.append(self.folder_button)
        self.native.layout().insertWidget(0, self.table)
        self.table.itemChanged.connect(lambda _: self.changed.emit(self))

    @property
    def members(self) -> list[Member]:
        """The rows that have a group."""
        rows = enumerate(self.sources)
        every = (Member(one, self._text(row, GROUP), self._text(row, WELL)) for row, one in rows)
        return [member for member in every if member.group]

    def assign(self, source: Layer | Path, group: str, well: str = "") -> None:
        """Type a group and a well for a layer or a folder, which gets a row if it has none."""
        if source not in self.sources:
            self._add(source, group)
        for column, text in ((GROUP, group), (WELL, well)):
            self._item(self.sources.index(source), column).setText(text)
        self.changed.emit(self)

    def follow_layers(self) -> None:
        """Add, rename and remove rows as the viewer's layers are."""
        layers = [one for one in self._viewer.layers if isinstance(one, Labels | Shapes)]
        self.table.blockSignals(True)
        for row, source in reversed(list(enumerate(self.sources))):
            if isinstance(source, Layer) and source not in layers:
                self.table.removeRow(row)
                del self.sources[row]
            elif (old := self._item(row, NAME).text()) != source.name:
                for column in (NAME, GROUP) if self._text(row, GROUP) == old else (NAME,):
                    self._item(row, column).setText(source.name)
        for layer in layers:
            if layer not in self.sources and not is_picture(layer):
                # A widget's outlines repeat its labels.
                repeats = isinstance(layer, Shapes) and role_of(layer) is not None
                self._add(layer, "" if repeats else layer.name)
        self.table.blockSignals(False)
        rows = min(max(len(self.sources), FEWEST_ROWS), MOST_ROWS)
        self.table.setFixedHeight((rows + 1) * ROW_HEIGHT + 2 * self.table.frameWidth())

    def _add(self, source: Layer | Path, group: str) -> None:
        row, was_blocked = len(self.sources), self.table.blockSignals(True)
        self.sources.append(source)
        self.table.insertRow(row)
        for column, text in enumerate((source.name, group, "")):
            self.table.setItem(row, column, QTableWidgetItem(text))
        self._item(row, NAME).setFlags(Qt.ItemFlag.ItemIsEnabled)
        self.table.blockSignals(was_blocked)

    def _ask(self) -> None:
        if name := show_file_dialog(FileDialogMode.EXISTING_DIRECTORY, "A folder of labels"):
            folder = Path(name)
            taken = folder.name in (member.group for member in self.members)
            self.assign(folder, f"{folder.parent.name}/" * taken + folder.name)

    def _item(self, row: int, column: int) -> QTableWidgetItem:
        item = self.table.item(row, column)
        assert item is not None
        return item

    def _text(self, row: int, column: int) -> str:
        return self._item(row, column).text().strip()
