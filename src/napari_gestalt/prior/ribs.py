"""The symmetry mapping psi of Zhu (1999), section 4, and the ribs that it defines.

Each node is paired with the node that the largest empty disc tangent to it also touches. Chords
of empty discs are Delaunay edges, so they do not cross. A pair that only cuts off a bump is
dropped, and the node takes its rib length from its neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.state import BREAK, EDGE_COLUMN, EDGE_ROW, RIB, plain, unsigned, wrap

Discs = NDArray[np.float32]
"""Per node: its smoothed place, its inward normal, 1 / the disc's diameter, and psi (or -1)."""

ROW, COLUMN, NORMAL_ROW, NORMAL_COLUMN, INVERSE_DIAMETER, PARTNER = range(6)

PART_RATIO = 1.2
"""A part's outline is longer than this many times its base: 1.57 for a half disc."""
PART_EXCESS = 0.02
"""And longer by this share of the perimeter, so that small sharp bumps are no parts either."""
SMOOTHING_NODES = 80
"""A polygon of N nodes is smoothed (N / this)^2 times, so bumps are judged at one scale."""
LANES = 16
"""Rows are padded to a multiple of this, so that the vector loop leaves no remainder."""


def new_discs(nodes: int) -> Discs:
    """Room for the discs of one polygon."""
    return np.zeros((6, -(-nodes // LANES) * LANES), np.float32)


@fast_kernel
def _place_nodes(state: Reals, discs: Discs) -> None:
    nodes = state.shape[1] - 2
    row = column = 0.0
    for i in range(nodes):
        discs[ROW, i], discs[COLUMN, i] = row, column
        row += state[EDGE_ROW, i + 1]
        column += state[EDGE_COLUMN, i + 1]
    for _ in range(max(1, int((nodes / SMOOTHING_NODES) ** 2))):
        for axis in range(2):
            before, first = discs[axis, nodes - 1], discs[axis, 0]
            for i in range(nodes):
                here, after = discs[axis, i], discs[axis, i + 1] if i + 1 < nodes else first
                discs[axis, i] = np.float32(0.25) * (before + after + here + here)
                before = here
    for i in range(nodes):
        h, j = unsigned(i - 1 if i else nodes - 1), unsigned(i + 1 if i + 1 < nodes else 0)
        dr, dc = discs[ROW, j] - discs[ROW, h], discs[COLUMN, j] - discs[COLUMN, h]
        scale = np.float32(1) / np.sqrt(dr * dr + dc * dc + np.float32(1e-12))
        discs[NORMAL_ROW, i], discs[NORMAL_COLUMN, i] = -dc * scale, dr * scale


@fast_kernel
def _grow_discs(discs: Discs, nodes: int) -> None:
    width = discs.shape[1]
    for i in range(width):
        discs[INVERSE_DIAMETER, i], discs[PARTNER, i] = 2 / nodes, -1
    for j in range(nodes):
        row, column, label = discs[ROW, j], discs[COLUMN, j], np.float32(j)
        for i in range(width):
            dr, dc = row - discs[ROW, i], column - discs[COLUMN, i]
            depth = dr * discs[NORMAL_ROW, i] + dc * discs[NORMAL_COLUMN, i]
            inverse = depth / (dr * dr + dc * dc + np.float32(1e-6))
            best, partner = discs[INVERSE_DIAMETER, i], discs[PARTNER, i]
            discs[PARTNER, i] = label if inverse > best else partner
            discs[INVERSE_DIAMETER, i] = max(inverse, best)


@fast_kernel
def _is_part(discs: Discs, nodes: int, i: int, j: int, less: int) -> bool:
    """Whether the shorter way from node i to node j, `less` some sides, goes round a part."""
    dr, dc = discs[ROW, i] - discs[ROW, j], discs[COLUMN, i] - discs[COLUMN, j]
    base = (min(abs(i - j), nodes - abs(i - j)) - less - PART_EXCESS * nodes) / PART_RATIO
    return base * abs(base) > dr * dr + dc * dc


@fast_kernel
def update_ribs(state: Reals, discs: Discs) -> None:
    """Recompute psi in `discs`, and the rib lengths and breaks in `state`.

    A rib runs from a node to the disc's centre and on to its partner, so its length is the
    disc's diameter, which changes continuously with the polygon. It is divided by the perimeter.
    """
    nodes = state.shape[1] - 2
    _place_nodes(state, discs)
    _grow_discs(discs, nodes)
    perimeter, widest, last = 0.0, 0.0, -1
    for i in range(nodes):
        perimeter += np.sqrt(state[EDGE_ROW, i + 1] ** 2 + state[EDGE_COLUMN, i + 1] ** 2)
    for i in range(nodes):
        state[RIB, i + 1] = 1 / (discs[INVERSE_DIAMETER, i] * perimeter)
        state[BREAK, i + 1] = 0.0
    for i in range(nodes):
        j = int(discs[PARTNER, i])
        widest = max(widest, state[RIB, i + 1])
        if j >= 0 and _is_part(discs, nodes, i, j, plain(0)):
            last = i
        else:
            discs[PARTNER, i] = -1
    gap = nodes - 1 - last
    for i in range(nodes):
        gap += 1
        if last < 0:
            state[RIB, i + 1] = widest
        elif discs[PARTNER, i] >= 0:
            for back in range(1, gap):
                between = i - back if i >= back else i - back + nodes
                change = state[RIB, last + 1] - state[RIB, i + 1]
                state[RIB, between + 1] = state[RIB, i + 1] + change * back / gap
            if _is_part(discs, nodes, int(discs[PARTNER, last]), int(discs[PARTNER, i]), gap):
                state[BREAK, last + 1] = state[BREAK, i + 1] = 1.0
            last, gap = i, 0
    wrap(state, plain(RIB))
    wrap(state, plain(BREAK))
