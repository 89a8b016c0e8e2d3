"""Grouping: which stretch of border follows which, in drawings, masks and micrographs alike.

Giving each stretch one successor, or none, is an assignment problem, so the best set of disjoint
loops comes from one matching however many stretches there are. Further matchings, under other
terms, supply the rivals that the full energy then ranks.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.contours.curves import (
    Curve,
    Tips,
    angle,
    lengths,
    rough_tip,
    to_points,
    turns,
    unit,
)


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
    itself = links.first == links.second
    usable = np.flatnonzero(allowed & ~(itself & (energies >= 0)))
    if not len(usable):
        return
    first, second = links.first[usable], links.second[usable]
    alone = np.delete(np.arange(count), first[first == second])
    # Whole, positive weights: the matching can cycle on rounding errors, and takes 0 as no link.
    weights = np.rint(100 * (np.append(energies[usable], np.zeros(len(alone))).clip(-99) + 100))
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


def one_loop(stretches: Sequence[Curve]) -> list[Curve]:
    """Stretches that are known to bound one object, in the order and direction that joins them.

    It is the loop with the shortest and least bent gaps that reversing runs of it can reach.
    """
    count = len(stretches)
    if count < 2:
        return list(stretches)
    # Tip 2 k is the start of stretch k, and tip 2 k + 1 its end.
    arms = [arm for one in stretches for arm in (one[::-1].copy(), one)]
    headings = [rough_tip(arm, lengths(arm)[-1] / 4, 0.0, 0.0)[0] for arm in arms]
    tips = Tips(np.array([arm[-1] for arm in arms]), np.array(headings))
    leave, arrive = turns(Tips(tips.point[:, None], tips.heading[:, None]), tips)
    cost = np.abs(tips.point[:, None] - tips.point) * (1 + (leave**2 + arrive**2) / 4)
    # A stretch that bends far has the inside in its bend, so it tells which end follows which.
    bends = np.array([angle(*(np.diff(arm)[k] for k in np.s_[:-1, 1:])).sum() for arm in arms])
    sure = (bends / np.pi).clip(-1, 1) ** 3
    cost *= 1 + np.maximum(sure[:, None] * sure, 0)
    around = np.array([one[len(one) // 2] for one in stretches])
    tours = []
    for order in np.arange(count), np.argsort(np.angle(around - around.mean())):
        tour = (2 * order[:, None] + [0, 1]).ravel()
        while True:
            a, b = tour[1::2], np.roll(tour, -1)[1::2]
            gains = cost[a, b][:, None] + cost[a, b] - cost[a[:, None], a] - cost[b[:, None], b]
            i, j = np.unravel_index(np.triu(gains, 1).argmax(), gains.shape)
            if i == j or gains[i, j] <= 1e-9 * cost.max():
                break
            tour[2 * i + 2 : 2 * j + 2] = tour[2 * i + 2 : 2 * j + 2][::-1]
        tours.append((cost[a, b].sum(), tour[1::2].tolist()))
    return [arms[tip] for tip in min(tours)[1]]
