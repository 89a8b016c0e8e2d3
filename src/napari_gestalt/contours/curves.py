"""Plane curves as arrays of complex numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.outline import Points

Curve = NDArray[np.complex128]

SIDES = 64
"""Of a curve that is drawn across a gap."""
SHARPEST = 2.6
"""Straight edges that turn by more radians than this to meet are parallel, and do not meet."""
SHORT_ARM = 0.03
"""In squared reaches. An arm whose variance of length is below this shows little curvature."""


class Tips(NamedTuple):
    """Where borders go out of sight, the way they head into the gap, and which are straight.

    Each field is an array, or one value for one tip.
    """

    point: Any
    heading: Any
    straight: Any = False

    def at(self, which: Any) -> "Tips":
        """Some of the tips."""
        shape = self.point.shape
        return Tips(*((p if np.shape(p) == shape else np.full(shape, p))[which] for p in self))


def to_curve(points: Points) -> Curve:
    """(row, column) pairs as complex numbers."""
    return points[:, 0] + 1j * points[:, 1]


def to_points(curve: Curve) -> Points:
    """Complex numbers as (row, column) pairs."""
    return np.column_stack([curve.real, curve.imag])


def unit(vector: Any) -> Any:
    """The same direction with length 1, or 0 for 0."""
    return vector / (np.abs(vector) + 1e-12)


def angle(start: Any, stop: Any) -> Any:
    """The turn from one direction to another, positive to the left."""
    return np.angle(stop * np.conj(start))


def shifted(ring: NDArray[Any], steps: int) -> NDArray[Any]:
    """The entry `steps` further along a ring, for each entry."""
    steps %= len(ring)
    return np.concatenate([ring[steps:], ring[:steps]])


def span(ring: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    """The entries from `start` to `stop` inclusive; either may lie beyond the ring's ends."""
    return ring[np.arange(start, stop + 1) % len(ring)]


def area(ring: Curve) -> float:
    """The signed area of a closed curve."""
    return float(np.vdot(ring, shifted(ring, 1)).imag / 2)


def normals(ring: Curve) -> Curve:
    """Unit vectors into the surface that a closed curve bounds."""
    return np.asarray(1j * unit(shifted(ring, 2) - shifted(ring, -2)))


def evenly(path: Curve) -> Curve:
    """An open curve at steps of about a pixel, with both its ends."""
    path = np.ascontiguousarray(path, complex)
    return spaced(path, max(round(lengths(path)[-1]), 2) + 1)


def on_zoomed_grid(curve: Curve, zoom: float) -> Curve:
    """Where a curve lies once its image is zoomed. Whole numbers are the pixels' centres."""
    return (curve + (0.5 + 0.5j)) * zoom - (0.5 + 0.5j)


