"""Candidate surfaces for long objects that cross: smooth paths along the ridges of the core.

Beads are strung along every ridge, and a candidate is the best continuation from one bead to
another, as wide as the examples. Two may share a crossing, but no longer stretch.
"""

import heapq

import numpy as np
from scipy import sparse, spatial

from napari_gestalt.arrays import Floats, Ints, Numbered, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import from_lists
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE
from napari_gestalt.image.filters import blur
from napari_gestalt.surfaces.candidates.base import Clues, Proposal

# Lengths are in half-widths of the examples.
SPACING = 1.25  # between beads, at least
STRIDE = 3.3  # of the longest link, which can jump a gap in a ridge
SHARED = 3.6  # of the longest stretch that two objects may have in common
TUBE = 1.1  # of a candidate's radius
SHARPEST = 1.1  # radians between two links
BENDING = 1.5  # cost of a turn of one radian, in lengths run off the ridge
OPEN_END = 4.0  # cost of stopping where the ridge goes on at full height
ENDS_PER_BEAD = 4  # paths kept that end at one bead
WORST = 9.0  # cost of the worst path kept


def propose(clues: Clues) -> Proposal | None:
    """Paths within the zones, if the examples are long. No two may share a stretch of ridge."""
    maps, zones, strand = clues.maps, clues.zones, clues.sizes.strand
    if strand is None:
        return None
    radius, core = strand.half_width * clues.diameter, blur(maps[DISTANCE])
    order = np.flatnonzero((zones > 0) & (core > 0.1))
    order = order[np.argsort(-core.ravel()[order], kind="stable")]
    beads = _string_beads(order, core, SPACING * radius)
    pairs = spatial.KDTree(beads).query_pairs(STRIDE * radius, output_type="ndarray")
    heights, costs = _link_costs(beads, pairs, core, maps[BOUNDARY], zones)
    both = np.concatenate([pairs, pairs[:, ::-1]])
    links = np.lexsort(both.T[::-1])
    links = links[np.tile(np.isfinite(costs), 2)[links]]
    first = np.searchsorted(both[links, 0], np.arange(len(beads) + 1))
    paths, starts, totals = _paths(
        beads / radius,
        both[links],
        first,
        np.tile(costs, 2)[links],
        np.tile(heights, 2)[links],
        strand.shortest / strand.half_width,
        strand.longest / strand.half_width,
    )
    kept = _best_per_end(paths, starts, np.argsort(totals, kind="stable"), len(beads))
    pixels, bounds = _tubes(beads, paths, starts, kept, zones, TUBE * radius)
    tubes = from_lists(pixels, bounds, zones.size)
    members = sparse.eye_array(len(kept), format="csr")
    return Proposal(tubes, members, _stretches(beads, radius, zones.shape))


def _stretches(beads: Reals, radius: float, shape: tuple[int, ...]) -> sparse.csr_array:
    pairs = spatial.KDTree(beads).query_pairs((SHARED + 2) * radius, output_type="ndarray")
    pairs = pairs[np.hypot(*(beads[pairs[:, 0]] - beads[pairs[:, 1]]).T) > SHARED * radius]
    pixels = np.ravel_multi_index(tuple(beads.astype(int).T), shape)[pairs]
    return from_lists(pixels.ravel(), 2 * np.arange(len(pairs) + 1), shape[0] * shape[1])


@kernel
def _string_beads(order: Ints, core: Floats, spacing: float) -> Reals:
    """The highest pixels on a ridge that are `spacing` apart."""
    height, width = core.shape
    free, beads, count = np.ones((height, width), np.bool_), np.empty((len(order), 2)), 0
    reach = int(spacing)
    for pixel in order:
        y, x = pixel // width, pixel % width
        if not free[y, x]:
            continue
        higher = 0
        for r in range(max(y - 2, 0), min(y + 3, height)):
            for c in range(max(x - 2, 0), min(x + 3, width)):
                higher += core[r, c] > core[y, x]
        if higher > 7:  # on a flank, about half of the 24 neighbours are higher
            continue
        beads[count, 0], beads[count, 1], count = y, x, count + 1
        for r in range(max(y - reach, 0), min(y + reach + 1, height)):
            for c in range(max(x - reach, 0), min(x + reach + 1, width)):
                free[r, c] &= (r - y) ** 2 + (c - x) ** 2 > spacing**2
    return beads[:count]


@kernel
def _link_costs(
    beads: Reals, pairs: Ints, core: Floats, contact: Floats, zones: Numbered
) -> tuple[Reals, Reals]:
    """Each link's lowest core, and its cost per length: how far it dips between its beads."""
    heights, costs, samples = np.ones(len(pairs)), np.zeros(len(pairs)), 12
    for i in range(len(pairs)):
        ay, ax, by, bx = (
            beads[pairs[i, 0], 0],
            beads[pairs[i, 0], 1],
            beads[pairs[i, 1], 0],
            beads[pairs[i, 1], 1],
        )
        start, stop, zone = core[int(ay), int(ax)], core[int(by), int(bx)], zones[int(ay), int(ax)]
        for step in range(samples + 1):
            t = step / samples
            y, x = int(ay + t * (by - ay) + 0.5), int(ax + t * (bx - ax) + 0.5)
            dip = max(start + t * (stop - start) - core[y, x], 0.0)
            heights[i] = min(heights[i], core[y, x])
            cost = 0.03 + 2 * dip + 0.3 * contact[y, x] * (1 - core[y, x])
            costs[i] += cost / samples if zones[y, x] == zone else np.inf
    return heights, costs


