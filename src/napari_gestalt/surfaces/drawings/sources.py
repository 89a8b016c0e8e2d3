"""Equation (2) on a coarse grid, with sources along sub-pixel borders."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Labels
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import Curve, normals, unit
from napari_gestalt.surfaces.diffusion import Window, solve
from napari_gestalt.surfaces.drawings.candidates import Marked

JOINT_DECAY = 0.07
"""The decay length in the picture of a whole organisation, as a share of the image's side."""
GUIDE, GUIDE_ANCHOR = 0.08, 80.0
"""Across a gap, faint sources rise by `GUIDE` a cell from the continuation of the edges, with this
lambda. Without them a border sags into its surface."""


def joint_field(rings: Sequence[Marked], labels: Labels, cells: int) -> tuple[Window, int]:
    """Diffuse all that is visible at once, on about `cells` cells. Also returns a cell's side."""
    cell = int(np.ceil(np.sqrt(labels.size / cells)))
    owners = labels[::cell, ::cell]
    sources = _sources(rings, owners.shape, 0j, cell)
    sources = np.where(np.abs(sources) == 1, np.where(owners, 1, -1), sources)
    decay = JOINT_DECAY * np.sqrt(owners.size)
    field = solve(*edge_system(sources, owners, decay), tolerance=1e-2)
    return field.clip(-1, 1).astype(np.float32), cell


def _sources(
    rings: Sequence[Marked], shape: tuple[int, ...], origin: complex, cell: float
) -> Window:
    """sigma_0 from sub-pixel borders, and NaN where there is no hypothesis."""
    sources, distance = np.full(shape, np.nan, np.float32), np.full(shape, np.inf, np.float32)
    for ring, real in rings:
        _mark((ring - origin) / cell, normals(ring), real, sources, distance)
    return sources


def open_sources(
    paths: Sequence[Marked], shape: tuple[int, ...], origin: complex, cell: float
) -> Window:
    """The same from open curves."""
    sources, distance = np.full(shape, np.nan, np.float32), np.full(shape, np.inf, np.float32)
    for path, real in paths:
        _mark((path - origin) / cell, 1j * unit(np.gradient(path)), real, sources, distance)
    return sources


def edge_system(
    sources: Window, sides: NDArray[Any], decay: float
) -> tuple[Window, Window, Window, Window]:
    """Equation (2) with 2 mu = 1. An edge is a barrier between cells on different `sides`."""
    edge = np.abs(sources) == 1
    anchor = np.where(np.isnan(sources), decay**-2, np.where(edge, 1, GUIDE_ANCHOR))
    down = ~(edge[1:] & edge[:-1] & (sides[1:] != sides[:-1]))
    right = ~(edge[:, 1:] & edge[:, :-1] & (sides[:, 1:] != sides[:, :-1]))
    load = anchor * np.nan_to_num(sources)
    return anchor.astype("f4"), load.astype("f4"), down.astype("f4"), right.astype("f4")


@kernel
def _mark(
    ring: Curve, inward: Curve, real: NDArray[np.bool_], sources: Window, distance: Window
) -> None:
    """Make sources of the four cells round each point; an edge outranks a gap."""
    for k in range(len(ring)):
        if inward[k] == 0:
            continue
        top, left = int(np.floor(ring[k].real)), int(np.floor(ring[k].imag))
        for row in range(max(top, 0), min(top + 2, sources.shape[0])):
            for column in range(max(left, 0), min(left + 2, sources.shape[1])):
                offset = complex(row, column) - ring[k]
                apart = abs(offset) + (0 if real[k] else 2)
                if apart < distance[row, column]:
                    depth = (offset * inward[k].conjugate()).real
                    distance[row, column] = apart
                    sources[row, column] = (1 if depth > 0 else -1) if real[k] else GUIDE * depth
