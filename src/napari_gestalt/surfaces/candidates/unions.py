"""Candidate surfaces as unions of touching superpixels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.arrays import Ints
from napari_gestalt.contours.regions import areas, from_lists, regions_of
from napari_gestalt.evidence.maps import BOUNDARY
from napari_gestalt.surfaces.candidates.base import Clues, Proposal
from napari_gestalt.surfaces.superpixels import Adjacency, adjacency

MOST = 4  # superpixels in a freely chosen union; larger ones follow the weakest borders only
BUDGET = 3.0  # nats of evidence for borders that a free union may ignore
TOLL = 0.3  # nats for each further superpixel, which bounds the unions where no border is seen


def propose(clues: Clues) -> Proposal:
    """Every superpixel and their plausible unions. Only long objects may share a superpixel."""
    parts, compact = regions_of(clues.superpixels)[0], clues.sizes.strand is None
    borders = adjacency(clues.superpixels, clues.zones, clues.maps[BOUNDARY])
    members = unions(borders, areas(parts), clues.sizes.largest * clues.diameter**2, compact)
    firsts = parts.indices[parts.indptr[: parts.shape[0] * compact]]
    return Proposal(parts, members, from_lists(firsts, np.arange(len(firsts) + 1), parts.shape[1]))


def unions(
    borders: Adjacency, sizes: Ints, largest: float, freely: bool = True
) -> sparse.csr_array:
    """Candidates (rows) by superpixels (columns): each alone, and likely unions up to an area.

    `borders.heights` is the chance that a border is real. Unless `freely`, the unions are nested.
    """
    costs = TOLL - np.log(1.001 - borders.heights)
    weak = np.flatnonzero(costs < BUDGET)
    weak = weak[np.argsort(costs[weak], kind="stable")]
    pairs, costs = borders.pairs[weak], costs[weak]
    small = _small_unions(pairs, costs, sizes, largest, MOST if freely else 1)
    nested = list(_hierarchy(pairs, sizes, largest))
    known = {row for rows in small[1:] for row in zip(*rows.T.tolist(), strict=True)}
    nested = [union for union in nested if union not in known]
    members = np.concatenate([rows.ravel() for rows in small] + nested)
    counts = [np.full(len(rows), rows.shape[1]) for rows in small] + [list(map(len, nested))]
    return from_lists(members, np.cumsum(np.concatenate([[0], *counts])), len(sizes))


def _small_unions(
    pairs: Ints, costs: NDArray[np.float64], sizes: Ints, largest: float, most: int
) -> list[Ints]:
    """The connected unions of 1, 2, ... `most` superpixels that ignore little evidence, as rows."""
    links = sparse.coo_array((costs, tuple(pairs.T)), (len(sizes), len(sizes)))
    links = (links + links.T).tocsr()
    found, spent = [np.arange(len(sizes))[:, None]], np.zeros(len(sizes))
    for count in range(1, most):
        steps = links[found[-1].ravel()].tocoo()
        old, new = steps.row // count, steps.col
        spent, area = spent[old] + steps.data, sizes[found[-1]].sum(axis=1)[old] + sizes[new]
        fits = np.flatnonzero((spent < BUDGET) & (area <= largest))
        fits = fits[(found[-1][old[fits]] != new[fits, None]).all(axis=1)]
        grown, spent = np.sort(np.column_stack([found[-1][old[fits]], new[fits]])), spent[fits]
        order = np.lexsort((spent, *grown.T[::-1]))
        cheapest = order[np.diff(grown[order], axis=0, prepend=-1).any(axis=1)]
        found.append(grown[cheapest])
        spent = spent[cheapest]
    return found


def _hierarchy(pairs: Ints, sizes: Ints, largest: float) -> Iterator[tuple[int, ...]]:
    """The groups that form as superpixels merge, in the order of their borders."""
    groups: list[tuple[tuple[int, ...], int]] = [
        ((superpixel,), size) for superpixel, size in enumerate(sizes.tolist())
    ]
    for a, b in pairs.tolist():
        (first, one), (second, other) = groups[a], groups[b]
        if first is not second and one + other <= largest:
            union = tuple(sorted(first + second))
            yield union
            for superpixel in union:
                groups[superpixel] = (union, one + other)
