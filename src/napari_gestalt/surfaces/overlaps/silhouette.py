"""The border between figure and ground, cut into stretches at its inducers.

Where one object passes behind another, their borders cross in a notch. Where the evidence shows a
contact that runs into the border, there is a T-junction. Either may be a false alarm, so a later
link can pass straight through it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Indices, Numbered, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import (
    Curve,
    Tips,
    lengths,
    normals,
    on_zoomed_grid,
    pixels,
    rough_tip,
    spaced,
    to_curve,
)
from napari_gestalt.contours.trace import trace_all

# Lengths are in pixels at the working size.
ARMS = (3, 6)  # on either side of a point, over which its turn is measured
SHALLOWEST = 0.2  # radians that a notch turns inwards over the shorter arms, at least
APART = 4  # between two inducers, at least
INSET = 1.5  # from the border to where its superpixel is read
BLURRED = 2.5  # from a notch, within which the border's heading is rounded off
REACH = 0.2  # diameters over which the heading at a tip is measured


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Stretches of border, each from one inducer to the next, with the figure on its left.

    Attributes
    ----------
    paths
        Their points, a pixel apart.
    following
        For each, the stretch that starts where it stops.
    turns
        (n, 2) radians that the border turns at its start, over each of `ARMS`. A notch's are
        negative.
    diameter
        That of a typical object.
    """

    paths: list[Curve]
    following: Indices
    turns: Reals
    diameter: float

    @classmethod
    def of(
        cls, zones: Numbered, zoom: float, superpixels: Numbered, diameter: float
    ) -> "Silhouette":
        """That of `zones`, on the grid of the superpixels, which is theirs zoomed."""
        paths, following, turns = list[Curve](), list[int](), [np.zeros((0, 2))]
        for points in trace_all(zones.astype(np.uint32))[0]:
            ring = on_zoomed_grid(to_curve(points), zoom)
            ring = np.append(ring, ring[0])
            if (count := round(lengths(ring)[-1])) < 2 * APART:
                continue
            ring = spaced(ring, count + 1)[:-1]
            owners = superpixels[pixels(ring + INSET * normals(ring), superpixels.shape)]
            urgency, turn = _inducers(ring, owners)
            cuts = _spread(np.argsort(-urgency, kind="stable")[: np.count_nonzero(urgency)], count)
            twice, stops = np.tile(ring, 2), np.append(cuts[1:], cuts[:1] + count)
            following += [len(paths) + (k + 1) % len(cuts) for k in range(len(cuts))]
            paths += [twice[start : stop + 1] for start, stop in zip(cuts, stops, strict=True)]
            turns.append(turn[cuts])
        return cls(paths, np.array(following, np.intp), np.concatenate(turns), diameter)

    @cached_property
    def sizes(self) -> Indices:
        """The length of each stretch."""
        return np.array([len(path) - 1 for path in self.paths], np.intp)

    @cached_property
    def inner(self) -> Curve:
        """A point just inside each side of each stretch, in their order."""
        sides = [(path[1:] + path[:-1]) / 2 + 1j * INSET * np.diff(path) for path in self.paths]
        return np.concatenate([np.zeros(0, complex), *sides])

    def mean(self, values: NDArray[Any]) -> Reals:
        """The mean over each stretch of values at `inner`."""
        return np.asarray(np.add.reduceat(values, self.sizes.cumsum() - self.sizes) / self.sizes)

    def tips(self, paths: list[Curve], way: int) -> tuple[Tips, Reals]:
        """The tips at the end (way 1) or the start (-1) of some paths, and their curvatures."""
        reach, usual = REACH * self.diameter, 2 * way / self.diameter
        fits = np.array([rough_tip(path[::way].copy(), reach, BLURRED, usual) for path in paths])
        ends = np.array([path[::way][-1] for path in paths])
        return Tips(ends, fits[:, 0], np.zeros(len(paths), bool)), way * fits[:, 1].real


@kernel
def _inducers(ring: Curve, owners: Numbered) -> tuple[Reals, Reals]:
    """How much each point calls for a cut, notches above changes of owner; and the turns."""
    count = len(ring)
    turns, urgency = np.empty((count, 2)), np.zeros(count)
    for i in range(count):
        for k in range(2):
            arm = min(ARMS[k], count // 4)
            before, after = ring[i] - ring[i - arm], ring[(i + arm) % count] - ring[i]
            turns[i, k] = np.angle(after * before.conjugate())
    for i in range(count):
        turn = turns[i, 0]
        if turn < -SHALLOWEST and turn <= min(turns[i - 1, 0], turns[(i + 1) % count, 0]):
            urgency[i] = 10 - turn
        elif owners[i - 2] != owners[(i + 1) % count] and owners[i - 2] and owners[i]:
            urgency[i] = 4 - turn
    return urgency, turns


@kernel
def _spread(places: Indices, count: int) -> Indices:
    """Those places on a ring of `count` points that lie `APART` from the earlier ones."""
    cut, free = np.zeros(count, np.bool_), np.ones(count, np.bool_)
    for at in places:
        if free[at]:
            cut[at] = True
            for step in range(1 - APART, APART):
                free[(at + step) % count] = False
    return np.flatnonzero(cut)
