"""Outlines to and from the forms that drawing programs use."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.contours.geometry import as_ring, orient, signed_area
from napari_gestalt.contours.outline import Outline, Points
from napari_gestalt.errors import InputError

ELLIPSE_POINTS = 128
"""Enough to keep an ellipse's area within 0.05 %."""
MOST_CROSSINGS = 10_000
"""Each makes another piece, and no drawing has so many."""


def from_rings(label: int, rings: Iterable[ArrayLike], frame: int = 0) -> Outline | None:
    """The object inside an odd number of the rings, or None where that has no area.

    Rings may run either way, repeat vertices, carry spikes or cross.
    """
    import shapely

    checked = [ring for ring in map(as_ring, rings) if len(ring) > 2]
    if not checked:
        return None
    if len(checked) == 1 and shapely.is_valid(shapely.polygons(checked[0])):
        ring = checked[0]
        return Outline(label, ring if signed_area(ring) > 0 else ring[::-1].copy(), frame=frame)
    parts = sorted(_even_odd(checked), key=lambda part: -shapely.Polygon(part.exterior).area)
    if not parts:
        return None
    outer = [orient(part.exterior.coords) for part in parts]
    holes = [orient(hole.coords)[::-1].copy() for part in parts for hole in part.interiors]
    return Outline(label, outer[0], tuple(holes), tuple(outer[1:]), frame=frame)


def _even_odd(rings: list[Points]) -> list[Any]:
    """Valid shapely polygons that cover what lies inside an odd number of the rings."""
    import shapely

    if not rings:
        return []
    whole = shapely.Polygon(rings[0], rings[1:])
    if whole.is_valid:
        return [whole]
    lines = shapely.boundary(whole)
    if not lines.is_simple:
        _refuse_scribble(rings)
        lines = shapely.union_all(lines)
    faces = shapely.get_parts(shapely.polygonize([lines]))
    points = shapely.STRtree(shapely.point_on_surface(faces))
    within = points.query([shapely.Polygon(ring) for ring in rings], "contains")[1]
    faces = faces[np.bincount(within, minlength=len(faces)) % 2 == 1]
    if not shapely.MultiPolygon(list(faces)).is_valid:  # A side drawn twice parts nothing.
        faces = shapely.get_parts(shapely.union_all(faces))
    return list(faces)


def _refuse_scribble(rings: list[Points]) -> None:
    import shapely

    sides = shapely.linestrings(np.vstack([np.stack([r, np.roll(r, -1, 0)], 1) for r in rings]))
    tree, crossings = shapely.STRtree(sides), 0
    for some in np.array_split(sides, len(sides) // 8 + 1):
        crossings += tree.query(some, "crosses").shape[1] / 2
        if crossings > MOST_CROSSINGS:
            raise InputError(
                f"An outline crosses itself more than {MOST_CROSSINGS:,} times. "
                "Are its points in order?"
            )


def to_polygon(outline: Outline) -> Any:
    """A valid shapely Polygon or MultiPolygon, with rows as x and columns as y."""
    import shapely

    parts = _even_odd([ring for ring in outline.rings if len(ring) > 2])
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def join_rings(outline: Outline) -> Points:
    """All the rings as one path, which is how napari draws a polygon with holes.

    Each bridge between rings is walked there and back, so it encloses nothing.
    """
    first, *others = outline.rings
    if not others:
        return first
    detours = [part for ring in others for part in (first[:1], ring, ring[:1])]
    return np.concatenate([first, *detours, first[:1]])


def shape_rings(vertices: ArrayLike, shape_type: str = "polygon") -> list[Points]:
    """The rings of one napari shape, given its (row, column) vertices. Lines have none.

    This undoes `join_rings`.
    """
    if shape_type not in ("polygon", "rectangle", "ellipse"):
        return []
    path = as_ring(vertices)
    if shape_type == "ellipse":
        if len(path) != 4:
            return []
        angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)[:, None]
        first, second = (path[1] - path[0]) / 2, (path[3] - path[0]) / 2
        return [path.mean(axis=0) + np.cos(angles) * first + np.sin(angles) * second]
    if len(np.unique(path.view(complex))) == len(path):
        return [path]
    rings = []
    visited: dict[tuple[float, float], int] = {}
    for row, col in path.tolist():
        since = visited.setdefault((row, col), len(visited))
        if since < len(visited) - 1:
            loop = [visited.popitem()[0] for _ in range(len(visited) - 1 - since)]
            rings.append(np.array([(row, col), *reversed(loop)]))
    return [ring for ring in (np.array(list(visited)), *rings) if len(ring) > 2]


def on_border(points: Points, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Which points lie on or beyond the border of an image, half a pixel outside its centres."""
    return np.asarray(((points <= -0.5) | (points >= np.subtract(shape[-2:], 0.5))).any(axis=1))


def mark_cut(outline: Outline, shape: tuple[int, ...]) -> Outline:
    """A drawn outline, marked as cut if it reaches the border of an image of this shape."""
    if not on_border(np.concatenate(outline.rings), shape).any():
        return outline
    return replace(outline, cut=True, on_border=on_border(outline.points, shape))
