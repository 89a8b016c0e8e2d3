"""The sides of an image that cut an outline, and what can be seen of the outline within them."""

from dataclasses import dataclass

import numpy as np
import shapely

from napari_gestalt.arrays import Reals
from napari_gestalt.contours.curves import Curve, to_curve
from napari_gestalt.contours.geometry import orient
from napari_gestalt.contours.outline import Outline

MARGIN = 0.75
"""In pixels. Tracing rounds the corners at which an object meets the border, so its outline is not
trusted this near."""
SLIVER = 2.5
"""In pixels. What reaches less far into the image shows nothing of its shape."""
_INWARDS = np.array([1, 1j, -1, -1j])


@dataclass(frozen=True, eq=False)
class Frame:
    """Sides of an image: the direction (k,) into it from each, and where each lies along that."""

    inwards: Curve
    levels: Reals

    @classmethod
    def of(cls, outline: Outline) -> "Frame":
        """The sides along which an outline runs. One that was drawn on beyond them has none."""
        marked = (
            np.zeros(len(outline.points), bool) if outline.on_border is None else outline.on_border
        )
        heights = (to_curve(outline.points)[:, None] * _INWARDS.conj()).real
        levels = heights.min(axis=0)
        along = marked[:, None] & (heights == levels) & (levels % 1 == 0.5)
        cutting = (along & np.roll(along, 1, axis=0)).any(axis=0)
        return cls(_INWARDS[cutting], levels[cutting])

    def _depths(self, curve: Curve) -> Reals:
        return np.asarray((curve[..., None] * self.inwards.conj()).real - self.levels)

    def stretches(self, outline: Outline) -> list[Curve]:
        """The outline less what follows these sides, with the object on the left; or nothing."""
        if not len(self.levels):
            return []
        fine = shapely.segmentize(shapely.linearrings(orient(outline.points)), MARGIN * 2)
        ring = to_curve(shapely.get_coordinates(fine)[:-1])
        depths = self._depths(ring).min(axis=1)
        if depths.max() < SLIVER:
            return []
        seen = depths > MARGIN
        ring, seen = (np.roll(one, -seen.argmin()) for one in (ring, seen))
        runs = np.split(ring, np.flatnonzero(np.diff(seen)) + 1)[1::2]
        return [run for run in runs if np.any(run != run[0])]

    def intrusion(self, arcs: Curve) -> Reals:
        """How much deeper than its ends each point of arcs (..., points) lies in the image."""
        depths = self._depths(arcs).min(axis=-1)
        return np.asarray(np.maximum(depths - depths[..., [0, -1]].max(axis=-1, keepdims=True), 0))

    def pushed_out(self, arcs: Curve) -> Curve:
        """The arcs, with each point moved out by its `intrusion`."""
        nearest = self._depths(arcs).argmin(axis=-1)
        return np.asarray(arcs - self.intrusion(arcs) * self.inwards[nearest])
