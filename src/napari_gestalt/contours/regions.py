"""Sets of pixels that may overlap: true objects, superpixels and candidates alike."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import kernel
from napari_gestalt.contours.outline import Points
from napari_gestalt.contours.trace import trace_ring

Patch = tuple[Mask, tuple[slice, ...]]
"""A mask, and where it lies in its image."""

Regions: TypeAlias = sparse.csr_array
"""One row per region, and one column per pixel in raster order."""


def regions_of(planes: NDArray[Any]) -> tuple[Regions, NDArray[Any]]:
    """The objects of a label image, or of a stack of overlapping ones, and their ids."""
    size = planes.shape[-2] * planes.shape[-1]
    parts, ids = [Regions((0, size), dtype=np.float32)], [np.zeros(0, planes.dtype)]
    for plane in planes.reshape(-1, size):
        pixels = np.flatnonzero(plane)
        pixels = pixels[np.argsort(plane[pixels], kind="stable")]
        values = plane[pixels]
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


@kernel
def depth_inside(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Chamfer distance from each pixel of a mask to the nearest pixel outside it."""
    height, width = mask.shape
    far = np.float32(min(height, width))
    depth = np.full((height + 2, width + 2), far, np.float32)
    side, corner = np.float32(1), np.float32(1.4)
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            straight = min(depth[y - 1, x], depth[y, x - 1]) + side
            slanted = min(depth[y - 1, x - 1], depth[y - 1, x + 1]) + corner
            depth[y, x] = min(straight, slanted, far) if mask[y - 1, x - 1] else np.float32(0)
    for y in range(height, 0, -1):
        for x in range(width, 0, -1):
            straight = min(depth[y + 1, x], depth[y, x + 1]) + side
            slanted = min(depth[y + 1, x - 1], depth[y + 1, x + 1]) + corner
            depth[y, x] = min(straight, slanted, depth[y, x])
    return depth[1:-1, 1:-1]


@kernel
def holes(mask: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The pixels that a mask cuts off from the edge of its window."""
    height, width = mask.shape
    inside, stack = np.empty((height, width), np.bool_), []
    for y in range(height):
        for x in range(width):
            inside[y, x] = not mask[y, x]
            if inside[y, x] and (y == 0 or x == 0 or y == height - 1 or x == width - 1):
                inside[y, x] = False
                stack.append((y, x))
    while stack:
        y, x = stack.pop()
        for r, c in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= r < height and 0 <= c < width and inside[r, c]:
                inside[r, c] = False
                stack.append((r, c))
    return inside


def relabel(labels: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Numbered numbered 1, 2, ... in the order of their ids, and those ids."""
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


@kernel
def largest_piece(mask: Mask) -> Mask:
    """The largest part of a mask whose pixels are joined by their sides."""
    height, width = mask.shape
    pieces, best, most, count = np.zeros((height, width), np.int32), -1, 0, 0
    for y in range(height):
        for x in range(width):
            if mask[y, x] and not pieces[y, x]:
                count, size, stack = count + 1, 0, [(y, x)]
                pieces[y, x] = count
                while stack:
                    (row, column), size = stack.pop(), size + 1
                    for r, c in (
                        (row - 1, column),
                        (row + 1, column),
                        (row, column - 1),
                        (row, column + 1),
                    ):
                        if 0 <= r < height and 0 <= c < width and mask[r, c] and not pieces[r, c]:
                            pieces[r, c] = count
                            stack.append((r, c))
                if size > most:
                    best, most = count, size
    return pieces == best
