"""What `segment` and `split` return with `overlaps`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.image.zoom import resized
from napari_gestalt.surfaces.overlaps.edges import Edges, signed_depth
from napari_gestalt.surfaces.overlaps.occlusion import explain, inducers_of
from napari_gestalt.surfaces.stretches import Inducers, Stretch
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.sheets import patch_of


@dataclass(frozen=True, eq=False, kw_only=True)
class WholeObjects(Segmentation):
    """Objects that may overlap. `labels` holds their visible parts and `contours` the whole ones.

    The table gains `depth` (the most objects that are known to lie in front, one above the other),
    `whole_pixels`, `visible_pixels`, the `hidden_fraction` that `labels` gives to others, and the
    `shared_fraction` that others have too, in front or behind.

    Attributes
    ----------
    stretches
        The outlines, cut where they change between real, illusory and hidden.
    """

    stretches: list[Stretch]

    @cached_property
    def inducers(self) -> Inducers:
        """The notches and T-junctions of the first plane, and how each outline goes on there."""
        return inducers_by_frame(self.stretches, self.labels.shape)[0]


def with_stretches_of(source: object, result: Segmentation) -> Segmentation:
    """A result that was made from another, with the stretches of the objects that it kept."""
    if (stretches := getattr(source, "stretches", None)) is None:
        return result
    kept = {(outline.frame, outline.label) for outline in result.contours}
    stretches = [one for one in stretches if (one.frame, one.label) in kept]
    parts = {part.name: getattr(result, part.name) for part in fields(result)}
    kind: Callable[..., Segmentation] = type(result) if "stretches" in parts else WholeObjects
    return kind(**parts | {"stretches": stretches})


def inducers_by_frame(stretches: Sequence[Stretch], shape: tuple[int, ...]) -> list[Inducers]:
    """The inducers of each plane of a result with this shape."""
    frames: list[list[Stretch]] = [[] for _ in range(math.prod(shape[:-2]))]
    for stretch in stretches:
        frames[stretch.frame].append(stretch)
    return list(map(inducers_of, frames))


def explained(
    found: Segmentation, zones: Numbered, brightness: Floats | None, zoom: float
) -> WholeObjects:
    """One plane's whole outlines, with their depth order and stretches.

    `brightness` is the image at a `zoom`, if there is one. Borders between `zones` are known.
    """
    labels, outlines = found.labels.copy(), found.contours
    depth = signed_depth(resized(labels > 0, zoom))
    edges = Edges(np.zeros_like(depth) if brightness is None else brightness, depth)
    patches = [patch_of(outline, labels.shape) for outline in outlines]
    stretches, columns = explain(labels, zones, outlines, patches, edges, zoom)
    return WholeObjects(labels, found.field, found.table | columns, outlines, stretches=stretches)
