"""How each kind of microscopy shows a plane of objects. Each style is one function.

A style gives the light that the objects add to, or take from, an even background, with a typical
object's contrast near 1. Every call draws its own variant.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Mask
from napari_gestalt.contours.regions import depth_inside
from napari_gestalt.training.textures import Random, clouds, fibres, smooth, spots, spread

Light = NDArray[Any]


class Bodies:
    """A plane of labels, with the fields from which their looks are built."""

    def __init__(self, labels: NDArray[np.uint32], diameter: float, random: Random) -> None:
        self.labels, self.diameter, self.random = labels, diameter, random
        self.inside, padded = (labels > 0).astype(np.float32), np.pad(labels, 1, "edge")
        inner = labels > 0
        for other in (padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]):
            inner &= other == labels
        self.depth = (depth_inside(inner.view(np.uint8)) + 0.5) * self.inside
        deepest = np.ones(labels.max() + 1, np.float32)
        np.maximum.at(deepest, labels.ravel(), self.depth.ravel())
        self.inward = self.depth / deepest[labels]
        self.dome = np.sqrt(1 - (1 - self.inward) ** 2)
        self.nuclei = self._nuclei(deepest)

    def _nuclei(self, deepest: Light) -> Light:
        """An ellipse about each object's deepest point, for the styles that show whole cells."""
        random, (y, x) = self.random, list[Light](np.indices(self.labels.shape))
        middle = np.zeros(len(deepest), np.intp)
        peaks = np.flatnonzero(self.inward >= 1)
        middle[self.labels.flat[peaks]] = peaks
        y, x = (a - (a.take(middle) + random.normal(0, 0.2 * deepest))[self.labels] for a in (y, x))
        radii = np.hypot((y + x * (self.each(0.25) - 1)) * self.each(0.15), x * self.each(0.15))
        reach = self.diameter * random.uniform(0.15, 0.3) * self.each(0.12)
        return ((radii < reach) & (self.depth > 1.5)).astype(np.float32)

    def each(self, deviation: float) -> Light:
        """A factor near 1 for each object."""
        return self.random.lognormal(0, deviation, self.labels.max() + 1).astype(np.float32)[
            self.labels
        ]

    def some(self, share: float) -> Mask:
        """The pixels of about this share of the objects."""
        return (self.random.random(self.labels.max() + 1) < share)[self.labels] & (self.labels > 0)

    def grain(self, most: float, low: float = 0.05, high: float = 0.4) -> Light:
        """A factor near 1 that varies over `low` to `high` diameters."""
        size = self.diameter * spread(self.random, low, high)
        return np.exp(most * self.random.random() * clouds(self.labels.shape, size, self.random))

    def dots(self, apart: float, radius: float) -> Light:
        """Spots, with both lengths in diameters."""
        unit = self.diameter * spread(self.random, 0.7, 1.4)
        return spots(self.labels.shape, apart * unit, radius * unit, self.random)

    def rim(self, low: float, high: float) -> Light:
        """1 at each border, fading inwards over `low` to `high` diameters."""
        return np.exp(-self.depth / (self.diameter * spread(self.random, low, high))) * self.inside

    def maybe(self, chance: float, most: float) -> float:
        """0, or with this chance a strength of up to `most`."""
        return float(self.random.uniform(0, most) * (self.random.random() < chance))


def fluorescence(b: Bodies) -> Light:
    """Filled objects such as nuclei, some with condensed chromatin, on dim cytoplasm or speckle."""
    random, shape = b.random, b.labels.shape
    light = b.inside * (b.dome + 1e-3) ** b.maybe(0.8, 1.3) * b.grain(0.3) * b.grain(0.15, 0.3, 1)
    light *= 1 - b.maybe(0.5, 0.8) * np.minimum(1.5 * b.dots(0.6, 0.07), 1)
    light *= 1 + b.maybe(0.3, 1.5) * b.dots(0.35, 0.035) + b.maybe(0.3, 1.5) * b.rim(0.04, 0.2)
    share = random.choice([0, 0.05, 0.2, 0.5, 1], p=[0.35, 0.25, 0.2, 0.12, 0.08])
    threads = clouds(shape, b.diameter * spread(random, 0.05, 0.16), random)
    threads = np.clip(
        threads + random.uniform(-0.5, 0.9) + b.inward - 0.4, random.uniform(0, 0.3), 1.3
    )
    light = np.where(b.some(share), threads * b.each(0.35) * spread(random, 0.8, 3), light)
    light *= b.each(random.uniform(0.05, 0.55))
    around = np.minimum(3 * smooth(b.inside, b.diameter * random.uniform(0.2, 0.7)), 1)
    light += b.maybe(0.4, 0.3) * around * b.grain(0.5, 0.1, 0.8)
    speckle = b.dots(spread(random, 0.15, 0.8), spread(random, 0.03, 0.1))
    return light + b.maybe(0.3, 0.5) * speckle * b.grain(0.6, 1, 4)


