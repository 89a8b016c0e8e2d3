"""Ways in which another image of the same objects might differ from the examples."""

import numpy as np

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.training.textures import Random, caption, clouds, slope, smooth, spots, spread

PATCHINESS = 0.4  # log of the gain between neighbouring objects, at most, as a deviation
HAZE = 0.3  # of the objects' contrast, at most
NOISE = 0.35  # of the objects' contrast, at most
GLARING = 60  # contrasts by which debris, a line or a caption may stand out


def relight(image: Floats, foreground: Mask, random: Random) -> Floats:
    """A plane under another gamma, focus, staining, lighting, noise and bit depth."""
    shape = image.shape
    image = (image - image.min()) / (np.ptp(image) or 1)
    image = image ** np.float32(2 ** random.normal(0, 0.25))
    if random.random() < 0.3:
        image = smooth(image, spread(random, 0.4, 2.8))
    contrast = contrast_of(image, foreground)
    gain = PATCHINESS * random.random() ** 2 * clouds(shape, 40, random) + 0.3 * slope(
        shape, random
    )
    image = (image - np.median(image[::5, ::5])) * np.exp(gain)
    if random.random() < 0.3:
        image += random.uniform(0, 1.5) * smooth(image, 11)
    image += contrast * HAZE * random.random() ** 3 * clouds(shape, 60, random)
    image += contrast * random.random() ** 2 * slope(shape, random)
    if random.random() < 0.5:
        image += contrast * NOISE * random.random() ** 2 * random.standard_normal(shape, np.float32)
    if contrast and random.random() < 0.2:
        if random.random() < 0.5:  # Denoised and then rounded, it has flat terraces.
            image = smooth(image.astype(np.float32), random.uniform(1, 3))
        image = np.round(image * (spread(random, 8, 60) / contrast))
    return image.astype(np.float32, copy=False)


def grainy(image: Floats, foreground: Mask, random: Random) -> Floats:
    """A plane with grain of a few pixels, which may be stronger in the objects."""
    grain = clouds(image.shape, spread(random, 2, 8), random) * (random.random() + foreground)
    return (image + spread(random, 0.02, 0.25) * contrast_of(image, foreground) * grain).astype(
        np.float32
    )


def blemish(image: Floats, foreground: Mask, diameter: float, random: Random) -> Floats:
    """A plane with one thing on it that is no object: a caption, a line, debris or padding."""
    shape, kind = image.shape, random.integers(5)
    strength = (
        contrast_of(image, foreground) * spread(random, 1, GLARING) * random.choice([-1, 1, 1])
    )
    mark = np.zeros(shape, np.float32)
    y, x = random.integers(shape)
    if kind <= 1:
        mark = caption(shape, diameter * spread(random, 0.3, 1.6), random)
    elif kind == 2:
        mark[:, x : x + random.integers(1, 3)] = 1
    elif kind == 3:
        mark[y : y + random.integers(2, 11), x : x + random.integers(2, 11)] = 1
        mark += spots(shape, 100, 0.4, random)
    else:
        mark[: y // 4], mark[:, : x // 4] = 1, 1
        level = image.min() - image.std() * random.exponential(0.5)
        return np.where((mark > 0) & ~foreground, level, image).astype(np.float32)
    return image + np.float32(strength) * mark


def contrast_of(image: Floats, foreground: Mask) -> float:
    """About how much the objects differ from the background, or vary within."""
    some, inside = image[::3, ::3], foreground[::3, ::3]
    if not inside.any() or inside.all():
        return float(some.std())
    return float(max(some[inside].std(), abs(some[inside].mean() - some[~inside].mean())))
