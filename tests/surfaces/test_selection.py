from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from napari_gestalt.perceptron import ensemble, logistic
from napari_gestalt.surfaces import selection
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.training.optimiser import fit_perceptron


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6))
def test_selection_matches_trying_every_subset(seed):
    random = np.random.default_rng(seed)
    claims, energies = random.random((9, 6)) < 0.3, random.normal(-0.5, 1, 9)
    subsets = np.array(list(product([0, 1], repeat=9)))
    best = (subsets @ energies)[(subsets @ claims <= 1).all(axis=1)].min()
    chosen = selection.select(energies, sparse.csr_array(claims))
    assert (claims[chosen].sum(axis=0) <= 1).all()
    assert np.isclose(energies[chosen].sum(), best, atol=1e-3)


def test_a_chain_longer_than_the_window_is_still_solved(monkeypatch):
    random, count = np.random.default_rng(0), 600
    order = random.permutation(count)
    claims = sparse.eye_array(count, count + 1) + sparse.eye_array(count, count + 1, k=1)
    claims, energies = claims.tocsr()[order], -random.random(count)
    exact = selection.select(energies, claims)
    monkeypatch.setattr(selection, "WINDOW", 90)
    monkeypatch.setattr(selection, "SETTLED", 60)
    assert np.array_equal(selection.select(energies, claims), exact)


def test_a_weighted_energy_is_the_sum_of_its_terms():
    energy = Energy.weighted({"entropy": 2, "shape": -1}, 0.5)
    assert energy({"shape": np.array([1, 0]), "entropy": np.array([3, 1])}).tolist() == [5.5, 2.5]


def test_a_perceptron_learns_a_ring_and_an_ensemble_is_the_mean():
    values = np.random.default_rng(0).normal(5, 3, (4000, 2)).astype(np.float32)
    inside = np.hypot(*(values - 5).T) < 3
    targets = inside.astype(np.float32)[:, None]
    nets = [fit_perceptron(values, targets, (16, 8), 600, seed) for seed in (0, 1)]
    together = ensemble(nets)(values.T)
    assert np.mean((logistic(together[0]) > 0.5) == inside) > 0.95
    assert np.allclose(together, (nets[0](values.T) + nets[1](values.T)) / 2, atol=1e-3)
