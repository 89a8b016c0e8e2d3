"""The tour of the Teach tab: the user mends a small frame at a time, and so vouches for it."""

from collections.abc import Callable

from magicgui.widgets import Container
from qtpy.QtCore import Qt

from napari_gestalt.compute import Progress
from napari_gestalt.teaching import frame_around, whole_first
from napari_gestalt.widgets.base.controls import Remark, button, row
from napari_gestalt.widgets.base.errands import Errand
from napari_gestalt.widgets.base.tool import Tool
from napari_gestalt.widgets.base.tour import box_of, visit
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.teach.preview import Preview, Shown
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.tour import Stop, tour

VIEW = 1.8  # frames across the view
BEGIN = "Check likely mistakes ▶"


class Checks(Container):
    """Goes to the preview's likeliest mistakes. Before there is a model, `first()` is used."""

    def __init__(
        self, tool: Tool, preview: Preview, first: Callable[[], Model | str | None]
    ) -> None:
        self._tool, self._preview, self._first = tool, preview, first
        errands = preview.clicks.errands
        self.next_button = button(
            BEGIN,
            "What is in the frame when you go on becomes examples, the background too.",
            lambda: errands.add(self._go_on(confirm=True)),
        )
        self.skip_button = button(
            "Skip", "Go on, and learn nothing here.", lambda: errands.add(self._go_on(False))
        )
        self.end_button = button("End", "Leave the tour, and learn nothing here.", self.end)
        self.note = Remark()
        buttons = row(self.next_button, self.skip_button, self.end_button)
        buttons.native.layout().setStretch(0, 1)
        for one in buttons:
            one.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        super().__init__(widgets=[buttons, self.note], labels=False)
        self.margins = (0, 0, 0, 0)
        self.frame: tuple[slice, ...] | None = None
        self._stops: list[Stop] = []
        self._of: Shown | None = None
        self._passed: list[tuple[slice, ...]] = []
        self._offer()
        preview.on_leaving = self.end

    def end(self) -> None:
        """Take the frame away, and let the preview change again."""
        if self.frame is not None:
            self._preview.results.remove(lambda role: role == "marker")
        self.frame, self._preview.held, self._passed = None, False, []
        self._offer()

    def _offer(self) -> None:
        touring = self.frame is not None
        self.next_button.text = "All right in the frame ▶" if touring else BEGIN
        self.skip_button.visible = self.end_button.visible = self.note.visible = touring

    def _go_on(self, confirm: bool) -> Errand[str]:
        preview, clicks = self._preview, self._preview.clicks
        board = yield from preview.open(None)
        if (frame := self.frame) is not None:
            self._passed.append(frame)
            if confirm:
                yield from clicks.change(lambda corrections: corrections.confirm(frame))
        if preview.model is None:
            choice = self._first()
            preview.offer((yield lambda _: as_model(choice)))
        yield from preview.catch_up()
        image, shown, channel = preview.image, preview.shown, preview.scene.channel
        assert shown is not None

        def work(progress: Progress) -> list[Stop]:
            with training.paused():
                stops = tour(image, shown.result, shown.model, channel=channel, progress=progress)
            return whole_first(stops, image.shape)

        if shown is not self._of:
            self._stops, self._of = (yield work), shown
        entry = training.examples.entry_of(image)
        stops = (one for one in self._stops if entry is None or not entry.valid[one.point])
        if (stop := next((one for one in stops if not self._was_in_frame(one)), None)) is None:
            self.end()
            return "Every place in this image has been checked or skipped."
        reading = shown.result.reading
        diameter = reading.diameter if reading else shown.model.diameter
        self.frame, preview.held = frame_around(stop.point, diameter, image.shape), True
        box, plane = box_of(self.frame), int(sum(stop.point[:-2]))
        visit(self._tool.viewer, preview.results, board.grid, box, plane, VIEW)
        self.note.tell(f"Here: {stop.reason}. Mend whatever is wrong in the frame, then go on.")
        self._offer()
        if not clicks.is_on:
            clicks.turn(True)
        return ""

    def _was_in_frame(self, stop: Stop) -> bool:
        return any(
            all(span.start <= at < span.stop for at, span in zip(stop.point, frame, strict=True))
            for frame in self._passed
        )
