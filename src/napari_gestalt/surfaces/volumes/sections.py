"""The evidence in a volume, from a model that reads planes: sections in three directions vote.

Each section is a slab of the volume, which averages out much of its noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.compute import Progress, fast_kernel, parallel_map, silent, within
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND, Evidence
from napari_gestalt.evidence.noise import structured
from napari_gestalt.image import Image
from napari_gestalt.image.filters import without_spikes
from napari_gestalt.image.limits import check_volume
from napari_gestalt.surfaces.volumes.lattice import resized_to, shape_after, zoomed

SECTIONS = 4.5  # through a typical object in each direction; more cost time and find no more
ENLARGED = 1.6  # pixels of a section for each voxel of the lattice
PER_REPORT = 16

DISSENT = 3
"""In place of the size, the fourth map is how far the three directions differ on the foreground."""


def channels_of(volume: Image) -> Floats:
    """A volume as finite (C, Z, H, W) float32, with no-data and hot pixels levelled."""
    check_volume(volume.shape)
    pixels = volume.masked()
    # As one tall plane, all the slices keep one scale and one level for no-data.
    tall = np.asarray(pixels).reshape(-1, *pixels.shape[2:])
    planes = replace(volume, pixels=tall, frames=(), valid=None).plane()
    return np.stack([without_spikes(plane) for plane in planes]).reshape(-1, *volume.shape)


def volume_maps(
    channels: Floats,
    evidence: Evidence,
    zooms: Sequence[float],
    diameter: float,
    structure: Mask | None,
    progress: Progress,
) -> Floats:
    """The (4, Z, H, W) maps on the lattice at these zooms, where objects have this `diameter`.

    Sections that miss the `structure` are not read, and nothing is seen outside it.
    """
    shape = shape_after(channels.shape[1:], zooms)
    if structure is not None and not structure.any():
        return np.zeros((4, *shape), np.float32)
    votes = np.empty((3, 3, *shape), np.float32)
    for axis in range(3):
        ratios = np.full(3, ENLARGED)
        ratios[axis] = SECTIONS / diameter
        sections = np.moveaxis(zoomed(channels, (ratios * zooms).tolist()), axis + 1, 0)
        wanted = np.arange(len(sections))
        if structure is not None:
            near = structure.any(axis=tuple({0, 1, 2} - {axis})).astype(np.float32)
            wanted = np.flatnonzero(zoomed(np.reshape(near, (1, 1, -1)), (1, 1, ratios[axis])))
        sides = [side for other, side in enumerate(shape) if other != axis]
        step = within(progress, axis / 3, (axis + 1) / 3)
        found = _read(sections, wanted[wanted < len(sections)], evidence, sides, step)
        back = [1 / ratios[axis] if other == axis else 1 for other in range(3)]
        votes[axis] = zoomed(np.moveaxis(found, 0, axis + 1), back, shape)
    maps = _fused(votes.reshape(3, 3, -1)).reshape(4, *shape)
    if structure is not None:
        maps *= structure
    return maps


def _read(
    sections: Floats, wanted: np.ndarray, evidence: Evidence, sides: list[int], progress: Progress
) -> Floats:
    """The first three maps of the wanted sections, shrunk to the lattice."""
    found = np.zeros((len(sections), 3, *sides), np.float32)

    def read(index: int) -> None:
        maps = evidence.maps(np.ascontiguousarray(sections[index]), silent)[:3]
        found[index] = zoomed(maps, (1, 1 / ENLARGED, 1 / ENLARGED), (3, *sides), smooth=False)

    for start in range(0, len(wanted), PER_REPORT):
        progress(start / len(wanted), "Reading sections")
        parallel_map(read, wanted[start : start + PER_REPORT].tolist())
    return found


def structure_in(channels: Floats, zooms: Sequence[float], diameter: float) -> Mask:
    """Where on the lattice some channel has more than noise at the scale of this diameter."""
    slabs = zoomed(channels, (min(zooms[0] * SECTIONS / diameter, 1), 1, 1))

    def test(slab: Floats) -> Mask:
        return np.any([structured(one, diameter / zooms[2], zooms[2]) for one in slab], axis=0)

    found = np.array(parallel_map(test, slabs.swapaxes(0, 1)))
    found[1:] |= found[:-1].copy()
    found[:-1] |= found[1:].copy()
    return resized_to(found, shape_after(channels.shape[1:], zooms))


@fast_kernel
def _fused(votes: Floats) -> Floats:
    """Figure and depth need all three directions. A border is seen by the two that cross it."""
    maps, third = np.zeros((4, votes.shape[2]), np.float32), np.float32(1 / 3)
    for i in range(votes.shape[2]):
        a, b, c = votes[0, FOREGROUND, i], votes[1, FOREGROUND, i], votes[2, FOREGROUND, i]
        if a * b * c < 1e-5:
            continue
        maps[FOREGROUND, i], maps[DISSENT, i] = (a * b * c) ** third, max(a, b, c) - min(a, b, c)
        depths = votes[0, DISTANCE, i] * votes[1, DISTANCE, i] * votes[2, DISTANCE, i]
        maps[DISTANCE, i] = depths**third
        a, b, c = votes[0, BOUNDARY, i], votes[1, BOUNDARY, i], votes[2, BOUNDARY, i]
        maps[BOUNDARY, i] = (a + b + c - min(a, b, c)) / 2
    return maps
