"""The saved table follows what the user paints and redraws in a result."""

import numpy as np
import pytest

from napari_gestalt.contours import extract_contours
from napari_gestalt.widgets.base import review
from napari_gestalt.widgets.contours import ContoursWidget
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget

BOX = [[-0.5, 39.5], [3.5, 44.5]]


@pytest.fixture
def saved(click, tmp_path, monkeypatch):
    """Press Save table, and read the file."""
    monkeypatch.setattr(review, "show_file_dialog", lambda *_: str(tmp_path / "t.csv"))

    def save(widget):
        assert "Saved t.csv" in click(widget, widget.review.save_button)
        return np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True, encoding="utf-8-sig")

    return save


@pytest.fixture
def segmented(thresholded, viewer, open_widget, click, discs):
    viewer.add_image(discs[0], name="x")
    widget = open_widget(SegmentWidget)
    click(widget)
    return widget, viewer.layers["x objects"], viewer.layers["x outlines"]


def remove(shapes, index):
    shapes.selected_data = {index}
    shapes.remove_selected()


def test_painting_is_measured_and_the_outlines_follow(segmented, saved):
    widget, objects, outlines = segmented
    erased, features = objects.data[20, 20], objects.features.copy()
    objects.fill((20, 20), 0)
    objects.data[:2, :3] = objects.selected_label
    table = saved(widget)
    assert set(table["label"]) == {*range(1, 14)} - {erased} and table["area"][-1] == 6
    assert np.isnan(table["confidence"]).tolist() == [False] * 11 + [True]
    assert outlines.features["label"].tolist() == table["label"].tolist()
    assert objects.features.equals(features)


def test_an_edit_that_is_undone_leaves_the_table_again(segmented, saved):
    widget, objects, _ = segmented
    objects.fill((20, 20), 0)
    assert len(saved(widget)) == 11
    objects.undo()
    assert len(saved(widget)) == 12


def test_the_tour_goes_on_without_what_was_edited(segmented, saved):
    widget, objects, _ = segmented
    worst, _, third = (outline.label for outline, _ in widget.review.found.tour[:3])
    widget.review.step(2)
    objects.data[objects.data == worst] = 0
    saved(widget)
    widget.review.step(1)
    assert widget.review.note.value.startswith(f"2 of 11: label {third},")


def test_redrawing_is_measured_and_the_labels_follow(viewer, segmented, saved):
    widget, objects, outlines = segmented
    layers = list(viewer.layers)
    outlines.add_rectangles(BOX)
    remove(outlines, 0)
    for _ in range(2):
        table = saved(widget)
        assert table["area"][np.isnan(table["confidence"])].tolist() == [20] and len(table) == 12
        assert np.bincount(objects.data.ravel())[1:].tolist() == table["area"].tolist()
        assert list(viewer.layers) == layers


def test_edits_in_both_layers_add_up_and_neither_layer_is_changed(viewer, segmented, saved):
    widget, objects, outlines = segmented
    objects.data[objects.data == 12] = 0
    remove(outlines, 0)
    assert saved(widget)["label"].tolist() == list(range(2, 12))
    assert outlines.nshapes == 11 and (objects.data == 1).any()
    joined = viewer.layers["x objects [1]"]
    assert joined.visible and not objects.visible
    joined.data[joined.data == 2] = 0
    assert saved(widget)["label"].tolist() == list(range(3, 12))


def test_traced_outlines_can_be_redrawn(viewer, open_widget, click, discs, saved):
    viewer.add_labels(discs[1], name="x", scale=(2, 2))
    widget = open_widget(ContoursWidget)
    click(widget)
    viewer.layers["x outlines"].add_rectangles(BOX)
    assert saved(widget)["area"][12:].tolist() == [80]


def test_a_painted_object_keeps_its_hidden_part(viewer, open_widget, click, saved):
    masks = np.zeros((2, 200, 200), np.uint8)
    masks[0, 95:105, 30:170] = masks[1, 40:160, 95:105] = 1
    viewer.add_shapes([one.points for one in extract_contours(masks)], shape_type="polygon")
    widget = open_widget(SplitWidget)
    widget.model.menu.value = "built-in: worms"
    click(widget)
    painted = viewer.layers["Shapes split"]
    painted.data[:, -20:] = 0
    table = saved(widget)
    assert table["area"].tolist() == [1400 - 10 * 11, 1200] and table["pieces"].tolist() == [1, 1]
