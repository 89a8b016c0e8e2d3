"""The kernels that run the network's layers, on flat (H, W, C) arrays with C in whole `LANES`.

A 3 x 3 convolution is Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016), which needs a quarter of
the multiplications: patches of 6 x 6 pixels are transformed, multiplied place by place with the
transformed filters, and transformed back into 4 x 4 pixels.
"""

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import inner_kernel, kernel
from napari_gestalt.evidence.lanes import LANES, at_least, filled, load, plus, store

PATCH, STEP = 6, 4  # pixels across what is read, and across what it gives
ROWS = 6  # of a matrix product whose sums fit in registers together
BATCH = 4 * ROWS  # patches or pixels multiplied at a time, within the second-level cache

_FILTERS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


def packed(matrix: Floats) -> Floats:
    """(..., inputs, outputs) weights in the order in which the kernels read them."""
    panels = matrix.reshape(*matrix.shape[:-1], -1, LANES).swapaxes(-2, -3)
    return np.ascontiguousarray(panels, np.float32).ravel()


def transformed(filters: Floats) -> Floats:
    """(3, 3, inputs, outputs) filters as `convolve` takes them."""
    return packed(np.tensordot(np.kron(_FILTERS, _FILTERS), np.concatenate(filters), 1))


@kernel
def convolve(
    values: Floats,
    height: int,
    width: int,
    floor: float,
    filters: Floats,
    bias: Floats,
    onto: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None:
    """For some patches in raster order: `out` is `onto`, if not empty, plus the convolution."""
    inputs, outputs, across = len(values) // (height * width), len(bias), -(-width // STEP)
    # One more `LANES` keeps the places of a patch out of each other's sets in the cache.
    wide, deep, square = BATCH * inputs + LANES, BATCH * outputs + LANES, PATCH * PATCH
    spread, sums = np.empty(square * wide, np.float32), np.empty(square * deep, np.float32)
    patch, half = np.empty(square * LANES, np.float32), np.empty(square * LANES, np.float32)
    for start in range(first, last, BATCH):
        count = min(BATCH, last - start)
        for index in range(-(-count // ROWS) * ROWS):
            top, left = (start + index) // across * STEP - 1, (start + index) % across * STEP - 1
            for lane in range(0, inputs, LANES):
                for i in range(PATCH):
                    for j in range(PATCH):
                        y, x, lanes = top + i, left + j, filled(0)
                        if 0 <= y < height and 0 <= x < width:
                            lanes = at_least(load(values, (y * width + x) * inputs + lane), floor)
                        store(patch, j * LANES, lanes)
                    _forwards(patch, 0, LANES, half, i * LANES, PATCH * LANES)
                for j in range(PATCH):
                    at = j * wide + index * inputs + lane
                    _forwards(half, j * PATCH * LANES, LANES, spread, at, PATCH * wide)
        for place in range(square):
            _multiply(
                spread[place * wide :],
                filters[place * inputs * outputs :],
                sums[place * deep :],
                count,
                inputs,
                outputs,
            )
        for index in range(count):
            top, left = (start + index) // across * STEP, (start + index) % across * STEP
            for lane in range(0, outputs, LANES):
                for j in range(PATCH):
                    at = j * deep + index * outputs + lane
                    _backwards(sums, at, PATCH * deep, half, j * LANES, PATCH * LANES)
                for i in range(min(STEP, height - top)):
                    _backwards(half, i * PATCH * LANES, LANES, patch, 0, LANES)
                    for j in range(min(STEP, width - left)):
                        at = ((top + i) * width + left + j) * outputs + lane
                        lanes = plus(load(patch, j * LANES), 1, load(bias, lane))
                        store(out, at, plus(lanes, 1, load(onto, at)) if len(onto) else lanes)


@kernel
def mix(
    values: Floats,
    width: int,
    fold: int,
    unfold: int,
    matrix: Floats,
    bias: Floats,
    onto: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None:
    """A dense layer on the rectified values, for some places of a grid that is `width` across.

    Each place takes `fold` x `fold` pixels and gives `unfold` x `unfold`, added to any `onto`.
    """
    inputs, outputs = len(matrix) // len(bias), len(bias)
    taken, given = inputs // fold, outputs // unfold
    rows, sums = np.empty(BATCH * inputs, np.float32), np.empty(BATCH * outputs, np.float32)
    for start in range(first, last, BATCH):
        count = min(BATCH, last - start)
        for index in range(-(-count // ROWS) * ROWS):
            y, x = divmod(min(start + index, last - 1), width)
            for i in range(fold):
                source, at = ((y * fold + i) * width + x) * taken, index * inputs + i * taken
                for lane in range(0, taken, LANES):
                    store(rows, at + lane, at_least(load(values, source + lane), 0))
        _multiply(rows, matrix, sums, count, inputs, outputs)
        for index in range(count):
            y, x = divmod(start + index, width)
            for i in range(unfold):
                for lane in range(0, given, LANES):
                    at, own = ((y * unfold + i) * width + x) * given + lane, i * given + lane
                    lanes = plus(load(sums, index * outputs + own), 1, load(bias, own))
                    store(out, at, plus(lanes, 1, load(onto, at)) if len(onto) else lanes)


@inner_kernel
def _multiply(
    rows: Floats, matrix: Floats, out: Floats, count: int, inputs: int, outputs: int
) -> None:
    """`count` rows, and as many more as make whole `ROWS`, times a `packed` matrix."""
    for lane in range(0, outputs, LANES):
        for row in range(0, count, ROWS):
            a = b = c = d = e = f = filled(0)
            for k in range(inputs):
                weights, at = load(matrix, lane * inputs + k * LANES), row * inputs + k
                a = plus(a, rows[np.uintp(at)], weights)
                b = plus(b, rows[np.uintp(at + inputs)], weights)
                c = plus(c, rows[np.uintp(at + 2 * inputs)], weights)
                d = plus(d, rows[np.uintp(at + 3 * inputs)], weights)
                e = plus(e, rows[np.uintp(at + 4 * inputs)], weights)
                f = plus(f, rows[np.uintp(at + 5 * inputs)], weights)
            at = row * outputs + lane
            store(out, at, a)
            store(out, at + outputs, b)
            store(out, at + 2 * outputs, c)
            store(out, at + 3 * outputs, d)
            store(out, at + 4 * outputs, e)
            store(out, at + 5 * outputs, f)


@inner_kernel
def _forwards(values: Floats, at: int, step: int, out: Floats, to: int, stride: int) -> None:
    """Winograd's transform of six values along one axis."""
    a, b, c = load(values, at), load(values, at + step), load(values, at + 2 * step)
    d, e, f = load(values, at + 3 * step), load(values, at + 4 * step), load(values, at + 5 * step)
    store(out, to, plus(plus(e, -5, c), 4, a))
    store(out, to + 5 * stride, plus(plus(f, -5, d), 4, b))
    even, odd = plus(e, -4, c), plus(d, -4, b)
    store(out, to + stride, plus(even, 1, odd))
    store(out, to + 2 * stride, plus(even, -1, odd))
    even, odd = plus(e, -1, c), plus(d, -1, b)
    store(out, to + 3 * stride, plus(even, 2, odd))
    store(out, to + 4 * stride, plus(even, -2, odd))


@inner_kernel
def _backwards(values: Floats, at: int, step: int, out: Floats, to: int, stride: int) -> None:
    """The four pixels that six transformed sums stand for, along one axis."""
    b, c = load(values, at + step), load(values, at + 2 * step)
    d, e = load(values, at + 3 * step), load(values, at + 4 * step)
    near, near_odd, far, far_odd = plus(b, 1, c), plus(b, -1, c), plus(d, 1, e), plus(d, -1, e)
    store(out, to, plus(plus(load(values, at), 1, near), 1, far))
    store(out, to + stride, plus(near_odd, 2, far_odd))
    store(out, to + 2 * stride, plus(near, 4, far))
    store(out, to + 3 * stride, plus(plus(load(values, at + 5 * step), 1, near_odd), 8, far_odd))
