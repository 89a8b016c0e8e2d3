"""Independent chains, run side by side on threads."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.prior.chain import draw_moves, run_chain
from napari_gestalt.prior.crossings import new_sides
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.potentials import Field
from napari_gestalt.prior.ribs import new_discs
from napari_gestalt.prior.state import to_polygons, to_states
from napari_gestalt.prior.strata import STRATA, balance, whole_shape

NODE_MOVES_PER_REPORT = 4_000_000
"""Moves times nodes, over all chains, between reports of progress: about 0.1 s."""


def stadium(nodes: int, roundness: float) -> Reals:
    """The state of a rectangle with round ends whose 4 pi area / perimeter^2 is `roundness`.

    Chains start here, as thin as the examples, because no small step leads from a disc to a worm.
    """
    radius = max((1 - np.sqrt(1 - min(roundness, 0.98))) / (2 * np.pi), 0.3 / nodes)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 33)
    end = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    end[:, 0] += (1 - 2 * np.pi * radius) / 4
    state = to_states(equilateral([np.vstack([end, -end])], nodes))[0]
    edges = state[:2, 1:-1]
    for _ in range(100):
        edges -= edges.mean(axis=1, keepdims=True)
        edges /= np.hypot(*edges)
    return np.asarray(state)


class Chains:
    """Polygons that each walk with their own random numbers, so threads change no result.

    The first `fixed` edges of each never move. With a number of `strata`, the chains are shared
    among them and each keeps to its own, so that slow passages between them cost no time.
    """

    def __init__(
        self,
        states: Reals,
        seed: np.random.SeedSequence,
        *,
        fixed: Sequence[int] | int = 0,
        strata: int = 0,
    ) -> None:
        self.states = states.copy()
        self.nodes = states.shape[2] - 2
        self.fixed = np.broadcast_to(fixed, len(states)).tolist()
        homes = np.random.default_rng(seed).permutation(strata) if strata else [-1]
        self.homes = np.resize(homes, len(states)).tolist()
        self.crossings = np.zeros((len(states), STRATA))
        self.generators = [np.random.default_rng(one) for one in seed.spawn(len(states))]

    @classmethod
    def fresh(
        cls,
        count: int,
        nodes: int,
        roundness: float,
        seed: np.random.SeedSequence,
        strata: int = 0,
    ) -> "Chains":
        """Chains that start from one stadium."""
        return cls(np.repeat(stadium(nodes, roundness)[None], count, axis=0), seed, strata=strata)

    def advance(self, chain: int, field: Field, marks: Sequence[int]) -> Iterator[float]:
        """Move one chain from each count of moves to the next, and yield the energy gained."""
        draws = draw_moves(self.generators[chain], marks[-1] - marks[0], field.roughness)
        room = new_discs(self.nodes), new_sides(self.nodes)
        state, home = self.states[chain], self.homes[chain]
        limits = self.fixed[chain], field.strata, home, self.crossings[chain]
        for start, stop in pairwise(marks):
            part = draws[start - marks[0] : stop - marks[0]]
            yield run_chain(state, field.contour, field.region, *room, part, *limits)

    def run(
        self, field: Field, sweeps: float, takes: int = 1, progress: Progress = silent
    ) -> Reals:
        """States (takes, chains, ...), each after `sweeps` more sweeps of N moves."""
        taken = np.empty((takes, *self.states.shape))
        moves = max(round(sweeps * self.nodes), 2)
        stride = max(NODE_MOVES_PER_REPORT // (self.nodes * len(self.states)), 64)

        def walk(start: int, chain: int) -> None:
            stop = min(start + stride, moves * takes)
            marks = [start, *range(start - start % moves + moves, stop, moves), stop]
            for take, _ in enumerate(self.advance(chain, field, marks), start // moves):
                taken[take, chain] = self.states[chain]

        for start in range(0, moves * takes, stride):
            progress(start / (moves * takes), "Sampling shapes")
            parallel_map(partial(walk, start), range(len(self.states)))
        return taken

    def heights(self) -> Reals:
        """The strata's heights, from the `crossings` of chains that kept to them."""
        homes = np.eye(max(self.homes) + 1)[self.homes]
        return balance(homes.T @ self.crossings[:, : homes.shape[1]])


def autocorrelation_time(series: Reals) -> float:
    """Steps per independent sample of a series (steps, chains), by Sokal's window."""
    steps = len(series)
    spectrum = np.fft.rfft(series - series.mean(), 2 * steps, axis=0)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[:steps].sum(axis=1)
    if covariance[0] <= 0:
        return float(steps)
    covariance /= np.arange(steps, 0, -1)
    times = 2 * np.cumsum(covariance[: steps // 2 + 1] / covariance[0]) - 1
    settled = np.flatnonzero(np.arange(len(times)) >= 4 * times)
    return max(float(times[settled[0] if len(settled) else -1]), 1.0)


def area_and_elongation(states: Reals) -> tuple[Reals, Reals]:
    """The measures (M,) that a chain forgets most slowly. The area is at unit perimeter."""
    rows, columns = to_polygons(states).T
    area = (rows * np.roll(columns, -1, axis=0) - columns * np.roll(rows, -1, axis=0)).sum(axis=0)
    return area / 2, whole_shape(states)[1]


def check_seed(seed: int) -> np.random.SeedSequence:
    """The source of all random numbers for a seed."""
    return np.random.SeedSequence(whole_number(seed, "The seed", 0))
