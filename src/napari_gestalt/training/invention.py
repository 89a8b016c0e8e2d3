"""The shapes of one kind of object, as a stock from which scenes are invented."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import parallel_map
from napari_gestalt.contours import Outline, Points, signed_area
from napari_gestalt.contours.regions import figure_of, typical_diameter
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.sizes import SizeStatistics
from napari_gestalt.training.example import Example
from napari_gestalt.training.layout import Crowding, lay_out, unit_shapes
from napari_gestalt.training.scenes import invent_scene
from napari_gestalt.training.statistics import size_statistics

SAMPLES = 128  # of a prior; each is used at many sizes and angles
SIDE = 256
STYLES = (
    "fluorescence",
    "stain",
    "fluorescence",
    "relief",
    "phase",
    "fluorescence",
    "cytoplasm",
    "membranes",
)
"""The styles of training scenes, in turn. Fluorescence is what most users bring."""


@dataclass(frozen=True, eq=False)
class Stock:
    """Rings whose typical diameter is 1."""

    shapes: Sequence[Points]
    seed: int

    @classmethod
    def of_examples(
        cls, groups: Sequence[Sequence[Outline]], usable: Mapping[int, Points], seed: int
    ) -> "Stock":
        """The usable rings, each at the size that it has among the others of its picture."""
        shapes = []
        for start, stop in pairwise(accumulate(map(len, groups), initial=0)):
            own = [usable[index] for index in range(start, stop) if index in usable]
            unit = typical_diameter(np.array([abs(signed_area(ring)) for ring in own]))
            shapes += [(ring - ring.mean(axis=0)) / unit for ring in own]
        return cls(shapes, seed)

    @classmethod
    def of_prior(cls, prior: Prior, sizes: Reals, seed: int) -> "Stock":
        """Samples of a prior, with diameters drawn from `sizes`."""
        diameters = np.random.default_rng(seed).choice(sizes, SAMPLES)
        rings = unit_shapes(prior.sample(SAMPLES, seed))
        return cls([ring * size for ring, size in zip(rings, diameters, strict=True)], seed)

    @property
    def sizes(self) -> Reals:
        """The diameter of each shape."""
        return np.sqrt([4 / np.pi * abs(signed_area(ring)) for ring in self.shapes])

    @cached_property
    def _statistics(self) -> tuple[float, SizeStatistics]:
        return size_statistics([self._clump(index, 40, True) for index in range(2)])

    @property
    def crossing(self) -> bool:
        """Whether the objects are so long that they lie across each other."""
        return self._statistics[1].strand is not None

    def clumps(self, count: int) -> list[Example]:
        """Masks of objects that touch."""
        working, crossing = self._statistics[0], self.crossing
        return parallel_map(lambda index: self._clump(index, working, crossing), range(count))

    def scenes(self, count: int) -> list[Example]:
        """Micrographs in every style, near the working size."""
        working, crossing = self._statistics[0], self.crossing

        def scene(index: int) -> Example:
            random, style = (
                np.random.default_rng([self.seed, index, 7]),
                STYLES[index % len(STYLES)],
            )
            diameter = working * 2 ** random.uniform(-0.5, 0.5)
            return invent_scene(self.shapes, diameter, SIDE, style, random, overlap=crossing)

        return parallel_map(scene, range(count))

    def _clump(self, index: int, diameter: float, overlap: bool) -> Example:
        crowding = Crowding(0.1 if overlap else 0.28, overlap=overlap)
        random = np.random.default_rng([self.seed, index, 4])
        labels = lay_out(self.shapes, diameter, int(10 * diameter), crowding, random)
        mask = figure_of(labels)
        return Example(mask[None].astype(np.float32), labels, np.ones_like(mask))
