"""The widgets on z-stacks."""

import numpy as np
import pytest

from napari_gestalt.compute import silent
from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.base.stack_choice import Stack
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.compare import LayerObjects
from napari_gestalt.widgets.learn import LearnWidget
from napari_gestalt.widgets.measure import MeasureWidget
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget

from .user import wait

PLACE = {"scale": (1, 0.5, 0.5), "units": ["um"] * 3, "axis_labels": ["z", "y", "x"]}


@pytest.fixture
def balls():
    """An image of three balls, on slices that are two pixels apart; and their labels."""
    (z, y, x), labels = np.indices((20, 64, 64)), np.zeros((20, 64, 64), np.uint16)
    for label, (a, b, c, r) in enumerate([(6, 18, 18, 11), (13, 46, 20, 10), (9, 30, 46, 8)], 1):
        labels[(2 * (z - a)) ** 2 + (y - b) ** 2 + (x - c) ** 2 < r**2] = label
    return np.random.default_rng(0).poisson(20 + 90 * (labels > 0)), labels


def test_a_calibrated_stack_gives_volumes_that_follow_filters_and_edits(
    viewer, open_widget, click, balls
):
    viewer.add_image(balls[0], name="a", **PLACE)
    widget = open_widget(SegmentWidget)
    assert not widget.stack.question.value
    assert click(widget) == "Found 3 objects in 1 volume."
    layer, review = viewer.layers["a objects"], widget.review
    assert layer.features["volume"].sum() == np.count_nonzero(layer.data) / 4
    review.step(1)
    assert viewer.layers["a marker"].nshapes == 1

    review.filter.min_size.value = 400
    review.filter.timer.stop()
    assert "leaves 2 objects" in review._refilter()
    layer.data[layer.data == layer.data[6, 18, 18]] = 0
    layer.data[:2, :2, :2] = 9
    click(widget, review.table_button)
    table = review.found.saved_table()
    assert table["volume"][-1] == 2 and np.isnan(table["confidence"]).tolist() == [False, True]
    review.filter.min_size.value = 0
    review.filter.timer.stop()
    assert "leaves 3 objects" in review._apply_filter()


def test_the_widget_asks_about_an_unnamed_stack(viewer, open_widget, click, balls):
    viewer.add_image(balls[0], name="a", scale=(2, 1, 1))
    widget = open_widget(SegmentWidget)
    assert "z-stack?" in widget.stack.question.value and not widget.stack.is_volume
    widget.stack.menu.value = Stack.VOLUME
    assert not widget.stack.question.value and "3 objects" in click(widget)
    layer = viewer.layers["a objects"]
    assert layer.features["volume"].sum() == 2 * np.count_nonzero(layer.data)
    viewer.layers.clear()
    assert not widget.stack.is_volume


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (SplitWidget, "6 objects became 6"),
        (AuditWidget, "Checked 6"),
        (MeasureWidget, "Measured 6"),
    ],
)
def test_labels_of_a_series_of_volumes(viewer, open_widget, click, balls, kind, message):
    place = {name: [first, *PLACE[name]] for name, first in zip(PLACE, (1, "s", "t"), strict=True)}
    viewer.add_labels(np.stack([balls[1]] * 2), name="a", **place)
    assert message in click(open_widget(kind))
    table = viewer.layers[-1].features
    assert table["frame"].tolist() == [0, 0, 0, 1, 1, 1]
    assert table["label"].tolist() == [1, 2, 3] * 2
    assert table["volume"].sum() == 2 * np.count_nonzero(balls[1]) / 4


def test_learning_gets_the_whole_volume(viewer, open_widget, click, balls, taught):
    viewer.add_image(balls[0], **PLACE)
    viewer.add_labels(balls[1], **PLACE)
    click(widget := open_widget(LearnWidget))
    (entry,) = training.examples.entries
    assert entry.image.has_volumes and (entry.labels == balls[1]).all()
    wait(lambda: widget.preview.shown)
    widget.clicks.click((6, 9, 9))
    wait(lambda: training.examples.entries[0].count == 2)
    assert len(np.unique(widget.preview.board.labels)) == 3


def test_compare_counts_an_object_in_3d_once(viewer, balls):
    (image,) = LayerObjects(viewer, viewer.add_labels(balls[1], **PLACE)).read(silent)
    assert len(image.outlines) == 3 and image.spacing == (0.5, 0.5)
