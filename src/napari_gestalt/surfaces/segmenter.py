"""Everything that is learned about finding one kind of object in one kind of picture."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.regions import Regions
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.maps import Evidence
from napari_gestalt.evidence.noise import could_be_noise, is_lighting, structured
from napari_gestalt.image.zoom import resized, round_zoom, zoom_for
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces import scoring
from napari_gestalt.surfaces.bright_outliers import best_exposure, exposures
from napari_gestalt.surfaces.detections import ONE_OBJECT, SURE, WORTH, Detections
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.plane import PATCH, Plane
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.sizes import SizeStatistics

MAX_WORKING_PIXELS = 2**26
"""The most pixels of a plane after zooming; nuclei take about 130 bytes for each."""

PART_WORTH = 0.6
"""`WORTH` for a part of a clump, where "nothing" is no rival: at even odds, it stays whole."""

MISJUDGED = 0.3  # octaves between the size assumed and the size found that call for another try
LARGER_TRIES = 2  # half octaves by which a doubtful size may grow
UNSURE = 0.75  # sureness below which what was found may be noise
MIRRORED = 0.5  # of its gain that noise gives again as a negative; walled cells give up to 0.45


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Reads images, or masks, and chooses their objects.

    Attributes
    ----------
    working
        The objects' diameter in pixels after zooming.
    seen
        The smallest and largest diameter among the example images.
    evidence
        Finds the objects' size, and the evidence at each pixel.
    energy
        Gives the log-odds against a good outline, and those against any match.
    """

    working: float
    seen: tuple[float, float]
    build: SizeStatistics
    evidence: Evidence
    energy: Energy

    def __post_init__(self) -> None:
        if self.energy.combine.shape[1] != 2:
            raise ValueError("its energy does not have two outputs")
        sized = 4 <= self.working <= 400 and 0 < self.seen[0] <= self.seen[1]
        if not sized or self.build.largest <= 0 or not 0 <= self.build.pinhole <= 1:
            raise ValueError("its sizes are out of range")

    def zoom(self, diameter: float) -> float:
        """The factor by which an image with objects of this diameter is resized."""
        return zoom_for(self.working, diameter)

    def find(
        self,
        image: Floats,
        prior: Prior,
        diameter: float | None = None,
        clumps: Numbered | None = None,
        progress: Progress = silent,
    ) -> Detections:
        """The set of candidates that is expected to have the fewest errors."""
        planes = exposures(image, clumps)
        if diameter is None:
            share = 0.9 if image.size <= PATCH**2 else 0.2
            try_sizes = partial(self._try_sizes, prior)
            trial = best_exposure(try_sizes, planes, within(progress, 0, share))
            if trial.plane.image.size == image.size:
                return trial
            diameter, progress = trial.diameter, within(progress, share, 1)
            del trial  # The whole plane needs its memory.
        found = best_exposure(partial(self._read, prior, diameter), planes, progress)
        return found.emptied() if self._is_noise(prior, found, within(progress, 1, 1)) else found

    def diameter(self, image: Floats, prior: Prior) -> float:
        """The size at which `find` reads an image."""
        return best_exposure(
            partial(self._try_sizes, prior), exposures(image, None), silent
        ).diameter

    def judge(
        self, scene: Scene, regions: Regions, prior: Prior, progress: Progress = silent
    ) -> NDArray[np.float64]:
        """The chances (2, n) that each region is a good outline, and that it matches at all."""
        return scoring.judge(
            scene, self.energy, prior, regions, np.arange(regions.shape[0]), progress
        )

    def _try_sizes(self, prior: Prior, plane: Plane, progress: Progress) -> Detections:
        """Guess the size and check it on what is found, in the plane or a patch of a large one."""
        progress(0, "Detections the size")
        guess, centre = self.evidence.guess_size(plane.view, self.working, self.seen)
        patch, again = plane.around(centre, self.zoom(guess)), within(progress, 0.9, 0.9)
        best = self._read(prior, guess, patch, within(progress, 0.05, 0.9))
        if abs(best.misfit) > MISJUDGED:
            best = self._read(prior, best.diameter * 2**best.misfit, patch, again)
        vast = best.diameter > min(patch.image.shape) / 2
        unlit = vast and is_lighting(patch.image)
        if unlit or not len(best.good) or self._is_noise(prior, best, again):
            usual = float(np.sqrt(np.prod(self.seen)))
            patch = plane.around(centre, self.zoom(usual))
            best = self._read(prior, usual, patch, again)
            if self._is_noise(prior, best, again):
                return best.emptied()
        # Too small a size confirms itself, by cutting the objects up. It shows in the doubt.
        for _ in range(LARGER_TRIES):
            if not (best.misfit > 0 and best.sureness < SURE):
                break
            larger = self._read(prior, best.diameter * 2**0.5, patch, again)
            if larger.merit <= best.merit or larger.sureness <= best.sureness:
                break
            best = larger
        return best

    def _is_noise(self, prior: Prior, found: Detections, progress: Progress) -> bool:
        """Whether a finding is weak, and the image's negative gives about as much.

        That is not asked of clear structure at a known size, since objects in relief are their
        own negative.
        """
        image, weak = found.plane.image, found.plane.clumps is None and found.sureness < UNSURE
        if not weak or not (found.diameter < self.seen[0] or could_be_noise(image, found.diameter)):
            return False
        decoy = self._read(prior, found.diameter, Plane(-image, None), progress)
        return found.gain <= decoy.gain / MIRRORED + ONE_OBJECT

    def _read(self, prior: Prior, diameter: float, plane: Plane, progress: Progress) -> Detections:
        """Find objects of a known size."""
        zoom = wanted = self.zoom(diameter)
        while plane.image.size * zoom**2 > MAX_WORKING_PIXELS:
            zoom = round_zoom(zoom / 1.4)
        if zoom < wanted / 2:
            raise InputError(
                f"Objects {diameter:.0f} pixels across must be enlarged to be read, which takes "
                f"this plane over the limit of {MAX_WORKING_PIXELS:,} pixels in one piece. Crop "
                "it; `segment_large` and `napari-gestalt segment` work in tiles of their own."
            )
        view = plane.at(zoom)
        maps = self.evidence.maps(view, within(progress, 0, 0.6))
        if plane.clumps is None:
            clumps, structure = None, structured(plane.image, diameter, zoom)
        else:
            clumps, structure = resized(plane.clumps, zoom), None
        scene = Scene(view, maps, diameter * zoom, self.build, clumps, structure)
        worth = PART_WORTH if clumps is not None and self.build.strand is None else WORTH
        good, match = scoring.weigh(scene, self.energy, prior, worth, within(progress, 0.6, 0.9))
        chosen = scene.choose(worth - good, within(progress, 0.9, 1))
        return Detections(
            plane, scene, zoom, diameter, scene.surfaces(chosen), good[chosen], match[chosen]
        )
