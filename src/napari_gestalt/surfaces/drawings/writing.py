"""Captions and labels, whose many corners and line ends would line up by chance."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from napari_gestalt.contours.curves import angle, area, to_points, unit
from napari_gestalt.surfaces.drawings.borders import Border

STROKES = 20
"""A letter is at most this many widths of its own stroke across."""
CURLED = 2.6
"""Its outline is this many times as long as it is across, which a straight line's is not."""
SOLID = 0.8
"""Its ink fills less than this share of its convex hull, which a cone's or a dot's does not."""
PITCH, IN_LINE = (0.3, 1.0), 2.4
"""Within a word it has a mark on each side, so many of its sizes away and radians apart."""
REACH, LETTERS = 8.0, 2
"""A mark is writing if this many such letters lie within so many of their sizes."""
ASIDE = 0.7
"""It also lies within so many sizes of the line through one of their words."""
LARGEST = 2.5
"""Marks that differ in size by more than this factor are not of one word."""


def find_writing(borders: list[Border]) -> set[int]:
    """The regions that are small marks in or beside words."""
    marks = [border for border in borders if area(border.ring) > 0]
    if len(marks) < LETTERS + 2:
        return set()
    rings = [mark.ring for mark in marks]
    centres = np.array([ring.mean() for ring in rings])
    size = np.array([abs(ring - ring[abs(ring - ring[0]).argmax()]).max() for ring in rings])
    widths, lengths = np.array([(mark.width, len(mark.ring)) for mark in marks]).T
    points = to_points(centres)
    apart, beside = KDTree(points).query(points, [2, 3])
    pitch = apart.T / size
    in_word = ((pitch > PITCH[0]) & (pitch < PITCH[1])).all(axis=0)
    in_word &= np.abs(angle(*(centres[beside.T] - centres))) > IN_LINE
    in_word &= (LARGEST * size[beside.T] > size).all(axis=0)
    letters = np.flatnonzero(in_word & (lengths > CURLED * size) & (size < STROKES * widths))
    hulls = shapely.area([shapely.LineString(to_points(rings[k])).convex_hull for k in letters])
    letters = letters[widths[letters] * lengths[letters] / 2 < SOLID * hulls]
    if len(letters) < LETTERS:
        return set()
    ranks = range(1, min(len(letters), 12) + 1)
    near = letters[KDTree(points[letters]).query(points, ranks)[1]]
    way = unit(centres[beside[:, 0]] - centres[beside[:, 1]])
    offset = (centres[:, None] - centres[near]) * way[near].conj() / size[near]
    close = (np.abs(offset) < REACH) & (size[:, None] < LARGEST * size[near])
    in_line = close & (np.abs(offset.imag) < ASIDE)
    written = (close.sum(axis=1) >= LETTERS) & in_line.any(axis=1)
    return {marks[k].region for k in np.flatnonzero(written)}
