"""Labelled crops at the working size, varied so that a few images teach a lot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.surfaces.images.evidence import CONTACT, CORE, FIGURE
from napari_gestalt.surfaces.images.pyramid import blur, dilate
from napari_gestalt.surfaces.images.regions import Regions, areas, depth_inside, regions_of, window
from napari_gestalt.surfaces.images.zoom import resized, round_zoom, zoomed
from napari_gestalt.surfaces.perceptron import Floats

SIDE = 288  # pixels of a lesson; several objects across, and most of the widest octave's range
PLAIN_SHARE = 0.5  # lessons left exactly as `segment` would see them
EMPTY_SHARE = 0.04  # lessons of pure noise, which make "nothing here" a hypothesis
CONTACT_REACH = 3  # pixels from a second object at which contact has faded to nothing


@dataclass(frozen=True, eq=False)
class Example:
    """An image, its (K, H, W) labels, whose planes may overlap, and where they are complete."""

    image: Floats
    labels: NDArray[np.uint32]
    valid: NDArray[np.bool_]

    @cached_property
    def objects(self) -> Regions:
        """The pixels of each object."""
        return regions_of(self.labels)[0]

    @cached_property
    def diameter(self) -> float:
        """The objects' typical size, or NaN without objects."""
        return typical_diameter(areas(self.objects))


@dataclass(frozen=True, eq=False)
class Lesson:
    """A crop as a model sees it, with what it should see there."""

    image: Floats
    objects: Regions
    valid: NDArray[np.bool_]
    diameter: float

    def targets(self) -> Floats:
        """The (3, H, W) true maps. Contact is NaN where a neighbour may be unlabelled."""
        maps = _true_maps(self.objects.indices, self.objects.indptr, *self.image.shape)
        if not self.valid.all():
            unsure = dilate((~self.valid).astype(np.float32), CONTACT_REACH - 1) > 0
            maps[CONTACT][unsure & (maps[CONTACT] < 1)] = np.nan
        return maps


