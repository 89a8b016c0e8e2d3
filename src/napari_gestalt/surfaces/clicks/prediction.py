"""The evidence for the object under a click, in one plane or in one section of a volume."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.compute import serial_blas
from napari_gestalt.evidence.polar.grid import RADII, RAYS, PolarGrid
from napari_gestalt.evidence.polar.network import CLICKED, forward
from napari_gestalt.evidence.polar.views import Known, Maps, views_of
from napari_gestalt.image.filters import blur
from napari_gestalt.image.values import luminance
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.clicks.canvas import box_around, ends_of
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.storage import arrays_from_dict

FITTED = Path(__file__).parent / "fitted"
POSSIBLE = -2.5  # log-odds above which a cell may yet belong to the object
AROUND = 4  # rings beyond an object with which its brightness is compared
MOST_OTHERS = 6  # of the other hints, the nearest, that the network is shown


def _turn(rays: float, mirror: int, scale: float) -> Reals:
    sine, cosine = np.sin(2 * np.pi * rays / RAYS), np.cos(2 * np.pi * rays / RAYS)
    return np.asarray(scale * np.array([[cosine, sine], [-sine, cosine]]) * (1, mirror))


TURNS = _turn(0, 1, 1), _turn(8.5, -1, 1), _turn(16.75, -1, 1.06), _turn(7.75, 1, 0.95)
"""The grid as it is, and turned, mirrored and scaled so that its cells lie between those."""


@cache
def polar_weights() -> Mapping[str, Floats]:
    """The weights of the polar network."""
    return arrays_from_dict(json.loads((FITTED / "network.json").read_bytes())["weights"])


@dataclass(frozen=True, eq=False)
class Prediction:
    """The polar network's log-odds (grids, 2, rings, rays) on some grids around one point."""

    grids: list[PolarGrid]
    odds: Floats
    pyramid: list[Floats]
    shape: tuple[int, ...]

    def at(self, places: Reals) -> Floats:
        """The mean log-odds at some (2, ...) rows and columns."""
        each = [grid.unrolled(one, places) for grid, one in zip(self.grids, self.odds, strict=True)]
        return np.asarray(sum(each) / np.float32(len(each)))

    def extent(self) -> tuple[Reals, Reals]:
        """The corners of a box that holds all that may belong to the object."""
        grid = self.grids[0]
        possible = (self.at(grid.places)[CLICKED] > POSSIBLE) & grid.within(self.shape)
        possible[:4] = True
        possible &= np.logical_and.accumulate(possible.any(axis=1))[:, None]
        offsets = 1.15 * (grid.places[:, possible].T - grid.centre)
        return grid.centre + offsets.min(axis=0) - 2, grid.centre + offsets.max(axis=0) + 2

    @property
    def diameter(self) -> float:
        """That of a disc with the object's area."""
        own = (self.odds[0, CLICKED] > 0) & self.grids[0].within(self.shape)
        reach = np.logical_and.accumulate(own | (RADII < 1)[:, None]).sum(axis=0)
        return 2 * float(np.sqrt(np.mean(RADII[reach.clip(0, len(RADII) - 1)] ** 2)))

    @property
    def contrast(self) -> float:
        """How much brighter than what lies around it the object is, in units of the grain there."""
        values, own = self.grids[0].averaged(self.pyramid), self.odds[0, CLICKED] > 0
        own[0] = True
        around = ~own & np.roll(own, AROUND, axis=0) & (np.arange(len(own)) >= AROUND)[:, None]
        if not around.any():
            return 0
        step = float(values[0, own].mean() - values[0, around].mean())
        return step / (float(values[-1, around].mean()) + 0.01 * abs(step) or 1)

    @property
    def overflows(self) -> bool:
        """Whether the object may go on beyond the grid."""
        return bool(((self.odds[0, CLICKED] > 0) & self.grids[0].within(self.shape))[-3].any())


def predict(
    pyramid: list[Floats], point: Reals, known: Known, turns: int = len(TURNS)
) -> Prediction:
    """Read a pyramid of one or two channels at a point. Every other grid sees their negative."""
    others = known.others[np.argsort(np.hypot(*(known.others - point).T))[:MOST_OTHERS]]
    known = known._replace(others=others[np.hypot(*(others - point).T) < RADII[-1]])
    grids = [PolarGrid(point, turn) for turn in TURNS[:turns]]
    views = []
    for index, grid in enumerate(grids):
        pixels = grid.averaged(pyramid)
        pixels[:-1] *= (-1) ** index
        views.append(views_of(grid, pixels, known))
    with serial_blas():
        odds = forward(polar_weights(), np.array(views))
    return Prediction(grids, np.moveaxis(odds, -1, 1), pyramid, known.labels.shape)


def shown_channels(channels: Floats, colour: bool, feed: Feed | None) -> Floats:
    """The one or two channels that the polar network sees, of those that a model is fed."""
    if colour:
        return np.stack([luminance(np.moveaxis(channels, 0, -1)), channels[0] - channels[2]])
    if feed is not None and feed.channels is not None:
        channels = channels[list(dict.fromkeys(feed.channels))]
    return channels if len(channels) == 1 else channels[np.sort(by_detail(channels)[:2])]


def by_detail(channels: Floats) -> list[int]:
    """The channels that show anything, those with most structure against their noise first."""
    step = 1 + channels.shape[-1] // 256
    planes = [one.reshape(-1, one.shape[-1])[::step, ::step] for one in channels]
    ratios = np.array([blur(one).std() / ((one - blur(one)).std() or np.inf) for one in planes])
    return np.argsort(-ratios)[: max(np.count_nonzero(ratios), 1)].tolist()


def read_window(
    segmenter: Segmenter, fed: Floats, point: Reals, diameter: float, side: int
) -> tuple[Floats, Maps]:
    """A model's zoomed channels and its maps, in a square of `side` zoomed pixels at a point."""
    zoom, shape = segmenter.zoom(diameter), fed.shape[1:]
    span = int(side / zoom)
    low = np.clip(np.rint(point) - span // 2, 0, np.maximum(np.subtract(shape, span), 0))
    box = box_around(low, low + span - 1, shape)
    plane = Plane(np.ascontiguousarray(fed[:, *box]), segmenter.evidence, None)
    return plane.pixels(zoom), Maps(plane.maps(zoom), zoom, ends_of(box)[0].astype(float))


def scene_for(segmenter: Segmenter, pixels: Floats, maps: Floats, diameter: float) -> Scene:
    """A model's candidates in zoomed channels, where objects have this zoomed diameter."""
    return Scene(pixels, maps, diameter, segmenter.sizes, with_entropy=segmenter.uses_entropy)
