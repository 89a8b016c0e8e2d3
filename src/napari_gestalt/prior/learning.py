"""Algorithm II of Zhu (1999): feature pursuit, and a verdict on fresh samples."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points
from napari_gestalt.contours.arguments import as_list
from napari_gestalt.errors import InputError
from napari_gestalt.prior.examples import (
    FEWEST_EXAMPLES,
    choose_nodes,
    usable_rings,
    with_grain,
    with_stretched_copies,
)
from napari_gestalt.prior.features import CONTOUR_FEATURES, FEATURES, check_features
from napari_gestalt.prior.gibbs import BURN_IN, Prior
from napari_gestalt.prior.histograms import Histogram
from napari_gestalt.prior.learner import CHAINS, TAKES, Distance, Learner, Watch
from napari_gestalt.prior.moments import moments_of
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.potentials import Potential
from napari_gestalt.prior.report import Report
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.prior.state import to_polygons
from napari_gestalt.prior.strata import STRATA, choose_strata

ACCIDENTAL = {"l1": 0.08, "mahalanobis": 0.2}
"""The paper's Upsilon: pursuit ends when no feature has a larger gap."""
MATCHED = 0.08
"""The paper's rho: the L1 distance within which a histogram is matched."""
FEWEST_FOR_STRATA = 3 * STRATA
"""With fewer examples, the strata's edges would be mostly chance."""

ROUGH_SWEEPS, ROUGH_RATE, ROUGH_STEPS, ROUGH_GAP = 20, 0.7, 14, 0.5
"""After each choice: sweeps a step, the share of Newton's step, and the steps or gap to stop at."""
FINE_TIMES, FINE_RATE, FINE_STEPS, FINE_AVERAGED = 2.0, 0.4, 28, 20
"""At the end: mixing times a step, the share, the steps, and how many of the last are averaged."""
SKETCH_RATES, SKETCH_CONTOUR_STEPS = (ROUGH_RATE,) * 22 + (FINE_RATE,) * 6, 10
"""For `rough_samples`: the share of each Newton's step, and how many fit the contour alone."""
LONGEST = 4
"""Samples are drawn at most this many mixing times apart, even if the check finds chains slower."""
CHECK_TIMES = 20
"""Mixing times for which each fresh chain is watched."""
PATIENCE, FEW_PATIENCE = 2.0, 1.0
"""The longest mixing time that learning waits for, in sweeps per node. A few examples have rough
histograms anyway."""
MOST_WORK, LEAST_WORK = 7e5, 45
"""The same limit in sweeps times N (N + 20), which is about how a sweep's cost grows, and the
sweeps that a large N gets all the same."""
SHORTEST = 30
"""In sweeps. Histograms can take longer to mix than the measures that are timed."""