def pixels(curve: Curve, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The index of the nearest pixel to each point."""
    rows, columns = (
        np.minimum(np.maximum(np.rint(part), 0), side - 1).astype(np.intp)
        for part, side in ((curve.real, shape[0]), (curve.imag, shape[1]))
    )
    return rows, columns


def bridge(start: complex, stop: complex, leave: float, arrive: float) -> Curve:
    """The smooth curve that turns by `leave` onto its chord, then by `arrive` off it.

    Its heading is quadratic in its length, so it is a circular arc where the two are equal.

    Examples
    --------
    >>> half = bridge(-50j, 50j, np.pi / 2, np.pi / 2)
    >>> bool(np.allclose(abs(half), 50, atol=0.1))
    True
    """
    return evenly(_bridges(SIDES, start, stop, leave, arrive))


def corner(start: complex, stop: complex, leave: float, arrive: float) -> Curve:
    """Two straight lines with the end directions of `bridge`, which must converge."""
    return evenly(_corners(SIDES, start, stop, leave, arrive))


def turns(dive: Tips, rise: Tips) -> tuple[Any, Any]:
    """The turns `leave` and `arrive` of a border that goes in at one tip and out at another."""
    chord = rise.point - dive.point
    return angle(dive.heading, chord), angle(chord, -rise.heading)


def converge(dive: Tips, rise: Tips) -> Any:
    """Whether two edges are straight, and meet if they go on."""
    leave, arrive = turns(dive, rise)
    inwards = (np.minimum(leave, arrive) > 0.1) & (leave + arrive < SHARPEST)
    return dive.straight & rise.straight & inwards


def continuations(dive: Tips, rise: Tips, sides: int = SIDES) -> Curve:
    """Good continuation across gaps, as (..., sides + 1) points from tip to tip.

    Straight edges that converge meet in a corner; all else joins smoothly.
    """
    leave, arrive = turns(dive, rise)
    meet = converge(dive, rise)
    paths = _bridges(sides, dive.point, rise.point, leave, arrive)
    if meet.any():
        ends = (np.asarray(part)[meet] for part in (dive.point, rise.point, leave, arrive))
        paths[meet] = _corners(sides, *ends)
    return paths


def _bridges(sides: int, *ends: Any) -> Curve:
    start, stop, leave, arrive = (np.asarray(part)[..., None] for part in ends)
    t = (np.arange(sides) + 0.5) / sides
    heading = -leave * (1 - t) + arrive * t + 3 * (leave - arrive) * t * (1 - t)
    path = np.zeros((*heading.shape[:-1], sides + 1), complex)
    np.cumsum(np.exp(1j * heading), axis=-1, out=path[..., 1:])
    return np.asarray(start + path * ((stop - start) / path[..., -1:]))


def _corners(sides: int, *ends: Any) -> Curve:
    start, stop, leave, arrive = (np.asarray(part)[..., None] for part in ends)
    apex = start + (stop - start) * np.exp(-1j * leave) * np.sin(arrive) / np.sin(leave + arrive)
    before = np.rint(sides * np.sin(arrive) / (np.sin(leave) + np.sin(arrive))).clip(1, sides - 1)
    k = np.arange(sides + 1)
    down, up = (apex - start) * k / before, (apex - stop) * (sides - k) / (sides - before)
    return np.where(k < before, start + down, stop + up)


def fit_tip(arm: Curve) -> tuple[complex, complex, float, int]:
    """The position, outward direction and curvature at the last point of a curve.

    A parabola is fitted to as much of the curve as it follows; the count of points is returned
    too. Blur rounds corners, so the last few points of each end have no say.
    """
    while True:
        trim = min(3, (len(arm) - 3) // 4)
        way = unit(arm[-1 - trim] - arm[trim])
        local = (arm - arm[-1]) * np.conj(way)
        x, y = local.real[trim : len(arm) - trim], local.imag[trim : len(arm) - trim]
        centre = x.sum() / len(x)
        x = x - centre
        spread = x @ x / len(x)
        square = x * x - spread
        slope = x @ y / (x @ x + 1e-9)
        # A short arm cannot show its curvature through the noise, so it is taken as straight.
        bow = square @ (y - slope * x) / (square @ square + 1e5)
        level = y.sum() / len(y)
        left = y - level - slope * x - bow * square
        misfit = (left @ left / len(left)) ** 0.5
        if misfit < 0.4 + 0.002 * len(arm) or len(arm) < 20:
            break
        arm = arm[len(arm) // 3 :]
    offset = level - slope * centre + bow * (centre**2 - spread)
    return (
        arm[-1] + 1j * way * offset,
        way * unit(1 + 1j * (slope - 2 * bow * centre)),
        2 * bow,
        len(arm),
    )


@kernel
def lengths(path: Curve) -> Reals:
    """The length of an open curve up to each of its points."""
    arc = np.zeros(len(path))
    for k in range(1, len(path)):
        side = path[k] - path[k - 1]
        arc[k] = arc[k - 1] + np.sqrt(side.real**2 + side.imag**2)
    return arc


@kernel
def spaced(path: Curve, count: int) -> Curve:
    """So many points at equal steps along an open curve, with both its ends."""
    arc, places, k = lengths(path), np.empty(count, np.complex128), 0
    for i in range(count):
        goal = arc[-1] * i / (count - 1)
        while k + 2 < len(path) and arc[k + 1] < goal:
            k += 1
        share = (goal - arc[k]) / max(arc[k + 1] - arc[k], 1e-300)
        places[i] = path[k] + (path[k + 1] - path[k]) * share
    return places


@kernel
def rough_tip(path: Curve, reach: float, blurred: float, usual: float) -> tuple[complex, float]:
    """The direction and curvature at the last point of a rough border, such as a cell's.

    The heading is taken to change evenly. Sides count less with every `reach` from the tip, and
    little within `blurred` of it. A short arm is taken to have the `usual` curvature.
    """
    total = mean_s = mean_h = square = product = heading = gone = 0.0
    last = path[-1] - path[-2]
    for k in range(len(path) - 1, 0, -1):
        side = path[k] - path[k - 1]
        heading += np.angle(side * last.conjugate())
        s, last = (gone + abs(side) / 2) / reach, side
        weight = np.exp(-gone / reach) * -np.expm1(-abs(side) / reach)
        gone += abs(side)
        weight *= min(gone / (blurred + 1e-300), 1.0) ** 2
        total, mean_s, mean_h = total + weight, mean_s + weight * s, mean_h + weight * heading
        square, product = square + weight * s * s, product + weight * s * heading
        if gone > 3 * reach:
            break
    mean_s, mean_h = mean_s / total, mean_h / total
    slope = product / total - mean_s * mean_h - SHORT_ARM * usual * reach
    slope /= square / total - mean_s**2 + SHORT_ARM
    return np.exp(1j * (np.angle(path[-1] - path[-2]) + mean_h - slope * mean_s)), -slope / reach
