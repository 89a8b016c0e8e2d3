"""Clicks on a result: where they land, and what follows them. test_tutorials.py has the mouse."""

import numpy as np
import pytest
from napari.layers import Image, Labels
from scipy import ndimage
from skimage import draw

import napari_gestalt as ng
from napari_gestalt.teaching import parts
from napari_gestalt.widgets.base import outputs
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.learn import LearnWidget
from napari_gestalt.widgets.readers import image_reader
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget

from .user import is_at_rest, wait


@pytest.fixture
def mend(open_widget, click):
    """Run a widget and turn its clicks on. Gives it, and a function that clicks on a layer."""

    def begin(kind=SegmentWidget, **values):
        click(widget := open_widget(kind, **values))
        click(widget, widget.review.clicks.switch)

        def at(layer, index):
            widget.review.clicks.click(tuple(layer.data_to_world(index)))
            wait(lambda: is_at_rest(widget))
            return widget.status.value

        return widget, at

    return begin


def test_tables_outlines_and_pictures_follow_a_click_and_its_undoing(
    viewer, mend, click, discs, tilted, monkeypatch
):
    monkeypatch.setattr(outputs, "SHAPES_AT_ONCE", 5)
    image = viewer.add_image(discs[0], name="x", **tilted)
    widget, at = mend()
    layers, review = list(viewer.layers), widget.review
    objects, outlines = viewer.layers["x objects"], viewer.layers["x outlines"]
    before = {layer: layer.data.copy() for layer in layers if layer is not outlines}
    table, label = review.found.table, objects.data[60, 100]

    at(image, (60, 100))
    np.testing.assert_array_equal(
        objects.data, np.where(before[objects] == label, 0, before[objects])
    )
    for layer in (objects, outlines, viewer.layers["x confidence"]):
        assert sorted(layer.features["label"]) == sorted({*table["label"]} - {label})
    assert viewer.layers["x field"].data[60, 100] < 0 == viewer.layers["x confidence"].data[60, 100]
    (entry,) = training.examples.entries
    assert (entry.name, entry.count) == ("x", 0) and entry.valid[60, 100] and not entry.valid[0, 0]

    click(widget, review.clicks.undo_button)
    for layer, data in before.items():
        np.testing.assert_array_equal(layer.data, data)
    for name in ("confidence", "area"):
        np.testing.assert_array_equal(review.found.table[name], table[name])
    assert not training.examples.entries

    click(widget, review.clicks.redo_button)
    at(image, (60, 100))
    row = outlines.features.set_index("label").loc[objects.data[60, 100]]
    assert row["confidence"] > 0.5 and row["area"] == pytest.approx(table["area"][label - 1], 0.2)
    centres = [ring.mean(axis=0).round().astype(int) for ring in outlines.data]
    assert [objects.data[*centre] for centre in centres] == outlines.features["label"].tolist()
    assert list(viewer.layers) == layers and training.examples.entries[0].count == 1
    assert "keeps your edits" in click(widget)


def test_a_click_in_a_series_with_channels_changes_and_teaches_one_frame(viewer, mend, discs):
    series = np.zeros((3, 2, *discs[0].shape))
    series[:, 1] = discs[0] + np.arange(3)[:, None, None]
    image = viewer.add_image(series, name="x", axis_labels=tuple("tcyx"), scale=(5, 1, 2, 2))
    viewer.dims.set_current_step(1, 1)
    widget, at = mend()
    at(image, (2, 1, 20, 20))
    assert (viewer.layers["x objects"].data[:, 0, 20, 20] > 0).tolist() == [True, True, False]
    assert np.bincount(widget.review.found.table["frame"]).tolist() == [12, 12, 11]
    (entry,) = training.examples.entries
    np.testing.assert_array_equal(entry.image.pixels, np.moveaxis(series[2], 0, -1))
    assert "outside" in at(image, (2, 0, 20, 60))


def test_on_a_large_image_a_click_teaches_only_its_block(viewer, mend, discs, monkeypatch):
    monkeypatch.setitem(parts.WHOLE, False, 100)
    image = viewer.add_image(np.tile(discs[0], (3, 2)), name="x")
    _, at = mend()
    at(image, (180, 180))
    (entry,) = training.examples.entries
    np.testing.assert_array_equal(entry.image.pixels, image.data[112:272, 112:272])
    assert entry.valid[180 - 112, 180 - 112] and entry.valid.sum() < 600


