"""Good continuation: which inducer may follow which along an illusory border, and at what cost.

Costs are in nats. Evidence is the log of how much likelier an alignment is along one border than
between unrelated inducers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_gestalt.arrays import Labels, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import Curve, Tips, angle, to_points, unit
from napari_gestalt.surfaces import grouping
from napari_gestalt.surfaces.drawings.inducers import Inducer
from napari_gestalt.surfaces.drawings.sides import sides

PAIRS = 1_000_000
"""About this many pairs of inducers are tried, the nearest first."""
KEPT = 5
"""Links kept into and out of each inducer, for each kind of partner."""
MAX_ANGLE = np.radians(72)
"""The most that an edge may point away from the inducer that continues it."""
STRAIGHT, ARC, LOOSE = 0.45, 0.4, 0.15
"""The shares of illusory borders that are straight, circular, and merely smooth."""
ARC_BEND, LOOSE_ANGLE = 0.9, 0.2
"""Deviations, in radians, of an arc's whole turn and of each end of a merely smooth border."""
GAP = 1.7
"""The cost of a gap, per log of (1 + gap / the edges beside it)."""
CONCAVE = 1.0
"""The cost per radian of an illusory border that curves into its own surface."""
CROSSING = (0.4, 1.5, 5.0)
"""The cost of running over a line between line ends, over any other line, and over a patch."""


@dataclass(frozen=True, eq=False)
class Links(grouping.Links):
    """Links between inducers, with what speaks for and against each."""

    evidence: Reals
    cost: Reals
    backward: NDArray[np.bool_]
    """Whether it joins line ends that point away from each other, as round a patch of lines."""
    slant: Reals
    """A further cost that steers the search among line ends, whose evidence needs whole loops."""


def gaussian(x: Any, deviation: Any) -> Any:
    """The normal density."""
    return np.exp(-0.5 * (x / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))


def end_spacing(inducers: list[Inducer]) -> Reals:
    """For each line end, the distance to the next that points about the same way."""
    spacing = np.array([one.arms[0] for one in inducers], float)
    ends = np.flatnonzero([one.is_end for one in inducers])
    if len(ends) > 1:
        points = to_points(np.array([inducers[k].point for k in ends]))
        towards = np.array([inducers[k].towards for k in ends])
        distance, other = KDTree(points).query(points, range(2, min(len(ends), 9) + 1))
        alike = np.abs(angle(towards[:, None], towards[other])) < 1.65
        spacing[ends] = np.where(alike, distance, distance[:, -1:]).min(axis=1).clip(2)
    return spacing


