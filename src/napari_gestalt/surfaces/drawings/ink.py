"""An image as a drawing: smoothed planes, and the least difference that counts as ink."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.image.filters import without_spikes

CHROMA = 0.35
"""The weight of colour against brightness; JPEG blurs colour more."""
BLURS = {0.5: 0.03, 0.7: 0.1, 1.2: 1.0}
"""Smoothing in pixels, and the noise that each may leave as a share of the range."""
FEWEST_BLOCKS, LARGEST_BLOCK = 40, 16
"""Enlarged pixels are at least so many a side and at most so large. Other blocks were drawn."""
BAND = 256
"""Rows that are smoothed between reports of progress."""
RINGING = 0.07
"""The share of the range that JPEG may leave beside the strongest ink."""
DEVIATIONS = 5.5
"""Ink differs from the backdrop by more than this many deviations of the smoothed noise."""
LEVELS = 3.6
"""Faint ink also differs by more than this many grey levels, which banding does not."""


@dataclass(frozen=True, eq=False)
class Ink:
    """Smoothed (channels, H, W) planes, and the differences that count in them.

    Attributes
    ----------
    threshold
        The least that is taken for ink.
    sure, floor
        The least that is ink wherever it lies, and the most that noise or rounding explains.
    """

    planes: Floats
    threshold: float
    sure: float
    floor: float

    @classmethod
    def read(cls, channels: Sequence[Floats], progress: Progress) -> "Ink":
        """Smooth brightness, and any planes of colour after it, as little as the noise allows."""
        planes, level = np.empty((len(channels), *channels[0].shape), np.float32), 0.0
        for k, channel in enumerate(channels):
            progress(0, "Reading the drawing")
            np.multiply(_without_glare(channel), CHROMA if k else 1, out=planes[k])
            level = max(level, _grey_level(channel))
        zoom = _zoom(planes[0])
        for blur, allowed in BLURS.items():
            smooth = _smoothed(planes, blur * zoom, progress)
            spread = float(np.linalg.norm(np.ptp(smooth, axis=(1, 2))))
            noise = float(np.linalg.norm([*map(_noise, planes, smooth)]))
            if noise <= allowed * spread:
                break
        sure = max(RINGING * spread, DEVIATIONS * noise, 1e-30)
        return cls(smooth, sure, sure, max(DEVIATIONS * noise, LEVELS * level))


def _smoothed(planes: Floats, blur: float, progress: Progress) -> Floats:
    """A Gaussian filter, a band of rows at a time."""
    smooth, margin = np.empty_like(planes), int(3 * blur) + 1
    for top in range(0, planes.shape[1], BAND):
        progress(0, "Reading the drawing")
        above = min(margin, top)
        band = planes[:, top - above : top + BAND + margin]
        band = ndimage.gaussian_filter(band, (0, blur, blur), truncate=3)
        smooth[:, top : top + BAND] = band[:, above : above + BAND]
    return smooth


def _zoom(plane: Floats) -> float:
    """The side of the blocks in a picture that was enlarged by repeating its pixels, or 1."""
    sides = []
    for lines in (plane, plane.T):
        runs = np.diff(np.flatnonzero((lines[1:] != lines[:-1]).any(axis=1)))
        if len(runs) < FEWEST_BLOCKS or not 2 < np.median(runs) <= runs.min() + 1:
            return 1
        sides.append(float(np.median(runs)))
    return min(sides) if np.ptp(sides) <= 1 and min(sides) <= LARGEST_BLOCK else 1


def _sample(plane: Floats) -> Floats:
    return plane.ravel()[np.random.default_rng(0).integers(plane.size, size=2**14)]


def _without_glare(plane: Floats) -> Floats:
    """Level hot and dead pixels, if rare values make most of the range. Dither's dots do not."""
    usual = np.ptp(np.quantile(_sample(plane), [0.01, 0.99]))
    return without_spikes(plane) if np.ptp(plane) > 2 * usual else plane


def _grey_level(plane: Floats) -> float:
    """The step between the values that a plane can hold, or 0 if it does not recur."""
    steps = np.sort(np.diff(np.unique(_sample(plane))))
    return float(steps[0]) if len(steps) > 2 and steps[2] < 1.5 * steps[0] else 0.0


def _noise(raw: Floats, smooth: Floats) -> float:
    """The deviation of the noise in `smooth`, from its quietest pairs of pixels."""
    if min(raw.shape) < 4:
        return 0.0
    rows, columns = np.random.default_rng(0).integers(np.subtract(raw.shape, 3), size=(4096, 2)).T
    block = raw[rows + np.array([[0], [0], [1], [1]]), columns + np.array([[0], [1], [0], [1]])]
    steps = [smooth[rows + r, columns + c] - smooth[rows, columns] for r, c in ((3, 0), (0, 3))]
    # The lower quartile of |a - b| is 0.45 deviations. Fine gratings leave no quiet pairs in
    # `smooth`, and there the raw pixels set a bound.
    quiet = np.quantile(np.abs(steps), 0.25, axis=1).min() / 0.45
    return float(min(quiet, 2 * np.quantile(np.ptp(block, axis=0), 0.2)))
