"""Debris, lines and scale bars so bright that they hide the objects around them.

Only reading the image both as it is and with them capped tells such glare among dim objects from
a few bright objects on a faint ground.
"""

from collections.abc import Callable

import numpy as np

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.compute import Progress, within
from napari_gestalt.image.filters import without_spikes
from napari_gestalt.image.zoom import resized
from napari_gestalt.surfaces.detections import ONE_OBJECT, SURE, WORTH, Detections
from napari_gestalt.surfaces.plane import Plane

BULK = (0.03, 0.97)  # the quantiles between which most of a plane lies
GLARING = 8.0  # ranges of that bulk by which a pixel must lie outside it to drown the rest
BUSY = 5.0  # that range in mean steps between neighbours; white noise has 3.3
GRAIN = 0.67  # mean chance of a good outline that the blobs of amplified noise stay below


def exposures(image: Floats, clumps: Numbered | None) -> list[Plane]:
    """The image without spikes and, if a few pixels could hide something, with those capped."""
    image = without_spikes(image)
    planes, step = [Plane(image, clumps)], 1 + int(np.sqrt(image.size) / 150)
    low, high = np.quantile(image[::step, ::step], BULK).tolist()
    span = high - low
    if 0 < GLARING * span < max(image.max() - high, low - image.min()):
        capped = image.clip(low - span, high + span)
        if span > BUSY * np.abs(np.diff(capped[::step].ravel())).mean():
            planes.append(Plane(capped, clumps))
    return planes


def best_exposure(
    read: Callable[[Plane, Progress], Detections], planes: list[Plane], progress: Progress
) -> Detections:
    """The first exposure's finding, unless what glares is no object and hides some."""
    first = read(planes[0], within(progress, 0, 1 / len(planes)))
    if len(planes) == 1:
        return first
    image, capped = first.plane.image, planes[1].image
    glare = resized((image > capped.max()) | (image < capped.min()), first.zoom)
    covered = first.surfaces @ glare.ravel()
    if covered[first.good > SURE].sum() > glare.sum() / 2:
        return first
    at_stake = (covered > 0) @ (first.good - WORTH)
    second = read(planes[1], within(progress, 0.5, 1))
    clear = len(second.good) and second.good.mean() > GRAIN
    return second if clear and second.gain > first.gain + at_stake + ONE_OBJECT else first
