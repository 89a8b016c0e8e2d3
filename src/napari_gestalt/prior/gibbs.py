"""The Gibbs distribution on shapes: equation (12) of Zhu (1999)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points
from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.prior.features import measure
from napari_gestalt.prior.lattice import LatticeChains
from napari_gestalt.prior.polygons import Rings, equilateral
from napari_gestalt.prior.potentials import Field, Potential, fill_energies
from napari_gestalt.prior.report import Report
from napari_gestalt.prior.sampler import Chains, check_seed
from napari_gestalt.prior.state import to_polygons, to_states
from napari_gestalt.prior.storage import decode, encode
from napari_gestalt.prior.strata import EVERYTHING, STRATA

CHAINS = STRATA
"""Fixed, so that a seed gives the same samples on any machine."""
BURN_IN = 5
"""Sweeps before a chain's first sample, in units of the sweeps between samples."""
LATTICE_SWEEPS = 10_000
MOST_SAMPLES, MOST_SWEEPS = 100_000, 1e9
BATCH = 2048
"""Rings scored at a time, so that memory does not grow with their number."""


@dataclass(frozen=True, eq=False)
class Prior:
    """A probability exp(-energy) / Z on simple polygons with `nodes` equal sides.

    Attributes
    ----------
    potentials
        A potential for each feature. With none, the prior is uniform.
    signed
        Whether convex and concave turns differ. In the paper they do not.
    roundness, roundness_spread
        The examples' median 4 pi area / perimeter^2, at which chains start, and the deviation
        of its logarithm.
    roughness
        The examples' median curvature gradient, to which the moves are suited.
    sweeps
        Sweeps of N moves between independent samples.
    strata
        Ranges of solidity and elongation that get equal shares of the samples. See `strata`.
    percentiles
        Evenly spaced quantiles of the examples' energies, if it was learned.
    report
        How it was learned, if it was.
    """

    nodes: int
    potentials: Mapping[str, Potential] = field(repr=False)
    signed: bool = True
    roundness: float = 0.5
    roundness_spread: float = 1.0
    roughness: float = 0.2
    sweeps: int = 20
    strata: Reals = field(default_factory=EVERYTHING.copy, repr=False)
    percentiles: Reals | None = field(default=None, repr=False)
    report: Report | None = field(default=None, repr=False)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of its features, in the order chosen."""
        return tuple(self.potentials)

    @cached_property
    def tables(self) -> Field:
        """The potentials as the samplers read them."""
        return Field.of(self.potentials, self.signed, self.roughness)

    def state_energies(self, states: Reals) -> Reals:
        """The energy (features, M) of polygons that are already in the prior's shape space."""
        energies = np.empty((len(self.potentials), len(states)))
        measure(states, self.features)
        fill_energies(states, self.tables.terms, energies)
        return energies

    def energies(self, rings: Rings) -> dict[str, Reals]:
        """The energy (M,) of each ring under each feature's potential, in nats."""
        energies = np.empty((len(self.potentials), len(rings)))
        for start in range(0, len(rings), BATCH):
            states = to_states(equilateral(rings[start : start + BATCH], self.nodes))
            energies[:, start : start + BATCH] = self.state_energies(states)
        return dict(zip(self.features, energies, strict=True))

    def total_energies(self, rings: Rings) -> Reals:
        """The energy (M,) of each ring."""
        return sum(self.energies(rings).values(), np.zeros(len(rings)))

    def energy(self, ring: Outline | Points) -> float:
        """The energy of one ring. Place, size, rotation, mirroring and start do not change it."""
        return float(self.total_energies([ring])[0])

    def oddness(self, rings: Rings) -> Reals:
        """The share (M,) of the examples, from 0 to 1, whose energy is lower than each ring's."""
        if self.percentiles is None:
            raise InputError("This prior was not learned from examples, so nothing is odd to it.")
        levels = np.linspace(0, 1, len(self.percentiles))
        return np.asarray(np.interp(self.total_energies(rings), self.percentiles, levels))

    def sample(
        self,
        n: int,
        seed: int = 0,
        method: Literal["collective", "lattice"] = "collective",
        *,
        sweeps: int | None = None,
        progress: Progress = silent,
    ) -> Reals:
        """Draw `n` simple polygons (n, nodes, 2), centred and of unit perimeter.

        `method="lattice"` is the paper's Algorithm I, which ignores the strata and needs millions
        of sweeps to forget its start. `sweeps` is the number between samples: by default the
        prior's own, or the paper's 10,000 on the lattice.
        """
        n = whole_number(n, "The number of samples", 0, MOST_SAMPLES)
        if method not in ("collective", "lattice"):
            raise InputError(f"method must be 'collective' or 'lattice', not {method!r}.")
        if sweeps is not None:
            real_number(sweeps, "sweeps", 1, MOST_SWEEPS)
        if not n:
            return np.empty((0, self.nodes, 2))
        count, seeds = min(n, CHAINS), check_seed(seed)
        takes = -(-n // count)
        chains = Chains.fresh(count, self.nodes, self.roundness, seeds, self.strata)
        if method == "lattice":
            chains = LatticeChains(chains.states, seeds)
            sweeps = settling = sweeps or LATTICE_SWEEPS
        else:
            sweeps, settling = sweeps or self.sweeps, self.sweeps
        ready = BURN_IN / (BURN_IN + takes)
        chains.run(self.tables, BURN_IN * settling, 1, within(progress, 0, ready))
        states = chains.run(self.tables, sweeps, takes, within(progress, ready, 1))
        return to_polygons(np.concatenate(states)[:n])

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, lists and text, for JSON."""
        return encode(vars(self))

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Prior":
        """The prior that `to_dict` described. Damaged data raises `InputError`."""
        return Prior(**decode(data))
