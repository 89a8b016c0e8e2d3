"""The interface between reading an image and making objects of it."""

from typing import Protocol

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress

FOREGROUND, DISTANCE, BOUNDARY, SIZE = range(4)
"""The maps: in an object; how deep in it, from 0 to 1; on a border between two objects; and the
object's diameter, in octaves above `UNIT_DIAMETER`."""

UNIT_DIAMETER = 28.0


class Evidence(Protocol):
    """What turns pixels into maps. Later stages do not know which kind made them."""

    @property
    def channels(self) -> int:
        """How many channels it reads."""

    def maps(self, channels: Floats, progress: Progress) -> Floats:
        """The (4, H, W) maps of (C, H, W) channels, for objects near the working size."""

    def zooms(self, channels: Floats, working: float) -> list[float]:
        """The zooms, coarsest first, at which its maps can tell how large the objects are."""
