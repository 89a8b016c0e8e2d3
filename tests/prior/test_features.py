import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_gestalt.contours import resample, turning_angles
from napari_gestalt.errors import InputError
from napari_gestalt.prior import FEATURES, builtin_prior, describe, symmetry, uniform_prior
from napari_gestalt.prior.polygons import equilateral

SQUARE = np.array([[0.0, 0.0], [20.0, 0.0], [20.0, 20.0], [0.0, 20.0]])
BAR = np.array([[0.0, 0.0], [100.0, 0.0], [100.0, 12.0], [0.0, 12.0]])
seeded = settings(derandomize=True, deadline=None, max_examples=40)


def blob(seed, roughness=0.15):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    waves = [rng.normal() * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 6)]
    radii = 20 * np.exp(roughness * np.sum(waves, axis=0))
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def circle(points=720):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@seeded
@given(
    st.integers(0, 10_000),
    st.floats(0, 7),
    st.floats(-5, 5),
    st.integers(0, 149),
    st.booleans(),
    st.booleans(),
)
def test_energy_and_features_ignore_similarity_start_direction_and_flips(
    seed, angle, log_scale, start, mirror, reverse
):
    ring = blob(seed)
    z = ring @ [1, -1j if mirror else 1j] * np.exp(log_scale + 1j * angle) + 300 - 70j
    moved = np.roll(np.column_stack([z.real, z.imag]), start, axis=0)[:: -1 if reverse else 1]
    for name, (ours, theirs) in describe([ring, moved], 64).items():
        np.testing.assert_allclose(np.sort(ours), np.sort(theirs), atol=1e-4, err_msg=name)
    prior = builtin_prior("nuclei")
    assert prior.energy(moved) == pytest.approx(prior.energy(ring), abs=0.02)


def test_features_of_a_circle():
    values = describe([circle()], 48)
    np.testing.assert_allclose(values["curvature"], 2 * np.pi / 48, atol=1e-3)
    np.testing.assert_allclose(values["rib_length"], 1 / np.pi, rtol=0.02)
    for name in ("curvature_gradient", "rib_gradient", "rib_second_derivative", "breaks"):
        np.testing.assert_allclose(values[name], 0, atol=5e-3)


def test_features_are_the_differences_that_they_claim_to_be():
    values = {name: one[0] for name, one in describe([blob(3, 0.3)], 80).items()}
    turns, ribs = turning_angles(equilateral([blob(3, 0.3)], 80)[0]), values["rib_length"]
    np.testing.assert_allclose(values["curvature"], turns, atol=1e-7)
    np.testing.assert_allclose(
        values["curvature_gradient"], abs(np.roll(turns, -1) - turns), 0, 1e-6
    )
    np.testing.assert_allclose(values["rib_gradient"], abs(np.roll(ribs, -1) - ribs), atol=1e-12)
    second = np.roll(ribs, -1) - 2 * ribs + np.roll(ribs, 1)
    np.testing.assert_allclose(values["rib_second_derivative"], second, atol=1e-12)


def test_energies_are_the_potentials_summed_over_the_nodes():
    prior, rings = builtin_prior("nuclei"), [blob(seed, 0.05) for seed in range(5)]
    values = describe(rings, prior.nodes)
    energies = prior.energies(rings)
    assert energies.keys() == {*prior.potentials, "whole_shape"}
    for name, potential in prior.potentials.items():
        np.testing.assert_allclose(energies[name], potential(values[name]).sum(1), atol=0.3)


def test_the_way_a_polygon_is_written_does_not_matter():
    forms = [SQUARE, resample(SQUARE, 80), SQUARE[[0, 1, 2, 3, 0]], SQUARE[[0, 1, 1, 2, 3]]]
    energies = builtin_prior("generic").total_energies([*forms, SQUARE.astype(">i2")])
    np.testing.assert_allclose(energies, energies[0], atol=1e-3)


def test_a_pixel_staircase_is_smoothed_away():
    disc = [
        shapely.box(r, c, r + 1, c + 1)
        for r, c in np.ndindex(31, 31)
        if np.hypot(r - 15, c - 15) < 14
    ]
    stairs = shapely.get_coordinates(shapely.union_all(disc))
    assert describe([stairs], 48)["curvature"].std() < 0.15


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=70), st.floats(-90, 90))
def test_any_ring_has_finite_features_and_energies(points, log_scale):
    ring = np.array(points, float).reshape(-1, 2) * np.exp(log_scale)
    for prior in map(builtin_prior, ("rods", "worms")):
        assert np.isfinite(prior.energy(ring))
        assert all(np.isfinite(one).all() for one in describe([ring], prior.nodes).values())


@pytest.mark.parametrize("laps", [1, 16, 32, 64, 128])
def test_a_line_traced_back_and_forth_has_a_finite_energy(laps):
    assert np.isfinite(builtin_prior("worms").energy(np.array([[0.0, 0.0], [1.0, 2.0]] * laps)))


def test_no_rings_give_empty_results():
    assert {name: one.shape for name, one in describe([], 32).items()} == dict.fromkeys(
        FEATURES, (0, 32)
    )
    assert builtin_prior("rods").oddness([]).shape == (0,)


@pytest.mark.parametrize("ring", [np.ones((5, 3)), np.ones(4), [[0, 0], [1, np.nan]], [["a", "b"]]])
def test_what_is_no_ring_is_refused(ring):
    with pytest.raises(InputError, match="outline"):
        describe([ring], 32)


def test_a_bar_is_one_branch_along_its_middle():
    found = symmetry(BAR + 1000)
    (branch,) = found.branches
    np.testing.assert_allclose(
        branch[(branch[:, 0] > 1010) & (branch[:, 0] < 1090), 1], 1006, atol=0.1
    )
    assert np.ptp(branch[:, 0]) > 75
    assert np.median(found.lengths) == pytest.approx(12, rel=0.02)
    assert found.axis.shape == (len(branch) - 1, 2, 2)


def test_three_arms_are_three_branches_that_meet():
    tips = 50 * circle(3)
    star = shapely.MultiLineString([[(0, 0), tip] for tip in tips]).buffer(6)
    found = symmetry(shapely.get_coordinates(star))
    assert len(found.branches) == 3
    assert found.breaks.sum() == 6
    assert all(np.hypot(*line[[0, -1]].T).min() < 3 for line in found.branches)


@pytest.mark.parametrize("place", [30, 50, 71])
@pytest.mark.parametrize("side", [1, -1])
def test_a_small_bump_makes_no_branch_and_leaves_the_ribs(place, side):
    worm = shapely.LineString([(0, 0), (100, 0)]).buffer(6)
    bump = shapely.Point(place, 6).buffer(2)
    bumpy = worm.union(bump) if side > 0 else worm.difference(bump)
    found = symmetry(shapely.get_coordinates(bumpy))
    assert len(found.branches) == 1
    assert not found.breaks.any()
    np.testing.assert_allclose(found.lengths, 12, atol=2.5)


def test_ribs_never_cross():
    rings = [circle(), SQUARE, *uniform_prior(60).sample(18), *builtin_prior("generic").sample(4)]
    for ring in [*rings, *(blob(seed, 0.3) for seed in range(20))]:
        psi = symmetry(ring).psi
        low, high = np.sort([np.flatnonzero(psi >= 0), psi[psi >= 0]], axis=0)
        assert not ((low[:, None] < low) & (low < high[:, None]) & (high[:, None] < high)).any()
