"""The prior, given a part of the outline.

For each guess at the hidden length, a chain samples the hidden nodes while the seen ones stay.
Lengths are weighed by `_cost`, and the guesses close in over a few rounds.
"""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, within
from napari_gestalt.errors import InputError
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.gaps import Gap, Places, along, headings_of
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.sampler import Chains, area_and_elongation

ROUNDS, LENGTHS, TAKES = 3, 24, 24
"""Rounds, lengths tried in each, and states taken from each chain."""
SWEEPS = 60
"""For each chain: the first third settles it."""
LONGEST = 3
"""The hidden part is at most about this many times as long as the seen part."""
POINTS = 64
"""On each arc that is returned."""
NO_WAY = "No outline was found that closes this path without crossing it."

# Chosen together on training nuclei and worms, with 15 % to 60 % of each outline hidden.
TRUST = 0.4
"""The weight of the hidden nodes' energy above the usual. Chains are short, so it is noisy."""
FREEDOM = 2.3
"""A slack arc can lie in more ways than a taut one: as its slack to this power."""
RELUCTANCE = 40
"""In nats per whole outline hidden. Shorter arcs are preferred where nothing else decides."""


@dataclass(frozen=True, eq=False)
class _Trial:
    """One hidden length, given as its `slack`: sqrt(length^2 - chord^2)."""

    backwards: bool
    slack: float
    cost: float
    arcs: Places


def hidden_arcs(
    path: Places, prior: Prior, seed: np.random.SeedSequence, progress: Progress
) -> tuple[Places, Reals]:
    """Arcs (M, POINTS) from a path's end to its start, and the probability (M,) of each."""
    length = np.abs(np.diff(path)).sum()
    grid = LONGEST * length * np.linspace(0.15, 1, LENGTHS) ** 3
    # Either side of the path may be the inside.
    guesses = [(backwards, slack) for backwards in (False, True) for slack in grid]
    typical = prior.percentiles
    usual = (prior.total_energies(prior.sample(18)) if typical is None else typical).mean()
    trials: list[_Trial] = []
    for done in range(ROUNDS):
        report = within(progress, done / ROUNDS, (done + 1) / ROUNDS)
        trials += _try(path, guesses, trials, prior, usual, seed.spawn(1)[0], report)
        if not trials:
            raise InputError(NO_WAY)
        backwards = min(trials, key=lambda trial: trial.cost).backwards
        trials = sorted((t for t in trials if t.backwards == backwards), key=lambda t: t.slack)
        slacks = np.array([trial.slack for trial in trials])
        edges = np.concatenate(
            [[slacks[0] / 2], (slacks[1:] + slacks[:-1]) / 2, [1.1 * slacks[-1]]]
        )
        costs = np.array([trial.cost for trial in trials])
        weights = np.exp(costs.min() - costs) * np.diff(edges)
        wider = np.concatenate([[0], np.cumsum(np.sqrt(weights * np.diff(edges)))])
        levels = (np.arange(LENGTHS) + 0.5) / LENGTHS * wider[-1]
        guesses = [(backwards, slack) for slack in np.interp(levels, wider, edges)]
    likely = np.flatnonzero(weights > 1e-3 * weights.max())
    shares = np.linspace(0, 1, POINTS)
    arcs = np.array([along(arc, shares) for i in likely for arc in trials[i].arcs])
    weights = np.repeat(weights[likely], len(arcs) // len(likely))
    return arcs[:, ::-1] if backwards else arcs, weights / weights.sum()


def _try(
    path: Places,
    guesses: list[tuple[bool, float]],
    earlier: list[_Trial],
    prior: Prior,
    usual: float,
    seed: np.random.SeedSequence,
    progress: Progress,
) -> list[_Trial]:
    """Run a chain for each guess that has a simple start."""
    rng = np.random.default_rng(seed)
    best = sorted(earlier, key=lambda trial: trial.cost)[:8]
    like = [headings_of(np.diff(trial.arcs[-1])) for trial in best]
    started = []
    for backwards, slack in guesses:
        progress(0, "Completing")
        length = np.hypot(abs(path[-1] - path[0]), slack)
        gap = Gap.of(path[::-1].copy() if backwards else path, length, prior.nodes)
        if (state := gap.start(prior, rng, like)) is not None:
            started.append((backwards, slack, gap, state))
    if not started:
        return []
    fixed = [len(gap.seen) for _, _, gap, _ in started]
    chains = Chains(np.array([state for *_, state in started]), seed, fixed=fixed)
    taken = chains.run(prior.tables, SWEEPS / TAKES, TAKES, progress)[TAKES // 3 :]
    trials = []
    for i, (backwards, slack, gap, _) in enumerate(started):
        states = np.ascontiguousarray(taken[:, i])
        cost = _cost(states, gap.hidden, slack, prior, usual)
        trials.append(_Trial(backwards, slack, cost, gap.arcs(states)))
    return trials


def _cost(states: Reals, hidden: int, slack: float, prior: Prior, usual: float) -> float:
    """Minus the log density of a hidden length, from its chain's states and the `usual` energy."""
    touched = np.r_[0, 1, prior.nodes - hidden - 1 : prior.nodes]
    values = feature_values(states, prior.features, prior.signed)
    energies = np.zeros(prior.nodes)
    for name, potential in prior.potentials.items():
        energies += potential(values[name]).mean(axis=0)
    excess = energies[touched].sum() - usual * len(touched) / prior.nodes
    roundness = max(4 * np.pi * area_and_elongation(states)[0].mean(), 1e-3)
    surprise = (np.log(roundness / prior.roundness) / prior.roundness_spread) ** 2 / 2
    share = hidden / prior.nodes
    return float(TRUST * excess + surprise - FREEDOM * np.log(slack) + RELUCTANCE * share)
