"""A plane as a segmenter is given it, to be read at one size after another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.evidence.cascade.features import Pyramid
from napari_gestalt.evidence.cascade.size import OCTAVES
from napari_gestalt.image.zoom import zoomed

PATCH = 1200  # pixels; sizes are tried out on a square this wide of a larger plane


@dataclass(frozen=True, eq=False)
class Plane:
    """An image without spikes and, if it is to be split, the clumps in it."""

    image: Floats
    clumps: Numbered | None

    @cached_property
    def view(self) -> Pyramid:
        """The image's own pyramid, with enough octaves to judge the objects' size."""
        return Pyramid(self.image, OCTAVES)

    def at(self, zoom: float) -> Pyramid:
        """The pyramid of the zoomed image."""
        return self.view if zoom == 1 else Pyramid(zoomed(self.image, zoom))

    def around(self, centre: tuple[int, int], zoom: float) -> "Plane":
        """A patch about a pixel that is quick to read at this zoom; or a small plane itself."""
        side = int(PATCH / max(zoom / 2, 1))
        if self.image.size <= side**2:
            return self
        last = np.subtract(self.image.shape, side)
        top, left = np.minimum(np.subtract(centre, side // 2), last).clip(0)
        box = np.s_[top : top + side, left : left + side]
        return Plane(
            self.image[box].copy(), None if self.clumps is None else self.clumps[box].copy()
        )
