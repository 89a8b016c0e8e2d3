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
BULK = (0.03, 0.97)  # the quantiles between which most of a plane lies
GLARING = 8.0  # ranges of that bulk by which a pixel must lie outside it to drown the rest
BUSY = 5.0  # that range in mean steps between neighbours; white noise has 3.3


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

    def without_glare(self) -> "Plane | None":
        """The plane with its rare extremes capped, if those could hide something in the rest."""
        step = 1 + int(np.sqrt(self.image.size) / 150)
        low, high = np.quantile(self.image[::step, ::step], BULK).tolist()
        span = high - low
        if not 0 < GLARING * span < max(self.image.max() - high, low - self.image.min()):
            return None
        capped = self.image.clip(low - span, high + span)
        noise = np.abs(np.diff(capped[::step].ravel())).mean()
        return Plane(capped, self.clumps) if span > BUSY * noise else None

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
