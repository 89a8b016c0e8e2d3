"""A set of objects to measure, whether it came as outlines, planes of labels or volumes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from napari_gestalt.arrays import Ints, Labels
from napari_gestalt.contours import Outline, as_labels, mark_cut, trace_labels
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.volumes import CONTINUED
from napari_gestalt.image import Image
from napari_gestalt.image.limits import MAX_PLANE_PIXELS, check_size
from napari_gestalt.measuring.runs import Runs, intersection, runs_of_block, runs_of_outlines, spans
from napari_gestalt.measuring.tiles import tile_boxes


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
        return cls._of_tiles(labels, 1)

    @classmethod
    def of_volumes(cls, labels: Image, depth: int) -> "Objects | None":
        """The same for volumes of `depth` frames; None if each slice has ids of its own."""
        found = cls._of_tiles(labels, depth)
        return None if _numbered_by_plane(found.runs, depth) else found

    @classmethod
    def _of_tiles(cls, labels: Image, depth: int) -> "Objects":
        shape, stack = _stacked(labels.shape), labels.pixels[() if labels.frames else None]
        blocks = [
            runs_of_block(_ids(stack[box], labels), [axis.start for axis in box], shape)
            for box in tile_boxes(stack)
        ]
        found = cls._of_runs(np.hstack(blocks), shape, depth)
        return found._pieces() if len(np.unique(found.labels)) == 1 else found

    @classmethod
    def _of_planes(cls, labels: Image) -> "Objects":
        shape, outlines, blocks = _stacked(labels.shape), [], []
        step = tile_boxes(labels.pixels)[0][0].stop if labels.frames else 1
        for first in range(0, shape[0], step):
            some = labels.pixels[first : first + step] if labels.frames else labels.pixels
            frames = (("Q", len(some)),) * bool(labels.frames)
            planes = as_labels(replace(labels, pixels=some, frames=frames)).reshape(-1, *shape[1:])
            traced = trace_labels(planes)
            outlines += (
                [replace(one, frame=one.frame + first) for one in traced] if first else traced
            )
            blocks.append(runs_of_block(planes, (first, 0, 0), shape))
        objects = cls._of_runs(np.hstack(blocks), shape, 1)
        objects.outlines = outlines
        return objects

    @classmethod
    def _of_runs(cls, runs: Ints, shape: tuple[int, int, int], depth: int) -> "Objects":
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
        """Their outlines. Those of a very large plane are traced one by one."""
        runs = self.runs.take(np.argsort(self.runs.owner, kind="stable"))
        firsts = np.searchsorted(runs.owner, np.arange(runs.objects + 1))
        return [
            self._traced(index, runs.take(slice(*ends)))
            for index, ends in enumerate(pairwise(firsts))
        ]

    def _traced(self, index: int, runs: Runs) -> Outline:
        mask, (_, *corner) = window_of(runs)
        [outline] = trace_labels(mask[0])
        label, frame = int(self.labels[index]), int(self.frames[index])
        moved = replace(outline.moved(corner), label=label, frame=frame, on_border=None)
        return mark_cut(moved, self.shape) if outline.cut else moved

    def _pieces(self) -> "Objects":
        """The connected pieces of a mask, numbered. A lone piece keeps the mask's value."""
        from scipy.sparse import coo_array, csgraph

        runs, (_, height, width) = self.runs, self.shape
        each = runs._replace(owner=np.arange(len(runs.owner)), objects=len(runs.owner))
        frame, row, column = runs.places()
        wide = each._replace(
            start=runs.start - (column > 0), stop=runs.stop + (runs.stop % width > 0)
        )
        links = []
        for dz, dy in ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1)):
            some = wide.take((frame % self.depth + dz < self.depth) & ((row + dy) // height == 0))
            shared, other = intersection(_shifted(some, (dz * height + dy) * width), each)
            links.append([shared.owner, other])
        ends = np.hstack(links)
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (each.objects,) * 2)
        count, piece = csgraph.connected_components(graph, directed=False)
        if count <= len(self.labels):
            return self
        return self._of_runs(np.array([piece + 1, runs.start, runs.stop]), self.shape, self.depth)


def window_of(runs: Runs) -> tuple[Labels, Ints]:
    """Runs as a mask, with a pixel of margin where their planes go on, and its corner."""
    places, lengths = np.array(runs.places()), runs.stop - runs.start
    low = np.maximum(places.min(axis=1) - (0, 1, 1), 0)
    high = places[0].max() + 1, places[1].max() + 2, (places[2] + lengths).max() + 1
    shape = tuple(np.minimum(high, runs.shape) - low)
    check_size(shape, "An object's box")
    mask = np.zeros(shape, np.uint32)
    mask.flat[spans(np.ravel_multi_index(tuple(places - low[:, None]), shape), lengths)[1]] = 1
    return mask, low


def _stacked(shape: tuple[int, ...]) -> tuple[int, int, int]:
    return math.prod(shape[:-2]), shape[-2], shape[-1]


def _ids(block: Any, labels: Image) -> Labels:
    return as_ids(replace(labels, pixels=np.asarray(block), frames=(("Q", len(block)),)))


def _shifted(runs: Runs, by: int) -> Runs:
    return runs._replace(start=runs.start + by, stop=runs.stop + by)


def _numbered_by_plane(runs: Runs, depth: int) -> bool:
    """Whether slices were segmented one by one, so that an id means another object in each."""
    upper = runs.take(runs.places()[0] % depth < depth - 1)
    shared, below = intersection(_shifted(upper, runs.shape[1] * runs.shape[2]), runs)
    lengths = shared.stop - shared.start
    return bool(lengths[shared.owner == below].sum() < CONTINUED * lengths.sum())
