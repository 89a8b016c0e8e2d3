"""The controls that filter a result while it is on view."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, FloatSpinBox
from qtpy.QtCore import QTimer

from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.controls import Fold, form
from napari_gestalt.workflows.filters import Filter

SETTLE_MS = 200
"""A number that is being typed or stepped through is applied once it rests for this long."""


class FilterPanel(Fold):
    """Limits on size and confidence, and the border. A change calls `apply`."""

    def __init__(self, apply: Callable[[], None]) -> None:
        self.min_size = _limit("Smallest", "Leave out objects of a smaller area or volume.")
        self.max_size = _limit("Largest", "Leave out objects of a larger area or volume.")
        self.min_confidence = _limit("Confidence", "Leave out objects that are less sure.", 100)
        self.min_confidence.native.setSuffix(" % or more")
        self.min_confidence.native.setDecimals(0)
        self.exclude_border = CheckBox(
            text="Leave out objects at the border", tooltip="The image shows only a part of them."
        )
        controls: list[Any] = [
            self.min_size,
            self.max_size,
            self.min_confidence,
            self.exclude_border,
        ]
        super().__init__("Filter", form(controls))
        self.heading.tooltip = "Leave objects out of the layers and the table, or take them back."
        self.timer = QTimer(self.native)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(apply)
        for control in controls:
            control.changed.connect(lambda: self.timer.start(SETTLE_MS))

    def fit(self, table: Table, unit: str) -> None:
        """Offer what applies to a table whose lengths are in this unit."""
        self.min_confidence.visible = "confidence" in table
        for box in (self.min_size, self.max_size):
            box.native.setSuffix(f" {unit}{'³' if 'volume' in table else '²'}")

    def forget_sizes(self) -> None:
        """Drop the limits on size, and leave what is on view as it is."""
        self.min_size.value = self.max_size.value = 0
        self.timer.stop()

    def wanted(self) -> Filter:
        """The filter that is set. A largest size below the smallest is still being typed."""
        least, most = self.min_size.value, self.max_size.value
        return Filter(
            least,
            most if most and most >= least else None,
            self.min_confidence.value / 100,
            self.exclude_border.value,
        )

    def tell(self, left_out: int) -> None:
        """Say in the heading, which stays in sight, how many objects are left out."""
        self.retitle("Filter" + f": {left_out:,} left out" * (left_out > 0))


def _limit(label: str, tooltip: str, highest: float = 1e12) -> FloatSpinBox:
    box = FloatSpinBox(max=highest, step=5, label=label, tooltip=tooltip)
    box.native.setSpecialValueText("any")
    return box
