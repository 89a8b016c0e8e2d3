"""Sketches as pixels, clean or with the flaws of real pictures."""

import io
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from napari_gestalt.contours import Outline, orient
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.stimuli.sketches import Sketch

MAX_SIZE = 8192
"""The longest side of a drawing, in pixels."""


@dataclass(frozen=True, eq=False)
class Stimulus:
    """A drawing's `image`, and the illusory `surfaces` that are in it (none for a control)."""

    image: NDArray[np.uint8]
    surfaces: list[Outline]


def check_side(size: int) -> int:
    """A drawing's side, if it is a whole number in range."""
    return whole_number(size, "A drawing's size in pixels", 1, MAX_SIZE)


def draw(
    sketch: Sketch,
    shape: tuple[int, int],
    ink: ArrayLike = 0,
    ground: int = 255,
    smooth: bool = True,
) -> Stimulus:
    """Draw a sketch that is laid out in pixels. `ink` is one grey, or one for each shape."""
    for side in shape:
        check_side(side)
    fine = int(np.clip(10_000 // max(shape), 2, 4)) if smooth else 1
    canvas = Image.new("L", (shape[1] * fine, shape[0] * fine), ground)
    pen = ImageDraw.Draw(canvas)
    for polygon, grey in zip(sketch.ink, np.broadcast_to(ink, len(sketch.ink)), strict=True):
        for index, ring in enumerate(shapely.get_rings(polygon)):
            points = (shapely.get_coordinates(ring)[:, ::-1] + 0.5) * fine
            pen.polygon(points.ravel().tolist(), ground if index else int(grey))
    rings = [orient(shapely.get_coordinates(surface.exterior)[:-1]) for surface in sketch.surfaces]
    truth = [Outline(label, ring) for label, ring in enumerate(rings, 1)]
    return Stimulus(np.array(canvas.reduce(fine)), truth)


def plate(sketch: Sketch, size: int) -> Stimulus:
    """Black on white, filling a square image but for a margin."""
    bounds = shapely.total_bounds(sketch.ink).reshape(2, 2)
    scale = 0.84 * check_side(size) / np.ptp(bounds, axis=0).max()
    return draw(sketch.placed(scale, 0, (size - 1) / 2 - scale * bounds.mean(axis=0)), (size, size))


def draw_at_random(sketch: Sketch, side: float, rng: Generator) -> Stimulus:
    """Draw a figure whose side is so many pixels, with a random margin, greys and flaws."""
    bounds = shapely.total_bounds(sketch.ink + sketch.surfaces).reshape(2, 2)
    margin = side * rng.choice([-0.02, 0, 0.1, 0.2])
    height, width = np.ceil(np.ptp(bounds, axis=0) + 2 * margin).astype(int)
    sketch = sketch.placed(offset=margin - bounds[0] - 0.5)

    ground = int(rng.choice([0, 255, *rng.integers(0, 256, 3)]))
    ranges = [(low, high) for low, high in ((0, ground - 39), (ground + 39, 255)) if low <= high]
    greys = rng.permutation([rng.integers(low, high + 1) for low, high in ranges])
    ink = rng.choice(greys[: rng.integers(1, 3)], len(sketch.ink))
    clean = draw(sketch, (int(height), int(width)), ink, ground, smooth=rng.random() < 0.75)
    return Stimulus(_degrade(clean.image, np.abs(ink - ground).min(), rng), clean.surfaces)


def _degrade(image: NDArray[np.uint8], contrast: float, rng: Generator) -> NDArray[np.uint8]:
    """Perhaps add noise or JPEG loss, and give it one, three or four channels."""
    flaw = rng.choice(["none", "noise", "jpeg"])
    if flaw == "noise":
        noise = rng.standard_normal(image.shape, np.float32) * float(contrast / rng.uniform(5, 12))
        image = (image + noise).round().clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(image)
    if flaw == "jpeg":
        picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(50, 96)))
        picture = Image.open(file)
    return np.array(picture.convert(str(rng.choice(["L", "L", "RGB", "RGBA"]))))
