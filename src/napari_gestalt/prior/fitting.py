"""Maximum likelihood for the potentials: equation (11), with Newton's steps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.prior.features import FEATURES, feature_values, recipe
from napari_gestalt.prior.histograms import (
    Histogram,
    choose_edges,
    choose_knots,
    knot_counts,
    newton_direction,
    shares,
)
from napari_gestalt.prior.potentials import Potential

TRUST = 3.5
"""The most that one step may move the model, in deviations of a sample's energy."""
WALLS = {"curvature": 3.0, "curvature_gradient": 3.0, "rib_length": 0.5}
"""The least rise of a potential beyond the examples, in nats. On flat tails, a sample could get a
slit for the price of one node, or drift off to be a worm or a disc."""
LARGEST_STEP = 2.0
"""The most that one step may move a potential at one knot, in nats."""


@dataclass(frozen=True, eq=False)
class Statistic:
    """What the examples say about one feature: mu_obs on the knots, and in the bins."""

    knots: Reals
    counts: Reals
    edges: Reals
    shares: Reals

    def histogram(self, sampled: Reals) -> Histogram:
        """The examples beside the values (M, N) of some samples."""
        return Histogram(self.edges, self.shares, shares(sampled, self.edges).mean(axis=0))


def observe(states: Reals, signed: bool) -> dict[str, Statistic]:
    """The statistic of every feature among the examples."""
    statistics = {}
    for name, values in feature_values(states, signed=signed).items():
        knots = choose_knots(name, values, folded=bool(recipe(name, signed)[-1]))
        edges = choose_edges(name, values)
        counts = knot_counts(values, knots)
        statistics[name] = Statistic(knots, counts, edges, shares(values, edges).mean(axis=0))
    return statistics


def all_counts(
    values: Mapping[str, Reals], observed: Mapping[str, Statistic], names: Iterable[str]
) -> tuple[Reals, Reals]:
    """The samples' knot counts (M, K) of several features, and the examples'."""
    pairs = [(knot_counts(values[n], observed[n].knots), observed[n].counts) for n in names]
    return np.hstack([pair[0] for pair in pairs]), np.hstack([pair[1] for pair in pairs])


def newton_step(
    potentials: Mapping[str, Potential],
    values: Mapping[str, Reals],
    observed: Mapping[str, Statistic],
    rate: float,
) -> tuple[dict[str, Potential], float]:
    """Potentials that bring the samples, whose features are `values`, nearer to the examples.

    The gradient of the likelihood is mu_syn - mu_obs, and its curvature is their covariance.
    Also returns the Mahalanobis gap before the step.
    """
    step, gap = newton_direction(*all_counts(values, observed, potentials))
    step *= rate / max(1, rate * gap / TRUST, rate * np.abs(step).max() / LARGEST_STEP)
    nodes = next(iter(values.values())).shape[1]
    ends = np.cumsum([len(potential.knots) for potential in potentials.values()])
    return {
        name: _with_tails(name, potential.knots, potential.values + change, 2 * np.pi / nodes)
        for (name, potential), change in zip(potentials.items(), np.split(step, ends), strict=False)
    }, gap


def _with_tails(name: str, knots: Reals, values: Reals, mean: float) -> Potential:
    """A potential whose least value is 0, and that never falls away beyond the examples."""
    if name == "curvature" and knots[0] != 0:
        values = _levelled(knots, values, mean)
    if not FEATURES[name].binary:
        rise = WALLS.get(name, 0)
        values[-1] = max(values[-1], values[-2] + rise)
        if knots[0] != 0 or name == "rib_length":
            values[0] = max(values[0], values[1] + rise)
    return Potential(knots, values - values.min())


def _levelled(knots: Reals, values: Reals, mean: float) -> Reals:
    """Tilt the curvature potential until exp(-lambda) alone has the mean turn of the examples.

    Turns always sum to 2 pi, so a tilt leaves the prior as it is. This one lets the potential be
    read as the cost of a single corner.
    """
    turns = np.linspace(knots[0], knots[-1], 400)
    tilts = np.linspace(-1, 1, 81)[:, None] ** 3 * 10 / np.ptp(knots)
    energies = np.interp(turns, knots, values) + tilts * turns
    weights = np.exp(energies.min(axis=1, keepdims=True) - energies)
    means = weights @ turns / weights.sum(axis=1)
    return np.asarray(values + np.interp(-mean, -means, tilts[:, 0]) * knots)
