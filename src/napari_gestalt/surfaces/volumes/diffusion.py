"""Geiger's equation (2) on six neighbours: each object's own diffusion, in a window around it.

Voxels that the evidence is sure of are sources. Near a contact nothing is sure, so there the
border is where the diffusion from both sides meets, and it is held back by an edge if one is seen.
"""

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE
from napari_gestalt.surfaces.layers import CORE_HOLD, EDGE_HOLD, LEAK, LEAST_HOLD, TOLERANCE
from napari_gestalt.surfaces.volumes.terms import Window

GROUND = 0.35  # chance of ground from which a voxel is held as firmly as an edge is


@fast_kernel
def diffuse_solid(
    mask: Window, corner: tuple[int, int, int], maps: Floats, chance: Floats
) -> Floats:
    """P in the window of `mask`, under the hypothesis that it is one object."""
    depth, rows, columns = mask.shape
    anchor, passage = np.empty(mask.shape, np.float32), np.empty(mask.shape, np.float32)
    sources = np.empty(mask.shape, np.float32)
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                s, r, c = corner[0] + z, corner[1] + y, corner[2] + x
                figure, apart = chance[s, r, c], 1 - maps[BOUNDARY, s, r, c]
                hold = EDGE_HOLD * min((1 - figure) / GROUND, 1.0) ** 2
                anchor[z, y, x] = (
                    hold + CORE_HOLD * maps[DISTANCE, s, r, c] ** 2 * apart + LEAST_HOLD
                )
                passage[z, y, x] = LEAK + (apart * (2 * figure - 1) ** 2) ** 2
                beside = mask[max(z - 1, 0), y, x] | mask[min(z + 1, depth - 1), y, x]
                beside |= mask[z, max(y - 1, 0), x] | mask[z, min(y + 1, rows - 1), x]
                beside |= mask[z, y, max(x - 1, 0)] | mask[z, y, min(x + 1, columns - 1)]
                # Along its own rim a source is as sure as the evidence, which places the border
                # between the voxels of the lattice.
                own = mask[z, y, x] or (beside and figure < 0.5)
                sources[z, y, x] = 2 * figure - 1 if own else -1
    return solve_volume(anchor, sources, passage, TOLERANCE)


@fast_kernel
def solve_volume(anchor: Floats, sources: Floats, passage: Floats, tolerance: float) -> Floats:
    """Solve (diag(anchor) + L) P = anchor * sources, by Jacobi-scaled conjugate gradients.

    L is the Laplacian of links between the six neighbours, each the lower `passage` of its ends.
    """
    depth, rows, columns = anchor.shape
    n, plane, zero = anchor.size, rows * columns, np.float32(0)
    # Each row of `work` has an empty slice at both ends, so that shifted views need no borders.
    work = np.zeros((8, n + 2 * plane), np.float32)
    deep, south, east, p = work[0, plane:], work[1, plane:], work[2, plane:], work[3, plane:]
    x, rest, image, diagonal = work[4], work[5], work[6], work[7]
    high, north, west = work[0], work[1, plane - columns :], work[2, plane - 1 :]
    over, above, before = work[3], work[3, plane - columns :], work[3, plane - 1 :]
    under, below, after = p[plane:], p[columns:], p[1:]
    for z in range(depth):
        for y in range(rows):
            for c in range(columns):
                k, here = (z * rows + y) * columns + c, passage[z, y, c]
                deep[k] = min(here, passage[z + 1, y, c]) if z + 1 < depth else zero
                south[k] = min(here, passage[z, y + 1, c]) if y + 1 < rows else zero
                east[k] = min(here, passage[z, y, c + 1]) if c + 1 < columns else zero
                diagonal[k] = anchor[z, y, c] + deep[k] + south[k] + east[k]
                diagonal[k] += high[k] + north[k] + west[k]
                p[k], rest[k] = sources[z, y, c], anchor[z, y, c] * sources[z, y, c]
    goal, size = np.float32(tolerance * tolerance * n), zero
    # The first pass takes a whole step to the sources, which are the first guess.
    for iteration in range(8 * (depth + rows + columns)):
        curvature = zero
        for k in range(n):
            around = high[k] * over[k] + deep[k] * under[k] + north[k] * above[k]
            around += south[k] * below[k] + west[k] * before[k] + east[k] * after[k]
            value = diagonal[k] * p[k] - around
            image[k] = value
            curvature += value * p[k]
        step, last, size = size / curvature if iteration else np.float32(1), size, zero
        for k in range(n):
            x[k] += step * p[k]
            value = rest[k] - step * image[k]
            rest[k] = value
            size += value * value / diagonal[k]
        if size <= goal:
            break
        carry = size / last if iteration else zero
        for k in range(n):
            p[k] = rest[k] / diagonal[k] + carry * p[k]
    return x[:n].copy().reshape(anchor.shape)
