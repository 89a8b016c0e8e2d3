"""Random sketches of each family of illusory figures, and of the controls."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.random import Generator

from napari_gestalt.contours import Points
from napari_gestalt.stimuli import sketches
from napari_gestalt.stimuli.sketches import Sketch, regular


def _support(rng: Generator) -> float:
    return rng.uniform(0.25, 0.9)


def _width(rng: Generator, side: float, most: float = 0.03) -> float:
    """A line's width as a share of the side: from 1.5 pixels up."""
    return max(1.5 / side, rng.uniform(0.1, 1) * most)


def _polygon(rng: Generator, side: float) -> Sketch:
    """Three to eight uneven sides; one in five is a star."""
    if rng.random() < 0.2:
        corners = regular(10) * np.tile([0.8, 0.45], 5)[:, None]
    else:
        corners = regular(count := int(rng.integers(3, 9))) * min(1, 5 / count)
        corners += rng.uniform(-0.08, 0.08, corners.shape)
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    support = min(_support(rng) * sides.mean() / sides.min(), 0.9)
    return sketches.pacmen(corners * max(1, 100 / side / sides.mean()), support)


def _arcs(rng: Generator, side: float) -> Sketch:
    count = int(rng.integers(3, 6))
    bulge = rng.uniform(8, 30) if rng.random() < 0.5 else -rng.uniform(8, 5 * count)
    return sketches.pacmen(regular(count), _support(rng), bulge=np.radians(bulge))


def _abutting(rng: Generator, side: float) -> Sketch:
    oval = shapely.Polygon(regular(128) * [1, rng.uniform(0.7, 1)] * np.sin(np.pi / 128))
    region = [oval, shapely.Polygon(regular(4)), shapely.Polygon(regular(3))][rng.integers(3)]
    region = shapely.affinity.rotate(region, rng.choice([0, rng.uniform(0, 360)]), (0, 0))
    period = max(7 / side, rng.uniform(0.03, 0.09))
    return sketches.gratings(region, period, _width(rng, side, period / 4))


def _several(rng: Generator, side: float) -> Sketch:
    sketch, edge, width = Sketch(), 0.0, 0.0
    for index in range(rng.integers(2, 5)):
        family = rng.choice(["square", "triangle", "polygon", "arcs", "outlined", "ehrenstein"])
        one = RANDOM_SKETCHES[family](rng, side).placed(angle=rng.uniform(0, 2 * np.pi))
        top, left, bottom, right = shapely.total_bounds(one.ink)
        gap = rng.uniform(0.1, 0.4)
        sketch += one.placed(offset=(-top + gap if index % 2 else -bottom, edge - left))
        width = max(right - left, width if index % 2 else 0)
        edge += (width + gap) * (index % 2)
    return sketch


def _corners(rng: Generator) -> Points:
    return regular(int(rng.choice([3, 4, 4, 5])))


RANDOM_SKETCHES: dict[str, Callable[[Generator, float], Sketch]] = {
    "square": lambda rng, side: sketches.pacmen(regular(4), _support(rng)),
    "triangle": lambda rng, side: sketches.pacmen(regular(3), _support(rng)),
    "polygon": _polygon,
    "arcs": _arcs,
    "outlined": lambda rng, side: sketches.outlined(_support(rng), _width(rng, side, 0.06)),
    "ehrenstein": lambda rng, side: sketches.spokes(
        int(rng.integers(8, 25)), rng.uniform(0.25, 0.8), _width(rng, side, 0.05)
    ),
    "abutting": _abutting,
    "several": _several,
    "outward": lambda rng, side: sketches.pacmen(_corners(rng), _support(rng), np.pi),
    "crosses": lambda rng, side: sketches.crosses(
        regular(4), arm := _support(rng) / 2, max(2 / side, arm * rng.uniform(0.1, 0.9))
    ),
    "discs": lambda rng, side: Sketch(
        tuple(map(sketches.disc, _corners(rng), [_support(rng) / 2] * 5))
    ),
}
"""Each takes a generator, and the side in pixels that the figure will have."""
