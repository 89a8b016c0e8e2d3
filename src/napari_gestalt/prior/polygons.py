"""From traced rings to the prior's shape space: polygons of N equal sides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours import Outline, Points, resample_ring
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.contours.geometry import check_finite, outer_ring
from napari_gestalt.errors import InputError

Rings = Sequence[Outline | Points] | Reals

MIN_NODES, MAX_NODES = 6, 512

OVERSAMPLING = 4
"""Points per side at which a ring is smoothed."""
SMOOTHING_PASSES = 4
"""Binomial passes over those points: a deviation of 0.35 sides, which removes pixel steps."""
SMOOTH, RAGGED = 0.05, 0.12
"""The share of its length that smoothing takes from a ring. Below the first, the ring is left as
it is. Above the second, it is a staircase of pixels or as rough, and is smoothed in full."""
EQUALISING_PASSES = 6
"""Each pass evens out the sides. They end equal to 1 %, unless a limb is thinner than a side."""


def check_nodes(nodes: int) -> int:
    """The number of nodes N as an integer, if it is within the limits."""
    return whole_number(nodes, "nodes", MIN_NODES, MAX_NODES)


def equilateral(rings: Rings, nodes: int) -> Reals:
    """Polygons (M, nodes, 2) with nearly equal sides that follow the rings, in their coordinates.

    Each runs in the positive sense from the point farthest from its ring's centroid, so it does
    not depend on the ring's direction, start or vertices. A ring with no length gives a circle.
    """
    polygons = np.empty((len(rings), check_nodes(nodes), 2))
    if not len(rings):
        return polygons
    try:
        outer = [np.asarray(outer_ring(ring)) for ring in rings]
        points = np.ascontiguousarray(np.concatenate(outer, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError("Each outline must be an (n, 2) array of numbers.") from error
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError("Each outline must be an (n, 2) array of numbers.")
    check_finite(points)
    sizes = np.fromiter(map(len, outer), np.int64, len(rings))
    _equilateral(points, sizes, polygons)
    return polygons


@kernel
def _measure(points: Reals, arc: Reals) -> float:
    """Fill `arc` with the length of a ring up to each point and round to the first again."""
    count = len(points)
    arc[0] = 0.0
    for i in range(count):
        j = i + 1 if i + 1 < count else 0
        dr, dc = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
        arc[i + 1] = arc[i] + np.sqrt(dr * dr + dc * dc)
    return arc[count]


@kernel
def _oversample(ring: Reals, length: float, fine: Reals, arc: Reals) -> None:
    """Fill `fine` with even points of a ring, in the positive sense. The last repeats."""
    size, area = len(fine) - 1, 0.0
    even = resample_ring(ring, size)
    for k in range(1, size - 1):
        area += (even[k, 0] - even[0, 0]) * (even[k + 1, 1] - even[0, 1])
        area -= (even[k, 1] - even[0, 1]) * (even[k + 1, 0] - even[0, 0])
    for axis in range(2):
        for k in range(1, (size + 1) // 2 if area < 0 else 0):
            even[k, axis], even[size - k, axis] = even[size - k, axis], even[k, axis]
        for k in range(size):
            fine[k, axis] = even[k, axis]
        for _ in range(SMOOTHING_PASSES):
            before, fine[size, axis] = fine[size - 1, axis], fine[0, axis]
            for k in range(size):
                here = fine[k, axis]
                fine[k, axis] = 0.25 * (before + fine[k + 1, axis]) + 0.5 * here
                before = here
    lost = 1 - _measure(fine[:size], arc) / length
    smooth = min(max((lost - SMOOTH) / (RAGGED - SMOOTH), 0.0), 1.0)
    for axis in range(2):
        for k in range(size):
            fine[k, axis] = even[k, axis] + smooth * (fine[k, axis] - even[k, axis])
        fine[size, axis] = fine[0, axis]


@kernel
def _equilateral(points: Reals, sizes: NDArray[np.int64], polygons: Reals) -> None:
    nodes = polygons.shape[1]
    arc, chords = np.empty(len(points) + OVERSAMPLING * nodes + 1), np.empty(nodes + 1)
    fine = np.empty((OVERSAMPLING * nodes + 1, 2))
    places, moved = np.empty(nodes + 1), np.empty(nodes + 1)
    stop = 0
    for m in range(len(sizes)):
        ring, polygon = points[stop : stop + sizes[m]], polygons[m]
        stop += sizes[m]
        length = _measure(ring, arc)
        if length == 0 or length < 1e-12 * (abs(ring[0, 0]) + abs(ring[0, 1])) + 1e-100:
            for i in range(nodes):
                polygon[i, 0] = np.cos(2 * np.pi * i / nodes)
                polygon[i, 1] = np.sin(2 * np.pi * i / nodes)
            continue
        _oversample(ring, length, fine, arc)
        for i in range(nodes + 1):
            places[i] = moved[i] = OVERSAMPLING * i
        for _ in range(EQUALISING_PASSES + 1):
            for i in range(nodes):
                places[i] = moved[i]
                k = min(int(places[i]), len(fine) - 2)
                for axis in range(2):
                    step = fine[k + 1, axis] - fine[k, axis]
                    polygon[i, axis] = fine[k, axis] + (places[i] - k) * step
            side, k = _measure(polygon, chords) / nodes, 0
            if side < 1e-6 * length / nodes:
                # A ring that retraces itself can put every node on one spot.
                polygon[0, 0] += length
                break
            for i in range(1, nodes):
                while chords[k + 1] <= i * side:
                    k += 1
                share = (i * side - chords[k]) / (chords[k + 1] - chords[k])
                moved[i] = places[k] + share * (places[k + 1] - places[k])
