"""Labels of a volume, in which one id is one object through all its slices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from napari_gestalt.arrays import Ints, Labels, Reals
from napari_gestalt.contours.geometry import signed_area
from napari_gestalt.contours.labels import as_ids, refuse_photograph
from napari_gestalt.contours.outline import Outline
from napari_gestalt.contours.reused import MANY, MINOR
from napari_gestalt.image import Image

CONTINUED = 0.5
"""The share of the pixels with an object right below them at which a volume keeps its id."""

ABRUPT = 0.7
"""Of the most that is labelled in a slice. With so much beside an empty one, labelling ended."""


def as_volume_labels(volume: Image | ArrayLike) -> Labels:
    """Check (Z, H, W) labels, and number the connected pieces of a mask, or of a mask of classes.

    Examples
    --------
    >>> as_volume_labels([[[9, 0, 9]], [[9, 0, 0]]])[:, 0]
    array([[1, 0, 2],
           [1, 0, 0]], dtype=uint32)
    """
    from skimage.measure import label

    labels = as_ids(volume)
    refuse_photograph(labels[len(labels) // 2])
    pieces, count = label(labels, return_num=True)
    inside = np.flatnonzero(labels)
    ids, sizes = np.zeros(count + 1, np.uint32), np.bincount(pieces.take(inside), minlength=1)
    ids[pieces.take(inside)] = labels.take(inside)
    return pieces.astype(np.uint32) if is_mask_or_classes(ids[1:], sizes[1:]) else labels


def is_mask_or_classes(ids: NDArray[Any], sizes: NDArray[Any]) -> bool:
    """Whether a volume's connected pieces, which have these ids and sizes, are its objects."""
    used = len(np.unique(ids))
    large = np.count_nonzero(sizes > MINOR * sizes.max(initial=0))
    return used == 1 < len(ids) or bool(large >= MANY * used > 0)


def largest_sections(outlines: list[Outline]) -> list[Outline]:
    """Of the outlines in a volume's slices, each object's largest."""
    by_area = sorted(outlines, key=lambda outline: abs(signed_area(outline.points)))
    return list({outline.label: outline for outline in by_area}.values())


def runs_through_slices(labels: Labels) -> bool:
    """Whether an id means one object in all the slices, and not another in each."""
    both = (labels[1:] > 0) & (labels[:-1] > 0)
    return bool(np.count_nonzero(both & (labels[1:] == labels[:-1])) >= CONTINUED * both.sum())


def labels_only_some_slices(labels: Labels) -> bool:
    """Whether the objects stop short at slices that nobody has labelled."""
    areas = np.count_nonzero(labels, axis=(1, 2))
    ends = areas[(areas > 0) & ndimage.binary_dilation(areas == 0)]
    isolated = not (areas[1:] * areas[:-1]).any()
    return bool(len(ends)) and (isolated or bool(np.median(ends) > ABRUPT * areas.max()))


def extents(labels: NDArray[Any]) -> tuple[Reals, Ints, NDArray[Any]]:
    """Each object's length along each axis as an ellipse or ellipsoid, its size, and its id."""
    places = np.nonzero(labels)
    ids, owner, sizes = np.unique(labels[places], return_inverse=True, return_counts=True)
    means, squares = ([np.bincount(owner, at**power) / sizes for at in places] for power in (1, 2))
    variances = np.array(squares) - np.square(means) + 1 / 12
    return 2 * np.sqrt((labels.ndim + 2) * variances), sizes, ids


def typical_extents(labels: Labels) -> tuple[float, float]:
    """The depth in slices and the diameter in pixels of a typical object, or NaN without any.

    Larger objects count for more.
    """
    (depth, height, width), sizes, _ = extents(labels)
    if not len(sizes):
        return np.nan, np.nan
    typical = np.quantile(
        [depth, np.sqrt(height * width)], 0.5, axis=1, weights=sizes**0.5, method="inverted_cdf"
    )
    return float(typical[0]), float(typical[1])
