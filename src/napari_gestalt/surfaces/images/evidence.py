"""Geiger's edges e(k), learned: what each pixel says about figure, ground and borders.

The image is read in a few looks, from coarse to fine. Each look sees the maps of the one before,
so it can continue a border that the image only hints at, and skips what is surely ground.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, fast_kernel, parallel_map, silent, within
from napari_gestalt.surfaces.images.cues import View, cue_count, cues_at
from napari_gestalt.surfaces.images.pyramid import Octave, dilate, octaves
from napari_gestalt.surfaces.perceptron import Floats, Perceptron, logistic

FIGURE, CORE, CONTACT = range(3)
"""The maps: in an object; how deep in it, from 0 to 1; on a border between two objects."""

SURELY_GROUND = 0.03  # chance of figure below which a neighbourhood gets no closer look
CHUNK = 8040  # pixels read at a time; no power of two, whose rows would collide in the cache
CHUNKS_PER_REPORT = 50


@dataclass(frozen=True)
class Look:
    """One pass over the image: every `step` pixels, with so many octaves of image and maps."""

    step: int
    depth: int
    context: tuple[int, int, int]

    @property
    def inputs(self) -> int:
        """The number of cues per pixel."""
        return cue_count(self.depth, sum(self.context))


LOOKS = (Look(4, 4, (0, 0, 0)), Look(2, 4, (0, 2, 1)), Look(2, 3, (0, 3, 2)), Look(1, 2, (1, 1, 1)))


class Maps(NamedTuple):
    """The (3, h, w) result of a look, and the pixels between its samples."""

    values: Floats
    step: int


class Glance:
    """The pixels that a look must read, and their cues."""

    def __init__(self, view: View, look: Look, before: Maps | None) -> None:
        self.view, self.look = view, look
        self.shape = tuple(-(-side // look.step) for side in view.shape)
        self.context: list[list[Octave]] = []
        doubtful = np.ones(self.shape, bool)
        if before is not None:
            maps = zip(before.values, look.context, strict=True)
            self.context = parallel_map(lambda pair: octaves(pair[0], before.step, pair[1]), maps)
            doubtful = dilate(before.values[FIGURE], int(look.step > 1)) > SURELY_GROUND
            if before.step > look.step:
                doubtful = doubtful.repeat(2, 0).repeat(2, 1)[: self.shape[0], : self.shape[1]]
        self.places = np.flatnonzero(doubtful)

    def cues(self, places: NDArray[np.intp]) -> Floats:
        """The (cues, n) description of these places on the look's grid."""
        rows, columns = _coordinates(places, self.shape[1], self.look.step)
        return cues_at(self.view, rows, columns, self.look.depth, self.context)

    def read(
        self, reader: Perceptron, progress: Progress = silent, only: NDArray[np.bool_] | None = None
    ) -> Maps:
        """Apply the look's perceptron, to the whole image or `only` to some of its pixels."""
        step, wanted = self.look.step, self.places
        if only is not None:
            wanted = wanted[only[::step, ::step].ravel()[wanted]]
        maps = np.zeros((3, self.shape[0] * self.shape[1]), np.float32)

        def read_chunk(start: int) -> None:
            places = wanted[start : start + CHUNK]
            for plane, values in zip(maps, logistic(reader(self.cues(places))), strict=True):
                plane[places] = values

        starts = range(0, len(wanted), CHUNK)
        for first in range(0, len(starts), CHUNKS_PER_REPORT):
            progress(first / len(starts), "Reading edges")
            parallel_map(read_chunk, starts[first : first + CHUNKS_PER_REPORT])
        return Maps(maps.reshape(3, *self.shape), step)


def read_evidence(view: View, readers: Sequence[Perceptron], progress: Progress = silent) -> Floats:
    """The (3, H, W) maps of an image."""
    maps = None
    for index, (look, reader) in enumerate(zip(LOOKS, readers, strict=True)):
        step = within(progress, index / len(LOOKS), (index + 1) / len(LOOKS))
        maps = Glance(view, look, maps).read(reader, step)
    assert maps is not None
    return maps.values


@fast_kernel
def _coordinates(places: NDArray[np.intp], width: int, step: int) -> tuple[Floats, Floats]:
    rows, columns = np.empty(len(places), np.float32), np.empty(len(places), np.float32)
    for i in range(len(places)):
        row = places[i] // width
        rows[i], columns[i] = row * step, (places[i] - row * width) * step
    return rows, columns
