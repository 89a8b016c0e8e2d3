"""A surface's own diffusion, in which no other surface's edges are sources or barriers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Labels, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import Curve, normals, to_points, unit
from napari_gestalt.surfaces.diffusion import Window, solve, solve_window
from napari_gestalt.surfaces.drawings.candidates import Candidate, Marked
from napari_gestalt.surfaces.entropy import entropy

DECAY = 0.25
"""The decay length sqrt(2 mu / nu), as a share of the square root of the surface's area."""
JOINT_DECAY = 0.07
"""The same for the picture of a whole organisation, as a share of the image's side."""
CELLS = (48, 160)
"""Cells along a layer's surface: usually, and at most for a thin one."""
GUIDE, GUIDE_ANCHOR = 0.08, 80.0
"""Across a gap, faint sources rise by `GUIDE` a cell from the continuation of the edges, with this
lambda. Without them a border sags into its surface."""


@dataclass(frozen=True, eq=False)
class SurfaceField:
    """Geiger's P on a grid whose first cell is at `origin` and whose cells are `cell` pixels."""

    field: Window
    origin: complex
    cell: float

    def at(self, curve: Curve) -> Reals:
        """P at points of the image."""
        places = to_points((curve - self.origin) / self.cell).T
        return np.asarray(ndimage.map_coordinates(self.field, places, float, 1, "nearest"))

    @property
    def entropy(self) -> float:
        """The mean entropy of the figure, in bits."""
        figure = self.field[self.field > 0].clip(max=1)
        return float(entropy(figure).mean()) if len(figure) else 1.0

    def border(self, ring: Curve, real: NDArray[np.bool_]) -> Curve:
        """The ring with its illusory points moved to the level P = 0."""
        step = normals(ring) * self.cell / 2
        outer, inner = self.at(ring - step), self.at(ring + step)
        slide = np.divide(outer + inner, outer - inner, np.zeros(len(ring)), where=inner > outer)
        # An edge fixes the border more finely than a cell does, so its pull fades over a few.
        reach = 2 * round(2 * self.cell) + 1
        free = 1 - ndimage.maximum_filter1d(real.astype(float), reach, mode="wrap")
        slide = ndimage.uniform_filter1d(slide.clip(-2, 2) * free, reach, mode="wrap")
        return np.asarray(ring + step * slide)


def own_layer(loops: Sequence[Candidate]) -> SurfaceField:
    """Diffuse one surface, given its outer loop and then its holes."""
    ring, area = loops[0].ring, max(sum(loop.area for loop in loops), 1)
    extent = complex(np.ptp(ring.real), np.ptp(ring.imag))
    longest, thickness = max(extent.real, extent.imag), area / sum(len(loop.ring) for loop in loops)
    cell = float(np.clip(thickness / 5, longest / CELLS[1], longest / CELLS[0]))
    decay = DECAY * np.sqrt(area) / cell
    margin = 1.5 * decay + 2
    origin = complex(ring.real.min(), ring.imag.min()) - margin * cell * (1 + 1j)
    shape = int(extent.real / cell + 2 * margin) + 2, int(extent.imag / cell + 2 * margin) + 2
    sources = _sources([(loop.ring, loop.real) for loop in loops], shape, origin, cell)
    field = np.zeros(shape, np.float32)
    solve_window(*edge_system(sources, np.sign(sources), decay), field, 1e-4)
    return SurfaceField(field, origin, cell)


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
