"""Everything that is learned about finding one kind of object in one kind of picture."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats, Mask, Numbered, Reals
from napari_gestalt.compute import Progress, silent, together, within
from napari_gestalt.contours.regions import Regions
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.maps import Evidence
from napari_gestalt.evidence.network import Network
from napari_gestalt.image import Image
from napari_gestalt.image.zoom import resized, round_zoom, zoom_for
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces import octaves, scoring
from napari_gestalt.surfaces.channels import COLOURS, Feed, feeds_for
from napari_gestalt.surfaces.detections import WORTH, Detections
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.first_run import compile_ahead
from napari_gestalt.surfaces.overlaps.wholes import whole_objects
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.reading import CLEAR, Reading, choose_reading, shows_nothing
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.sizes import SizeStatistics
from napari_gestalt.surfaces.terms import ENTROPY_TERMS

MAX_WORKING_PIXELS = 2**26
"""The most pixels of a plane after zooming; nuclei take about 100 bytes for each."""

PART_WORTH = 0.6
"""`WORTH` for a part of a clump, where "nothing" is no rival: at even odds, it stays whole."""

SURVEYED, SURVEYED_PIXELS = (3, 8), 2**22
"""A series' reading is chosen from so many of its planes: as many as have that many pixels."""

MANY_TINY = 30  # pixels at the centres of tiny objects that call for a finer octave


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Reads images, or masks, and chooses their objects.

    Attributes
    ----------
    working
        The objects' diameter in pixels after zooming.
    energy
        Gives the log-odds against a good outline, and those against any match.
    channels
        The names of the channels that it learned from, unless its examples had only one.
    either_polarity
        Whether it is also tried on the inverted image.
    worth
        The chance of being a good outline from which a candidate is kept.
    """

    working: float
    sizes: SizeStatistics
    evidence: Evidence
    energy: Energy
    channels: tuple[str, ...] = ()
    either_polarity: bool = False
    worth: float = WORTH

    def __post_init__(self) -> None:
        if self.energy.combine.shape[1] != 2:
            raise ValueError("its energy does not have two outputs")
        if not 0 < self.worth < 1:
            raise ValueError("its worth is no chance")
        if not 4 <= self.working <= 400:
            raise ValueError("its sizes are out of range")
        if (len(self.channels) or 1) != self.evidence.channels:
            raise ValueError("it does not name each channel that it reads")

    @property
    def uses_entropy(self) -> bool:
        """Whether the energy has terms that need each candidate's own diffusion."""
        return not set(ENTROPY_TERMS).isdisjoint(self.energy.terms)

    def zoom(self, diameter: float) -> float:
        """The factor by which an image with objects of this diameter is resized."""
        return zoom_for(self.working, diameter)

    def read(
        self, image: Image, diameter: float | None = None, progress: Progress = silent
    ) -> tuple[Reading, dict[int, Plane]]:
        """The one reading of an image or a series, and the frames that it was chosen from."""
        frames = surveyed_frames(image.shape)
        planes = [image.plane(frame) for frame in frames]
        some = np.concatenate(planes, axis=1)
        feeds = feeds_for(image, some, self.channels, self.evidence.channels, self.either_polarity)
        rivals = {feed: [self._plane(feed.of(one)) for one in planes] for feed in feeds}
        reading = choose_reading(rivals, self.working, self.sizes.seen, diameter, progress)
        return replace(reading, source=_source(reading.feed, image)), dict(
            zip(frames, rivals[reading.feed], strict=True)
        )

    def plane(self, image: Image, frame: int, reading: Reading) -> Plane:
        """A frame in a reading."""
        return self._plane(self.inputs(reading.feed, image.plane(frame)))

    def inputs(self, feed: Feed, channels: Floats) -> Floats:
        """What it reads of an image's (C, ...) channels, by a feed that a user may have given."""
        chosen = feed.of(channels)
        if len(chosen) != self.evidence.channels:
            raise InputError(
                "The reading is that of a model with another number of channels. Give the model "
                "that it was made with."
            )
        return chosen

    def detect(
        self,
        plane: Plane,
        prior: Prior,
        diameter: float,
        clumps: Numbered | None = None,
        progress: Progress = silent,
        overlaps: bool = False,
    ) -> Detections:
        """The candidates, for objects of about one size, that should give the fewest errors.

        With `overlaps` they are whole, and may share pixels.
        """
        zoom = self._affordable_zoom(plane, diameter)
        step = within(progress, 0, 0.5) if overlaps else progress
        found = self._detect(plane, prior, zoom, diameter * zoom, clumps, step)
        if overlaps:
            return whole_objects(found, self.energy, prior, clumps, within(progress, 0.5, 1))
        return found

    def detect_all_sizes(
        self,
        plane: Plane,
        prior: Prior,
        reading: Reading,
        progress: Progress = silent,
        overlaps: bool = False,
    ) -> list[Detections]:
        """`detect`, and at the neighbouring octaves too if they show objects of other sizes."""
        main = self.detect(plane, prior, reading.diameter, None, within(progress, 0, 0.8), overlaps)
        # Noise is judged enlarged as little as may be, since enlarging makes blobs of it.
        least = min(main.zoom, max(1, round_zoom(self.working / 4 / reading.diameter)))
        if reading.score < CLEAR and shows_nothing(plane, least):
            return [main.only(np.zeros(0, np.intp))]
        ratios = octaves.coarser_octaves(plane, main.zoom, self.working)
        if main.zoom < 1 and octaves.shows_outsized(plane, main.zoom, self.working, 1, MANY_TINY):
            ratios.append(2)
        step = within(progress, 0.9, 0.9)
        others = []
        for ratio in ratios:
            where = octaves.maybe_outsized(plane, zoom := main.zoom * ratio, self.working, ratio)
            others.append(self._detect(plane, prior, zoom, self.working, None, step, where))
        return octaves.compete([main, *others], self.working, self.worth)

    def judge(
        self, scene: Scene, regions: Regions, prior: Prior, progress: Progress = silent
    ) -> Reals:
        """The chances (2, n) that each region is a good outline, and that it matches at all."""
        return scoring.judge(
            scene, self.energy, prior, regions, np.arange(regions.shape[0]), progress
        )

    def _plane(self, channels: Floats) -> Plane:
        compile_ahead()
        # The cascade's maps swell where long objects cross, so their width would mislead it.
        by_width = self.sizes.strand if isinstance(self.evidence, Network) else None
        return Plane(channels, self.evidence, by_width)

    def _affordable_zoom(self, plane: Plane, diameter: float) -> float:
        zoom = wanted = self.zoom(diameter)
        while math.prod(plane.shape) * zoom**2 > MAX_WORKING_PIXELS:
            zoom = round_zoom(zoom / 1.4)
        if zoom < wanted / 2:
            raise InputError(
                f"Objects {diameter:.0f} pixels across must be enlarged to be read, which takes "
                f"this plane over the limit of {MAX_WORKING_PIXELS:,} pixels in one piece. Crop "
                "it; `segment_large` and `napari-gestalt segment` work in tiles of their own."
            )
        return zoom

    def _detect(
        self,
        plane: Plane,
        prior: Prior,
        zoom: float,
        diameter: float,
        clumps: Numbered | None,
        progress: Progress,
        where: Mask | bool = True,
    ) -> Detections:
        """`diameter` is in zoomed pixels. The candidates divide any `clumps`, or touch `where`."""
        maps = plane.maps(zoom, within(progress, 0, 0.6))
        clumps = None if clumps is None else resized(clumps, zoom)
        structure: Any = None
        superpixels = None
        if clumps is None:
            jobs = partial(plane.structure, zoom, diameter), partial(plane.superpixels, zoom)
            structure, superpixels = together(*jobs, size=maps[0].size)
            structure &= where
        pixels, entropy = plane.pixels(zoom), self.uses_entropy
        scene = Scene(pixels, maps, diameter, self.sizes, clumps, structure, entropy, superpixels)
        together(
            lambda: scene.candidates, lambda: (scene.brightness, scene.weights), size=maps[0].size
        )
        worth = PART_WORTH if clumps is not None and self.sizes.strand is None else self.worth
        good, match = scoring.weigh(scene, self.energy, prior, worth, within(progress, 0.6, 0.9))
        chosen = scene.choose(worth - good, within(progress, 0.9, 1))
        rivals = np.array([good, match])
        rivals[:, chosen] = 0
        return Detections(scene, zoom, scene.surfaces(chosen), good[chosen], match[chosen], rivals)


def surveyed_frames(shape: tuple[int, ...]) -> list[int]:
    """The frames of an image from which its reading is chosen."""
    frames = math.prod(shape[:-2])
    count = min(frames, int(np.clip(SURVEYED_PIXELS // math.prod(shape[-2:]), *SURVEYED)))
    return [int((index + 0.5) * frames / count) for index in range(count)]


def _source(feed: Feed, image: Image) -> str:
    if feed.channels is None:
        return "brightness"
    names = COLOURS if image.colour else image.channels
    chosen = dict.fromkeys(names[index] for index in feed.channels)
    return f"channel{'s' * (len(chosen) > 1)} {', '.join(chosen)}" if len(names) > 1 else ""
