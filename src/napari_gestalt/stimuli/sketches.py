"""The geometry of illusory figures, about the origin and in units of the figure's side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import LineString, Point, Polygon, affinity

from napari_gestalt.contours import Points


@dataclass(frozen=True)
class Sketch:
    """What is drawn, and the surfaces that are seen though nothing draws them."""

    ink: tuple[Polygon, ...] = ()
    surfaces: tuple[Polygon, ...] = ()

    def __add__(self, other: "Sketch") -> "Sketch":
        return Sketch(self.ink + other.ink, self.surfaces + other.surfaces)

    def placed(self, scale: float = 1, angle: float = 0, offset: ArrayLike = (0, 0)) -> "Sketch":
        """The sketch scaled and turned (in radians) about the origin, then moved."""
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        matrix = [cos, -sin, sin, cos, *np.asarray(offset)]
        ink, surfaces = (
            tuple(affinity.affine_transform(shape, matrix) for shape in shapes)
            for shapes in (self.ink, self.surfaces)
        )
        return Sketch(ink, surfaces)


def _pieces(shapes: Sequence[Polygon]) -> tuple[Polygon, ...]:
    return tuple(part for part in shapely.get_parts(shapes) if part.area > 0)


def _heading(angles: ArrayLike) -> Points:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def disc(centre: ArrayLike, radius: float) -> Polygon:
    """A circle's inside."""
    return Point(centre).buffer(radius, quad_segs=64)


def _line(points: ArrayLike, width: float) -> Polygon:
    return LineString(points).buffer(width / 2, cap_style="flat", join_style="mitre")


def regular(sides: int) -> Points:
    """The corners of a regular polygon of unit side that stands on one side."""
    return _heading((2 * np.arange(sides) + 1) * np.pi / sides) / (2 * np.sin(np.pi / sides))


def bowed(corners: Points, bulge: float) -> Polygon:
    """A polygon whose sides are arcs that leave each corner `bulge` radians outside the chord."""
    z = corners @ [1, 1j]
    t = np.linspace(0, 1, 64, endpoint=False)
    along = np.expm1(2j * bulge * t) / np.expm1(2j * bulge) if bulge else t
    ring = (z[:, None] + (np.roll(z, -1) - z)[:, None] * along).ravel()
    return Polygon(np.column_stack([ring.real, ring.imag]))


def pacmen(corners: Points, support: float, turns: ArrayLike = 0.0, bulge: float = 0.0) -> Sketch:
    """Discs at the corners of a surface that hides them, each then turned about its centre.

    `support` is the share of the shortest side that the discs cover. Turned discs imply no one
    true surface.
    """
    surface = bowed(corners, bulge)
    radius = support * np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).min() / 2
    bitten = [
        affinity.rotate(disc(corner, radius) - surface, turn, tuple(corner), use_radians=True)
        for corner, turn in zip(corners, np.broadcast_to(turns, len(corners)), strict=True)
    ]
    return Sketch(_pieces(bitten), () if np.any(turns) else (surface,))


def outlined(support: float, width: float) -> Sketch:
    """Kanizsa's triangle over three discs and an outlined triangle."""
    front = pacmen(regular(3), support)
    behind = Polygon(-regular(3)).exterior.buffer(width / 2, join_style="mitre")
    return front + Sketch(_pieces([behind - front.surfaces[0]]))


def spokes(count: int, length: float, width: float) -> Sketch:
    """Ehrenstein's lines round a disc of unit diameter."""
    lines = [
        _line([0.5 * way, (0.5 + length) * way], width)
        for way in _heading(2 * np.pi * np.arange(count) / count)
    ]
    return Sketch(tuple(lines), (disc((0, 0), 0.5),))


def gratings(region: Polygon, period: float, width: float, reach: float = 0.9) -> Sketch:
    """Lines that shift by half a period inside `region`."""
    rows = np.arange(-reach, reach, period)
    outer = [_line([(row, -reach), (row, reach)], width) - region for row in rows]
    inner = [_line([(row, -reach), (row, reach)], width) & region for row in rows + period / 2]
    return Sketch(_pieces(outer + inner), (region,))


def crosses(corners: Points, arm: float, width: float) -> Sketch:
    """Crosses whose inner corners line up as pac-men's do, and yet hide nothing."""
    bar = np.array([[-arm, 0], [arm, 0]])
    return Sketch(tuple(_line(at + bar, width) | _line(at + bar[:, ::-1], width) for at in corners))


def scattered(
    around: Sketch, count: int, radius: float, extent: ArrayLike, rng: np.random.Generator
) -> Sketch:
    """Add randomly turned pac-men between the origin and `extent`, clear of all else."""
    pacman = Sketch((disc((0, 0), radius) - shapely.box(0, 0, 2 * radius, 2 * radius),))
    taken = shapely.union_all(around.ink + around.surfaces)
    centres = np.empty((0, 2))
    for centre in rng.uniform(radius + 2, np.subtract(extent, radius + 2), (200 * count, 2)):
        apart = (np.hypot(*(centre - centres).T) > 2.4 * radius).all()
        if apart and taken.distance(Point(centre)) > 1.4 * radius:
            centres = np.vstack([centres, centre])
            around += pacman.placed(1, rng.uniform(0, 2 * np.pi), centre)
            if len(centres) == count:
                break
    return around


def stripes(count: int, bulge: float, share: float = 0.5) -> Sketch:
    """Columns of beads, which take up `share` of a field `count` wide and 3 high."""
    rows = np.linspace(0, 3, 601)
    swell = bulge * np.abs(np.sin(np.pi * rows / 0.75))
    half = share / 2 + swell - swell.mean()
    side = np.column_stack([rows, half])
    column = np.vstack([side * [1, -1], side[::-1]])
    return Sketch(tuple(Polygon(column + np.array([0, k])) for k in range(count + 1)))
