"""Likelihood and oddness, and both for priors that were stored before they existed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_gestalt as ng
from napari_gestalt.prior import Prior, builtin_prior, uniform_prior
from napari_gestalt.prior.examples import usable_rings

ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
LABELS = ng.load_sample("nuclei")[1]


def whole(labels):
    return usable_rings(ng.extract_contours(labels), np.random.default_rng(0))


def creature(rng):
    """A body with four or five limbs."""
    ends = np.exp(1j * (np.arange(5) * 1.2 + rng.normal(0, 0.2, 5))) * rng.uniform(1.6, 2.6, 5)
    limbs = [[(0, 0), (end.real, end.imag)] for end in ends[: rng.integers(4, 6)]]
    body = shapely.Polygon(CIRCLE * rng.uniform(0.7, 1.2, 2))
    return shapely.get_coordinates(shapely.MultiLineString(limbs).buffer(0.22).union(body).exterior)


def test_a_square_a_bar_and_a_worm_are_odd_among_animals():
    rng = np.random.default_rng(0)
    features = replace(builtin_prior("nuclei"), nodes=80)
    prior = features.with_examples([creature(rng) for _ in range(30)])
    worm = shapely.get_coordinates(shapely.LineString(CIRCLE[:70]).buffer(0.08).exterior)
    assert prior.oddness([SQUARE, SQUARE * [8, 1], worm]).min() > 0.97
    assert 0.3 < np.median(prior.oddness([creature(rng) for _ in range(60)])) < 0.75
    assert prior.faults([SQUARE]).fault[0] in ("too convex", "too wide")


def test_the_likeliest_shape_is_too_plain_to_be_typical():
    prior, oval = builtin_prior("nuclei"), CIRCLE * [1, 1.02]
    assert prior.log_likelihood([oval * [1, 1.2]])[0] > np.median(
        prior.log_likelihood(whole(LABELS))
    )
    found = prior.faults([oval])
    assert found.oddness[0] > 0.95
    assert (found.law[0], found.fault[0]) == ("cocircularity", "too smooth")
    assert np.ptp(found.blame) == 0


@pytest.mark.parametrize("at", [30, 90, 160])
def test_a_dent_is_blamed_where_it_is(at):
    ring = CIRCLE * [20, 14] * (1 - 0.45 * np.exp(-(((np.arange(200) - at) / 7) ** 2)))[:, None]
    found = builtin_prior("nuclei").faults([ring + 100])
    assert found.oddness[0] > 0.95
    assert found.law[0] in ("convexity", "cocircularity", "colinearity")
    away = np.hypot(*(found.points[0] - 100 - ring[at]).T)
    assert away[found.blame[0].argmax()] < 5
    assert found.blame[0][away > 12].max() < 0.2


def test_halving_the_pixels_hardly_moves_oddness():
    prior = builtin_prior("nuclei")
    full, half = (np.median(prior.oddness(whole(one))) for one in (LABELS, LABELS[::2, ::2]))
    assert 0.3 < full < 0.7
    assert abs(full - half) <= 0.1


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0, 7), st.floats(0.01, 100), st.integers(0, 199), st.booleans())
def test_place_size_rotation_mirroring_and_start_change_no_score(angle, size, start, mirror):
    prior = builtin_prior("nuclei")
    ring = (
        CIRCLE * [4, 3] * (1 + 0.04 * np.sin(3 * ANGLES + 1) + 0.01 * np.cos(7 * ANGLES))[:, None]
    )
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    both = [ring, np.roll(ring, start, axis=0) @ turn * [size, -size if mirror else size] + 9]
    assert np.ptp(prior.oddness(both)) < 1e-3
    assert np.ptp(prior.log_likelihood(both)) < 1e-2


def test_likelihoods_tell_which_prior_drew_a_shape():
    drawn, nuclei = builtin_prior("generic"), builtin_prior("nuclei")
    for own, other in ((drawn, nuclei), (nuclei, drawn)):
        samples = own.sample(18)
        assert np.mean(own.log_likelihood(samples) > other.log_likelihood(samples)) > 0.9


def test_no_rings_and_flat_rings_are_scored():
    prior = builtin_prior("rods")
    assert prior.oddness([]).shape == prior.log_likelihood([]).shape == (0,)
    assert prior.faults([]).points.shape == (0, prior.nodes, 2)
    flat = [np.array([[0.0, 0], [5, 0], [9, 0]]), np.zeros((3, 2))]
    assert np.isfinite([prior.oddness(flat), prior.log_likelihood(flat)]).all()
    with pytest.raises(ng.InputError, match="not learned"):
        uniform_prior(8).irregularity([SQUARE])


def test_a_prior_stored_without_heights_partition_or_norms_finds_them():
    new = builtin_prior("rods")
    stored = {k: v for k, v in new.to_dict().items() if k not in ("heights", "partition", "norms")}
    old, rings = Prior.from_dict(stored), whole(ng.load_sample("rods")[1])
    np.testing.assert_array_equal(old.sample(5), new.sample(5))
    np.testing.assert_allclose(old.total_energies(rings), new.total_energies(rings), atol=0.8)
    found = old.anneal(effort=0.4)
    assert abs(found.log_z - new.partition.log_z) < 4 * found.error < 3
    assert np.median(old.oddness(rings)) < 0.85 < old.oddness([SQUARE])[0]


@pytest.mark.parametrize("version", [1, 2])
def test_the_strata_of_earlier_formats_become_a_potential(version):
    path = Path(__file__).parents[1] / "models" / f"version-{version}.json"
    stored = json.loads(path.read_text())["prior"]
    assert len(Prior.from_dict(stored).strata) == 18
    # Where solidity had no bands, each stratum was stored three times.
    bands = [[0, 1, low, low + 0.08] for low in np.repeat(0.45 + 0.08 * np.arange(6), 3)]
    prior = Prior.from_dict(stored | {"strata": bands, "sweeps": 10})
    whole_shape = prior.energies([CIRCLE * [1, 0.7], CIRCLE * [1, 0.3]])["whole_shape"]
    assert len(prior.strata) == 6
    assert abs(whole_shape[0]) < 3 and whole_shape[1] > 15
