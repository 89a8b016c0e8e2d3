"""Progress, Cancel, errors, and jobs that outlive their layer or widget."""

import gc
import os
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from napari.layers import Image
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt

from napari_gestalt.errors import InputError
from napari_gestalt.widgets.base.controls import LayerChoice
from napari_gestalt.widgets.base.job import Cancelled, Job, compiling
from napari_gestalt.widgets.base.tool import Tool, lacks_image


class Waiting(Tool):
    """Reports progress until `release` is set, then does what `then` says."""

    def __init__(self, viewer):
        super().__init__(viewer)
        self.image = LayerChoice(viewer, Image, label="Image")
        self.release, self.then = threading.Event(), lambda: "finished"
        self.lay_out("Wait.", "Run", [self.image])

    def obstacle(self):
        return lacks_image(self.image.value)

    def launch(self):
        def work(progress):
            while not self.release.wait(0.005):
                progress(0.4, "Waiting")
            return self.then()

        self.start(work, str)


@pytest.fixture
def running(viewer, open_widget):
    viewer.add_image(np.zeros((5, 5)), name="cells")
    widget = open_widget(Waiting)
    widget.run()
    yield widget
    widget.release.set()


def test_run_is_disabled_with_a_reason_until_there_is_input(viewer, open_widget):
    widget = open_widget(Waiting)
    assert not widget.run_button.enabled and "Open an image" in widget.reason.value
    layer = viewer.add_image(np.zeros((5, 5)))
    assert widget.run_button.enabled and not widget.reason.value
    viewer.layers.remove(layer)
    assert not widget.run_button.enabled


def test_the_chosen_layer_survives_renaming_and_new_layers(viewer, open_widget):
    first, _ = viewer.add_image(np.zeros((5, 5))), viewer.add_image(np.zeros((5, 5)))
    widget = open_widget(Waiting, image=first)
    first.name = "renamed"
    viewer.add_image(np.zeros((5, 5)))
    assert widget.image.value is first and widget.image.current_choice == "renamed"


def test_progress_then_the_result(running, qtbot):
    qtbot.waitUntil(lambda: running.bar.value == 40)
    assert running.status.value == "Waiting…" and not running.run_button.enabled
    running.release.set()
    qtbot.waitUntil(lambda: running.run_button.enabled)
    assert running.status.value == "finished"


def test_cancel_frees_the_widget_at_once_and_stops_the_work(running):
    job = running.job
    running.cancel_button.native.click()
    assert running.run_button.enabled and running.status.value == "Cancelled."
    assert isinstance(job.result.exception(10), Cancelled)


def test_removing_the_input_stops_the_work(running, viewer):
    job = running.job
    viewer.layers.clear()
    assert "'cells' was removed" in running.status.value
    assert isinstance(job.result.exception(10), Cancelled)


def test_deleting_the_widget_stops_the_work(viewer, qtbot):
    viewer.add_image(np.zeros((5, 5)))
    widget = Waiting(viewer)
    widget.run()
    with qtbot.waitSignal(widget.native.destroyed):
        widget.native.deleteLater()
    assert isinstance(widget.job.result.exception(10), Cancelled)
    viewer.layers.clear()


def test_bad_input_is_one_plain_message(running, qtbot):
    def refuse():
        raise InputError("<b>odd</b> labels")

    running.then = refuse
    running.release.set()
    qtbot.waitUntil(lambda: running.job is None)
    assert running.status.value == "<b>odd</b> labels" and running.run_button.enabled
    assert running.status.native.textFormat() == Qt.TextFormat.PlainText


def test_a_bug_reaches_napari_with_its_traceback(running, qtbot, monkeypatch):
    errors = []
    monkeypatch.setattr(notification_manager, "receive_error", lambda *info: errors.append(info))
    running.then = lambda: 1 / 0
    running.release.set()
    qtbot.waitUntil(lambda: running.job is None)
    assert errors[0][0] is ZeroDivisionError and running.run_button.enabled


def test_compiling_is_announced(running, qtbot):
    with numba.core.event.trigger_event("numba:compile", data={}):
        running.poll()
        assert "Compiling" in running.status.value
    assert not compiling()


def test_full_collections_resume_after_the_last_job():
    for thread in threading.enumerate():
        if thread.name == "napari-gestalt":
            thread.join(60)
    usual, first, second = gc.get_threshold(), threading.Event(), threading.Event()
    entered = threading.Semaphore(0)
    jobs = [Job(lambda _, e=event: (entered.release(), e.wait(60))) for event in (first, second)]
    assert entered.acquire(timeout=60) and entered.acquire(timeout=60)
    for job, event in zip(jobs, (first, second), strict=True):
        assert gc.get_threshold() != usual
        event.set()
        job.result.result(60)
    assert gc.get_threshold() == usual


TWO_AT_ONCE = """
from napari.components import ViewerModel
from napari_gestalt.io.samples import load_sample
from napari_gestalt.widgets.sample import SampleWidget
from napari_gestalt.widgets.segment import SegmentWidget

viewer = ViewerModel()
image, labels = load_sample()
viewer.add_image(image)
widgets = [SegmentWidget(viewer), SampleWidget(viewer)]
widgets[1].number.value = 300
for widget in widgets:
    widget.run()
viewer.add_labels(labels)  # napari's own parallel kernel runs meanwhile.
for widget in widgets:
    widget.job.thread.join()
    while widget.job is not None:
        widget.poll()
    print(widget.status.value)
widgets[0].run()  # Quitting mid-run is harmless too.
"""


def test_two_widgets_run_at_once_on_the_workqueue_layer():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    done = subprocess.run(
        [sys.executable, "-c", TWO_AT_ONCE],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Found" in done.stdout and "Drew 300 shapes" in done.stdout
