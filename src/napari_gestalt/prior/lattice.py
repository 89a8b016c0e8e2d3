"""Algorithm I of Zhu (1999): one node at a time, by one step of a lattice."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from napari_gestalt.arrays import Ints, Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.potentials import Field, contour_change, energy_of
from napari_gestalt.prior.ribs import Discs, new_discs, update_ribs
from napari_gestalt.prior.sampler import Chains
from napari_gestalt.prior.state import (
    EDGE_COLUMN,
    EDGE_ROW,
    ROWS,
    copy_state,
    plain,
    to_polygons,
    update_turns,
)
from napari_gestalt.prior.strata import whole_energy

SIDE, SLACK = 10, 2
"""The paper's ds and epsilon, in steps tau of the lattice."""
FIREWALL = 2.5
"""Half the firewall's width, in steps: how near a node may come to a side that it does not end."""
NEAR = 26
"""In steps. A side that starts farther than this from a node cannot matter to its move."""


@fast_kernel
def _in_firewall(points: Ints, node: int, start: int, end: int) -> bool:
    ar, ac = points[0, node] - points[0, start], points[1, node] - points[1, start]
    br, bc = points[0, end] - points[0, start], points[1, end] - points[1, start]
    along = min(max((ar * br + ac * bc) / (br * br + bc * bc), 0.0), 1.0)
    return bool((ar - along * br) ** 2 + (ac - along * bc) ** 2 < FIREWALL**2 - 1e-9)


@fast_kernel
def _valid_moves(points: Ints, i: int, near: Ints, moves: Ints) -> int:
    """List which of the nine places round node `i` keep both constraints, and count them."""
    nodes = points.shape[1]
    before, after = (i + nodes - 1) % nodes, (i + 1) % nodes
    row, column, count = points[0, i], points[1, i], 0
    for move in range(9):
        points[0, i], points[1, i] = row + move // 3 - 1, column + move % 3 - 1
        valid = True
        for j in (before, after):
            length = (points[0, j] - points[0, i]) ** 2 + (points[1, j] - points[1, i]) ** 2
            valid &= (SIDE - SLACK) ** 2 <= length <= (SIDE + SLACK) ** 2
        for j in near:
            valid = valid and not (
                (j != before and _in_firewall(points, i, j, j + 1 if j + 1 < nodes else 0))
                or (j != before and _in_firewall(points, j, before, i))
                or (j != after and _in_firewall(points, j, i, after))
            )
        if valid:
            moves[count] = move
            count += 1
    points[0, i], points[1, i] = row, column
    return count


@fast_kernel
def run_lattice(
    state: Reals, contour: Reals, region: Reals, strata: Reals, discs: Discs, draws: Reals
) -> float:
    """Take steps 5 to 10 once per row of `draws` (3 numbers). Returns the energy gained."""
    nodes, one = state.shape[1] - 2, plain(1)
    points, trial = np.zeros((2, nodes), np.int64), np.empty((ROWS, nodes + 2))
    near, moves = np.empty(nodes, np.int64), np.empty(9, np.int64)
    for i in range(1, nodes):
        points[0, i] = points[0, i - 1] + round(SIDE * state[EDGE_ROW, i])
        points[1, i] = points[1, i - 1] + round(SIDE * state[EDGE_COLUMN, i])
    update_turns(state, one, nodes + 1)
    if len(region):
        update_ribs(state, discs)
    hull = np.empty((2, 2 * nodes + 2))
    distant = energy_of(state, region, one, nodes + 1) + whole_energy(state, strata, hull)
    gained = 0.0
    for step in range(len(draws)):
        i, found = int(draws[step, 0] * nodes), 0
        row, column = points[0, i], points[1, i]
        for j in range(nodes):
            near[found] = j
            found += (j != i) & ((points[0, j] - row) ** 2 + (points[1, j] - column) ** 2 < NEAR**2)
        here = _valid_moves(points, i, near[:found], moves)
        move = moves[int(draws[step, 1] * here)] if here else 4
        if move == 4:
            continue
        points[0, i], points[1, i] = row + move // 3 - 1, column + move % 3 - 1
        there = _valid_moves(points, i, near[:found], moves)
        copy_state(state, trial)
        for edge in ((i + nodes - 1) % nodes, i):
            for axis in range(2):
                trial[axis, edge + 1] = (
                    points[axis, (edge + 1) % nodes] - points[axis, edge]
                ) / SIDE
        change = contour_change(state, trial, contour, i, i + 2)
        new_distant = whole_energy(trial, strata, hull)
        if len(region):
            update_ribs(trial, discs)
            new_distant += energy_of(trial, region, one, nodes + 1)
        change += new_distant - distant
        if draws[step, 2] * there < here * np.exp(min(-change, 40.0)):
            copy_state(trial, state)
            distant, gained = new_distant, gained + change
        else:
            points[0, i], points[1, i] = row, column
    return gained


class LatticeChains(Chains):
    """Chains of Algorithm I, on the lattice points nearest to the given states."""

    def __init__(self, states: Reals, seed: np.random.SeedSequence) -> None:
        super().__init__(states, seed)
        points = np.round(to_polygons(states) * self.nodes * SIDE)
        edges = (np.roll(points, -1, axis=1) - points) / SIDE
        self.states[:, :2, 1:-1] = edges.transpose(0, 2, 1)

    def advance(self, chain: int, field: Field, marks: Sequence[int]) -> Iterator[float]:
        """Move one chain from each count of moves to the next, and yield the energy gained."""
        discs, state = new_discs(self.nodes), self.states[chain]
        for start, stop in pairwise(marks):
            draws = self.generators[chain].random((stop - start, 3))
            yield run_lattice(state, field.contour, field.region, field.strata, discs, draws)
