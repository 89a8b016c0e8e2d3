"""Every cue of a drawing, with the hypothesis that an organisation takes for it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours.curves import normals, span, to_points
from napari_gestalt.surfaces.drawings.borders import FRAME, Border
from napari_gestalt.surfaces.drawings.depth import Layering
from napari_gestalt.surfaces.drawings.level_sets import LevelSet
from napari_gestalt.surfaces.drawings.organisation import Organisation
from napari_gestalt.surfaces.stretches import Inducers

BEHIND, CARRIED, PLAIN = "passes behind a surface", "ends with its surface", "the ink is the figure"

Row = tuple[complex, str, str, complex, int]


def list_inducers(layering: Layering, organisation: Organisation) -> Inducers:
    """Corners, T-junctions and line ends, and the middle of each edge between them."""
    interpretation = organisation.interpretation
    fronts = {border: np.zeros(len(border.ring), int) for border in interpretation.borders}
    ends = {
        one: (PLAIN, layering.owners[one.border.region])
        for one in interpretation.inducers
        if one.kind == "line end"
    }
    for border, front in fronts.items():
        for start, stop, region in border.hidden:
            front[np.arange(start, stop + 1) % len(front)] = layering.owners[region]
    for number, surface in enumerate(layering.surfaces, 1):
        for loop in surface.loops:
            ends |= dict.fromkeys(loop.carries, (CARRIED, number))
            ends |= {one: (BEHIND, number) for one in loop.hides if one.is_end}
            for one in loop.hides:
                fronts[one.border][np.arange(one.start, one.stop + 1) % len(one.border.ring)] = (
                    number
                )
    rows: list[Row] = [
        (one.point, "line end", words, one.towards * (1 if words == BEHIND else -1), owner)
        for one, (words, owner) in ends.items()
    ]
    rows += [
        (point, "line end", BEHIND if behind else CARRIED, way, number)
        for number, surface in enumerate(layering.surfaces, 1)
        for loop in surface.loops
        if isinstance(loop, LevelSet)
        for point, way, behind in loop.line_ends
    ]
    for border, front in fronts.items():
        rows += _along(border, front, layering.owners[border.region])
    return Inducers(
        to_points(np.array([row[0] for row in rows], complex)),
        np.array([row[1] for row in rows], str),
        np.array([row[2] for row in rows], str),
        to_points(np.array([row[3] for row in rows], complex)),
        np.array([row[4] for row in rows], np.uint32),
    )


def _along(border: Border, front: NDArray[np.int_], owner: int) -> Iterator[Row]:
    count, inward = len(border.ring), normals(border.ring)
    junctions = [end % count for start, stop, _ in border.hidden for end in (start, stop)]
    places = dict.fromkeys(junctions, "T-junction")
    for k in (*border.convex, *border.concave):
        if all(abs(border.ring[k] - border.ring[other]) > border.scale for other in junctions):
            places[k] = "corner"
    breaks = sorted([*places, *border.ends]) or [0]
    for start, stop in zip(breaks, [*breaks[1:], breaks[0] + count], strict=True):
        if stop - start > 2 * border.scale:
            places[(start + stop) // 2 % count] = "edge"
    for k, kind in places.items():
        if FRAME not in span(border.facing, k - 2, k + 2):
            words, way = (BEHIND, -inward[k]) if front[k] else (PLAIN, inward[k])
            yield border.ring[k], kind, words, way, front[k] or owner
