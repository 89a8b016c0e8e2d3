"""One labelled image to learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.contours.regions import Regions, areas, figure_of, regions_of, typical_diameter


@dataclass(frozen=True, eq=False)
class Example:
    """(C, H, W) channels, (K, H, W) labels that may overlap, and where those are complete."""

    image: Floats
    labels: NDArray[np.uint32]
    valid: Mask

    @cached_property
    def objects(self) -> Regions:
        """The pixels of each object."""
        return regions_of(self.labels)[0]

    @cached_property
    def diameter(self) -> float:
        """The objects' typical size, or NaN without objects."""
        return typical_diameter(areas(self.objects))

    @cached_property
    def anchors(self) -> NDArray[np.int32]:
        """The middle pixel of each object, if it is valid."""
        middles = self.objects.indices[self.objects.indptr[:-1] + areas(self.objects) // 2]
        return middles[self.valid.take(middles)]


def as_mask(example: Example) -> Example:
    """An example as a splitter sees it: 1 on any object."""
    return replace(example, image=figure_of(example.labels)[None].astype(np.float32))
