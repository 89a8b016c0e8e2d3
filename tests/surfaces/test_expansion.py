import numpy as np
import pytest

from napari_gestalt import InputError, expand_entropy
from napari_gestalt.surfaces.expansion import coefficient, level_density

Y, X = np.mgrid[-1:1:600j, -1:1:600j]
WARPED = X + 0.1 * np.sin(np.pi * Y) * (1 - X * X)


def test_coefficients_are_positive_and_fall_fast():
    even = np.array([coefficient(k) for k in range(0, 9, 2)])
    assert even[0] == pytest.approx(1 / (2 * np.log(2)))
    assert ((even[1:] > 0) & (even[1:] < even[:-1] / 30)).all()


def test_density_is_length_over_slope():
    # p = 1 - r, so the share of the 2 x 2 field per unit of p is 2 pi r / 4.
    cone = (1 - 2 * np.hypot(X, Y)).clip(-1)
    assert level_density(cone, 0.3) == pytest.approx(2 * np.pi * 0.7 / 4, rel=0.01)


def test_the_series_converges_on_a_smooth_field():
    field = np.sinh(WARPED / 2) / np.sinh(0.5)
    series = expand_entropy(field)
    errors = np.abs(series.terms.cumsum() - series.entropy)
    assert errors[0] > 0.01 > errors[1]
    assert errors[2] < 0.003
    assert series.terms[0] == pytest.approx(coefficient(0) * level_density(field), rel=0.01)


def test_the_series_fails_where_the_field_decays():
    series = expand_entropy(np.sign(X) * np.exp(-8 * np.abs(X)))
    assert abs(series.terms.sum() - series.entropy) > 1


def test_an_odd_order_is_refused():
    with pytest.raises(InputError, match="even"):
        expand_entropy(X, order=3)
