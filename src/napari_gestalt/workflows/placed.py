"""Given objects on an image of any size, held as runs of pixels and handed out tile by tile."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from napari_gestalt.arrays import Indices, Ints, Labels
from napari_gestalt.compute import Progress
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.measuring.crops import Cropper, anchors, painted_sheets
from napari_gestalt.measuring.objects import Objects
from napari_gestalt.measuring.runs import Runs
from napari_gestalt.tiling.blocks import BlockPlace
from napari_gestalt.tiling.layout import Box, Place
from napari_gestalt.tiling.survey import DEPTH, PATCH
from napari_gestalt.tiling.tile import SLACK
from napari_gestalt.tiling.windows import Windows
from napari_gestalt.workflows.measure_inputs import slices_last
from napari_gestalt.workflows.sheets import in_frames, is_outlines
from napari_gestalt.workflows.volume_labels import grid_of_volumes
from napari_gestalt.workflows.volumes import grid_for_labels


class Part(NamedTuple):
    """The objects in a place's window, and those of them whose middles lie in its core."""

    place: BlockPlace
    runs: Runs
    own: Ints


class Placed:
    """Labels, which may be lazy, or outlines in a picture of some `shape`.

    Attributes
    ----------
    grid
        Their image, or a blank one.
    shape
        That of the labels, which may be a stack of overlapping ones on a grid of one plane.
    """

    def __init__(
        self, given: Any, image: Image | None, shape: Any, planes: bool, progress: Progress
    ) -> None:
        if is_outlines(given):
            outlines = [outline for frame in in_frames(given, shape) for outline in frame]
            self.objects, self.shape = Objects.of_outlines(outlines, shape), tuple(shape)
            self.grid = image or as_image(np.broadcast_to(False, shape), axes="QYX"[-len(shape) :])
        else:
            self._read(given, image, None if planes else grid_of_volumes(given, image), progress)
        self.is_solid, runs = self.objects.depth > 1, self.objects.runs
        if not self.grid.frames:
            plane = math.prod(self.grid.shape)
            runs = runs.shifted(-(runs.start // plane) * plane)
        self._anchors = anchors(runs)
        self._pixels, self._middles = Cropper(runs), Cropper(self._anchors)

    def _read(
        self, labels: Any, image: Image | None, solid: Image | None, progress: Progress
    ) -> None:
        if not isinstance(labels, Image):
            labels = as_image(labels, axes="Q" * (np.ndim(labels) - 2) + "YX" if solid else None)
        self.shape = shape = labels.shape
        if image is not None and image.shape not in (shape, shape if solid else shape[-2:]):
            raise InputError(f"The labels have shape {shape} but their image {image.shape}.")
        if solid:
            ordered = slices_last(replace(labels, frames=solid.frames))
            if objects := Objects.of_volumes(ordered, solid.volumes.shape[1], progress):
                self.objects, self.grid = objects, solid if image else grid_for_labels(solid)
                # For each of the grid's frames, that of the objects: their slices are neighbours.
                self._order = np.argsort(solid.volumes.ravel())
                return
        self.objects = Objects.of_tiles(labels, progress)
        self.grid = image or grid_for_labels(labels)

    def parts(
        self, windows: Windows, places: Iterable[Place | BlockPlace]
    ) -> list[tuple[Delayed, Part]]:
        """Each place's unread pixels and objects. A tile counts as a block of one slice."""
        calls = []
        for place in places:
            if isinstance(place, Place):
                frames, slack = np.array([place.frame]), (0.5, SLACK, SLACK)
                place = BlockPlace(place.frame, frames, range(1), *place[1:], slack)
            at = self._order[place.frames] if self.is_solid else place.frames
            own = self._middles.crop(at[place.own], place.core).owner
            part = Part(place, self._pixels.crop(at, place.window), own)
            calls.append((self._unread(windows, place.frames, place.window), part))
        return calls

    def fullest(self, windows: Windows, side: int) -> tuple[Delayed, Labels]:
        """The unread pixels and the labels of a sample, where there are the most objects.

        Of planes it is a square of at most this `side`, in the first that holds any.
        """
        (_, height, width), depth = self.objects.shape, self.objects.depth
        extent = np.array([depth, height, width])
        sides = np.minimum((DEPTH, PATCH, PATCH) if self.is_solid else side, extent)
        places = self._anchors.places() if len(self._anchors.owner) else np.zeros((3, 1), int)
        volume, z = np.divmod(places[0], depth)
        cells = np.array([volume, *np.array([z, *places[1:]]) // sides[:, None]])
        cells = cells[:, (volume == volume.min()) | self.is_solid]
        cells, counts = np.unique(cells, axis=1, return_counts=True)
        volume, *cell = cells[:, counts.argmax()]
        corner = np.minimum(cell * sides, extent - sides)
        box = Box(*corner[1:].tolist(), *(corner + sides)[1:].tolist())
        at = volume * depth + corner[0] + np.arange(sides[0])
        labels = painted_sheets(self._pixels.crop(at, box))[0]
        if self.is_solid:
            return self._unread(windows, self.grid.volumes.ravel()[at], box), labels
        return self._unread(windows, at, box), labels[0]

    def _unread(self, windows: Windows, frames: Indices, box: Box) -> Delayed:
        return windows.read_block(frames, box) if self.is_solid else windows.read(frames[0], box)
