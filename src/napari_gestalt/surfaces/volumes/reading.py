"""How a volume is read: as its busiest slices are, and stretched along Z until objects are round.

The calibration is only a first guess at that stretch. A microscope draws objects out along Z,
and cells on glass are flat.
"""

from dataclasses import dataclass, replace

import numpy as np

from napari_gestalt.arrays import Floats, Indices
from napari_gestalt.compute import Progress, parallel_map, silent, within
from napari_gestalt.contours.volumes import extents
from napari_gestalt.image import Image
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.superpixels import rough_objects
from napari_gestalt.surfaces.volumes.lattice import sampled, zoomed
from napari_gestalt.surfaces.volumes.sections import ENLARGED, SECTIONS

SHRUNK = 0.75  # of the working size, at which sections are read: half the time, and few more errors
SLICES, SLICES_PIXELS = (2, 3), 2**19  # the size is found from as many as have that many pixels
SIDE_VIEWS = 4  # sections from which the stretch is found
ROUNDS, SETTLED = 3, 1.35  # measurements of the stretch, and the change below which it stands
SQUASHED = 0.5  # of the calibrated stretch, to start from: a network cuts up what is too long
FLATTER = 0.7  # quantile of the flatness that counts, since objects that merge along Z look deep
FEWEST_SLICES = 1.5  # through an object, however far apart they are
FEWEST_WHOLE = 5  # objects that the first and last slices do not cut, for only those to count


@dataclass(frozen=True)
class VolumeReading(Reading):
    """A `Reading`, and the `stretch`: how many pixels a slice counts for, to make objects round."""

    stretch: float = 1.0

    def zooms(self, working: float) -> tuple[float, float, float]:
        """From the image's voxels to those of the lattice, for a model of this working size."""
        zoom = lattice_diameter(working) / self.diameter
        return zoom * self.stretch, zoom, zoom

    def __str__(self) -> str:
        depth = f" and {self.diameter / self.stretch:.0f} slices deep" * bool(self.score)
        return super().__str__() + depth


def lattice_diameter(working: float) -> float:
    """The voxels across a typical object on the lattice."""
    return SHRUNK * working / ENLARGED


def read_volume(
    segmenter: Segmenter,
    volume: Image,
    channels: Floats,
    diameter: float | None,
    progress: Progress,
) -> VolumeReading:
    """The channel, polarity, size and stretch in which to read a volume with these channels."""
    count = int(np.clip(SLICES_PIXELS // channels[0, 0].size, *SLICES))
    slices = np.moveaxis(channels[:, busiest(channels, 0, count)], 0, -1)
    pixels = slices if len(channels) > 1 else slices[..., 0]
    sample = replace(volume, pixels=pixels, frames=(("Q", len(slices)),), valid=None)
    reading = segmenter.read(sample, diameter, within(progress, 0, 0.8))[0]
    return with_stretch(reading, segmenter, volume, channels)


def with_stretch(
    reading: Reading, segmenter: Segmenter, volume: Image, channels: Floats
) -> VolumeReading:
    """The reading of a volume's slices, with the stretch that its side views show."""
    step, pixel = volume.slice_spacing, volume.spacing
    diameter, depth = reading.diameter, volume.shape[0]
    lowest, highest = diameter / max(depth, 2), diameter / FEWEST_SLICES
    guess = SQUASHED * step / pixel[1] if step and pixel else 1
    stretch = float(np.clip(guess, lowest, highest))
    own = segmenter.inputs(reading.feed, channels)
    rows = busiest(own, 1, SIDE_VIEWS).astype(float)
    views = sampled(own, 2, rows, max(diameter / SECTIONS, 1)).swapaxes(1, 2)
    zoom = SHRUNK * segmenter.working / diameter
    for _ in range(ROUNDS if reading.score else 0):
        flatness = _flatness(segmenter, zoomed(views, (1, zoom * stretch, zoom)))
        stretch = float(np.clip(stretch * flatness, lowest, highest))
        if 1 / SETTLED < flatness < SETTLED:
            break
    return VolumeReading(reading.feed, diameter, reading.score, reading.source, stretch)


def _flatness(segmenter: Segmenter, views: Floats) -> float:
    """The width over the depth of a typical object in (C, views, Z, W) sections."""

    def measured(view: Floats) -> Floats:
        objects = rough_objects(segmenter.evidence.maps(np.ascontiguousarray(view), silent))
        (depth, width), sizes, ids = extents(objects)
        return np.array([width / depth, sizes, ~np.isin(ids, objects[[0, -1]])], np.float32)

    ratios, sizes, whole = np.hstack(parallel_map(measured, views.swapaxes(0, 1)))
    weights = sizes * whole if whole.sum() >= FEWEST_WHOLE else sizes
    if not len(ratios):
        return 1
    return float(np.quantile(ratios, FLATTER, weights=weights, method="inverted_cdf"))


def detail(channels: Floats, axis: int) -> Floats:
    """How much there is to see in each section of (C, Z, H, W) channels, beyond the least."""
    coarse = zoomed(channels, [1 if other in (0, axis) else 1 / 4 for other in range(3)])
    steps = np.abs(np.diff(coarse, axis=3, append=coarse[..., -1:]))
    steps /= steps.mean(axis=(1, 2, 3), keepdims=True) + np.float32(1e-30)
    amounts = steps.mean(axis=(0, 2 - axis, 3))
    return np.asarray(amounts - amounts.min())


def busiest(channels: Floats, axis: int, count: int) -> Indices:
    """Some sections across Z (0) or Y (1), spread over where there is most to see."""
    shares = np.cumsum(detail(channels, axis).astype(float) ** 2 + 1e-12)
    return np.unique(np.searchsorted(shares, shares[-1] * (np.arange(count) + 0.5) / count))
