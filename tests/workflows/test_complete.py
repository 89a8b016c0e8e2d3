import numpy as np
import pytest
import shapely

import napari_gestalt as ng
from napari_gestalt.prior import gaussian_prior

ELLIPSE = ng.resample(shapely.get_coordinates(shapely.Point(0, 0).buffer(1)) * [18, 13], 200)
SPINE = 70 * np.column_stack([np.cos(np.linspace(0, 1.7, 40)), np.sin(np.linspace(0, 1.7, 40))])
WORM = ng.resample(shapely.get_coordinates(shapely.LineString(SPINE).buffer(4.5)), 200)


def iou(ring, truth):
    ours, theirs = shapely.make_valid(shapely.Polygon(ring)), shapely.Polygon(truth)
    return ours.intersection(theirs).area / ours.union(theirs).area


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("model", [None, "generic", gaussian_prior(32, weight=30)])
def test_an_ellipse_is_continued_from_either_direction(model, step):
    seen = np.roll(ELLIPSE, 20, axis=0)[:140][::step]
    best, *others = ng.complete(seen, model, samples=5)
    assert iou(best.points, ELLIPSE) > 0.93 > iou(seen, ELLIPSE)
    assert [one.label for one in (best, *others)] == [1, 2, 3, 4, 5, 6]
    for one in (best, *others):
        assert shapely.Polygon(one.points).is_valid
        assert set(map(tuple, seen)) <= set(map(tuple, one.points))
    assert len({one.points.tobytes() for one in others}) > 2


@pytest.mark.parametrize("start", [80, 180])
def test_a_worm_gets_its_hidden_side_back(start):
    seen = np.roll(WORM, -start, axis=0)[:140]
    assert iou(ng.complete(seen, "worms", samples=0)[0].points, WORM) > 0.85 > iou(seen, WORM)


@pytest.mark.parametrize("seed", range(4))
def test_stretches_join_in_any_order_and_direction(seed):
    random = np.random.default_rng(seed)
    truth, model = (ELLIPSE, "nuclei") if seed % 2 else (WORM, "worms")
    parts = [np.roll(truth, 12, axis=0)[start : start + 25] for start in range(0, 200, 50)]
    given = [parts[k][:: random.choice([-1, 1])] for k in random.permutation(4)]
    best = ng.complete(given, model, samples=0)[0].points
    assert iou(best, truth) > 0.88
    assert set(map(tuple, np.vstack(parts))) <= set(map(tuple, best))


def test_stretches_that_meet_are_one():
    best = ng.complete([ELLIPSE[:70], ELLIPSE[69:140]], samples=0)[0]
    assert iou(best.points, ELLIPSE) > 0.93


@pytest.mark.parametrize("inside", [(0, 1.5), (0, -4), (0, 9)])
def test_a_known_inside_is_held(inside):
    bow = np.column_stack([np.linspace(-10, 10, 21), np.linspace(-1, 1, 21) ** 2])
    for one in ng.complete(bow, inside=inside, samples=3):
        assert shapely.Polygon(one.points).contains(shapely.Point(inside))


@pytest.mark.parametrize("model", ["generic", "nuclei"])
def test_a_shape_with_limbs_gets_no_balloon_and_is_never_inside_out(model):
    turn = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    radius = 30 + 13 * np.cos(5 * turn) + 6 * np.sin(8 * turn)
    star = ng.resample(radius[:, None] * np.column_stack([np.cos(turn), np.sin(turn)]), 200)
    gains = []
    for start in range(0, 200, 13):
        seen = np.roll(star, start, axis=0)[:140]
        best = ng.complete(seen, model, samples=0)[0].points
        assert shapely.Polygon(best).is_valid
        np.testing.assert_array_equal(best[:140], seen)  # Both run with the inside on their left.
        gains.append(iou(best, star) - iou(seen, star))
    assert np.mean(gains) > 0 and min(gains) > -0.03


def test_straight_sides_meet_in_a_corner():
    square = shapely.box(0, 0, 20, 20).exterior.coords
    best = ng.complete([[0, 12], [0, 0], [20, 0], [20, 20], [8, 20]], "generic", samples=0)[0]
    assert iou(best.points, square) > 0.96


def test_a_seed_repeats_and_scale_does_not_matter():
    first, again = (ng.complete(ELLIPSE[:140], samples=2, seed=3) for _ in range(2))
    np.testing.assert_array_equal(first[2].points, again[2].points)
    tiny = ng.complete(ELLIPSE[:140] / 1000 + 5, samples=0)[0].points
    assert iou((tiny - 5) * 1000, first[0].points) > 0.97


def test_an_outline_that_is_already_closed_stays_as_it_is():
    for ring in (np.vstack([ELLIPSE, ELLIPSE[:1]]), np.array([[0, 0], [9, 0], [9, 9], [0, 0]])):
        assert iou(ng.complete(ring, samples=0)[0].points, ring) == pytest.approx(1)


@pytest.mark.parametrize("seen", [[[0, 0], [5, 0], [10, 0]], [[0, 9], [0, 0], [9, 0]]])
def test_a_few_clicks_are_enough(seen):
    assert shapely.Polygon(ng.complete(seen, samples=0)[0].points).is_valid


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([[0, 0], [1, 1], [1, 1]], {}, "at least 3"),
        ([[0, 0], [1, np.nan], [2, 0]], {}, "NaN"),
        (np.ones((5, 3)), {}, "row, column"),
        ([[0, 0], [9, 9], [9, 0], [0, 9]], {}, "crosses itself"),
        (ELLIPSE[:100], {"samples": -1}, "samples"),
        (ELLIPSE[:100], {"inside": (1, 2, 3)}, "inside"),
        ([[[0, 0], [9, 9]], [[9, 0], [0, 9]]], {}, "crosses itself"),
        (ELLIPSE[:100], {"model": 3}, "model"),
    ],
)
def test_bad_input_is_refused_with_the_cause(points, options, message):
    with pytest.raises(ng.InputError, match=message):
        ng.complete(points, **options)
