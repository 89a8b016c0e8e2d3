"""A plane's brightness and its local range, against which a candidate's contrast is measured."""

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats
from napari_gestalt.image.filters import blur, dilate

HALVINGS = 4  # after the first, so that the range is that of some 200 pixels
QUIET = 0.02  # share of that range below which a contrast is not amplified


class Brightness:
    """`fine` is the lightly blurred plane, in a range of about 1."""

    def __init__(self, plane: Floats) -> None:
        low, high = float(plane.min()), float(plane.max())
        self.fine = blur((plane - np.float32(low / 2 + high / 2)) / np.float32((high - low) or 1))
        coarse = blur(self.fine)[::2, ::2]
        for _ in range(HALVINGS):
            coarse = blur(coarse, 2)[::2, ::2]
        self._range = blur(dilate(coarse, 2) + dilate(-coarse, 2))

    def range_at(self, places: Floats) -> Floats:
        """The range of brightness around some (2, n) pixels."""
        at = places / 2 ** (HALVINGS + 1)
        return ndimage.map_coordinates(self._range, at, order=1, mode="nearest") + np.float32(1e-6)
