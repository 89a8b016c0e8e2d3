"""An image's derivatives and local range, octave by octave."""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel
from napari_gestalt.image.filters import blur, dilate

JET = 6  # value, two slopes, Laplacian, and the two parts of the traceless Hessian
LOW, HIGH, TEXTURE = 2 * JET, 2 * JET + 1, 2 * JET + 2
CHANNELS = 16  # two jets, the three above, and padding to a whole vector register


@dataclass(frozen=True, eq=False)
class Octave:
    """Measurements at two blurs. Sample (i, j) lies on pixel (i * step, j * step)."""

    channels: Floats
    step: int

    def at(self, rows: Floats, columns: Floats) -> Floats:
        """The (CHANNELS, n) measurements at these pixels."""
        out = np.empty((CHANNELS, len(rows)), np.float32)
        _interpolate(self.channels, rows, columns, np.float32(1 / self.step), out)
        return out


def octaves(plane: Floats, step: int, count: int, detail: Floats | None = None) -> list[Octave]:
    """Measure `plane`, whose samples are `step` pixels apart, and its halvings.

    With the `detail` that was lost in making `plane`, texture and range are measured too.
    """
    found = []
    for _ in range(count):
        plane = np.ascontiguousarray(plane)
        soft = blur(plane, 2)
        low = high = texture = plane
        if detail is not None:
            low, high, texture = -blur(dilate(-plane, 2)), blur(dilate(plane, 2)), blur(detail)
            detail = blur(np.abs(plane - soft))[::2, ::2]
        found.append(Octave(_measure(plane, soft, low, high, texture), step))
        plane, step = soft[::2, ::2], 2 * step
    return found


@fast_kernel
def jets_at(plane: Floats, rows: Floats, columns: Floats) -> Floats:
    """The (JET, n) derivatives at whole pixels."""
    out = np.empty((JET, len(rows)), np.float32)
    for i in range(len(rows)):
        jet = _jet(plane, int(rows[i]), int(columns[i]))
        for part in range(JET):
            out[part, i] = jet[part]
    return out


@fast_kernel
def _jet(plane: Floats, y: int, x: int) -> tuple[float, ...]:
    up, down = max(y - 1, 0), min(y + 1, plane.shape[0] - 1)
    left, right = max(x - 1, 0), min(x + 1, plane.shape[1] - 1)
    value, half = plane[y, x], np.float32(0.5)
    yy = plane[up, x] + plane[down, x] - value - value
    xx = plane[y, left] + plane[y, right] - value - value
    xy = half * (plane[up, left] + plane[down, right] - plane[up, right] - plane[down, left])
    dy, dx = half * (plane[down, x] - plane[up, x]), half * (plane[y, right] - plane[y, left])
    return value, dy, dx, yy + xx, yy - xx, xy


@fast_kernel
def _measure(plane: Floats, soft: Floats, low: Floats, high: Floats, texture: Floats) -> Floats:
    height, width = plane.shape
    out = np.empty((height, width, CHANNELS), np.float32)
    for y in range(height):
        for x in range(width):
            sharp, blurred = _jet(plane, y, x), _jet(soft, y, x)
            for part in range(JET):
                out[y, x, part] = sharp[part]
                out[y, x, JET + part] = blurred[part]
            out[y, x, LOW], out[y, x, HIGH] = low[y, x], high[y, x]
            out[y, x, TEXTURE], out[y, x, CHANNELS - 1] = texture[y, x], 0
    return out


@fast_kernel
def _interpolate(
    channels: Floats, rows: Floats, columns: Floats, scale: np.float32, out: Floats
) -> None:
    height, width, depth = channels.shape
    flat = channels.reshape(-1)
    mixed = np.empty(CHANNELS, np.float32)
    for i in range(len(rows)):
        y, x = rows[i] * scale, columns[i] * scale
        top, left = min(int(y), height - 1), min(int(x), width - 1)
        down, across = y - np.float32(top), x - np.float32(left)
        # With unsigned indices, and a length that is no constant, the loop is vectorised.
        a = np.uint64((top * width + left) * depth)
        b = a + np.uint64(depth if left + 1 < width else 0)
        below = np.uint64(width * depth if top + 1 < height else 0)
        for c in range(np.uint64(depth)):
            upper = flat[a + c] + across * (flat[b + c] - flat[a + c])
            lower = flat[a + below + c] + across * (flat[b + below + c] - flat[a + below + c])
            mixed[c] = upper + down * (lower - upper)
        for c in range(np.uint64(CHANNELS)):
            out[c, np.uint64(i)] = mixed[c]
