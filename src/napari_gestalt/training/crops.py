"""Training crops: parts of the examples near the working size, varied so that a few teach a lot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import figure_of
from napari_gestalt.image.zoom import ideal_zoom, resized, round_zoom, zoomed
from napari_gestalt.training.augmentation import blemish, grainy, relight
from napari_gestalt.training.example import Example
from napari_gestalt.training.textures import Random, noise

SIDE = 192  # pixels; several objects across, and most of what their contrast is judged against
RELIT, TURNED, BLEMISHED = 0.5, 0.6, 0.06  # shares of the crops
EMPTY = 0.04  # share of crops of noise alone, which make "nothing here" a hypothesis
SMALL = 0.14  # share of crops of a few objects, or a small picture would pass for a shrunken one
MISJUDGED = 0.17  # share of the crops at a wrong size, from which sizes are learned
WRONG_OCTAVES = (-3.5, 3.0)
OVERVIEW = 0.25  # of those, that show a whole image as small as the coarsest octave does
JITTER, STRETCH = 0.3, 0.12  # deviations in octaves, of the size and between the axes


@dataclass(frozen=True, eq=False)
class Crop(Example):
    """An example as a model sees it.

    Attributes
    ----------
    shown
        False where it reaches past its image.
    seams
        Its edges that are not the image's own, if it is upright.
    """

    shown: Mask
    seams: Mask | None = None


Draw = Callable[[Random], Crop]
"""Where training gets its crops."""


def crops_of(
    examples: Sequence[Example],
    working: float,
    masks: bool = False,
    *,
    varied: bool = True,
    turning: bool = True,
) -> Draw:
    """Crops of the examples. Unless `varied`, they are as `segment` would see them.

    Images that are `masks` get no other light.
    """
    # Crowded examples come more often, but not so often that they drown the others.
    odds = np.array([len(example.anchors) + 2 for example in examples]) ** 0.6

    def draw(random: Random) -> Crop:
        if varied and not masks and random.random() < EMPTY:
            return empty_crop(len(examples[0].image), random)
        example = examples[random.choice(len(examples), p=odds / odds.sum())]
        wrong = varied and random.random() < MISJUDGED
        octaves = random.uniform(*WRONG_OCTAVES) if wrong else random.normal(0, JITTER * varied)
        zoom = 2**-octaves if np.isnan(example.diameter) else ideal_zoom(working, example.diameter)
        if wrong and random.random() < OVERVIEW:
            octaves = np.log2(
                working * 2 ** random.uniform(-0.3, 1) / min(example.valid.shape) / zoom
            )
        turned = varied and turning and random.random() < TURNED
        # Unturned crops are zoomed as `segment` zooms, so they show the image's own grain.
        zoom = zoom * 2**octaves if turned or wrong else round_zoom(zoom * 2**octaves)
        side = (
            random.uniform(1.3 * working, SIDE / 2) if varied and random.random() < SMALL else SIDE
        )
        crop = cut_out(example, zoom, turned, random, int(side))
        if masks or not varied:
            return crop
        return replace(crop, image=_varied(crop, working, zoom > 2 and wrong, random))

    return draw


def _varied(crop: Crop, working: float, enlarged: bool, random: Random) -> Floats:
    planes, foreground = list(crop.image), figure_of(crop.labels)
    # The channels of a colour image change together, or its hues would be lost.
    same = random.integers(2**32)
    if random.random() < RELIT:
        planes = [relight(plane, foreground, np.random.default_rng(same)) for plane in planes]
    if enlarged and random.random() < 0.7:  # Objects that are really this large have sharp grain.
        planes = [grainy(plane, foreground, random) for plane in planes]
    if random.random() < BLEMISHED:
        planes = [blemish(one, foreground, working, np.random.default_rng(same)) for one in planes]
    return np.stack(planes)


def cut_out(
    example: Example,
    zoom: float,
    turned: bool,
    random: Random,
    side: int = SIDE,
    anywhere: bool = False,
) -> Crop:
    """A zoomed part, usually at an object. If `turned`, it is also rotated and stretched."""
    shape = np.array(example.valid.shape)
    pixel = random.integers(example.valid.size)
    if len(anchors := example.anchors) and random.random() < 0.85 and not anywhere:
        pixel = anchors[random.integers(len(anchors))]
    span = max(int(side * (1.3 if turned else 1) / zoom), 1)
    corner = np.array(np.unravel_index(pixel, tuple(shape))) - span * random.uniform(0.3, 0.7, 2)
    top, left = corner.clip(0, np.maximum(shape - span, 0)).astype(int)
    box = np.s_[..., top : top + span, left : left + span]
    image = np.stack([zoomed(plane, zoom) for plane in example.image[box]])
    labels, valid = resized(example.labels[box], zoom), resized(example.valid[box], zoom)
    if not turned:
        seams = np.zeros_like(valid)
        seams[0], seams[-1] = top > 0, top + span < shape[0]
        seams[:, 0] |= left > 0
        seams[:, -1] |= left + span < shape[1]
        return Crop(image, labels, valid, np.ones_like(valid), seams)
    angle, stretch = random.uniform(0, 2 * np.pi), 2 ** random.normal(0, STRETCH)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    side = min(side, max(valid.shape))
    image, sources, shown = _warp(image, turn * (stretch, 1 / stretch), side)
    labels = labels.reshape(len(labels), -1).take(sources, axis=1) * shown
    return Crop(image, labels, valid.take(sources) & shown, shown)


def empty_crop(channels: int, random: Random) -> Crop:
    """A crop of noise alone. It may be as small as a whole image is at a coarse octave."""
    shape = tuple(random.choice([32, 128, 128, 160, 160], 1).repeat(2))
    everywhere = np.ones(shape, bool)
    image = np.stack([noise(shape, random) for _ in range(channels)])
    return Crop(image, np.zeros((1, *shape), np.uint32), everywhere, everywhere)


@kernel
def _warp(image: Floats, matrix: Reals, side: int) -> tuple[Floats, np.ndarray, Mask]:
    """A square about the centre, mirrored past the border; its pixels' sources; the real ones."""
    count, height, width = image.shape
    out = np.empty((count, side, side), np.float32)
    sources, shown = np.empty((side, side), np.int64), np.empty((side, side), np.bool_)
    for row in range(side):
        for column in range(side):
            down, across = row - side / 2, column - side / 2
            y = (height - 1) / 2 + matrix[0, 0] * down + matrix[0, 1] * across
            x = (width - 1) / 2 + matrix[1, 0] * down + matrix[1, 1] * across
            shown[row, column] = -0.5 < y < height - 0.5 and -0.5 < x < width - 0.5
            y = max(height - 1 - abs(height - 1 - abs(y)), 0.0)
            x = max(width - 1 - abs(width - 1 - abs(x)), 0.0)
            sources[row, column] = int(y + 0.5) * width + int(x + 0.5)
            top, left = int(y), int(x)
            bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
            for c in range(count):
                upper = image[c, top, left] + (x - left) * (
                    image[c, top, right] - image[c, top, left]
                )
                lower = image[c, bottom, left] + (x - left) * (
                    image[c, bottom, right] - image[c, bottom, left]
                )
                out[c, row, column] = upper + (y - top) * (lower - upper)
    return out, sources, shown


def mixture(parts: Sequence[tuple[float, Draw]]) -> Draw:
    """Crops from several sources, each with its share."""
    shares = np.array([share for share, _ in parts])
    return lambda random: parts[random.choice(len(parts), p=shares / shares.sum())][1](random)
