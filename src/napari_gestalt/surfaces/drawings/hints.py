"""What a user has fixed as figure or ground, as constraints on candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from napari_gestalt.arrays import Labels, Reals
from napari_gestalt.contours.curves import angle
from napari_gestalt.surfaces.drawings.candidates import Candidate
from napari_gestalt.surfaces.drawings.inducers import Inducer
from napari_gestalt.surfaces.hints import Hint

SNAP = 5.0
"""A hint on the backdrop within this many pixels of an inducer is about that inducer."""
ON_INDUCER = 1.5
"""The same for a hint on ink."""
ASKED = 24
"""How many inducers that face a hint of figure are given the benefit of the doubt."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """A hint, with the region under it and the inducers that it names."""

    point: complex
    figure: bool
    region: int
    named: frozenset[Inducer]

    @property
    def asks(self) -> bool:
        """Whether it calls for an illusory surface."""
        return self.figure and (bool(self.named) or not self.region)

    def concerns(self, candidate: Candidate, holes: Sequence[Candidate] = ()) -> bool:
        """Whether the candidate is a surface that the hint asks for or forbids."""
        if self.named:
            return not self.named.isdisjoint(candidate.hides)
        if self.figure and self.region:
            return any(one.border.region == self.region for one in candidate.hides)
        at = shapely.Point(self.point.real, self.point.imag)
        if candidate.area < 0 or not candidate.polygon.contains(at):
            return False
        inner = [hole.polygon for hole in holes if candidate.polygon.contains(hole.polygon)]
        return not any(hole.contains(at) for hole in inner)

    def benefit(self, inducers: list[Inducer], belief: Reals) -> Reals:
        """Beliefs, with full belief in the nearest inducers that could bound what is asked for."""
        offsets = self.point - np.array([one.point for one in inducers])
        facing = np.abs(angle(np.array([one.towards for one in inducers]), offsets)) < np.pi / 2
        candidates = np.flatnonzero(facing | [one in self.named for one in inducers])
        belief = belief.copy()
        belief[candidates[np.argsort(np.abs(offsets[candidates]))[:ASKED]]] = 1
        return belief


def constrain(hint: Hint, inducers: list[Inducer], regions: Labels) -> Constraint:
    """Find what a hint is about."""
    point = complex(hint.row, hint.column)
    region = int(regions[round(hint.row), round(hint.column)])
    reach = ON_INDUCER if region else SNAP
    named = frozenset(one for one in inducers if np.abs(one.path - point).min() <= reach)
    return Constraint(point, hint.figure, region, named)
