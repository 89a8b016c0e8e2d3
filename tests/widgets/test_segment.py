"""Segment, split and audit."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from napari_gestalt.contours import extract_contours
from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.base import segmentation
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.layers import ALARM
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget

CENTRES = [(20 + 40 * row, 20 + 40 * column) for row, column in np.ndindex(3, 4)]


def ids_under(layer, source, points):
    """The ids that `layer` shows at the places in the world of some of `source`'s pixels."""
    places = [np.rint(layer.world_to_data(source.data_to_world(point))) for point in points]
    inside = [((at >= 0) & (at < layer.data.shape)).all() for at in places]
    return [layer.data[*at.astype(int)] if ok else 0 for at, ok in zip(places, inside, strict=True)]


FORMS = {
    "plain": lambda image: {"data": image},
    "big-endian": lambda image: {"data": image.astype(">u2")},
    "rgb": lambda image: {"data": np.dstack([image.astype(np.uint8)] * 3)},
    "multiscale dask": lambda image: {
        "data": [da.from_array(image[::step, ::step], chunks=50) for step in (1, 4)],
        "multiscale": True,
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_output_lies_on_the_image(
    thresholded, viewer, open_widget, click, discs, tilted, form
):
    source = viewer.add_image(**FORMS[form](discs[0]), name="x", **tilted)
    widget = open_widget(SegmentWidget)
    assert click(widget) == "Found 12 objects."
    objects = viewer.layers["x objects"]
    assert sorted(ids_under(objects, source, CENTRES)) == objects.features["index"].tolist()
    for layer in viewer.layers:
        np.testing.assert_allclose(layer.data_to_world((7, 90)), source.data_to_world((7, 90)))
    assert viewer.layers["x field"].data[20, 20] > 0 and viewer.layers["x doubt"].data.max() <= 1
    assert widget.image.choices == (source,)


def test_painted_labels_survive_a_rerun(viewer, open_widget, click, discs):
    viewer.add_image(discs[0], name="x")
    widget = open_widget(SegmentWidget)
    click(widget)
    layers = list(viewer.layers)
    click(widget)
    assert list(viewer.layers) == layers
    painted = viewer.layers["x objects"]
    painted.paint((0, 0), 99)
    assert "'x objects' keeps your edits" in click(widget) and not painted.visible
    assert painted.data[0, 0] == 99 and len(viewer.layers) == len(layers) + 1


def test_a_large_plane_goes_in_tiles(viewer, open_widget, click, discs, monkeypatch):
    monkeypatch.setattr(segmentation, "WHOLE_PIXELS", 100)
    monkeypatch.setattr(segmentation, "FIELD_PIXELS", 100)
    source = viewer.add_image(discs[0], name="x")
    click(open_widget(SegmentWidget))
    assert len(set(ids_under(viewer.layers["x objects"], source, CENTRES)) - {0}) > 9
    assert "x field" not in viewer.layers


def test_the_visible_area_of_a_huge_image(viewer, open_widget, click, discs):
    huge = da.tile(da.from_array(np.tile(discs[0].astype(np.uint8), (20, 20))), (30, 30))
    levels = [huge, np.zeros((72, 96), np.uint8)]
    source = viewer.add_image(levels, name="x", scale=(2, 2), rotate=90, contrast_limits=(0, 255))
    widget = open_widget(SegmentWidget)
    assert "visible area" in click(widget, fails=True)
    corner = np.array([36_000, 48_000])
    viewer.scene.camera.center = source.data_to_world(np.add(corner, (60, 80)))
    viewer.scene.camera.zoom = 2
    widget.area.value = Area.VISIBLE
    click(widget)
    objects = viewer.layers["x objects"]
    assert max(objects.data.shape) < 600 and all(ids_under(objects, source, corner + CENTRES))
    assert not objects.data[[0, -1]].any() and not objects.data[:, [0, -1]].any()


def test_a_series_with_channels_uses_the_channel_on_view(
    thresholded, viewer, open_widget, click, discs
):
    series = np.zeros((3, 2, *discs[0].shape))
    series[[0, 2], 1] = discs[0]
    source = viewer.add_image(series, name="x", axis_labels=("t", "c", "y", "x"))
    viewer.dims.set_current_step(1, 1)
    click(open_widget(SegmentWidget))
    objects = viewer.layers["x objects"]
    assert objects.features["frame"].tolist() == [0] * 12 + [2] * 12
    assert "frame: 2" not in objects.get_status((0, 1, 20, 20), world=True)["coordinates"]
    assert all(ids_under(objects, source, [(2, 1, *centre) for centre in CENTRES]))


def test_a_layer_with_only_a_channel_axis(viewer, open_widget, click, discs):
    channels = np.stack([discs[0] * 0, discs[0]])
    source = viewer.add_image(
        channels, name="x", axis_labels=("channel", "y", "x"), scale=(1, 2, 2)
    )
    viewer.dims.set_current_step(0, 1)
    click(open_widget(SegmentWidget))
    objects = viewer.layers["x objects"]
    first = objects.features.set_index("label").loc[ids_under(objects, source, [(1, 20, 20)])[0]]
    assert first["area"] == pytest.approx(4 * (discs[1] == 1).sum(), rel=0.25)


def test_one_colour_of_rgb(viewer, open_widget, click, discs):
    grey = discs[0].astype(np.uint8)
    viewer.add_image(np.dstack([grey * 0, grey * 0, grey]), name="x")
    widget = open_widget(SegmentWidget)
    assert widget.channels.button.text == "automatic"
    assert int(click(widget).split()[1]) > 9 and "px across" in widget.review.reading.value
    for box in widget.channels.boxes[1:]:
        box.setChecked(False)
    assert click(widget) == "Found 0 objects."
    widget.image.value = viewer.add_image(grey)
    assert int(click(widget).split()[1]) > 9


@pytest.fixture
def clumped(discs):
    """The discs' labels with a pair of touching discs, id 40, in a new last row."""
    labels = np.pad(discs[1], ((0, 40), (0, 0)))
    for column in (50, 70):
        labels[draw.disk((140, column), 12)] = 40
    return labels


def test_split_cuts_the_clump_and_leaves_the_rest(viewer, open_widget, click, clumped):
    source = viewer.add_labels(clumped.copy(), name="x")
    said = click(open_widget(SplitWidget))
    result = viewer.layers["x split"].data
    assert said == f"13 objects became {len(np.unique(result)) - 1}."
    np.testing.assert_array_equal(source.data, clumped)
    np.testing.assert_array_equal(result[:120], clumped[:120])
    assert result[140, 50] != result[140, 70] and np.array_equal(result > 0, clumped > 0)


def test_drawn_shapes_can_be_split_and_audited(viewer, open_widget, click, clumped):
    rings = [outline.points for outline in extract_contours(clumped)]
    viewer.add_shapes(rings, shape_type="polygon", name="x")
    assert click(open_widget(SplitWidget)).startswith("13 objects became")
    assert viewer.layers["x split"].features["label"].size > 13
    widget = open_widget(AuditWidget, objects=viewer.layers["x"])
    assert "13 objects" in click(widget)


@pytest.mark.parametrize("form", ["shapes", "stack of masks"])
def test_overlapping_objects_stay_whole(viewer, open_widget, click, form):
    masks = np.zeros((2, 60, 80), np.uint8)
    masks[0][draw.disk((30, 30), 14)] = masks[1][draw.disk((30, 48), 14)] = 1
    viewer.add_image(ndimage.gaussian_filter(100.0 * masks.sum(axis=0), 1))
    if form == "shapes":
        rings = [outline.points for outline in extract_contours(masks)]
        source = viewer.add_shapes(rings, shape_type="polygon")
    else:
        source = viewer.add_labels(masks)
    for kind in (SplitWidget, AuditWidget):
        widget = open_widget(kind, objects=source)
        click(widget)
        assert widget.review.found.table["area"].tolist() == [masks[0].sum()] * 2


def test_shapes_on_a_huge_image_are_read_where_they_lie(viewer, open_widget, click, discs):
    huge = da.tile(da.from_array(np.tile(discs[0].astype(np.uint8), (20, 20))), (30, 30))
    viewer.add_image([huge, np.zeros((72, 96), np.uint8)], contrast_limits=(0, 255))
    rings = [outline.points + 48_000 for outline in extract_contours(discs[1])]
    viewer.add_shapes(rings, shape_type="polygon")
    assert click(open_widget(AuditWidget)) == "Checked 12 objects. None looks wrong."


def test_results_follow_their_layer_and_not_its_name(
    thresholded, viewer, open_widget, click, discs
):
    first = viewer.add_image(discs[0], name="x")
    widget = open_widget(SegmentWidget)
    click(widget)
    layers, objects = list(viewer.layers), viewer.layers["x objects"]
    first.name = "control"
    click(widget)
    assert list(viewer.layers) == layers
    widget.image.value = viewer.add_image(discs[0] * 0, name="x")
    assert click(widget) == "Found 0 objects."
    assert objects.data.max() == 12 and objects.visible


def test_audit_takes_the_channel_and_model_of_the_segmentation(viewer, open_widget, click, discs):
    nuclei, _ = viewer.add_image(discs[0], name="x"), viewer.add_image(discs[0] * 0)
    segmenter = open_widget(SegmentWidget, image=nuclei)
    segmenter.model.menu.value = "built-in: rods"
    click(segmenter)
    auditor = open_widget(AuditWidget)
    assert auditor.image.value is nuclei and auditor.model.chosen == "rods"

    def on_view():
        return {layer.name for layer in list(viewer.layers)[2:] if layer.visible}

    click(auditor)
    assert on_view() == {"x objects oddness"} and not viewer.layers.selection.active.editable
    auditor.review.view.value = "your objects"
    assert on_view() == {"x objects"} == {viewer.layers.selection.active.name}
    click(auditor)
    assert on_view() == {"x objects oddness"}
    segmenter.review.view.value = "outlines only"
    assert on_view() == {"x outlines"}


def test_audit_colours_by_id_and_tours_from_the_oddest(viewer, open_widget, click, clumped, tilted):
    source = viewer.add_labels(clumped, name="x", **tilted)
    widget = open_widget(AuditWidget)
    click(widget)
    coloured = viewer.layers["x oddness"]
    for id_, oddness in coloured.features[["label", "oddness"]].itertuples(index=False):
        np.testing.assert_allclose(coloured.get_color(id_), ALARM.map([oddness])[0], atol=0.01)
    click(widget, widget.review.forth)
    assert "1 of 13: label 40" in widget.review.note.value
    centre = viewer.scene.camera.center[-2:]
    np.testing.assert_allclose(centre, source.data_to_world((140, 60)), atol=0.5)
    click(widget, widget.review.forth)
    assert "2 of 13" in widget.review.note.value and viewer.layers["x marker"].nshapes == 1


def test_the_tour_goes_to_the_objects_frame(viewer, open_widget, click, clumped):
    tidy = np.where(clumped == 40, 0, clumped)
    viewer.add_labels(np.stack([tidy, tidy, clumped, tidy]), name="x", scale=(3, 1, 1))
    widget = open_widget(AuditWidget)
    click(widget)
    widget.review.step(1)
    assert viewer.dims.current_step[0] == 2
    coloured = viewer.layers["x oddness"]
    row = coloured.features.set_index("index").loc[coloured.data[2, 140, 50]]
    assert (row["frame"], row["label"]) == (2, 40)


@pytest.mark.parametrize("rows", [100, 160])
def test_labels_of_another_image_are_refused(viewer, open_widget, click, discs, clumped, rows):
    viewer.add_image(discs[0])
    viewer.add_labels(clumped[:rows])
    assert "belong together" in click(open_widget(AuditWidget), fails=True)


def test_labels_may_have_empty_room_beyond_the_image(viewer, open_widget, click, discs):
    viewer.add_image(discs[0])
    viewer.add_labels(np.pad(discs[1], (0, 50)))
    assert "12 objects" in click(open_widget(AuditWidget))


def test_an_image_given_as_labels_is_refused(viewer, open_widget, click, discs):
    viewer.add_labels(discs[0].astype(np.uint8))
    assert "like an image" in click(open_widget(SplitWidget), fails=True)
