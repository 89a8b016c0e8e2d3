"""Labels to Shapes and back, and with them what all widgets share: layers in and layers out."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Shapes, Vectors

from napari_gestalt.widgets.base import found, review
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.contours import ContoursWidget


def awkward_labels():
    cases = {name: np.zeros((20, 24), np.uint32) for name in range(8)}
    cases[0][2:14, 2:14], cases[0][4:12, 4:12], cases[0][7:9, 7:9] = 3, 0, 3
    cases[0][16:19, 16:19] = 4
    cases[1][:5, :5] = 2
    cases[2][:] = 7
    cases[3][3:9, 3:9], cases[3][3:9, 9:15] = 1, 2
    cases[4][3:9, 3:9], cases[4][17, 20], cases[4][12:15, 3:6] = 1, 1, 2
    cases[5][1:4, 1:4], cases[5][8, 8], cases[5][12:16, 12:16] = 1, 5, 9
    cases[6][3:9, 3:9], cases[6][9, 9] = 1, 1
    cases[7][3:9, 3:9], cases[7][12:15, 3:6] = 2**32 - 1, 70_000
    names = ["hole and island", "corner", "full", "shared edge", "far pixel", "one pixel"]
    return dict(zip([*names, "corner pixel", "huge ids"], cases.values(), strict=True))


@pytest.mark.parametrize("case", awkward_labels())
def test_labels_come_back_with_no_pixel_changed(viewer, open_widget, click, tilted, case):
    labels = awkward_labels()[case]
    source = viewer.add_labels(labels, name="x", **tilted)
    widget = open_widget(ContoursWidget)
    click(widget)
    shapes = viewer.layers["x outlines"]
    assert shapes.features["label"].tolist() == [id_ for id_ in np.unique(labels) if id_]
    widget.objects.value, widget.canvas.value = shapes, source
    click(widget)
    np.testing.assert_array_equal(viewer.layers["x outlines labels"].data, labels)


def test_outputs_lie_on_the_input_and_are_measured_in_its_units(
    viewer, open_widget, click, discs, tilted
):
    source = viewer.add_labels(discs[1], name="x", **tilted)
    click(open_widget(ContoursWidget))
    shapes = viewer.layers["x outlines"]
    centre = shapes.data_to_world(shapes.data[0].mean(axis=0))
    np.testing.assert_allclose(centre, source.data_to_world((20, 20)), atol=0.05)
    pixel = 0.5 * 0.25 * np.linalg.det(tilted["affine"])
    assert shapes.features["area"][0] == pytest.approx(pixel * (discs[1] == 1).sum(), rel=0.02)
    assert shapes.units == source.units and set(shapes.features["unit"]) == {"µm"}
    shapes.affine.translate = (0, 0)
    np.testing.assert_array_equal(source.affine.affine_matrix, tilted["affine"])


def test_a_rerun_updates_its_own_layer_and_keeps_its_look(viewer, open_widget, click, discs):
    source = viewer.add_labels(discs[1], name="x")
    click(open_widget(ContoursWidget))
    shapes = viewer.layers["x outlines"]
    shapes.opacity = 0.3
    source.data[source.data > 5] = 0
    source.scale = (2, 3)
    click(open_widget(ContoursWidget, objects=source))
    assert list(viewer.layers) == [source, shapes]
    assert (shapes.nshapes, shapes.opacity, tuple(shapes.scale)) == (5, 0.3, (2, 3))
    assert shapes.features["label"].tolist() == [1, 2, 3, 4, 5]


EDITS = {
    "drawn in": lambda layer: layer.add_rectangles([[0, 0], [5, 5]]),
    "vertex moved in the console": lambda layer: layer.data[0].__setitem__(0, (1, 1)),
    "annotated": lambda layer: setattr(layer, "features", layer.features.assign(note="ok")),
    "moved": lambda layer: setattr(layer, "translate", (4, 4)),
    "renamed": lambda layer: setattr(layer, "name", "mine"),
    "locked": lambda layer: setattr(layer, "locked", True),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_layer_is_never_changed(viewer, open_widget, click, discs, edit):
    source = viewer.add_labels(discs[1], name="x")
    widget = open_widget(ContoursWidget)
    click(widget)
    edited = viewer.layers["x outlines"]
    EDITS[edit](edited)
    before = np.concatenate(edited.data)
    source.data[source.data > 5] = 0
    click(widget)
    click(widget)
    np.testing.assert_array_equal(np.concatenate(edited.data), before)
    assert len(viewer.layers) == 3 and viewer.layers[-1].nshapes == 5


def test_a_users_layer_of_the_same_name_is_left_alone(viewer, open_widget, click, discs):
    viewer.add_labels(discs[1], name="x")
    theirs = viewer.add_shapes(name="x outlines")
    click(open_widget(ContoursWidget))
    assert theirs.nshapes == 0 and viewer.layers[-1].nshapes == 12


def test_a_stack_has_one_object_per_frame_and_id(viewer, open_widget, click):
    stack = np.zeros((3, 12, 12), np.uint8)
    stack[0, 2:5, 2:5] = stack[2, 6:10, 6:10] = 1
    source = viewer.add_labels(stack, name="x", scale=(5, 1, 1))
    widget = open_widget(ContoursWidget)
    click(widget)
    shapes = viewer.layers["x outlines"]
    assert shapes.features[["frame", "label"]].to_numpy().tolist() == [[0, 1], [2, 1]]
    viewer.dims.set_current_step(0, 2)
    widget.area.value = Area.PLANE
    click(widget)
    assert shapes.features["frame"].tolist() == [2] and set(shapes.data[0][:, 0]) == {2}
    widget.area.value = Area.ALL
    click(widget)
    widget.objects.value, widget.canvas.value = shapes, source
    click(widget)
    np.testing.assert_array_equal(viewer.layers["x outlines labels"].data, stack)


def test_planes_are_the_axes_on_screen(viewer, open_widget, click, discs):
    viewer.add_labels(np.stack([discs[1], discs[1]], axis=-1), name="x")
    viewer.dims.order = (2, 0, 1)
    click(open_widget(ContoursWidget))
    shapes = viewer.layers["x outlines"]
    assert shapes.nshapes == 24
    np.testing.assert_allclose(shapes.data[13].mean(axis=0), (20, 60, 1), atol=0.1)


def test_multiscale_dask_labels_are_read_at_full_resolution(viewer, open_widget, click, discs):
    levels = [da.from_array(discs[1][::step, ::step], chunks=32) for step in (1, 4)]
    viewer.add_labels(levels, multiscale=True, name="x")
    click(open_widget(ContoursWidget))
    centre = viewer.layers["x outlines"].data[-1].mean(axis=0)
    np.testing.assert_allclose(centre, (100, 140), atol=0.1)


def test_drawn_shapes_become_labels_and_lines_are_counted(viewer, open_widget, click):
    viewer.add_image(np.zeros((900, 900), np.uint8), scale=(2, 2))
    shapes = viewer.add_shapes(name="x")
    shapes.add_rectangles([[1599, 1599], [1619, 1639]])
    shapes.add_ellipses([[100, 100], [20, 30]])
    shapes.add_polygons([[300, 300], [300, 340], [320, 340], [320, 400], [320, 340], [340, 340]])
    shapes.add_lines([[0, 0], [9, 9]])
    assert "Left out 1 shape" in click(open_widget(ContoursWidget))
    labels = viewer.layers["x labels"]
    assert labels.data.shape == (900, 900) and tuple(labels.scale) == (2, 2)
    areas = np.bincount(labels.data.ravel())[1:]
    np.testing.assert_allclose(areas, [200, np.pi * 150, 200], rtol=0.06)


def test_shapes_far_from_the_origin_need_no_image(viewer, open_widget, click):
    viewer.add_shapes([[[-50000.5, 70000.5], [-49990.5, 70020.5]]], name="x")
    click(open_widget(ContoursWidget))
    labels = viewer.layers["x labels"]
    centre = labels.data_to_world(np.argwhere(labels.data).mean(axis=0))
    assert labels.data.sum() == 200 and centre == (-49995.5, 70010.5)


def test_shapes_that_share_a_label_stay_two_objects(viewer, open_widget, click):
    boxes = [[[0, 0], [5, 5]], [[10, 10], [15, 15]]]
    viewer.add_shapes(boxes, features={"label": [4, 4]}, name="x")
    click(open_widget(ContoursWidget))
    assert np.unique(viewer.layers["x labels"].data).tolist() == [0, 1, 4]


def test_layers_in_different_units_are_matched_in_the_world(viewer, open_widget, click):
    viewer.add_image(np.zeros((40, 40)), units=("um", "um"))
    viewer.add_shapes([[[9500, 9500], [19500, 29500]]], units=("nm", "nm"), name="x")
    click(open_widget(ContoursWidget))
    labels = viewer.layers["x labels"]
    assert labels.data[10:20, 10:30].all() and labels.features["area"][0] == pytest.approx(200)


def test_empty_labels_give_an_empty_result(viewer, open_widget, click, discs):
    source = viewer.add_labels(discs[1] * 0, name="x")
    widget = open_widget(ContoursWidget, ribs=True)
    assert "0 objects" in click(widget)
    source.data = discs[1]
    assert "12 objects" in click(widget)
    source.data = discs[1] * 0
    click(widget)
    assert viewer.layers["x outlines"].nshapes == 0


def test_very_many_outlines_are_added_on_request(viewer, open_widget, click, discs, monkeypatch):
    monkeypatch.setattr(found, "MOST_OUTLINES", 10)
    viewer.add_labels(discs[1], name="x")
    widget = open_widget(ContoursWidget)
    click(widget)
    assert not any(isinstance(layer, Shapes) for layer in viewer.layers)
    click(widget, widget.review.outlines_button)
    assert viewer.layers["x outlines"].nshapes == 12


def test_ribs_span_the_shape_and_go_when_no_longer_asked_for(viewer, open_widget, click):
    bar = np.zeros((20, 80), np.uint8)
    bar[6:14, 5:75] = 1
    viewer.add_labels(bar, name="x")
    widget = open_widget(ContoursWidget, ribs=True)
    click(widget)
    lengths = np.linalg.norm(viewer.layers["x ribs"].data[:, 1], axis=1)
    assert np.median(lengths) == pytest.approx(8, abs=0.3)
    assert np.median(viewer.layers["x medial axes"].data[:, 0, 0]) == pytest.approx(9.5, abs=0.2)
    widget.ribs.value = False
    click(widget)
    assert not any(isinstance(layer, Vectors) for layer in viewer.layers)


def test_the_table_is_saved(viewer, open_widget, click, discs, tmp_path, monkeypatch):
    viewer.add_labels(discs[1])
    widget = open_widget(ContoursWidget)
    click(widget)
    monkeypatch.setattr(review, "show_file_dialog", lambda *_: str(tmp_path / "t.csv"))
    click(widget, widget.review.save_button)
    table = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True, encoding="utf-8-sig")
    assert table["label"].tolist() == list(range(1, 13))
