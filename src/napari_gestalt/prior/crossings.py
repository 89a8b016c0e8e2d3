"""Constraint I: a shape does not cross itself."""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.ribs import LANES
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, TURN, unsigned

Sides = NDArray[np.float32]
"""Each side's middle and direction, going on round the polygon a second time."""

CLEARANCE = np.float32(1e-4)
"""In sides. Nearer than this counts as touching, so rounding lets no crossing through."""


def new_sides(nodes: int) -> Sides:
    """Room for the sides of one polygon."""
    return np.empty((4, nodes + nodes // 2 + LANES), np.float32)


@fast_kernel
def _meet(sides: Sides, width: int, apart: int) -> bool:
    """Whether any side meets the one that comes `apart` later."""
    meetings = 0
    for i in range(width):
        j = i + apart
        dr, dc = sides[0, j] - sides[0, i], sides[1, j] - sides[1, i]
        ar, ac, br, bc = sides[2, i], sides[3, i], sides[2, j], sides[3, j]
        reach = np.float32(0.5) * abs(ar * bc - ac * br) + CLEARANCE
        close = dr * dr + dc * dc < np.float32(1)
        meetings += close & (abs(dr * ac - dc * ar) <= reach) & (abs(dr * bc - dc * br) <= reach)
    return meetings > 0


@fast_kernel
def is_simple_state(state: Reals, sides: Sides) -> bool:
    """Whether a polygon with unit sides and current turns is simple and runs positively."""
    nodes = state.shape[1] - 2
    row = column = winding = 0.0
    for i in range(nodes):
        winding += state[TURN, i + 1]
    if abs(winding - 2 * np.pi) > 1:
        return False
    for i in range(nodes):
        dr, dc = state[EDGE_ROW, i + 1], state[EDGE_COLUMN, i + 1]
        sides[0, i], sides[1, i], sides[2, i], sides[3, i] = row + dr / 2, column + dc / 2, dr, dc
        row, column = row + dr, column + dc
    for k in range(4):
        for i in range(unsigned(sides.shape[1] - nodes)):
            sides[k, i + unsigned(nodes)] = sides[k, i]
    apart, width = 2, unsigned(-(-nodes // LANES) * LANES)
    while apart <= nodes // 2:
        # The least of integers vectorises, where that of floats does not.
        nearest = np.int32(nodes * nodes)
        for i in range(width):
            j = i + unsigned(apart)
            dr, dc = sides[0, j] - sides[0, i], sides[1, j] - sides[1, i]
            nearest = min(nearest, np.int32(dr * dr + dc * dc))
        if nearest < 1 and _meet(sides, width, unsigned(apart)):
            return False
        # Sides that meet have middles less than 1 apart, and a middle moves at most 1 per node.
        apart += max(1, int(np.sqrt(nearest)))
    return True
