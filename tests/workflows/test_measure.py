import numpy as np
import pytest
from skimage.measure import regionprops_table

import napari_gestalt as ng
from napari_gestalt.contours import trace_labels


def test_regions_agree_with_scikit_image():
    labels = np.kron(np.random.default_rng(0).integers(0, 5, (9, 9)), np.ones((3, 2), int))
    table = ng.measure(trace_labels(labels.astype(np.uint32)), (0.5, 2))
    names = ("label", "area", "centroid", "axis_major_length", "axis_minor_length")
    expected = regionprops_table(labels, properties=names, spacing=(0.5, 2))
    ours = ("label", "area", "centroid_y", "centroid_x", "major_axis", "minor_axis")
    np.testing.assert_allclose([table[name] for name in ours], list(expected.values()))


def test_a_ring_under_a_rotation_and_a_shift():
    radius = np.hypot(*np.mgrid[-50:51, -50:51])
    outlines = ng.extract_contours((radius < 40.2) & (radius > 20.2))
    table = ng.measure(outlines, affine=[[1.2, -1.6, 5], [1.6, 1.2, 7], [0, 0, 1]])
    assert table["perimeter"] == pytest.approx(2 * 2 * np.pi * 60.4, rel=0.005)
    assert table["area"] == pytest.approx(4 * np.pi * (40.2**2 - 20.2**2), rel=0.01)
    assert table["solidity"] == pytest.approx(0.75, abs=0.01)
    assert (table["centroid_y"], table["centroid_x"]) == (pytest.approx(-15), pytest.approx(147))
    assert (table["holes"], table["pieces"], table["cut"]) == (1, 1, False)


def test_no_outlines_and_bad_units():
    assert {len(column) for column in ng.measure([]).values()} == {0}
    with pytest.raises(ng.InputError, match="positive"):
        ng.measure([], spacing=0)
