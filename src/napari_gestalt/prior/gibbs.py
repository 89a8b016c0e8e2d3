"""The Gibbs distribution on shapes: equation (12) of Zhu (1999)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points
from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.contours.curves import Curve
from napari_gestalt.errors import InputError
from napari_gestalt.prior.annealing import Partition, anneal
from napari_gestalt.prior.lattice import LatticeChains
from napari_gestalt.prior.moments import covariance_table, moments_of
from napari_gestalt.prior.oddness import Faults, Norms
from napari_gestalt.prior.polygons import Rings, equilateral
from napari_gestalt.prior.potentials import Field, Potential
from napari_gestalt.prior.report import Report
from napari_gestalt.prior.sampler import Chains, check_seed
from napari_gestalt.prior.state import to_polygons, to_states
from napari_gestalt.prior.storage import decode, encode
from napari_gestalt.prior.strata import EVERYTHING, STRATA

CHAINS = STRATA
"""Fixed, so that a seed gives the same samples on any machine."""
BURN_IN = 5
"""Sweeps before a chain's first sample, in units of the sweeps between samples."""
BALANCING = 8
"""In the same units: how long chains count their crossings, to find the heights."""
ANNEALING, LEAST_ANNEALING = 20, 1500
"""In the same units, and at least in sweeps: the way from the uniform model to the prior."""
STAND_INS = 360
"""Samples from which a prior finds the norms and moments that it was not stored with."""
LATTICE_SWEEPS = 10_000
MOST_SAMPLES, MOST_SWEEPS = 100_000, 1e9
BATCH = 2048
"""Rings scored at a time, so that memory does not grow with their number."""


