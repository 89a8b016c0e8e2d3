"""Candidate surfaces as unions of touching pieces."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.surfaces.images.pieces import Joints
from napari_gestalt.surfaces.images.regions import from_lists

MOST = 4  # pieces in a freely chosen union; larger ones follow the weakest borders only
BUDGET = 3.0  # nats of evidence for borders that a free union may ignore
TOLL = 0.3  # nats for each further piece, which bounds the unions where no border is seen


def unions(
    joints: Joints, sizes: NDArray[np.int64], largest: float, freely: bool = True
) -> sparse.csr_array:
    """Candidates (rows) by pieces (columns): each piece, and plausible unions up to an area.

    `joints.heights` is the chance that a border is real. Unless `freely`, the unions are nested.
    """
    costs = TOLL - np.log(1.001 - joints.heights)
    order = np.argsort(costs, kind="stable")
    links = list(zip(joints.pairs[order].tolist(), costs[order].tolist(), strict=True))
    area = sizes.tolist()
    found = _small_unions(links if freely else [], area, largest) | _hierarchy(links, area, largest)
    starts = np.cumsum([0, *map(len, found)])
    return from_lists(np.array([piece for union in found for piece in union]), starts, len(area))


Links = list[tuple[list[int], float]]
Unions = dict[tuple[int, ...], float]


def _small_unions(links: Links, area: list[int], largest: float) -> Unions:
    """Every connected union of a few pieces that ignores little evidence, with how much."""
    beside: list[list[tuple[int, float]]] = [[] for _ in area]
    for (a, b), cost in links:
        if cost < BUDGET:
            beside[a].append((b, cost))
            beside[b].append((a, cost))
    found: Unions = {(piece,): 0.0 for piece in range(len(area))}
    newest = found
    for _ in range(MOST - 1):
        grown: Unions = {}
        for union, spent in newest.items():
            room = largest - sum(area[piece] for piece in union)
            for other, cost in (link for piece in union for link in beside[piece]):
                if spent + cost < BUDGET and area[other] <= room and other not in union:
                    key = tuple(sorted((*union, other)))
                    grown[key] = min(grown.get(key, BUDGET), spent + cost)
        found, newest = found | grown, grown
    return found


def _hierarchy(links: Links, area: list[int], largest: float) -> Unions:
    """The groups that form as pieces merge, weakest border first."""
    groups: list[tuple[tuple[int, ...], int]] = [
        ((piece,), size) for piece, size in enumerate(area)
    ]
    found: Unions = {}
    for (a, b), cost in links:
        (first, one), (second, other) = groups[a], groups[b]
        if cost < BUDGET and first is not second and one + other <= largest:
            union = tuple(sorted(first + second))
            found[union] = cost
            for piece in union:
                groups[piece] = (union, one + other)
    return found
