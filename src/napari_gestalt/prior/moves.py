"""Collective moves on closed polygons with unit sides.

The measure is uniform in the edges' directions, given that the edges sum to zero: the limit of
the paper's Lebesgue measure as epsilon goes to 0. A move rewrites edges of `trial`, a copy of
`state`, and returns the factor that it contributes to the acceptance ratio, or 0 if it fails.
"""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, TURN, unsigned

NEWTON_STEPS = 6
"""Closing a bend takes about three. One that needs more is too large to be accepted."""


@fast_kernel
def _chord(state: Reals, first: int, stop: int) -> complex:
    row = column = 0.0
    for i in range(unsigned(first), unsigned(stop)):
        row += state[EDGE_ROW, i]
        column += state[EDGE_COLUMN, i]
    return complex(row, column)


@fast_kernel
def _rotate(state: Reals, first: int, stop: int, by: complex) -> None:
    for i in range(unsigned(first), unsigned(stop)):
        edge = complex(state[EDGE_ROW, i], state[EDGE_COLUMN, i]) * by
        state[EDGE_ROW, i], state[EDGE_COLUMN, i] = edge.real, edge.imag


@fast_kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@fast_kernel
def _rotation(angle: float) -> complex:
    """A turn by about `angle` that `-angle` undoes exactly, with no sine or cosine."""
    t = angle / 2
    scale = 1 / (1 + t * t)
    return complex((1 - t * t) * scale, 2 * t * scale)


@fast_kernel
def flip(state: Reals, trial: Reals, first: int, stop: int, kind: int) -> float:
    """Reflect an arc in its chord (kind 1), half-turn it (2), or do both (3).

    Each is its own inverse and keeps volume.
    """
    chord = _chord(state, first, stop)
    if _square(chord) < 1e-6:
        return 0.0
    mirror = chord * chord * (1 / _square(chord))
    for i in range(first, stop):
        j = unsigned(first + stop - 1 - i if kind & 2 else i)
        edge = complex(state[EDGE_ROW, j], state[EDGE_COLUMN, j])
        if kind & 1:
            edge = edge.conjugate() * mirror
        trial[EDGE_ROW, unsigned(i)], trial[EDGE_COLUMN, unsigned(i)] = edge.real, edge.imag
    return 1.0


@fast_kernel
def four_bar(trial: Reals, a: int, b: int, c: int, d: int, angle: float) -> float:
    """Turn arc AB about A, and close again at C on the same side of BD.

    The factor |BC x CD| before over after is the Jacobian of closing.
    """
    ab, bc, cd = _chord(trial, a, b), _chord(trial, b, c), _chord(trial, c, d)
    turn = _rotation(angle)
    bd = ab + bc + cd - ab * turn
    along = (_square(bd) + _square(bc) - _square(cd)) / 2
    across = _square(bd) * _square(bc) - along * along
    before = (bc.conjugate() * cd).imag
    if across < 1e-8 or before * before < 1e-8:
        return 0.0
    after = np.sqrt(across) if before > 0 else -np.sqrt(across)
    new_bc = bd * complex(along, -after) * (1 / _square(bd))
    _rotate(trial, a, b, turn)
    _rotate(trial, b, c, new_bc * bc.conjugate() * (1 / _square(bc)))
    _rotate(trial, c, d, (bd - new_bc) * cd.conjugate() * (1 / _square(cd)))
    return before / after


@fast_kernel
def _close(
    state: Reals, trial: Reals, twist: Reals, first: int, stop: int, sense: float
) -> tuple[complex, float]:
    """Twist each edge, map it by z -> (z + w) / (1 + conj(w) z), and twist it again.

    Newton's method finds the w that keeps the edges' sum. Returns w and the determinant of the
    sum's derivative in w, which is 0 on failure.
    """
    target, w = _chord(state, first, stop), 0j
    for _ in range(NEWTON_STEPS):
        sr = sc = pr = pc = qr = qc = 0.0
        for i in range(unsigned(first), unsigned(stop)):
            turn = complex(twist[0, i], sense * twist[1, i])
            z = complex(state[EDGE_ROW, i], state[EDGE_COLUMN, i]) * turn
            z *= 1.5 - 0.5 * _square(z)  # The map would magnify rounding in the length.
            below = 1 + w.conjugate() * z
            by_w = turn * below.conjugate() * (1 / _square(below))
            edge = (z + w) * by_w
            by_conjugate = edge * z * by_w * turn.conjugate()
            trial[EDGE_ROW, i], trial[EDGE_COLUMN, i] = edge.real, edge.imag
            sr, sc = sr + edge.real, sc + edge.imag
            pr, pc = pr + by_w.real, pc + by_w.imag
            qr, qc = qr - by_conjugate.real, qc - by_conjugate.imag
        miss, p, q = target - complex(sr, sc), complex(pr, pc), complex(qr, qc)
        determinant = _square(p) - _square(q)
        if abs(determinant) < 1e-6:
            break
        if _square(miss) < 1e-20:
            return w, abs(determinant)
        w += (p.conjugate() * miss - q * miss.conjugate()) * (1 / determinant)
        if _square(w) > 0.25:
            break
    return w, 0.0


@fast_kernel
def bend(state: Reals, trial: Reals, twist: Reals, first: int, stop: int) -> float:
    """Turn each edge by twice its `twist`, and spread the closing over edges `first:stop`.

    Closing is a Moebius map of the directions, which mostly turns the edges that lie across the
    gap. So a limb can bend with both of its sides together, which no hinge allows.
    """
    w, after = _close(state, trial, twist, first, stop, 1.0)
    if after == 0:
        return 0.0
    stretch = 1.0
    for i in range(unsigned(first), unsigned(stop)):
        z = complex(state[EDGE_ROW, i], state[EDGE_COLUMN, i]) * complex(twist[0, i], twist[1, i])
        stretch *= (1 - _square(w)) / _square(1 + w.conjugate() * z)
    # The way back must find the same map. Its edges go to spare rows of `twist`.
    back, before = _close(trial, twist[2:], twist, first, stop, -1.0)
    return stretch * before / after if _square(back + w) < 1e-12 else 0.0


@fast_kernel
def twist_limb(twist: Reals, tip: float, reach: float, softness: float, angle: float) -> None:
    """Set `twist` to turn the edges within `reach` of `tip` by `angle`, fading over `softness`."""
    nodes = twist.shape[1] - 2
    for i in range(twist.shape[1]):
        away = abs(i + 0.5 - tip)
        share = min(max((reach - min(away, nodes - away)) / softness + 0.5, 0.0), 1.0)
        turn = _rotation(angle / 2 * (share * share * (3 - 2 * share) - 2 * reach / nodes))
        twist[0, i], twist[1, i] = turn.real, turn.imag


@fast_kernel
def tip_weight(state: Reals, i: int) -> float:
    """How readily node `i` is taken as the tip of a limb: mostly, by its convex turn."""
    turn = max(state[TURN, unsigned(i)], 0.0)
    return 0.01 + turn * turn


@fast_kernel
def total_tip_weight(state: Reals, first: int, stop: int) -> float:
    """The sum of `tip_weight` over nodes `first:stop`."""
    total = 0.0
    for i in range(first, stop):
        total += tip_weight(state, i)
    return total
