"""The potentials lambda of equation (7), and the energy that they sum to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.features import FEATURES, RECIPE, measure, read_feature, recipe
from napari_gestalt.prior.state import plain, unsigned, update_turns
from napari_gestalt.prior.strata import HEIGHT, tabulate_strata, whole_energies

CELLS = 512
"""Kernels read a potential from this many even cells between its first and last knots."""
LOW, CELLS_PER_UNIT, TABLE = RECIPE, RECIPE + 1, RECIPE + 2


@dataclass(frozen=True, eq=False)
class Potential:
    """The energy in nats that one node pays for a feature's value.

    It is linear between the knots and keeps its slope beyond them. The paper's steps would give
    a chain no pull towards the data.
    """

    knots: Reals
    values: Reals

    def __call__(self, z: Reals | float) -> Reals:
        """The potential at each value of `z`.

        Examples
        --------
        >>> Potential(np.array([0.0, 1.0]), np.array([0.0, 2.0]))(np.array([0.25, 3.0]))
        array([0.5, 6. ])
        """
        slopes = np.diff(self.values) / np.diff(self.knots)
        below, above = np.minimum(z - self.knots[0], 0), np.maximum(z - self.knots[-1], 0)
        return np.interp(z, self.knots, self.values) + slopes[0] * below + slopes[-1] * above


@dataclass(frozen=True, eq=False)
class Field:
    """Potentials as kernels read them: a row per feature, with its recipe and its table.

    `strata` is the potential on the whole shape. `roughness` only steers the choice of moves.
    """

    terms: Reals
    contour: Reals
    region: Reals
    strata: Reals
    roughness: float

    @classmethod
    def of(
        cls, potentials: Mapping[str, Potential], signed: bool, roughness: float, strata: Reals
    ) -> "Field":
        """Tabulate potentials: all in order, then the contour and the region ones apart."""
        rows = np.array([tabulate(name, one, signed) for name, one in potentials.items()])
        rows = rows.reshape(-1, TABLE + CELLS + 1)
        region = np.array([FEATURES[name].needs_ribs for name in potentials], bool)
        return cls(rows, rows[~region], rows[region], tabulate_strata(strata), roughness)

    def with_heights(self, heights: Reals) -> "Field":
        """The field for free chains, which feel the steps between the strata."""
        return replace(self, strata=tabulate_strata(self.strata[:, :HEIGHT], heights))

    def tempered(self, beta: float) -> "Field":
        """The field whose energy is `beta` times this one's."""

        def scaled(rows: Reals, first: int) -> Reals:
            rows = rows.copy()
            rows[:, first:] *= beta
            return rows

        tables = (scaled(rows, TABLE) for rows in (self.terms, self.contour, self.region))
        terms, contour, region = tables
        roughness = self.roughness / max(beta, 1e-9)
        return Field(terms, contour, region, scaled(self.strata, HEIGHT), roughness)

    def energies(self, states: Reals) -> Reals:
        """The energy (terms, M) of states. If there are strata, the whole shape's comes last."""
        energies = np.empty((len(self.terms), len(states)))
        measure(states, FEATURES if len(self.region) else ())
        _fill_energies(states, self.terms, energies)
        if len(self.strata) == 1:
            return energies
        return np.vstack([energies, whole_energies(states, self.strata)])


def tabulate(name: str, potential: Potential, signed: bool) -> Reals:
    """One row of a `Field`."""
    low, high = potential.knots[[0, -1]]
    table = np.interp(np.linspace(low, high, CELLS + 1), potential.knots, potential.values)
    return np.concatenate([recipe(name, signed), [low, CELLS / (high - low)], table])


@fast_kernel
def energy_of(state: Reals, terms: Reals, first: int, stop: int) -> float:
    """The energy under `terms` of nodes `first` to `stop - 1`."""
    total = 0.0
    for f in range(len(terms)):
        for i in range(unsigned(first), unsigned(stop)):
            place = (read_feature(state, terms, f, i) - terms[f, LOW]) * terms[f, CELLS_PER_UNIT]
            cell = int(min(max(place, 0.0), CELLS - 1.0))
            below, above = terms[f, unsigned(TABLE + cell)], terms[f, unsigned(TABLE + cell + 1)]
            total += below + (place - cell) * (above - below)
    return total


@fast_kernel
def contour_change(state: Reals, trial: Reals, terms: Reals, first: int, stop: int) -> float:
    """The contour energy of `trial` less that of `state`, if only edges `first:stop` differ.

    It refreshes the turns of `trial`.
    """
    end = state.shape[1] - 1
    if first < 2 or stop + 2 > end:
        first, stop = 2, end - 2
    update_turns(trial, first - 1, stop + 2)
    new = energy_of(trial, terms, first - 1, stop + 2)
    return new - energy_of(state, terms, first - 1, stop + 2)


@fast_kernel
def _fill_energies(states: Reals, terms: Reals, energies: Reals) -> None:
    """The energy (F, M) of each state under each term."""
    for f in range(len(terms)):
        term = terms[f : f + 1]
        for m in range(len(states)):
            energies[f, m] = energy_of(states[m], term, plain(1), states.shape[2] - 1)
