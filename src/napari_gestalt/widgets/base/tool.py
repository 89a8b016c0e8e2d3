"""The frame of every widget: controls, Run with its reason, progress, Cancel and a message."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import napari
from magicgui.widgets import Container, ProgressBar, Widget
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes
from napari.utils.events import Event
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QOpenGLWidget, QScrollArea

from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.controls import Fold, LayerChoice, Text, button, column, form, row
from napari_gestalt.widgets.base.grid import placement
from napari_gestalt.widgets.base.job import Job, Work, compiling, without_full_collections
from napari_gestalt.widgets.base.outputs import ResultLayers, SourceLayer, own_images
from napari_gestalt.widgets.base.shelf import ModelChoice, shelf
from napari_gestalt.widgets.base.wording import for_viewer

T = TypeVar("T")

Finish = Callable[[T], str | Iterator[str]]
"""Shows a result and gives the message. One that yields lets the window breathe at each yield."""

POLL_MS = 30
RUN_STYLE = """
    QPushButton {font-weight: bold; padding: 6px}
    QPushButton:enabled {background: #3f5bc4; color: white}
    QPushButton:enabled:hover {background: #5470dc}
"""
COMPILING = "Compiling. This happens once after installing and takes up to half a minute."


class Tool(Container):
    """A widget that runs one job at a time.

    A subclass makes its controls and hands them to `lay_out`. Its `obstacle` says why it cannot
    run, and its `launch` reads the controls and calls `start`.

    Attributes
    ----------
    on_close
        What gives back the viewer's mouse, keys and events. It must not touch the controls.
    in_sight
        False while its panel shows another tab.
    """

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        # napari may pass a proxy, whose layers would not be identical to the viewer's own.
        self.viewer: ViewerModel = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.job: Job[Any] | None = None
        self._showing: Iterator[str] = iter(())
        self.on_close: list[Callable[[], None]] = []
        self.in_sight = True
        self._inputs: list[Layer] = []
        self._controls: list[Any] = []
        self._afterwards: Callable[[], str | None] | None = None
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self.poll)
        # napari loads pint and pandas with its first such layer, which would freeze the first run.
        Points()
        if isinstance(self.viewer, napari.Viewer):
            self.viewer.update_console({"gestalt_models": shelf})

    def lay_out(
        self,
        purpose: str,
        action: str,
        controls: Sequence[Widget],
        advanced: Sequence[Widget] = (),
        pictures: Sequence[Widget] = (),
        results: Sequence[Widget] = (),
        wide: Sequence[Widget] = (),
    ) -> None:
        """Arrange the widget: what it is for, its controls, the button, then its results.

        `wide` controls have no label beside them, which would take a third of their width.
        """
        self._controls = [*controls, *advanced]
        self._settings = column(form(controls), *wide)
        if advanced:
            self.advanced = Fold("Advanced", form(advanced))
            self._settings.append(self.advanced)
        self.run_button = button(action, purpose, self.run)
        self.run_button.native.setStyleSheet(RUN_STYLE)
        self.bar = ProgressBar(max=100)
        self.cancel_button = button("Cancel", "Stop, and change nothing.", self.cancel)
        self._running = row(self.bar, self.cancel_button)
        self.reason, self.status = Text(), Text()
        self.reason.native.setStyleSheet("color: #d98e04")
        self._results = column(*results)
        body = column(Text(purpose, dim=True), self._settings, self.run_button, self._running)
        body.extend([self.reason, self.status, *pictures, self._results])
        body.native.layout().addStretch()
        # Without scrolling, a tall widget would push the window off a small screen.
        scroller = QScrollArea()
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QScrollArea.Shape.NoFrame)
        scroller.setWidget(body.native)
        self.native.layout().addWidget(scroller)
        self.native.setMinimumWidth(340)

        for control in self._controls:
            control.changed.connect(self.refresh)
            if isinstance(control, ModelChoice):
                control.failed.connect(lambda message: self.say(message, failed=True))
        self.viewer.layers.events.connect(self._follow_layers)
        self.viewer.dims.events.axis_labels.connect(self._follow_axes)
        self.native.destroyed.connect(self._detach)
        self.native_parent_changed.connect(self._reparented)
        self.say("")
        self.refresh()

    def obstacle(self) -> str:
        """Why the widget cannot run now, or nothing."""
        return ""

    def launch(self) -> None:
        """Read the controls and `start` the job."""
        raise NotImplementedError

    @staticmethod
    def rehearse(progress: Progress) -> object:
        """Do the widget's work on a sample, so that the user's first run need not load kernels."""
        return None

    def run(self) -> None:
        """What the main button does."""
        if self.job is None and not self.obstacle():
            self.attempt(self.launch)

    def start(self, work: Work[T], finish: Finish[T]) -> None:
        """Do `work` in the background. `finish` then gets its result."""
        choices = [control for control in self._controls if isinstance(control, LayerChoice)]
        self._inputs = [choice.value for choice in choices if choice.value is not None]
        self.job = Job(work)
        self._showing = _steps(self.job, finish)
        self.cancel_button.enabled = True
        self.bar.value = 0
        self.say("Starting…")
        self._timer.start(POLL_MS)
        self.refresh()

    def cancel(self, message: str = "Cancelled.") -> None:
        """Free the widget now. The job stops at its next step, and its result is dropped."""
        if self.job is not None:
            self.job.cancel()
            self._afterwards = None
            self._rest()
            self.say(message)

    def close_down(self) -> None:
        """The user has closed the widget."""
        self.cancel()
        self._let_go()

    def afterwards(self, action: Callable[[], str | None]) -> None:
        """Do something once the result that is being shown has freed the widget."""
        self._afterwards = action

    def poll(self) -> None:
        """Show the job's progress, or its result once it has one."""
        job = self.job
        if job is None:
            return
        if job.result.done():
            self._timer.setInterval(1)
            self.cancel_button.enabled = False
            self.attempt(lambda: self._show_more(job))
        else:
            done, step = job.state
            self.bar.value = int(100 * min(max(done, 0), 1))
            self.say(COMPILING if compiling() else f"{step}…")

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Do something for the user, and tell them how it went."""
        try:
            if message := action():
                self.say(message)
        except (InputError, OSError) as error:
            self.say(for_viewer(str(error)), failed=True)
        except MemoryError:
            self.say("There is not enough memory. Work on a smaller area.", failed=True)
        except Exception as error:
            self.say(f"Unexpected {type(error).__name__}: {error}", failed=True)
            notification_manager.receive_error(type(error), error, error.__traceback__)

    def say(self, message: str, failed: bool = False) -> None:
        """Show a message under the button."""
        style = "color: #e5534b" if failed else ""
        if self.status.native.styleSheet() != style:
            self.status.native.setStyleSheet(style)
        self.status.value = message
        self.status.visible = bool(message)

    def refresh(self) -> None:
        """Enable what can be used now."""
        idle, reason = self.job is None, self.obstacle()
        self.reason.value = reason
        self.reason.visible = idle and bool(reason)
        self.run_button.enabled = idle and not reason
        self.run_button.visible = idle
        self._running.visible = not idle
        self._settings.enabled = self._results.enabled = idle

    def results(self, source: SourceLayer) -> ResultLayers:
        """This widget's layers for a source layer."""
        return ResultLayers(self.viewer, type(self).__name__, source)

    def new_layer(self, kind: type[Layer], name: str, on: Layer | None = None, **style: Any) -> Any:
        """An empty layer for the user to draw in, lying on `on` or else on the top image."""
        if on is None:
            on = next(iter(own_images(self.viewer)), None)
        place = {} if on is None else placement(on) | {"ndim": on.ndim}
        return self.viewer.add_layer(kind(name=name, **place, **style))

    def hand_over(self, layer: Layer, mode: str) -> None:
        """Put one of a layer's tools in the user's hand. napari refuses that in a hidden layer."""
        self.viewer.layers.selection.active = layer
        layer.visible = True
        layer.mode = mode

    def _show_more(self, job: Job[Any]) -> str | None:
        message = None
        try:
            with without_full_collections():
                message = next(self._showing, None)
        except Exception:
            self._afterwards = None
            raise
        finally:
            # Showing one result may have started the next job.
            if message is None and self.job is job:
                self._rest()
        return message

    def _rest(self) -> None:
        self.job, self._showing, self._inputs = None, iter(()), []
        self._timer.stop()
        self.refresh()
        action, self._afterwards = self._afterwards, None
        if action is not None:
            self.attempt(action)

    def _let_go(self) -> None:
        while self.on_close:
            self.on_close.pop()()

    def _follow_layers(self, event: Event) -> None:
        if event.type == "removing" and (window := self.native.window()):
            # napari then runs OpenGL commands in whichever context is current, and Mesa may crash.
            for canvas in window.findChildren(QOpenGLWidget):
                canvas.makeCurrent()
        if event.type not in ("inserted", "removed", "reordered", "name", "data"):
            return
        for layer in self._inputs:
            if layer not in self.viewer.layers:
                self.cancel(f"Stopped, because '{layer.name}' was removed.")
        for control in self._controls:
            if isinstance(control, LayerChoice):
                control.reset_choices()
        self.refresh()

    def _follow_axes(self) -> None:
        """An axis may have been named as channels."""
        self.refresh()

    def _reparented(self) -> None:
        if self.native.parent() is None:
            self.close_down()

    def _detach(self) -> None:
        """Qt has deleted the widget, so nothing may call into it any more."""
        if self.job is not None:
            self.job.cancel()
        self._let_go()
        self.viewer.layers.events.disconnect(self._follow_layers)
        self.viewer.dims.events.axis_labels.disconnect(self._follow_axes)
        for control in self._controls:
            if isinstance(control, ModelChoice):
                control.detach()


def _steps(job: Job[T], finish: Finish[T]) -> Iterator[str]:
    shown = finish(job.result.result())
    yield from [shown] if isinstance(shown, str) else shown


def lacks_objects(layer: Layer | None) -> str:
    """The obstacle for a widget that needs a Labels or Shapes layer."""
    if layer is None:
        return "Add a Labels or Shapes layer, or try File > Open Sample > Gestalt."
    if isinstance(layer, Shapes) and set(layer.shape_type) <= {"line", "path"}:
        return f"Draw a polygon, rectangle or ellipse in '{layer.name}' first."
    return ""


def lacks_image(layer: Layer | None) -> str:
    """The obstacle for a widget that needs an image."""
    return "Open an image, or try File > Open Sample > Gestalt." if layer is None else ""
