"""What is measured on each outline: Zhu's features at several scales, and the whole shape.

A term is one feature at one scale. An outline's histogram of it becomes a few columns, so that
any weighted sum of the columns is a piecewise-linear potential summed over the nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.contours import Points
from napari_gestalt.prior import FEATURES, Potential, describe
from napari_gestalt.prior.histograms import knot_counts
from napari_gestalt.prior.polygons import equilateral

SCALES = (6, 12, 24, 48, 96, 192)
"""The numbers of nodes N, an octave apart."""
PARTS_NODES = 24
"""A polygon with fewer nodes has no limbs to count."""
WHOLE = 1
"""Stands for N in a term of the whole shape, which has one value for each outline."""
WHOLE_NODES = 48
"""The N at which the whole shape is measured. More would count pixel steps into the perimeter."""
LOBES = (3, 4, 5)
"""Two lobes are the elongation, and more than five are left to the curvature."""
QUANTILES = (0.002, 0.02, *np.linspace(0, 1, 9)[1:-1], 0.98, 0.998)
"""Of the knots. The tails get their own, because corners and tips are there."""
DIGITS = 6
"""Knots are rounded to these decimals, below which features differ only by rounding."""
LEAST_SPREAD = 1e-3
"""Added to a column's deviation, so that a nearly constant one is not blown up."""
BATCH = 512
"""Outlines measured at a time, so that their nodes' values never fill the memory."""


class Term(NamedTuple):
    """A feature, and the number of nodes at which it is measured."""

    feature: str
    nodes: int

    @property
    def law(self) -> str:
        """Its Gestalt law, or its own name if it describes the whole shape."""
        return self.feature if self.nodes == WHOLE else FEATURES[self.feature].law


def term_values(
    rings: Sequence[Points], scales: Sequence[int] = (WHOLE, *SCALES)
) -> dict[Term, Reals]:
    """The value (M, N) of each term at each node. Place, size and rotation change none."""
    values: dict[Term, Reals] = {}
    for nodes in scales:
        found = _whole_shape(rings) if nodes == WHOLE else describe(rings, nodes)
        if nodes < PARTS_NODES:
            found.pop("breaks", None)
        values |= {Term(name, nodes): one for name, one in found.items()}
    return values


def _whole_shape(rings: Sequence[Points]) -> dict[str, Reals]:
    import shapely

    points = equilateral(rings, WHOLE_NODES)
    polygons = shapely.polygons(points)
    hulls, area = shapely.convex_hull(polygons), shapely.area(polygons)
    length = shapely.length(polygons)
    places = (points - points.mean(axis=1, keepdims=True)) @ np.array([1, 1j]) / length[:, None]
    waves = np.abs(np.fft.fft(places))
    spread, stretch = np.mean(np.abs(places) ** 2, axis=1), np.mean(places**2, axis=1)
    major, minor = np.sqrt(np.abs([spread + np.abs(stretch), spread - np.abs(stretch)])) + 1e-9
    upright = places * np.exp(-0.5j * np.angle(stretch))[:, None]
    # The distance from the centre, once the shape is squeezed to be as wide as it is long.
    radii = np.hypot(upright.real / major[:, None], upright.imag / minor[:, None])
    values = {
        "circularity": 4 * np.pi * area / length**2,
        "solidity": area / np.maximum(shapely.area(hulls), 1e-300),
        "convexity": shapely.length(hulls) / length,
        "elongation": 1 - minor / major,
        "irregularity": radii.std(axis=1) / radii.mean(axis=1),
    }
    circle = np.maximum(waves[:, 1], waves[:, -1]) + 1e-9
    values |= {f"{n} lobes": np.hypot(waves[:, 1 + n], waves[:, 1 - n]) / circle for n in LOBES}
    return {name: one[:, None] for name, one in values.items()}


@dataclass(frozen=True, eq=False)
class Basis:
    """How outlines become rows of numbers.

    Attributes
    ----------
    knots
        For each term. Between two knots lies a column: the share of the nodes above them.
    centre, scale
        Of each column. Every term has about the same variance in all.
    """

    knots: dict[Term, Reals]
    centre: Reals
    scale: Reals

    @classmethod
    def of(cls, rings: Sequence[Points]) -> "Basis":
        """The basis that suits these outlines."""
        values = term_values(rings)
        knots = {term: _knots(one) for term, one in values.items()}
        ramps = [_ramps(values[term], knots[term]) for term in knots]
        # Halfway to equal variances: the tails count, but their noise does not take over.
        spreads = [one.std(axis=0) + LEAST_SPREAD for one in ramps]
        scale = np.concatenate([np.sqrt(spread * spread.sum()) for spread in spreads])
        return cls(knots, np.hstack(ramps).mean(axis=0), scale)

    @property
    def terms(self) -> list[Term]:
        """In the order of their columns."""
        return list(self.knots)

    @property
    def widths(self) -> list[int]:
        """How many columns each term has."""
        return [len(knots) - 1 for knots in self.knots.values()]

    def measure(self, rings: Sequence[Points], progress: Progress = silent) -> tuple[Floats, Reals]:
        """The rows (M, columns), and each term's root mean square (M, terms) over the nodes."""
        rows = np.empty((len(rings), len(self.scale)), np.float32)
        levels = np.empty((len(rings), len(self.knots)))

        def fill(start: int) -> None:
            progress(start / len(rings), "Measuring the outlines")
            batch = slice(start, start + BATCH)
            values = term_values(rings[batch])
            ramps = np.hstack([_ramps(values[term], knots) for term, knots in self.knots.items()])
            rows[batch] = (ramps - self.centre) / self.scale
            levels[batch] = np.sqrt([np.mean(v**2, axis=1) for v in values.values()]).T

        parallel_map(fill, range(0, len(rings), BATCH))
        return rows, levels

    def by_term(self, row: Reals) -> dict[Term, Reals]:
        """Each term's columns of a row."""
        return dict(zip(self.knots, np.split(row, np.cumsum(self.widths)[:-1]), strict=True))

    def shares(self, row: Reals) -> dict[Term, Reals]:
        """The histograms that a row stands for: the share of the nodes at each knot."""
        above = self.by_term(row * self.scale + self.centre)
        return {term: np.maximum(-np.diff([1, *one, 0]), 0) for term, one in above.items()}

    def potential(self, term: Term, weights: Reals, centre: Reals) -> Potential:
        """A term's part of `(row - centre) @ weights`, as a function to average over the nodes."""
        steps, knots = self.by_term(weights / self.scale)[term], self.knots[term]
        heights = np.cumsum([0, *steps])
        heights -= heights @ self.shares(centre)[term]
        # It is level beyond the knots, where nothing was seen.
        return Potential(
            np.array([knots[0] - 1, *knots, knots[-1] + 1]), np.pad(heights, 1, "edge")
        )


def squares_by_term(rows: Reals, widths: Sequence[int]) -> Reals:
    """The sum of squares (..., terms) of each term's columns."""
    return np.add.reduceat(rows * rows, np.cumsum([0, *widths[:-1]]), axis=-1)


def _knots(values: Reals) -> Reals:
    knots = np.unique(np.quantile(values, QUANTILES).round(DIGITS))
    return knots if len(knots) > 1 else knots + np.arange(2)


def _ramps(values: Reals, knots: Reals) -> Reals:
    counts = knot_counts(np.clip(values, knots[0], knots[-1]), knots)
    return 1 - np.cumsum(counts[:, :-1], axis=1) / values.shape[1]
