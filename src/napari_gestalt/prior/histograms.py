"""The statistics mu of Zhu (1999), section 5, and distances between them (section 8)."""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import kernel
from napari_gestalt.prior.features import FEATURES

BIN_QUANTILES = (0.06, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.94)
"""A reported histogram has a bin around each of these quantiles of the examples."""
KNOT_QUANTILES = (0.003, 0.015, *BIN_QUANTILES, 0.985, 0.997)
"""A potential has a knot in each bin, and more in the tails, where corners and tips are."""
FINEST = 1 / 60
"""The narrowest bin or gap between knots, as a share of the examples' range."""
LENT = 0.4
"""The examples' share in the covariance that scales gaps and steps."""
RIDGE = 0.02
"""Added to the variance of a knot's count, per node counted: rare knots get cautious steps."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """The share of nodes in each bin, among the examples and among samples.

    The two outer bins also hold whatever lies beyond them.
    """

    edges: Reals
    observed: Reals
    sampled: Reals

    @property
    def l1(self) -> float:
        """The L1 distance between the two, from 0 to 2."""
        return float(np.abs(self.observed - self.sampled).sum())


def _quantiles(name: str, values: Reals, levels: tuple[float, ...]) -> Reals:
    """Two or more distinct quantiles, on a grid that holds 0, where straight sides pile up."""
    low, high = np.quantile(values, [KNOT_QUANTILES[0], KNOT_QUANTILES[-1]])
    step = FINEST * max(high - low, 0.01 * FEATURES[name].limit)
    places = np.unique(np.round(np.quantile(values, levels) / step)) + 0.0
    return np.asarray(step * (places if len(places) > 1 else places + np.arange(2)))


def choose_knots(name: str, values: Reals, folded: bool) -> Reals:
    """Knots at quantiles of the examples, and one more far out on each side."""
    if FEATURES[name].binary:
        return np.array([0.0, 1.0])
    inner = _quantiles(name, values, KNOT_QUANTILES)
    margin = (inner[-1] - inner[0]) / 2
    if folded and inner[0] < margin / 10:
        return np.concatenate([[0.0], inner[1:], [inner[-1] + margin]])
    low = max(inner[0] - margin, 0.0) if folded else inner[0] - margin
    return np.concatenate([[low], inner, [inner[-1] + margin]])


def choose_edges(name: str, values: Reals) -> Reals:
    """The edges of the bins in which a feature is reported."""
    if FEATURES[name].binary:
        return np.array([-0.5, 0.5, 1.5])
    middles, outer = (_quantiles(name, values, one) for one in (BIN_QUANTILES, KNOT_QUANTILES))
    inner = (middles[1:] + middles[:-1]) / 2
    return np.concatenate([outer[:1], inner, [max(outer[-1], middles[-1])]])


def shares(values: Reals, edges: Reals) -> Reals:
    """The histogram H (M, bins) of each shape's values (M, N)."""
    counts = np.zeros((len(values), len(edges) - 1))
    _count(values, edges, counts)
    return counts / values.shape[1]


def knot_counts(values: Reals, knots: Reals) -> Reals:
    """Each shape's nodes (M, knots), shared between the knots on either side of their values.

    A shape's energy is these counts times the potential at the knots: equation (9).
    """
    counts = np.zeros((len(values), len(knots)))
    _count(values, knots, counts)
    return counts


@kernel
def _count(values: Reals, knots: Reals, counts: Reals) -> None:
    """Count into bins if `counts` has a column per bin, or onto knots if one per knot."""
    for m in range(len(values)):
        for value in values[m]:
            k = 0
            for inner in range(1, len(knots) - 1):
                k += value >= knots[inner]
            if counts.shape[1] < len(knots):
                counts[m, k] += 1
            else:
                share = (value - knots[k]) / (knots[k + 1] - knots[k])
                counts[m, k] += 1 - share
                counts[m, k + 1] += share


def newton_direction(sampled: Reals, observed: Reals) -> tuple[Reals, float]:
    """From knot counts (M, K) of samples and examples: the covariance's inverse times the gap
    between their means, and the Mahalanobis length of that gap.

    The examples lend some of their covariance. Without it, a step could open a deep well at
    shapes that no chain has visited yet.
    """
    ours, theirs = sampled.mean(axis=0), observed.mean(axis=0)
    some = observed[:: 1 + len(observed) // 1000]
    covariance = (1 - LENT) * np.cov(sampled.T) + LENT * np.cov(some.T)
    covariance += np.diag(RIDGE * (np.maximum(np.abs(ours), np.abs(theirs)) + 0.1))
    direction = np.linalg.solve(covariance, ours - theirs)
    # The halves of the samples come from different chains, so their errors cancel in a product.
    first, second = (half.mean(axis=0) - theirs for half in np.array_split(sampled, 2))
    return direction, float(np.sqrt(max(first @ np.linalg.solve(covariance, second), 0)))
