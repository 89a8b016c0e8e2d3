"""Cells from nuclei, intensities and filters in the viewer."""

import csv

import numpy as np
import pytest
from skimage.segmentation import expand_labels

import napari_gestalt as ng
from napari_gestalt.widgets.base import review
from napari_gestalt.widgets.measure import MeasureWidget
from napari_gestalt.widgets.segment import SegmentWidget

UM = {"scale": (0.5, 0.5), "units": ("um", "um")}


@pytest.fixture
def saved(click, tmp_path, monkeypatch):
    def save(widget, button, name="a.csv"):
        monkeypatch.setattr(review, "show_file_dialog", lambda *_: str(tmp_path / name))
        click(widget, button)
        if not name.endswith(".csv"):
            return ng.read_labels(tmp_path / name)
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    return save


@pytest.fixture
def settled(qtbot):
    def wait(widget, timer):
        qtbot.waitUntil(lambda: not timer.isActive() and widget.job is None, timeout=60_000)

    return wait


def add_cells(viewer, nuclei):
    cells = expand_labels(nuclei, 5)
    channels = np.array([200 * (nuclei > 0), 100 * (cells > 0) + 50 * (nuclei > 0)], np.uint8)
    place = {"scale": (1, 0.5, 0.5), "units": ("pixel", "um", "um"), "axis_labels": tuple("cyx")}
    viewer.add_image(channels, name="x", **place)
    return cells


def test_objects_are_measured_in_the_image_that_they_were_found_in(
    viewer, open_widget, click, thresholded, discs
):
    first, second = (viewer.add_image(discs[0] + by, name=f"plus {by}") for by in (0, 30))
    for image in (second, first):
        click(open_widget(SegmentWidget, image=image))
    widget = open_widget(MeasureWidget)
    assert widget.objects.value.name == "plus 0 objects" and widget.image.value is first
    widget.objects.value = viewer.layers["plus 30 objects"]
    assert widget.image.value is second
    widget.image.value, widget.objects.value = first, viewer.layers["plus 30 outlines"]
    assert widget.image.value is first  # The user's choice stays among results of one image.


def test_the_table_follows_the_brush_and_undo(viewer, open_widget, click, settled, saved, discs):
    cells = viewer.add_labels(add_cells(viewer, discs[1]), name="cells", **UM)
    nuclei = viewer.add_labels(discs[1], name="nuclei", **UM)
    widget = open_widget(MeasureWidget, objects=cells, nuclei=nuclei, ring=1)
    assert click(widget) == "Measured 12 objects."
    table = viewer.layers["cells measured"].features
    assert set(table["nucleus_mean_1"]) == {150} and set(table["ring_mean_1"]) == {100}
    assert table["area"].sum() == np.count_nonzero(cells.data) / 4

    viewer.layers.selection.active = cells
    cells.fill((20, 20), 0)
    settled(widget, widget.edits)
    assert len(viewer.layers["cells measured"].features) == 11
    assert viewer.layers.selection.active is cells
    cells.undo()
    settled(widget, widget.edits)
    assert len(viewer.layers["cells measured"].features) == 12

    widget.filter.min_size.value = np.median(table["area"])
    settled(widget, widget.filter.timer)
    rows = saved(widget, widget.save_button)
    assert len(rows) == 6 and rows[0]["unit"] == "um"
    assert len(np.unique(viewer.layers["cells measured"].data)) == 7


def test_cells_grow_around_nuclei_which_stay(viewer, open_widget, click, discs):
    cells = add_cells(viewer, discs[1])
    nuclei = viewer.add_labels(discs[1] * 2, name="nuclei", **UM)
    widget = open_widget(SegmentWidget)
    click(widget)
    widget.review.filter.max_size.value, widget.seeds.value = 130, nuclei
    assert click(widget) == "Found 12 objects."
    assert "x objects" in viewer.layers
    assert "channel 1" in widget.review.reading.value
    found = viewer.layers["x cells"]
    assert np.mean(found.data[0] == cells * 2) > 0.93
    assert set(found.features["nucleus_mean_1"]) == {150}


def test_seeds_in_a_volume_give_cells_in_3d(viewer, open_widget, click):
    marks = np.zeros((12, 40, 60), np.uint16)
    marks[6, 20, [18, 42]] = 3, 6
    nuclei, cells = (expand_labels(marks, radius, (2, 1, 1)) for radius in (4, 10))
    place = {"scale": (2, 1, 1), "units": ("um",) * 3, "axis_labels": tuple("zyx")}
    viewer.add_image(np.uint8(200 * (cells > 0)), name="x", **place)
    widget = open_widget(SegmentWidget, seeds=viewer.add_labels(nuclei, **place))
    assert click(widget) == "Found 2 objects in 1 volume."
    table = viewer.layers["x cells"].features
    assert table["nucleus_volume"].sum() == 2 * np.count_nonzero(nuclei)


def test_filters_are_live_and_lose_neither_objects_nor_edits(
    thresholded, viewer, open_widget, click, settled, saved, discs
):
    viewer.add_image(discs[0], name="x", **UM)
    widget = open_widget(SegmentWidget)
    click(widget)
    panel, first = widget.review.filter, viewer.layers["x objects"].data.copy()
    panel.min_confidence.value = 94.5
    settled(widget, panel.timer)
    layer = viewer.layers["x objects"]
    kept = layer.data.max()
    assert kept in (5, 6) and viewer.layers["x outlines"].nshapes == kept
    assert layer.selected_label == 13

    layer.data[:4, :5] = 13
    panel.min_confidence.value = 0
    settled(widget, panel.timer)
    rows = saved(widget, widget.review.save_button)
    assert len(rows) == 13
    assert float(rows[-1]["mean_0"]) == pytest.approx(discs[0][:4, :5].mean())

    panel.exclude_border.value = True
    settled(widget, panel.timer)
    labels = saved(widget, widget.review.labels_button, "a.tif")
    np.testing.assert_array_equal(labels.pixels, first)
    assert labels.spacing == (0.5, 0.5)


def test_volumes_and_overlapping_shapes(viewer, open_widget, click, settled):
    labels = np.zeros((2, 6, 20, 30), np.uint16)
    labels[:, 1:4, 2:8, 3:9], labels[1, 2:6, 10:15, 20:28] = 4, 9
    place = {"scale": (1, 2, 0.5, 0.5), "units": ("pixel", "um", "um", "um")}
    viewer.add_labels(labels, name="a", axis_labels=tuple("tzyx"), **place)
    widget = open_widget(MeasureWidget)
    click(widget)
    assert viewer.layers["a measured"].features["volume"].tolist() == [54, 54, 80]
    widget.filter.exclude_border.value = True
    settled(widget, widget.filter.timer)
    np.testing.assert_array_equal(viewer.layers["a measured"].data, labels * (labels == 4))

    viewer.layers.clear()
    viewer.add_image(np.ones((20, 30)))
    square = np.array([[0, 0], [0, 6], [6, 6], [6, 0]]) + 1.5
    viewer.add_shapes([square, square + 2], name="b")
    click(widget)
    assert viewer.layers["b measured"].features["sum_0"].tolist() == [36, 36]
