from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from napari.components import ViewerModel
from scipy import ndimage
from skimage import draw

from napari_gestalt.tables import join_tables
from napari_gestalt.teaching import TrainingSet
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.teach import learner
from napari_gestalt.workflows.model import load
from napari_gestalt.workflows.result import Segmentation

from .user import User, is_at_rest

PATIENCE_MS = 180_000


@pytest.fixture(autouse=True)
def nothing_learned(tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_GESTALT_RECOVERY", str(tmp_path / "recovery"))
    training.use(TrainingSet())
    yield
    shelf.clear()


@pytest.fixture(autouse=True)
def no_rehearsals(monkeypatch):
    for module in ("base.panel", "learn"):
        monkeypatch.setattr(f"napari_gestalt.widgets.{module}.warm_up", lambda _: None)


@pytest.fixture
def viewer(qapp):
    """A viewer without a window or OpenGL."""
    return ViewerModel()


@pytest.fixture
def open_widget(viewer, qtbot):
    made = []

    def make(kind, **values):
        made.append(widget := kind(viewer))
        qtbot.addWidget(widget.native)
        for name, value in values.items():
            getattr(widget, name).value = value
        return widget

    yield make
    for widget in made:
        widget._let_go()


@pytest.fixture
def click(qtbot):
    """Press a button (Run by default), wait for the widget, and return its message."""

    def press(widget, button=None, fails=False):
        button = button or widget.run_button
        assert button.native.isEnabled(), widget.reason.value
        button.native.click()
        qtbot.waitUntil(lambda: is_at_rest(widget), timeout=PATIENCE_MS)
        assert bool(widget.status.native.styleSheet()) == fails, widget.status.value
        assert "Unexpected" not in widget.status.value
        return widget.status.value

    return press


@pytest.fixture
def user(make_napari_viewer):
    yield (made := User(make_napari_viewer(show=True)))
    vars(made).clear()  # napari checks that nothing holds on to its window.


@pytest.fixture
def taught(monkeypatch):
    """In place of learning, a teacher that gives the built-in model for each state of the set."""
    calls = []

    class Teacher:
        def __init__(self, examples, start, channel):
            calls.append({"start": start, "channel": channel})
            self.examples, self.learned = examples, None
            self.stop, self.paused = lambda: None, nullcontext

        @property
        def has_work(self):
            return self.learned != self.examples.entries

        def run(self):
            self.learned = self.examples.entries
            yield SimpleNamespace(model=replace(load("nuclei")))

    monkeypatch.setattr(learner, "Teacher", Teacher)
    return calls


@pytest.fixture
def thresholded(monkeypatch):
    """Segment by a threshold, for tests that count objects and must not depend on any weights."""

    def segment(image, model, **options):
        figure = image.greys() > 80
        planes = [ndimage.label(plane)[0] for plane in figure.reshape(-1, *image.shape[-2:])]
        tables = []
        for plane in planes:
            ids = np.arange(1, plane.max() + 1, dtype=np.uint32)
            tables.append({"label": ids, "confidence": 1 - ids / 100})
        table = join_tables(tables, "frame", range(len(planes))) if image.frames else tables[0]
        labels = np.reshape(planes, image.shape).astype(np.uint32)
        return Segmentation(labels, np.float32(2 * figure - 1), table)

    monkeypatch.setattr("napari_gestalt.widgets.base.segmentation.segment", segment)


@pytest.fixture
def discs():
    """An image of twelve bright discs, and their labels."""
    labels = np.zeros((120, 160), np.uint16)
    for index, (row, column) in enumerate(np.ndindex(3, 4)):
        labels[draw.ellipse(20 + 40 * row, 20 + 40 * column, 10 + row, 13 - column)] = index + 1
    noise = np.random.default_rng(0).normal(0, 3, labels.shape)
    return (20 + 120 * ndimage.gaussian_filter(1.0 * (labels > 0), 1) + noise), labels


@pytest.fixture
def tilted():
    """Every kind of transform at once."""
    return {
        "scale": (0.5, 0.25),
        "translate": (30, -7),
        "rotate": 25,
        "shear": (0.2,),
        "affine": np.array([[1, 0.1, 4], [-0.3, 2, 9], [0, 0, 1]]),
        "units": ("um", "um"),
    }
