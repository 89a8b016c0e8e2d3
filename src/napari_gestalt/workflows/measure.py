"""Sizes and shapes of objects, in physical units."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import kernel
from napari_gestalt.contours import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.workflows.result import Table


def measure(
    outlines: Sequence[Outline],
    spacing: ArrayLike | None = None,
    *,
    affine: ArrayLike | None = None,
) -> Table:
    """A row per outline.

    Area, centroid and axes count the pixel centres inside the outline, as scikit-image does.
    Perimeter, circularity and solidity come from the sub-pixel outline, free of the staircase.

    Parameters
    ----------
    spacing
        A pixel's size, or its height and width.
    affine : (2, 2) or (3, 3) array
        Instead of `spacing`, the map from (row, column) to the world.

    Examples
    --------
    >>> square = np.array([[0, 0], [4, 0], [4, 4], [0, 4]]) - 0.5
    >>> table = measure([Outline(7, square)], spacing=0.5)
    >>> [table[name].item() for name in ("label", "area", "perimeter", "centroid_y")]
    [7, 4.0, 8.0, 0.75]
    """
    import shapely

    linear, shift = _transform(spacing, affine)
    rings = [ring for outline in outlines for ring in outline.rings]
    holes = np.array([len(outline.holes) for outline in outlines], int)
    pieces = np.array([len(outline.pieces) + 1 for outline in outlines], int)
    owner = np.repeat(np.arange(len(outlines)), holes + pieces)
    is_hole = np.arange(len(rings)) >= (np.cumsum(holes + pieces) - holes)[owner]
    points = np.concatenate([np.empty((0, 2)), *rings])
    if not np.abs(points).max(initial=0) < 1e8:
        raise InputError("To be measured, an outline must lie within 1e8 pixels of the origin.")
    sizes = np.array([len(ring) for ring in rings], np.int64)
    origins = np.floor([outline.points[0] for outline in outlines]).reshape(-1, 2)
    sums = np.zeros((len(outlines), 8))
    _integrate(points, sizes, owner, is_hole, origins, linear, sums)

    count, perimeter, enclosed = sums[:, 0], sums[:, 6], sums[:, 7]
    mean = sums[:, 1:3] / np.maximum(count, 1)[:, None]
    second = sums[:, [3, 4, 4, 5]].reshape(-1, 2, 2) / np.maximum(count, 1)[:, None, None]
    spread = linear @ (second - mean[:, :, None] * mean[:, None]) @ linear.T
    minor, major = 4 * np.sqrt(np.maximum(np.linalg.eigvalsh(spread), 0)).T
    centroid = (origins + mean) @ linear.T + shift
    pixel = abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0])
    lines = shapely.linestrings(points, indices=np.repeat(owner, sizes)) if rings else []
    hull = shapely.area(shapely.convex_hull(lines))
    frames = np.array([outline.frame for outline in outlines], int)
    return ({"frame": frames} if frames.any() else {}) | {
        "label": np.array([outline.label for outline in outlines], np.int64),
        "area": count * pixel,
        "perimeter": perimeter,
        "diameter": 2 * np.sqrt(np.maximum(count, 0) * pixel / np.pi),
        "major_axis": major,
        "minor_axis": minor,
        "circularity": 4 * np.pi * enclosed * pixel / np.maximum(perimeter**2, 1e-300),
        "solidity": enclosed / np.maximum(hull, 1e-300),
        "centroid_y": centroid[:, 0],
        "centroid_x": centroid[:, 1],
        "holes": holes,
        "pieces": pieces,
        "cut": np.array([outline.cut for outline in outlines], bool),
    }


def _transform(spacing: ArrayLike | None, affine: ArrayLike | None) -> tuple[Points, Points]:
    if affine is None:
        sides = np.ravel(1.0 if spacing is None else spacing).astype(float)
        if len(sides) not in (1, 2) or not (np.isfinite(sides) & (sides > 0)).all():
            raise InputError(f"The spacing must be one or two positive numbers, not {spacing!r}.")
        return np.eye(2) * sides, np.zeros(2)
    matrix = np.array(affine, float)
    if spacing is not None or matrix.shape not in ((2, 2), (3, 3)):
        raise InputError("Give either a spacing, or an affine of shape (2, 2) or (3, 3).")
    return matrix[:2, :2].copy(), matrix[:2, 2] if len(matrix) == 3 else np.zeros(2)


@kernel
def _integrate(
    points: Points,
    sizes: NDArray[np.int64],
    owner: NDArray[np.int64],
    is_hole: NDArray[np.bool_],
    origins: Points,
    linear: Points,
    sums: NDArray[np.float64],
) -> None:
    """Add up 1, r, c, rr, rc and cc over each object's pixels, its length, and its exact area.

    Where an edge crosses a row, it adds or takes away the run of pixels to its left.
    """
    start = 0
    for ring in range(len(sizes)):
        top, left = origins[owner[ring], 0], origins[owner[ring], 1]
        count = rows = cols = rows2 = mixed = cols2 = length = area = 0.0
        for i in range(start, start + sizes[ring]):
            j = i + 1 if i + 1 < start + sizes[ring] else start
            r0, c0 = points[i, 0] - top, points[i, 1] - left
            r1, c1 = points[j, 0] - top, points[j, 1] - left
            down = linear[0, 0] * (r1 - r0) + linear[0, 1] * (c1 - c0)
            across = linear[1, 0] * (r1 - r0) + linear[1, 1] * (c1 - c0)
            length += np.sqrt(down * down + across * across)
            area += (r0 * c1 - r1 * c0) / 2
            sign = 1.0 if r1 < r0 else -1.0
            for row in range(int(np.ceil(min(r0, r1))), int(np.ceil(max(r0, r1)))):
                run = np.ceil(c0 + (c1 - c0) * (row - r0) / (r1 - r0))
                count += sign * run
                rows += sign * run * row
                cols += sign * run * (run - 1) / 2
                rows2 += sign * run * row * row
                mixed += sign * row * run * (run - 1) / 2
                cols2 += sign * run * (run - 1) * (2 * run - 1) / 6
        start += sizes[ring]
        sign = -1.0 if (area < 0) != is_hole[ring] else 1.0
        for k, value in enumerate((count, rows, cols, rows2, mixed, cols2, sign * length, area)):
            sums[owner[ring], k] += sign * value
