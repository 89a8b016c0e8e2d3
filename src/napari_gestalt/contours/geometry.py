"""The geometry of one closed polygon."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.contours.outline import Outline, Points
from napari_gestalt.errors import InputError

FARTHEST = 1e100
"""Larger coordinates would overflow when they are multiplied."""
MOST_POINTS = 10**7


def outer_ring(outline: Outline | ArrayLike) -> ArrayLike:
    """An `Outline`'s largest ring. Anything else is taken to be a ring already."""
    return outline.points if isinstance(outline, Outline) else outline


def check_finite(points: Points) -> None:
    """Refuse coordinates that no geometry can be done with."""
    if not (np.abs(points) < FARTHEST).all():
        raise InputError(f"An outline has a coordinate that is NaN, infinite or over {FARTHEST}.")


def as_ring(points: Outline | ArrayLike) -> Points:
    """Check a polygon, and drop its repeated vertices, a closing one too."""
    try:
        ring = np.asarray(outer_ring(points), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("An outline must be an (n, 2) array of (row, column).") from error
    if ring.ndim != 2 or ring.shape[1] != 2 or not len(ring):
        raise InputError(f"An outline must be an (n, 2) array of (row, column), not {ring.shape}.")
    check_finite(ring)
    moves = _edges(ring).any(axis=1)
    return np.ascontiguousarray(ring[moves] if moves.any() else ring[:1].copy())


def _edges(points: Points) -> Points:
    return np.concatenate((points[1:], points[:1])) - points


def signed_area(points: ArrayLike) -> float:
    """The area: positive for an outer ring, which runs anticlockwise on the screen.

    Examples
    --------
    >>> signed_area([[0, 0], [2, 0], [2, 3], [0, 3]])
    6.0
    """
    ring = np.asarray(points, np.float64)
    rows, cols = (ring - ring[:1]).T
    return float(rows[:-1] @ cols[1:] - rows[1:] @ cols[:-1]) / 2


def perimeter(points: ArrayLike) -> float:
    """The length, with the edge from the last point to the first."""
    return float(np.hypot(*_edges(np.asarray(points, np.float64)).T).sum())


def orient(points: ArrayLike) -> Points:
    """The same polygon with no repeated vertex, running so that its area is positive."""
    ring = as_ring(points)
    return ring if signed_area(ring) >= 0 else ring[::-1].copy()


def turning_angles(points: ArrayLike) -> NDArray[np.float64]:
    """Signed turn at each distinct node of an oriented polygon, positive where it is convex.

    This is the curvature of Zhu (1999), section 4, times the edge length.

    Examples
    --------
    >>> np.degrees(turning_angles([[0, 0], [1, 0], [1, 1], [0, 1]]))
    array([90., 90., 90., 90.])
    """
    after = _edges(as_ring(points)) @ np.array([1, 1j])
    return np.asarray(np.angle(after * np.roll(after, 1).conj()))


def is_simple(points: ArrayLike) -> bool:
    """Whether a polygon encloses an area and neither crosses nor touches itself."""
    import shapely

    ring = as_ring(points)
    return len(ring) > 2 and bool(shapely.Polygon(ring).is_valid)


def resample(points: Outline | ArrayLike, n: int) -> Points:
    """`n` nodes at equal steps along a closed polygon, in its direction.

    The first is the vertex farthest from the centre, so the nodes depend on the shape alone and
    not on where its list of points starts.

    Examples
    --------
    >>> resample([[0, 0], [2, 0], [2, 2], [0, 2]], 8)[:3]
    array([[0., 0.],
           [1., 0.],
           [2., 0.]])
    """
    return resample_ring(as_ring(points), whole_number(n, "The number of nodes", 3, MOST_POINTS))


@kernel
def resample_ring(points: Points, n: int) -> Points:
    """`resample` for other kernels, with no checks."""
    count = len(points)
    lengths = np.empty(count)
    total = centre_r = centre_c = 0.0
    for i in range(count):
        j = i + 1 if i + 1 < count else 0
        step_r, step_c = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
        lengths[i] = np.sqrt(step_r * step_r + step_c * step_c)
        total += lengths[i]
        centre_r += lengths[i] * (points[i, 0] + step_r / 2)
        centre_c += lengths[i] * (points[i, 1] + step_c / 2)
    i, farthest = 0, 0.0
    for k in range(count):
        off_r, off_c = points[k, 0] - centre_r / total, points[k, 1] - centre_c / total
        if off_r * off_r + off_c * off_c > farthest * (1 + 1e-10):
            i, farthest = k, off_r * off_r + off_c * off_c
    nodes = np.empty((n, 2))
    along = 0.0
    for k in range(n):
        while along > lengths[i]:
            along -= lengths[i]
            i = i + 1 if i + 1 < count else 0
        j = i + 1 if i + 1 < count else 0
        share = along / lengths[i] if lengths[i] > 0 else 0.0
        nodes[k, 0] = points[i, 0] + share * (points[j, 0] - points[i, 0])
        nodes[k, 1] = points[i, 1] + share * (points[j, 1] - points[i, 1])
        along += total / n
    return nodes
