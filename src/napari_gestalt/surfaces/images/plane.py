"""A plane as a segmenter is given it, to be read at one size after another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_gestalt.surfaces.images.cues import View
from napari_gestalt.surfaces.images.pieces import Labels
from napari_gestalt.surfaces.images.size import OCTAVES
from napari_gestalt.surfaces.images.zoom import zoomed
from napari_gestalt.surfaces.perceptron import Floats

PATCH = 1200  # pixels; sizes are tried out on a square this wide of a larger plane


@dataclass(frozen=True, eq=False)
class Plane:
    """An image without spikes and, if it is to be split, the clumps in it."""

    image: Floats
    clumps: Labels | None

    @cached_property
    def view(self) -> View:
        """The image's own pyramid, with enough octaves to judge the objects' size."""
        return View(self.image, OCTAVES)

    def at(self, zoom: float) -> View:
        """The pyramid of the zoomed image."""
        return self.view if zoom == 1 else View(zoomed(self.image, zoom))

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
