"""Labels in which one id lies on many separate objects, as in a mask of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MANY = 5
"""From this many pieces on, an id is not one object that others hide in part."""

SMALLEST = 9
"""In pixels. Smaller pieces are crumbs, and do not count towards `MANY`."""

MINOR = 0.1
"""As a share of an id's largest piece. Smaller ones count for a third: they may be fragments."""


def separated(plane: NDArray[np.uint32]) -> NDArray[np.uint32] | None:
    """The plane with an id for each piece of the reused ids, or None if there are none."""
    if _most_tops(plane) < MANY:
        return None
    from skimage.measure import label

    pieces, count = label(plane, return_num=True)
    ids = np.zeros(count + 1, np.uint32)
    ids[pieces] = plane
    new = separate_ids(ids[1:], np.bincount(pieces.ravel())[1:])
    return None if new is None else np.append(np.uint32(0), new)[pieces]


def separate_ids(ids: NDArray[Any], areas: NDArray[Any]) -> NDArray[Any] | None:
    """New ids for a plane's connected pieces, given in raster order; None if no id is reused.

    Where reused ids hold most of the pixels they are classes, and so the rare ones are split too.
    The first piece of an id keeps it, and the others take the lowest that are free.
    """
    used, first, owner = np.unique(ids, return_index=True, return_inverse=True)
    total, largest = np.bincount(owner, areas), np.zeros(len(used), int)
    np.maximum.at(largest, owner, areas)
    thirds = (areas >= SMALLEST) * np.where(areas >= MINOR * largest[owner], 3, 1)
    reused = np.bincount(owner, thirds) >= 3 * MANY
    if not reused.any():
        return None
    renamed = reused[owner] | (total[reused].sum() > total.sum() / 2)
    renamed[first] = False
    new = ids.copy()
    new[renamed] = np.setdiff1d(np.arange(1, len(ids) + 1), used)[: renamed.sum()]
    return new


def _most_tops(plane: NDArray[np.uint32]) -> int:
    """An upper bound on the pieces of any id, which is far quicker to find than they are.

    Each piece has a run of pixels with none of its own above its ends and its middle.
    """
    flat, width = plane.ravel(), plane.shape[1]
    starts: Any = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:])
    starts[::width] = True
    starts = np.flatnonzero(starts)
    ends, ids = np.r_[starts[1:], flat.size] - 1, flat[starts]
    tops = np.flatnonzero(ids)
    for at in ((starts + ends) // 2, starts, ends):
        tops = tops[(at[tops] < width) | (flat[at[tops] - width] != ids[tops])]
    return int(np.unique(ids[tops], return_counts=True)[1].max(initial=0))
