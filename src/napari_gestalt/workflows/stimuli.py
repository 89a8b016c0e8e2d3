"""Drawings of illusory figures with their true surfaces: textbook ones, and random families."""

import numpy as np

from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.stimuli import sketches
from napari_gestalt.stimuli.families import RANDOM_SKETCHES
from napari_gestalt.stimuli.rendering import (
    MAX_SIZE,
    Stimulus,
    check_side,
    draw,
    draw_at_random,
    plate,
)
from napari_gestalt.stimuli.sketches import regular

MOST_PARTS = 500
"""The most sides, lines or pac-men that a drawing is made of."""
CROWD_SHAPE = (950, 1920)

FAMILIES = (*RANDOM_SKETCHES, "crowd")
"""The names that `stimulus` takes. "outward", "crosses" and "discs" have no illusory surface."""


def kanizsa(
    sides: int = 4, size: int = 512, support: float = 0.6, turn: float = 0, bulge: float = 0
) -> Stimulus:
    """Kanizsa's polygon in an image `size` pixels wide.

    `support` is the share of each side that is drawn. Neighbouring pac-men `turn` opposite ways,
    and the sides `bulge` outwards, by so many degrees.

    Examples
    --------
    >>> square = kanizsa(size=128)
    >>> square.image.shape, len(square.surfaces)
    ((128, 128), 1)
    """
    sides = whole_number(sides, "sides", 3, MOST_PARTS)
    support, turn = (
        real_number(support, "support", 0.001, 0.999),
        real_number(turn, "turn", -360, 360),
    )
    # Sides that bow inwards by half of a corner's angle touch each other.
    bulge = real_number(bulge, "bulge", 180 / sides - 90, 90)
    turns = np.radians(turn) * (-1) ** np.arange(sides)
    return plate(sketches.pacmen(regular(sides), support, turns, np.radians(bulge)), size)


def outlined_triangle(size: int = 512) -> Stimulus:
    """Kanizsa's triangle, with an outlined triangle behind it."""
    return plate(sketches.outlined(0.36, 0.012).placed(angle=np.pi), size)


def ehrenstein(lines: int = 12, size: int = 512) -> Stimulus:
    """Ehrenstein's disc between the ends of radial lines."""
    lines = whole_number(lines, "lines", 1, MOST_PARTS)
    return plate(sketches.spokes(lines, 0.6, 0.025), size)


def abutting_lines(size: int = 512) -> Stimulus:
    """A disc within which a grating shifts by half a period."""
    return plate(sketches.gratings(sketches.disc((0, 0), 0.5), 0.083, 0.012), size)


def crosses(size: int = 512) -> Stimulus:
    """Four crosses: the edges of Kanizsa's square, and no square."""
    return plate(sketches.crosses(regular(4), 0.3, 0.16), size)


def stripes(share: float = 0.5, bulge: float = 0.25, size: int = 512) -> Stimulus:
    """Black convex stripes, which take up `share` of the area, between white concave ones."""
    share, bulge = real_number(share, "share", 0, 1), real_number(bulge, "bulge", -1, 1)
    sketch = sketches.stripes(4, bulge, share).placed(check_side(size) / 4, 0, (-0.5, -0.5))
    return draw(sketch, (3 * size // 4, size))


def crowd(seed: int = 0, count: int = 100) -> Stimulus:
    """One Kanizsa square among `count` randomly turned pac-men, in 1,920 x 950 pixels."""
    rng, count = (
        np.random.default_rng(check_seed(seed)),
        whole_number(count, "count", 0, MOST_PARTS),
    )
    radius, support = rng.uniform(22, 38), rng.uniform(0.35, 0.7)
    side = 2 * radius / support
    centre = rng.uniform(side, np.subtract(CROWD_SHAPE, side))
    square = sketches.pacmen(regular(4), support).placed(side, rng.uniform(0, np.pi), centre)
    return draw(sketches.scattered(square, count, radius, CROWD_SHAPE, rng), CROWD_SHAPE)


def stimulus(family: str, seed: int = 0, *, sides: tuple[float, float] = (100, 2000)) -> Stimulus:
    """A random drawing of an illusory figure, with its true surfaces.

    The families are "square", "triangle", "polygon", "arcs", "outlined", "ehrenstein", "abutting",
    "several" and "crowd"; and "outward", "crosses" and "discs", which have no illusory surface.

    Its side in pixels is log-uniform over `sides` (a third of the longest for "several"). The
    rotation, support, greys, margin, anti-aliasing, noise, JPEG loss and channels all vary.
    """
    if family not in FAMILIES:
        raise InputError(f"There is no family {family!r}; choose from {', '.join(FAMILIES)}.")
    if family == "crowd":
        return crowd(seed)
    if np.shape(sides) != (2,):
        raise InputError(f"sides is the shortest and the longest side in pixels, not {sides!r}.")
    shortest = real_number(sides[0], "The shortest side", 1, MAX_SIZE)
    real_number(sides[1], "The longest side", shortest, MAX_SIZE)
    rng = np.random.default_rng([whole_number(seed, "The seed", 0), FAMILIES.index(family)])
    longest = max(sides[0], sides[1] / 3) if family == "several" else sides[1]
    side = np.exp(rng.uniform(np.log(sides[0]), np.log(longest)))
    angle = rng.uniform(0, 2 * np.pi) * (rng.random() < 0.8)
    return draw_at_random(RANDOM_SKETCHES[family](rng, side).placed(side, angle), side, rng)
