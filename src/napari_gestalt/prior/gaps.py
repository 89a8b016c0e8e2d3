"""Polygons that follow an open path and close its gap with an arc of a given length.

Places are complex numbers here: row + i column.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.prior.crossings import Sides, is_simple_state, new_sides
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, ROWS, Floats

Places = NDArray[np.complex128]

GUESSES = 48
"""Arcs tried for each length, of which the likeliest simple one starts a chain."""
CLOSING_STEPS = 10
FEWEST_SIDES = 3


def along(path: Places, shares: Floats) -> Places:
    """The places at some shares of a path's length."""
    arc = np.concatenate([[0], np.cumsum(np.abs(np.diff(path)))])
    return np.asarray(np.interp(shares * arc[-1], arc, path))


def _even_chords(path: Places, sides: int) -> Places:
    even = shares = np.linspace(0, 1, sides + 1)
    for _ in range(4):
        chords = np.concatenate([[0], np.cumsum(np.abs(np.diff(along(path, shares))))])
        shares = np.interp(even * chords[-1], chords, shares)
    return along(path, shares)


@dataclass(frozen=True, eq=False)
class Gap:
    """A path, with the object on its left, and one guess at the length that is hidden.

    Attributes
    ----------
    seen
        The path's edges, in units of a hidden side.
    hidden, side
        The number of hidden sides, and the length of each.
    """

    path: Places
    seen: Places
    hidden: int
    side: float

    @classmethod
    def of(cls, path: Places, length: float, nodes: int) -> "Gap":
        """Share the nodes so that the seen sides are as long as the hidden ones, or just less."""
        share = length / (length + np.abs(np.diff(path)).sum())
        hidden = int(np.clip(nodes * share, FEWEST_SIDES, nodes - FEWEST_SIDES))
        side = length / hidden
        return cls(path, np.diff(_even_chords(path, nodes - hidden)) / side, hidden, side)

    def arcs(self, states: Floats) -> Places:
        """The hidden arcs (M, hidden + 1) of states, from the path's end to its start."""
        columns = slice(-1 - self.hidden, -1)
        edges = states[:, EDGE_ROW, columns] + 1j * states[:, EDGE_COLUMN, columns]
        return self.path[-1] + self.side * np.cumsum(np.pad(edges, [(0, 0), (1, 0)]), axis=1)

    def start(self, prior: Prior, rng: np.random.Generator, like: list[Places]) -> Floats | None:
        """The likeliest simple state among guesses, some of them `like` other arcs, if any."""
        middles = (np.arange(self.hidden) + 0.5) / self.hidden
        copies = [
            np.interp(middles, (np.arange(len(a) - 1) + 0.5) / (len(a) - 1), _headings(np.diff(a)))
            for a in like
        ]
        edges = _closed(np.vstack([self._guesses(middles, rng), *copies]), -self.seen.sum())
        edges = np.hstack([np.tile(self.seen, (len(edges), 1)), edges])
        states = np.zeros((len(edges), ROWS, prior.nodes + 2))
        states[:, EDGE_ROW, 1:-1], states[:, EDGE_COLUMN, 1:-1] = edges.real, edges.imag
        order = np.argsort(prior.state_energies(states).sum(axis=0))
        best = _first_simple(states[order], new_sides(prior.nodes))
        return states[order[best]] if best >= 0 else None

    def _guesses(self, middles: Floats, rng: np.random.Generator) -> Floats:
        """Headings that turn from the path's end to its start: evenly, or round a tip."""
        headings = _headings(self.seen)
        turn = 2 * np.pi - (headings[-1] - headings[0])
        tip, sharpness, sway, snake = rng.random((4, GUESSES, 1))
        step = np.tanh((np.concatenate([[0], middles, [1]]) - tip) * 40**sharpness / 2)
        step = (step[:, 1:-1] - step[:, :1]) / (step[:, -1:] - step[:, :1])
        wobble = (sway - 0.5) * np.sin(np.pi * middles) + (snake - 0.5) * np.sin(
            2 * np.pi * middles
        )
        return np.asarray(headings[-1] + turn * step + 2 * rng.random((GUESSES, 1)) * wobble)


def _headings(edges: Places) -> Floats:
    return np.unwrap(np.angle(edges))


def _closed(headings: Floats, chord: complex) -> Places:
    """Unit edges near the headings (M, k) that sum to `chord`, where Newton gets there."""
    for _ in range(CLOSING_STEPS):
        edges = np.exp(1j * headings)
        miss, skew = chord - edges.sum(axis=1), (edges * edges).sum(axis=1)
        count = headings.shape[1]
        pull = 2 * (count * miss + skew * miss.conj()) / (count**2 - np.abs(skew) ** 2 + 1e-9)
        change = (edges.conj() * pull[:, None]).imag
        headings = headings + change / np.maximum(2 * np.abs(change).max(axis=1, keepdims=True), 1)
    return np.asarray(edges[np.abs(miss) < 1e-6])


@kernel
def _first_simple(states: Floats, sides: Sides) -> int:
    for m in range(len(states)):
        if is_simple_state(states[m], sides):
            return m
    return -1
