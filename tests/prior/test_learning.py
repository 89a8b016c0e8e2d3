import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_gestalt import compute
from napari_gestalt.contours import Outline, extract_contours, to_masks
from napari_gestalt.errors import InputError
from napari_gestalt.prior import (
    BUILTIN_PRIORS,
    CONTOUR_FEATURES,
    Eta,
    Potential,
    Prior,
    builtin_prior,
    describe,
    fit_eta,
    gaussian_prior,
    learn_gaussian,
    learn_prior,
    learning,
    uniform_prior,
)
from napari_gestalt.prior.examples import MOST_EXAMPLES, choose_nodes, usable_rings
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.sampler import autocorrelation_time
from napari_gestalt.prior.state import to_states

RNG = np.random.default_rng


def ring_of(shape):
    return shapely.get_coordinates(shape.exterior)[:-1]


def disc(radius):
    return ring_of(shapely.Point(0, 0).buffer(radius))


def sausage(rng, length=40):
    angles = np.cumsum(rng.normal(0, 0.15, 6))
    spine = np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]), axis=0) * length / 5
    return ring_of(shapely.LineString(spine).buffer(rng.uniform(4, 5)))


@pytest.fixture(scope="module")
def sausages():
    masks = to_masks([Outline(1, sausage(RNG(seed)) + 50) for seed in range(80)], (120, 120))
    return [extract_contours(mask)[0].points for mask in masks]


@pytest.fixture(scope="module")
def learned(sausages):
    steps, snapshots = [], []
    prior = learn_prior(
        sausages, nodes=24, progress=lambda done, _: steps.append(done), watch=snapshots.append
    )
    return prior, steps, snapshots


def test_fresh_samples_of_a_saved_prior_match_the_examples(learned, sausages):
    prior = Prior.from_dict(json.loads(json.dumps(learned[0].to_dict(), allow_nan=False)))
    assert prior.report.converged
    assert "rib_length" in prior.features
    sampled, observed = feature_values(to_states(prior.sample(900, 7))), describe(sausages, 24)
    for name in ("curvature", "rib_length"):
        levels = [0.1, 0.5, 0.9]
        ours, theirs = np.quantile(sampled[name], levels), np.quantile(observed[name], levels)
        np.testing.assert_allclose(ours, theirs, atol=0.1 * np.ptp(theirs))
    np.testing.assert_array_equal(prior.sample(3), learned[0].sample(3))
    assert str(prior.report) == str(learned[0].report)


def test_pursuit_takes_the_largest_gap_first(learned):
    report = learned[0].report
    assert report.order[0] in CONTOUR_FEATURES
    for name, gaps in list(zip(report.order, report.gaps, strict=False))[1:]:
        assert gaps[name] == max(gaps.values())


def test_learning_shows_its_progress(learned):
    prior, steps, snapshots = learned
    assert (np.diff(steps) >= -1e-12).all()
    assert 0.9 < steps[-1] <= 1
    assert tuple(snapshots[-1].histograms) == tuple(snapshots[-1].potentials) == prior.features
    assert snapshots[-1].shapes.shape[1:] == (24, 2)


def test_oddness_ranks_against_the_examples(learned, sausages):
    assert np.median(learned[0].oddness(sausages)) == pytest.approx(0.5, abs=0.02)
    assert np.median(learned[0].irregularity(sausages)) == pytest.approx(0.5, abs=0.02)
    cross = shapely.MultiLineString([[(-20, 0), (20, 0)], [(0, -20), (0, 20)]]).buffer(4)
    assert (learned[0].oddness([disc(9), ring_of(cross)]) == 1).all()


def test_learning_finds_the_heights_of_the_strata_on_its_way(learned):
    prior = learned[0]
    assert (prior.heights - prior.find_heights(effort=2)).std() < prior.heights.std() / 3


def test_a_known_potential_is_recovered(monkeypatch):
    monkeypatch.setattr(learning, "equilateral", lambda rings, nodes: np.array(rings))
    truth = gaussian_prior(16, weight=3)
    found = learn_prior(list(truth.sample(3000)), features=["curvature"], nodes=16)
    knots, values = (one[2:-2] for one in vars(found.potentials["curvature"]).values())
    assert np.polyfit(knots, values, 2)[0] == pytest.approx(3, rel=0.1)


def test_a_fit_cut_short_does_not_claim_to_converge(monkeypatch, sausages):
    monkeypatch.setattr(learning, "ROUGH_STEPS", 1)
    monkeypatch.setattr(learning, "FINE_STEPS", 1)
    report = learn_prior(sausages, features=["curvature"], nodes=24, distance="l1").report
    assert not report.converged
    assert "did not converge" in str(report)


def test_threads_change_no_result(monkeypatch, sausages):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(compute, "thread_count", lambda threads=threads: threads)
        prior = learn_prior(sausages, features=["curvature"], nodes=8, signed=False, seed=4)
        results.append((prior.to_dict(), builtin_prior("rods").sample(20, seed=5).tolist()))
    assert results[0] == results[1]
    assert results[0][1] != builtin_prior("rods").sample(20, seed=6).tolist()