@kernel
def _paths(
    beads: Reals,
    links: Ints,
    first: Ints,
    costs: Reals,
    heights: Reals,
    shortest: float,
    longest: float,
) -> tuple[Ints, Ints, Reals]:
    """The cheapest paths from each bead to each later one: their beads, starts and costs."""
    count = len(links)
    length, angle, onward = np.empty(count), np.empty(count), np.zeros((2, count))
    for i in range(count):
        dy = beads[links[i, 1], 0] - beads[links[i, 0], 0]
        dx = beads[links[i, 1], 1] - beads[links[i, 0], 1]
        length[i], angle[i] = np.hypot(dy, dx), np.arctan2(dy, dx)
    for i in range(count):
        for end in range(2):
            for j in range(first[links[i, end]], first[links[i, end] + 1]):
                ahead = np.cos(angle[j] - angle[i]) * (2 * end - 1)
                onward[end, i] = max(
                    onward[end, i], OPEN_END * heights[j] * min(2 * ahead - 0.5, 1)
                )
    paths, starts, totals = [0], [1], [0.0]
    visit, before, run = np.full(count, -1), np.full(count, -1), np.zeros(count)
    for bead in range(len(beads)):
        heap = [(0.0, 0, 0)][:0]
        for j in range(first[bead], first[bead + 1]):
            heapq.heappush(heap, (onward[0, j] + costs[j] * length[j], j, -1))
        while heap:
            spent, i, previous = heapq.heappop(heap)
            if visit[i] == bead:
                continue
            visit[i], before[i] = bead, previous
            run[i], end = length[i] + (run[previous] if previous >= 0 else 0.0), links[i, 1]
            if end > bead and run[i] >= shortest and spent + onward[1, i] < WORST:
                paths.append(end)
                j = i
                while j >= 0:
                    paths.append(links[j, 0])
                    j = before[j]
                starts.append(len(paths))
                totals.append(spent + onward[1, i])
            for j in range(first[end], first[end + 1]):
                turn = abs((angle[j] - angle[i] + np.pi) % (2 * np.pi) - np.pi)
                cost = spent + BENDING * turn**2 + costs[j] * length[j]
                if turn < SHARPEST and cost < WORST and run[i] + length[j] <= longest:
                    heapq.heappush(heap, (cost, j, i))
    return np.array(paths), np.array(starts), np.array(totals)[1:]


@kernel
def _best_per_end(paths: Ints, starts: Ints, order: Ints, count: int) -> Ints:
    """The paths that are among the best at one of their ends, one for each pair of ends."""
    partners, used = np.full((count, ENDS_PER_BEAD), -1), np.zeros(count, np.int64)
    kept, total = np.empty(len(order), np.int64), 0
    for i in order:
        a, b = paths[starts[i]], paths[starts[i + 1] - 1]
        known = False
        for slot in range(ENDS_PER_BEAD):
            known |= partners[a, slot] == b or partners[b, slot] == a
        if not known and min(used[a], used[b]) < ENDS_PER_BEAD:
            kept[total], total = i, total + 1
            for end, other in ((a, b), (b, a)):
                if used[end] < ENDS_PER_BEAD:
                    partners[end, used[end]] = other
                    used[end] += 1
    return kept[:total]


@kernel
def _tubes(
    beads: Reals, paths: Ints, starts: Ints, kept: Ints, zones: Numbered, radius: float
) -> tuple[Ints, Ints]:
    """The pixels of each path's zone within `radius` of it."""
    height, width = zones.shape
    stamp, pixels, bounds = np.full((height, width), -1, np.int32), [0][:0], [0]
    for i in kept:
        for k in range(starts[i], starts[i + 1] - 1):
            ay, ax = beads[paths[k], 0], beads[paths[k], 1]
            dy, dx = beads[paths[k + 1], 0] - ay, beads[paths[k + 1], 1] - ax
            zone, inverse = zones[int(ay), int(ax)], 1 / (dy * dy + dx * dx)
            top, left = max(int(ay + min(dy, 0) - radius), 0), max(int(ax + min(dx, 0) - radius), 0)
            for y in range(top, min(int(ay + max(dy, 0) + radius) + 1, height)):
                for x in range(left, min(int(ax + max(dx, 0) + radius) + 1, width)):
                    if zones[y, x] == zone and stamp[y, x] != i:
                        t = min(max(((y - ay) * dy + (x - ax) * dx) * inverse, 0.0), 1.0)
                        if (y - ay - t * dy) ** 2 + (x - ax - t * dx) ** 2 <= radius**2:
                            stamp[y, x] = i
                            pixels.append(y * width + x)
        bounds.append(len(pixels))
    return np.array(pixels), np.array(bounds)
