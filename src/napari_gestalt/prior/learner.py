"""Potentials being learned, and the persistent chains that follow them."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.fitting import all_counts, newton_step, observe
from napari_gestalt.prior.histograms import Histogram, newton_direction
from napari_gestalt.prior.potentials import Field, Potential
from napari_gestalt.prior.report import Snapshot
from napari_gestalt.prior.sampler import Chains, area_and_elongation, autocorrelation_time
from napari_gestalt.prior.state import to_polygons, to_states
from napari_gestalt.prior.strata import EVERYTHING, STRATA, whole_shape

Distance = Literal["l1", "mahalanobis"]
Watch = Callable[[Snapshot], None]

CHAINS = 2 * STRATA
LEAST_SPREAD = 0.1
"""Of the log roundness. Tracing alone changes it by nearly as much."""
TAKES = 16
"""States taken from each chain for one step."""


class Learner:
    """The examples' statistics, the potentials so far, and chains that sample them."""

    def __init__(
        self, polygons: Reals, signed: bool, seed: np.random.SeedSequence, watch: Watch | None
    ) -> None:
        states = to_states(polygons)
        self.observed = observe(states, signed)
        areas, _ = area_and_elongation(states)
        self.roundness = float(np.clip(4 * np.pi * np.median(areas), 0.01, 1))
        low, high = np.log(np.maximum(np.quantile(areas, [0.16, 0.84]), 1e-4))
        self.roundness_spread = max(float(high - low) / 2, LEAST_SPREAD)
        self.roughness = float(np.median(feature_values(states)["curvature_gradient"]))
        self.nodes, self.signed, self.seed, self.watch = polygons.shape[1], signed, seed, watch
        self.potentials: dict[str, Potential] = {}
        self.whole_shapes = whole_shape(states)
        self.strata = EVERYTHING
        self.restart()

    def restart(self) -> None:
        """Replace the chains by fresh ones, as `Prior.sample` starts them."""
        self.chains = Chains.fresh(
            CHAINS, self.nodes, self.roundness, self.seed.spawn(1)[0], len(self.strata)
        )

    def add(self, name: str) -> None:
        """Give a feature a flat potential."""
        knots = self.observed[name].knots
        self.potentials[name] = Potential(knots, np.zeros(len(knots)))

    def draw(self, sweeps: float, takes: int, progress: Progress) -> Reals:
        """States (CHAINS * takes, ...), chain by chain, spread over `sweeps` more sweeps."""
        field = Field.of(self.potentials, self.signed, self.roughness, self.strata)
        taken = self.chains.run(field, sweeps / takes, takes, progress)
        return np.concatenate(taken.swapaxes(0, 1))

    def histograms(self, states: Reals, names: Iterable[str]) -> dict[str, Histogram]:
        """The named features among the examples and among `states`."""
        values = feature_values(states, names, self.signed)
        return {name: self.observed[name].histogram(one) for name, one in values.items()}

    def gaps(self, states: Reals, names: Iterable[str], distance: Distance) -> dict[str, float]:
        """The nonaccidental statistic of each named feature (section 8)."""
        if distance == "l1":
            return {name: one.l1 for name, one in self.histograms(states, names).items()}
        values = feature_values(states, names, self.signed)
        return {n: newton_direction(*all_counts(values, self.observed, [n]))[1] for n in values}

    def step(self, sweeps: float, rate: float, progress: Progress) -> float:
        """Sample, then move the potentials. Returns the Mahalanobis gap before the move."""
        states = self.draw(sweeps, TAKES, progress)
        values = feature_values(states, self.potentials, self.signed)
        self.potentials, gap = newton_step(self.potentials, values, self.observed, rate)
        if self.watch:
            histograms = {name: self.observed[name].histogram(one) for name, one in values.items()}
            self.watch(Snapshot(histograms, dict(self.potentials), to_polygons(self.chains.states)))
        return gap

    def mixing_time(self, states: Reals, sweeps: float) -> float:
        """Sweeps per independent sample, from what `draw` gave for `sweeps`."""
        kinds, times = len(self.strata), []
        for measure in area_and_elongation(states):
            series = measure.reshape(CHAINS // kinds, kinds, -1)
            series = series - series.mean(axis=(0, 2), keepdims=True)
            times.append(autocorrelation_time(series.reshape(CHAINS, -1).T))
        return max(times) * sweeps * CHAINS / len(states)