def stain(b: Bodies) -> Light:
    """Dark objects in paler, fibrous tissue."""
    shape, random = b.labels.shape, b.random
    density = b.inside * b.grain(0.35) * (1 + b.maybe(0.6, 1.5) * b.rim(0.04, 0.15))
    density *= b.each(0.35) * (1 + b.maybe(0.6, 1.5) * b.dots(0.5, 0.05))
    tissue = (clouds(shape, 3 * b.diameter, random) * 2 + random.normal(1, 1.5)).clip(0, 1)
    tissue = np.maximum(
        tissue, np.minimum(4 * smooth(b.inside, 0.2 * b.diameter), 1) * b.maybe(0.6, 1)
    )
    tissue *= b.grain(0.35, 0.1, 1) + b.maybe(0.6, 0.8) * fibres(shape, b.diameter, random)
    density += random.uniform(0, 0.55) * tissue * (1 - 0.6 * b.inside)
    strength = spread(random, 0.3, 1.5)
    return np.expm1(-strength * density) / -np.expm1(-strength)


def phase(b: Bodies) -> Light:
    """Transparent cells, seen by the halo of phase contrast or the fringes of defocus."""
    random = b.random
    thick: Light = (
        b.inside * (b.dome + 1e-3) ** random.uniform(0.2, 1.5) * b.each(0.35) * b.grain(0.3, 0.5, 2)
    )
    thick += b.inside * (
        0.25 * np.log(b.grain(0.6, 0.05, 0.2)) + b.maybe(0.8, 0.4) * b.dots(0.25, 0.03)
    )
    thick += b.nuclei * (random.normal(0, 0.15) + b.maybe(0.8, 0.7) * b.dots(0.2, 0.035))
    thick *= 1 + b.some(b.maybe(0.5, 0.15)) * random.uniform(1, 2.5)
    near = smooth(thick, b.diameter * spread(random, 0.015, 0.04))
    light = near - random.uniform(0.85, 1) * smooth(near, b.diameter * spread(random, 0.03, 0.25))
    light /= 2 * light[b.labels > 0].std() if b.labels.any() else 1
    return light * np.float32(random.choice([-1, 1])) + b.maybe(0.5, 1) * random.normal() * b.dots(
        3, 0.04
    )


def relief(b: Bodies) -> Light:
    """Solid bodies lit from one side, as in interference contrast or an electron microscope."""
    random = b.random
    height = np.minimum(b.dome * spread(random, 1, 2.5), 1) * b.each(0.15) * b.grain(0.08)
    down, across = np.gradient(smooth(height, random.uniform(0.5, 1.3)) * (b.diameter / 6))
    angle = random.uniform(0, 2 * np.pi)
    shade = np.tanh(down * np.cos(angle) + across * np.sin(angle))
    body = height * b.each(0.2) * b.grain(0.2) + random.normal(0, 0.8) * b.rim(0.03, 0.25)
    solid = random.choice([0, 1, 1, -1]) * random.uniform(0.4, 1)
    ground = b.maybe(0.6, 0.3) * np.log(b.grain(1, 0.1, 2)) * (1 - b.inside)
    return np.asarray(solid * body + (b.maybe(0.6, 0.6) if solid else 1) * shade + ground)


def membranes(b: Bodies) -> Light:
    """Walls alone, bright or dark, and broken here and there."""
    walls = b.rim(0.02, 0.1) * b.grain(0.7, 0.2, 1) * b.each(0.2) * 1.5
    filling = b.maybe(0.7, 0.4) * b.inside * b.each(0.4) * b.grain(0.5) + b.maybe(
        0.3, 0.5
    ) * b.dots(0.6, 0.04)
    return (walls + filling + b.maybe(0.3, 0.8) * (1 - b.inside)) * np.float32(
        b.random.choice([-1, 1])
    )


def cytoplasm(b: Bodies) -> Light:
    """Whole fluorescent cells, with a darker or brighter nucleus, fibres, granules and a cortex."""
    random, shape = b.random, b.labels.shape
    light = b.inside * (b.inward + 0.05) ** b.maybe(0.7, 1) * b.grain(0.4) * b.grain(0.3, 0.4, 1.5)
    light *= 1 + b.maybe(0.4, 1.5) * fibres(shape, b.diameter / 3, random)
    light *= 1 + b.maybe(0.4, 3) * b.dots(0.15, 0.025)
    light *= 1 + smooth(b.nuclei, 0.03 * b.diameter) * random.uniform(-0.9, 0.4)
    light += b.maybe(0.6, 2.5) * b.rim(0.02, 0.1) * b.grain(0.9, 0.2, 0.8)
    return light * b.each(random.uniform(0.1, 0.5))


def nuclear_marker(b: Bodies) -> Light:
    """The second channel of a style that shows whole cells. Some cells barely take it up."""
    return (
        b.nuclei * b.each(b.random.uniform(0.1, 0.9)) * b.grain(0.25) + b.maybe(0.3, 0.1) * b.inside
    )


STYLES: dict[str, Callable[[Bodies], Light]] = {
    style.__name__: style for style in (fluorescence, stain, phase, relief, membranes, cytoplasm)
}
WHOLE_CELLS = ("phase", "membranes", "cytoplasm")
"""The styles in which an object may have a nucleus, and neighbours press on each other."""
