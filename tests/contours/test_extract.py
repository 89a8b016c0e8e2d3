import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt import contours

seeded = settings(derandomize=True, deadline=None, max_examples=150)
planes = hnp.arrays(
    np.uint8,
    hnp.array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.integers(0, 3),
    fill=st.nothing(),
)


def disc(radius, centre=(30.3, 30.6), shape=(62, 62)):
    return np.hypot(*(np.indices(shape) - np.array(centre)[:, None, None])) < radius


def round_trip(labels):
    outlines = ng.extract_contours(labels)
    np.testing.assert_array_equal(ng.to_labels(outlines, labels.shape), labels)
    return outlines


@seeded
@given(planes)
def test_no_pixel_changes_and_every_ring_is_simple(plane):
    labels = contours.as_labels(plane)
    np.testing.assert_array_equal(labels > 0, plane > 0)
    for outline in round_trip(labels):
        assert all(contours.is_simple(ring) for ring in outline.rings)
        assert all(contours.signed_area(ring) > 0 for ring in (outline.points, *outline.pieces))
        assert all(contours.signed_area(ring) < 0 for ring in outline.holes)
        mask = labels == outline.label
        assert 1 + len(outline.pieces) == ndimage.label(mask, np.ones((3, 3)))[1]
        assert outline.cut == (mask.sum() > mask[1:-1, 1:-1].sum())
        inside = shapely.contains_xy(contours.to_polygon(outline), *np.indices(mask.shape))
        np.testing.assert_array_equal(inside, mask)


@seeded
@given(planes)
def test_a_joined_path_gives_the_same_object(plane):
    for outline in ng.extract_contours(plane):
        path = contours.join_rings(outline)
        again = contours.from_rings(outline.label, contours.shape_rings(path))
        masks = ng.to_masks([outline, again, ng.Outline(1, path)], plane.shape)
        assert (masks == masks[0]).all()
        assert (len(again.holes), len(again.pieces)) == (len(outline.holes), len(outline.pieces))


def test_a_disc_loses_its_staircase():
    (outline,) = ng.extract_contours(disc(20))
    assert np.abs(np.hypot(*(outline.points - (30.3, 30.6)).T) - 20).mean() < 0.12
    assert contours.perimeter(outline.points) == pytest.approx(40 * np.pi, rel=0.005)
    assert contours.signed_area(outline.points) == pytest.approx(disc(20).sum(), rel=0.005)


def test_the_kernels_agree_with_the_functions():
    mask = disc(9).astype(np.uint8)
    ring = contours.trace_ring(mask, *np.argwhere(mask)[0])
    np.testing.assert_allclose(ring, ng.extract_contours(mask)[0].points)
    window, (top, left) = contours.to_window(ng.Outline(1, ring))
    np.testing.assert_array_equal(np.argwhere(window) + np.array([top, left]), np.argwhere(mask))


def test_a_hole_with_an_island():
    labels = np.zeros((14, 18), int)
    labels[1:12, 1:12], labels[3:10, 3:10], labels[5:8, 5:8], labels[2:5, 14:17] = 3, 0, 3, 4
    outline, _ = round_trip(labels)
    assert (len(outline.holes), len(outline.pieces), outline.cut) == (1, 1, False)
    assert contours.signed_area(outline.points) == pytest.approx(121, abs=4)


@pytest.mark.parametrize("stop", [5, 8])
def test_a_block_in_the_corner_or_filling_the_image(stop):
    labels = np.zeros((8, 8), int)
    labels[:stop, :stop] = 6
    (outline,) = round_trip(labels)
    assert outline.cut
    np.testing.assert_array_equal(outline.points.min(axis=0), [-0.5, -0.5])
    np.testing.assert_allclose(outline.points.max(axis=0), stop - 0.5, atol=0.15)
    assert outline.on_border.sum() == (32 if stop == 8 else 10)


@pytest.mark.parametrize("ground", [0, 2])
def test_two_labels_that_share_an_edge(ground):
    labels = np.pad(np.repeat([[1, 1, 1, 2, 2, 2]], 4, axis=0), ground)
    assert [(o.label, len(o.rings)) for o in round_trip(labels)] == [(1, 1), (2, 1)]


def test_a_distant_pixel_is_a_further_piece():
    labels = disc(8) * 2
    labels[1, 1], labels[55:60, 55:60] = 2, 3
    first, _ = round_trip(labels)
    assert len(first.pieces) == 1
    assert contours.signed_area(first.points) > 190


