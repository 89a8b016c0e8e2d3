"""Drawings of illusory figures with their true surfaces: textbook ones, and random families."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from napari_gestalt.contours import Outline, Points, orient
from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.workflows import scenes
from napari_gestalt.workflows.scenes import Scene, regular

MAX_SIZE = 8192
"""The longest side of a drawing, in pixels."""
MOST_PARTS = 500
"""The most sides, lines or pac-men that a drawing is made of."""
CROWD_SHAPE = (950, 1920)


@dataclass(frozen=True, eq=False)
class Stimulus:
    """A drawing, and the illusory surfaces that are in it (none for a control)."""

    image: NDArray[np.uint8]
    surfaces: list[Outline]


def _check_size(size: int) -> int:
    return whole_number(size, "A drawing's size in pixels", 1, MAX_SIZE)


def draw(
    scene: Scene, shape: tuple[int, int], ink: ArrayLike = 0, ground: int = 255, smooth: bool = True
) -> Stimulus:
    """Draw a scene that is laid out in pixels. `ink` is one grey, or one for each shape."""
    for side in shape:
        _check_size(side)
    fine = int(np.clip(10_000 // max(shape), 2, 4)) if smooth else 1
    canvas = Image.new("L", (shape[1] * fine, shape[0] * fine), ground)
    pen = ImageDraw.Draw(canvas)
    for polygon, grey in zip(scene.ink, np.broadcast_to(ink, len(scene.ink)), strict=True):
        for index, ring in enumerate(shapely.get_rings(polygon)):
            points = (shapely.get_coordinates(ring)[:, ::-1] + 0.5) * fine
            pen.polygon(points.ravel().tolist(), ground if index else int(grey))
    rings = [orient(shapely.get_coordinates(surface.exterior)[:-1]) for surface in scene.surfaces]
    truth = [Outline(label, ring) for label, ring in enumerate(rings, 1)]
    return Stimulus(np.array(canvas.reduce(fine)), truth)


def _plate(scene: Scene, size: int) -> Stimulus:
    """Black on white, filling a square image but for a margin."""
    bounds = shapely.total_bounds(scene.ink).reshape(2, 2)
    scale = 0.84 * _check_size(size) / np.ptp(bounds, axis=0).max()
    return draw(scene.placed(scale, 0, (size - 1) / 2 - scale * bounds.mean(axis=0)), (size, size))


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
    return _plate(scenes.pacmen(regular(sides), support, turns, np.radians(bulge)), size)


def outlined_triangle(size: int = 512) -> Stimulus:
    """Kanizsa's triangle, with an outlined triangle behind it."""
    return _plate(scenes.outlined(0.36, 0.012).placed(angle=np.pi), size)


def ehrenstein(lines: int = 12, size: int = 512) -> Stimulus:
    """Ehrenstein's disc between the ends of radial lines."""
    lines = whole_number(lines, "lines", 1, MOST_PARTS)
    return _plate(scenes.spokes(lines, 0.6, 0.025), size)


def abutting_lines(size: int = 512) -> Stimulus:
    """A disc within which a grating shifts by half a period."""
    return _plate(scenes.gratings(scenes.disc((0, 0), 0.5), 0.083, 0.012), size)


def crosses(size: int = 512) -> Stimulus:
    """Four crosses: the edges of Kanizsa's square, and no square."""
    return _plate(scenes.crosses(regular(4), 0.3, 0.16), size)


