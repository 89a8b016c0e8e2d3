"""Candidate surfaces as loops of stretches, joined by good continuation under other objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull

from napari_gestalt.arrays import Indices, Numbered, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours import fill_ring
from napari_gestalt.contours.curves import (
    Curve,
    Tips,
    angle,
    area,
    continuations,
    span,
    to_curve,
    to_points,
    unit,
)
from napari_gestalt.contours.regions import Regions, from_lists, largest_piece, main_ring, window
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE
from napari_gestalt.prior.gaps import POINTS, ring_of
from napari_gestalt.surfaces import grouping
from napari_gestalt.surfaces.energy import Terms
from napari_gestalt.surfaces.overlaps.pile import Pile

NEAREST = 28  # stretches tried after each
WIDEST = 2.6  # radians between a tip's heading and its gap
KEPT = 6  # links out of each stretch, and into it
MATCHINGS, SHAKE = 40, (0.3, 2.2)  # and the range of the noise on their energies, in nats
ALONE = 5.0  # nats for leaving a stretch in no loop
SIZES = (0.06, 8.0)  # the smallest and largest loop, in typical areas
LIKELY = 0.4  # chance of a plain candidate from which its bites are filled in
BITE, SHORTEST = 1.0, 6  # pixels that a bite is deep and long, at least
STRAY = 4.0  # pixels that good continuation may run over the ground


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed border of runs of stretches, and the arcs across the gaps after them.

    `links` are the indices of its links, and `support` the share of the matchings that found it.
    One that fills in the bites of a plain candidate has neither.
    """

    runs: list[Curve]
    tips: tuple[Tips, Tips]
    arcs: Curve
    links: Indices
    support: float


