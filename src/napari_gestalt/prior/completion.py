"""The prior, given some stretches of the outline.

Smooth arcs across the gaps are drawn at random and weighed by the energy of the whole shape. A
second round draws where the first found the weight.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import Curve, lengths, spaced
from napari_gestalt.prior.crossings import Sides, is_simple_state, new_sides
from napari_gestalt.prior.features import FEATURES
from napari_gestalt.prior.gaps import Gaps
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.potentials import Potential
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, ROWS, plain, update_turns

ROUNDS, DRAWS = 2, 80
"""Rounds, and closed outlines tried in each."""
SURVIVORS = 8
"""The next round is steered by about this many of them."""
GRAIN = 1.5
"""In knots. A smooth arc lacks the examples' roughness, so potentials are blurred by this much."""

# Chosen together on training nuclei and worms, with 30 % of each outline hidden.
TRUST = 0.3
"""The weight of the energy of the whole shape."""
ROUNDNESS = 1.0
"""The weight of how unusual its roundness is, which no sum over nodes can tell."""
RELUCTANCE = 10.0
"""In nats per whole outline hidden. Shorter arcs are preferred where nothing else decides."""

Likelihood = Callable[[Curve], Reals]
"""Minus the log likelihood (n,) of arcs (n, gaps, POINTS), from what else is known of them."""


def hidden_arcs(
    stretches: Sequence[Curve],
    gaps: Gaps,
    prior: Prior,
    random: np.random.Generator,
    against: Likelihood | None = None,
) -> tuple[Curve, Reals]:
    """Arcs (n, gaps, POINTS) that close the stretches, and the probability (n,) of each.

    Each gives a simple outline with the inside on the stretches' left. There may be none.
    """
    sizes = np.array([lengths(stretch)[-1] for stretch in stretches])
    counts = 2 + (2 * prior.nodes * sizes / sizes.sum()).astype(np.intp)
    seen = np.concatenate([spaced(one, n) for one, n in zip(stretches, counts, strict=True)])
    shape, sides = gaps.modes.shape[:2], new_sides(prior.nodes)
    amounts, arcs, costs = np.zeros((0, *shape)), gaps.guess[None][:0], np.zeros(0)
    proposals, logs = [(np.zeros(shape), np.tile(np.eye(shape[1]), (shape[0], 1, 1)))], costs
    for done in range(ROUNDS):
        if done:
            proposals.append(_steered(amounts, logs) if len(logs) else proposals[0])
        mean, root = proposals[-1]
        noise = random.standard_normal((shape[0], DRAWS // 2, shape[1]))
        drawn = mean + (np.hstack([noise, -noise]) @ root.mT).transpose(1, 0, 2)
        tried = np.ascontiguousarray(gaps.arcs(drawn))
        states, simple, roundness, length = _closed(seen, counts, tried, prior.nodes, sides)
        drawn, tried = drawn[simple], tried[simple]
        surprise = (np.log(roundness[simple] / prior.roundness) / prior.roundness_spread) ** 2
        cost = TRUST * _coarse(prior).state_energies(states[simple]).sum(axis=0)
        cost += ROUNDNESS * 2 * np.log1p(surprise / 4) - RELUCTANCE * sizes.sum() / length[simple]
        cost += (drawn**2).sum(axis=(1, 2)) / 2 + (against(tried) if against else 0)
        amounts, arcs = np.concatenate([amounts, drawn]), np.concatenate([arcs, tried])
        costs = np.concatenate([costs, cost])
        logs = -costs - np.logaddexp.reduce([_log_density(amounts, *one) for one in proposals])
    weights = np.exp(logs - logs.max(initial=-np.inf))
    return arcs, weights / weights.sum()


def _steered(amounts: Reals, logs: Reals) -> tuple[Reals, Reals]:
    """For each gap, the mean and the root of the covariance of the amounts that weigh most."""
    drop = logs.max() - logs
    weights = np.exp(-drop / max(np.sort(drop)[:SURVIVORS][-1] / 1.5, 1))
    weights /= weights.sum()
    mean = np.tensordot(weights, amounts, 1)
    apart = (amounts - mean).transpose(1, 0, 2)
    return mean, np.linalg.cholesky(0.7 * (apart.mT * weights) @ apart + 0.2 * np.eye(len(mean.T)))


def _log_density(amounts: Reals, mean: Reals, root: Reals) -> Reals:
    white = np.linalg.inv(root) @ (amounts - mean).transpose(1, 2, 0)
    return np.asarray(-(white**2).sum(axis=(0, 1)) / 2 - np.log(root.diagonal(0, 1, 2)).sum())


@lru_cache(8)
def _coarse(prior: Prior) -> Prior:
    """The prior without the fine structure of its potentials, which only rough outlines feel."""

    def blurred(one: Potential) -> Potential:
        values = ndimage.gaussian_filter1d(one.values[1:-1], GRAIN, mode="nearest")
        return Potential(one.knots, np.concatenate([one.values[:1], values, one.values[-1:]]))

    potentials = {
        name: one if FEATURES[name].binary else blurred(one)
        for name, one in prior.potentials.items()
    }
    return replace(prior, potentials=potentials)


@kernel
def _closed(
    seen: Curve, counts: Indices, arcs: Curve, nodes: int, sides: Sides
) -> tuple[Reals, NDArray[np.bool_], Reals, Reals]:
    """Each closed outline's state, whether it is simple and positive, its roundness and length."""
    count, inner = len(arcs), arcs.shape[2] - 2
    states, simple = np.zeros((count, ROWS, nodes + 2)), np.zeros(count, np.bool_)
    roundness, length = np.empty(count), np.empty(count)
    ring = np.empty(len(seen) + len(counts) * inner + 1, np.complex128)
    for m in range(count):
        at = 0
        for gap in range(len(counts)):
            for k in range(counts[gap]):
                ring[at + k] = seen[at - gap * inner + k]
            at += counts[gap]
            for k in range(inner):
                ring[at + k] = arcs[m, gap, k + 1]
            at += inner
        ring[-1] = ring[0]
        polygon = spaced(spaced(ring, nodes + 1), nodes + 1)
        length[m], area = lengths(polygon)[-1], 0.0
        for i in range(nodes):
            edge = (polygon[i + 1] - polygon[i]) * (nodes / length[m])
            states[m, EDGE_ROW, i + 1], states[m, EDGE_COLUMN, i + 1] = edge.real, edge.imag
            area += ((polygon[i] - polygon[0]).conjugate() * edge).imag / (2 * nodes * length[m])
        update_turns(states[m], plain(1), nodes + 1)
        roundness[m] = 4 * np.pi * area
        simple[m] = area > 0 and is_simple_state(states[m], sides)
    return states, simple, roundness, length
