"""A permutation test that shuffles whole units between the groups."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from napari_gestalt.arrays import Floats, Indices, Reals
from napari_gestalt.comparison.objects import Design, pairs
from napari_gestalt.comparison.pixel_grid import beyond_grid
from napari_gestalt.comparison.terms import squares_by_term
from napari_gestalt.compute import Progress, silent

HALF_WEIGHT = 10
"""In objects. A unit with this many counts half: its mean is noisier than that of a full one."""
TIE = 1e-4
"""Statistics within this share of each other are equal, but for rounding in single precision."""
ROUNDING = 1e-5
"""The gap that single precision leaves between groups of the very same shapes."""
BATCH_CELLS = 2**21
"""Shuffles times units that are held at a time."""


@dataclass(frozen=True, eq=False)
class UnitMeans:
    """What is shuffled: each unit's mean row, its weight and its group."""

    means: Floats
    weights: Reals
    groups: Indices

    @classmethod
    def of(cls, design: Design, rows: Floats | Reals) -> "UnitMeans":
        """From a row for each object."""
        from scipy.sparse import csr_array

        counts, units = np.bincount(design.units), design.units
        average = csr_array(((1 / counts[units]).astype(np.float32), (units, range(len(units)))))
        return cls(average @ rows, counts / (counts + HALF_WEIGHT), design.unit_groups)

    def between(self, first: int, second: int) -> "UnitMeans":
        """The units of two groups, which become groups 0 and 1."""
        kept = np.isin(self.groups, (first, second))
        return UnitMeans(self.means[kept], self.weights[kept], 1 * (self.groups[kept] == second))

    def centres(self) -> Reals:
        """The mean row of each group."""
        shares = (self.groups == np.arange(self.groups.max() + 1)[:, None]) * self.weights
        return np.asarray(shares @ self.means / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Test:
    """The p of all terms together, the least that it could be, and the p of each term.

    Each term's p allows for the number of terms, by Westfall and Young's largest statistic.
    """

    p_value: float
    smallest_p: float
    by_term: Reals


def permutation_test(
    units: UnitMeans,
    widths: Sequence[int],
    shifts: Reals,
    shuffles: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Test:
    """Whether the groups' mean rows differ by more than the pixel grid's `shifts` (pairs, terms).

    A term's statistic is the share of its variance among units that lies between the groups. The
    whole test sums their squares, so that one large difference counts, and so do many small ones.
    Where there are at most `shuffles` ways to deal the units, all are tried.
    """
    sizes, weights = np.bincount(units.groups).tolist(), units.weights
    centred = units.means - (weights @ units.means / weights.sum()).astype(np.float32)
    total = weights @ squares_by_term(centred, widths) + 1e-9 * weights.sum()
    observed = _between(units, widths, shifts) / total
    ways = math.prod(math.comb(sum(sizes[: i + 1]), size) for i, size in enumerate(sizes))
    exact = ways <= shuffles + 1
    deals = _every_deal(sizes) if exact else (rng.permuted(units.groups) for _ in range(shuffles))
    tried, done = ways if exact else shuffles + 1, int(not exact)
    reached, by_term = done, np.full(len(widths), done)
    weighted = (centred * weights[:, None]).astype(np.float32)
    while batch := list(islice(deals, 1 + BATCH_CELLS // max(len(weights), weighted.shape[1]))):
        progress(done / tried, "Shuffling")
        shares = _shuffled(np.array(batch), weighted, weights, widths) / total * (1 + TIE)
        reached += int(np.sum(np.sum(shares**2, axis=1) >= np.sum(observed**2)))
        by_term += np.count_nonzero(shares.max(axis=1, keepdims=True) >= observed, axis=0)
        done += len(batch)
    # Groups with equally many units can trade places, which changes no statistic.
    twins = math.prod(map(math.factorial, Counter(sizes).values()))
    smallest = max(twins / ways, 1 / tried)
    p_value = max(reached / tried, smallest)
    return Test(p_value, smallest, np.maximum(by_term / tried, smallest))


def _between(units: UnitMeans, widths: Sequence[int], shifts: Reals) -> Reals:
    """Each term's sum of squares between the groups, less what the grid explains."""
    centres, masses = units.centres(), np.bincount(units.groups, units.weights)
    first, second = np.transpose(pairs(len(centres)))
    gaps = np.sqrt(squares_by_term(centres[first] - centres[second], widths))
    squares = (gaps * (gaps > ROUNDING) * beyond_grid(gaps, shifts)) ** 2
    return np.asarray(masses[first] * masses[second] @ squares / masses.sum())


def _shuffled(deals: Indices, weighted: Floats, weights: Reals, widths: Sequence[int]) -> Reals:
    """The sum of squares (deals, terms) between the groups of each deal."""
    last = deals.max()
    squares, rest = np.zeros((len(deals), len(widths))), np.zeros((len(deals), weighted.shape[1]))
    for group in range(last + 1):
        members = (deals == group).astype(np.float32)
        sums = members @ weighted if group < last else rest
        squares += squares_by_term(sums, widths) / (members @ weights)[:, None]
        rest -= sums
    return squares


def _every_deal(sizes: Sequence[int]) -> Iterator[Indices]:
    if len(sizes) == 1:
        yield np.zeros(sizes[0], np.intp)
        return
    for others in _every_deal(sizes[:-1]):
        for places in combinations(range(sum(sizes)), sizes[-1]):
            deal = np.zeros(sum(sizes), np.intp)
            deal[list(places)] = len(sizes) - 1
            deal[deal == 0] = others
            yield deal
