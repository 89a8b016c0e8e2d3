"""The interface between reading an image and making objects of it."""

from typing import Protocol

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.evidence.cascade.features import Pyramid

FOREGROUND, DISTANCE, BOUNDARY = range(3)
"""The maps: in an object; how deep in it, from 0 to 1; on a border between two objects."""


class Evidence(Protocol):
    """What turns pixels into maps. Later stages do not know which kind made them."""

    def maps(self, view: Pyramid, progress: Progress) -> Floats:
        """The (3, H, W) maps of an image whose objects have the working size."""

    def guess_size(
        self, view: Pyramid, working: float, seen: tuple[float, float]
    ) -> tuple[float, tuple[int, int]]:
        """The objects' likeliest diameter, and a pixel that has objects around it."""
