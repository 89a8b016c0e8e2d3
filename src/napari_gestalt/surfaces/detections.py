"""What one reading of an image found, and how well."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.contours.regions import Regions, areas, typical_diameter
from napari_gestalt.surfaces.layers import Layer, layers_of
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.scene import Scene

WORTH = 0.46
"""The chance of being a good outline from which a candidate beats "nothing here"."""
SURE = 0.9  # the chance from which an outline is not in doubt
ONE_OBJECT = 0.3  # a gain that one such outline clearly exceeds


class Detections(NamedTuple):
    """The candidates chosen in an image that was read for objects of one `diameter`.

    `good` and `match` are each one's chances of being a good outline, and of matching at all.
    """

    plane: Plane
    scene: Scene
    zoom: float
    diameter: float
    surfaces: Regions
    good: NDArray[np.float64]
    match: NDArray[np.float64]

    @property
    def misfit(self) -> float:
        """The octaves by which the objects are larger than assumed, or NaN without any."""
        found = typical_diameter(areas(self.surfaces)[self.good > WORTH])
        return float(np.log2(found / self.scene.diameter))

    @property
    def sureness(self) -> float:
        """The mean chance of a good outline over the objects' pixels, or 1 without any."""
        return float(np.average(self.good, weights=areas(self.surfaces))) if len(self.good) else 1

    @property
    def gain(self) -> float:
        """By how many good outlines it is expected to beat "nothing here"."""
        return float(np.sum(self.good - WORTH))

    @property
    def merit(self) -> float:
        """How much outline it explains, to compare with a finding at another size."""
        return float(np.sqrt(areas(self.surfaces)) @ (self.good - WORTH) / self.zoom)

    def emptied(self) -> "Detections":
        """The same reading with nothing chosen."""
        return self._replace(surfaces=self.surfaces[:0], good=self.good[:0], match=self.match[:0])

    def layers(self, shape: tuple[int, ...], progress: Progress) -> list[Layer]:
        """Each surface's diffusion, on the grid of the image."""
        return layers_of(self.surfaces, self.scene.weights, self.zoom, shape, progress)
