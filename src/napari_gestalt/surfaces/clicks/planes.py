"""The outlines that an object under a click in a plane may have, the likeliest first."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.contours.regions import typical_diameter
from napari_gestalt.evidence.polar.grid import RADII, pyramid_of, read
from napari_gestalt.evidence.polar.views import Known
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.clicks.canvas import Canvas, box_around, ends_of
from napari_gestalt.surfaces.clicks.guesses import (
    LEVELS,
    Guess,
    Lattice,
    Odds,
    distinct,
    level_sets,
)
from napari_gestalt.surfaces.clicks.prediction import (
    TURNS,
    Prediction,
    by_detail,
    predict,
    read_window,
    scene_for,
    shown_channels,
)
from napari_gestalt.surfaces.clicks.ranking import (
    candidates_at,
    click_terms,
    judged,
    on_cells,
    ranked,
)
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import Segmenter

PLACES = 64  # along each axis of an object's lattice, at most
WIDEST = 128  # the typical diameter up to which every pixel is read
COARSER = 4  # by which pixels are skipped when an object may go on beyond the grid
SURE = 0.6  # confidence below which the click may lie in a part of such an object
WINDOW, LONG_WINDOW = 160, 320  # zoomed pixels of a model's maps, for compact and long objects
SMALLEST = 8  # the least diameter for which a window is zoomed
OTHER_SIZES = (2.2, 0.45)  # times the first outline's, at which runner-ups are looked for
OTHER_CHANNELS = 3  # in each of which alone a runner-up is looked for


class Outlines(NamedTuple):
    """The likeliest guess at an object, and the evidence. `every` lists it and the runner-ups."""

    first: Guess
    odds: Odds
    every: Callable[[], list[Guess]]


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

    @property
    def unit(self) -> int:
        """Of so many pixels along an axis, one is read."""
        return int(2 ** np.ceil(np.log2(max((self.diameter or 1) / WIDEST, 1))))


def odds_in_plane(canvas: Canvas, reader: Reader, point: Reals, others: Reals) -> Odds:
    """The evidence alone, and from half the grids: it is for one of the two clicks of a split."""
    click = Click(canvas, reader, point, others, reader.unit, len(TURNS) // 2)
    if click.prediction.overflows:
        click = Click(canvas, reader, point, others, COARSER * reader.unit, 1)
    return click.odds


def outlines_in_plane(canvas: Canvas, reader: Reader, point: Reals, others: Reals) -> Outlines:
    """The object at a pixel, which holds none of the `others`."""
    unit = reader.unit
    click = Click(canvas, reader, point, others, unit)
    guesses = ranked(*click.guesses())
    unsure = reader.diameter is None and guesses[0].confidence < SURE
    if (unsure or click.prediction.overflows) and max(canvas.shape) > unit * RADII[-1]:
        wider = Click(canvas, reader, point, others, COARSER * unit)
        rivals, large = ranked(*wider.guesses()), COARSER * wider.prediction.diameter > WIDEST
        if large and (click.prediction.overflows or rivals[0].confidence > guesses[0].confidence):
            click, guesses = wider, rivals
    units = np.full(2, click.unit)
    return Outlines(
        guesses[0].enlarged(units, click.origin),
        click.odds,
        lambda: [one.enlarged(units, click.origin) for one in click.with_runner_ups(guesses)],
    )


class Click:
    """What is seen around a pixel, in a window of every `unit`th one from `origin` on."""

    def __init__(
        self,
        canvas: Canvas,
        reader: Reader,
        point: Reals,
        others: Reals,
        unit: int,
        turns: int = len(TURNS),
    ) -> None:
        reach = unit * int(RADII[-1] + 2)
        box = box_around(
            point - np.minimum(point // unit * unit, reach), point + reach, canvas.shape, unit
        )
        self.unit, self.origin, self._reader = unit, ends_of(box)[0].astype(float), reader
        self._point, self._channels = (point - self.origin) / unit, canvas.channels(box)
        self._colour, labels = canvas.image.colour, canvas.labels(box)
        shown = shown_channels(self._channels, self._colour, reader.feed)
        typical = reader.diameter / unit if reader.diameter else _typical(labels, self._point)
        known, pyramid = Known(labels, (others - self.origin) / unit, typical), pyramid_of(shown)
        if reader.feed is None or typical is None:
            # A first pass tells in which size and polarity the model is to read the main channel.
            first = predict(pyramid, self._point, known, 1)
            fed, diameter = shown[:1] * np.float32(-1 if first.contrast < 0 else 1), first.diameter
        else:
            fed, diameter = reader.segmenter.inputs(reader.feed, self._channels), typical
        model, diameter = reader.segmenter, max(diameter, SMALLEST)
        side = WINDOW if model.sizes.strand is None else LONG_WINDOW
        pixels, self._maps = read_window(model, fed, self._point, diameter, side)
        self._scene = scene_for(model, pixels, self._maps.values, diameter * self._maps.zoom)
        # What a model has got wrong is seldom of its typical size, so that would mislead.
        self._known = known._replace(maps=self._maps, diameter=None if reader.feed else typical)
        self.prediction = predict(pyramid, self._point, self._known, turns)

    def odds(self, places: Reals) -> Floats:
        """The polar network's log-odds at some places of the image."""
        return self.prediction.at(((places.T - self.origin) / self.unit).T)

    def guesses(self) -> tuple[list[Guess], dict[str, Reals]]:
        """The level sets of the diffusion and the model's own candidates, with their terms."""
        scene, maps, reader = self._scene, self._maps, self._reader
        guesses = self._level_sets(self.prediction, LEVELS)
        guesses += candidates_at(scene, maps, self.prediction, self._point)
        good, match = judged(guesses, scene, maps, reader.segmenter, reader.prior)
        return guesses, click_terms(guesses, self.prediction, self._known) | {
            "candidate": np.arange(len(guesses)) >= len(LEVELS),
            "model: good": good,
            "model: match": match,
            "model: behind the best": good.max() - good,
        }

    def with_runner_ups(self, guesses: list[Guess]) -> list[Guess]:
        """Some ranked guesses, in turn with those of other channels and sizes, and none twice."""
        known, diameter = self._known._replace(maps=None), self.prediction.diameter
        views = [
            (self.prediction.pyramid, known._replace(diameter=by * diameter)) for by in OTHER_SIZES
        ]
        if len(self._channels) > 1 and not self._colour:
            alone = (self._channels[[one]] for one in by_detail(self._channels)[:OTHER_CHANNELS])
            views[:0] = [(pyramid_of(one), known._replace(diameter=None)) for one in alone]
        predictions = [predict(pyramid, self._point, own, 1) for pyramid, own in views]
        further = [
            guess for prediction in predictions for guess in self._level_sets(prediction, (0,))
        ]
        further = [replace(guess, confidence=1 - guesses[0].confidence) for guess in further]
        every = [*guesses[:1], *further, *guesses[1:]]
        return distinct(every, *on_cells(every, self.prediction))

    def _level_sets(self, prediction: Prediction, levels: tuple[float, ...]) -> list[Guess]:
        lattice = Lattice.over(
            box_around(*prediction.extent(), prediction.shape), self._point, PLACES
        )
        level = min(int(np.log2(lattice.steps.min()) + 0.5), len(prediction.pyramid) - 1)
        brightness: Floats = read(prediction.pyramid[level][:1], lattice.places / 2**level)[0]
        others = self._known.others
        return level_sets(prediction.at, brightness, lattice, self._point, others, levels)[0]


def _typical(labels: NDArray[Any], point: Reals) -> float | None:
    """The typical diameter of the other objects in a window, if there are a few."""
    some = labels[::2, ::2]
    areas = np.unique(some[(some > 0) & (some != labels[*point.astype(int)])], return_counts=True)[
        1
    ]
    return 2 * typical_diameter(areas) if len(areas) > 1 else None