@pytest.mark.parametrize("shape", [shapely.Point(0, 0).buffer(5), shapely.box(0, 0, 12, 5)])
def test_one_exact_outline_gives_a_usable_prior(shape):
    prior = learn_prior([Outline(1, ring_of(shape))])
    samples = shapely.polygons(prior.sample(18))
    assert np.median(shapely.area(samples)) == pytest.approx(shape.area / shape.length**2, rel=0.1)


def test_exact_triangles_give_sharp_corners():
    apexes = RNG(1).uniform((0.2, 0.6), (0.8, 1), (24, 2))
    prior = learn_prior([np.array([[0, 0], [1, 0], apex]) for apex in apexes], nodes=32)
    assert np.median(describe(prior.sample(18), 32)["curvature"].max(axis=1)) > 1.5


def test_cut_objects_specks_and_coils_do_not_teach():
    good = [Outline(1, disc(10)), Outline(2, disc(11), holes=(disc(0.5),))]
    coil = Outline(3, disc(12), holes=(disc(5),))
    others = [coil, Outline(4, disc(1)), Outline(5, disc(10), cut=True)]
    assert [ring.max() for ring in usable_rings(good + others, RNG(0))] == [10, 11]
    assert len(usable_rings([coil] * 3, RNG(0))) == 3
    assert len(usable_rings(good * 25_000, RNG(0))) == MOST_EXAMPLES


def test_nodes_follow_size_and_slenderness():
    assert choose_nodes([disc(3)], in_pixels=True) == 16
    assert choose_nodes([disc(3)], in_pixels=False) == choose_nodes([disc(90)], True) == 48
    assert choose_nodes([sausage(RNG(0), 150)], in_pixels=True) > 48


@pytest.mark.parametrize(
    ("outlines", "options", "message"),
    [
        ([], {}, "no outline"),
        ([np.array([[0, 0], [1, 1]])], {}, "no outline"),
        ([Outline(1, disc(9), cut=True)], {}, "border"),
        ([disc(9)], {"features": ["colour"]}, "no feature 'colour'"),
        ([disc(9)], {"nodes": 10**6}, "nodes"),
        ([disc(9)], {"distance": "l2"}, "distance"),
        ([disc(9)], {"seed": -1}, "seed"),
    ],
)
def test_learning_refuses_with_the_cause(outlines, options, message):
    with pytest.raises(InputError, match=message):
        learn_prior(outlines, **options)


@pytest.mark.parametrize("options", [{"n": -1}, {"n": 2.5}, {"n": 10**9}, {"n": 1, "method": "x"}])
def test_sampling_refuses_bad_options(options):
    with pytest.raises(InputError):
        uniform_prior(8).sample(**options)


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 1)):
            yield from places(data[key], (*path, key))


@pytest.mark.parametrize("damage", [None, "x", [], {}, -1, 1e300, float("nan"), [[1, 2]]])
def test_a_damaged_prior_is_refused_or_still_works(damage):
    whole, refused = replace(builtin_prior("rods"), sweeps=1).to_dict(), 0
    for *path, last in list(places(whole))[1:]:
        data = parent = copy.deepcopy(whole)
        for key in path:
            parent = parent[key]
        parent[last] = damage
        try:
            prior = Prior.from_dict(data)
        except InputError:
            refused += 1
        else:
            assert np.isfinite(prior.energy(disc(5)))
            assert np.isfinite(prior.sample(1)).all()
            assert np.isfinite(prior.oddness([disc(5)])).all()
            str(prior.report)
    assert refused > 10


@pytest.mark.parametrize("name", BUILTIN_PRIORS)
def test_built_in_priors_converged(name):
    assert builtin_prior(name).report.converged


def test_a_gaussian_prior_gets_the_variance_of_its_examples(sausages):
    samples = learn_gaussian(sausages, 24).sample(300)
    variance = feature_values(to_states(samples))["curvature"].var()
    assert variance == pytest.approx(describe(sausages, 24)["curvature"].var(), rel=0.1)


def test_the_snake_charges_the_second_difference():
    potential = gaussian_prior(20, weight=2, snake=True).potentials["curvature"]
    assert potential(1.0) == pytest.approx(2 * abs(np.exp(1j) - 1) ** 2, abs=1e-3)


def test_eta_is_recovered():
    knots = np.linspace(0, 3, 15)
    found = fit_eta(Potential(knots, Eta(15, 0.6, 1.1)(knots)))
    np.testing.assert_allclose([found.a, found.b, found.gamma], [15, 0.6, 1.1], rtol=1e-3)


def test_autocorrelation_time_of_a_known_process():
    from scipy.signal import lfilter

    series = lfilter([1], [1, -0.8], RNG(0).normal(size=(5000, 16)), axis=0)
    assert autocorrelation_time(series) == pytest.approx(1.8 / 0.2, rel=0.1)
