"""The channels of one plane as a model reads them, at one zoom after another."""

import numpy as np

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.compute import Progress, silent
from napari_gestalt.evidence.maps import Evidence
from napari_gestalt.evidence.noise import structured
from napari_gestalt.image.filters import without_glaring_lines, without_spikes, without_terraces
from napari_gestalt.image.zoom import zoomed
from napari_gestalt.surfaces.sizes import Elongation
from napari_gestalt.surfaces.superpixels import Superpixels, rough_diameters, superpixels_of


class Plane:
    """(C, H, W) channels without hot pixels, lines and terraces. No zoom is read twice."""

    def __init__(self, channels: Floats, evidence: Evidence, strand: Elongation | None) -> None:
        self._strand = strand
        self.evidence, self.shape = evidence, channels.shape[1:]
        # Faint noise leaves terraces too, and would pass for structure once they are smoothed.
        self._noisy = [without_glaring_lines(without_spikes(one)) for one in channels]
        self._pixels = {1.0: np.stack(list(map(without_terraces, self._noisy)))}
        self._maps: dict[float, Floats] = {}
        self._superpixels: dict[float, Superpixels] = {}
        self._diameters: dict[float, Floats] = {}

    def pixels(self, zoom: float) -> Floats:
        """The zoomed channels."""
        if zoom not in self._pixels:
            self._pixels[zoom] = np.stack([zoomed(plane, zoom) for plane in self._pixels[1]])
        return self._pixels[zoom]

    def maps(self, zoom: float, progress: Progress = silent) -> Floats:
        """The evidence in the zoomed channels."""
        if zoom not in self._maps:
            self._maps[zoom] = self.evidence.maps(self.pixels(zoom), progress)
        return self._maps[zoom]

    def superpixels(self, zoom: float) -> Superpixels:
        """The superpixels of those maps."""
        if zoom not in self._superpixels:
            self._superpixels[zoom] = superpixels_of(self.maps(zoom))
        return self._superpixels[zoom]

    def diameters(self, zoom: float) -> Floats:
        """About how many zoomed pixels across the object at each pixel is, or 0."""
        if zoom not in self._diameters:
            self._diameters[zoom] = rough_diameters(
                self.maps(zoom), self.superpixels(zoom)[0], self._strand
            )
        return self._diameters[zoom]

    def structure(self, zoom: float, diameter: float) -> Mask:
        """Where some channel has more than noise at the scale of this zoomed diameter."""
        return np.any([structured(one, diameter / zoom, zoom) for one in self._noisy], axis=0)
