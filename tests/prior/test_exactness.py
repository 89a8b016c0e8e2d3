"""The proofs that the sampler draws from exp(-energy), each against an independent answer."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import shapely
from scipy import special

from napari_gestalt.prior import (
    FEATURES,
    Potential,
    Prior,
    builtin_prior,
    gaussian_prior,
    uniform_prior,
)
from napari_gestalt.prior.chain import DRAWS, FLIPS, FOUR_BARS, propose, run_chain
from napari_gestalt.prior.crossings import is_simple_state, new_sides
from napari_gestalt.prior.features import feature_values, measure
from napari_gestalt.prior.histograms import shares
from napari_gestalt.prior.lattice import FIREWALL, SIDE, SLACK, LatticeChains
from napari_gestalt.prior.potentials import energy_of
from napari_gestalt.prior.ribs import new_discs, update_ribs
from napari_gestalt.prior.sampler import Chains, area_and_elongation, stadium
from napari_gestalt.prior.state import copy_state, to_states, update_turns
from napari_gestalt.prior.strata import WALL, whole_energies, whole_energy, whole_shape

MOVES = {"flip": (0, FLIPS), "four-bar": (FLIPS, FLIPS + FOUR_BARS), "bend": (FLIPS + FOUR_BARS, 1)}
SEED = np.random.SeedSequence
OCTAGONS = Prior(
    8,
    {
        name: Potential(np.array(knots), np.array(values, float))
        for name, knots, values in [
            ("curvature", [-3, 0.5, 3], [2, 0, 1]),
            ("curvature_gradient", [0.0, 1, 6], [0, 0.5, 1]),
            ("rib_length", [0, 0.15, 0.5], [1, 0, 1]),
            ("rib_gradient", [0, 0.1], [0, 1]),
            ("rib_second_derivative", [-0.2, 0, 0.2], [1, 0, 0.5]),
            ("breaks", [0.0, 1], [0, 0.5]),
        ]
    },
    strata=np.array([[0.5, 0.8, 0.2, 0.9], [0.8, 1, 0.2, 0.55], [0.8, 1, 0.55, 0.9]]),
    heights=np.array([0.7, -0.9, 0.2]),
)


def draws_of(move, count):
    draws = np.random.default_rng(0).random((count, DRAWS))
    draws[:, 0] = np.interp(draws[:, 0], (0, 1), MOVES.get(move, (0, 1)))
    return draws


def summary(states):
    """Area, elongation and each term of the energy, per state."""
    states = np.ascontiguousarray(states)
    return np.vstack([*area_and_elongation(states), OCTAGONS.state_energies(states)])


def mean_and_error(values, weights=None):
    """From 40 consecutive batches, so that correlated values give an honest error."""
    weights = np.ones(values.shape[-1]) if weights is None else weights
    parts = np.array_split(np.arange(len(weights)), 40)
    means = np.array([np.average(values[..., i], -1, weights[i]) for i in parts])
    return np.average(values, -1, weights), means.std(axis=0) / np.sqrt(40)


def assert_agree(ours, theirs):
    assert (abs(ours[0] - theirs[0]) <= 4 * np.hypot(ours[1], theirs[1]) + 1e-9).all()


@pytest.fixture(scope="module")
def collective():
    taken = Chains.fresh(4, 8, 0.7, SEED(0)).run(OCTAGONS.tables, 8, 8000)[50:]
    return mean_and_error(summary(np.concatenate(taken)))


@pytest.mark.parametrize("name", [*FEATURES, "whole_shape"])
@pytest.mark.parametrize("move", [*MOVES, "lattice"])
def test_the_energy_that_moves_add_up_is_the_full_energy(move, name):
    if name in FEATURES:
        prior = Prior(30, {name: OCTAGONS.potentials[name]})
    else:
        prior = replace(OCTAGONS, nodes=30, potentials={})
    field, states = prior.tables, to_states(uniform_prior(30).sample(6))
    chains = (LatticeChains if move == "lattice" else Chains)(states, SEED(0))
    before, gained = prior.state_energies(chains.states)[0], []
    for i, state in enumerate(chains.states):
        if move == "lattice":
            gained += chains.advance(i, field, [0, 6000])
        else:
            room = new_discs(30), new_sides(30), draws_of(move, 600)
            free = field.strata, -1, np.zeros(3)
            gained.append(run_chain(state, field.contour, field.region, *room, 0, *free))
    change = prior.state_energies(chains.states)[0] - before
    assert abs(change).max() > 0.01
    # Ribs are found in single precision.
    np.testing.assert_allclose(gained, change, atol=0.02 if len(field.region) else 1e-6)


@numba.njit
def free_walk(state, terms, draws, use_factor):
    """The mean of cos 2(theta_i - theta_j) over pairs of edges, after each move."""
    trial, twist, series = state.copy(), np.empty((4, 10)), np.empty(len(draws))
    for step in range(len(draws)):
        copy_state(state, trial)
        factor, _ = propose(state, trial, twist, terms, draws[step], np.int64(1))
        if factor > 0 and (draws[step, 6] < factor or not use_factor):
            copy_state(trial, state)
        total = 0j
        for i in range(1, 9):
            total += complex(state[0, i], state[1, i]) ** 2
        series[step] = (abs(total) ** 2 - 8) / 56
    return series


@pytest.mark.parametrize("move", ["four-bar", "bend", "all"])
def test_free_octagons_match_their_closed_form(move):
    r = np.linspace(0, 400, 400_001)
    exact = (special.jv(2, r) ** 2 * special.j0(r) ** 6) @ r / (special.j0(r) ** 8 @ r)
    assert exact == pytest.approx(0.0223, abs=1e-4)
    start = to_states(uniform_prior(8).sample(1))
    measure(start, [])
    terms, draws = uniform_prior(8).tables.contour, draws_of(move, 1_200_000)
    mean, error = mean_and_error(free_walk(start[0].copy(), terms, draws, True))
    assert error < 0.0015
    assert abs(mean - exact) < 4 * error
    if move == "four-bar":
        assert abs(free_walk(start[0].copy(), terms, draws, False).mean() - exact) > 6 * error


@pytest.fixture(scope="module")
def direct():
    """Simple octagons drawn without a chain, their weights under the uniform model, and the share
    of all closed octagons that they are."""
    rng = np.random.default_rng(0)
    swerves = rng.vonmises(0, 1, (400_000, 6))
    edges = np.exp(1j * np.cumsum(np.pi / 4 + swerves, axis=1))
    closes = abs(edges.sum(axis=1)) < 2
    edges, density = edges[closes], np.exp(np.cos(swerves[closes, 1:]).sum(axis=1))
    chord = -edges.sum(axis=1)
    across = 1j * chord * np.sqrt(1 / abs(chord) ** 2 - 0.25) * rng.choice([-1, 1], len(chord))
    edges = np.column_stack([edges, chord / 2 + across, chord / 2 - across])
    points = np.stack([edges.real, edges.imag], axis=-1).cumsum(axis=1)
    rings = shapely.linearrings(points)
    keep = shapely.is_simple(rings) & shapely.is_ccw(rings)
    weights = 1 / (density * abs((edges[:, -1] * edges[:, -2].conj()).imag))
    return to_states(points[keep]), weights[keep], weights[keep].sum() / weights.sum()


def test_the_chain_agrees_with_direct_importance_sampling(collective, direct):
    states, weights, _ = direct
    values = summary(states)
    assert_agree(collective, mean_and_error(values, np.exp(-values[2:].sum(axis=0)) * weights))
    with pytest.raises(AssertionError):
        local = np.exp(-values[2:-1].sum(axis=0))
        assert_agree(collective, mean_and_error(values, local * weights))


def test_chains_that_keep_to_strata_sample_the_energy_with_the_heights_that_they_find(direct):
    states, weights, _ = direct
    prior = replace(OCTAGONS, heights=None, sweeps=8)
    prior = replace(prior, heights=prior.find_heights(effort=10))
    weights = weights * np.exp(-prior.state_energies(states).sum(axis=0))
    # A stratum's shapes can be told by their height, if the wall is taken away.
    steps = prior.tables.strata * [1, 1, 1, 1, 1, 0]
    masses = [weights @ (whole_energies(states, steps) == one) for one in prior.heights]
    np.testing.assert_allclose(masses / weights.sum(), 1 / 3, atol=0.045)
    assert np.ptp(prior.heights) > 0.5
    sampled = mean_and_error(summary(to_states(prior.sample(7200))))
    assert_agree(sampled, mean_and_error(summary(states), weights))


def test_the_whole_shape_pays_its_stratums_height_and_its_distance_outside():
    bar = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [3, 1], [2, 1], [1, 1], [0, 1]], float)
    square = np.array([[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]], float)
    energies = OCTAGONS.state_energies(to_states(np.array([bar, square])))[-1]
    np.testing.assert_allclose(energies, [-0.9, 0.2 + WALL * 0.1], atol=1e-6)


def test_annealing_agrees_with_direct_importance_sampling(direct):
    states, weights, _ = direct
    mean, error = mean_and_error(np.exp(-OCTAGONS.state_energies(states).sum(axis=0)), weights)
    found = OCTAGONS.anneal(effort=0.5)
    assert found.error < 0.1
    assert abs(found.log_z - np.log(mean)) < 4 * np.hypot(found.error, error / mean)


def test_annealing_matches_the_closed_form_of_a_stiff_elastica(direct):
    """Laplace's integral over the N - 3 modes of a regular octagon, against Kluyver's volume of
    all closed ones. Only the share of those that is simple has no closed form."""
    weight, r = 20, np.linspace(0, 400, 400_001)
    stiffness = 4 * weight * np.sin(np.pi * np.arange(2, 7) / 8) ** 2
    stiff = 2 * np.pi * np.sqrt(8) * (2 / 8) * np.sqrt(np.pi / stiffness).prod()
    closed = (2 * np.pi) ** 7 * (special.j0(r) ** 8 @ r) * r[1]
    least = weight * (2 * np.pi) ** 2 / 8
    exact = np.log(stiff / (closed * direct[2])) - least
    prior = gaussian_prior(8, weight=weight)
    found = [prior.anneal(0.3, seed) for seed in range(10)]
    values, errors = np.array([[one.log_z, one.error] for one in found]).T
    assert abs(values.mean() - exact) < 4 * errors.mean() / np.sqrt(10) < 0.6
    assert 0.5 < values.std(ddof=1) / errors.mean() < 2
    angles = np.arange(8) * np.pi / 4
    regular = np.column_stack([np.cos(angles), np.sin(angles)])
    assert abs(prior.log_likelihood([regular])[0] + least + exact) < 4 * prior.partition.error
    assert uniform_prior(8).log_likelihood([regular]) == 0


@numba.njit
def crosses(state):
    r, c = np.cumsum(state[0, :-1]), np.cumsum(state[1, :-1])
    for i in range(8):
        for j in range(i + 2, 8 if i else 7):
            ar, ac, br, bc = state[0, i + 1], state[1, i + 1], state[0, j + 1], state[1, j + 1]
            dr, dc, det = r[j] - r[i], c[j] - c[i], ar * bc - ac * br + 1e-30
            if 0 <= (dr * bc - dc * br) / det <= 1 and 0 <= (dr * ac - dc * ar) / det <= 1:
                return True
    return False


@numba.njit
def single_node_walk(state, terms, strata, discs, rng, taken, every, slack):
    """The paper's chain without its lattice: sides may be off by `slack`."""
    trial, energy, one, hull = state.copy(), np.inf, np.int64(1), np.empty((2, 18))
    for step in range(len(taken) * every):
        i, valid = 1 + int(8 * rng.random()), True
        copy_state(state, trial)
        before = i - 1 if i > 1 else 8
        for axis in range(2):
            shift = 2 * slack * (2 * rng.random() - 1)
            trial[axis, before] += shift
            trial[axis, i] -= shift
        for edge in (before, i):
            valid &= abs(np.sqrt(trial[0, edge] ** 2 + trial[1, edge] ** 2) - 1) < slack
        if valid:
            update_turns(trial, one, one + 8)
            update_ribs(trial, discs)
            new = energy_of(trial, terms, one, one + 8)
            if not crosses(trial):
                new += whole_energy(trial, strata, hull)
                if rng.random() < np.exp(energy - new):
                    copy_state(trial, state)
                    energy = new
        copy_state(state, taken[step // every])


def test_the_chain_agrees_with_single_node_metropolis(collective):
    state = stadium(8, 0.7)
    taken, rng = np.empty((2000, *state.shape)), np.random.default_rng(0)
    field = OCTAGONS.tables
    single_node_walk(state, field.terms, field.strata, new_discs(8), rng, taken, 4000, 0.06)
    theirs = mean_and_error(summary(taken[20:]))
    assert_agree(collective, theirs)
    with pytest.raises(AssertionError):
        assert_agree(mean_and_error(summary(to_states(uniform_prior(8).sample(4000)))), theirs)


def test_the_crossing_test_and_solidity_agree_with_shapely():
    rng = np.random.default_rng(0)
    edges = np.exp(1j * np.cumsum(rng.normal(2 * np.pi / 21, 0.8, (2000, 21)), axis=1))
    for _ in range(200):
        edges -= edges.mean(axis=1, keepdims=True)
        edges /= abs(edges)
    points = np.stack([edges.real, edges.imag], axis=-1).cumsum(axis=1)
    states, rings = to_states(points), shapely.linearrings(points)
    measure(states, [])
    simple = shapely.is_simple(rings) & shapely.is_ccw(rings)
    assert 0.2 < simple.mean() < 0.8
    ours = np.array([is_simple_state(state, new_sides(21)) for state in states])
    assert not (ours & ~simple).any()
    assert (ours == simple).mean() > 0.998
    shapes = shapely.polygons(rings[simple])
    expected = shapely.area(shapes) / shapely.area(shapely.convex_hull(shapes))
    np.testing.assert_allclose(whole_shape(states[simple])[0], expected, atol=1e-9)


@pytest.mark.parametrize("prior", [uniform_prior(100), uniform_prior(6), builtin_prior("worms")])
def test_samples_are_simple_with_equal_sides(prior):
    samples = prior.sample(40)
    rings = shapely.linearrings(samples)
    assert (shapely.is_simple(rings) & shapely.is_ccw(rings)).all()
    sides = np.linalg.norm(samples - np.roll(samples, 1, axis=1), axis=2)
    np.testing.assert_allclose(sides, 1 / prior.nodes, rtol=1e-6)


def test_each_stratum_gets_its_share_of_the_samples():
    prior = builtin_prior("nuclei")
    steps = prior.tables.strata * [1, 1, 1, 1, 1, 0]
    heights = whole_energies(to_states(prior.sample(3 * len(steps))), steps)
    np.testing.assert_array_equal(np.sort(heights), np.repeat(np.sort(prior.heights), 3))


def test_worms_of_the_energy_alone_have_the_examples_ribs():
    """Free chains, which know of the strata only through the energy, stay worms."""
    prior = builtin_prior("worms")
    start, histogram = to_states(prior.sample(18)), prior.report.histograms["rib_length"]
    states = np.concatenate(Chains(start, SEED(0)).run(prior.tables, 30, 15)[5:])
    sampled = shares(feature_values(states)["rib_length"], histogram.edges).mean(axis=0)
    assert abs(sampled - histogram.observed).sum() < 0.2


def test_algorithm_one_keeps_to_the_lattice_and_the_firewall():
    chains = LatticeChains(np.array([stadium(24, 0.6)] * 2), SEED(0))
    states = np.concatenate(chains.run(uniform_prior(24).tables, 100, 50))
    edges = states[:, :2, 1:-1] * SIDE
    np.testing.assert_allclose(edges, edges.round(), atol=1e-9)
    assert abs(np.hypot(*edges.swapaxes(0, 1)) - SIDE).max() == pytest.approx(SLACK)
    shapes = shapely.polygons(edges.cumsum(axis=2).swapaxes(1, 2))
    assert shapely.is_valid(shapes).all()
    assert FIREWALL - 1e-6 <= shapely.minimum_clearance(shapes).min() < FIREWALL + 0.5


@pytest.mark.parametrize("prior", [uniform_prior(100), builtin_prior("worms")])
def test_samples_of_algorithm_one_are_simple(prior):
    samples = prior.sample(3, method="lattice", sweeps=100)
    assert samples.shape == (3, prior.nodes, 2)
    assert shapely.is_valid(shapely.polygons(samples)).all()
