"""Strata: a step potential on the whole shape, with no need to learn its heights.

Local laws cannot say that some worms are straight from end to end while others coil. A potential
on solidity and elongation can. Its maximum-entropy form gives each stratum the share that it has
among the examples, and leaves the prior within a stratum as it was. So each chain keeps to one.
"""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW

BANDS, PARTS = 6, 3
"""Bands of solidity, each parted by elongation. All hold equal shares of the examples."""
STRATA = BANDS * PARTS
EVERYTHING = np.array([[0.0, 1.0, 0.0, 1.0]])
"""The one stratum of a plain prior. A row is the range of solidity, then that of elongation."""
OUTLIERS = 0.01
"""The share of the examples left out at each end. Chains would linger at such extremes."""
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
def distance_outside(state: Reals, stratum: Reals, hull: Reals) -> float:
    """How far a simple polygon is from a stratum: 0 within it."""
    if stratum[1] - stratum[0] + stratum[3] - stratum[2] == 2:
        return 0.0
    solid, wide = solidity(state, hull), elongation(state)
    outside = max(stratum[0] - solid, solid - stratum[1], 0.0)
    return float(outside + max(stratum[2] - wide, wide - stratum[3], 0.0))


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
    """Strata (STRATA, 4) for the examples' `whole_shape`, or `EVERYTHING` if they hardly vary."""
    solid, wide = observed
    parts = [_ranges(wide[band], PARTS) for band in np.array_split(np.argsort(solid), BANDS)]
    both = np.hstack([np.repeat(_ranges(solid, BANDS), PARTS, axis=0), np.vstack(parts)])
    both[-PARTS:, 1] = 1  # Many examples are exactly convex.
    by_elongation = np.repeat(np.hstack([[[0, 1]] * BANDS, _ranges(wide, BANDS)]), PARTS, axis=0)
    roomy = (one for one in (both, by_elongation) if np.diff(one)[:, ::2].min() >= NARROWEST)
    return next(roomy, EVERYTHING)
