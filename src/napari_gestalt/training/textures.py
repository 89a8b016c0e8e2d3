"""Random fields, from which invented scenes and their flaws are made."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_gestalt.arrays import Floats
from napari_gestalt.image.filters import blur
from napari_gestalt.image.zoom import interpolate, zoomed

Random = np.random.Generator
Shape = tuple[int, ...]

SLOPE_LENGTH = 300  # pixels over which uneven light changes by about its strength
CAPTIONS = ("a", "(b)", "C", "d)", "50 nm", "2 um", "100 um", "x10,000 5.0kV", "t = 08:30", "DAPI")


def spread(random: Random, low: float, high: float) -> float:
    """A number that is uniform on a logarithmic scale."""
    return float(low * (high / low) ** random.random())


def smooth(plane: Floats, sigma: float) -> Floats:
    """About a Gaussian blur, at a cost that does not grow with its width."""
    if sigma > 3:
        return zoomed(smooth(zoomed(plane, 0.5), sigma / 2), 2)[: len(plane), : plane.shape[1]]
    passes, rest = divmod(2 * sigma**2, 1)
    plane = blur(plane, int(passes))
    return plane + np.float32(rest) * (blur(plane) - plane)


def clouds(shape: Shape, size: float, random: Random) -> Floats:
    """A field of about unit spread that changes over `size` pixels."""
    size = max(size, 2)
    coarse = random.standard_normal([int(2 * side / size) + 6 for side in shape], np.float32)
    grid = (np.arange(side) * 2 / size + 2 for side in shape)
    return np.float32(3.7) * interpolate(blur(coarse, 2), *grid)


def spots(shape: Shape, apart: float, radius: float, random: Random) -> Floats:
    """Soft dots of a height near 1, about `apart` pixels from each other."""
    plane = np.zeros(shape, np.float32)
    count = random.poisson(plane.size / max(apart, 1) ** 2)
    plane.flat[random.integers(plane.size, size=count)] = random.lognormal(0, 0.4, count)
    return smooth(plane, radius) * np.float32(max(2 * np.pi * radius**2, 1))


def fibres(shape: Shape, size: float, random: Random) -> Floats:
    """Thin winding lines from 0 to 1, about `size` pixels apart and mostly along one axis."""
    longer = spread(random, 0.2, 5)
    field = clouds((int(shape[0] * longer) + 1, shape[1]), size, random)
    field = interpolate(
        field, np.arange(shape[0], dtype=float) * longer, np.arange(shape[1], dtype=float)
    )
    return np.exp(-np.square(field * np.float32(size / random.uniform(1.5, 4))))


def slope(shape: Shape, random: Random) -> Floats:
    """A tilt and a bowl."""
    y, x = (np.arange(side, dtype=np.float32) / SLOPE_LENGTH - 0.5 for side in shape)
    a, b, c = random.standard_normal(3, np.float32)
    return (a * y + c * y * y)[:, None] + (b * x + c * x * x)


def caption(shape: Shape, size: float, random: Random) -> Floats:
    """From 0 to 1: some text about `size` pixels high, and often a scale bar."""
    page = Image.new("L", list(shape[::-1]))
    pen, (y, x) = ImageDraw.Draw(page), random.uniform(0, shape)
    font, bold = ImageFont.load_default(max(int(size), 5)), int(size * random.uniform(0, 0.06))
    pen.text((x, y), str(random.choice(CAPTIONS)), 255, font, "mb", stroke_width=bold)
    if random.random() < 0.7:
        half, thick = size * random.uniform(1, 4), size * random.uniform(0.08, 0.4)
        pen.rectangle((x - half, y + size / 4, x + half, y + size / 4 + thick), 255)
    return np.asarray(page, np.float32) / np.float32(255)


def noise(shape: Shape, random: Random) -> Floats:
    """An empty field as cameras give it: white, counted, banded or smooth, under uneven light."""
    zoom = random.choice([0.5, 1, 1, 1.5, 2, 3, 4, 6])
    drawn = [int(side / zoom) + 1 for side in shape]
    # Sparse counts stay sharp: enlarged, they would be as good objects as any.
    rate = spread(random, 0.01 if zoom <= 1 else 3, 100)
    image = random.poisson(rate, drawn).astype(np.float32)
    if random.random() < 0.25:
        image = random.random(drawn, np.float32)
    if random.random() < 0.2:
        image += image.std() * random.standard_normal((drawn[0], 1), np.float32)
    image = zoomed(blur(image, max(int(random.integers(-2, 8)), 0)), zoom)[: shape[0], : shape[1]]
    light = slope(shape, random)
    if random.random() < 0.3:  # vignetting, which at a coarse octave is as small as an object
        y, x = (np.linspace(-1, 1, side) + random.normal(0, 0.1) for side in shape)
        light = 5 * np.exp(-spread(random, 0.2, 1.5) * (y[:, None] ** 2 + x**2))
    return np.asarray(image + image.std() * 300 * random.random() ** 5 * light, np.float32)
