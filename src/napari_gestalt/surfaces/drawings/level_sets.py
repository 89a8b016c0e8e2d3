"""The level P = 0 of a diffusion as a candidate surface, in any number of rings."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import shapely
from scipy import ndimage
from skimage.measure import find_contours

from napari_gestalt.arrays import Reals
from napari_gestalt.contours.curves import area, evenly, to_curve, to_points
from napari_gestalt.surfaces.drawings.candidates import Candidate, Marked


@dataclass(frozen=True, eq=False)
class LevelSet(Candidate):
    """A surface that no loop of inducers describes. `ring` is its largest.

    Attributes
    ----------
    others
        Its holes and further pieces.
    line_ends
        Where the lines of a grating stop at its border: each one's place, the direction into the
        surface, and whether the line passes behind it.
    leaves
        Whether it spreads from inducers to the frame.
    """

    others: tuple[Marked, ...] = ()
    line_ends: tuple[tuple[complex, complex, bool], ...] = ()
    leaves: bool = False

    @property
    def rings(self) -> list[Marked]:
        """All of its border."""
        return [(self.ring, self.real), *self.others]

    @cached_property
    def polygon(self) -> shapely.Geometry:
        """What it covers."""
        rings = (to_points(ring[:: 1 + len(ring) // 2000]) for ring, _ in self.rings)
        parts = (shapely.Polygon(ring).buffer(0) for ring in rings)
        return reduce(shapely.symmetric_difference, parts)


def zero_level(
    field: Reals, cell: float, shape: tuple[int, ...], smoothing: float, least: float
) -> list[Marked]:
    """The rings round P > 0 in an image of this shape, the largest first.

    The field's cells are `cell` pixels wide. Rings are smoothed over `smoothing` pixels and closed
    along the frame, and those that enclose less than `least` pixels are dropped.
    """
    # The field is continued past the frame, so that a ring turns squarely where it meets it.
    margin = int(3 * smoothing / cell) + 2
    padded = np.pad(np.pad(field, margin, "edge"), 1, constant_values=-1)
    rings: list[Marked] = []
    for points in find_contours(padded, 0, positive_orientation="high"):
        ring = evenly(to_curve((points - margin - 0.5) * cell - 0.5))[:-1]
        smooth = ndimage.gaussian_filter1d(to_points(ring), smoothing, axis=0, mode="wrap")
        # Smoothing what the smoothing took away gives back the size that it lost.
        smooth += ndimage.gaussian_filter1d(
            to_points(ring) - smooth, smoothing, axis=0, mode="wrap"
        )
        inside = smooth.clip(-0.5, np.subtract(shape, 0.5))
        if abs(area(ring := to_curve(inside))) >= least:
            ring = evenly(np.append(ring, ring[0]))[:-1]
            points = to_points(ring)
            framed = ((points < -0.4) | (points > np.subtract(shape, 0.6))).any(axis=1)
            rings.append((ring, np.asarray(framed)))
    return sorted(rings, key=lambda marked: -area(marked[0]))
