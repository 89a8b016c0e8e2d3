"""Training crops that are easily misread: wells, close-ups, colonies and speckle."""

from dataclasses import replace

import numpy as np

from napari_gestalt.image.zoom import zoomed
from napari_gestalt.training.augmentation import contrast_of, grainy, relight
from napari_gestalt.training.crops import Crop, cut_out
from napari_gestalt.training.example import Example
from napari_gestalt.training.textures import clouds, smooth, spots, spread

WORKING = 28.0
SIDE = 256


def emptied(draw):
    """The crops as pictures of nothing that is wanted."""

    def changed(random):
        crop = draw(random)
        return replace(crop, labels=np.zeros_like(crop.labels))

    return changed


def aperture(scenes):
    """Crops of a whole field of view, which is bright and round like one large nucleus."""

    def draw(random):
        plane = scenes[random.integers(len(scenes))].image[0]
        plane = 1 + random.uniform(0, 0.25) * (plane - plane.mean()) / plane.std()
        y, x = (np.linspace(-1, 1, SIDE) + random.normal(0, 0.04) for _ in range(2))
        power = random.choice([2, 2, 3, 5])
        radii = (np.abs(y[:, None]) ** power + np.abs(x) ** power) ** (1 / power) / random.uniform(
            0.88, 1.15
        )
        plane = plane * (radii < 1) * (1 - random.uniform(0, 0.6) * radii**2)
        plane = np.pad(plane, [(0, 0), random.integers(0, 60, 2) * random.integers(2)]).astype(
            np.float32
        )
        image = zoomed(plane, WORKING * 2 ** random.uniform(-0.4, 1.2) / SIDE)[None]
        everywhere = np.ones(image.shape[1:], bool)
        return Crop(image, np.zeros(image.shape, np.uint32), everywhere, everywhere)

    return draw


def overview(examples):
    """Whole images, as small as the coarsest octaves show them."""

    def draw(random):
        example = examples[random.integers(len(examples))]
        zoom = WORKING * 2 ** random.uniform(-0.4, 1.6) / min(example.valid.shape)
        crop = cut_out(example, zoom, False, random)
        plane = relight(crop.image[0], crop.image[0] > crop.image.mean(), random)
        return replace(crop, image=plane[None])

    return draw


def close_up(examples):
    """Crops that one object nearly fills, often with the grain of few photons."""

    def draw(random):
        example = examples[random.integers(len(examples))]
        pixels = example.objects[[random.integers(example.objects.shape[0])]].indices
        places = np.array(np.divmod(pixels, example.valid.shape[1]))
        diameter = np.sqrt(4 / np.pi * len(pixels))
        room = (diameter * random.uniform(0.1, 0.5) * random.uniform(0.6, 1.4, (2, 2))).astype(
            int
        ) + 1
        first, last = (places.min(axis=1) - room[0]).clip(0), places.max(axis=1) + room[1] + 1
        box = np.s_[:, first[0] : last[0], first[1] : last[1]]
        part = Example(example.image[box], example.labels[box], example.valid[box[1:]])
        zoom = WORKING * 2 ** random.uniform(-0.3, 0.8) / max(diameter, example.diameter)
        crop = cut_out(part, zoom, False, random)
        if random.random() < 0.5:  # evenly stained, and round
            y, x = (np.linspace(-1, 1, side) + random.normal(0, 0.05) for side in crop.valid.shape)
            inside = np.hypot(y[:, None], x) < random.uniform(0.55, 0.8)
            flat = smooth(inside.astype(np.float32), random.uniform(0.3, 1.2))
            flat += spread(random, 0.003, 0.1) * random.standard_normal(flat.shape, np.float32)
            return Crop(flat[None], inside[None].astype(np.uint32), crop.valid, crop.shown)
        return replace(
            crop, image=grainy(crop.image[0], crop.labels.any(axis=0), random)[None], seams=None
        )

    return draw


def colony(examples):
    """Crops of crowded objects on a mound of haze, which are not one large object's grain."""
    crowded = [one for one in examples if one.labels.any(axis=0).mean() > 0.3 and one.diameter < 35]

    def draw(random):
        example = crowded[random.integers(len(crowded))]
        shape, plane = example.valid.shape, example.image[0] - example.image.min()
        y, x = np.indices(shape) - np.multiply(shape, random.uniform(0.4, 0.6, 2))[:, None, None]
        radius = min(shape) * random.uniform(0.25, 0.48)
        radii = np.hypot(y * spread(random, 0.8, 1.25), x) + 0.04 * radius * clouds(
            shape, radius, random
        )
        mound = smooth(
            (radii < radius).astype(np.float32), example.diameter * spread(random, 0.1, 0.6)
        )
        plane = mound * (plane + spread(random, 0.1, 2.5) * plane.mean())
        plane += (
            spread(random, 0.002, 0.05) * plane.std() * random.standard_normal(shape, np.float32)
        )
        labels = example.labels * (radii < radius)
        whole = Example(plane[None], labels, abs(radii - radius) > example.diameter / 3)
        return cut_out(
            whole, WORKING / example.diameter * 2 ** random.normal(-0.3, 0.4), False, random
        )

    return draw


def blank(random):
    everywhere = np.ones((160, 160), bool)
    image = np.zeros((1, 160, 160), np.float32)
    return Crop(image, image.astype(np.uint32), everywhere, everywhere)


def speckled(draw):
    """The crops on a background that is full of dim specks, as unspecific staining leaves."""

    def changed(random):
        crop = draw(random)
        plane, inside = crop.image[0], crop.labels.any(axis=0)
        radius = random.uniform(0.8, 4)
        specks = spots(plane.shape, radius * random.uniform(1.2, 4.5), radius, random)
        specks += random.random() ** 2 * 3 * smooth(specks, radius * random.uniform(1.5, 4))
        specks *= np.exp(
            random.uniform(0, 0.5) * clouds(plane.shape, spread(random, 15, 80), random)
        )
        if random.random() < 0.4:  # The cell around a nucleus may be clear of them.
            specks *= 1 - np.minimum(2 * smooth(inside.astype(np.float32), 3 * radius), 1)
        strength = random.uniform(0.05, 0.25) * (contrast_of(plane, inside) or 1)
        strength /= specks.std() or 1
        return replace(crop, image=(plane + strength * specks)[None].astype(np.float32))

    return changed
