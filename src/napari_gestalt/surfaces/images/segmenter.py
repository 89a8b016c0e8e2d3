"""Everything that is learned about finding one kind of object in one kind of picture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.errors import InputError
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.images import size
from napari_gestalt.surfaces.images.cues import View
from napari_gestalt.surfaces.images.evidence import LOOKS, read_evidence
from napari_gestalt.surfaces.images.pieces import Labels
from napari_gestalt.surfaces.images.regions import Regions
from napari_gestalt.surfaces.images.scene import Build, Scene
from napari_gestalt.surfaces.images.zoom import resized, round_zoom, zoomed
from napari_gestalt.surfaces.perceptron import Floats, Perceptron, logistic

MOST_ZOOM = 4.0
MAX_WORKING_PIXELS = 2**26
"""The most pixels of a plane after zooming; the work takes about 80 bytes for each."""

WORTH = 0.45
"""The chance of being a good outline from which a candidate beats "nothing here"."""


class Choice(NamedTuple):
    """The chosen candidates, and the chance that each matches a real object."""

    surfaces: Regions
    confidence: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Reads images, or masks, and chooses their objects.

    Attributes
    ----------
    working
        The objects' diameter in pixels after zooming.
    seen
        The smallest and largest diameter among the example images.
    sizer, readers
        Find the objects' size, and the evidence at each pixel.
    energy
        Gives the log-odds against a good outline, and those against any match.
    """

    working: float
    seen: tuple[float, float]
    build: Build
    sizer: Perceptron
    readers: tuple[Perceptron, ...]
    energy: Energy

    def __post_init__(self) -> None:
        expected = [(size.INPUTS, len(size.OFFSETS)), *((look.inputs, 3) for look in LOOKS)]
        if [net.shape for net in (self.sizer, *self.readers)] != expected:
            raise ValueError("its perceptrons do not have the inputs and outputs needed")
        if self.energy.combine.shape[1] != 2:
            raise ValueError("its energy does not have two outputs")
        if not (4 <= self.working <= 400 and 0 < self.seen[0] <= self.seen[1]):
            raise ValueError("its diameters are out of range")

    def find_diameter(self, view: View) -> float:
        """The objects' typical diameter, in a view with `size.OCTAVES` octaves."""
        return size.find_size(view, self.sizer, self.working, self.seen)

    def zoom(self, diameter: float) -> float:
        """The factor by which an image with objects of this diameter is resized."""
        return zoom_for(self.working, diameter)

    def scene(
        self,
        image: Floats,
        diameter: float | None = None,
        clumps: Labels | None = None,
        progress: Progress = silent,
    ) -> tuple[Scene, float]:
        """Read an image at the working size. Returns its candidates and the zoom."""
        view = None
        if diameter is None:
            progress(0, "Finding the size")
            view = View(image, size.OCTAVES)
            diameter = self.find_diameter(view)
        zoom = self.zoom(diameter)
        if image.size * zoom**2 > MAX_WORKING_PIXELS:
            raise InputError(
                f"Objects {diameter:.0f} pixels across are read at {zoom:g} times their size, which "
                f"takes this plane over the limit of {MAX_WORKING_PIXELS:,} pixels in one piece. "
                "Crop it, or use `segment_large`."
            )
        if view is None or zoom != 1:
            view = View(zoomed(image, zoom))
        maps = read_evidence(view, self.readers, within(progress, 0.1, 1))
        clumps = None if clumps is None else resized(clumps, zoom)
        return Scene(view, maps, diameter * zoom, self.build, clumps), zoom

    def judge(
        self, scene: Scene, regions: Regions, prior: Prior, progress: Progress = silent
    ) -> NDArray[np.float64]:
        """The chances (2, n) that each region is a good outline, and that it matches at all."""
        if not regions.shape[0]:
            return np.zeros((2, 0))
        return logistic(-self.energy.outputs(scene.terms(regions, prior, progress)))

    def choose(self, scene: Scene, prior: Prior, progress: Progress = silent) -> Choice:
        """The set of candidates that is expected to have the fewest errors."""
        candidates = scene.proposals[0]
        good, match = self.judge(scene, candidates, prior, within(progress, 0, 0.8))
        chosen = scene.choose(WORTH - good, within(progress, 0.8, 1))
        return Choice(candidates[chosen], match[chosen])


def zoom_for(working: float, diameter: float) -> float:
    """The zoom that brings objects of this diameter near the working one."""
    return min(round_zoom(working / diameter), MOST_ZOOM)