def find_links(inducers: list[Inducer], spacing: Reals, regions: Labels) -> Links:
    """The few best links into and out of each inducer."""
    count = len(inducers)
    heads, tails = (np.array([one.path[k] for one in inducers]) for k in (0, -1))
    entries, exits = np.array([one.headings for one in inducers], complex).T
    head_arm, tail_arm = np.array([one.arms for one in inducers], float).T
    towards = np.array([one.towards for one in inducers])
    is_end = np.array([one.is_end for one in inducers])
    host, ground = np.array([(one.border.region, one.ground) for one in inducers]).T

    # A line may meet the border at any angle, but it comes from outside the surface.
    least = np.where(is_end, -0.25, np.cos(MAX_ANGLE))
    out, into = (np.where(is_end, -1j * towards, along) for along in (exits, entries))
    near = grouping.relate(Tips(tails, out), Tips(heads, -into), max(48, PAIRS // count), least)
    a, b, (group, side) = near.first, near.second, sides(inducers, spacing)
    keep = (group[a] != group[b]) | (side[a] == side[b])
    near = near[keep & (ground[a] == ground[b]) & (a != b) & (np.abs(heads[b] - tails[a]) > 1)]
    a, b, leave, arrive = near.first, near.second, near.leave, near.arrive
    gap, way = np.abs(heads[b] - tails[a]), unit(heads[b] - tails[a])

    ends = is_end[a].astype(int) + is_end[b]
    blur_a, blur_b = (np.hypot(0.015 + 0.5 / arm, 0.6 / gap) for arm in (tail_arm[a], head_arm[b]))
    known, blur = np.where(is_end[a], arrive, leave), np.where(is_end[a], blur_b, blur_a)
    one_sided = np.pi * (STRAIGHT * gaussian(known, blur) + ARC * gaussian(known, ARC_BEND / 2))
    evidence = np.choose(
        ends, [relatable(leave, arrive, blur_a, blur_b), np.log(one_sided + 1e-9), 0]
    )

    beside = np.choose(
        ends, [tail_arm[a] + head_arm[b], np.where(is_end[a], head_arm[b], tail_arm[a]), 1]
    )
    sparse = np.log(np.maximum(gap / np.sqrt(spacing[a] * spacing[b]), 1))
    short = 0.7 * np.log1p(gap / (tail_arm[a] + head_arm[b]) * 2)
    cost = np.where(ends == 2, sparse + short, GAP * np.log1p(gap / beside))
    cost += CONCAVE * np.maximum(-leave - arrive, 0) * (ends == 0)
    # Two ends that point opposite ways must not pay for a loop of their own.
    opposed = np.sin(angle(towards[a], towards[b]) / 2) ** 4 * (ends == 2)
    slant = (is_end[a] * np.sin(leave) ** 2 + is_end[b] * np.sin(arrive) ** 2) / 2 + 3 * opposed
    # Edges too short to tell from straight are joined straight.
    level = np.hypot(leave / blur_a, arrive / blur_b) < 2
    leave, arrive = (np.where((ends == 0) & ~level, turn, 0) for turn in (leave, arrive))
    backward = (opposed > 0.25) & ((way * (towards[a] - towards[b]).conj()).real < 0)
    links = Links(a, b, leave, arrive, evidence, cost, backward, slant)

    kind, net = 2 * ends + (opposed > 0.25) + 2 * backward, cost + slant - evidence
    best_out, best_in = (grouping.cheapest(8 * end + kind, net, KEPT) for end in (a, b))
    links = links[(net < 12) & (best_out | best_in)]
    pairs = zip(links.first, links.second, strict=True)
    links = links[
        np.array([inducers[i].claims.isdisjoint(inducers[j].claims) for i, j in pairs], bool)
    ]
    a, b = links.first, links.second
    lined = np.zeros(regions.max() + 1, np.bool_)
    lined[host[is_end]] = True
    edged = ~(is_end[a] & is_end[b])
    ignored = np.column_stack([host[a], host[b], ground[a]])
    lines, patches = _crossings(
        regions, lined, tails[a], heads[b], links.leave, links.arrive, edged, ignored
    )
    links.cost[:] += np.where(edged, CROSSING[1], CROSSING[0]) * lines + CROSSING[2] * patches
    return links


def relatable(leave: Reals, arrive: Reals, blur_a: Reals, blur_b: Reals) -> Reals:
    """The evidence that two edges, whose headings are known this well, are of one border."""
    straight = gaussian(leave, blur_a) * gaussian(arrive, blur_b)
    skew = np.hypot(np.hypot(blur_a, blur_b), 0.03 * (leave + arrive))
    arc = 2 * gaussian(leave - arrive, skew) * gaussian(leave + arrive, ARC_BEND)
    loose = gaussian(leave, LOOSE_ANGLE) * gaussian(arrive, LOOSE_ANGLE)
    return np.log((2 * np.pi) ** 2 * (STRAIGHT * straight + ARC * arc + LOOSE * loose) + 1e-9)


@kernel
def _crossings(
    regions: Labels,
    lined: NDArray[np.bool_],
    start: Curve,
    stop: Curve,
    leave: Reals,
    arrive: Reals,
    edged: NDArray[np.bool_],
    ignored: NDArray[np.int64],
) -> tuple[Reals, Reals]:
    """How many lines and how many other regions each link runs over."""
    lines, patches = np.zeros(len(start)), np.zeros(len(start))
    for k in range(len(start)):
        chord, last = stop[k] - start[k], -1
        steps = int(abs(chord)) + 1
        # Ink that only grazes an edge's continuation from outside lies behind the surface too.
        inset = 0.01 + 2.5 / steps if edged[k] else 0.0
        for step in range(steps):
            t = step / steps
            z = start[k] + chord * complex(
                t, inset - t * (1 - t) * (leave[k] * (1 - t) + arrive[k] * t)
            )
            row = min(max(int(z.real + 0.5), 0), regions.shape[0] - 1)
            region = int(regions[row, min(max(int(z.imag + 0.5), 0), regions.shape[1] - 1)])
            if region != last and region != ignored[k, 0] and region != ignored[k, 1]:
                if region != ignored[k, 2]:
                    lines[k] += lined[region]
                    patches[k] += not lined[region]
                last = region
    return lines, patches
