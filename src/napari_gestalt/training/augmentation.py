"""Ways in which another image of the same objects might differ from the examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.image.filters import blur
from napari_gestalt.image.zoom import interpolate, nearest, sources, zoomed

STRETCH = 0.2  # octaves, as a deviation
PATCHINESS = 0.4  # log of the gain between neighbouring objects, at most, as a deviation
HAZE = 0.3  # of the objects' contrast, at most
NOISE = 0.4  # of the objects' contrast, at most
SLOPE_LENGTH = 300  # pixels over which uneven light changes by about its strength


def stretch(
    image: Floats, masks: Sequence[NDArray[Any]], random: np.random.Generator
) -> tuple[Floats, list[NDArray[Any]]]:
    """An image and its masks, longer along one axis and shorter along the other."""
    factor = 2 ** random.normal(0, STRETCH)
    rows, columns = sources(image.shape[0], factor), sources(image.shape[1], 1 / factor)
    down, across = nearest(rows, image.shape[0]), nearest(columns, image.shape[1])
    return interpolate(image, rows, columns), [m.take(down, -2).take(across, -1) for m in masks]


def relight(image: Floats, figure: NDArray[np.bool_], random: np.random.Generator) -> Floats:
    """The image under another gamma, focus, staining, lighting, noise and bit depth."""
    shape = image.shape
    image = (image - image.min()) / (np.ptp(image) or 1)
    image = blur(
        image ** np.float32(2 ** random.normal(0, 0.25)), max(int(random.integers(-3, 3)), 0)
    )
    some, inside = image[::3, ::3], figure[::3, ::3]
    contrast = float(some[inside].std() if inside.any() else some.std())
    if inside.any() and not inside.all():
        contrast = max(contrast, float(abs(np.median(some[inside]) - np.median(some[~inside]))))
    gain = PATCHINESS * random.random() * _clouds(shape, 40, random) + 0.4 * _slope(shape, random)
    image = (image - np.quantile(some, 0.05)) * np.exp(gain)
    glow = zoomed(blur(zoomed(image, 1 / 8), 4), 8)[: shape[0], : shape[1]]
    image += 2 * random.random() ** 2 * glow
    image += contrast * HAZE * random.random() ** 2 * _clouds(shape, 60, random)
    image += contrast * random.random() ** 2 * _slope(shape, random)
    image += contrast * NOISE * random.random() ** 3 * random.standard_normal(shape, np.float32)
    if contrast and random.random() < 0.2:
        image = np.round(image * (random.uniform(10, 60) / contrast))
    return image.astype(np.float32, copy=False)


def noise(shape: tuple[int, int], random: np.random.Generator) -> Floats:
    """Noise as cameras make it: white, counted, banded or smooth, under uneven light."""
    zoom = random.choice([0.5, 1, 1.5, 2, 3, 4, 6])
    drawn = [int(side / zoom) + 1 for side in shape]
    image = random.poisson(10 ** random.uniform(-2, 2), drawn).astype(np.float32)
    if random.random() < 0.25:
        image = random.random(drawn, np.float32)
    image += (
        image.std()
        * random.choice([0, 0, 0, 1])
        * random.standard_normal((drawn[0], 1), np.float32)
    )
    image = zoomed(blur(image, max(int(random.integers(-1, 4)), 0)), zoom)[: shape[0], : shape[1]]
    image = image + image.std() * 30 * random.random() ** 4 * _slope(shape, random)
    if random.random() < 0.25:
        image[: random.integers(shape[0] // 2, 2 * shape[0])] = image.min()
    return image.astype(np.float32)


def _clouds(shape: tuple[int, ...], size: float, random: np.random.Generator) -> Floats:
    """A random field of about unit spread that changes over `size` pixels."""
    coarse = random.standard_normal([int(2 * side / size) + 2 for side in shape], np.float32)
    return 3.7 * interpolate(blur(coarse, 2), *(np.arange(side) * 2 / size for side in shape))


def _slope(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """A random tilt and bowl."""
    y, x = (np.arange(side, dtype=np.float32) / SLOPE_LENGTH - 0.5 for side in shape)
    a, b, c = random.standard_normal(3, np.float32)
    return (a * y + c * y * y)[:, None] + (b * x + c * x * x)
