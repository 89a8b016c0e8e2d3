"""Polygons that follow an open path and close its gap with an arc of a given length.

Places are complex numbers here: row + i column.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import kernel
from napari_gestalt.prior.crossings import Sides, is_simple_state, new_sides
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, ROWS

Places = NDArray[np.complex128]

GUESSES = 48
"""Arcs tried for each length, of which the likeliest simple one starts a chain."""
CLOSING_STEPS = 10
FEWEST_SIDES = 3


@kernel
def along(path: Places, shares: Reals) -> Places:
    """The places at some rising shares of a path's length."""
    arc, places, k = _lengths(path), np.empty(len(shares), np.complex128), 0
    for i in range(len(shares)):
        goal = shares[i] * arc[-1]
        while k + 2 < len(path) and arc[k + 1] < goal:
            k += 1
        places[i] = path[k] + (path[k + 1] - path[k]) * ((goal - arc[k]) / (arc[k + 1] - arc[k]))
    return places


@kernel
def _lengths(path: Places) -> Reals:
    arc = np.zeros(len(path))
    for k in range(1, len(path)):
        arc[k] = arc[k - 1] + abs(path[k] - path[k - 1])
    return arc


def _even_chords(path: Places, sides: int) -> Places:
    even = shares = np.linspace(0, 1, sides + 1)
    for _ in range(4):
        chords = _lengths(along(path, shares))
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

    def arcs(self, states: Reals) -> Places:
        """The hidden arcs (M, hidden + 1) of states, from the path's end to its start."""
        columns = slice(-1 - self.hidden, -1)
        edges = states[:, EDGE_ROW, columns] + 1j * states[:, EDGE_COLUMN, columns]
        return self.path[-1] + self.side * np.cumsum(np.pad(edges, [(0, 0), (1, 0)]), axis=1)

    def start(self, prior: Prior, rng: np.random.Generator, like: list[Reals]) -> Reals | None:
        """The likeliest simple state among guesses, some of them `like` other arcs' headings."""
        middles = (np.arange(self.hidden) + 0.5) / self.hidden
        copies = [np.interp(middles, (np.arange(len(a)) + 0.5) / len(a), a) for a in like]
        edges = _closed(np.vstack([self._guesses(middles, rng), *copies]), -self.seen.sum())
        edges = np.hstack([np.tile(self.seen, (len(edges), 1)), edges])
        states = np.zeros((len(edges), ROWS, prior.nodes + 2))
        states[:, EDGE_ROW, 1:-1], states[:, EDGE_COLUMN, 1:-1] = edges.real, edges.imag
        order = np.argsort(prior.state_energies(states).sum(axis=0))
        best = _first_simple(states[order], new_sides(prior.nodes))
        return states[order[best]] if best >= 0 else None

    def _guesses(self, middles: Reals, rng: np.random.Generator) -> Reals:
        """Headings that turn from the path's end to its start: evenly, or round a tip."""
        headings = headings_of(self.seen)
        turn = 2 * np.pi - (headings[-1] - headings[0])
        tip, sharpness, sway, snake = rng.random((4, GUESSES, 1))
        step = np.tanh((np.concatenate([[0], middles, [1]]) - tip) * 40**sharpness / 2)
        step = (step[:, 1:-1] - step[:, :1]) / (step[:, -1:] - step[:, :1])
        wobble = (sway - 0.5) * np.sin(np.pi * middles) + (snake - 0.5) * np.sin(
            2 * np.pi * middles
        )
        return np.asarray(headings[-1] + turn * step + 2 * rng.random((GUESSES, 1)) * wobble)


def headings_of(edges: Places) -> Reals:
    """The direction of each edge, without jumps of a whole turn."""
    return np.unwrap(np.angle(edges))


@kernel
def _closed(headings: Reals, chord: complex) -> Places:
    """Unit edges near the headings (M, k) that sum to `chord`, where Newton gets there."""
    count, closed = headings.shape[1], 0
    edges, change = np.empty(headings.shape, np.complex128), np.empty(count)
    for angles in headings:
        for _ in range(CLOSING_STEPS):
            miss, skew, largest = chord, 0j, 0.0
            for i in range(count):
                edge = edges[closed, i] = complex(np.cos(angles[i]), np.sin(angles[i]))
                miss, skew = miss - edge, skew + edge * edge
            if abs(miss) < 1e-6:
                closed += 1
                break
            pull = (count * miss + skew * miss.conjugate()) * (
                2 / (count**2 - abs(skew) ** 2 + 1e-9)
            )
            for i in range(count):
                change[i] = (edges[closed, i].conjugate() * pull).imag
                largest = max(largest, abs(change[i]))
            for i in range(count):
                angles[i] += change[i] / max(2 * largest, 1.0)
    return edges[:closed]


@kernel
def _first_simple(states: Reals, sides: Sides) -> int:
    for m in range(len(states)):
        if is_simple_state(states[m], sides):
            return m
    return -1