def test_ids_do_not_come_from_list_position():
    labels = np.zeros((9, 9), int)
    labels[1:3, 1:3], labels[4, 4], labels[6:8, 6:8] = 9, 5, 1
    outlines = round_trip(labels)
    assert [outline.label for outline in outlines] == [1, 5, 9]
    assert contours.signed_area(outlines[1].points) == pytest.approx(0.5, abs=0.01)


def test_a_pixel_attached_by_a_corner_belongs_to_the_ring():
    mask = np.zeros((7, 7), bool)
    mask[1:4, 1:4] = mask[4, 4] = True
    (first,), (second,) = round_trip(mask), round_trip(np.asfortranarray(mask))
    assert not first.pieces
    np.testing.assert_array_equal(first.points, second.points)


def test_a_stack_reuses_ids_and_may_have_an_empty_frame():
    stack = np.stack([disc(5), disc(0), disc(9)]).astype(np.uint8)
    outlines = round_trip(stack)
    assert [(o.frame, o.label) for o in outlines] == [(0, 1), (2, 1)]
    with pytest.raises(ng.InputError, match="frames 0 to 2"):
        ng.to_labels(outlines, stack.shape[1:])


def test_a_far_polygon_is_clipped_to_the_image():
    square = np.array([[0, 0], [4, 0], [4, 4], [0, 4]]) - 0.5
    outlines = [ng.Outline(1, square + 900), ng.Outline(2, square - 2), ng.Outline(3, square + 1e9)]
    labels = ng.to_labels(outlines, (1000, 950))
    assert labels.shape == (1000, 950)
    assert np.bincount(labels.ravel())[1:].tolist() == [16, 4]


def test_the_pieces_of_a_mask_are_its_objects():
    mask = disc(5, (10, 10)) | disc(5, (40, 40))
    assert [o.label for o in ng.extract_contours(mask * 255)] == [1, 2]
    assert [o.label for o in ng.extract_contours(disc(5) * 255)] == [255]


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i2", ">i4", "i4", "u8", "f2", ">f8"])
def test_any_dtype_and_layout(dtype):
    labels = (disc(5, (10, 10)) + 7 * disc(6, (40, 20))).astype(dtype).T[::-1]
    labels.flags.writeable = False
    assert [outline.label for outline in round_trip(labels)] == [1, 7]


@pytest.mark.parametrize(
    "labels", [[[1]], [[0]], [[1, 0, 2, 2]], [[2**32 - 1, 3]], np.arange(70_000).reshape(250, -1)]
)
def test_extreme_sizes_and_ids(labels):
    assert len(round_trip(np.array(labels))) == np.count_nonzero(np.unique(labels))


def test_colours_on_black_are_ids():
    colours = disc(5, (10, 10))[..., None] * (255, 0, 0) + disc(5)[..., None] * (0, 0, 9)
    assert [o.label for o in ng.extract_contours(colours.astype(np.uint8))] == [9, 255 << 16]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[0.5, 1]], "whole numbers"),
        ([[np.nan, 1]], "whole numbers"),
        ([[-1, 1]], "negative"),
        ([[2**32, 1]], "Ids go up to"),
        ([1, 2], "plane"),
        ([["a"]], "real numbers"),
        ([[1], [1, 2]], "differ in shape"),
        (np.zeros((0, 4)), "no pixels"),
        (np.broadcast_to(0, (10**5, 10**5)), "over the limit"),
        (np.random.default_rng(0).poisson(20 + 100 * disc(12)), "looks like an image"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ng.InputError, match=message):
        ng.extract_contours(labels)


@pytest.mark.parametrize("turns", range(4))
def test_a_blank_outermost_line_cuts_objects_as_the_border_would(turns):
    y, x = np.ogrid[:60, :90]
    labels = (np.hypot(y - 3, x - 20) < 14) + 2 * (np.hypot(y - 30, x - 60) < 14)
    framed = np.rot90(np.pad(labels, ((1, 0), (0, 0))), turns)
    cut, whole = ng.extract_contours(framed)
    assert cut.cut and not whole.cut and ng.measure(framed)["cut"].tolist() == [True, False]
    assert np.array_equal(ng.to_labels([cut, whole], framed.shape), framed)
    ours, plain = (ng.complete_cut(one).outlines for one in (framed, np.rot90(labels, turns)))
    assert ng.measure(ours)["area"] == pytest.approx(ng.measure(plain)["area"], rel=0.05)


def test_an_object_that_only_comes_close_to_the_border_is_whole():
    y, x = np.ogrid[:60, :90]
    near, cropped = np.hypot(y - 14, x - 30) < 14, np.pad(np.ones((20, 30), bool), 1)
    assert near[1].any() and not near[0].any()
    assert not any(ng.extract_contours(labels)[0].cut for labels in (near, cropped))