def test_the_brush_and_clicks_share_one_history(viewer, mend, click, discs):
    image = viewer.add_image(discs[0], name="x")
    widget, at = mend()
    objects, undo = viewer.layers["x objects"], widget.review.clicks.undo_button
    found = objects.data.copy()
    objects.paint((40, 40), 77)
    at(image, (20, 20))
    assert 77 in widget.review.found.table["label"] and training.examples.entries[0].count == 1
    click(widget, undo)
    assert objects.data[20, 20] and objects.data[40, 40] == 77
    click(widget, undo)
    np.testing.assert_array_equal(objects.data, found)
    assert not undo.enabled and not training.examples.entries


def test_a_new_object_takes_no_id_of_one_that_is_filtered_out(viewer, mend, discs):
    image = viewer.add_image(discs[0], name="x")
    widget, at = mend()
    review = widget.review
    review.filter.min_size.value = review.found.table["area"][-1] + 1
    wait(lambda: len(review.found.left_out))
    assert 12 in review.found.left_out
    at(image, (20, 20))
    at(image, (20, 20))
    assert viewer.layers["x objects"].data[20, 20] > 12


def test_nothing_is_mended_out_of_sight_and_one_widget_has_the_mouse(viewer, mend, discs):
    image = viewer.add_image(discs[0], name="x")
    callbacks = list(viewer.mouse_drag_callbacks)
    segmenter, at = mend()
    segmenter.review.view.value = "figure and ground"
    assert "hidden" in at(image, (20, 20)) and viewer.layers["x objects"].data[20, 20]
    segmenter.review.view.value = "confidence"
    assert "Removed" in at(image, (20, 20))

    splitter, at = mend(SplitWidget, objects=viewer.layers["x objects"])
    assert not segmenter.review.clicks.is_on and "Outlined" in at(image, (20, 20))
    splitter.close_down()
    segmenter.close_down()
    assert viewer.mouse_drag_callbacks == callbacks
    assert not any(layer.keymap for layer in viewer.layers)


def test_the_tour_visits_a_miss_until_it_is_mended(viewer, mend, click, discs):
    image = viewer.add_image(discs[0], name="x")
    widget, at = mend()
    at(image, (60, 60))
    click(widget, widget.review.forth)
    assert "missed" in widget.review.note.value
    np.testing.assert_allclose(viewer.scene.camera.center[-2:], (60, 60), atol=4)
    first, *rest = widget.review.found.tour
    at(image, (60, 60))
    assert not first[0].label and widget.review.found.tour == rest


def test_an_image_that_is_opened_later_takes_no_clicks_for_the_one_below(viewer, mend, discs):
    image = viewer.add_image(discs[0], name="x")
    _, at = mend()
    viewer.add_image(discs[0][::-1], name="later")
    assert "'later' covers" in at(image, (20, 20)) and viewer.layers["x objects"].data[20, 20]


def test_objects_are_shown_on_their_own_image(viewer, open_widget, click, discs, tmp_path):
    def on_view(kind):
        return {one.name[0] for one in viewer.layers if one.visible and isinstance(one, kind)}

    for name, plane in (("a", discs[0]), ("b", discs[0][::-1])):
        path = str(tmp_path / f"{name}.tif")
        ng.write_image(path, ng.as_image(np.stack([plane] * 2), axes="CYX"))
        ((data, options, _),) = image_reader(path)(path)
        viewer.add_image(data, **options)
    widget = open_widget(SegmentWidget)
    for name in "bab":
        widget.image.value = viewer.layers[f"{name} 1"]
        click(widget)
        assert viewer.layers[f"{name} 0"].visible and viewer.layers[f"{name} 1"].visible
        assert viewer.layers[f"{name} 1 objects"].visible
        assert on_view(Labels) == {name} and on_view(Image) == {"a", name}
    teach = open_widget(LearnWidget, image=viewer.layers["a 0"])
    click(teach, teach.clicks.switch)
    assert on_view(Labels) == on_view(Image) == {"a"}


def test_where_objects_overlap_a_click_leaves_its_neighbour_whole(viewer, mend):
    masks = np.zeros((2, 90, 110))
    masks[0][draw.disk((45, 42), 16)] = masks[1][draw.disk((45, 66), 16)] = 1
    noise = np.random.default_rng(0).normal(0, 3, masks.shape[1:])
    image = viewer.add_image(ndimage.gaussian_filter(100 * masks.sum(axis=0), 1) + noise)
    widget, at = mend(overlaps=True)
    before = widget.review.found.table["area"]
    at(image, (45, 72))
    at(image, (45, 72))
    after = widget.review.found.table["area"]
    assert len(after) == 2 and after[0] in before and after[1] > 0.85 * masks[1].sum()
