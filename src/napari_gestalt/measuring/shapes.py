"""Sizes and shapes of outlines, in physical units."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.contours import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.tables import Table


def outline_shapes(outlines: Sequence[Outline], affine: Points) -> Table:
    """A row per outline, under the (3, 3) map from (row, column) to the world."""
    linear, shift = affine[:2, :2].copy(), affine[:2, 2]
    rings = [ring for outline in outlines for ring in outline.rings]
    holes = np.array([len(outline.holes) for outline in outlines], int)
    pieces = np.array([len(outline.pieces) + 1 for outline in outlines], int)
    owner = np.repeat(np.arange(len(outlines)), holes + pieces)
    is_hole = np.arange(len(rings)) >= (np.cumsum(holes + pieces) - holes)[owner]
    points = np.concatenate([np.empty((0, 2)), *rings])
    if not np.abs(points).max(initial=0) < 1e8:
        raise InputError("To be measured, an outline must lie within 1e8 pixels of the origin.")
    sizes = np.array([len(ring) for ring in rings], np.int64)
    origins = np.floor(
        points[(np.cumsum(sizes) - sizes)[np.cumsum(holes + pieces) - holes - pieces]]
    )
    sums = np.zeros((len(outlines), 8))
    _integrate(points, sizes, owner, is_hole, origins, linear, sums)

    count, perimeter, enclosed = sums[:, 0], sums[:, 6], sums[:, 7]
    mean = sums[:, 1:3] / np.maximum(count, 1)[:, None]
    second = sums[:, [3, 4, 4, 5]].reshape(-1, 2, 2) / np.maximum(count, 1)[:, None, None]
    spread = linear @ (second - mean[:, :, None] * mean[:, None]) @ linear.T
    minor, major = 4 * np.sqrt(np.maximum(np.linalg.eigvalsh(spread), 0)).T
    centroid = (origins + mean) @ linear.T + shift
    pixel = abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0])
    hull = _hull_areas(points, np.cumsum(sizes)[np.cumsum(holes + pieces) - 1])
    return {
        "area": count * pixel,
        "perimeter": perimeter,
        "diameter": 2 * np.sqrt(np.maximum(count, 0) * pixel / np.pi),
        "major_axis": major,
        "minor_axis": minor,
        "circularity": 4 * np.pi * enclosed * pixel / np.maximum(perimeter**2, 1e-300),
        "solidity": enclosed / np.maximum(hull, 1e-300),
        "centroid_y": centroid[:, 0],
        "centroid_x": centroid[:, 1],
        "holes": holes,
        "pieces": pieces,
        "cut": np.array([outline.cut for outline in outlines], bool),
    }


@kernel
def _integrate(
    points: Points,
    sizes: NDArray[np.int64],
    owner: NDArray[np.int64],
    is_hole: NDArray[np.bool_],
    origins: Points,
    linear: Points,
    sums: NDArray[np.float64],
) -> None:
    """Add up 1, r, c, rr, rc and cc over each object's pixels, its length, and its exact area.

    Where an edge crosses a row, it adds or takes away the run of pixels to its left.
    """
    start = 0
    for ring in range(len(sizes)):
        top, left = origins[owner[ring], 0], origins[owner[ring], 1]
        count = rows = cols = rows2 = mixed = cols2 = length = area = 0.0
        for i in range(start, start + sizes[ring]):
            j = i + 1 if i + 1 < start + sizes[ring] else start
            r0, c0 = points[i, 0] - top, points[i, 1] - left
            r1, c1 = points[j, 0] - top, points[j, 1] - left
            down = linear[0, 0] * (r1 - r0) + linear[0, 1] * (c1 - c0)
            across = linear[1, 0] * (r1 - r0) + linear[1, 1] * (c1 - c0)
            length += np.sqrt(down * down + across * across)
            area += (r0 * c1 - r1 * c0) / 2
            sign = 1.0 if r1 < r0 else -1.0
            for row in range(int(np.ceil(min(r0, r1))), int(np.ceil(max(r0, r1)))):
                run = np.ceil(c0 + (c1 - c0) * (row - r0) / (r1 - r0))
                count += sign * run
                rows += sign * run * row
                cols += sign * run * (run - 1) / 2
                rows2 += sign * run * row * row
                mixed += sign * row * run * (run - 1) / 2
                cols2 += sign * run * (run - 1) * (2 * run - 1) / 6
        start += sizes[ring]
        sign = -1.0 if (area < 0) != is_hole[ring] else 1.0
        for k, value in enumerate((count, rows, cols, rows2, mixed, cols2, sign * length, area)):
            sums[owner[ring], k] += sign * value


@kernel
def _hull_areas(points: Points, ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """The area of each object's convex hull, by Quickhull. The points get shuffled."""
    areas, first = np.zeros(len(ends)), 0
    for index in range(len(ends)):
        a = b = first
        for i in range(first, ends[index]):
            if (points[i, 0], points[i, 1]) < (points[a, 0], points[a, 1]):
                a = i
            if (points[i, 0], points[i, 1]) > (points[b, 0], points[b, 1]):
                b = i
        top, bottom = (points[a, 0], points[a, 1]), (points[b, 0], points[b, 1])
        # A task is a corner of the hull so far, and the points that may lie beyond its two sides.
        tasks = [(top, bottom, top, first, ends[index])]
        while tasks:
            before, corner, after, start, stop = tasks.pop()
            for one, other in ((before, corner), (corner, after)):
                down, across = other[0] - one[0], other[1] - one[1]
                kept, most, far = start, 0.0, one
                for i in range(start, stop):
                    row, column = points[i, 0], points[i, 1]
                    beyond = down * (column - one[1]) - across * (row - one[0])
                    if beyond > 0:
                        points[i, 0], points[i, 1] = points[kept, 0], points[kept, 1]
                        points[kept, 0], points[kept, 1], kept = row, column, kept + 1
                        if beyond > most:
                            most, far = beyond, (row, column)
                areas[index] += most / 2
                if kept > start + 1:
                    tasks.append((one, far, other, start, kept))
                start = kept
        first = ends[index]
    return areas
