"""The objects of masks and of reused ids, found in runs of pixels and so across any tiles."""

from itertools import pairwise

import numpy as np

from napari_gestalt.arrays import Ints
from napari_gestalt.contours.reused import separate_ids
from napari_gestalt.contours.volumes import is_mask_or_classes
from napari_gestalt.measuring.runs import Runs, intersection


def object_ids(runs: Runs, depth: int) -> Ints:
    """The id that `as_labels`, or `as_volume_labels` for a `depth` over 1, gives to each run.

    The runs are in raster order, and their owners are the ids as stored.
    """
    ids = runs.owner.copy()
    volumes = np.arange(0, runs.shape[0] + 1, depth) * runs.shape[1] * runs.shape[2]
    for first, last in pairwise(np.unique(np.searchsorted(runs.start, volumes))):
        some = runs.take(slice(first, last))
        piece = _pieces(some, depth)
        sizes = np.bincount(piece, some.stop - some.start).astype(np.int64)
        stored = np.zeros(len(sizes), np.int64)
        stored[piece] = some.owner
        is_mask = len(stored) > 1 and not np.ptp(stored)
        if is_mask_or_classes(stored, sizes) if depth > 1 else is_mask:
            ids[first:last] = piece + 1
        elif depth == 1 and (new := separate_ids(stored, sizes)) is not None:
            ids[first:last] = new[piece]
    return ids


def _pieces(runs: Runs, depth: int) -> Ints:
    """Number the connected pieces of each id in one plane or volume, from 0 in raster order."""
    from scipy.sparse import coo_array, csgraph

    (_, height, width), count = runs.shape, len(runs.owner)
    each, (_, row, column) = runs._replace(owner=np.arange(count), objects=count), runs.places()
    wide = each._replace(start=runs.start - (column > 0), stop=runs.stop + (runs.stop % width > 0))
    links = []
    for dz, dy in ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1))[: 5 if depth > 1 else 2]:
        some = wide.take((row + dy) // height == 0)
        shared, other = intersection(some.shifted((dz * height + dy) * width), each)
        same = (runs.owner[shared.owner] == runs.owner[other]) & (shared.owner != other)
        links.append([shared.owner[same], other[same]])
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)