@dataclass(frozen=True, eq=False)
class Prior:
    """Which shapes are likely: a probability exp(-energy) / Z on outlines, after Zhu (1999).

    `learn_prior` makes one. It sees an outline as a simple polygon with `nodes` equal sides. Its
    methods take rings: arrays (n, 2) of points, or `Outline` objects.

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
        The ranges (K, 4) of solidity and elongation on which the whole shape's potential is level.
    heights
        That potential (K,) on each. A prior that was stored without them finds them on first use.
    percentiles
        Evenly spaced quantiles of the examples' energies under `potentials`, if it was learned.
    norms
        What is usual among the examples. A prior without them takes its own samples as examples.
    moments
        The covariance of its samples' Fourier coefficients, from which completion starts.
    annealed
        The partition function, where it was estimated beforehand. See `partition`.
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
    heights: Reals | None = field(default=None, repr=False)
    percentiles: Reals | None = field(default=None, repr=False)
    norms: Norms | None = field(default=None, repr=False)
    moments: Reals | None = field(default=None, repr=False)
    annealed: Partition | None = field(default=None, repr=False)
    report: Report | None = field(default=None, repr=False)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of its features, in the order chosen."""
        return tuple(self.potentials)

    @cached_property
    def _within_strata(self) -> Field:
        return Field.of(self.potentials, self.signed, self.roughness, self.strata)

    @cached_property
    def tables(self) -> Field:
        """The whole energy, as kernels read it."""
        heights = self.find_heights() if self.heights is None else self.heights
        return self._within_strata.with_heights(heights)

    def find_heights(self, effort: float = 1) -> Reals:
        """Estimate the heights that give the strata equal shares. `effort` scales the time."""
        if len(self.strata) == 1:
            return np.zeros(1)
        chains = self._settled_chains(2 * CHAINS, check_seed(0), silent)
        chains.crossings[:] = 0
        chains.run(self._within_strata, effort * BALANCING * self.sweeps)
        return chains.heights()

    def state_energies(self, states: Reals) -> Reals:
        """The energy (terms, M) of polygons that are already in the prior's shape space."""
        return self.tables.energies(states)

    def energies(self, rings: Rings) -> dict[str, Reals]:
        """The energy (M,) of each ring in nats: by feature, and with strata, as "whole_shape"."""
        names = self.features + ("whole_shape",) * (len(self.strata) > 1)
        return dict(zip(names, self._energies(rings, self.tables), strict=True))

    def _energies(self, rings: Rings, tables: Field) -> Reals:
        parts = (to_states(equilateral(part, self.nodes)) for part in _batches(rings))
        return np.hstack([tables.energies(states) for states in parts])

    def _local_energies(self, rings: Rings) -> Reals:
        return np.asarray(self._energies(rings, self._within_strata)[: len(self.features)].sum(0))

    def total_energies(self, rings: Rings) -> Reals:
        """The energy (M,) of each ring."""
        return sum(self.energies(rings).values(), np.zeros(len(rings)))

    def energy(self, ring: Outline | Points) -> float:
        """The energy of one ring. Place, size, rotation, mirroring and start do not change it."""
        return float(self.total_energies([ring])[0])

    @cached_property
    def partition(self) -> Partition:
        """log Z and its standard error. Unless it was stored, the first use takes some seconds."""
        return self.annealed or self.anneal()

    def anneal(self, effort: float = 1, seed: int = 0, *, progress: Progress = silent) -> Partition:
        """Estimate the partition function anew. Four times the `effort` halves the error."""
        effort, seeds = real_number(effort, "The effort", 0.01, 1e4), check_seed(seed)
        if not self.potentials and len(self.strata) == 1:
            return Partition(0.0, 0.0)
        chains = self._settled_chains(CHAINS, seeds.spawn(1)[0], within(progress, 0, 0.1))
        sweeps = effort * max(ANNEALING * self.sweeps, LEAST_ANNEALING)
        return anneal(self.tables, chains.states, sweeps, seeds, within(progress, 0.1, 1))

    def log_likelihood(self, rings: Rings) -> Reals:
        """The log density (M,) of each ring, in nats over the uniform model with the same N.

        All share the standard error `partition.error`. Unlike energies, these can be compared
        between priors with the same N.

        Examples
        --------
        >>> from napari_gestalt.prior import builtin_prior
        >>> angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> oval = np.column_stack([4 * np.cos(angles), 3 * np.sin(angles)])
        >>> builtin_prior("nuclei").log_likelihood([oval, oval * [9, 1]]) > 0
        array([ True, False])
        """
        return -self.total_energies(rings) - self.partition.log_z

    @cached_property
    def _stand_ins(self) -> Reals:
        return self.sample(STAND_INS, sweeps=-(-self.sweeps // 4))

    @cached_property
    def covariance(self) -> Curve:
        """That of the places along its outlines, as `covariance_table` gives it."""
        moments = moments_of(self._stand_ins) if self.moments is None else self.moments
        return covariance_table(moments)

    @cached_property
    def _norms(self) -> Norms:
        return self.norms or Norms.of(self._stand_ins, self.nodes, self.features)

    def faults(self, rings: Rings) -> Faults:
        """How odd each ring is, which Gestalt law is at fault, and where along it."""
        parts = [self._norms.judge(part, self.nodes, self.features) for part in _batches(rings)]
        return Faults(
            *map(np.concatenate, zip(*(vars(one).values() for one in parts), strict=True))
        )

    def oddness(self, rings: Rings) -> Reals:
        """The share (M,) of the examples, from 0 to 1, that are more typical than each ring.

        Too plain is as odd as too ragged. Where a cost is wanted, use `log_likelihood`.
        """
        judge = partial(self._norms.judge, nodes=self.nodes, features=self.features)
        return np.concatenate([judge(part).oddness for part in _batches(rings)])

    def irregularity(self, rings: Rings) -> Reals:
        """The share (M,) of the examples that have less energy than each ring under `potentials`.

        It is one-sided, and unlike `oddness` it sees detail as fine as a side.
        """
        if self.percentiles is None:
            raise InputError("This prior was not learned from examples, so it has none to rank by.")
        levels = np.linspace(0, 1, len(self.percentiles))
        return np.asarray(np.interp(self._local_energies(rings), self.percentiles, levels))

    def with_examples(self, rings: Rings) -> "Prior":
        """The same distribution, whose `oddness` and `irregularity` rank among these rings."""
        percentiles = np.quantile(self._local_energies(rings), np.linspace(0, 1, 101))
        norms = Norms.of(rings, self.nodes, self.features)
        return replace(self, percentiles=percentiles, norms=norms)

    def _settled_chains(
        self, count: int, seed: np.random.SeedSequence, progress: Progress
    ) -> Chains:
        """Chains that are shared among the strata, and have forgotten their start."""
        chains = Chains.fresh(count, self.nodes, self.roundness, seed, len(self.strata))
        chains.run(self._within_strata, BURN_IN * self.sweeps, 1, progress)
        return chains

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

        `method="lattice"` is the paper's Algorithm I, which needs millions of sweeps
        to forget its start. `sweeps` is the number between samples: by default the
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
        ready = BURN_IN / (BURN_IN + takes)
        if method == "lattice":
            start = Chains.fresh(count, self.nodes, self.roundness, seeds).states
            chains: Chains = LatticeChains(start, seeds)
            tables, sweeps = self.tables, sweeps or LATTICE_SWEEPS
            chains.run(tables, BURN_IN * sweeps, 1, within(progress, 0, ready))
        else:
            chains = self._settled_chains(count, seeds, within(progress, 0, ready))
            tables, sweeps = self._within_strata, sweeps or self.sweeps
        states = chains.run(tables, sweeps, takes, within(progress, ready, 1))
        return to_polygons(np.concatenate(states)[:n])

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, lists and text, for JSON."""
        return encode(vars(self))

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Prior":
        """The prior that `to_dict` described. Damaged data raises `InputError`."""
        return Prior(**decode(data))


def _batches(rings: Rings) -> list[Rings]:
    return [rings[start : start + BATCH] for start in range(0, max(len(rings), 1), BATCH)]
