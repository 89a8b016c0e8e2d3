"""From an image's evidence to its candidate surfaces, their terms and the best set of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.compute import Progress, silent
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.images.candidates import Candidates
from napari_gestalt.surfaces.images.continuation import continued
from napari_gestalt.surfaces.images.cues import View
from napari_gestalt.surfaces.images.evidence import CONTACT
from napari_gestalt.surfaces.images.layers import medium_of
from napari_gestalt.surfaces.images.pieces import Labels, cut_pieces, joints
from napari_gestalt.surfaces.images.regions import Regions, areas, regions_of
from napari_gestalt.surfaces.images.shape_terms import shape_terms
from napari_gestalt.surfaces.images.strands import Strand, strands
from napari_gestalt.surfaces.images.terms import NAMES, measure
from napari_gestalt.surfaces.images.unions import unions
from napari_gestalt.surfaces.perceptron import Floats
from napari_gestalt.surfaces.selection import select

WHOLENESS = 0.3  # reward per typical area, so that a long object is followed to its tips
HIDDEN = 0.5  # share of a crossing object that better ones may cover


@dataclass(frozen=True)
class Build:
    """What the examples allow.

    Attributes
    ----------
    largest
        The largest area, in squared diameters.
    strand
        Their width and length, if they are long.
    pinhole
        The share of an object's area up to which a hole in it is filled.
    """

    largest: float
    strand: Strand | None
    pinhole: float


class Scene:
    """The candidates of one image at the working size.

    With `clumps` they divide those, and with `structure` each must touch that mask.
    """

    def __init__(
        self,
        view: View,
        maps: Floats,
        diameter: float,
        build: Build,
        clumps: Labels | None = None,
        structure: NDArray[np.bool_] | None = None,
    ) -> None:
        self.structure = structure
        self.view, self.maps, self.diameter, self.build = view, maps, diameter, build
        self.pieces, chance = cut_pieces(maps, clumps)
        self.covering = clumps is not None
        self.zones = (self.pieces > 0).astype(np.int32) if clumps is None else clumps
        self.medium = medium_of(maps, chance)

    @cached_property
    def candidates(self) -> Candidates:
        """Every piece, their plausible unions and, for long objects, paths along the ridges."""
        parts = regions_of(self.pieces)[0]
        borders = joints(self.pieces, self.zones, self.maps[CONTACT])
        largest, strand = self.build.largest * self.diameter**2, self.build.strand
        claims = members = unions(borders, areas(parts), largest, freely=strand is None)
        if strand is not None:
            paths, stretches = strands(self.maps, self.zones, strand, self.diameter)
            parts = sparse.vstack([parts, paths], format="csr")
            members = sparse.block_diag([members, sparse.eye_array(paths.shape[0])], format="csr")
            claims = members @ (parts @ stretches.T) > 1
        every = Candidates(parts, members, claims)
        return every if self.structure is None else every.touching(self.structure)

    def sizes(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """Areas in pixels, as multiples of a typical object's."""
        return np.asarray(pixels / (np.pi / 4 * self.diameter**2))

    def terms(self, regions: Regions, prior: Prior) -> dict[str, Floats]:
        """Every term of the energy, for each of at least one region."""
        terms, rings = measure(regions, self.view, self.maps, self.medium, self.diameter)
        return terms | shape_terms(rings, prior)

    def choose(self, costs: NDArray[np.float64], progress: Progress = silent) -> NDArray[np.intp]:
        """The compatible candidates with the lowest total cost."""
        candidates, claims = self.candidates, self.candidates.claims
        if self.build.strand is None:
            # Every way to cover all pieces earns the same bonus, so it only rules out gaps.
            bonus = self.covering * 2.0 * np.diff(claims.indptr)
            return select(costs - bonus, claims, progress)
        sizes = self.sizes(candidates.areas).clip(0.6, 1.4)
        costs = costs - WHOLENESS * (sizes - 1)
        chosen = select(costs, claims, progress)
        # A short candidate spans no stretch, so nothing kept it from lying inside another.
        covered, kept = np.zeros(self.pieces.size, bool), []
        chosen = chosen[np.argsort(costs[chosen], kind="stable")]
        regions = candidates[chosen]
        for index, (start, stop) in zip(chosen, pairwise(regions.indptr), strict=True):
            pixels = regions.indices[start:stop]
            if covered[pixels].mean() < HIDDEN:
                covered[pixels] = True
                kept.append(index)
        return np.sort(np.array(kept, np.intp))

    def surfaces(self, chosen: NDArray[np.intp]) -> Regions:
        """The chosen candidates, with long objects continued behind each other."""
        regions, strand = self.candidates[chosen], self.build.strand
        if strand is None:
            return regions
        return continued(regions, self.zones, strand.half_width * self.diameter)


def term_names(prior: Prior) -> list[str]:
    """The names of all the terms that `Scene.terms` gives."""
    return [*NAMES, "size", *shape_terms([], prior)]
