"""The outline of one object."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]
"""An (n, 2) array of (row, column). Pixel centres are integers."""


@dataclass(frozen=True, eq=False)
class Outline:
    """The rings that bound one object. No ring repeats its first point.

    Attributes
    ----------
    label
        The object's id.
    points
        Its largest outer ring.
    holes, pieces
        The rings of its holes, and its further outer rings. A point is in the object when
        it lies inside an odd number of all the rings.
    cut
        Whether the image's border cuts the object, or a blank outermost line of pixels does.
    frame
        The plane of a stack that holds the object, or 0.
    on_border
        For a cut object, which of `points` follow the image's border and not the object's.
    """

    label: int
    points: Points
    holes: tuple[Points, ...] = ()
    pieces: tuple[Points, ...] = ()
    cut: bool = False
    frame: int = 0
    on_border: NDArray[np.bool_] | None = None

    @property
    def rings(self) -> tuple[Points, ...]:
        """The outer rings, largest first, and then the holes."""
        return (self.points, *self.pieces, *self.holes)

    def moved(self, by: ArrayLike) -> "Outline":
        """The same outline, shifted by (rows, columns)."""
        shift = np.asarray(by, np.float64)
        holes, pieces = (tuple(ring + shift for ring in of) for of in (self.holes, self.pieces))
        return replace(self, points=self.points + shift, holes=holes, pieces=pieces)

    def __repr__(self) -> str:
        return (
            f"Outline(label={self.label}, {len(self.points)} points, {len(self.holes)} holes, "
            f"{len(self.pieces)} further pieces, cut={self.cut}, frame={self.frame})"
        )