def find_links(pile: Pile) -> tuple[grouping.Links, Terms]:
    """Which stretch may follow which on one object, and the terms that speak for each link."""
    silhouette, scene = pile.silhouette, pile.scene
    (tails, tail_bend), (heads, head_bend) = (silhouette.tips(silhouette.paths, k) for k in (1, -1))
    near = grouping.relate(tails, heads, NEAREST, np.cos(WIDEST))
    zone = scene.zones.take(
        pile.flat(silhouette.inner[silhouette.sizes.cumsum() - silhouette.sizes // 2 - 1])
    )
    onward, each = silhouette.following, np.arange(len(silhouette.paths))
    near = near[(zone[near.first] == zone[near.second]) & (near.second != onward[near.first])]
    half = angle(tails.heading, -heads.heading[onward]) / 2
    parts: Any = (near.first, each), (near.second, onward), (near.leave, half), (near.arrive, half)
    links = grouping.Links(*map(np.concatenate, parts))
    arcs = continuations(tails.at(links.first), heads.at(links.second), 16)
    at = pile.flat(arcs)
    inside = pile.depth.take(at).min(axis=1) > -STRAY
    links, arcs, at = links[inside], arcs[inside], at[inside]

    a, b, depth = links.first, links.second, pile.depth.take(at)
    gap = np.abs(np.diff(arcs)).sum(axis=1)
    owned = pile.owned(pile.plain).T.tocsr()
    together = owned[a].multiply(owned[b])
    whole_turn = np.array(
        [angle(*(np.diff(p)[k] for k in np.s_[:-1, 1:])).sum() for p in silhouette.paths]
    )
    edge = pile.edges.along(arcs)
    terms = {
        "through": b == onward[a],
        "itself": a == b,
        "gap": np.sqrt(gap / scene.diameter),
        "bend": links.leave + links.arrive,
        "least bend": np.minimum(links.leave, links.arrive),
        "skew": np.abs(links.leave - links.arrive),
        "curvature": np.arcsinh((links.leave + links.arrive) * scene.diameter / (gap + 4)),
        "outside": np.minimum(depth, 0).mean(axis=1),
        "depth": np.arcsinh(10 * depth.mean(axis=1) / scene.diameter),
        "shallowest": np.arcsinh(depth[:, 4:-4].min(axis=1)),
        "core": scene.maps[DISTANCE].take(at).mean(axis=1),
        "best core": scene.maps[DISTANCE].take(at).max(axis=1),
        "contact": scene.maps[BOUNDARY].take(at).mean(axis=1),
        "edge": edge.mean(axis=1),
        "edge scatter": edge.std(axis=1),
        "chosen together": together @ pile.chosen,
        "good together": _best(together, pile.chances[0]),
        "match together": _best(together, pile.chances[1]),
    }
    ends = {
        "first": (a, onward[a], links.leave, tail_bend),
        "second": (b, b, links.arrive, head_bend),
    }
    for name, (own, inducer, turn, curvature) in ends.items():
        terms |= {
            f"{name}: turn": turn,
            f"{name}: length": np.log(silhouette.sizes[own] / scene.diameter),
            f"{name}: whole turn": whole_turn[own],
            f"{name}: curvature": np.arcsinh(curvature[own] * scene.diameter / 2),
            f"{name}: notch": silhouette.turns[inducer, 0],
            f"{name}: wide notch": silhouette.turns[inducer, 1],
            f"{name}: good": _best(owned, pile.chances[0])[own],
        }
    return links, terms


def _best(shares: sparse.csr_array, values: Reals) -> Reals:
    """For each row, the largest product of a share and its column's value."""
    shares, best = sparse.coo_array(shares), np.zeros(shares.shape[0])
    np.maximum.at(best, shares.row, shares.data * values[shares.col])
    return best


def find_loops(pile: Pile, links: grouping.Links, energies: Reals) -> list[Loop]:
    """The loops of matchings under noisy `energies`, which are log-odds against each link."""
    silhouette, random = pile.silhouette, np.random.default_rng(0)
    costs = np.logaddexp(0, energies)
    allowed = grouping.cheapest(links.first, costs, KEPT) | grouping.cheapest(
        links.second, costs, KEPT
    )
    allowed &= costs < 2 * ALONE

    def rounds() -> Iterator[grouping.Round]:
        for shake in np.linspace(*SHAKE, MATCHINGS):
            noise = shake * random.standard_normal(len(costs))
            yield grouping.Round(costs - ALONE + noise, allowed)

    gapped = links.second != silhouette.following[links.first]
    found = []
    for loop, times in grouping.find_loops(links, len(silhouette.paths), rounds()):
        if not len(gaps := np.flatnonzero(gapped[loop])):
            continue
        chain, runs = np.roll(links.first[loop], -1 - gaps[0]).tolist(), []
        for start, stop in pairwise([*(gaps - gaps[0]), len(chain)]):
            first, *rest = (silhouette.paths[k] for k in chain[start:stop])
            runs.append(np.concatenate([first, *(path[1:] for path in rest)]))
        found.append((runs, loop, times / MATCHINGS))
    return _closed(pile, [*found, *((runs, np.zeros(0, np.intp), 0.0) for runs in _bitten(pile))])


def _bitten(pile: Pile) -> Iterator[list[Curve]]:
    """The runs of border of likely plain candidates, less the bites that their neighbours take.

    A bite lies between two T-junctions, which need not be on the silhouette.
    """
    for k in np.flatnonzero(pile.chosen + pile.chances[0] > LIKELY):
        own = pile.plain.indices[pile.plain.indptr[k] : pile.plain.indptr[k + 1]]
        mask, top, left = window(own, len(pile.depth), pile.depth.shape[1], 1)
        ring = to_curve(main_ring(mask)) + complex(top, left)
        if (inner := pile.edges.deep.take(pile.flat(ring))).sum() < SHORTEST:
            continue
        hull = np.sort(ConvexHull(to_points(ring), qhull_options="QJ").vertices)
        ends, bites = np.append(hull[1:], hull[0] + len(ring)), []
        for start, stop in np.column_stack([hull, ends])[ends - hull > SHORTEST]:
            part = span(ring, start, stop)
            depth = ((part - part[0]) * unit(part[-1] - part[0]).conj()).imag.max()
            if depth > BITE and span(inner, start, stop).mean() > 0.4:
                bites += [start, stop]
        if bites:
            cuts = np.append(bites[1:], bites[0] + len(ring)).reshape(-1, 2)
            if runs := [span(ring, start, stop) for start, stop in cuts if stop > start + 2]:
                yield runs


def _closed(pile: Pile, found: list[tuple[list[Curve], Indices, float]]) -> list[Loop]:
    """The loops of a likely size, from the runs, links and support of each."""
    if not found:
        return []
    every = [run for runs, _, _ in found for run in runs]
    starts = np.cumsum([0, *(len(runs) for runs, _, _ in found)])
    after = np.arange(1, len(every) + 1)
    after[starts[1:] - 1] = starts[:-1]
    dives, rises = pile.silhouette.tips(every, 1)[0], pile.silhouette.tips(every, -1)[0].at(after)
    arcs, loops = continuations(dives, rises, POINTS - 1), []
    for (runs, links, support), own in zip(found, map(slice, starts, starts[1:]), strict=True):
        if SIZES[0] < pile.scene.sizes(np.array(area(ring_of(runs, arcs[own])))) < SIZES[1]:
            loops.append(Loop(runs, (dives.at(own), rises.at(own)), arcs[own], links, support))
    return loops


def enclosed(loops: list[Loop], zones: Numbered) -> tuple[Regions, Reals]:
    """The pixels of each loop within its zone, and the share of the loop that lies outside it."""
    filled = [_filled(to_points(ring_of(loop.runs, loop.arcs)), zones) for loop in loops]
    members = np.concatenate([np.zeros(0, np.int64), *(own for own, _ in filled)])
    starts = np.cumsum([0, *(len(own) for own, _ in filled)])
    return from_lists(members, starts, zones.size), np.array([lost for _, lost in filled])


@kernel
def _filled(ring: Reals, zones: Numbered) -> tuple[Indices, float]:
    height, width = zones.shape
    top, left = max(int(ring[:, 0].min()), 0), max(int(ring[:, 1].min()), 0)
    bottom, right = min(int(ring[:, 0].max()) + 2, height), min(int(ring[:, 1].max()) + 2, width)
    mask = np.zeros((max(bottom - top, 1), max(right - left, 1)), np.uint8)
    for k in range(len(ring)):
        ring[k, 0], ring[k, 1] = ring[k, 0] - top, ring[k, 1] - left
    fill_ring(mask, ring)
    zone = lead = total = 0
    for y in range(bottom - top):  # Boyer and Moore's vote for the commonest zone.
        for x in range(right - left):
            total += mask[y, x]
            if mask[y, x] and zones[top + y, left + x]:
                zone = zone if lead else zones[top + y, left + x]
                lead += 1 if zones[top + y, left + x] == zone else -1
    own = np.zeros(mask.shape, np.bool_)
    for y in range(bottom - top):
        for x in range(right - left):
            own[y, x] = mask[y, x] and zone > 0 and zones[top + y, left + x] == zone
    own, found, count = largest_piece(own), np.empty(total, np.int64), 0
    for y in range(bottom - top):
        for x in range(right - left):
            if own[y, x]:
                found[count], count = (top + y) * width + left + x, count + 1
    return found[:count], 1 - count / max(total, 1)
