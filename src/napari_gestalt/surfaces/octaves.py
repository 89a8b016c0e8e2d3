"""Objects of very different sizes in one image: detections at neighbouring octaves compete."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.contours.regions import Regions, areas, from_lists, window
from napari_gestalt.evidence.maps import DISTANCE, FOREGROUND
from napari_gestalt.image.zoom import nearest
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.layers import MARGIN
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.selection import select

LARGE = 1.8  # working sizes, at the main zoom, from which a coarser octave may offer an object
TINY = 0.35  # the same, below which a finer one may
HINTED = 0.85  # of that large size, from which the coarsest octave calls for a closer look
NEARLY = 0.7  # of an outsized diameter; the rough objects may be parts of the real ones
SURE = 0.8  # chance of foreground for such an object to be worth a reading of its octave
RIVALS = 0.3  # share of the smaller of two detections that they may have in common
HANDICAP = 0.15  # of a good outline's chance, for objects outside the main octave


def outsized(sizes: Floats, working: float, ratio: float) -> Mask:
    """Which diameters, at a zoom `ratio` times the main one, the main zoom reads badly."""
    return sizes > LARGE * working * ratio if ratio < 1 else sizes < TINY * working * ratio


def maybe_outsized(plane: Plane, zoom: float, working: float, ratio: float) -> Mask:
    """Where objects are `outsized` or nearly so. Nothing else need be weighed at this zoom."""
    return outsized(plane.diameters(zoom), working * (NEARLY if ratio < 1 else 1 / NEARLY), ratio)


def shows_outsized(plane: Plane, zoom: float, working: float, ratio: float, least: int = 1) -> bool:
    """Whether the centres of objects that are `outsized` take up more than `least` pixels."""
    maps = plane.maps(zoom)
    sizes = plane.diameters(zoom)[(maps[FOREGROUND] > SURE) & (maps[DISTANCE] > 0.5)]
    return bool(np.count_nonzero(outsized(sizes, working, ratio)) > least)


def coarser_octaves(plane: Plane, zoom: float, working: float) -> list[float]:
    """The ratios to the main zoom, of a half and a quarter, that show `outsized` objects."""
    ratios = [ratio for ratio in (1 / 2, 1 / 4) if min(plane.shape) * zoom * ratio > working]
    # The coarsest costs little, and also sees what the one between would.
    if len(ratios) == 2 and not shows_outsized(plane, zoom / 4, HINTED * working, 1 / 4):
        return []
    return [ratio for ratio in ratios if shows_outsized(plane, zoom * ratio, working, ratio)]


def compete(octaves: Sequence[Detections], working: float, worth: float) -> list[Detections]:
    """Of the main octave's detections and the others' outsized ones, the best that fit together.

    A detection counts by its area, so that one large object outweighs the crumbs of it.
    """
    main, *others = octaves
    found = [main]
    for other in others:
        sizes = np.sqrt(4 / np.pi * areas(other.surfaces))
        found.append(other.only(np.flatnonzero(outsized(sizes, working, other.zoom / main.zoom))))
    if len(found := [main, *(one for one in found[1:] if len(one.good))]) == 1:
        return found
    regions = sparse.vstack([_on_grid_of(main, one) for one in found], format="csr")
    octave = np.repeat(np.arange(len(found)), [len(one.good) for one in found])
    size, both = areas(regions), (regions @ regions[len(main.good) :].T).tocoo()
    a, b = both.row, both.col + len(main.good)
    clash = (both.data > RIVALS * np.minimum(size[a], size[b])) & (octave[a] < octave[b])
    pairs = np.column_stack([a[clash], b[clash]])
    claims = from_lists(pairs.ravel(), 2 * np.arange(len(pairs) + 1), len(size)).T.tocsr()
    gains = np.concatenate([one.good for one in found]) - worth
    gains = np.where(octave > 0, gains - HANDICAP, gains.clip(1e-3))
    chosen = np.isin(np.arange(len(size)), select(-gains * size, claims))
    return [one.only(np.flatnonzero(chosen[octave == i])) for i, one in enumerate(found)]


def _on_grid_of(main: Detections, other: Detections) -> Regions:
    if other is main:
        return main.surfaces
    shape, own = main.scene.zones.shape, other.scene.zones.shape
    rows, columns = (
        nearest((np.arange(side) + 0.5) * other.zoom / main.zoom - 0.5, count)
        for side, count in zip(shape, own, strict=True)
    )
    found = []
    for start, stop in pairwise(other.surfaces.indptr):
        mask, top, left = window(other.surfaces.indices[start:stop], own[0], own[1], MARGIN)
        ys = np.arange(*np.searchsorted(rows, [top, top + mask.shape[0]]))
        xs = np.arange(*np.searchsorted(columns, [left, left + mask.shape[1]]))
        found.append((ys[:, None] * shape[1] + xs)[mask[rows[ys] - top][:, columns[xs] - left] > 0])
    starts = np.cumsum([0, *map(len, found)])
    return from_lists(np.concatenate(found), starts, shape[0] * shape[1])
