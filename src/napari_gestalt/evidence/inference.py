"""Running the network on one plane, without JAX."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import inner_kernel, kernel, parallel_map, serial_blas, thread_count
from napari_gestalt.evidence import convolution
from napari_gestalt.evidence.lanes import LANES
from napari_gestalt.evidence.maps import SIZE
from napari_gestalt.evidence.unet import MAPS, STRIDE, forward

WORTH_A_THREAD = 10**7  # multiplications
PARTS_PER_THREAD = 3  # so that one which joins late still has a share
LOGISTIC_COST = 30  # in multiplications
NOTHING = np.zeros(0, np.float32)


class Inference:
    """The `Layers` of some weights, on (H, W, C) arrays whose C is padded to whole `LANES`."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._layers: dict[str, tuple[Floats, Floats]] = {}
        for name in (name for name in weights if not name.endswith(" bias")):
            kind = name.split()[0]
            taken = {"halve": 4, "double": 1, "head": 1}.get(kind, 9)
            given = 4 if kind == "double" else 1
            matrix = _padded(_padded(weights[name].T, taken).T, given)
            if taken == 9:
                matrix = convolution.transformed(matrix.reshape(3, 3, -1, matrix.shape[1]))
            else:
                matrix = convolution.packed(matrix)
            self._layers[name] = matrix, _padded(weights[f"{name} bias"], given)

    @serial_blas()
    def __call__(self, views: Floats) -> Floats:
        """The (maps, H, W) of some views: three chances, and then the size."""
        maps = np.empty((MAPS, *views.shape[1:]), np.float32)
        raw = forward(self, np.ascontiguousarray(views))
        _shared(partial(_unfold, raw, maps), maps.shape[1], LOGISTIC_COST * maps[:, 0].size)
        return maps

    def stem(self, views: Floats) -> Floats:
        """See `Layers`. The views are continued with zeros to a multiple of `STRIDE`."""
        height, width = (-(-side // STRIDE) * STRIDE // 2 for side in views.shape[1:])
        folded = np.zeros((height, width, -(-4 * len(views) // LANES) * LANES), np.float32)
        _fold(views, folded)
        return self._convolved("stem", folded, -np.inf, None)

    def convolve(self, name: str, x: Floats, onto: Floats | None = None) -> Floats:
        """See `Layers`."""
        return self._convolved(name, x, 0.0, onto)

    def halve(self, name: str, x: Floats) -> Floats:
        """See `Layers`."""
        return self._mixed(name, x, 2, None)

    def double(self, name: str, x: Floats, onto: Floats) -> Floats:
        """See `Layers`. It adds in place."""
        return self._mixed(name, x, 1, onto)

    def head(self, x: Floats) -> Floats:
        """See `Layers`. The 2 x 2 pixels stay folded."""
        return self._mixed("head", x, 1, None)

    def _convolved(self, name: str, x: Floats, floor: float, onto: Floats | None) -> Floats:
        (filters, bias), (height, width) = self._layers[name], x.shape[:2]
        out = (
            np.empty((height, width, len(bias)), np.float32) if onto is None or onto is x else onto
        )
        added = NOTHING if onto is None else onto.ravel()
        run = partial(
            convolution.convolve, x.ravel(), height, width, floor, filters, bias, added, out.ravel()
        )
        _shared(run, -(-height // convolution.STEP) * -(-width // convolution.STEP), len(filters))
        return out

    def _mixed(self, name: str, x: Floats, fold: int, onto: Floats | None) -> Floats:
        (matrix, bias), height, width = self._layers[name], len(x) // fold, x.shape[1] // fold
        out = np.empty((height, width, len(bias)), np.float32) if onto is None else onto
        unfold, added = (1, NOTHING) if onto is None else (2, onto.ravel())
        run = partial(
            convolution.mix, x.ravel(), width, fold, unfold, matrix, bias, added, out.ravel()
        )
        _shared(run, height * width, len(matrix))
        return out


def _shared(run: Callable[[int, int], None], count: int, cost: int) -> None:
    """Run a kernel over `count` places, in parts that threads can share."""
    parts = min(PARTS_PER_THREAD * thread_count(), count * cost // WORTH_A_THREAD + 1)
    parallel_map(lambda i: run(count * i // parts, count * (i + 1) // parts), range(parts))


def _padded(values: Floats, groups: int) -> Floats:
    """Each of so many groups along the last axis, filled up with zeros to whole `LANES`."""
    *others, count = values.shape
    out = np.zeros((*others, groups, -(-count // groups // LANES) * LANES), np.float32)
    out[..., : count // groups] = values.reshape(*others, groups, -1)
    return out.reshape(*others, -1)


@kernel
def _fold(views: Floats, out: Floats) -> None:
    count, height, width = views.shape
    for y in range(height):
        for view in range(count):
            for x in range(width):
                out[y >> 1, x >> 1, (2 * (y & 1) + (x & 1)) * count + view] = views[view, y, x]


@kernel
def _unfold(folded: Floats, out: Floats, first: int, last: int) -> None:
    for y in range(first, last):
        for which in range(MAPS):
            row = out[which, y]
            for x in range(len(row)):
                row[x] = folded[y >> 1, x >> 1, (2 * (y & 1) + (x & 1)) * MAPS + which]
            for x in range(len(row) if which != SIZE else 0):
                row[x] = _logistic(row[x])


@inner_kernel
def _logistic(logit: np.float32) -> np.float32:
    """To 1e-5. With no call of `exp`, a loop over it vectorises."""
    one, x = np.float32(1), min(max(logit, np.float32(-16)), np.float32(16)) * np.float32(-1 / 64)
    odds = one
    for term in range(5, 0, -1):
        odds = one + odds * x * np.float32(1 / term)
    for _ in range(6):
        odds *= odds
    return one / (one + odds)