def typical_diameter(sizes: NDArray[np.int64]) -> float:
    """The diameter of a disc of the median area, with objects weighed by their diameter.

    The weights keep specks from deciding it.
    """
    if not len(sizes):
        return np.nan
    diameters = np.sqrt(4 / np.pi * sizes)
    return float(np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf"))


def draw_lesson(
    examples: Sequence[Example], working: float, seed: Sequence[int], vary: bool = True
) -> Lesson:
    """A random crop with objects about `working` pixels across. `vary` changes its light too."""
    random = np.random.default_rng(seed)
    if vary and random.random() < EMPTY_SHARE:
        return empty_lesson(working, random)
    example = choose(examples, random)
    plain = random.random() < PLAIN_SHARE
    zoom = 1.0 if np.isnan(example.diameter) else working / example.diameter
    zoom = round_zoom(zoom * 2 ** random.normal(0, 0.1 if plain else 0.3))
    image, labels, valid = crop(example, zoom, SIDE, random)
    if vary and not plain:
        image = relight(image, labels.any(axis=0), random)
    diameter = working if np.isnan(example.diameter) else example.diameter * zoom
    diameter *= 2 ** random.normal(0, 0.08)  # as far as the estimate of it is usually off
    return Lesson(image, regions_of(labels)[0], valid, diameter)


def choose(examples: Sequence[Example], random: np.random.Generator) -> Example:
    """An example; crowded ones more often, but not so often that they drown the others."""
    weights = np.array([example.objects.shape[0] + 2 for example in examples]) ** 0.6
    return examples[random.choice(len(examples), p=weights / weights.sum())]


def crop(
    example: Example, zoom: float, side: int, random: np.random.Generator
) -> tuple[Floats, NDArray[np.uint32], NDArray[np.bool_]]:
    """Image, labels and valid mask of up to `side` pixels after zooming, usually at an object."""
    shape, objects = example.image.shape, example.objects
    pixel = random.integers(example.image.size)
    if objects.shape[0] and random.random() < 0.85:
        pixel = objects.indices[objects.indptr[random.integers(objects.shape[0])]]
    span = int(side / zoom)
    corner = np.array(np.unravel_index(pixel, shape)) - (span * random.uniform(0.2, 0.8, 2))
    top, left = corner.clip(0, np.maximum(np.array(shape) - span, 0)).astype(int)
    box = np.s_[..., top : top + span, left : left + span]
    labels, valid = resized(example.labels[box], zoom), resized(example.valid[box], zoom)
    return zoomed(example.image[box], zoom), labels, valid


def relight(image: Floats, figure: NDArray[np.bool_], random: np.random.Generator) -> Floats:
    """The image under another gamma, focus, lighting, noise and bit depth."""
    image = (image - image.min()) / (np.ptp(image) or 1)
    image = blur(image ** np.float32(2 ** random.normal(0, 0.25)), max(random.integers(-3, 3), 0))
    contrast = float(image[figure].std() if figure.any() else image.std())
    if figure.any() and not figure.all():
        contrast = max(contrast, abs(np.median(image[figure]) - np.median(image[~figure])))
    image = image * np.exp(0.4 * _slope(image.shape, random))
    image += contrast * random.random() ** 2 * _slope(image.shape, random)
    noise = random.standard_normal(image.shape, np.float32)
    image += np.float32(contrast * 0.25 * random.random() ** 3) * noise
    if contrast and random.random() < 0.2:
        image = np.round(image * np.float32(random.uniform(10, 60) / contrast))
    return image.astype(np.float32, copy=False)


def empty_lesson(diameter: float, random: np.random.Generator, side: int = SIDE // 2) -> Lesson:
    """Noise as cameras make it: white, counted or slightly smooth, under uneven light."""
    shape = (side, side)
    noise = random.poisson(10 ** random.uniform(-2, 2), shape).astype(np.float32)
    if random.random() < 0.25:
        noise = random.random(shape, np.float32)
    noise = zoomed(blur(noise, max(random.integers(-3, 2), 0)), random.choice([1, 1, 1.5, 2, 3]))
    noise = noise[:side, :side] + noise.std() * 30 * random.random() ** 4 * _slope(shape, random)
    if random.random() < 0.25:
        noise[: random.integers(side // 2, 2 * side)] = noise.min()
    nothing = Regions((0, noise.size), dtype=np.float32)
    return Lesson(noise.astype(np.float32), nothing, np.ones(shape, bool), diameter)


def _slope(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """A smooth random field that changes by about 1 across a lesson."""
    y, x = (np.arange(side, dtype=np.float32) / SIDE - 0.5 for side in shape)
    a, b, c = random.standard_normal(3, np.float32)
    return (a * y + c * y * y)[:, None] + (b * x + c * x * x)


@kernel
def _true_maps(
    pixels: NDArray[np.int32], starts: NDArray[np.int32], height: int, width: int
) -> Floats:
    maps = np.zeros((3, height, width), np.float32)
    closest = np.zeros((height, width), np.float32)
    for index in range(len(starts) - 1):
        own = pixels[starts[index] : starts[index + 1]]
        mask, top, left = window(own, height, width, CONTACT_REACH)
        depth, deepest = depth_inside(mask), 1.0
        for y in range(mask.shape[0]):
            for x in range(mask.shape[1]):
                deepest, mask[y, x] = max(deepest, depth[y, x]), 1 - mask[y, x]
        away = depth_inside(mask)
        for y in range(mask.shape[0]):
            for x in range(mask.shape[1]):
                r, c = top + y, left + x
                near = min(max((CONTACT_REACH - away[y, x]) / (CONTACT_REACH - 1.4), 0.0), 1.0)
                maps[CONTACT, r, c] = max(maps[CONTACT, r, c], min(near, closest[r, c]))
                closest[r, c] = max(closest[r, c], near)
                if not mask[y, x]:
                    maps[FIGURE, r, c] = 1
                    maps[CORE, r, c] = max(maps[CORE, r, c], (depth[y, x] - 0.5) / (deepest - 0.5))
    return maps
