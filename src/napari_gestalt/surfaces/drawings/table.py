"""What is measured of each surface in a drawing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import shifted
from napari_gestalt.surfaces.diffusion import Window, edge_strengths
from napari_gestalt.surfaces.drawings.depth import ILLUSORY, KINDS, REAL, Layering, Surface
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.tables import Table


def surface_table(layering: Layering, ids: Sequence[int], field: Window, image: Window) -> Table:
    """A row for each of these surfaces, given the drawing's field and its grey image."""
    labels, size = layering.labels, len(layering.surfaces) + 1
    kept, seen = np.array(ids, np.uint32), labels > 0
    surfaces = [layering.surfaces[number - 1] for number in ids]
    doubt = np.bincount(labels[seen], entropy(field[seen]), size)
    return {
        "label": kept,
        "depth": np.array([surface.depth for surface in surfaces], int),
        "illusory_fraction": np.array([_illusory_fraction(surface) for surface in surfaces]),
        "edge_perimeter": _edge_perimeters(labels, edge_strengths(image)[0], size)[kept],
        "entropy": (doubt / np.bincount(labels[seen], minlength=size).clip(1))[kept],
        "energy": np.array([surface.energy for surface in surfaces]),
    }


@kernel
def _edge_perimeters(labels: Labels, edge: Window, size: int) -> NDArray[np.float64]:
    """The sum of e(k) over each surface's border pixels (section 2.1)."""
    height, width = labels.shape
    sums = np.zeros(size)
    for row in range(height):
        above, below = labels[max(row - 1, 0)], labels[min(row + 1, height - 1)]
        for k in range(width):
            own = labels[row, k]
            if own and edge[row, k] > 0:
                left, right = labels[row, max(k - 1, 0)], labels[row, min(k + 1, width - 1)]
                if above[k] != own or below[k] != own or left != own or right != own:
                    sums[own] += edge[row, k]
    return sums


def _illusory_fraction(surface: Surface) -> float:
    lengths = np.zeros(len(KINDS))
    for ring, kinds in surface.rings:
        lengths += np.bincount(kinds, np.abs(shifted(ring, 1) - ring), len(KINDS))
    return float(lengths[ILLUSORY] / (lengths[REAL] + lengths[ILLUSORY] or 1))
