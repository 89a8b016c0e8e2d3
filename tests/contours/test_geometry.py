import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_gestalt as ng
from napari_gestalt import contours

seeded = settings(derandomize=True, deadline=None, max_examples=60)
seeds = st.integers(0, 10**6)
SQUARE = np.array([[0.0, 0], [4, 0], [4, 4], [0, 4]])


def star(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(5, 30)
    angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
    return 10 + rng.uniform(3, 12, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]


@seeded
@given(seeds)
def test_measures_agree_with_shapely(seed):
    ring = star(seed)
    polygon = shapely.Polygon(ring)
    assert contours.signed_area(ring + 1e7) == pytest.approx(polygon.area)
    assert contours.signed_area(ring[::-1]) == pytest.approx(-polygon.area)
    assert contours.perimeter(ring) == pytest.approx(polygon.length)
    assert contours.turning_angles(ring).sum() == pytest.approx(2 * np.pi)
    inside = shapely.contains_xy(polygon, *np.indices((18, 25)))
    np.testing.assert_array_equal(ng.to_masks([ng.Outline(1, ring)], (18, 25))[0], inside)


@seeded
@given(seeds)
def test_resampled_nodes_are_evenly_spaced(seed):
    ring = star(seed)
    nodes = shapely.points(contours.resample(ring, 40))
    along = shapely.line_locate_point(shapely.LinearRing(ring), nodes, normalized=True)
    np.testing.assert_allclose(np.diff(along) % 1, 1 / 40)


@seeded
@given(seeds, st.integers(0, 30))
def test_direction_start_and_repeats_do_not_matter(seed, start):
    ring = star(seed)
    moved = np.repeat(np.roll(ring[::-1], start, axis=0), 2, axis=0)
    closed = np.vstack([moved, moved[:1]])
    nodes = contours.resample(contours.orient(closed), 32)
    np.testing.assert_allclose(nodes, contours.resample(ring, 32))
    angles = contours.turning_angles(contours.orient(closed))
    np.testing.assert_allclose(np.sort(angles), np.sort(contours.turning_angles(ring)))


def test_a_square_as_corners_and_as_every_pixel():
    dense = shapely.get_coordinates(shapely.segmentize(shapely.LinearRing(SQUARE), 1))[:-1]
    assert contours.perimeter(SQUARE) == contours.perimeter(dense) == 16
    np.testing.assert_allclose(
        contours.resample(dense, 12), contours.resample(SQUARE, 12), atol=1e-12
    )


def test_a_spike_of_zero_width():
    spiked = np.insert(SQUARE, 2, [[4, 2], [9, 2], [4, 2]], axis=0)
    assert not contours.is_simple(spiked)
    assert np.isfinite(contours.turning_angles(contours.resample(spiked, 26))).all()
    outline = contours.from_rings(1, [spiked])
    assert contours.perimeter(outline.points) == 16
    assert ng.to_labels([ng.Outline(1, spiked)], (12, 12)).sum() == 16


def test_what_has_no_area_is_no_outline():
    assert contours.from_rings(1, [[[0, 0], [1, 1], [2, 2]]]) is None
    assert contours.from_rings(1, contours.shape_rings(SQUARE, "path")) is None
    np.testing.assert_array_equal(contours.resample([[2, 3]] * 4, 3), [[2, 3]] * 3)


def test_a_bow_tie_becomes_two_pieces():
    outline = contours.from_rings(1, [SQUARE[[0, 2, 1, 3]]])
    assert [contours.signed_area(ring) for ring in outline.rings] == [4, 4]


def test_an_ellipse_is_given_by_its_box():
    (ring,) = contours.shape_rings(SQUARE * (1, 3), "ellipse")
    assert abs(contours.signed_area(ring)) == pytest.approx(12 * np.pi, rel=1e-3)


@pytest.mark.parametrize("points", [[[0, 0], [1, np.nan], [2, 0]], np.zeros((4, 3)), []])
def test_bad_points_are_refused(points):
    with pytest.raises(ng.InputError):
        contours.resample(points, 8)
    with pytest.raises(ng.InputError):
        ng.to_labels([ng.Outline(1, np.array(points))], (4, 4))


@seeded
@given(seeds, st.booleans())
def test_crossing_rings_keep_what_is_inside_an_odd_number(seed, on_lattice):
    rng = np.random.default_rng(seed)
    rings = [rng.uniform(0, 6, (rng.integers(3, 12), 2)) for _ in range(rng.integers(1, 4))]
    rings = [(np.round(ring) if on_lattice else ring) * 5 + (0.013, 0.0071) for ring in rings]
    drawn = ng.Outline(1, rings[0], tuple(rings[1:]))
    outline = contours.from_rings(1, rings)
    expected = ng.to_labels([drawn], (32, 32))
    np.testing.assert_array_equal(ng.to_labels([outline] if outline else [], (32, 32)), expected)
    polygon = contours.to_polygon(drawn)
    assert polygon.is_valid
    np.testing.assert_array_equal(shapely.contains_xy(polygon, *np.indices((32, 32))), expected)


def test_points_in_no_order_are_refused():
    with pytest.raises(ng.InputError, match="in order"):
        contours.from_rings(1, [np.random.default_rng(0).random((3000, 2))])


def test_outlines_are_drawn_for_the_shape_of_a_colour_image():
    outlines = [ng.Outline(1, SQUARE + 0.5)]
    assert ng.to_labels(outlines, (8, 9, 3)).shape == (8, 9)
    assert ng.to_masks(outlines, (8, 9, 3)).sum() == 16
