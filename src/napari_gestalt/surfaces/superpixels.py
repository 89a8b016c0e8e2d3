"""Cutting the figure into superpixels, each of which lies in one object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import depth_inside, root
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND
from napari_gestalt.image.filters import blur
from napari_gestalt.surfaces.sizes import Elongation

FAINTEST = 0.3  # peak chance of figure that still makes a superpixel
SHALLOW = 0.015  # a valley less deep than this, in units of core, divides nothing
LOWEST = 0.12  # a basin whose core stays below this is only its neighbour's fringe
SMALLEST = 12  # pixels; a smaller basin joins its neighbour
UNSEEN = 0.2  # chance of a boundary below which two superpixels are likely one object

Superpixels = tuple[Numbered, Floats]
"""Superpixels numbered from 1, and each pixel's chance of figure if its own is an object."""

Contacts = tuple[Numbered, Numbered, Floats]
"""For each pair of neighbours with two labels: the lower label, the higher, and a value there."""


class Adjacency(NamedTuple):
    """Touching superpixels, counted from 0, with the length and mean height of their border."""

    pairs: NDArray[np.int64]
    lengths: NDArray[np.int64]
    heights: NDArray[np.float64]


def superpixels_of(maps: Floats, clumps: Numbered | None = None) -> Superpixels:
    """Cut the figure that some maps show.

    With `clumps`, the superpixels cover exactly those and never join two of them.
    """
    height = blur(maps[DISTANCE] - 0.5 * maps[BOUNDARY] * maps[FOREGROUND])
    zones = (maps[FOREGROUND] > FAINTEST / 2).astype(np.int32) if clumps is None else clumps
    basins, peaks = _basins(height, zones)
    return merged_basins(basins, peaks, _touching(basins, zones, height), maps[FOREGROUND], clumps)


def merged_basins(
    basins: Numbered, peaks: Floats, contacts: Contacts, figure: Floats, clumps: Numbered | None
) -> Superpixels:
    """`superpixels_of`, from the basins of a plane or a volume and the heights where they meet."""
    first, second, passes = contacts
    order = np.argsort(-passes, kind="stable")
    sizes = np.bincount(basins[basins > 0], minlength=len(peaks))
    merged = _merge_shallow(first[order], second[order], passes[order], peaks, sizes)
    if clumps is not None:  # Only its side of even odds is forced: the energy learned soft edges.
        figure = np.where(clumps > 0, figure.clip(0.55, 1), figure.clip(0, 0.45))
    rows = -1, basins.shape[-1]
    superpixels, chance = _trim(basins.reshape(rows), merged, figure.reshape(rows))
    return superpixels.reshape(basins.shape), chance.reshape(basins.shape)


def adjacency(superpixels: Numbered, zones: Numbered, values: Floats) -> Adjacency:
    """Which superpixels of one zone touch, with the mean of `values` along each border."""
    return adjacency_of(_touching(superpixels, zones, values))


def adjacency_of(contacts: Contacts) -> Adjacency:
    """The borders that some contacts make up."""
    first, second, heights = contacts
    count = int(second.max(initial=0)) + 1
    keys, which = np.unique(first.astype(np.int64) * count + second, return_inverse=True)
    lengths = np.bincount(which)
    pairs = np.column_stack(np.divmod(keys, count)) - 1
    return Adjacency(pairs, lengths, np.bincount(which, heights) / lengths)


def rough_objects(maps: Floats) -> Numbered:
    """The superpixels, joined across unseen borders."""
    superpixels = superpixels_of(maps)[0]
    return _joined(maps, superpixels).take(superpixels)


def _joined(maps: Floats, superpixels: Numbered) -> Numbered:
    """The rough object of each superpixel."""
    borders = adjacency(superpixels, np.minimum(superpixels, 1), maps[BOUNDARY])
    count, pairs = superpixels.max() + 1, borders.pairs[borders.heights < UNSEEN] + 1
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def rough_diameters(maps: Floats, superpixels: Numbered, strand: Elongation | None) -> Floats:
    """The diameter of each pixel's rough object, or 0.

    Long objects are cut where they cross, so their width tells their size.
    """
    objects = _joined(maps, superpixels)
    areas = np.bincount(superpixels[superpixels > 0], minlength=1)
    diameters = np.sqrt(4 / np.pi * np.bincount(objects, areas))[objects].astype(np.float32)
    if strand is not None:
        depth = depth_inside(((superpixels > 0) & (maps[BOUNDARY] < 0.8)).view(np.uint8))
        deepest = np.ones(len(areas), np.float32)
        np.maximum.at(deepest, objects[superpixels].ravel(), depth.ravel())
        diameters = np.maximum(diameters, (deepest[objects] - 0.5) / np.float32(strand.half_width))
    diameters[0] = 0
    return np.asarray(diameters.take(superpixels))


