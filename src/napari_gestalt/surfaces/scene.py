"""From an image's evidence to its candidate surfaces, their terms and the best set of them."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask, Numbered
from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours import Points
from napari_gestalt.contours.regions import Regions
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.brightness import Brightness
from napari_gestalt.surfaces.candidates import Clues, propose_all
from napari_gestalt.surfaces.candidates.base import Candidates
from napari_gestalt.surfaces.continuation import continued
from napari_gestalt.surfaces.layers import diffusion_weights
from napari_gestalt.surfaces.selection import select
from napari_gestalt.surfaces.shape_terms import shape_terms
from napari_gestalt.surfaces.sizes import SizeStatistics
from napari_gestalt.surfaces.superpixels import Superpixels, superpixels_of
from napari_gestalt.surfaces.terms import ENTROPY_TERMS, NAMES, SIZE_TERMS, entropy_terms, measure

WHOLENESS = 0.3  # reward per typical area, so that a long object is followed to its tips
HIDDEN = 0.5  # share of a crossing object that better ones may cover


class Scene:
    """The candidates of one image at the working size.

    With `clumps` they divide those, and with `structure` each must touch that mask. The terms
    are `with_entropy` only for an energy that needs it. `superpixels` are those of the maps.
    """

    def __init__(
        self,
        channels: Floats,
        maps: Floats,
        diameter: float,
        statistics: SizeStatistics,
        clumps: Numbered | None = None,
        structure: Mask | None = None,
        with_entropy: bool = False,
        superpixels: Superpixels | None = None,
    ) -> None:
        self._structure, self.with_entropy = structure, with_entropy
        self.maps, self.diameter, self.statistics = maps, diameter, statistics
        self._plane = channels[0]
        self.superpixels, self._chance = superpixels or superpixels_of(maps, clumps)
        self.covering = clumps is not None
        self.zones = np.minimum(self.superpixels, 1) if clumps is None else clumps

    @cached_property
    def brightness(self) -> Brightness:
        """That of the first channel."""
        return Brightness(self._plane)

    @cached_property
    def weights(self) -> Floats:
        """Those of the diffusion."""
        return diffusion_weights(self.maps, self._chance)

    @cached_property
    def candidates(self) -> Candidates:
        """The candidates of every kind."""
        every = propose_all(
            Clues(self.maps, self.superpixels, self.zones, self.diameter, self.statistics)
        )
        return every if self._structure is None else every.touching(self._structure)

    def sizes(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """Areas in pixels, as multiples of a typical object's."""
        return np.asarray(pixels / (np.pi / 4 * self.diameter**2))

    def measure(self, regions: Regions) -> tuple[dict[str, Floats], list[Points]]:
        """The terms of at least one region but the prior's, and the outlines for it to judge."""
        return measure(regions, self.brightness, self.maps, self.diameter)

    def terms(self, regions: Regions, prior: Prior) -> dict[str, Floats]:
        """Every term of the energy, for each of at least one region."""
        terms, rings = self.measure(regions)
        if self.with_entropy:
            terms |= entropy_terms(regions, self.weights)
        return terms | shape_terms(rings, prior)

    def choose(self, costs: NDArray[np.float64], progress: Progress = silent) -> NDArray[np.intp]:
        """The compatible candidates with the lowest total cost."""
        candidates, claims = self.candidates, self.candidates.claims
        if self.statistics.strand is None:
            # Every way to cover all superpixels earns the same bonus, so it only rules out gaps.
            bonus = self.covering * 2.0 * np.diff(claims.indptr)
            return select(costs - bonus, claims, progress)
        sizes = self.sizes(candidates.areas).clip(0.6, 1.4)
        costs = costs - WHOLENESS * (sizes - 1)
        chosen = select(costs, claims, progress)
        # A short candidate spans no stretch, so nothing kept it from lying inside another.
        covered, kept = np.zeros(self.superpixels.size, bool), []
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
        regions, strand = self.candidates[chosen], self.statistics.strand
        if strand is None:
            return regions
        return continued(regions, self.zones, strand.half_width * self.diameter)


def term_names(prior: Prior) -> list[str]:
    """The names of all the terms that `Scene.terms` gives."""
    return [*ENTROPY_TERMS, *NAMES, "size", *SIZE_TERMS, *shape_terms([], prior)]
