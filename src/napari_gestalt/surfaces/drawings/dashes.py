"""Dashed outlines: short strokes that follow each other end to end round one shape."""

from collections.abc import Iterator

import numpy as np

from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, Tips, area, unit
from napari_gestalt.surfaces import grouping
from napari_gestalt.surfaces.drawings.borders import Border, midline
from napari_gestalt.surfaces.drawings.candidates import Candidate, is_simple
from napari_gestalt.surfaces.drawings.inducers import RELIEF

FEWEST = 6
"""The fewest dashes in an outline."""
STROKE = 1.6
"""A dash is at least this many times as long as it is thick, and about as thick throughout."""
THIN, SLIM, MANY = 0.022, 6.5, 14
"""Dashes are thin beside their shape, or so many widths long, or so many. Pac-men are not."""
NEAREST = 6
"""How many dashes are tried after each."""
WIDEST = 3.5
"""The longest gap, in lengths of the dashes beside it."""
STRAY = 0.3
"""The median radians by which the dashes of an outline may point away from their gaps."""
ALONE = 4.0
"""The cost of a dash that is in no outline. A link costs its turn in radians, and its gap."""


def dashed_outlines(borders: list[Border]) -> Iterator[Candidate]:
    """The shapes that dashes outline. The dashes are their real stretches."""
    strokes = {border: line for border in borders if (line := _stroke(border)) is not None}
    if len(strokes) < FEWEST:
        return
    # Path 2 k is stroke k, and path 2 k + 1 the same stroke backwards.
    owners, paths = list(strokes), [way for line in strokes.values() for way in (line, line[::-1])]
    tails = Tips(np.array([path[-1] for path in paths]), np.array([*map(_heading, paths)]), True)
    heads = tails.at(np.arange(len(paths)) ^ 1)
    links = grouping.relate(tails, heads, NEAREST + 1, -0.6)
    a, b, lengths = links.first, links.second, np.array([len(path) for path in paths])
    widths = np.repeat([border.width for border in owners], 2)
    gaps = np.abs(heads.point[b] - tails.point[a]) / np.maximum(lengths[a], lengths[b])
    turns = np.abs(links.leave) + np.abs(links.arrive)
    allowed = (a // 2 != b // 2) & (gaps < WIDEST) & (np.abs(np.log(widths[a] / widths[b])) < 0.7)
    for loop, _ in grouping.find_loops(
        links, len(paths), [grouping.Round(turns + gaps - ALONE, allowed)]
    ):
        members = frozenset(owners[k // 2] for k in a[loop])
        if not FEWEST <= len(members) == len(loop) or np.median(turns[loop]) > 2 * STRAY:
            continue
        dives, rises = tails.at(a[loop]), heads.at(b[loop])
        # Only a turn that is far sharper than the others is a corner.
        dives = dives._replace(straight=turns[loop] > 0.5 + 2 * np.median(turns[loop]))
        across = [curves.evenly(gap)[1:-1] for gap in curves.continuations(dives, rises)]
        parts = [part for k, gap in zip(a[loop], across, strict=True) for part in (paths[k], gap)]
        ring = np.concatenate(parts)
        real = np.repeat(np.tile([True, False], len(loop)), [len(part) for part in parts])
        width = widths[a[loop]].mean()
        thin = width**2 < THIN**2 * area(ring) or np.median(lengths[a[loop]]) > SLIM * width
        if area(ring) > 2 * width * len(ring) and (thin or len(loop) >= MANY) and is_simple(ring):
            relief = RELIEF["line end"] * len(loop)
            yield Candidate(ring, real, (), (), (turns + gaps)[loop].sum(), -relief, dashes=members)


def _stroke(border: Border) -> Curve | None:
    """The middle of a region that is one stroke of a pen, from end to end."""
    ring = border.ring
    if len(border.ends) > 2 or area(ring) <= 0 or (border.facing < 0).any():
        return None
    line = curves.evenly(midline(ring)[0])
    thickness = area(ring) / len(line)
    even = len(ring) < 2 * len(line) + 2.5 * thickness + 4
    return line if even and len(line) > max(STROKE * thickness, 3) else None


def _heading(path: Curve) -> complex:
    """Where a dash points at its end, from as much of it as is straight."""
    for start in (0, len(path) // 2, len(path) * 3 // 4):
        way = unit(path[-1] - path[start])
        if np.ptp((path[start:] * np.conj(way)).imag) < 1.2:
            break
    return complex(way)
