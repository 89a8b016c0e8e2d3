"""Algorithm II of Zhu (1999): feature pursuit, and a verdict on fresh samples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.prior.examples import (
    choose_nodes,
    usable_rings,
    with_grain,
    with_stretched_copies,
)
from napari_gestalt.prior.features import CONTOUR_FEATURES, FEATURES, check_features, feature_values
from napari_gestalt.prior.fitting import all_counts, newton_step, observe
from napari_gestalt.prior.gibbs import BURN_IN, Prior
from napari_gestalt.prior.histograms import newton_direction
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.potentials import Field, Potential
from napari_gestalt.prior.report import Report, Snapshot
from napari_gestalt.prior.sampler import (
    Chains,
    area_and_elongation,
    autocorrelation_time,
    check_seed,
)
from napari_gestalt.prior.state import Floats, to_polygons, to_states

Distance = Literal["l1", "mahalanobis"]
Watch = Callable[[Snapshot], None]

CHAINS = 32
TAKES = 16
"""States taken from each chain for one step."""
ACCIDENTAL = {"l1": 0.08, "mahalanobis": 0.3}
"""The paper's Upsilon: pursuit ends when no feature has a larger gap."""
MATCHED = 0.08
"""The paper's rho: the largest L1 distance at which a histogram is matched."""


class _Learner:
    """Potentials, and the persistent chains that follow them as they change."""

    def __init__(self, polygons: Floats, signed: bool, seed: np.random.SeedSequence) -> None:
        states = to_states(polygons)
        self.observed = observe(states, signed)
        areas, _ = area_and_elongation(to_polygons(states))
        self.roundness = float(np.clip(4 * np.pi * np.median(areas), 0.01, 1))
        self.nodes, self.signed, self.seed = polygons.shape[1], signed, seed
        self.potentials: dict[str, Potential] = {}
        self.watch: Watch | None = None
        self.restart()

    def restart(self) -> None:
        self.chains = Chains.fresh(CHAINS, self.nodes, self.roundness, self.seed.spawn(1)[0])

    def draw(self, sweeps: int, takes: int, progress: Progress) -> Floats:
        field = Field.of(self.potentials, self.signed)
        return np.concatenate(self.chains.run(field, sweeps, takes, progress))

    def gaps(self, states: Floats, names: Iterable[str], distance: Distance) -> dict[str, float]:
        values = feature_values(states, names, self.signed)
        if distance == "l1":
            return {name: self.observed[name].histogram(one).l1 for name, one in values.items()}
        return {
            name: newton_direction(*all_counts(values, self.observed, [name]))[1] for name in values
        }

    def add(self, name: str) -> None:
        knots = self.observed[name].knots
        self.potentials[name] = Potential(knots, np.zeros(len(knots)))

    def step(self, sweeps: int, rate: float, progress: Progress) -> tuple[Floats, float]:
        states = self.draw(sweeps, TAKES, progress)
        values = feature_values(states, self.potentials, self.signed)
        gap = newton_direction(*all_counts(values, self.observed, self.potentials))[1]
        self.potentials = newton_step(self.potentials, values, self.observed, rate)
        if self.watch:
            histograms = {name: self.observed[name].histogram(one) for name, one in values.items()}
            self.watch(Snapshot(histograms, dict(self.potentials), to_polygons(self.chains.states)))
        if DEBUG:
            print(f"{gap:.2f}", end=" ")
        return states, gap


DEBUG = False
P = dict(s=3, most=14, stop=0.8, fs=6, fn=30, rate=0.4, check=8)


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
    """Learn the maximum-entropy prior that has the outlines' feature histograms."""
    if distance not in ACCIDENTAL:
        raise InputError(f"distance must be 'l1' or 'mahalanobis', not {distance!r}.")
    left = list(FEATURES if features is None else check_features(features))
    seeds = check_seed(seed)
    rng = np.random.default_rng(seeds.spawn(1)[0])
    rings = usable_rings(outlines, rng)
    if nodes is None:
        nodes = choose_nodes(rings, in_pixels=isinstance(outlines[0], Outline))
    examples = with_stretched_copies(rings, rng)
    learner = _Learner(with_grain(equilateral(examples, nodes), rng), signed, seeds)
    learner.watch = watch

    def stage(start: float, stop: float, name: str) -> Progress:
        return within(lambda done, _: progress(done, name), start, stop)

    history = []
    states = learner.draw(2, TAKES, stage(0, 0, "Sampling uniform shapes"))
    while left:
        gaps = learner.gaps(states, left, distance)
        history.append(gaps)
        # Ribs mean little on the jagged shapes of the uniform prior (section 9.1).
        first = [] if learner.potentials else [name for name in left if name in CONTOUR_FEATURES]
        name = max(first or left, key=gaps.__getitem__)
        if DEBUG:
            print("\n", name, {k: round(v, 2) for k, v in gaps.items()})
        if features is None and gaps[name] < ACCIDENTAL[distance]:
            break
        left.remove(name)
        learner.add(name)
        for i in range(P["most"]):
            done = (len(history) - 1 + i / P["most"]) / 12
            states, gap = learner.step(P["s"], 0.7, stage(done, done, f"Learning {name}"))
            if gap < P["stop"]:
                break
    learner.draw(P["fs"], TAKES, stage(0.5, 0.5, "Refining the potentials"))
    for i in range(P["fn"] if learner.potentials else 0):
        done = 0.5 + 0.35 * i / P["fn"]
        rate = P["rate"] / max(1, (i - P["fn"] / 2) / 2)
        learner.step(P["fs"], rate, stage(done, done, "Refining the potentials"))
    learner.restart()
    learner.draw(P["check"], 4 * BURN_IN, stage(0.85, 0.9, "Checking fresh samples"))
    states = learner.draw(P["check"], 6 * TAKES, stage(0.9, 1, "Checking fresh samples"))
    slow = area_and_elongation(to_polygons(states))
    tau = max(autocorrelation_time(one.reshape(-1, CHAINS)) for one in slow)
    values = feature_values(states, signed=signed)
    histograms = {name: learner.observed[name].histogram(one) for name, one in values.items()}
    order = tuple(learner.potentials)
    converged = all(histograms[name].l1 <= MATCHED for name in order)
    report = Report(len(rings), order, tuple(history), distance, histograms, converged)
    prior = Prior(
        learner.nodes, learner.potentials, signed, learner.roundness, int(tau * P["check"])
    )
    percentiles = np.quantile(prior.total_energies(examples), np.linspace(0, 1, 101))
    return replace(prior, percentiles=percentiles, report=report)
