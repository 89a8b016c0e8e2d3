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
        (ELLIPSE[:100], {"model": 3}, "model"),
    ],
)
def test_bad_input_is_refused_with_the_cause(points, options, message):
    with pytest.raises(ng.InputError, match=message):
        ng.complete(points, **options)
