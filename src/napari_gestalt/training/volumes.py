"""Invented volumes: lumpy ellipsoids as a fluorescence microscope shows them."""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from napari_gestalt.arrays import Floats, Labels
from napari_gestalt.surfaces.volumes.lattice import zoomed
from napari_gestalt.training.textures import Random, Shape, spread


def ellipsoids(
    shape: Shape,
    diameter: float,
    stretch: float,
    random: Random,
    *,
    crowding: float = 0.3,
    variety: float = 0.12,
    ball: bool = False,
) -> tuple[Labels, Floats]:
    """Labels, and how deep each voxel lies in its object, from 0 to 1.

    Slices are `stretch` pixels apart. At a `crowding` of 1 the objects are packed, and `variety`
    is the deviation of the logarithms of their sizes and axes. They fill the volume, or a `ball`.
    """
    steps = np.array([stretch, 1, 1])
    room = np.array(shape) * steps
    tries = int(12 * crowding**2 * np.prod(room / diameter + 0.5)) + 1
    centres, radii = np.empty((0, 3)), np.empty(0)
    for _ in range(tries):
        centre = random.uniform(-diameter / 4, room + diameter / 4)
        radius = diameter / 2 * random.lognormal(0, variety)
        if ball and np.linalg.norm((centre - room / 2) / (room / 2 - 0.7 * diameter)) > 1:
            continue
        if (np.linalg.norm(centres - centre, axis=1) > 0.85 * (radii + radius)).all():
            centres, radii = np.vstack([centres, centre]), np.append(radii, radius)
    lumps = 1 + variety / 2 * _clouds(shape, diameter / 2, stretch, random)
    labels, (first, second) = np.zeros(shape, np.uint32), np.zeros((2, *shape), np.float32)
    for label, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        axes = random.lognormal(0, 1.5 * variety, 3)
        axes *= radius / np.cbrt(axes.prod())
        ends = ((centre + [[-1.3], [1.3]] * np.full(3, axes.max())) / steps).clip(0, shape)
        box = tuple(map(slice, *np.ceil(ends).astype(int)))
        offsets = np.moveaxis(np.mgrid[box], 0, -1) * steps - centre
        turn = Rotation.from_quat(random.standard_normal(4)).as_matrix()
        depth = (1 - np.linalg.norm(offsets @ turn / axes, axis=-1) * lumps[box]).clip(0, 1)
        labels[box][depth > first[box]] = label
        second[box] = np.maximum(second[box], np.minimum(depth, first[box]))
        first[box] = np.maximum(first[box], depth)
    return labels, first - second


def invent_volume(
    shape: Shape,
    diameter: float,
    stretch: float,
    random: Random,
    *,
    flaws: float = 0.4,
    **layout: Any,
) -> tuple[Floats, Labels]:
    """An image of `ellipsoids`, and its labels. Blur, haze and noise grow with `flaws`, up to 1."""
    labels, depth = ellipsoids(shape, diameter, stretch, random, **layout)
    light = random.lognormal(0, 0.1 + 0.45 * flaws * random.random(), labels.max() + 1)[labels]
    light *= (depth / random.uniform(0.02, 0.2)).clip(0.4, 1) * (labels > 0)
    light *= 1 + random.uniform(-0.3, 0.5) * (1 - 2 * depth)
    grain = _clouds(shape, diameter * spread(random, 0.1, 0.35), stretch, random)
    light *= np.exp(random.uniform(0.05, 0.35) * grain)
    width = diameter * (0.02 + 0.05 * flaws * random.random())
    blur = np.array([random.uniform(1, 2.5) / stretch, 1, 1]) * width
    image = ndimage.gaussian_filter(light.astype(np.float32), blur)
    haze = ndimage.uniform_filter(image, (int(2.5 * diameter / stretch), *[int(diameter)] * 2))
    image += 1.2 * flaws * random.random() * haze + spread(random, 0.02, 0.4)
    image *= np.exp(np.linspace(0, -flaws * random.random(), shape[0]))[:, None, None]
    photons = 300 * 0.01**flaws
    return (random.poisson(image.clip(0) * photons) / photons).astype(np.float32), labels


def _clouds(shape: Shape, size: float, stretch: float, random: Random) -> Floats:
    """A field of about unit spread that changes over `size` pixels."""
    zooms = size / stretch, size, size
    sides = [int(side / zoom) + 2 for side, zoom in zip(shape, zooms, strict=True)]
    return np.float32(1.8) * zoomed(random.standard_normal(sides, np.float32), zooms, shape)
