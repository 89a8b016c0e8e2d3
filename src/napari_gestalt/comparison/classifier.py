"""Telling a single shape's group.

The log ratio of two Gibbs models on the same features is a sum of potentials. So logistic
regression fits it for each pair of groups, with no sampling and no partition function.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from napari_gestalt.arrays import Floats, Indices, Mask, Reals
from napari_gestalt.comparison.objects import Design, pairs
from napari_gestalt.comparison.pixel_grid import may_be_grid
from napari_gestalt.comparison.terms import squares_by_term
from napari_gestalt.compute import Progress, parallel_map

SHARED, OWN, ANY = 4.0, 100.0, 3.0
"""The precision of the weights' Gaussian prior, in multiples of the columns' covariance within
the groups, of their own variances, and of their mean variance. So what varies much inside a group
counts for little. Weights are steps, so small ones keep a potential smooth."""
LEAST_VARIANCE = 1e-3
"""Added to that mean, for groups that hold copies of one shape."""
NEWTON_STEPS, SETTLED = 12, 0.05
"""The most steps of a fit, and the gain in nats at which it stops sooner."""
FOLDS = 5
SHARPNESS = (0.01, 4.0)
"""The range of the factor on the log odds. The lower end keeps the groups in their order."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """For each pair of groups, log odds of `(row - centre) @ weights + offset` for the second.

    The centre is halfway between the two groups' `means`.
    `sharpness` multiplies them, so that the chances come true on shapes that were held out.
    """

    means: Reals
    weights: Reals
    offsets: Reals
    sharpness: float = 1.0

    @property
    def count(self) -> int:
        """The number of groups."""
        return len(self.means)

    @property
    def centres(self) -> Reals:
        """Of each pair."""
        return np.asarray(self.means[pairs(self.count), :].mean(axis=1))

    @classmethod
    def fit(
        cls, rows: Floats, groups: Indices, widths: Sequence[int], shifts: Reals
    ) -> "Classifier":
        """Each pair uses only the terms in which its groups differ by more than the grid's."""
        count = int(groups.max()) + 1
        means = np.array([rows[groups == group].mean(axis=0) for group in range(count)])
        weights, offsets = np.zeros((len(shifts), rows.shape[1])), np.zeros(len(shifts))
        for pair, (first, second) in enumerate(pairs(count)):
            gaps = np.sqrt(squares_by_term(means[first] - means[second], widths))
            used = np.repeat(~may_be_grid(gaps, shifts[pair]), widths)
            members = np.isin(groups, (first, second))
            centre = (means[first] + means[second]) / 2
            centred = (rows[members] - centre)[:, used]
            weights[pair, used], offsets[pair] = _logistic(centred, groups[members] == second)
        return cls(means, weights, offsets)

    def scores(self, rows: Floats) -> Reals:
        """The log chances (M, groups) before calibration, up to a constant for each shape."""
        offsets = self.offsets - np.sum(self.centres * self.weights, axis=1)
        odds = rows @ self.weights.T.astype(np.float32) + offsets
        against = np.zeros((len(rows), self.count, self.count))
        first, second = np.transpose(pairs(self.count))
        against[:, first, second], against[:, second, first] = odds, -odds
        return np.asarray(-logsumexp(against, axis=2))

    def chances(self, scores: Reals) -> Reals:
        """The calibrated probabilities (M, groups), if all groups are equally common."""
        return np.asarray(softmax(self.sharpness * scores, axis=1))

    def calibrated(self, scores: Reals, groups: Indices) -> "Classifier":
        """With the sharpness that best predicts the groups from held-out scores."""
        from scipy.optimize import minimize_scalar

        counts = np.bincount(groups)[groups, None]
        # Platt's targets: a few shapes that are all told right do not prove certainty.
        targets = (np.eye(self.count)[groups] * counts + 1 / (self.count - 1)) / counts
        targets /= targets.sum(axis=1, keepdims=True) * counts

        def loss(sharpness: float) -> float:
            return float(-np.sum(targets * log_softmax(sharpness * scores, axis=1)))

        return replace(self, sharpness=float(minimize_scalar(loss, bounds=SHARPNESS).x))


def _logistic(rows: Floats, second: Mask) -> tuple[Reals, float]:
    """Weights and offset by Newton's method. Both groups count alike, however many each has."""
    from scipy.linalg import solve

    rows = np.column_stack([rows, np.ones(len(rows), np.float32)])
    precision = _precision(rows[second], rows[~second])
    counts = np.bincount(second)
    # Together they weigh as much as equal groups that tell the difference as precisely.
    shares = 2 / np.sum(1 / counts) / counts[1 * second]
    weights = np.zeros(rows.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(rows @ weights.astype(np.float32))
        slope = (shares * (chances - second)).astype(np.float32) @ rows + precision @ weights
        scaled = rows * np.sqrt(shares * chances * (1 - chances)).astype(np.float32)[:, None]
        step = solve(scaled.T @ scaled + precision, slope, assume_a="pos")
        weights -= step
        if step @ slope < 2 * SETTLED:
            break
    return weights[:-1], float(weights[-1])


def _precision(*groups: Floats) -> Reals:
    spreads = [(rows - rows.mean(axis=0)) / np.float32(np.sqrt(2 * len(rows))) for rows in groups]
    covariance = np.sum([spread.T @ spread for spread in spreads], axis=0, dtype=float)
    variances = covariance.diagonal()
    common = ANY * (variances.mean() + LEAST_VARIANCE)
    return np.asarray(SHARED * covariance + np.diag(OWN * variances + common))


def deal_folds(design: Design, rng: np.random.Generator) -> Indices:
    """Each object's fold. A unit stays whole, unless it is the only one of its group."""
    folds, dealt = np.empty(len(design.groups), np.intp), 0
    for group, count in enumerate(design.unit_counts):
        members = design.groups == group
        units = design.units[members] if count > 1 else np.arange(members.sum())
        _, units = np.unique(units, return_inverse=True)
        folds[members] = (rng.permutation(units.max() + 1)[units] + dealt) % FOLDS
        dealt += units.max() + 1
    return folds


def cross_validate(
    design: Design,
    rows: Floats,
    widths: Sequence[int],
    shifts: Reals,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Classifier, Reals]:
    """The calibrated classifier of all objects, and the scores of each while it was held out."""
    folds, scores = deal_folds(design, rng), np.empty((len(rows), len(design.names)))

    def fit_without(fold: int) -> Classifier:
        progress(fold / (FOLDS + 1), "Learning to tell the groups apart")
        held = folds == fold
        classifier = Classifier.fit(rows[~held], design.groups[~held], widths, shifts)
        scores[held] = classifier.scores(rows[held])
        return classifier

    *_, of_all = parallel_map(fit_without, [*np.unique(folds).tolist(), FOLDS])
    return of_all.calibrated(scores, design.groups), scores


def accuracy_error(design: Design, right: Reals) -> float:
    """The standard error of the balanced accuracy, from its spread among objects and units."""
    variances = []
    for group, units in enumerate(design.unit_counts):
        members = design.groups == group
        own = right[members]
        # Agresti and Coull's rate, which is not certain even where all were right.
        rate = (own.sum() + 1) / (len(own) + 2)
        misses = np.bincount(design.units[members], own - own.mean())
        among_units = misses @ misses / len(own) ** 2 * units / max(units - 1, 1)
        variances.append(max(rate * (1 - rate) / (len(own) + 2), among_units))
    return float(np.sqrt(sum(variances)) / len(variances))
