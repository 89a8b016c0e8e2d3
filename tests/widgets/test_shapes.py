"""What the shape prior adds to Trace outlines: faults, and objects that the border cuts."""

import numpy as np
import pytest
from skimage import draw

from napari_gestalt.widgets.contours import ContoursWidget


def test_a_bite_is_named_and_coloured_where_it_is(viewer, open_widget, click):
    labels = np.zeros((60, 160), np.uint8)
    for label, centre in enumerate([(30, 30), (30, 80), (2, 130)], 1):
        labels[draw.ellipse(*centre, 13, 18, labels.shape, 0.3)] = label
    labels[draw.ellipse(19, 80, 13, 5)] = 0
    viewer.add_labels(labels, name="x")
    widget = open_widget(ContoursWidget, faults=True)
    for _ in range(2):
        message = click(widget)
    table, layer = viewer.layers["x outlines"].features, viewer.layers["x faults"]
    assert table["shape_oddness"][1] > 0.95 and np.isnan(table["shape_oddness"][2])
    assert f"Odd: {(table['shape_oddness'] > 0.95).sum()} shape" in message
    red = layer.data[(layer.edge_color[:, 1] < 0.6) & (layer.edge_color[:, 0] > 0.9), 0]
    red = red[red[:, 1] > 55]
    assert len(red) and np.hypot(*(red - (28, 80)).T).max() < 10
    widget.review.step(1)
    row = table["shape_oddness"].argmax()
    assert (
        f"label {row + 1}, {table['fault'][row]}, by {table['law'][row]}"
        in widget.review.note.value
    )
    labels[:, :105] = 0
    assert "Odd: 0" in click(widget)


def test_cut_objects_are_measured_whole(viewer, open_widget, click):
    labels = np.zeros((60, 90), np.uint8)
    labels[draw.disk((6, 30), 15, shape=labels.shape)] = 4
    viewer.add_labels(labels, name="x", scale=(2, 2))
    widget = open_widget(ContoursWidget, uncut=True)
    assert "measured as completed" in click(widget)
    layer = viewer.layers["x outlines"]
    assert layer.features["area"][0] == pytest.approx(4 * np.pi * 15**2, rel=0.1)
    assert layer.data[0][:, 0].min() < -6 and 0.6 < layer.features["seen"][0] < 0.85