def stripes(share: float = 0.5, bulge: float = 0.25, size: int = 512) -> Stimulus:
    """Black convex stripes, which take up `share` of the area, between white concave ones."""
    share, bulge = real_number(share, "share", 0, 1), real_number(bulge, "bulge", -1, 1)
    scene = scenes.stripes(4, bulge, share).placed(_check_size(size) / 4, 0, (-0.5, -0.5))
    return draw(scene, (3 * size // 4, size))


def crowd(seed: int = 0, count: int = 100) -> Stimulus:
    """One Kanizsa square among `count` randomly turned pac-men, in 1,920 x 950 pixels."""
    rng, count = (
        np.random.default_rng(check_seed(seed)),
        whole_number(count, "count", 0, MOST_PARTS),
    )
    radius, support = rng.uniform(22, 38), rng.uniform(0.35, 0.7)
    side = 2 * radius / support
    centre = rng.uniform(side, np.subtract(CROWD_SHAPE, side))
    square = scenes.pacmen(regular(4), support).placed(side, rng.uniform(0, np.pi), centre)
    return draw(scenes.scattered(square, count, radius, CROWD_SHAPE, rng), CROWD_SHAPE)


def _support(rng: Generator) -> float:
    return rng.uniform(0.25, 0.9)


def _width(rng: Generator, side: float, most: float = 0.03) -> float:
    """A line's width as a share of the side: from 1.5 pixels up."""
    return max(1.5 / side, rng.uniform(0.1, 1) * most)


def _polygon(rng: Generator, side: float) -> Scene:
    """Three to eight uneven sides; one in five is a star."""
    if rng.random() < 0.2:
        corners = regular(10) * np.tile([0.8, 0.45], 5)[:, None]
    else:
        corners = regular(count := int(rng.integers(3, 9))) * min(1, 5 / count)
        corners += rng.uniform(-0.08, 0.08, corners.shape)
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    support = min(_support(rng) * sides.mean() / sides.min(), 0.9)
    return scenes.pacmen(corners * max(1, 100 / side / sides.mean()), support)


def _arcs(rng: Generator, side: float) -> Scene:
    count = int(rng.integers(3, 6))
    bulge = rng.uniform(8, 30) if rng.random() < 0.5 else -rng.uniform(8, 5 * count)
    return scenes.pacmen(regular(count), _support(rng), bulge=np.radians(bulge))


def _abutting(rng: Generator, side: float) -> Scene:
    oval = shapely.Polygon(regular(128) * [1, rng.uniform(0.7, 1)] * np.sin(np.pi / 128))
    region = [oval, shapely.Polygon(regular(4)), shapely.Polygon(regular(3))][rng.integers(3)]
    region = shapely.affinity.rotate(region, rng.choice([0, rng.uniform(0, 360)]), (0, 0))
    period = max(7 / side, rng.uniform(0.03, 0.09))
    return scenes.gratings(region, period, _width(rng, side, period / 4))


def _several(rng: Generator, side: float) -> Scene:
    scene, edge, width = Scene(), 0.0, 0.0
    for index in range(rng.integers(2, 5)):
        family = rng.choice(["square", "triangle", "polygon", "arcs", "outlined", "ehrenstein"])
        one = _SCENES[family](rng, side).placed(angle=rng.uniform(0, 2 * np.pi))
        top, left, bottom, right = shapely.total_bounds(one.ink)
        gap = rng.uniform(0.1, 0.4)
        scene += one.placed(offset=(-top + gap if index % 2 else -bottom, edge - left))
        width = max(right - left, width if index % 2 else 0)
        edge += (width + gap) * (index % 2)
    return scene


def _corners(rng: Generator) -> Points:
    return regular(int(rng.choice([3, 4, 4, 5])))


_SCENES: dict[str, Callable[[Generator, float], Scene]] = {
    "square": lambda rng, side: scenes.pacmen(regular(4), _support(rng)),
    "triangle": lambda rng, side: scenes.pacmen(regular(3), _support(rng)),
    "polygon": _polygon,
    "arcs": _arcs,
    "outlined": lambda rng, side: scenes.outlined(_support(rng), _width(rng, side, 0.06)),
    "ehrenstein": lambda rng, side: scenes.spokes(
        int(rng.integers(8, 25)), rng.uniform(0.25, 0.8), _width(rng, side, 0.05)
    ),
    "abutting": _abutting,
    "several": _several,
    "outward": lambda rng, side: scenes.pacmen(_corners(rng), _support(rng), np.pi),
    "crosses": lambda rng, side: scenes.crosses(
        regular(4), arm := _support(rng) / 2, max(2 / side, arm * rng.uniform(0.1, 0.9))
    ),
    "discs": lambda rng, side: Scene(
        tuple(map(scenes.disc, _corners(rng), [_support(rng) / 2] * 5))
    ),
}
FAMILIES = (*_SCENES, "crowd")
"""The names that `stimulus` takes. "outward", "crosses" and "discs" have no illusory surface."""


def stimulus(family: str, seed: int = 0, *, sides: tuple[float, float] = (100, 2000)) -> Stimulus:
    """A random member of one of `FAMILIES`.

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
    scene = _SCENES[family](rng, side).placed(side, angle)
    bounds = shapely.total_bounds(scene.ink + scene.surfaces).reshape(2, 2)
    margin = side * rng.choice([-0.02, 0, 0.1, 0.2])
    height, width = np.ceil(np.ptp(bounds, axis=0) + 2 * margin).astype(int)
    scene = scene.placed(offset=margin - bounds[0] - 0.5)

    ground = int(rng.choice([0, 255, *rng.integers(0, 256, 3)]))
    ranges = [(low, high) for low, high in ((0, ground - 39), (ground + 39, 255)) if low <= high]
    greys = rng.permutation([rng.integers(low, high + 1) for low, high in ranges])
    ink = rng.choice(greys[: rng.integers(1, 3)], len(scene.ink))
    clean = draw(scene, (int(height), int(width)), ink, ground, smooth=rng.random() < 0.75)
    return Stimulus(_degrade(clean.image, np.abs(ink - ground).min(), rng), clean.surfaces)


def _degrade(image: NDArray[np.uint8], contrast: float, rng: Generator) -> NDArray[np.uint8]:
    flaw = rng.choice(["none", "noise", "jpeg"])
    if flaw == "noise":
        noise = rng.standard_normal(image.shape, np.float32) * float(contrast / rng.uniform(5, 12))
        image = (image + noise).round().clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(image)
    if flaw == "jpeg":
        picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(50, 96)))
        picture = Image.open(file)
    return np.array(picture.convert(str(rng.choice(["L", "L", "RGB", "RGBA"]))))
