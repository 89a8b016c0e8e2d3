"""The object under a click in a volume, from its slice and a fan of upright sections through it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.evidence.polar.grid import pyramid_of, read
from napari_gestalt.evidence.polar.views import Known
from napari_gestalt.surfaces.clicks.canvas import Canvas, box_around, ends_of
from napari_gestalt.surfaces.clicks.guesses import (
    Lattice,
    Odds,
    distinct,
    expected_overlap,
    level_sets,
)
from napari_gestalt.surfaces.clicks.planes import Outlines, Reader, outlines_in_plane
from napari_gestalt.surfaces.clicks.prediction import (
    Prediction,
    predict,
    read_window,
    shown_channels,
)
from napari_gestalt.surfaces.volumes.lattice import sampled
from napari_gestalt.surfaces.volumes.reading import SQUASHED, VolumeReading

FAN = 4  # upright sections, at equal angles
REACH = 1.7  # diameters to each side of the click
ACROSS = 28  # pixels across an object, beyond which some are skipped
PLACES = 22  # along each axis of an object's lattice, at most
WINDOW = 96  # zoomed pixels of a model's maps
NEAR = 0.2  # diameters from a section within which another hint counts as lying in it

_ANGLES = np.pi * np.arange(FAN) / FAN


def outlines_in_volume(canvas: Canvas, reader: Reader, point: Reals, others: Reals) -> Outlines:
    """The object at a voxel, which holds none of the `others`."""
    fan, unit, origin = _fan_at(canvas, reader, point, others)
    at, rest = (point - origin) / unit, (others - origin) / unit
    lattice = Lattice.over(box_around(*fan.extent(), fan.labels.shape), at, PLACES)
    brightness = ndimage.map_coordinates(fan.shown[0], lattice.places, order=1, mode="nearest")
    guesses, chance = level_sets(fan.at, brightness, lattice, at, rest)
    guesses = [replace(one, confidence=expected_overlap(one.field > 0, chance)) for one in guesses]
    guesses.sort(key=lambda one: -one.confidence)
    masks = np.array([one.field.ravel() > 0 for one in guesses])
    guesses = [one.enlarged(unit, origin) for one in distinct(guesses, masks, np.ones(chance.size))]
    return Outlines(guesses[0], _odds(fan, unit, origin), lambda: guesses)


def odds_in_volume(canvas: Canvas, reader: Reader, point: Reals, others: Reals) -> Odds:
    """The evidence alone."""
    return _odds(*_fan_at(canvas, reader, point, others))


def _odds(fan: "_Fan", unit: Reals, origin: Reals) -> Odds:
    return lambda places: fan.at(((places.T - origin) / unit).T)


def _fan_at(
    canvas: Canvas, reader: Reader, point: Reals, others: Reals
) -> tuple["_Fan", Reals, Reals]:
    """The sections through a window of every `unit`th voxel from `origin` on; and those two."""
    diameter, stretch = _proportions(canvas, reader, point)
    unit = np.maximum(np.floor(diameter / ACROSS / np.array([stretch, 1, 1])), 1)
    reach = np.ceil(REACH * diameter / np.array([stretch, 1, 1]) / unit) * unit
    box = box_around(point - np.minimum(point // unit * unit, reach), point + reach, canvas.shape)
    box = tuple(slice(one.start, one.stop, int(by)) for one, by in zip(box, unit, strict=True))
    origin = ends_of(box)[0].astype(float)
    at, rest = (point - origin) / unit, (others - origin) / unit
    fan = _Fan(canvas, reader, box, at, rest, diameter / unit[1], stretch * unit[0] / unit[1])
    return fan, unit, origin


def _proportions(canvas: Canvas, reader: Reader, point: Reals) -> tuple[float, float]:
    """The object's likely diameter, and how many pixels a slice counts for."""
    if isinstance(reader.reading, VolumeReading):
        return reader.reading.diameter, reader.reading.stretch
    step, pixel = canvas.image.slice_spacing, canvas.image.spacing
    diameter = reader.diameter
    if diameter is None:
        plane = replace(canvas, frames=canvas.frames[[int(point[0])]], solid=False)
        best = outlines_in_plane(plane, reader, point[1:], np.zeros((0, 2))).first
        area = np.count_nonzero(best.field > 0) * best.lattice.steps.prod()
        diameter = max(float(np.sqrt(4 / np.pi * area)), 6)
    ratio = step / pixel[1] if step and pixel else 1
    return diameter, min(max(SQUASHED * ratio, min(ratio, 1)), diameter / 2)


