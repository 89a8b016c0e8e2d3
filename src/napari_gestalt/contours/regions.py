"""Sets of pixels that may overlap: true objects, superpixels and candidates alike."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import fast_kernel, kernel
from napari_gestalt.contours.outline import Points
from napari_gestalt.contours.trace import trace_ring

ONE = np.uintp(1)  # Unsigned indices need no check for wrapping.

Patch = tuple[Mask, tuple[slice, ...]]
"""A mask, and where it lies in its image."""

Regions: TypeAlias = sparse.csr_array
"""One row per region, and one column per pixel in raster order."""


def regions_of(planes: NDArray[Any]) -> tuple[Regions, NDArray[Any]]:
    """The objects of a label image, or of a stack of overlapping ones, and their ids."""
    size = planes.shape[-2] * planes.shape[-1]
    parts, ids = [Regions((0, size), dtype=np.float32)], [np.zeros(0, planes.dtype)]
    for plane in planes.reshape(-1, size):
        pixels = np.flatnonzero(plane != 0)
        values = plane[pixels]
        # NumPy sorts numbers of 16 bits in linear time.
        narrow = (
            values.dtype.kind in "iu"
            and 0 <= values.min(initial=0) <= values.max(initial=0) < 2**16
        )
        order = np.argsort(values.astype(np.uint16) if narrow else values, kind="stable")
        pixels, values = pixels[order], values[order]
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
        parts.append(from_lists(pixels, np.append(starts, len(pixels)), size))
        ids.append(values[starts])
    return sparse.vstack(parts, format="csr"), np.concatenate(ids)


def figure_of(planes: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels of any object in a (K, H, W) stack of labels."""
    return np.asarray(planes.any(axis=0))


def from_lists(members: NDArray[Any], starts: NDArray[Any], width: int) -> Regions:
    """The sets `members[starts[i]:starts[i + 1]]`."""
    ones = np.ones(len(members), np.float32)
    index = np.int32 if len(members) < 2**31 else np.int64
    return Regions((ones, members.astype(index), starts.astype(index)), (len(starts) - 1, width))


def areas(regions: Regions) -> NDArray[np.int64]:
    """The number of pixels in each region."""
    return np.diff(regions.indptr).astype(np.int64)


