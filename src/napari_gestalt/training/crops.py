"""Labelled crops at the working size, varied so that a few images teach a lot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import (
    Regions,
    areas,
    depth_inside,
    figure_of,
    regions_of,
    typical_diameter,
    window,
)
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.image.zoom import resized, zoom_for, zoomed
from napari_gestalt.training.augmentation import noise, relight, stretch

SIDE = 288  # pixels of a crop; several objects across, and most of the widest octave's range
PLAIN_SHARE = 0.4  # crops left exactly as `segment` would see them
EMPTY_SHARE = 0.15  # crops of pure noise, which make "nothing here" a hypothesis
SQUARE = 6  # diameters
PADDED_SHARE = 0.12  # varied crops with a blank margin, as stitching and registration leave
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

    @cached_property
    def half(self) -> NDArray[np.bool_]:
        """Squares of a chessboard, each some objects wide, with one corner amid the objects."""
        count, width = self.objects.shape[0], self.image.shape[1]
        if not count:
            return np.zeros(self.image.shape, bool)
        middle = np.median(np.divmod(self.objects.indices, width), axis=1)
        rows, columns = (
            (np.arange(side) - at) // (SQUARE * self.diameter) % 2 == 0
            for side, at in zip(self.image.shape, middle, strict=True)
        )
        return rows[:, None] ^ columns


@dataclass(frozen=True, eq=False)
class Crop:
    """A cut_out as a model sees it, with what it should see there.

    `half` says in which of two halves of all the examples each pixel lies.
    """

    image: Floats
    objects: Regions
    valid: NDArray[np.bool_]
    half: NDArray[np.bool_]
    diameter: float

    def targets(self) -> Floats:
        """The (3, H, W) true maps. Contact is NaN where a neighbour may be unlabelled."""
        maps = _true_maps(self.objects.indices, self.objects.indptr, *self.image.shape)
        if not self.valid.all():
            unsure = dilate((~self.valid).astype(np.float32), CONTACT_REACH - 1) > 0
            maps[BOUNDARY][unsure & (maps[BOUNDARY] < 1)] = np.nan
        return maps

    def weights(self, step: int) -> Floats:
        """How much every `step`th pixel counts: most near small objects, and not where unknown."""
        smallness = (self.diameter / np.sqrt(4 / np.pi * areas(self.objects))).clip(0.6, 4)
        near = (self.objects.T @ smallness.astype(np.float32)).reshape(self.image.shape)
        near = dilate(near[::step, ::step].copy(), 4 // step)
        return blur(np.where(near > 0, near, 1), 2) * self.valid[::step, ::step]


def draw_crop(
    examples: Sequence[Example], working: float, seed: Sequence[int], vary: bool = True
) -> Crop:
    """A random cut_out with objects about `working` pixels across. `vary` changes its light too."""
    random = np.random.default_rng(seed)
    if vary and random.random() < EMPTY_SHARE:
        return empty_crop(working, random)
    example = choose(examples, random)
    plain = random.random() < PLAIN_SHARE
    guess = example.diameter * 2 ** random.normal(0, 0.15 if plain else 0.35)
    zoom = 1.0 if np.isnan(guess) else zoom_for(working, guess)
    image, labels, valid, half = cut_out(example, zoom, SIDE, random)
    if vary and not plain:
        image, (labels, valid, half) = stretch(image, (labels, valid, half), random)
        image = relight(image, figure_of(labels), random)
        if random.random() < PADDED_SHARE:
            margins = [(0, 0), *random.integers(0, 40, (2, 2))]
            image = np.pad(
                image,
                margins[1:],
                constant_values=image.min() - image.std() * random.exponential(2),
            )
            labels, half = np.pad(labels, margins), np.pad(half, margins[1:], "edge")
            valid = np.pad(valid, margins[1:], constant_values=True)
    diameter = working if np.isnan(example.diameter) else example.diameter * zoom
    diameter *= 2 ** random.normal(0, 0.22)  # as far as the estimate of it is usually off
    return Crop(image, regions_of(labels)[0], valid, half, diameter)


def choose(examples: Sequence[Example], random: np.random.Generator) -> Example:
    """An example; crowded ones more often, but not so often that they drown the others."""
    weights = np.array([example.objects.shape[0] + 2 for example in examples]) ** 0.6
    return examples[random.choice(len(examples), p=weights / weights.sum())]


def cut_out(
    example: Example, zoom: float, side: int, random: np.random.Generator
) -> tuple[Floats, NDArray[np.uint32], NDArray[np.bool_], NDArray[np.bool_]]:
    """Image, labels, valid mask and half, at most `side` pixels wide and usually at an object."""
    shape, objects = example.image.shape, example.objects
    pixel = random.integers(example.image.size)
    if objects.shape[0] and random.random() < 0.8:
        pixel = objects.indices[objects.indptr[random.integers(objects.shape[0])]]
    span = int(side / zoom)
    corner = np.array(np.unravel_index(pixel, shape)) - (span * random.uniform(0.2, 0.8, 2))
    top, left = corner.clip(0, np.maximum(np.array(shape) - span, 0)).astype(int)
    box = np.s_[..., top : top + span, left : left + span]
    labels, valid = resized(example.labels[box], zoom), resized(example.valid[box], zoom)
    return zoomed(example.image[box], zoom), labels, valid, resized(example.half[box], zoom)


def empty_crop(diameter: float, random: np.random.Generator) -> Crop:
    """A crop of noise alone."""
    image = noise((SIDE // 2, SIDE // 2), random)
    nothing = Regions((0, image.size), dtype=np.float32)
    everywhere, half = np.ones(image.shape, bool), np.full(image.shape, random.random() < 0.5)
    return Crop(image, nothing, everywhere, half, diameter)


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
                maps[BOUNDARY, r, c] = max(maps[BOUNDARY, r, c], min(near, closest[r, c]))
                closest[r, c] = max(closest[r, c], near)
                if not mask[y, x]:
                    maps[FOREGROUND, r, c] = 1
                    maps[DISTANCE, r, c] = max(
                        maps[DISTANCE, r, c], (depth[y, x] - 0.5) / (deepest - 0.5)
                    )
    return maps
