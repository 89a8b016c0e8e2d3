"""The symmetry mapping of one outline, with its ribs, medial axis and branches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.contours import Outline, Points, as_ring, perimeter, signed_area
from napari_gestalt.errors import InputError
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.ribs import PARTNER, new_discs, update_ribs
from napari_gestalt.prior.state import BREAK, RIB, to_states


@dataclass(frozen=True, eq=False)
class Symmetry:
    """The region structure of an outline (Zhu 1999, figure 3), in the outline's coordinates.

    Attributes
    ----------
    points
        The nodes (N, 2).
    psi
        The node (N,) that each is paired with, or -1 on a bump or a tip. No two pairs cross.
    lengths
        The rib length r (N,) at each node.
    breaks
        Whether psi jumps (N,) next to each node.
    ribs
        The two ends (R, 2, 2) of each pair.
    branches
        The middles (k, 2) of the ribs of each elongated part, in order, ending at its junctions.
    """

    points: Points
    psi: Indices
    lengths: Reals
    breaks: NDArray[np.bool_]
    ribs: Reals
    branches: tuple[Points, ...]

    @property
    def axis(self) -> Reals:
        """The medial axis, as line segments (S, 2, 2)."""
        segments = [np.stack([line[:-1], line[1:]], axis=1) for line in self.branches]
        return np.concatenate([np.empty((0, 2, 2)), *segments])


def symmetry(ring: Outline | Points, nodes: int = 100) -> Symmetry:
    """Pair the opposite sides of an outline.

    Examples
    --------
    >>> bar = symmetry(np.array([[0, 0], [60, 0], [60, 8], [0, 8]]))
    >>> len(bar.branches), round(float(np.median(bar.lengths)))
    (1, 8)
    """
    ring = as_ring(ring)
    if not signed_area(ring):
        raise InputError("An outline that encloses no area has no opposite sides to pair.")
    points = equilateral([ring], nodes)[0]
    state, discs = to_states(points[None])[0], new_discs(nodes)
    update_ribs(state, discs)
    lengths = state[RIB, 1:-1] * perimeter(points)
    psi = _untangled(discs[PARTNER, :nodes].astype(np.intp), lengths)
    paired = np.flatnonzero(psi >= 0)
    pairs = np.unique(np.sort(np.column_stack([paired, psi[paired]])), axis=0)
    ribs = points[pairs]
    branches = _branches(pairs, ribs.mean(axis=1), nodes)
    return Symmetry(points, psi, lengths, state[BREAK, 1:-1] > 0, ribs, branches)


def _untangled(psi: Indices, lengths: Reals) -> Indices:
    """Drop the longer of any two ribs that cross, as the diameters of one circle can."""
    low, high = np.sort([np.arange(len(psi)), psi], axis=0)
    kept = np.zeros(len(psi), bool)
    for i in np.argsort(lengths, kind="stable"):
        starts_inside = (low[i] < low) & (low < high[i]) & (high[i] < high)
        ends_inside = (low < low[i]) & (low[i] < high) & (high < high[i])
        kept[i] = psi[i] >= 0 and not (kept & (starts_inside | ends_inside)).any()
    return np.where(kept, psi, -1)


def _branches(pairs: Indices, middles: Points, nodes: int) -> tuple[Points, ...]:
    """Ribs cut the shape into cells, which form a tree. Follow it from fork or tip to the next."""
    # Rib k lies between its own cell k and the cell of the smallest rib that encloses it.
    outermost = len(pairs)
    cells: list[list[int]] = [[k] for k in range(len(pairs))] + [[]]
    outer = np.full(len(pairs), outermost)
    spans = pairs[:, 1] - pairs[:, 0]
    for k, (low, high) in enumerate(pairs):
        around = (pairs[:, 0] <= low) & (pairs[:, 1] >= high) & (spans > high - low)
        if around.any():
            outer[k] = np.where(around, spans, nodes).argmin()
        cells[outer[k]].append(k)
    branches, seen = [], set()
    for start, ribs in enumerate(cells):
        for rib in ribs if len(ribs) != 2 else ():
            if rib in seen:
                continue
            path = [rib]
            cell = outer[rib] if start == rib else rib
            while len(cells[cell]) == 2:
                path.append(sum(cells[cell]) - path[-1])
                cell = outer[path[-1]] if cell == path[-1] else path[-1]
            seen.update(path)
            forks = [middles[cells[end]].mean(axis=0, keepdims=True) for end in (start, cell)]
            head, tail = forks[0][: len(ribs) > 2], forks[1][: len(cells[cell]) > 2]
            branches.append(np.vstack([head, middles[path], tail]))
    return tuple(line for line in branches if len(line) > 1)