@kernel
def _basins(height: Floats, zones: Numbered) -> tuple[Numbered, Floats]:
    """Label each pixel by the peak that its steepest way up reaches."""
    rows, columns = height.shape
    above, basins = np.empty(rows * columns, np.int32), np.zeros((rows, columns), np.int32)
    peaks, count = np.zeros(rows * columns + 1, np.float32), 0
    for y in range(rows):
        for x in range(columns):
            zone, level = zones[y, x], height[y, x]
            if not zone:
                continue
            here, best, steepest = y * columns + x, y * columns + x, np.float32(0)
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    # A step off the plane stays on its edge, where it is never the steepest.
                    r, c = min(max(y + dy, 0), rows - 1), min(max(x + dx, 0), columns - 1)
                    rise = (height[r, c] - level) * np.float32(0.707 if dy and dx else 1)
                    steeper = (rise > steepest) & (zones[r, c] == zone)
                    best = r * columns + c if steeper else best
                    steepest = rise if steeper else steepest
            above[here] = best
            if best == here:
                count += 1
                basins[y, x], peaks[count] = count, level
    flat = basins.ravel()
    for y in range(rows):
        for x in range(columns):
            if zones[y, x]:
                start = end = np.uint32(y * columns + x)
                while not flat[end]:
                    end = np.uint32(above[end])
                while start != end:
                    flat[start], start = flat[end], np.uint32(above[start])
    return basins, peaks[: count + 1]


@kernel
def _touching(labels: Numbered, zones: Numbered, values: Floats) -> Contacts:
    """For each pair of neighbouring pixels in one zone but two labels: both, and their value."""
    rows, columns = labels.shape
    # Only the pages that are written take memory.
    first, second = np.empty(4 * labels.size, np.int32), np.empty(4 * labels.size, np.int32)
    heights, count = np.empty(4 * labels.size, np.float32), 0
    for y in range(rows):
        for x in range(columns):
            a = labels[y, x]
            if not a:
                continue
            for step in range(5, 9):
                r, c = min(y + step // 3 - 1, rows - 1), min(max(x + step % 3 - 1, 0), columns - 1)
                b = labels[r, c]
                if b != a and b and zones[r, c] == zones[y, x] and 3 * (r - y) + c - x == step - 4:
                    first[count], second[count] = min(a, b), max(a, b)
                    heights[count], count = min(values[y, x], values[r, c]), count + 1
    return first[:count], second[:count], heights[:count]


@kernel
def _merge_shallow(
    first: Numbered, second: Numbered, passes: Floats, peaks: Floats, sizes: NDArray[np.int64]
) -> Numbered:
    """Join basins over their highest passes where one of them is too shallow or too small."""
    parents = np.empty(len(peaks), np.int32)
    for i in range(len(peaks)):
        parents[i] = i
    for i in range(len(passes)):
        high, low = root(parents, np.int64(first[i])), root(parents, np.int64(second[i]))
        if peaks[high] < peaks[low]:
            high, low = low, high
        slight = peaks[low] - passes[i] < SHALLOW or peaks[low] < LOWEST or sizes[low] < SMALLEST
        if high != low and slight:
            parents[low] = high
            sizes[high] += sizes[low]
    for i in range(len(peaks)):
        parents[i] = root(parents, i)
    return parents


@kernel
def _trim(basins: Numbered, merged: Numbered, figure: Floats) -> Superpixels:
    """Keep of each superpixel the pixels with over half its best chance of figure."""
    best, numbers, count = np.zeros(len(merged), np.float32), np.zeros(len(merged), np.int32), 0
    superpixels, chance = np.zeros(basins.shape, np.int32), np.empty(basins.shape, np.float32)
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            chance[y, x] = figure[y, x]
            if basins[y, x]:
                superpixel = merged[basins[y, x]]
                best[superpixel] = max(best[superpixel], figure[y, x])
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            superpixel = merged[basins[y, x]] if basins[y, x] else 0
            if superpixel and best[superpixel] > FAINTEST:
                chance[y, x] /= best[superpixel]
                if chance[y, x] > 0.5:
                    if not numbers[superpixel]:
                        count += 1
                        numbers[superpixel] = count
                    superpixels[y, x] = numbers[superpixel]
    return superpixels, chance
