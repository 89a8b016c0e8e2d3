"""Whether an image shows an edge along a curve inside the figure."""

import numpy as np

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.contours.curves import Curve, pixels, unit
from napari_gestalt.contours.regions import depth_inside
from napari_gestalt.image.filters import blur

DEEP = 2.5  # pixels inside the figure, from where its own border no longer shows in the slope
FAINTEST = 0.03  # share of the slope at the figure's border below which the figure is flat


def signed_depth(figure: Mask) -> Floats:
    """How many pixels deep each pixel lies in the figure; negative on the ground."""
    inside, outside = (
        depth_inside(np.ascontiguousarray(part, np.uint8)) for part in (figure, ~figure)
    )
    return blur(inside - outside)


def _gradient(plane: Floats) -> Floats:
    return np.array(np.gradient(plane) if min(plane.shape) > 1 else [plane * 0] * 2, np.float32)


class Edges:
    """The slope of the brightness, in units of the usual one inside the figure.

    It is positive towards the side that is more unlike the ground, and 0 near the ground.
    """

    def __init__(self, plane: Floats, depth: Floats) -> None:
        (down, across), inward = _gradient(plane), _gradient(depth)
        rim, deep = np.abs(depth) < 1, depth > DEEP
        step = float((down * inward[0] + across * inward[1])[rim].sum() / max(rim.sum(), 1))
        slope = (down + 1j * across) * deep
        usual = np.median(np.abs(slope[deep])) if deep.any() else 0.0
        self.slope = slope * np.float32(np.sign(step) / (usual + FAINTEST * abs(step) + 1e-9))
        self.deep = deep

    def along(self, curves: Curve) -> Reals:
        """The slope to the left at each point of open curves (..., n), compressed."""
        left = 1j * unit(np.gradient(curves, axis=-1))
        return np.arcsinh((self.slope[pixels(curves, self.slope.shape)] * left.conj()).real)

    def beside(self, curve: Curve) -> Reals:
        """The mean slope to the left along a curve, and along those a pixel to either side."""
        beside = curve + np.array([[-1j], [0], [1j]]) * unit(np.gradient(curve))
        known = self.deep[pixels(beside, self.deep.shape)].sum(axis=1)
        return np.asarray(self.along(beside).sum(axis=1) / (known + 1))
