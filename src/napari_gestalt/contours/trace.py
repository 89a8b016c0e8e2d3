"""Sub-pixel rings around the regions of a label image.

A ring has one vertex on each *crack*: the unit segment from a pixel centre inside the region to
a neighbouring one outside it. Wherever the vertices lie along their cracks, the ring is simple
and encloses the same pixel centres. So they are free to slide until the staircase is gone.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import fast_kernel, kernel
from napari_gestalt.contours.outline import Points

SLACK = 0.45
"""How far a vertex may leave the middle of its crack, in pixels. Rounding must not reach 0.5."""

REACH = 7
"""Half the length of the smoothing filter, in vertices."""

VERTICES_PER_SIGMA = 20
"""A short ring gets a narrower filter, so that a small object keeps its area."""

WIDEST_SIGMA = 1.8
"""In vertices. A wider filter erases real dents, and makes nuclei too convex."""

GRAZING = 0.02
"""A squared cosine. It holds a vertex still where its crack runs along the outline."""


def _filters() -> NDArray[np.float64]:
    """One filter per ring length: 2G - GG, for a Gaussian G, which does not shrink a circle."""
    lengths = np.arange(int(WIDEST_SIGMA * VERTICES_PER_SIGMA) + 1)
    sigma = np.maximum(lengths, 1)[:, None] / VERTICES_PER_SIGMA
    once = np.exp(-0.5 * (np.arange(-REACH, REACH + 1) / sigma) ** 2)
    once /= once.sum(axis=1, keepdims=True)
    filters = 2 * once - np.array([np.convolve(row, row, "same") for row in once])
    return np.asarray(filters / filters.sum(axis=1, keepdims=True))


FILTERS = _filters()


@kernel
def _walk(labels: NDArray[Any], row: int, col: int, cracks: NDArray[np.int32]) -> int:
    """Follow the ring that passes above a pixel. Count its cracks, and store those that fit.

    A crack is the inside pixel and the step to the outside one. Regions are 8-connected.
    """
    height, width = labels.shape
    label = labels[row, col]
    r, c, out_r, out_c, count = row, col, -1, 0, 0
    while True:
        if count < len(cracks):
            cracks[count, 0], cracks[count, 1] = r, c
            cracks[count, 2], cracks[count, 3] = out_r, out_c
        count += 1
        ahead_r, ahead_c = r - out_c, c + out_r
        across_r, across_c = ahead_r + out_r, ahead_c + out_c
        if 0 <= across_r < height and 0 <= across_c < width and labels[across_r, across_c] == label:
            r, c, out_r, out_c = across_r, across_c, out_c, -out_r
        elif 0 <= ahead_r < height and 0 <= ahead_c < width and labels[ahead_r, ahead_c] == label:
            r, c = ahead_r, ahead_c
        else:
            out_r, out_c = -out_c, out_r
        if r == row and c == col and out_r == -1:
            return count


@fast_kernel
def _slide(cracks: NDArray[np.int32], height: int, width: int) -> Points:
    """Put each vertex where its crack meets a smoothed copy of the ring."""
    count = len(cracks)
    margin = REACH + 1
    middle = np.empty((2, count + 2 * margin))
    k = -margin % count
    for i in range(count + 2 * margin):
        middle[0, i] = cracks[k, 0] - cracks[0, 0] + 0.5 * cracks[k, 2]
        middle[1, i] = cracks[k, 1] - cracks[0, 1] + 0.5 * cracks[k, 3]
        k = k + 1 if k + 1 < count else 0
    smooth = np.zeros((2, count + 2))
    for tap in range(2 * REACH + 1):
        weight = FILTERS[min(count, len(FILTERS) - 1), tap]
        for axis in range(2):
            # Unsigned indices need no check for wrapping, which lets the loop vectorise.
            for at in range(np.uint64(count + 2)):
                smooth[axis, at] += weight * middle[axis, at + np.uint64(tap)]
    points = np.empty((count, 2))
    for i in range(count):
        r, c, out_r, out_c = cracks[i, 0], cracks[i, 1], cracks[i, 2], cracks[i, 3]
        along = 0.5
        if 0 <= r + out_r < height and 0 <= c + out_c < width:
            normal_r, normal_c = smooth[1, i + 2] - smooth[1, i], smooth[0, i] - smooth[0, i + 2]
            gap = normal_r * (smooth[0, i + 1] - middle[0, i + margin])
            gap += normal_c * (smooth[1, i + 1] - middle[1, i + margin])
            facing = normal_r * out_r + normal_c * out_c
            damping = GRAZING * (normal_r * normal_r + normal_c * normal_c) + 1e-12
            along += min(max(gap * facing / (facing * facing + damping), -SLACK), SLACK)
        points[i, 0], points[i, 1] = r + along * out_r, c + along * out_c
    return points


@kernel
def ring_cracks(labels: NDArray[Any], row: int, col: int) -> NDArray[np.int32]:
    """The cracks, in order, of the ring that passes above a pixel."""
    cracks = np.empty((_walk(labels, row, col, np.empty((0, 4), np.int32)), 4), np.int32)
    _walk(labels, row, col, cracks)
    return cracks


@kernel
def trace_ring(mask: NDArray[np.uint8], row: int, col: int) -> Points:
    """The outer ring of the piece whose first pixel in raster order is (row, col).

    Vertices on the array's border stay on it, so give a window one pixel of margin.
    """
    return _slide(ring_cracks(mask, row, col), mask.shape[0], mask.shape[1])


@kernel
def trace_all(labels: NDArray[np.uint32]) -> tuple[list[Points], list[Any]]:
    """Every ring in raster order, and three numbers for each.

    They are its label, the pixels that it encloses (negative for a hole), and its border contact.
    """
    height, width = labels.shape
    seen = np.zeros((height, width), np.bool_)
    rings, facts, room = [], [], np.empty((1024, 4), np.int32)
    for row in range(height):
        line, above = labels[row], labels[max(row - 1, 0)]
        for col in range(width):
            if (line[col] == above[col] and row > 0) or line[col] == 0 or seen[row, col]:
                continue
            count = _walk(labels, row, col, room)
            cracks = room[:count] if count <= len(room) else ring_cracks(labels, row, col)
            pixels, cut = 0, False
            for i in range(len(cracks)):
                r, c, out_r = cracks[i, 0], cracks[i, 1], cracks[i, 2]
                seen[r, c] |= out_r < 0
                pixels += out_r * r + (out_r > 0)
                cut |= not (0 <= r + out_r < height and 0 <= c + cracks[i, 3] < width)
            rings.append(_slide(cracks, height, width))
            facts.append(np.int64(line[col]))
            facts.append(np.int64(pixels))
            facts.append(np.int64(cut))
    return rings, facts