def learn_prior(
    outlines: Sequence[Outline | Points],
    *,
    features: Iterable[str] | None = None,
    nodes: int | None = None,
    distance: Distance = "mahalanobis",
    signed: bool = True,
    seed: int = 0,
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Prior:
    """Learn the maximum-entropy prior that has the outlines' feature histograms.

    Parameters
    ----------
    outlines
        Outlines or (n, 2) rings. Objects cut by the border, specks and coils are left out.
    features
        Names from `FEATURES`, all of which are used. By default, pursuit chooses among them
        all, and with enough examples solidity and elongation also get a potential.
    nodes
        N. By default it follows from the objects' size and complexity.
    distance
        How pursuit measures the gap between observed and sampled histograms.
    signed
        False gives the paper's symmetric curvature, where convex and concave turns count alike.
    watch
        Called with a `Snapshot` after each step.
    """
    if distance not in ACCIDENTAL:
        raise InputError(f"distance must be 'l1' or 'mahalanobis', not {distance!r}.")
    names = tuple(FEATURES) if features is None else check_features(features)
    progress(0, "Measuring the outlines")
    learner, count, examples = _learner_of(outlines, names, nodes, signed, seed, watch)
    least = ACCIDENTAL[distance] if features is None else 0
    gaps = _pursue(learner, names, distance, least, progress)
    if features is None and count >= FEWEST_FOR_STRATA:
        _stratify(learner, progress)
    patience = (FEW_PATIENCE if count < FEWEST_EXAMPLES else PATIENCE) * learner.nodes
    longest = min(patience, max(MOST_WORK / (learner.nodes * (learner.nodes + 20)), LEAST_WORK))
    sweeps = _refine(learner, longest, progress)
    samples, histograms, converged, sweeps = _check(learner, sweeps, progress)
    report = Report(count, tuple(learner.potentials), gaps, distance, histograms, converged)
    prior = Prior(
        learner.nodes,
        learner.potentials,
        learner.signed,
        learner.roundness,
        learner.roundness_spread,
        learner.roughness,
        sweeps,
        learner.strata,
        learner.chains.heights(),
        moments=moments_of(to_polygons(samples)),
        report=report,
    )
    return prior.with_examples(examples)


def rough_samples(
    outlines: Sequence[Outline | Points], n: int, seed: int = 0, progress: Progress = silent
) -> Reals:
    """Polygons (n, N, 2) with roughly the outlines' histograms, far sooner than from a prior.

    There is no pursuit and no check, and they come from the chains that learning itself runs.
    """
    learner, count, _ = _learner_of(outlines, tuple(FEATURES), None, True, seed, None)
    if count >= FEWEST_FOR_STRATA:
        learner.strata = choose_strata(learner.whole_shapes)
        learner.restart()
    for done, rate in enumerate(SKETCH_RATES):
        # Ribs mean little until the contour's own features have smoothed the shapes.
        for name in CONTOUR_FEATURES if done < SKETCH_CONTOUR_STEPS else FEATURES:
            if name not in learner.potentials:
                learner.add(name)
        report = _part(progress, done / len(SKETCH_RATES), 0, "Inventing shapes")
        learner.step(ROUGH_SWEEPS, rate, report)
    takes = -(-n // CHAINS)
    states = learner.draw(takes * ROUGH_SWEEPS, takes, _part(progress, 1, 0, "Inventing shapes"))
    return to_polygons(states[np.linspace(0, len(states), n, endpoint=False).astype(int)])


def _learner_of(
    outlines: Sequence[Outline | Points],
    names: Sequence[str],
    nodes: int | None,
    signed: bool,
    seed: int,
    watch: Watch | None,
) -> tuple[Learner, int, list[Points]]:
    """A new learner, the number of usable outlines, and those with any stretched copies."""
    outlines, seeds = as_list(outlines, "The outlines"), check_seed(seed)
    rng = np.random.default_rng(seeds.spawn(1)[0])
    rings = usable_rings(outlines, rng)
    if nodes is None:
        nodes = choose_nodes(rings, in_pixels=isinstance(outlines[0], Outline))
    examples = with_stretched_copies(rings, rng)
    polygons = with_grain(equilateral(examples, nodes), names, rng)
    return Learner(polygons, bool(signed), seeds, watch), len(rings), examples


def _part(progress: Progress, start: float, width: float, step: str) -> Progress:
    return lambda done, _: progress(start + done * width, step)


def _pursue(
    learner: Learner, names: Sequence[str], distance: Distance, least: float, progress: Progress
) -> tuple[dict[str, float], ...]:
    """Add the feature with the largest gap and fit roughly, until no gap reaches `least`."""
    history: list[dict[str, float]] = []
    left = list(names)
    while left:
        start, width = 0.3 * len(history) / len(names), 0.3 / len(names)
        report = _part(progress, start, 0, "Choosing a feature")
        gaps = learner.gaps(learner.draw(2 * ROUGH_SWEEPS, 2 * TAKES, report), left, distance)
        history.append(gaps)
        # Ribs mean little on the jagged shapes of the uniform prior (section 9.1).
        first = [] if learner.potentials else [name for name in left if name in CONTOUR_FEATURES]
        name = max(first or left, key=gaps.__getitem__)
        if gaps[name] < least:
            break
        left.remove(name)
        learner.add(name)
        _fit_roughly(learner, _part(progress, start, width, f"Learning {name}".replace("_", " ")))
    return tuple(history)


def _fit_roughly(learner: Learner, progress: Progress) -> None:
    for i in range(ROUGH_STEPS):
        report = within(progress, i / ROUGH_STEPS, (i + 1) / ROUGH_STEPS)
        if learner.step(ROUGH_SWEEPS, ROUGH_RATE, report) < ROUGH_GAP:
            break


def _stratify(learner: Learner, progress: Progress) -> None:
    learner.strata = choose_strata(learner.whole_shapes)
    learner.restart()
    report = _part(progress, 0.3, 0, "Matching whole shapes")
    learner.draw(6 * ROUGH_SWEEPS, 1, report)
    _fit_roughly(learner, report)


def _refine(learner: Learner, longest: float, progress: Progress) -> float:
    """Fit closely, on fresh chains. Returns the mixing time that it worked with, in sweeps."""
    step = "Refining the potentials"
    learner.restart()
    sweeps, probe = longest, 16.0
    while probe < 4 * min(sweeps, longest):
        probe *= 2
        sweeps = learner.mixing_time(
            learner.draw(probe, 2 * TAKES, _part(progress, 0.3, 0, step)), probe
        )
    sweeps = float(min(max(sweeps, SHORTEST), longest))
    for _ in range(ROUGH_STEPS if learner.potentials else 0):
        # Stiff shapes outlast the short steps of pursuit, and are not yet near enough to average.
        if learner.step(sweeps, ROUGH_RATE, _part(progress, 0.3, 0, step)) < 2 * ROUGH_GAP:
            break
    trail = []
    for i in range(FINE_STEPS if learner.potentials else 0):
        report = _part(progress, 0.3 + 0.45 * i / FINE_STEPS, 0.45 / FINE_STEPS, step)
        learner.step(FINE_TIMES * sweeps, FINE_RATE, report)
        trail.append(learner.potentials)
    for name, last in learner.potentials.items():
        values = np.mean([one[name].values for one in trail[-FINE_AVERAGED:]], axis=0)
        learner.potentials[name] = Potential(last.knots, values)
    return sweeps


def _check(
    learner: Learner, sweeps: float, progress: Progress
) -> tuple[Reals, dict[str, Histogram], bool, int]:
    """From fresh chains: states, their histograms, whether they match, and the mixing time."""
    step = "Checking fresh samples"
    learner.restart()
    learner.draw(BURN_IN * sweeps, 1, _part(progress, 0.75, 0.05, step))
    learner.chains.crossings[:] = 0
    states = learner.draw(CHECK_TIMES * sweeps, 4 * CHECK_TIMES, _part(progress, 0.8, 0.2, step))
    histograms = learner.histograms(states, FEATURES)
    chains = [learner.histograms(one, learner.potentials) for one in np.split(states, CHAINS)]
    converged = True
    for name in learner.potentials:
        # What L1 distance chance alone gives, from how the chains differ among themselves.
        errors = np.std([chain[name].sampled for chain in chains], axis=0) / np.sqrt(CHAINS)
        chance = min(np.sqrt(2 / np.pi) * errors.sum(), MATCHED)
        converged &= bool(histograms[name].l1 <= np.hypot(MATCHED, chance))
    mixing = learner.mixing_time(states, CHECK_TIMES * sweeps)
    return states, histograms, converged, max(round(min(mixing, LONGEST * sweeps)), SHORTEST)
