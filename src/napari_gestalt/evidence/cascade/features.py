"""What a pixel's surroundings look like, whatever their rotation, gain and offset."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel
from napari_gestalt.evidence.cascade.pyramid import (
    HIGH,
    JET,
    LOW,
    TEXTURE,
    Octave,
    jets_at,
    octaves,
)
from napari_gestalt.image.filters import blur

PER_JET = 7
PER_OCTAVE = 2 * PER_JET + 3
WIDEST = 4  # the octave whose range, over some 200 pixels, is the yardstick of contrast
OBJECT_WIDE = 1  # the octave whose range spans about one object
QUIET = 0.02  # share of that yardstick below which local contrast is not amplified


class Pyramid:
    """An image at the size at which a model reads it, with its pyramid."""

    def __init__(self, image: Floats, count: int = WIDEST + 1) -> None:
        # Only differences matter; centring keeps a large offset from using up float32's digits.
        low, high = float(image.min()), float(image.max())
        self.image = image - np.float32(low / 2 + high / 2)
        self.image /= np.float32((high - low) or 1)
        self.shape = image.shape
        self.fine = blur(self.image)
        soft = blur(self.fine)
        detail = blur(np.abs(self.image - soft))[::2, ::2]
        self.octaves = octaves(soft[::2, ::2], 2, count, detail)

    def contrast(self, rows: Floats, columns: Floats, octave: int = WIDEST) -> Floats:
        """The range of brightness within some 6 * 2^octave pixels of these."""
        around = self.octaves[octave].at(rows, columns)
        return around[HIGH] - around[LOW] + np.float32(1e-6)


def feature_count(depth: int, context: int, fine: bool = True) -> int:
    """How many `features_at` gives for `depth` octaves of the image and `context` of maps."""
    return depth * PER_OCTAVE + 2 * PER_JET * context + (2 * PER_JET + 1) * fine


def features_at(
    view: Pyramid,
    rows: Floats,
    columns: Floats,
    depth: int,
    context: Sequence[Sequence[Octave]] = (),
    first: int | None = None,
) -> Floats:
    """The (features, n) description of these pixels.

    It covers the pixels themselves and `depth` octaves, or with `first`, that many octaves from
    there on. `context` holds the octaves of maps from an earlier stage.
    """
    count, start = len(rows), first or 0
    out = np.empty((feature_count(depth, sum(map(len, context)), first is None), count), np.float32)
    yardstick = view.contrast(rows, columns, start + WIDEST)
    levels = [octave.at(rows, columns) for octave in view.octaves[start : start + depth]]
    gains = [1 / (level[HIGH] - level[LOW] + np.float32(QUIET) * yardstick) for level in levels]
    heading = np.zeros((4, count), np.float32)
    centre, at = levels[0][0], 0
    if first is None:
        sharp, fine = jets_at(view.image, rows, columns), jets_at(view.fine, rows, columns)
        centre, at = fine[0], 2 * PER_JET + 1
        _invariants(sharp, centre, gains[0], heading, out[:PER_JET])
        _invariants(fine, centre, gains[0], heading, out[PER_JET:])
        inward = np.minimum(
            np.minimum(rows, view.shape[0] - 1 - rows),
            np.minimum(columns, view.shape[1] - 1 - columns),
        )
        out[at - 1] = np.maximum(4 - inward, 0)
    for level, gain in zip(levels, gains, strict=True):
        _invariants(level[:JET], centre, gain, heading, out[at:])
        _invariants(level[JET:], centre, gain, heading, out[at + PER_JET :])
        at += PER_OCTAVE
        out[at - 3] = (centre - level[LOW]) * gain
        out[at - 2] = np.log(gain * yardstick)
        out[at - 1] = np.log(level[TEXTURE] * gain + np.float32(0.002))
    zero, one = np.zeros(count, np.float32), np.ones(count, np.float32)
    for octave in (octave for pyramid in context for octave in pyramid):
        level = octave.at(rows, columns)
        _invariants(level[:JET], zero, one, heading, out[at:])
        _invariants(level[JET:], zero, one, heading, out[at + PER_JET :])
        at += 2 * PER_JET
    return out


@fast_kernel
def _invariants(jet: Floats, centre: Floats, gain: Floats, heading: Floats, out: Floats) -> None:
    """Describe a jet without reference to the axes, and against the `heading` of the last one.

    Each loop writes few rows, since the compiler gives up on vectorising one that writes many.
    """
    value, dy, dx, laplacian, stretch, shear = jet[0], jet[1], jet[2], jet[3], jet[4], jet[5]
    tiny, count = np.float32(1e-6), len(centre)
    for i in range(count):
        out[0, i] = (value[i] - centre[i]) * gain[i]
    for i in range(count):
        out[1, i] = laplacian[i] * gain[i]
    for i in range(count):
        bend = stretch[i] * (dy[i] * dy[i] - dx[i] * dx[i]) + shear[i] * (dy[i] + dy[i]) * dx[i]
        out[2, i] = bend * gain[i] / (dy[i] * dy[i] + dx[i] * dx[i] + tiny * tiny)
    for pair in range(2):
        a, b = jet[1 + 3 * pair], jet[2 + 3 * pair]
        last_a, last_b = heading[2 * pair], heading[2 * pair + 1]
        size, along = out[3 + 2 * pair], out[4 + 2 * pair]
        for i in range(count):
            size[i] = np.sqrt(a[i] * a[i] + b[i] * b[i]) * gain[i]
        for i in range(count):
            along[i] = (a[i] * last_a[i] + b[i] * last_b[i]) * gain[i]
        for i in range(count):
            unit = gain[i] / (size[i] + np.float32(1e-3))
            last_a[i], last_b[i] = a[i] * unit, b[i] * unit