class _Fan:
    """What the polar network sees in the sections through a point of a box, joined in 3D."""

    def __init__(
        self,
        canvas: Canvas,
        reader: Reader,
        box: tuple[slice, ...],
        point: Reals,
        others: Reals,
        diameter: float,
        stretch: float,
    ) -> None:
        self._reader, self._point, self._diameter, self._stretch = reader, point, diameter, stretch
        channels, feed = canvas.channels(box), reader.feed
        self.labels, self.shown = (
            canvas.labels(box),
            shown_channels(channels, canvas.image.colour, feed),
        )
        fed = [] if feed is None else [reader.segmenter.inputs(feed, channels)]
        both = np.concatenate([self.shown, *fed])
        offsets = (others - point) * (stretch, 1, 1)
        near = offsets[abs(offsets[:, 0]) < NEAR * diameter, 1:]
        level = int(point[0])
        self._level = self._predict(both[:, level], self.labels[level], point[1:], near)
        self._upright = [self._section(both, angle, offsets) for angle in _ANGLES]

    def at(self, places: Reals) -> Floats:
        """The log-odds at (3, ...) places: of the two nearest sections, and of the slice."""
        up, down, across = ((places.reshape(3, -1).T - self._point) * (self._stretch, 1, 1)).T
        out, turn = np.hypot(down, across), np.arctan2(down, across) * FAN / np.pi
        odds = np.zeros((2, len(out)), np.float32)
        for index in range(2 * FAN):
            share = 1 - abs((turn - index + FAN) % (2 * FAN) - FAN)
            prediction, near = self._upright[index % FAN], share > 0
            offsets = np.array([up[near], out[near] * (1 if index < FAN else -1)])
            odds[:, near] += share[near] * prediction.at(
                offsets + prediction.grids[0].centre[:, None]
            )
        # The slice is sharper than any section, but says less the farther a place is from it.
        share = 0.7 * np.exp(-((up / (0.3 * out + 1)) ** 2))
        flat = self._level.at(np.array([down, across]) + self._point[1:, None])
        return np.asarray(odds + share * (flat - odds), np.float32).reshape(2, *places.shape[1:])

    def extent(self) -> tuple[Reals, Reals]:
        """The corners of a box that holds all that may belong to the object."""
        corners = [np.r_[self._point[0], end] for end in self._level.extent()]
        for angle, prediction in zip(_ANGLES, self._upright, strict=True):
            for up, out in prediction.extent() - prediction.grids[0].centre:
                offset = up / self._stretch, out * np.sin(angle), out * np.cos(angle)
                corners.append(self._point + offset)
        return np.min(corners, axis=0), np.max(corners, axis=0)

    def _section(self, channels: Floats, angle: float, offsets: Reals) -> Prediction:
        (depth, *plane), heading = self.labels.shape, np.array([np.sin(angle), np.cos(angle)])
        steps = np.arange(-max(plane), max(plane) + 1)
        line = self._point[1:] + steps[:, None] * heading
        shown = ((line > -0.5) & (line < np.subtract(plane, 0.5))).all(axis=1)
        above, below = (
            int((n + 0.49) * self._stretch) for n in (self._point[0], depth - 1 - self._point[0])
        )
        heights = self._point[0] + np.arange(-above, below + 1) / self._stretch
        pixels = read(channels.reshape(-1, *plane), line[shown].T).reshape(len(channels), depth, -1)
        rows, columns = np.rint(line[shown]).astype(int).T
        labels = self.labels[:, rows, columns][np.rint(heights).astype(int)]
        aside = abs(offsets[:, 1:] @ [heading[1], -heading[0]])
        near = np.column_stack([offsets[:, 0], offsets[:, 1:] @ heading])
        point = np.array([above, -steps[shown][0]], float)
        near = near[aside < NEAR * self._diameter]
        return self._predict(sampled(pixels, 1, heights), labels, point, near)

    def _predict(
        self, channels: Floats, labels: NDArray[Any], point: Reals, others: Reals
    ) -> Prediction:
        shown, fed = np.split(channels, [len(self.shown)])
        known = Known(labels, point + others, self._diameter)
        if len(fed):
            maps = read_window(self._reader.segmenter, fed, point, self._diameter, WINDOW)[1]
            known = known._replace(maps=maps)
        return predict(pyramid_of(shown), point, known, 1)
