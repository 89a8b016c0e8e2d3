"""From a volume's evidence to its candidate objects, their terms and the best set of them."""

import json
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Indices, Numbered, Reals
from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours.regions import Regions, areas, regions_of
from napari_gestalt.evidence.maps import BOUNDARY
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.candidates.base import Candidates
from napari_gestalt.surfaces.candidates.unions import unions
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.selection import select
from napari_gestalt.surfaces.sizes import SizeStatistics
from napari_gestalt.surfaces.superpixels import adjacency_of
from napari_gestalt.surfaces.volumes.supervoxels import contacts, supervoxels_of
from napari_gestalt.surfaces.volumes.terms import measure

FITTED = Path(__file__).parent / "fitted" / "energy.json"


@cache
def volume_energy() -> Energy:
    """The one energy of candidates in 3D. Each model gives it its own maps, size and prior."""
    return Energy.from_dict(json.loads(FITTED.read_bytes()))


def solids_of(labels: NDArray[Any]) -> tuple[Regions, NDArray[Any]]:
    """The voxels of each object of a volume, and their ids."""
    return regions_of(labels.reshape(-1, labels.shape[-1]))


class VolumeScene:
    """The candidates of one volume, on the lattice. With `clumps` they divide those."""

    def __init__(
        self,
        brightness: Floats,
        maps: Floats,
        diameter: float,
        statistics: SizeStatistics,
        clumps: Numbered | None = None,
    ) -> None:
        self.brightness, self.maps, self.diameter = brightness, maps, diameter
        # In a volume, long objects pass each other without sharing a voxel.
        self.statistics = replace(statistics, strand=None)
        self.supervoxels, self.chance = supervoxels_of(maps, clumps)
        self.covering = clumps is not None
        self.zones = self.supervoxels.clip(0, 1) if clumps is None else clumps

    @cached_property
    def candidates(self) -> Candidates:
        """Every supervoxel, and their plausible unions."""
        parts = solids_of(self.supervoxels)[0]
        borders = adjacency_of(contacts(self.supervoxels, self.zones, self.maps[BOUNDARY]))
        largest = np.pi / 6 * (4 / np.pi * self.statistics.largest) ** 1.5 * self.diameter**3
        members = unions(borders, areas(parts), largest)
        return Candidates(parts, members, members)

    def sizes(self, voxels: NDArray[Any]) -> Reals:
        """Volumes in voxels, as multiples of a typical object's."""
        return np.asarray(voxels / (np.pi / 6 * self.diameter**3))

    def terms(self, regions: Regions, prior: Prior) -> dict[str, Floats]:
        """Every term of the energy, for each of at least one region."""
        return measure(regions, self.brightness, self.maps, self.diameter, prior)

    def choose(self, costs: Reals, progress: Progress = silent) -> Indices:
        """The compatible candidates with the lowest total cost."""
        claims = self.candidates.claims
        # Every way to cover all supervoxels earns the same bonus, so it only rules out gaps.
        return select(costs - self.covering * 2.0 * np.diff(claims.indptr), claims, progress)
