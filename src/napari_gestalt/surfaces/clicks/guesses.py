"""Outlines of a clicked object, as level sets of a diffusion in which the click is a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.evidence.polar.network import CLICKED
from napari_gestalt.perceptron import logistic
from napari_gestalt.surfaces.clicks.canvas import Box, box_around, ends_of
from napari_gestalt.surfaces.layers import LEAK, TOLERANCE
from napari_gestalt.surfaces.volumes.diffusion import solve_volume
from napari_gestalt.surfaces.volumes.lattice import sampled

LEVELS = (0.0, -0.3, 0.3, -0.65, 0.6, 0.8)
"""The values of P at which the diffusion is cut."""
HOLD, LEAST_HOLD, CLICK_HOLD = 4.0, 0.3, 20.0
"""Lambda where the evidence is sure, where it is at even odds, and at a click."""
CLEAR_EDGE = 2.0  # times the mean slope, at which an edge holds back half of the diffusion
ALIKE = 0.85  # overlap from which an outline is no alternative to a better one

Odds = Callable[[Reals], Floats]
"""From (axes, ...) places to the (2, ...) log-odds of the clicked object, and of any object."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """A regular grid of `shape` places, from `corner` on, `steps` pixels apart."""

    corner: Reals
    steps: Reals
    shape: tuple[int, ...]

    @classmethod
    def over(cls, box: Box, point: Reals, most: int) -> "Lattice":
        """One through a point that covers a box, with about `most` places along an axis at most."""
        low, high = ends_of(box)
        steps = np.maximum((high - low) / most, 1)
        before, after = np.floor((point - low) / steps), np.floor((high - point) / steps)
        return cls(point - before * steps, steps, tuple((before + after + 1).astype(int).tolist()))

    @property
    def places(self) -> Reals:
        """(axes, ...)."""
        return np.asarray((np.indices(self.shape).T * self.steps + self.corner).T)

    def index(self, point: Reals) -> tuple[int, ...] | None:
        """The place nearest to a point, unless that lies outside."""
        index = np.rint((point - self.corner) / self.steps).astype(int)
        return tuple(index.tolist()) if ((index >= 0) & (index < self.shape)).all() else None

    def enlarged(self, unit: Reals, origin: Reals) -> "Lattice":
        """The same places in an image of which they saw every `unit`th pixel from `origin` on."""
        return Lattice(self.corner * unit + origin, self.steps * unit, self.shape)


@dataclass(frozen=True, eq=False)
class Guess:
    """One outline: it is where `field` is positive. `confidence` is the chance that it matches."""

    field: Floats
    lattice: Lattice
    confidence: float = 0.0

    def at(self, places: Reals) -> Floats:
        """P at some (axes, ...) places."""
        within = ((places.T - self.lattice.corner) / self.lattice.steps).T
        beyond = ((within.T < -1) | (self.lattice.shape < within.T)).any(axis=-1).T
        values = ndimage.map_coordinates(self.field, within, order=1, mode="nearest")
        return np.where(beyond, np.float32(-1), values)

    def pixels(self, shape: Sequence[int], box: Box | None = None) -> tuple[Box, Floats]:
        """Its box in an image of this shape, unless one is given, and P at each pixel there."""
        corner, steps, field = self.lattice.corner, self.lattice.steps, self.field
        box = box or box_around(corner - steps + 1, corner + steps * field.shape - 1, shape)
        for axis, span in enumerate(box):
            along = (np.arange(span.start, span.stop) - corner[axis]) / steps[axis]
            field = sampled(field, axis, along)
        return box, field

    def enlarged(self, unit: Reals, origin: Reals) -> "Guess":
        """See `Lattice.enlarged`."""
        return replace(self, lattice=self.lattice.enlarged(unit, origin))


def diffused(chance: Floats, brightness: Floats, clicks: dict[tuple[int, ...], int]) -> Floats:
    """Geiger's P, from sources as strong as a `chance` is sure, and from clicks of +1 and -1."""
    sources = 2 * chance - 1
    anchor = LEAST_HOLD + HOLD * sources**2
    for index, sign in clicks.items():
        sources[index], anchor[index] = sign, CLICK_HOLD
    slope = ndimage.generic_gradient_magnitude(
        brightness / (np.ptp(brightness) or 1), ndimage.sobel
    )
    passage = LEAK + (1 + (slope / (CLEAR_EDGE * slope.mean() or 1)) ** 2) ** -2
    shape = (1, *chance.shape)[-3:]
    held, pulled, passed = (
        np.array(one, np.float32, order="C").reshape(shape) for one in (anchor, sources, passage)
    )
    return solve_volume(held, pulled, passed, TOLERANCE).reshape(chance.shape)


def level_sets(
    odds: Odds,
    brightness: Floats,
    lattice: Lattice,
    point: Reals,
    others: Reals,
    levels: Sequence[float] = LEVELS,
) -> tuple[list[Guess], Floats]:
    """Nested outlines around a point, and the chance of the object at each place of the lattice."""
    chance, own = logistic(odds(lattice.places)[CLICKED]), lattice.index(point)
    assert own is not None
    clicks = {index: -1 for one in others if (index := lattice.index(one)) is not None}
    field = diffused(chance, brightness, clicks | {own: 1})
    return [Guess(one_piece(field - np.float32(level), own), lattice) for level in levels], chance


def one_piece(field: Floats, index: tuple[int, ...]) -> Floats:
    """A field that is positive only in the piece at an index, which has no holes."""
    field = field.clip(-1, 1)
    field[index] = max(field[index], 0.1)
    pieces = ndimage.label(field > 0)[0]
    own = pieces == pieces[index]
    ground = ndimage.label(np.pad(~own, 1, constant_values=True))[0]
    filled = ground[(slice(1, -1),) * field.ndim] != 1
    return np.where(filled == (field > 0), field, np.where(filled, 0.1, -0.1)).astype(np.float32)


def expected_overlap(mask: Mask, chance: Floats) -> float:
    """About the intersection over union of a mask with an object that has this `chance`."""
    both = float(chance[mask].sum())
    return both / max(np.count_nonzero(mask) + float(chance.sum()) - both, 1e-9)


def overlap(one: Mask, other: Mask) -> float:
    """Intersection over union."""
    return float(np.count_nonzero(one & other) / (np.count_nonzero(one | other) or 1))


def distinct(guesses: list[Guess], masks: Mask, areas: Reals) -> list[Guess]:
    """The guesses whose masks, on cells of some areas, are not nearly those of earlier ones."""
    both = masks * areas @ masks.T
    alike = both > ALIKE * (both.diagonal() + both.diagonal()[:, None] - both)
    kept: list[int] = []
    for index in range(len(guesses)):
        kept += [index] * (not alike[index, kept].any())
    return [guesses[index] for index in kept]
