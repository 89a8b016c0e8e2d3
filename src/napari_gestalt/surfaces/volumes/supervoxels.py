"""Cutting the figure of a volume into supervoxels, each of which lies in one object."""

import numpy as np

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import root
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND
from napari_gestalt.surfaces.superpixels import FAINTEST, Contacts, merged_basins
from napari_gestalt.surfaces.volumes.lattice import blurred

NEIGHBOURS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0), (0, -1, 0), (0, 0, -1))
"""The steps to the six voxels that share a face. The first three lead forwards."""


def supervoxels_of(maps: Floats, clumps: Numbered | None = None) -> tuple[Numbered, Floats]:
    """Supervoxels numbered from 1, and each voxel's chance of figure if its own is an object.

    With `clumps`, the supervoxels cover exactly those and never join two of them.
    """
    height = blurred(maps[DISTANCE] - np.float32(0.5) * maps[BOUNDARY] * maps[FOREGROUND])
    zones = (maps[FOREGROUND] > FAINTEST / 2).astype(np.int32) if clumps is None else clumps
    basins, peaks = _basins(height, zones)
    return merged_basins(basins, peaks, contacts(basins, zones, height), maps[FOREGROUND], clumps)


@kernel
def _basins(height: Floats, zones: Numbered) -> tuple[Numbered, Floats]:
    """Label each voxel by the peak that its steepest way up reaches."""
    depth, rows, columns = height.shape
    above, basins = np.empty(height.size, np.int32), np.zeros(height.size, np.int32)
    peaks, inside = [np.float32(0)], np.flatnonzero(zones.ravel())
    for here in inside:
        z, y, x = here // (rows * columns), here // columns % rows, here % columns
        best, highest = here, height[z, y, x]
        for dz, dy, dx in NEIGHBOURS:
            s, r, c = z + dz, y + dy, x + dx
            within = 0 <= s < depth and 0 <= r < rows and 0 <= c < columns
            if within and height[s, r, c] > highest and zones[s, r, c] == zones[z, y, x]:
                best, highest = (s * rows + r) * columns + c, height[s, r, c]
        above[here] = best
        if best == here:
            basins[here] = len(peaks)
            peaks.append(highest)
    for here in inside:
        basins[here] = basins[root(above, here)]
    return basins.reshape(height.shape), np.array(peaks)


@kernel
def contacts(labels: Numbered, zones: Numbered, values: Floats) -> Contacts:
    """The faces between two labels of one zone, with the lower of the values on either side."""
    depth, rows, columns = labels.shape
    first, second, heights = [np.int32(0)], [np.int32(0)], [np.float32(0)]
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                a = labels[z, y, x]
                if not a:
                    continue
                for s, r, c in ((z + 1, y, x), (z, y + 1, x), (z, y, x + 1)):
                    b = labels[s, r, c] if s < depth and r < rows and c < columns else a
                    if b and b != a and zones[s, r, c] == zones[z, y, x]:
                        first.append(min(a, b))
                        second.append(max(a, b))
                        heights.append(min(values[z, y, x], values[s, r, c]))
    return np.array(first)[1:], np.array(second)[1:], np.array(heights)[1:]
