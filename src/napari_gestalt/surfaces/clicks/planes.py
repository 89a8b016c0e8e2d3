"""The outlines that an object under a click in a plane may have, the likeliest first."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.evidence.polar.grid import RADII, pyramid_of, read
from napari_gestalt.evidence.polar.views import Known
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.clicks.canvas import Canvas, box_around, ends_of
from napari_gestalt.surfaces.clicks.guesses import (
    Guess,
    Lattice,
    Odds,
    distinct,
    expected_overlap,
    level_sets,
)
from napari_gestalt.surfaces.clicks.sight import Sight, look, read_window, shown_channels
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import Segmenter

PLACES = 72  # along each axis of an object's lattice, at most
WIDEST = 128  # the typical diameter up to which every pixel is read
COARSER = 4  # by which pixels are skipped when an object goes on beyond the grid
WINDOW = 192  # zoomed pixels of a model's maps: three objects to each side


class Outlines(NamedTuple):
    """The guesses at one object, the likeliest first, and the evidence that they come from."""

    guesses: list[Guess]
    odds: Odds


@dataclass(frozen=True)
class Reader:
    """A model, and how it reads the image. With no `reading`, each click settles that anew."""

    segmenter: Segmenter
    prior: Prior
    reading: Reading | None
    diameter: float | None

    @property
    def feed(self) -> Feed | None:
        """The channels and the polarity that the model is given."""
        return None if self.reading is None else self.reading.feed


def outlines_in_plane(canvas: Canvas, reader: Reader, point: Reals, others: Reals) -> Outlines:
    """The object at a pixel, which holds none of the `others`."""
    unit = int(2 ** np.ceil(np.log2(max((reader.diameter or 1) / WIDEST, 1))))
    while True:
        reach = unit * int(RADII[-1] + 2)
        low = point - np.minimum(point // unit * unit, reach)
        box = box_around(low, point + reach, canvas.shape, unit)
        origin = ends_of(box)[0].astype(float)
        at, rest = (point - origin) / unit, (others - origin) / unit
        known = Known(canvas.labels(box), rest, reader.diameter and reader.diameter / unit)
        sight = _sight(canvas.channels(box), canvas.image.colour, reader, at, known)
        if not sight.overflows or unit >= COARSER**2:
            break
        unit *= COARSER
    lattice = Lattice.over(box_around(*sight.extent(), sight.shape), at, PLACES)
    level = min(int(np.log2(lattice.steps.min()) + 0.5), len(sight.pyramid) - 1)
    brightness = read(sight.pyramid[level][:1], lattice.places / 2**level)[0]
    guesses, chance = level_sets(sight.at, brightness, lattice, at, rest)
    guesses = [replace(one, confidence=expected_overlap(one.field > 0, chance)) for one in guesses]
    guesses.sort(key=lambda one: -one.confidence)
    guesses = distinct(guesses, [one.field > 0 for one in guesses])
    return Outlines(
        [one.enlarged(np.full(2, unit), origin) for one in guesses],
        lambda places: sight.at(((places.T - origin) / unit).T),
    )


def _sight(channels: Floats, colour: bool, reader: Reader, point: Reals, known: Known) -> Sight:
    feed = reader.feed
    if feed is not None and known.diameter is not None:
        maps = read_window(reader.segmenter, feed.of(channels), point, known.diameter, WINDOW)[1]
        known = known._replace(maps=maps)
    return look(pyramid_of(shown_channels(channels, colour, feed)), point, known)
