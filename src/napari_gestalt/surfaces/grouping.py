"""Grouping: which stretch of border follows which, in drawings, masks and micrographs alike.

Giving each stretch one successor, or none, is an assignment problem, so the best set of disjoint
loops comes from one matching however many stretches there are. Further matchings, under other
terms, supply the rivals that the full energy then ranks.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.contours.curves import Curve, Tips, to_points, turns, unit


@dataclass(frozen=True, eq=False)
class Links:
    """Directed links between stretches. `leave` and `arrive` are as in `curves.bridge`."""

    first: Indices
    second: Indices
    leave: Reals
    arrive: Reals

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, part.name)[which] for part in fields(self)))


class Round(NamedTuple):
    """The terms of one matching: each link's energy against none, and which links it may use.

    With `rivals`, a loop that was found before loses its worst link from `allowed`, which makes
    way for another in the later rounds that share that array.
    """

    energies: Reals
    allowed: NDArray[np.bool_]
    rivals: bool = False


def relate(tails: Tips, heads: Tips, nearest: int, least: Reals | float) -> Links:
    """Links from where each stretch stops to the `nearest` places where one starts.

    Both tips must face the gap: the cosine of their angle with it is above the stretch's `least`.
    """
    count = len(tails.point)
    nearest, least = min(nearest, count), np.broadcast_to(least, count)
    tree = KDTree(to_points(heads.point))
    b = tree.query(to_points(tails.point), range(1, nearest + 1))[1].ravel()
    a = np.repeat(np.arange(count), nearest)
    way: Curve = unit(heads.point[b] - tails.point[a])
    facing = (way * tails.heading[a].conj()).real > least[a]
    facing &= -(way * heads.heading[b].conj()).real > least[b]
    a, b = a[facing], b[facing]
    return Links(a, b, *turns(tails.at(a), heads.at(b)))


def cheapest(group: Indices, cost: Reals, kept: int) -> NDArray[np.bool_]:
    """Which entries are among the `kept` cheapest of their group."""
    order = np.argsort(group * 100.0 + cost.clip(-40, 40))
    best = np.empty(len(order), np.bool_)
    best[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order]) < kept
    return best


def find_loops(links: Links, count: int, rounds: Iterable[Round]) -> list[tuple[Indices, int]]:
    """Distinct closed chains of `count` stretches: their links in order, and how often found."""
    found: dict[frozenset[int], Indices] = {}
    times = Counter[frozenset[int]]()
    for energies, allowed, rivals in rounds:
        for loop in _cover(count, links, energies, allowed):
            key = frozenset(loop)
            if rivals and key in found:
                allowed[loop[energies[loop].argmax()]] = False
            found[key] = np.array(loop)
            times[key] += 1
    return [(loop, times[key]) for key, loop in found.items()]


def _cover(
    count: int, links: Links, energies: Reals, allowed: NDArray[np.bool_]
) -> Iterator[list[int]]:
    """The disjoint loops of least total energy, as indices of links."""
    usable, alone = np.flatnonzero(allowed), np.arange(count)
    if not len(usable):
        return
    first, second = links.first[usable], links.second[usable]
    # Whole, positive weights: the matching can cycle on rounding errors, and takes 0 as no link.
    weights = np.rint(100 * (np.append(energies[usable], np.zeros(count)).clip(-99) + 100))
    graph = sparse.csr_array((weights, (np.append(first, alone), np.append(second, alone))))
    successor = min_weight_full_bipartite_matching(graph)[1]
    taken = usable[successor[first] == second]
    leaving = dict(zip(links.first[taken].tolist(), taken.tolist(), strict=True))
    following = successor.tolist()
    while leaving:
        node, loop = next(iter(leaving)), []
        while node in leaving:
            loop.append(leaving.pop(node))
            node = following[node]
        yield loop
