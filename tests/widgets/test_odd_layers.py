"""Odd layers give a result or one clear message in every widget, never a traceback."""

import numpy as np
import pytest

from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.contours import ContoursWidget
from napari_gestalt.widgets.figure import FigureWidget
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget


def read_only(array):
    array = np.asfortranarray(array)
    array.flags.writeable = False
    return array


CASES = {
    "1 x 1": lambda image, labels: (image[20:21, 20:21], labels[20:21, 20:21]),
    "1 x N": lambda image, labels: (image[20:21], labels[20:21]),
    "constant": lambda image, labels: (image * 0 + 5, labels * 0),
    "NaN and infinity": lambda image, labels: (
        np.where(image < 13, np.nan, np.where(image > 148, np.inf, image)),
        labels,
    ),
    "boolean": lambda image, labels: (labels > 0, labels > 0),
    "read-only, column-major": lambda image, labels: (read_only(image), read_only(labels)),
    "ids near 2^32": lambda image, labels: (image, np.where(labels, 2**32 - labels.astype(int), 0)),
    "one frame": lambda image, labels: (image[None], labels[None]),
    "five axes": lambda image, labels: (np.tile(image, (2, 1, 2, 1, 1)), labels),
}


@pytest.mark.parametrize("case", CASES)
def test_each_widget_copes(viewer, open_widget, click, discs, case):
    image, labels = CASES[case](discs[0][:40, :80], discs[1][:40, :80])
    picture = viewer.add_image(image, contrast_limits=(0, 255), rgb=False)
    objects = viewer.add_labels(labels, name="x")
    expected = {"1 x 1": 1, "constant": 0}.get(case, 2)
    for kind in (ContoursWidget, AuditWidget, SplitWidget):
        widget = open_widget(kind, objects=objects)
        click(widget)
        if kind is SplitWidget:
            parts = viewer.layers["x split"].data
            np.testing.assert_array_equal(parts.squeeze() > 0, labels.squeeze() > 0)
        else:
            assert len(widget.review.found.table["label"]) == expected
        if widget.review.found.tour:
            widget.review.step(1)
    for kind in (SegmentWidget, FigureWidget):
        assert click(open_widget(kind, image=picture)).startswith("Found")


def test_the_3d_view_works_plane_by_plane(viewer, open_widget, click, discs):
    viewer.add_labels(np.stack([discs[1]] * 2))
    viewer.dims.ndisplay = 3
    widget = open_widget(AuditWidget)
    assert "24 objects" in click(widget)
    widget.review.step(1)
    widget.area.value = widget.area.choices[-1]
    assert "2D view" in click(widget, fails=True)


def test_negative_labels_are_refused(viewer, open_widget, click, discs):
    viewer.add_labels(-discs[1].astype(np.int16))
    assert "negative" in click(open_widget(ContoursWidget), fails=True)
