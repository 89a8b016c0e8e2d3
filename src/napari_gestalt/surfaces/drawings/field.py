"""The diffusion of a whole drawing, once its surfaces are in depth order."""

import numpy as np

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import kernel
from napari_gestalt.surfaces.diffusion import Window
from napari_gestalt.surfaces.drawings.depth import HIDDEN, REAL, Layering
from napari_gestalt.surfaces.drawings.sources import joint_field

FIELD_CELLS = 256**2
"""The field is smooth, so it is solved on at most this many cells and interpolated."""


def whole_field(layering: Layering) -> Window:
    """Geiger's P at each pixel, with the visible borders of all the surfaces as sources."""
    shape, marked = layering.labels.shape, []
    for surface in layering.surfaces:
        for ring, kinds in surface.rings:
            inner = (ring.real > 0) & (ring.imag > 0)
            seen = (
                inner & (ring.real < shape[0] - 1) & (ring.imag < shape[1] - 1) & (kinds != HIDDEN)
            )
            marked += [(ring[seen], kinds[seen] == REAL)] if seen.any() else []
    return _enlarge(*joint_field(marked, layering.labels, FIELD_CELLS), layering.labels)


@kernel
def _enlarge(coarse: Window, cell: int, labels: Labels) -> Window:
    """Interpolate how sure the field is; the labels, which are finer, give its sign."""
    field, line = np.empty(labels.shape, np.float32), np.empty(coarse.shape[1] + 1, np.float32)
    for row in range(labels.shape[0]):
        top, down = row // cell, row % cell / cell
        for k in range(len(line)):
            column = min(k, coarse.shape[1] - 1)
            below = coarse[min(top + 1, len(coarse) - 1), column]
            line[k] = (1 - down) * abs(coarse[top, column]) + down * abs(below)
        for k in range(coarse.shape[1]):
            slope = (line[k + 1] - line[k]) / cell
            for column in range(k * cell, min((k + 1) * cell, labels.shape[1])):
                size = max(line[k] + slope * (column - k * cell), 1e-6)
                field[row, column] = size if labels[row, column] else -size
    return field
