"""The training set as a list: pruning it, saving and opening it, and recovering unsaved work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import Container, PushButton, show_file_dialog
from qtpy.QtWidgets import QHeaderView, QMessageBox, QTreeWidget, QTreeWidgetItem

from napari_gestalt.io.training_folder import list_entries
from napari_gestalt.teaching import TrainingSet, Unsaved, unsaved_sets
from napari_gestalt.widgets.base.controls import Remark, Text, button, column, row
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.training import training
from napari_gestalt.wording import counted

ROW_HEIGHT, MOST_ROWS = 22, 5


class ExampleList(Container):
    """A row for each image. `opened` is called for another set, and `view` with an image's file."""

    def __init__(
        self, tool: Tool, opened: Callable[[], None], view: Callable[[Path], None]
    ) -> None:
        self._tool, self._opened, self._view = tool, opened, view
        self.tree = QTreeWidget()
        self.tree.setHeaderLabels(["Examples from", "Objects", "Checked"])
        self.tree.setToolTip("Double-click a row to open its image.")
        self.tree.setRootIsDecorated(False)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.tree.setStyleSheet(f"QTreeWidget::item {{height: {ROW_HEIGHT}px}}")
        if header := self.tree.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

        def acting(text: str, tooltip: str, action: Callable[[], str | None]) -> PushButton:
            return button(text, tooltip, lambda: tool.attempt(action))

        self.remove_button = acting(
            "Remove", "Move the selected rows' files to the folder's trash.", self._remove
        )
        self.save_button = acting(
            "Save as…", "Keep the examples and the model in a folder from now on.", self._save
        )
        self.open_button = acting("", "Go on with a training folder.", self._open)
        self.new_button = acting("New", "Teach another kind of object.", self._new)
        self.recover_button = acting("Recover", "Go on with this work.", self._recover)
        self.discard_button = acting("Discard", "Delete this work for good.", self._discard)
        self.left, self.place = Remark(warning=True), Text(dim=True)
        self._recovery = column(self.left, row(self.recover_button, self.discard_button))
        buttons = row(self.remove_button, self.save_button, self.open_button, self.new_button)
        super().__init__(widgets=[self._recovery, self.place, buttons], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().insertWidget(1, self.tree)
        self.tree.itemSelectionChanged.connect(self._offer_removal)
        self.tree.itemDoubleClicked.connect(lambda item: tool.attempt(lambda: self._show(item)))
        training.changed.connect(self._fill)
        tool.on_close.append(lambda: training.changed.disconnect(self._fill))
        self._unsaved: list[Unsaved] = []
        self._recovery.visible = False
        self._fill()

    def look_for_unsaved(self) -> None:
        """Offer the newest work that a closed or killed viewer left."""
        self._unsaved = unsaved_sets()
        self._recovery.visible = bool(self._unsaved)
        if self._unsaved:
            self.left.tell(f"Not saved: {self._unsaved[0]}.")

    def _fill(self) -> None:
        examples, selected = training.examples, self._selected()
        self.tree.clear()
        for entry in (entries := examples.entries):
            texts = [entry.name, f"{entry.count:,}", f"{entry.checked:.0%}"]
            QTreeWidgetItem(self.tree, texts).setSelected(entry.name in selected)
        self.tree.setFixedHeight(ROW_HEIGHT * (min(len(entries), MOST_ROWS) + 1) + 8)
        self.tree.setVisible(bool(entries))
        used = bool(entries) or examples.is_saved
        self.remove_button.visible = self.save_button.visible = bool(entries)
        self.new_button.visible = self.place.visible = used
        self.open_button.text = "Open…" if used else "Open a training folder…"
        self.place.value = (
            f"Every change is saved in '{examples.folder.name}'."
            if examples.is_saved
            else "Not saved yet, but safe if napari closes."
        )
        self._offer_removal()

    def _selected(self) -> list[str]:
        return [item.text(0) for item in self.tree.selectedItems()]

    def _offer_removal(self) -> None:
        self.remove_button.enabled = bool(self._selected())

    def _show(self, item: Any) -> None:
        self._view(list_entries(training.examples.folder)[item.text(0)].images)

    def _remove(self) -> str:
        try:
            for name in (names := self._selected()):
                training.examples.remove(name)
        finally:
            training.changed.emit(self)
        return f"Removed the examples from {counted(len(names), 'image')}."

    def _save(self) -> None:
        if folder := _ask("A new or empty folder for the examples"):
            examples = training.examples

            def finish(_: None) -> str:
                training.changed.emit(self)
                return f"Saved the examples in '{folder.name}'."

            self._tool.start(lambda _: examples.save_as(folder), finish)

    def _open(self) -> None:
        if folder := _ask("Open a training folder"):
            self._go_on_with(lambda: TrainingSet(folder))

    def _new(self) -> None:
        self._go_on_with(TrainingSet)

    def _recover(self) -> None:
        self._go_on_with(self._unsaved[0].recover)

    def _discard(self) -> None:
        question = f"Delete this for good?\n\n{self._unsaved[0]}"
        if QMessageBox.question(self.native, "Discard", question) == QMessageBox.StandardButton.Yes:
            try:
                self._unsaved[0].discard()
            finally:
                self.look_for_unsaved()

    def _go_on_with(self, read: Callable[[], TrainingSet]) -> None:
        def work(_: Any) -> tuple[TrainingSet, bool]:
            examples = read()
            try:
                return examples, examples.model is not None
            except Exception:
                examples.close()
                raise

        def finish(outcome: tuple[TrainingSet, bool]) -> str:
            examples, has_model = outcome
            training.use(examples)
            self.look_for_unsaved()
            self._opened()
            objects = counted(sum(entry.count for entry in examples.entries), "object")
            images = counted(len(examples.entries), "image")
            return f"There are {objects} in {images}{', and a model' * has_model}."

        self._tool.start(work, finish)


def _ask(title: str) -> Path | None:
    name = show_file_dialog(FileDialogMode.EXISTING_DIRECTORY, title)
    return Path(name) if name else None
