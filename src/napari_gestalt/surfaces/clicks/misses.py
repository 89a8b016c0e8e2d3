"""Where objects may have been missed: candidates that lost, and edges that nothing explains."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import areas, depth_inside, regions_of, window
from napari_gestalt.evidence.maps import FOREGROUND
from napari_gestalt.evidence.polar.grid import pyramid_of
from napari_gestalt.evidence.polar.network import ANY
from napari_gestalt.evidence.polar.views import Known, Maps
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.image.zoom import resized
from napari_gestalt.perceptron import logistic
from napari_gestalt.surfaces import scoring
from napari_gestalt.surfaces.clicks.planes import Reader
from napari_gestalt.surfaces.clicks.prediction import predict, scene_for, shown_channels
from napari_gestalt.surfaces.layers import MARGIN
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.scene import Scene

FREE = 0.7  # share of a candidate that must lie outside all objects
HOPELESS = 0.02  # chance of a match below which a candidate is not looked at
BLOBS = (1 / 12, 1 / 6, 1 / 3)  # the scales at which edges may ring an object, in diameters
EDGES_PER_OBJECT, FEWEST_EDGES = 0.25, 6  # places with edges that are looked at
APART = 0.3  # diameters within which two places are one
NOISE = 2.0  # times the median slope, below which it is no edge

WEIGHTS = {
    "network": 0.16,
    "candidate": 0.49,
    "lost": 0.34,
    "foreground": 0.41,
    "contrast": 0.2,
    "constant": -1.45,
}
"""Of the log-odds of a miss. `scripts/fit_clicks.py` prints them."""


class Miss(NamedTuple):
    """A pixel of a possible object, its radius, and the terms that tell how likely it is."""

    point: Reals
    radius: float
    terms: dict[str, float]

    @property
    def chance(self) -> float:
        """That an object is there."""
        return float(logistic(np.array(sum(WEIGHTS[k] * v for k, v in self.terms.items()))))


class Search:
    """(C, H, W) channels with their labels, read once by a model."""

    def __init__(
        self, channels: Floats, colour: bool, labels: NDArray[Any], reader: Reader
    ) -> None:
        assert reader.reading is not None and reader.diameter is not None
        segmenter, feed = reader.segmenter, reader.reading.feed
        self._reader, self._labels, self._diameter = reader, labels, reader.diameter
        self._zoom = zoom = segmenter.zoom(reader.diameter)
        self._shown = shown_channels(channels, colour, feed)
        plane = Plane(segmenter.inputs(feed, channels), segmenter.evidence, None)
        self._scene = scene_for(
            segmenter, plane.pixels(zoom), plane.maps(zoom), zoom * reader.diameter
        )
        self._zoomed = resized(labels, zoom)

    def confidence(self) -> tuple[NDArray[Any], Reals, Reals]:
        """The objects' ids, their areas, and the chance that each matches a real one."""
        regions, ids = regions_of(self._zoomed)
        match = self._reader.segmenter.judge(self._scene, regions, self._reader.prior)[1]
        return ids, areas(regions) / self._zoom**2, match

    def misses(self) -> list[Miss]:
        """The possible objects outside the labels, each looked at as if it had been clicked."""
        taken, places = self._zoomed > 0, self._lost()
        count = FEWEST_EDGES + int(EDGES_PER_OBJECT * len(np.unique(self._zoomed)))
        places += [(point, None) for point in _ringed(self._scene, taken)[:count]]
        ends = np.subtract(self._labels.shape, 1)
        maps = Maps(self._scene.maps, self._zoom, np.zeros(2))
        known = Known(self._labels, np.zeros((0, 2)), self._diameter, maps)
        figure = dilate(self._scene.maps[FOREGROUND])
        pyramid, found = pyramid_of(self._shown), []
        points, reach = np.zeros((0, 2)), np.zeros(0)
        for place, match in places:
            point = np.rint((place + 0.5) / self._zoom - 0.5).clip(0, ends)
            if self._labels[*point.astype(int)] or (np.hypot(*(points - point).T) < reach).any():
                continue
            prediction = predict(pyramid, point, known, 1)
            radius = prediction.diameter / 2
            points = np.vstack([points, point])
            reach = np.append(reach, max(radius, APART * self._diameter))
            terms = {
                "network": float(prediction.odds[0, ANY, :3].mean()),
                "candidate": 0 if match is None else float(np.log(match / (1.001 - match))),
                "lost": float(match is not None),
                "foreground": float(np.log(figure[*place.astype(int)] + 1e-3)),
                "contrast": float(np.arcsinh(abs(prediction.contrast))),
                "constant": 1,
            }
            found.append(Miss(point, radius, terms))
        return found

    def _lost(self) -> list[tuple[Reals, float | None]]:
        """The deepest point and the chance of each candidate outside the labels, best first."""
        scene, reader = self._scene, self._reader
        candidates = scene.candidates
        free = np.flatnonzero(candidates.count(self._zoomed == 0) > FREE * candidates.areas)
        energy = reader.segmenter.energy
        match = scoring.judge(scene, energy, reader.prior, candidates, free, silent)[1]
        order = np.argsort(-match)[: np.count_nonzero(match > HOPELESS)]
        regions, found = candidates[free[order]], []
        for index, chance in enumerate(match[order].tolist()):
            pixels = regions.indices[regions.indptr[index] : regions.indptr[index + 1]]
            mask, top, left = window(pixels, len(self._zoomed), self._zoomed.shape[1], MARGIN)
            deepest = np.unravel_index(depth_inside(mask).argmax(), mask.shape)
            found.append((np.add(deepest, (top, left), dtype=float), chance))
        return list(found)


def _ringed(scene: Scene, taken: Mask) -> Reals:
    """The centres of blobs outside the objects, by the strength of the unexplained edges around."""
    image, diameter = scene.brightness.fine, scene.diameter
    slope = np.hypot(*np.gradient(np.pad(blur(image, 2), 1, "edge")))[1:-1, 1:-1]
    edges = (slope - NOISE * np.median(slope)).clip(0) * (dilate(taken.astype(np.float32), 3) == 0)
    softer = [ndimage.gaussian_filter(image, scale * diameter) for scale in (*BLOBS, 2 * BLOBS[-1])]
    blobs = -np.diff(softer, axis=0)
    # The objects so far tell whether a blob is bright or dark.
    blobs = (blobs * (np.sign(blobs[:, taken].sum()) or 1)).max(axis=0)
    strength = blobs * ndimage.uniform_filter(edges, int(0.8 * diameter) | 1)
    peaks = (blobs == dilate(blobs, 3)) & (strength > 0) & ~taken
    return np.argwhere(peaks)[np.argsort(-strength[peaks])].astype(float)
