"""What `segment`, `split` and `figure_ground` return."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.image import Image
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.tables import Table


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The objects that were found in an image: their labels, outlines and table.

    Attributes
    ----------
    labels
        The object that is seen at each pixel; 0 is the ground.
    field
        The diffusion, Geiger's P: from -1 (surely background) to 1 (surely an object).
    table
        One row per object: `label`, and what the workflow knows about it.
    whole
        Each object's whole outline where objects may overlap or hide each other, else None.
    reading
        The channel, polarity and size in which the image was read, where that was chosen.
    warning
        Why the result may be wrong as a whole, and what to do about it; or "".
    grid
        For objects in 3D, a blank image with the labels' axes and calibration; else None. The
        arrays are then (Z, H, W) or (T, Z, H, W), and the table's `frame` counts volumes.
    """

    labels: NDArray[np.uint32]
    field: NDArray[np.float32]
    table: Table
    whole: list[Outline] | None = None
    _: KW_ONLY
    reading: Reading | None = None
    warning: str = ""
    grid: Image | None = None

    @cached_property
    def contours(self) -> list[Outline]:
        """One outline per object, whole where that is known. In 3D, one for each of its slices."""
        if self.whole is not None:
            return self.whole
        return trace_labels(self.labels.reshape(self.grid.shape) if self.grid else self.labels)

    @cached_property
    def entropy(self) -> NDArray[np.float32]:
        """The doubt at each pixel, from 0 to 1 bit. It is high where `field` is near 0."""
        return entropy(self.field).astype(np.float32, copy=False)
