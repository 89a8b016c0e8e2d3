"""Invented micrographs with true labels: shapes, laid out, shown in a style, and photographed."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.contours import Points
from napari_gestalt.contours.regions import figure_of
from napari_gestalt.training.augmentation import blemish
from napari_gestalt.training.example import Example
from napari_gestalt.training.layout import Crowding, lay_out
from napari_gestalt.training.styles import STYLES, WHOLE_CELLS, Bodies, nuclear_marker
from napari_gestalt.training.textures import Random, clouds, slope, smooth, spots, spread

BLEMISHED = 0.25  # share of the scenes with a caption, a line, debris or padding


def invent_scene(
    shapes: Sequence[Points],
    diameter: float,
    side: int,
    style: str,
    random: Random,
    *,
    overlap: bool = False,
    marker: bool = False,
) -> Example:
    """A scene of rings whose typical diameter is 1. `marker` adds a channel of nuclei."""
    crowding = _crowding(style in WHOLE_CELLS and not overlap, overlap, random)
    labels = lay_out(shapes, diameter, side, crowding, random)
    # Every sheet of overlapping objects draws the same variant of the style.
    variant = random.integers(2**32)
    sheets = [Bodies(sheet, diameter, np.random.default_rng(variant)) for sheet in labels]
    lights = [STYLES[style](sheets[0])]
    for sheet in sheets[1:]:
        lights[0] = lights[0] * (1 - 0.4 * sheet.inside) + STYLES[style](sheet) * sheet.inside
    lights += [nuclear_marker(sheets[0])] if marker else []
    foreground = figure_of(labels)
    image = np.stack([_photographed(light, foreground, diameter, random) for light in lights])
    return Example(image, labels, np.ones_like(foreground))


def _crowding(cells: bool, overlap: bool, random: Random) -> Crowding:
    if cells and random.random() < 0.6:
        cover, swell = random.uniform(0.4, 1.3), random.uniform(0.02, 0.25)
        return Crowding(cover, random.uniform(0.05, 0.8), 0.35, swell)
    cover = spread(random, 0.03, 0.35 if overlap else 0.9)
    return Crowding(cover, random.uniform(0.2, 1), random.uniform(0.02, 0.3), overlap=overlap)


def _photographed(light: Floats, foreground: Mask, diameter: float, random: Random) -> Floats:
    """The light through a lens and a camera, with haze, dust, noise and clipping."""
    shape = light.shape
    image = smooth(light.astype(np.float32), diameter * spread(random, 0.012, 0.055))
    image += random.random() ** 3 * smooth(image, diameter * random.uniform(0.2, 0.8))
    image *= np.exp(0.4 * random.random() * slope(shape, random))
    image += 0.25 * random.random() ** 3 * clouds(shape, diameter * spread(random, 1.5, 6), random)
    if random.random() < 0.2:
        image += random.normal(0.5, 0.7) * spots(shape, 3 * diameter, 0.03 * diameter, random)
    grain = smooth(random.standard_normal(shape, np.float32), max(random.uniform(-1, 1), 0))
    shot = np.sqrt(spread(random, 0.03, 1) + random.random() * np.abs(image))
    image += spread(random, 0.01, 0.35) * grain * shot
    if random.random() < 0.2:
        image = image.clip(*np.quantile(image, [random.uniform(0, 0.2), random.uniform(0.95, 1)]))
    image = image.astype(np.float32)
    return blemish(image, foreground, diameter, random) if random.random() < BLEMISHED else image
