"""What the polar network is shown: the image, and whatever else is known around a click."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.evidence.polar.grid import RADII, RAYS, RINGS, PolarGrid, lie_in, read

VIEWS = 20
NEARBY = 4.5  # rings over which contrast is judged, as a deviation
QUIET = 0.03  # of the whole grid's contrast; fainter ripples are not amplified
SPOT = 0.25  # the radius with which another click is drawn, as a share of its distance

_BANDS = np.exp(-((np.subtract.outer(*[np.arange(RINGS)] * 2) / NEARBY) ** 2) / 2)


class Maps(NamedTuple):
    """A model's foreground, distance and boundary, at a `zoom`, from the pixel at `corner` on."""

    values: Floats
    zoom: float
    corner: Reals

    def places(self, places: Reals) -> Reals:
        """Where some (2, ...) rows and columns of the image lie in the maps."""
        return np.asarray((places.T - self.corner + 0.5).T * self.zoom - 0.5)


class Known(NamedTuple):
    """What is known besides the image.

    Attributes
    ----------
    labels
        The objects so far. The one under the click may be wrong.
    others
        The (n, 2) points that are not in the clicked object.
    diameter
        That of a typical object.
    """

    labels: NDArray[Any]
    others: Reals
    diameter: float | None = None
    maps: Maps | None = None


def views_of(grid: PolarGrid, pixels: Floats, known: Known) -> Floats:
    """(rings, rays, `VIEWS`). `pixels` is the `averaged` pyramid of one or two channels."""
    views, shown = np.zeros((VIEWS, RINGS, RAYS), np.float32), grid.within(known.labels.shape)
    views[0], views[1] = 1, np.log2(RADII / 16)[:, None] / 3
    if known.diameter is not None:
        scale = np.sqrt(abs(np.linalg.det(grid.turn)))
        views[2], views[3] = 1, np.tanh(np.log2(2 * scale * RADII / known.diameter) / 2)[:, None]
    views[4:10] = _contrasts(pixels[0], pixels[-1], shown)
    if len(pixels) > 2:
        views[10:13] = _contrasts(pixels[1], pixels[-1], shown)[:3]
    if (maps := known.maps) is not None:
        places = maps.places(grid.places)
        views[13] = lie_in(places, maps.values.shape[1:])
        views[14:17] = 2 * views[13] * read(maps.values[:3], places)
    ids, own = grid.nearest(known.labels), known.labels[tuple(np.rint(grid.centre).astype(int))]
    views[17], views[18] = (ids == own) & (ids > 0), (ids != own) & (ids > 0)
    for point in known.others:
        radius = 1 + SPOT * np.hypot(*(point - grid.centre))
        squares = np.square(grid.places - point[:, None, None]).sum(axis=0)
        np.maximum(views[19], 2 * np.exp(-np.minimum(squares / radius**2, 20)), out=views[19])
    return np.moveaxis(views * shown, 0, -1)


def _contrasts(values: Floats, grain: Floats, shown: Mask) -> Reals:
    """Six views of a channel, whatever its gain and offset.

    Against the spread in nearby rings: its deviation from their mean, and from the click; its
    slope along the rays; and its grain. Against the whole grid's spread: the deviation from the
    click, and that nearby spread.
    """
    rise = values.astype(np.float64) - values[:4].mean()
    counts, sums, squares = shown.sum(axis=1), (rise * shown).sum(1), (rise**2 * shown).sum(1)
    weights = _BANDS @ counts + 1e-30
    mean = _BANDS @ sums / weights
    count = max(counts.sum(), 1)
    whole = np.sqrt(abs(squares.sum() / count - (sums.sum() / count) ** 2))
    whole += 1e-5 * abs(float(values[0, 0])) + 1e-30
    near = (np.sqrt(abs(_BANDS @ squares / weights - mean**2)) + QUIET * whole)[:, None]
    slope = np.diff(rise, axis=0, prepend=rise[:1])
    views = [rise - mean[:, None], rise, 3 * slope, 4 * grain]
    spread = np.broadcast_to(np.log(near / whole), rise.shape)
    return np.asarray(np.arcsinh([*(view / near for view in views), rise / whole, spread]))
