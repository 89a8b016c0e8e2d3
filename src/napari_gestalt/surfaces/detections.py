"""The candidates that were chosen in a plane at one zoom."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.contours.regions import Regions
from napari_gestalt.surfaces.scene import Scene

WORTH = 0.4
"""The chance of being a good outline from which a candidate beats "nothing here"."""


class Detections(NamedTuple):
    """Surfaces on the zoomed grid, with the chances that each is a good outline, and a match.

    `rivals` holds those chances (2, n) for the scene's candidates that lost, and else 0.
    `shared` says whether the surfaces were chosen as whole objects that may share pixels.
    """

    scene: Scene
    zoom: float
    surfaces: Regions
    good: Reals
    match: Reals
    rivals: Reals | None = None
    shared: bool = False

    @property
    def diameter(self) -> float:
        """The typical diameter that was assumed, in the image's own pixels."""
        return self.scene.diameter / self.zoom

    @property
    def accepted(self) -> float:
        """The share of the foreground that became objects, or 1 if there is none."""
        seen = np.count_nonzero(self.scene.superpixels)
        return min(self.surfaces.nnz / seen, 1) if seen else 1

    def only(self, which: NDArray[np.intp]) -> "Detections":
        """Some of the surfaces."""
        return self._replace(
            surfaces=self.surfaces[which], good=self.good[which], match=self.match[which]
        )
