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
from napari_gestalt.surfaces.images.layers import Layer, layers_of
from napari_gestalt.surfaces.images.noise import structured, without_spikes
from napari_gestalt.surfaces.images.pieces import Labels
from napari_gestalt.surfaces.images.regions import Regions, areas, typical_diameter
from napari_gestalt.surfaces.images.scene import Build, Scene
from napari_gestalt.surfaces.images.zoom import resized, round_zoom, zoom_for, zoomed
from napari_gestalt.surfaces.perceptron import Floats, Perceptron, logistic

MAX_WORKING_PIXELS = 2**26
"""The most pixels of a plane after zooming; nuclei take about 130 bytes for each."""

WORTH = 0.46
"""The chance of being a good outline from which a candidate beats "nothing here"."""
PART_WORTH = 0.6
"""The same for a part of a clump, where "nothing" is no rival: at even odds, it stays whole."""

TRIAL_SIDE = 1200  # pixels; sizes are tried out on a patch of a larger image
MISJUDGED = 0.3  # octaves between the size assumed and the size found that call for another try


class Finding(NamedTuple):
    """The candidates chosen in an image that was read for objects of one `diameter`.

    `good` and `match` are each one's chances of being a good outline, and of matching at all.
    """

    scene: Scene
    zoom: float
    diameter: float
    surfaces: Regions
    good: NDArray[np.float64]
    match: NDArray[np.float64]

    def layers(self, shape: tuple[int, ...], progress: Progress) -> list[Layer]:
        """Each surface's diffusion, on the grid of the image."""
        return layers_of(self.surfaces, self.scene.medium, self.zoom, shape, progress)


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
        sized = 4 <= self.working <= 400 and 0 < self.seen[0] <= self.seen[1]
        if not sized or self.build.largest <= 0:
            raise ValueError("its sizes are out of range")

    def zoom(self, diameter: float) -> float:
        """The factor by which an image with objects of this diameter is resized."""
        return zoom_for(self.working, diameter)

    def find(
        self,
        image: Floats,
        prior: Prior,
        diameter: float | None = None,
        clumps: Labels | None = None,
        progress: Progress = silent,
    ) -> Finding:
        """The set of candidates that is expected to have the fewest errors."""
        if diameter is None:
            whole = image.size <= TRIAL_SIDE**2
            trial = self.try_size(image, prior, clumps, within(progress, 0, 1 if whole else 0.2))
            if whole:
                return trial
            diameter, progress = trial.diameter, within(progress, 0.2, 1)
        return self._find(without_spikes(image), prior, diameter, clumps, None, progress)

    def try_size(
        self, image: Floats, prior: Prior, clumps: Labels | None = None, progress: Progress = silent
    ) -> Finding:
        """Guess the size and check it on what is found, in the image or a patch of a large one."""
        progress(0, "Finding the size")
        image = without_spikes(image)
        whole = View(image, size.OCTAVES)
        view: View | None = whole
        guess, centre = size.guess_size(whole, self.sizer, self.working, self.seen)
        if image.size > TRIAL_SIDE**2:
            corner = np.minimum(
                np.subtract(centre, TRIAL_SIDE // 2), np.subtract(image.shape, TRIAL_SIDE)
            )
            patch = tuple(slice(start, start + TRIAL_SIDE) for start in corner.clip(0))
            image, clumps, view = (
                image[patch],
                None if clumps is None else clumps[patch].copy(),
                None,
            )
        best = self._find(image, prior, guess, clumps, view, within(progress, 0.05, 0.9))
        found = typical_diameter(areas(best.surfaces)[best.good > WORTH]) / best.zoom
        if abs(np.log2(found / best.diameter)) > MISJUDGED:
            return self._find(image, prior, found, clumps, view, within(progress, 0.9, 1))
        return best

    def judge(
        self, scene: Scene, regions: Regions, prior: Prior, progress: Progress = silent
    ) -> NDArray[np.float64]:
        """The chances (2, n) that each region is a good outline, and that it matches at all."""
        if not regions.shape[0]:
            return np.zeros((2, 0))
        return logistic(-self.energy.outputs(scene.terms(regions, prior, progress)))

    def _find(
        self,
        image: Floats,
        prior: Prior,
        diameter: float,
        clumps: Labels | None,
        view: View | None,
        progress: Progress,
    ) -> Finding:
        """Find objects of a known size; `view` is the image's own, if that is at hand."""
        zoom = wanted = self.zoom(diameter)
        while image.size * zoom**2 > MAX_WORKING_PIXELS:
            zoom = round_zoom(zoom / 1.4)
        if zoom < wanted / 2:
            raise InputError(
                f"Objects {diameter:.0f} pixels across must be enlarged to be read, which takes "
                f"this plane over the limit of {MAX_WORKING_PIXELS:,} pixels in one piece. Crop "
                "it; `segment_large` and `napari-gestalt segment` work in tiles of their own."
            )
        if view is None or zoom != 1:
            view = View(zoomed(image, zoom))
        maps = read_evidence(view, self.readers, within(progress, 0, 0.6))
        if clumps is None:
            scene = Scene(
                view, maps, diameter * zoom, self.build, None, structured(image, diameter, zoom)
            )
        else:
            scene = Scene(view, maps, diameter * zoom, self.build, resized(clumps, zoom))
        candidates = scene.proposals[0]
        good, match = self.judge(scene, candidates, prior, within(progress, 0.6, 0.9))
        parting = clumps is not None and self.build.strand is None
        chosen = scene.choose((PART_WORTH if parting else WORTH) - good, within(progress, 0.9, 1))
        return Finding(scene, zoom, diameter, scene.surfaces(chosen), good[chosen], match[chosen])
