"""Labelled volumes as examples in a plane: their sections in all three directions."""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Floats, Labels, Mask
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.contours.volumes import largest_sections, typical_extents
from napari_gestalt.image.zoom import nearest
from napari_gestalt.surfaces.volumes.lattice import resized, sampled, zoomed
from napari_gestalt.surfaces.volumes.sections import SECTIONS
from napari_gestalt.training.example import Example, as_mask

MOST_SECTIONS = 48  # in each direction of one volume
SLICED = 0.8  # of its diameter that a typical slice shows of a ball, and so a reading finds
THINNEST = 3  # slices across an object from which sections along Z show its shape


@dataclass(frozen=True, eq=False)
class Section(Example):
    """An example whose scale is its volume's, since it may show only the caps of objects."""

    scale: float

    @property
    def diameter(self) -> float:  # type: ignore[override]
        """The diameter of the volume's objects."""
        return self.scale


def sections_of(
    labels: Labels, channels: Floats | None, valid: Mask | None
) -> tuple[list[Outline], list[Example]]:
    """Each object's largest outline in each direction, and sections as `segment` reads them.

    The volume is (Z, H, W), and its channels are (C, Z, H, W). Without those, it gives masks.
    """
    depth, diameter = typical_extents(labels)
    if np.isnan(diameter):
        depth = diameter = min(labels.shape[1:]) / 4
    zooms = diameter / depth, 1.0, 1.0
    valid = np.ones(labels.shape, bool) if valid is None else valid | (labels > 0)
    outlines: list[Outline] = []
    examples: list[Example] = []
    for axis in range(3 if depth >= THINNEST and labels.any() else 1):
        count, slab = labels.shape[axis], max(SLICED * diameter / zooms[axis] / SECTIONS, 1)
        step = max(slab, count / MOST_SECTIONS)
        middles = nearest(np.arange(min(step, count - 1) / 2, count - 0.5, step), count)
        flat = [1.0 if other == axis else zoom for other, zoom in enumerate(zooms)]
        planes, known = (
            np.moveaxis(resized(one.take(middles, axis), flat), axis, 0) for one in (labels, valid)
        )
        planes = np.ascontiguousarray(planes)
        outlines += largest_sections(trace_labels(planes))
        images = np.empty((len(planes), 0), np.float32)
        if channels is not None:
            slabs = sampled(channels, axis + 1, middles.astype(float), slab)
            images = np.ascontiguousarray(np.moveaxis(zoomed(slabs, flat), axis + 1, 0))
        for image, plane, mask in zip(images, planes, known, strict=True):
            if mask.any() and (channels is not None or plane.any()):
                section = Section(image, plane[None], np.ascontiguousarray(mask), diameter)
                examples.append(as_mask(section) if channels is None else section)
    return outlines, examples
