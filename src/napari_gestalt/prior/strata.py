"""The potential on the whole shape: a step function of solidity and elongation.

Local laws cannot say that some worms are straight from end to end while others coil. This term
can. Its steps, the strata, each hold an equal share of the examples, and the maximum-entropy
heights give each that share of the prior. A shape outside all strata belongs to the nearest, and
also pays for its distance from it.

Within a stratum the height is a constant, so a chain that keeps to one need not know it. How often
such chains try to cross into each other's strata then tells the heights.
"""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, plain

BANDS, PARTS = 6, 3
"""Bands of solidity, each parted by elongation. All hold equal shares of the examples."""
STRATA = BANDS * PARTS
EVERYTHING = np.array([[0.0, 1.0, 0.0, 1.0]])
"""The one stratum of a plain prior. A row is the range of solidity, then that of elongation."""
OUTLIERS = 0.01
"""The share of the examples left out at each end. Chains would linger at such extremes."""
WALL = 300.0
"""In nats per unit of solidity or elongation outside the strata. It leaves a few percent of the
prior there, as there are of the examples."""
HEIGHT, SLOPE = 4, 5
"""Kernels read a stratum as a row: its two ranges, its height, and the slope of its wall."""
HEIGHT_SPREAD = 30.0
"""In nats: a weak Gaussian prior on the heights, for strata that no chain leaves or enters."""
NEWTON_STEPS = 50
NARROWEST = 5e-4
"""A chain would hardly move in a range narrower than this."""


@fast_kernel
def _is_left(hull: Reals, a: int, b: int, row: float, column: float) -> bool:
    ahead_row, ahead_column = hull[0, b] - hull[0, a], hull[1, b] - hull[1, a]
    return bool(ahead_row * (column - hull[1, a]) - ahead_column * (row - hull[0, a]) > 1e-9)


@fast_kernel
def solidity(state: Reals, hull: Reals) -> float:
    """A simple polygon's area over its convex hull's, by Melkman's double-ended queue.

    `hull` is room for (2, 2 N + 2) numbers.
    """
    nodes = state.shape[1] - 2
    row, column, area = state[EDGE_ROW, 1], state[EDGE_COLUMN, 1], 0.0
    low, high = nodes - 1, nodes + 1
    hull[0, nodes] = hull[1, nodes] = 0.0
    hull[0, low] = hull[0, high] = row
    hull[1, low] = hull[1, high] = column
    for i in range(2, nodes):
        area += row * state[EDGE_COLUMN, i] - column * state[EDGE_ROW, i]
        row, column = row + state[EDGE_ROW, i], column + state[EDGE_COLUMN, i]
        first, last = low, high
        while last > low + 1 and not _is_left(hull, last - 1, last, row, column):
            last -= 1
        while first < last - 1 and not _is_left(hull, first, first + 1, row, column):
            first += 1
        if high - low == 2 and last < high and not _is_left(hull, low, low + 1, row, column):
            first = last  # The points so far are in line, and this one extends it.
        if first > low or last < high:
            low, high = first - 1, last + 1
            hull[0, low] = hull[0, high] = row
            hull[1, low] = hull[1, high] = column
    around = 0.0
    for k in range(low, high):
        around += hull[0, k] * hull[1, k + 1] - hull[1, k] * hull[0, k + 1]
    return min(area / (around + 1e-12), 1.0)


@fast_kernel
def elongation(state: Reals) -> float:
    """The nodes' least spread in any direction over their greatest: 1 for a disc, 0 for a line."""
    nodes = state.shape[1] - 2
    row = column = r = c = rr = cc = rc = 0.0
    for i in range(nodes):
        row, column = row + state[EDGE_ROW, i + 1], column + state[EDGE_COLUMN, i + 1]
        r, c = r + row, c + column
        rr, cc, rc = rr + row * row, cc + column * column, rc + row * column
    rr, cc, rc = rr - r * r / nodes, cc - c * c / nodes, rc - r * c / nodes
    skew = np.sqrt((rr - cc) ** 2 + 4 * rc * rc)
    return float(np.sqrt(max(rr + cc - skew, 0.0) / (rr + cc + skew + 1e-12)))


@fast_kernel
def distance_outside(strata: Reals, k: int, solid: float, wide: float) -> float:
    """How far a solidity and an elongation are from stratum `k`: 0 within it."""
    outside = max(strata[k, 0] - solid, solid - strata[k, 1], 0.0)
    return float(outside + max(strata[k, 2] - wide, wide - strata[k, 3], 0.0))