def typical_diameter(sizes: NDArray[np.int64]) -> float:
    """The diameter of a disc of the median area, with objects weighed by their diameter.

    The weights keep specks from deciding it.
    """
    if not len(sizes):
        return np.nan
    diameters = np.sqrt(4 / np.pi * sizes)
    return float(np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf"))


def some_pixels(regions: Regions, width: int) -> NDArray[np.float32]:
    """The rows and the columns of one pixel of each region."""
    pixels = regions.indices[regions.indptr[:-1] + areas(regions) // 2]
    return np.array(np.divmod(pixels, width), np.float32)


def best_overlap(regions: Regions, others: Regions) -> NDArray[np.float64]:
    """Each region's largest intersection over union with one of `others`."""
    both = (regions @ others.T).tocoo()
    best = np.zeros(regions.shape[0])
    union = areas(regions)[both.row] + areas(others)[both.col] - both.data
    np.maximum.at(best, both.row, both.data / union)
    return best


@kernel
def window(
    pixels: NDArray[np.int32], height: int, width: int, margin: int | np.int64
) -> tuple[NDArray[np.uint8], int, int]:
    """A region's mask, in its box grown by `margin` within the image, and the box's corner."""
    top, bottom, left, right, grow = height, 0, width, 0, int(margin)
    for pixel in pixels:
        y = pixel // np.int32(width)
        x = pixel - y * width
        top, bottom, left, right = min(top, y), max(bottom, y), min(left, x), max(right, x)
    top, left = max(top - grow, 0), max(left - grow, 0)
    bottom, right = min(bottom + grow + 1, height), min(right + grow + 1, width)
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for pixel in pixels:
        y = pixel // np.int32(width)
        mask[y - top, pixel - y * width - left] = 1
    return mask, int(top), int(left)


@fast_kernel
def depth_inside(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Chamfer distance from each pixel of a mask to the nearest pixel outside it."""
    height, width = mask.shape
    far = np.float32(min(height, width))
    depth = np.empty((height + 2, width + 2), np.float32)
    side, corner = np.float32(1), np.float32(1.4)
    for y in range(height + 2):
        for x in range(width + 2):
            depth[y, x] = far
    for y in range(height):
        for x in range(width):
            depth[y + 1, x + 1] = far if mask[y, x] else np.float32(0)
    for way in (1, -1):
        for step in range(height):
            y = step + 1 if way > 0 else height - step
            row, before, last = depth[y], depth[y - way], far
            for along in range(width):
                at = np.uintp(along + 1 if way > 0 else width - along)
                if row[at]:
                    slanted = min(before[at - ONE], before[at + ONE]) + corner
                    row[at] = last = min(row[at], before[at] + side, slanted, last + side)
                else:
                    last = np.float32(0)
    return depth[1:-1, 1:-1]


@kernel
def holes(mask: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The pixels that a mask cuts off from the edge of its window."""
    height, width = mask.shape
    ground = np.empty((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            ground[y, x] = not mask[y, x]
    runs = _connected_runs(ground)
    for i in range(len(runs)):
        y, start, stop, piece = runs[i, 0], runs[i, 1], runs[i, 2], runs[i, 3]
        if y == 0 or y == height - 1 or start == 0 or stop == width:
            runs[piece, 4] = 0
    for i in range(len(runs)):
        for x in range(runs[i, 1], runs[i, 1] if runs[runs[i, 3], 4] else runs[i, 2]):
            ground[runs[i, 0], x] = False
    return ground


@kernel
def largest_piece(mask: Mask) -> Mask:
    """The largest part of a mask whose pixels are joined by their sides."""
    runs, best, out = _connected_runs(mask), 0, np.zeros(mask.shape, np.bool_)
    for i in range(len(runs)):
        best = i if runs[i, 4] > runs[best, 4] else best
    for i in range(len(runs)):
        for x in range(runs[i, 1], runs[i, 2] if runs[i, 3] == best else 0):
            out[runs[i, 0], x] = True
    return out


@kernel
def _connected_runs(mask: Mask) -> NDArray[np.int32]:
    """A mask's runs: row, start, stop, the first run of its piece and, for that one, its area."""
    height, width = mask.shape
    runs, count, above = np.empty((height * (width // 2 + 1), 5), np.int32), 0, 0
    parents = np.empty(len(runs), np.int32)
    for y in range(height):
        first, x = count, 0
        while x < width:
            while x < width and not mask[y, np.uintp(x)]:
                x += 1
            start = x
            while x < width and mask[y, np.uintp(x)]:
                x += 1
            if x > start:
                runs[count, 0], runs[count, 1], runs[count, 2], parents[count] = y, start, x, count
                while above < first and runs[above, 2] <= start:
                    above += 1
                other = above
                while other < first and runs[other, 1] < x:
                    one, own = root(parents, other), root(parents, count)
                    parents[max(one, own)], other = min(one, own), other + 1
                count += 1
        above = first
    for i in range(count):
        runs[i, 3], runs[i, 4] = root(parents, i), 0
        runs[runs[i, 3], 4] += runs[i, 2] - runs[i, 1]
    return runs[:count]


@kernel
def root(parents: NDArray[np.int32], item: Any) -> int:
    """The head of an item's group in a union-find forest."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return int(item)


def relabel(labels: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Labels numbered 1, 2, ... in the order of their ids, and those ids."""
    figure = labels > 0
    ids, ranks = np.unique(labels[figure], return_inverse=True)
    numbered = np.zeros(labels.shape, np.int32)
    numbered[figure] = ranks + 1
    return numbered, ids


def pack(patches: Sequence[Patch], shape: tuple[int, ...]) -> NDArray[np.uint32]:
    """Put masks that may overlap into as few label planes as they readily fit."""
    planes = [np.zeros(shape, np.uint32)]
    for label, (mask, box) in enumerate(patches, 1):
        free = next((plane for plane in planes if not plane[box][mask].any()), None)
        if free is None:
            planes.append(free := np.zeros(shape, np.uint32))
        free[box][mask] = label
    return np.stack(planes)


@kernel
def main_ring(mask: NDArray[np.uint8]) -> Points:
    """The longest of the rings met from the top down, since a mask may have stray pixels."""
    best, bottom = np.zeros((0, 2)), -1.0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1] if y > bottom else 0):
            if mask[y, x] and not (y and mask[y - 1, x]):
                ring = trace_ring(mask, y, x)
                for i in range(len(ring)):
                    bottom = max(bottom, ring[i, 0])
                if len(ring) > len(best):
                    best = ring
                break
    return best
