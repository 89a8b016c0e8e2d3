"""A polygon as the kernels hold it: one row per quantity, one column per node.

Nodes are columns 1 to N. Columns 0 and N + 1 repeat nodes N and 1, so that differences need no
modulo. Edge i runs from node i to node i + 1 and has a length of about 1.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel

EDGE_ROW, EDGE_COLUMN, TURN, RIB, BREAK = range(5)
ROWS = 5

# Both are integers to a type checker. Loops over unsigned indices vectorise, because numba need not
# wrap negative ones. A constant that is cast does not make numba compile its callee once more.
unsigned = cast(Callable[[int], int], np.uint64)
plain = cast(Callable[[int], int], np.int64)
ONE = unsigned(1)


@fast_kernel
def wrap(state: Reals, row: int) -> None:
    """Refresh the two repeated columns of a row."""
    nodes = state.shape[1] - 2
    state[row, 0] = state[row, nodes]
    state[row, nodes + 1] = state[row, 1]


@fast_kernel
def update_turns(state: Reals, first: int, stop: int) -> None:
    """Recompute the signed turn at nodes `first` to `stop - 1` from the edges."""
    nodes = state.shape[1] - 2
    state[EDGE_ROW, 0] = state[EDGE_ROW, nodes]
    state[EDGE_COLUMN, 0] = state[EDGE_COLUMN, nodes]
    for i in range(unsigned(first), unsigned(stop)):
        ar, ac = state[EDGE_ROW, i - ONE], state[EDGE_COLUMN, i - ONE]
        br, bc = state[EDGE_ROW, i], state[EDGE_COLUMN, i]
        x, y = ar * br + ac * bc, ar * bc - ac * br
        # atan2 does not vectorise. Three halvings of the angle bring its series within 1e-8.
        half = x + np.sqrt(x * x + y * y)
        quarter = half + np.sqrt(half * half + y * y)
        t = y / (quarter + np.sqrt(quarter * quarter + y * y) + 1e-300)
        s = t * t
        tail = 1 / 9 - s * (1 / 11 - s * (1 / 13 - s * (1 / 15 - s * (1 / 17 - s / 19))))
        turn = 8 * t * (1 - s * (1 / 3 - s * (1 / 5 - s * (1 / 7 - s * tail))))
        state[TURN, i] = np.pi if half < -1e-12 * x else turn
    state[TURN, 0] = state[TURN, nodes]
    state[TURN, nodes + 1] = state[TURN, 1]


@fast_kernel
def copy_state(source: Reals, target: Reals) -> None:
    """Overwrite `target` with `source`."""
    for row in range(ROWS):
        for i in range(source.shape[1]):
            target[row, i] = source[row, i]


def to_states(polygons: Reals) -> Reals:
    """States (M, ROWS, N + 2), with edges only, of polygons (M, N, 2) of any size."""
    edges = np.roll(polygons, -1, axis=1) - polygons
    edges /= np.hypot(edges[..., 0], edges[..., 1]).mean(axis=1)[:, None, None]
    states = np.zeros((len(polygons), ROWS, polygons.shape[1] + 2))
    states[:, :2, 1:-1] = edges.transpose(0, 2, 1)
    return states


def to_polygons(states: Reals) -> Reals:
    """Centred polygons (M, N, 2) of unit perimeter."""
    edges = states[:, :2, 1:-1].transpose(0, 2, 1)
    points = np.cumsum(edges, axis=1) - edges
    points -= points.mean(axis=1, keepdims=True)
    perimeters = np.hypot(edges[..., 0], edges[..., 1]).sum(axis=1)
    return np.ascontiguousarray(points / perimeters[:, None, None])