@fast_kernel
def locate(state: Reals, strata: Reals, hull: Reals, home: int) -> tuple[int, float, float]:
    """A simple polygon's stratum, what it pays to the wall, and how far it is from `home`."""
    if len(strata) == 1:
        return 0, 0.0, 0.0
    solid, wide = solidity(state, hull), elongation(state)
    away = distance_outside(strata, home, solid, wide) if home >= 0 else 1.0
    if away == 0:
        return home, 0.0, 0.0
    nearest, least = 0, 3.0
    for k in range(len(strata)):
        distance = distance_outside(strata, k, solid, wide)
        if distance < least:
            nearest, least = k, distance
    return nearest, least * strata[nearest, SLOPE], away


@fast_kernel
def whole_energy(state: Reals, strata: Reals, hull: Reals) -> float:
    """The potential on the whole shape, in nats."""
    stratum, wall, _ = locate(state, strata, hull, plain(-1))
    return float(strata[stratum, HEIGHT] + wall)


@fast_kernel
def _fill_energies(states: Reals, strata: Reals, hull: Reals, energies: Reals) -> None:
    for m in range(len(states)):
        energies[m] = whole_energy(states[m], strata, hull)


def whole_energies(states: Reals, strata: Reals) -> Reals:
    """The `whole_energy` (M,) of each state."""
    energies = np.empty(len(states))
    _fill_energies(states, strata, np.empty((2, 2 * states.shape[2])), energies)
    return energies


def tabulate_strata(strata: Reals, heights: Reals | None = None) -> Reals:
    """Strata as kernels read them. Chains that each keep to one need no `heights`."""
    heights = np.zeros(len(strata)) if heights is None else heights
    return np.column_stack([strata, heights, np.full(len(strata), WALL)])


def balance(crossings: Reals) -> Reals:
    """The heights (K,) that give all strata equal shares of the prior. Their mean is 0.

    `crossings[k, l]` counts the moves from stratum k that would have been made if they had not
    ended in l, and `crossings[k, k]` all the moves tried from k. By detailed balance, the two rates
    between a pair are as the masses of the strata that they lead to. So this is the transition
    matrix method of Fitzgerald, Picard and Silver, solved as a logistic regression.
    """
    tried = np.log1p(np.diag(crossings))
    counts = crossings - np.diag(np.diag(crossings))
    pairs, heights = counts + counts.T, np.zeros(len(counts))
    for _ in range(NEWTON_STEPS):
        pull = heights - tried
        leaves = 0.5 + 0.5 * np.tanh((pull[None] - pull[:, None]) / 2)
        gradient = (pairs * leaves - counts).sum(axis=1) - heights / HEIGHT_SPREAD**2
        weights = pairs * leaves * (1 - leaves)
        step = np.linalg.solve(np.diag(weights.sum(axis=1) + HEIGHT_SPREAD**-2) - weights, gradient)
        heights += step / max(1, np.abs(step).max())
    return heights - heights.mean()


@fast_kernel
def _fill(states: Reals, hull: Reals, values: Reals) -> None:
    for m in range(len(states)):
        values[0, m], values[1, m] = solidity(states[m], hull), elongation(states[m])


def whole_shape(states: Reals) -> Reals:
    """The solidity and the elongation (2, M) of each state."""
    values = np.empty((2, len(states)))
    _fill(states, np.empty((2, 2 * states.shape[2])), values)
    return values


def _ranges(values: Reals, count: int) -> Reals:
    edges = np.quantile(values, np.clip(np.arange(count + 1) / count, OUTLIERS, 1 - OUTLIERS))
    return np.column_stack([edges[:-1], edges[1:]])


def choose_strata(observed: Reals) -> Reals:
    """Strata (K, 4) for the examples' `whole_shape`, or `EVERYTHING` if they hardly vary."""
    solid, wide = observed
    parts = [_ranges(wide[band], PARTS) for band in np.array_split(np.argsort(solid), BANDS)]
    both = np.hstack([np.repeat(_ranges(solid, BANDS), PARTS, axis=0), np.vstack(parts)])
    both[-PARTS:, 1] = 1  # Many examples are exactly convex.
    by_elongation = np.hstack([[[0, 1]] * BANDS, _ranges(wide, BANDS)])
    roomy = (one for one in (both, by_elongation) if np.diff(one)[:, ::2].min() >= NARROWEST)
    return next(roomy, EVERYTHING)
