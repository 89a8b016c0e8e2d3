"""A set of objects to measure, whether it came as outlines, planes of labels or volumes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from napari_gestalt.arrays import Ints, Labels
from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.contours import Outline, as_labels, mark_cut, trace_labels, trace_objects
from napari_gestalt.contours.blank_frame import cut_by_blank_frame
from napari_gestalt.contours.labels import as_ids, refuse_photograph
from napari_gestalt.contours.volumes import CONTINUED
from napari_gestalt.image import Image
from napari_gestalt.image.limits import MAX_PLANE_PIXELS, check_size
from napari_gestalt.measuring.crops import Cropper, painted_sheets
from napari_gestalt.measuring.pieces import object_ids
from napari_gestalt.measuring.runs import Runs, intersection, runs_of_block, runs_of_outlines
from napari_gestalt.measuring.tiles import tile_boxes

GROUP_SIDE = 1024
"""In pixels. The objects that start in one such square are traced together, unless larger."""


class Objects:
    """Objects in an image of `shape` (frames, H, W).

    Attributes
    ----------
    depth
        The frames in a volume, or 1 for planes.
    frames, labels
        Each object's plane or volume, and its id.
    """

    def __init__(self, shape: tuple[int, int, int], depth: int, frames: Ints, labels: Ints) -> None:
        self.shape, self.depth, self.frames, self.labels = shape, depth, frames, labels

    @classmethod
    def of_outlines(cls, outlines: Sequence[Outline], shape: tuple[int, ...]) -> "Objects":
        """In the order given. They may overlap."""
        frames = np.array([outline.frame for outline in outlines], np.int64)
        labels = np.array([outline.label for outline in outlines], np.int64)
        objects = cls(_stacked(shape), 1, frames, labels)
        objects.outlines = list(outlines)
        return objects

    @classmethod
    def of_labels(cls, labels: Image) -> "Objects":
        """Each plane's own, in order of frame and id. Lazy labels are read piece by piece."""
        if math.prod(labels.shape[-2:]) <= MAX_PLANE_PIXELS:
            return cls._of_planes(labels)
        return cls.of_tiles(labels)

    @classmethod
    def of_tiles(cls, labels: Image, progress: Progress = silent) -> "Objects":
        """The same, with no plane in memory as a whole, and no outline until it is needed."""
        return cls._numbered(_stored_runs(labels, progress), 1)

    @classmethod
    def of_volumes(cls, labels: Image, depth: int, progress: Progress = silent) -> "Objects | None":
        """The same for volumes of `depth` frames; None if each slice has ids of its own."""
        runs = _stored_runs(labels, progress)
        return None if _numbered_by_plane(runs, depth) else cls._numbered(runs, depth)

    @classmethod
    def _numbered(cls, runs: Runs, depth: int) -> "Objects":
        return cls._of_runs((object_ids(runs, depth), runs.start, runs.stop), runs.shape, depth)

    @classmethod
    def _of_planes(cls, labels: Image) -> "Objects":
        shape, outlines, blocks = _stacked(labels.shape), [], []
        step = tile_boxes(labels.pixels)[0][0].stop if labels.frames else 1
        for first in range(0, shape[0], step):
            some = labels.pixels[first : first + step] if labels.frames else labels.pixels
            frames = (("Q", len(some)),) * bool(labels.frames)
            planes = as_labels(replace(labels, pixels=some, frames=frames)).reshape(-1, *shape[1:])
            traced = trace_objects(planes)
            outlines += (
                [replace(one, frame=one.frame + first) for one in traced] if first else traced
            )
            blocks.append(runs_of_block(planes, (first, 0, 0), shape))
        objects = cls._of_runs(np.hstack(blocks), shape, 1)
        objects.outlines = outlines
        return objects

    @classmethod
    def _of_runs(cls, runs: Iterable[Ints], shape: tuple[int, int, int], depth: int) -> "Objects":
        ids, start, stop = runs
        frames = start // (depth * shape[1] * shape[2])
        keys, owner = np.unique(frames << 32 | ids, return_inverse=True)
        objects = cls(shape, depth, keys >> 32, keys & (2**32 - 1))
        objects.runs = Runs(owner, start, stop, len(keys), shape)
        return objects

    @cached_property
    def runs(self) -> Runs:
        """Their pixels within the image."""
        return runs_of_outlines(self.outlines, self.shape)

    @cached_property
    def outlines(self) -> list[Outline]:
        """Their outlines. Those of a very large plane are traced in groups of neighbours."""
        runs = self.runs
        (_, row, column), owner = runs.places(), runs.owner
        low, high = np.full((2, runs.objects), max(runs.shape)), np.zeros((2, runs.objects), int)
        for axis, ends in enumerate([(row, row + 1), (column, column + runs.stop - runs.start)]):
            np.minimum.at(low[axis], owner, ends[0])
            np.maximum.at(high[axis], owner, ends[1])
        alone = np.arange(1, runs.objects + 1) * (high - low > GROUP_SIDE).any(axis=0)
        keys = np.array([self.frames, *low // GROUP_SIDE, alone])
        group = np.unique(keys, axis=1, return_inverse=True)[1].ravel()[owner]
        order = np.argsort(group, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)[: len(order)]
        traced = parallel_map(lambda some: self._traced(runs.take(some)), groups)
        outlines = sorted(chain.from_iterable(traced), key=lambda one: (one.frame, one.label))
        return cut_by_blank_frame(outlines, self.shape)

    def _traced(self, runs: Runs) -> list[Outline]:
        """The outlines of some objects in a plane, traced in a box with a pixel of margin."""
        frame, row, column = runs.places()
        top, left = max(row.min() - 1, 0), max(column.min() - 1, 0)
        bottom = min(row.max() + 2, runs.shape[1])
        right = min((column + runs.stop - runs.start).max() + 1, runs.shape[2])
        check_size((bottom - top, right - left), "An object's box")
        [[labels]] = painted_sheets(Cropper(runs).crop(frame[:1], (top, left, bottom, right)))
        outlines = []
        for outline in trace_labels(labels):
            label = int(self.labels[outline.label - 1])
            moved = replace(outline.moved((top, left)), label=label, frame=int(frame[0]))
            outlines.append(mark_cut(moved, self.shape) if outline.cut else moved)
        return outlines


def _stored_runs(labels: Image, progress: Progress) -> Runs:
    """The runs of labels in raster order, read tile by tile. Their owners are the stored ids."""
    shape, stack = _stacked(labels.shape), labels.pixels[() if labels.frames else None]
    blocks, boxes = [], tile_boxes(stack)
    for index, box in enumerate(boxes):
        progress(index / len(boxes), "Reading the labels")
        ids = _ids(stack[box], labels)
        refuse_photograph(ids[len(ids) // 2])
        blocks.append(runs_of_block(ids, [axis.start for axis in box], shape))
    owner, start, stop = np.hstack(blocks)
    return Runs(owner, start, stop, 0, shape).take(np.argsort(start, kind="stable"))


def _stacked(shape: tuple[int, ...]) -> tuple[int, int, int]:
    return math.prod(shape[:-2]), shape[-2], shape[-1]


def _ids(block: Any, labels: Image) -> Labels:
    return as_ids(replace(labels, pixels=np.asarray(block), frames=(("Q", len(block)),)))


def _numbered_by_plane(runs: Runs, depth: int) -> bool:
    """Whether slices were segmented one by one, so that an id means another object in each."""
    upper = runs.take(runs.places()[0] % depth < depth - 1)
    shared, below = intersection(upper.shifted(runs.shape[1] * runs.shape[2]), runs)
    volume, lengths = shared.places()[0] // depth, shared.stop - shared.start
    continued = np.bincount(volume, lengths * (shared.owner == below))
    return bool((continued < CONTINUED * np.bincount(volume, lengths)).any())
