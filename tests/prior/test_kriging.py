"""The Gaussian behind completion, against NumPy."""

import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_gestalt as ng
from napari_gestalt.prior import builtin_prior, kriging
from napari_gestalt.prior.completion import _crosses
from napari_gestalt.prior.moments import GRID, covariance_table, moments_of, power_law_table


def test_the_table_holds_the_mean_squared_distance_between_nodes():
    polygons = builtin_prior("rods").sample(36)
    table, nodes = covariance_table(moments_of(polygons)), polygons.shape[1]
    for apart in (1, 4, 16):
        true = ((polygons - np.roll(polygons, apart, axis=1)) ** 2).sum(axis=2).mean()
        a, b = np.arange(GRID), (np.arange(GRID) + apart * GRID // nodes) % GRID
        found = (table[a, a] + table[b, b] - 2 * table[a, b]).real.mean()
        np.testing.assert_allclose(found, true, rtol=0.03)


def test_the_kernels_condition_a_gaussian():
    rng = np.random.default_rng(0)
    table, rough = builtin_prior("worms").covariance, power_law_table(3.5)
    cells, noise = np.sort(rng.choice(GRID, 12, replace=False)), np.full(8, 0.01)
    seen = 0.1 * rng.standard_normal(16).view(complex)
    covariance = 2 * (table + 0.01 * rough)[np.ix_(cells, cells)] + 1
    known = covariance[:8, :8] + np.diag(noise**2)
    gain = covariance[8:, :8] @ np.linalg.inv(known)
    variance = (seen.conj() @ np.linalg.solve(known, seen)).real / 7
    model = table, rough, np.array([0.01]), cells[None] / GRID, np.array([2.0]), seen, noise
    expected = -7 * np.log(variance) - np.linalg.slogdet(known)[1]
    np.testing.assert_allclose(kriging._log_likelihoods(*model), expected, rtol=1e-6)
    means, roots = kriging._draw(*model, np.zeros(4, np.intp), np.eye(4, dtype=complex))
    np.testing.assert_allclose(means[0], gain @ seen, atol=1e-7)
    left = variance / 2 * (covariance[8:, 8:] - gain @ covariance[:8, 8:])
    np.testing.assert_allclose(roots.T @ roots.conj(), left, atol=1e-4 * np.abs(left).max())


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0.01, 0.3))
def test_crossings_agree_with_shapely(seed, shake):
    steps = np.random.default_rng(seed).normal(0, shake, (30, 2)) @ [1, 1j]
    ring = np.exp(2j * np.pi * np.arange(30) / 30) + steps
    simple = shapely.LinearRing(np.column_stack([ring.real, ring.imag])).is_simple
    assert _crosses(np.append(ring, ring[0]), np.ones(30, bool)) != simple


def test_samples_cover_the_true_area_as_often_as_they_should():
    outlines = [one for one in ng.extract_contours(ng.load_sample("nuclei")[1]) if not one.cut]
    ranks = []
    for outline in outlines:
        truth = ng.resample(outline, 100)
        areas = [shapely.Polygon(one.points).area for one in ng.complete(truth[:70], samples=19)]
        ranks.append(np.sum(np.array(areas[1:]) < shapely.Polygon(truth).area))
    assert np.isin(ranks, (0, 19)).mean() < 0.2
    assert 0.35 < np.isin(ranks, range(5, 15)).mean() < 0.8
