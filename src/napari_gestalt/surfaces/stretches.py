"""The parts of a result's outlines and the cues at their ends, in drawings and micrographs."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_gestalt.contours import Points
from napari_gestalt.contours.curves import Curve, to_points

SIMPLIFY = 0.15
"""Outlines drop the points that lie within this many pixels of their neighbours' chord."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """An open part of a surface's outline. `kind` is "real", "illusory" or "hidden".

    Among overlapping objects, it is `inner` if it runs along, under or over another.
    """

    label: int
    points: Points
    kind: str
    frame: int = 0
    inner: bool = False


@dataclass(frozen=True, eq=False)
class Inducers:
    """The corners, notches, junctions and line ends that were found, and how each was read.

    Attributes
    ----------
    points
        (n, 2) positions.
    kind
        "edge", "corner", "notch", "T-junction" or "line end".
    hypothesis
        The reading that was chosen, in words.
    towards
        (n, 2) unit vectors to the side that is taken as figure.
    label
        The surface that owns the border there.
    """

    points: Points
    kind: NDArray[np.str_]
    hypothesis: NDArray[np.str_]
    towards: Points
    label: NDArray[np.uint32]


def thinned(path: Curve) -> Points:
    """A curve without the points that hardly bend it."""
    line = shapely.linestrings(to_points(path))
    return np.asarray(
        shapely.get_coordinates(shapely.simplify(line, SIMPLIFY, preserve_topology=False))
    )
