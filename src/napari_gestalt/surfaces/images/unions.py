"""Candidate surfaces as unions of touching pieces."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.surfaces.images.pieces import Joints
from napari_gestalt.surfaces.images.regions import from_lists

Ints = NDArray[np.int64]

MOST = 4  # pieces in a freely chosen union; larger ones follow the weakest borders only
BUDGET = 3.0  # nats of evidence for borders that a free union may ignore
TOLL = 0.3  # nats for each further piece, which bounds the unions where no border is seen


def unions(joints: Joints, sizes: Ints, largest: float, freely: bool = True) -> sparse.csr_array:
    """Candidates (rows) by pieces (columns): each piece, and plausible unions up to an area.

    `joints.heights` is the chance that a border is real. Unless `freely`, the unions are nested.
    """
    costs = TOLL - np.log(1.001 - joints.heights)
    weak = np.flatnonzero(costs < BUDGET)
    weak = weak[np.argsort(costs[weak], kind="stable")]
    pairs, costs = joints.pairs[weak], costs[weak]
    small = _small_unions(pairs, costs, sizes, largest, MOST if freely else 1)
    nested = list(_hierarchy(pairs, sizes, largest))
    known = {tuple(row) for rows in small[1:] for row in rows.tolist()}
    nested = [union for union in nested if union not in known]
    members = np.concatenate([rows.ravel() for rows in small] + nested)
    counts = [np.full(len(rows), rows.shape[1]) for rows in small] + [list(map(len, nested))]
    return from_lists(members, np.cumsum(np.concatenate([[0], *counts])), len(sizes))


def _small_unions(
    pairs: Ints, costs: NDArray[np.float64], sizes: Ints, largest: float, most: int
) -> list[Ints]:
    """The connected unions of 1, 2, ... `most` pieces that ignore little evidence, as rows."""
    links = sparse.coo_array((costs, tuple(pairs.T)), (len(sizes), len(sizes)))
    links = (links + links.T).tocsr()
    found, spent = [np.arange(len(sizes))[:, None]], np.zeros(len(sizes))
    for count in range(1, most):
        steps = links[found[-1].ravel()].tocoo()
        grown = np.sort(np.column_stack([found[-1][steps.row // count], steps.col]))
        spent = spent[steps.row // count] + steps.data
        fits = (spent < BUDGET) & (sizes[grown].sum(axis=1) <= largest) & np.diff(grown).all(axis=1)
        order = np.flatnonzero(fits)[np.lexsort((spent[fits], *grown[fits].T[::-1]))]
        cheapest = order[np.diff(grown[order], axis=0, prepend=-1).any(axis=1)]
        found.append(grown[cheapest])
        spent = spent[cheapest]
    return found


def _hierarchy(pairs: Ints, sizes: Ints, largest: float) -> Iterator[tuple[int, ...]]:
    """The groups that form as pieces merge, in the order of their borders."""
    groups: list[tuple[tuple[int, ...], int]] = [
        ((piece,), size) for piece, size in enumerate(sizes.tolist())
    ]
    for a, b in pairs.tolist():
        (first, one), (second, other) = groups[a], groups[b]
        if first is not second and one + other <= largest:
            union = tuple(sorted(first + second))
            yield union
            for piece in union:
                groups[piece] = (union, one + other)
