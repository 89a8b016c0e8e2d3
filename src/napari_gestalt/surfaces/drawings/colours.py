"""The planes in which a drawing's inks can differ."""

import numpy as np

from napari_gestalt.image import Image, as_image
from napari_gestalt.image.no_data import nearest_filled
from napari_gestalt.surfaces.diffusion import Window


def ink_planes(image: Image, grey: Window) -> list[Window]:
    """Brightness, two planes of colour if there is any, and opacity if it varies."""
    if not image.colour:
        return [grey]
    colours, planes = np.asarray(image.pixels), [grey]

    def channel(k: int) -> Window:
        return as_image(image, k).grey(fill=nearest_filled)

    opacity: Window | float = 1.0
    if colours.shape[-1] == 4 and np.ptp(alpha := channel(3)):
        # No one grey behind the ink contrasts with both black and white.
        opacity = alpha / np.abs(alpha).max()
        planes.append(opacity * (np.ptp(grey) or 1))
    if any((colours[..., k] != colours[..., 1]).any() for k in (0, 2)):
        green = channel(1)
        planes += [opacity * (channel(k) - green) for k in (0, 2)]
    return planes
