"""The stages from a volume's channels to the candidates that are chosen in it."""

import math
from typing import NamedTuple

import numpy as np

from napari_gestalt.arrays import Floats, Numbered, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.regions import Regions
from napari_gestalt.errors import InputError
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces import scoring
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.volumes.lattice import resized, shape_after, zoomed
from napari_gestalt.surfaces.volumes.reading import VolumeReading, lattice_diameter
from napari_gestalt.surfaces.volumes.scene import VolumeScene, volume_energy
from napari_gestalt.surfaces.volumes.sections import structure_in, volume_maps

MAX_LATTICE = 2**26
"""The most voxels of a lattice in one piece. Each takes about 70 bytes."""

WORTH, PART_WORTH = 0.35, 0.5
"""The chance of being a good outline from which a candidate is kept, and a clump is divided."""


class VolumeDetections(NamedTuple):
    """Objects on the lattice, with the chance that each matches a real one."""

    scene: VolumeScene
    zooms: tuple[float, float, float]
    solids: Regions
    match: Reals

    @property
    def accepted(self) -> float:
        """The share of the foreground that became objects, or 1 if there is none."""
        seen = np.count_nonzero(self.scene.supervoxels)
        return min(self.solids.nnz / seen, 1) if seen else 1


def lattice_size(shape: tuple[int, ...], reading: VolumeReading, segmenter: Segmenter) -> int:
    """The voxels of a volume's lattice."""
    return math.prod(shape_after(shape, reading.zooms(segmenter.working)))


def scene_of(
    channels: Floats,
    segmenter: Segmenter,
    reading: VolumeReading,
    clumps: Numbered | None = None,
    progress: Progress = silent,
) -> VolumeScene:
    """The evidence and the candidates of (C, Z, H, W) channels. They divide any `clumps`."""
    if lattice_size(channels.shape[1:], reading, segmenter) > MAX_LATTICE:
        raise InputError(
            f"Objects {reading.diameter:.0f} pixels across take this volume over the limit of "
            f"{MAX_LATTICE:,} voxels in one piece. Crop it; `segment_large` and "
            "`napari-gestalt segment` work in tiles."
        )
    own, zooms = segmenter.inputs(reading.feed, channels), reading.zooms(segmenter.working)
    diameter = lattice_diameter(segmenter.working)
    structure = structure_in(own, zooms, diameter) if clumps is None else None
    maps = volume_maps(own, segmenter.evidence, zooms, diameter, structure, progress)
    clumps = None if clumps is None else resized(clumps, zooms)
    return VolumeScene(zoomed(own[0], zooms), maps, diameter, segmenter.sizes, clumps)


def detect(
    scene: VolumeScene, zooms: tuple[float, float, float], prior: Prior, progress: Progress = silent
) -> VolumeDetections:
    """The candidates that should give the fewest errors."""
    worth = PART_WORTH if scene.covering else WORTH
    good, match = scoring.weigh(scene, volume_energy(), prior, worth, within(progress, 0, 0.9))
    chosen = scene.choose(worth - good, within(progress, 0.9, 1))
    return VolumeDetections(scene, zooms, scene.candidates[chosen], match[chosen])
