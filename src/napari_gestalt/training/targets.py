"""What the network should give for a crop, and how much each pixel counts."""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import kernel
from napari_gestalt.contours.regions import areas, depth_inside, window
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND, SIZE, UNIT_DIAMETER
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.training.example import Example

REACH = 3  # pixels from a second object at which the boundary map has faded to nothing
LARGE, TOO_LARGE = 2.8, 3.8
"""In working sizes. Past the second an object is background, so that its grain is not taken for
objects: a coarser octave finds it. Between the two, either answer will do."""
SMALL, TOO_SMALL = 0.25, 0.13
"""The same at the other end, so that neither a colony nor a well is taken for one object."""


def true_maps(example: Example) -> Floats:
    """The (4, H, W) maps of an example's objects."""
    return _true_maps(example.objects.indices, example.objects.indptr, *example.valid.shape)


def targets(crop: Example, working: float) -> tuple[Floats, Floats]:
    """The true maps, and the weight of each pixel: most near small objects, and 0 if unknown."""
    maps, diameters = true_maps(crop), np.sqrt(4 / np.pi * areas(crop.objects))
    # The crop's edge may cut an object, but it leaves some of its kind whole.
    scale = np.maximum(diameters, 0.8 * crop.diameter) / working

    def painted(values: NDArray[np.floating] | NDArray[np.bool_]) -> Floats:
        return np.asarray(crop.objects.T @ values.astype(np.float32)).reshape(crop.valid.shape)

    near = dilate(painted((crop.diameter / diameters).clip(0.7, 3)), 3)
    weights = blur(np.where(near > 0, near, np.float32(0.7)) + 2 * dilate(maps[BOUNDARY], 2), 2)
    if (scale > LARGE).any():
        maps *= painted(scale > TOO_LARGE) == 0
        weights *= painted((scale > LARGE) & (scale <= TOO_LARGE)) == 0
    if crop.diameter < TOO_SMALL * working:
        maps[:] = 0
    elif crop.diameter < SMALL * working:
        weights *= np.where(near > 0, np.float32(0.25), np.float32(1))
    return maps, weights * crop.valid


@kernel
def _true_maps(
    pixels: NDArray[np.int32], starts: NDArray[np.int32], height: int, width: int
) -> Floats:
    maps = np.zeros((4, height, width), np.float32)
    closest = np.zeros((height, width), np.float32)
    for index in range(len(starts) - 1):
        own = pixels[starts[index] : starts[index + 1]]
        size = np.log2(np.sqrt(4 / np.pi * len(own)) / UNIT_DIAMETER)
        mask, top, left = window(own, height, width, REACH)
        depth, deepest = depth_inside(mask), 1.0
        for y in range(mask.shape[0]):
            for x in range(mask.shape[1]):
                deepest, mask[y, x] = max(deepest, depth[y, x]), 1 - mask[y, x]
        away = depth_inside(mask)
        for y in range(mask.shape[0]):
            for x in range(mask.shape[1]):
                r, c = top + y, left + x
                near = min(max((REACH - away[y, x]) / (REACH - 1.4), 0.0), 1.0)
                maps[BOUNDARY, r, c] = max(maps[BOUNDARY, r, c], min(near, closest[r, c]))
                closest[r, c] = max(closest[r, c], near)
                if not mask[y, x]:
                    inward = (depth[y, x] - 0.5) / (deepest - 0.5)
                    maps[FOREGROUND, r, c], maps[SIZE, r, c] = 1, size
                    maps[DISTANCE, r, c] = max(maps[DISTANCE, r, c], inward)
    return maps
