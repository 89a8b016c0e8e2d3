import numpy as np
import pytest
import shapely
from skimage import draw

import napari_gestalt as ng
from napari_gestalt.contours import mark_cut

SHAPE = (120, 160)
CUT = {"top": (5, 60), "right": (60, 154), "bottom": (112, 100), "corner": (8, 9)}


def ovals(centres, shape=SHAPE):
    labels = np.zeros(shape, np.uint16)
    for label, centre in enumerate(centres, 1):
        labels[draw.ellipse(*centre, 16, 13, shape, rotation=label)] = label
    return labels


def test_cut_objects_get_their_size_back_and_whole_ones_stay():
    labels = ovals([*CUT.values(), (60, 60)])
    outlines = ng.extract_contours(labels)
    found, true = ng.complete_cut(labels), np.pi * 16 * 13
    assert (ng.measure(outlines)["area"][:4] < 0.85 * true).all()
    table = ng.measure(found.outlines)
    np.testing.assert_allclose(table["area"], true, rtol=0.2)
    assert table["area"][:4].mean() == pytest.approx(true, rel=0.07)
    assert table["cut"].tolist() == [True] * 4 + [False]
    np.testing.assert_allclose(
        found.table["seen"], np.bincount(labels.ravel())[1:] / table["area"], 0.02
    )
    assert (found.table["area_error"][:4] > 0.005).all() and found.table["area_error"][4] == 0
    np.testing.assert_array_equal(found.outlines[4].points, outlines[4].points)
    # What is added lies outside the image.
    assert (ng.to_labels(found.outlines, SHAPE) != labels).sum() < 12


def test_a_worm_goes_on_beyond_the_border_and_not_along_it():
    labels = np.zeros((100, 100), np.uint8)
    spine = shapely.LineString([(-40, 40), (20, 45), (75, 60)]).buffer(4.5)
    labels[draw.polygon(*shapely.get_coordinates(spine).T, labels.shape)] = 1
    best, *others = ng.complete(ng.extract_contours(labels)[0], "worms", samples=19)
    assert best.points[:, 0].min() < -8
    reaches = [one.points[:, 0].min() for one in others]
    assert np.ptp(reaches) > 12 and max(reaches) < 0
    assert all(shapely.Polygon(one.points).is_valid for one in others)


def test_the_whole_objects_tell_the_size_of_the_cut_ones():
    def estimate(radius):
        labels = ovals([(-2, 80)])
        for k in range(6):
            labels[draw.disk((45 + 45 * (k // 3), 30 + 50 * (k % 3)), radius)] = k + 2
        return ng.measure(ng.complete_cut(labels).outlines)["area"][0]

    assert estimate(17) > 1.15 * estimate(11)


def test_objects_that_show_too_little_stay_as_they_are():
    labels = np.zeros((2, 30, 30), np.uint8)
    labels[0, 0, 5:9], labels[1] = 3, 4
    found = ng.complete_cut(labels)
    assert found.table["frame"].tolist() == [0, 1] and np.isnan(found.table["seen"]).all()
    assert ng.measure(found.outlines)["area"].tolist() == [4, 900]
    with pytest.raises(ng.InputError, match="too little"):
        ng.complete(found.outlines[0])
    assert not ng.complete_cut(np.zeros((9, 9), int)).outlines


def test_an_outline_that_already_goes_beyond_the_border_is_left_alone():
    once = ng.complete_cut(ovals([CUT["top"]])).outlines[0]
    for outline in (once, mark_cut(once, SHAPE)):
        assert ng.complete_cut([outline]).outlines == [outline]
