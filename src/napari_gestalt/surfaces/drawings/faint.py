"""Faint ink in a drawing that also has strong ink, such as a caption or a frame.

Noise and JPEG's flaws come in every strength, the weak ones most. Ink has one strength, with next
to nothing between it and the backdrop, so a lower threshold is taken only in such a gap.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.surfaces.drawings.backdrop import common_tones, lighting
from napari_gestalt.surfaces.drawings.ink import Ink

STEPS = 2 ** -np.arange(0.5, 10, 0.5)
"""The thresholds that are tried, as shares of the one that is sure."""
DOUBTFUL, CLEAR = (0.7, 1.3), (1.7, 3.5)
"""Strengths, in thresholds, that lie in the gap, and that are ink beyond it."""
GAP = 4
"""There are this many times as many clear places as doubtful ones."""
PLACES, FEWEST = 8192, 24
"""How many places are looked at, and how many of them must be clear."""
NEAR, FAR = np.arange(-2, 3, 2), np.arange(-12, 13, 4)
"""Offsets in pixels at which a place's ink is sought, and at which strong ink may spoil it."""


def with_faint_ink(drawing: Ink) -> Ink:
    """The drawing with the lowest threshold that has a gap round it and ink beyond."""
    thresholds = [step for step in drawing.sure * STEPS if step > drawing.floor]
    if not thresholds:
        return drawing
    channels, height, width = drawing.planes.shape
    rows, columns = np.random.default_rng(0).integers((height, width), size=(PLACES, 2)).T

    def around(offsets: NDArray[np.int64]) -> Floats:
        down = (rows + offsets[:, None]).clip(0, height - 1)
        across = (columns + offsets[:, None]).clip(0, width - 1)
        at = (down[:, None] * width + across).reshape(len(offsets) ** 2, -1)
        return drawing.planes.reshape(channels, -1).take(at, axis=1)

    calm = np.linalg.norm(np.ptp(around(FAR), axis=1), axis=0) < CLEAR[1] * drawing.sure
    rows, columns = rows[calm], columns[calm]
    near = around(NEAR)
    contrast = np.linalg.norm(np.ptp(near, axis=1), axis=0)
    for threshold in reversed(thresholds):
        if (contrast > CLEAR[0] * threshold).sum() < FEWEST / 2:
            break
        finer = replace(drawing, threshold=float(threshold))
        tone = lighting(finer, common_tones(finer)[0][0]).at(rows, columns)
        strength = np.linalg.norm(near - tone[:, None], axis=0).max(axis=0) / threshold
        quiet, doubtful, _, clear = np.histogram(strength, [0, *DOUBTFUL, *CLEAR])[0]
        if min(quiet, clear) > max(GAP * doubtful, FEWEST):
            return finer
    return drawing
