"""Proposals for the hidden arcs, from the Gaussian that has the prior's covariance.

Given where the seen points lie along the whole outline, the hidden ones are Gaussian too. That is
not known, so many layouts are tried: how long each gap is, where the outline starts, and how much
rougher it is than the prior expects. Each is weighed by how likely it makes the seen points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.contours.curves import Curve, lengths
from napari_gestalt.prior.gaps import POINTS
from napari_gestalt.prior.moments import GRID, power_law_table
from napari_gestalt.prior.state import ONE, unsigned

SEEN, HIDDEN = 24, 15
"""About how many points stand for all that is seen, and for all that is hidden."""
LAYOUTS = 128
CROWDED = 60
"""With more points than this, as many gaps need, there are fewer layouts: each costs their cube."""
MOST_HIDDEN = 0.75
"""The share of an outline, unless the gaps' chords alone are more."""
ROUGHNESS, ROUGH_EXPONENT = (1e-4, 3e-2), 3.5
"""Half of the layouts add noise of a power in this range, which falls so with the harmonic. The
roughest is like an animal's silhouette, so a prior of the wrong kind does not overshoot."""
FOREIGN = 5e-3
"""With this much added roughness, an outline is hardly of the prior's kind."""

# Chosen together on the training outlines of five sets, with 15, 30 and 50 % hidden.
NOISE = 1e-3
"""The deviation of a seen point, as a share of the seen length."""
EVIDENCE = 0.39
"""The weight of the seen points' log likelihood. Steps of equal length tie their two coordinates
together, and the Gaussian counts both."""
SPREAD, TAILS = 1.35, 5
"""Draws are so much wider than the Gaussian's, and follow Student's t with these degrees of
freedom: what is hidden may be rougher than what is seen."""
JITTER, ROUNDING = 0.15, 0.5
"""The further deviation of a seen point in a blurred picture, and that at a tip, in blurs."""
TAUTNESS, LEAST_SLACK = 0.7, 0.01
"""The share of the outline by which the gaps exceed their chords is likely as minus this power of
it, down to that share."""


@dataclass(frozen=True, eq=False)
class Proposals:
    """Draws of the hidden arcs.

    Attributes
    ----------
    arcs
        (2 pairs, gaps, POINTS). The second half deviates in the opposite way to the first.
    evidence
        The log likelihood of the seen stretches.
    fit
        How far, from 0 to 1, those are of the prior's kind and need no added roughness.
    """

    arcs: Curve
    evidence: float
    fit: float


def propose(
    stretches: Sequence[Curve], table: Curve, pairs: int, blur: float, random: np.random.Generator
) -> Proposals:
    """Draw pairs of opposite arcs across the gaps, under a covariance from `covariance_table`.

    `blur` is the length over which the picture has rounded the stretches' tips.
    """
    seen, along, owner, total = _observe(stretches)
    starts, stops = seen[np.diff(owner, append=-1) != 0], seen[np.diff(owner, prepend=-1) != 0]
    stops, gaps, inner = np.roll(stops, -1), len(stretches), max(HIDDEN // len(stretches), 3)
    effort = min(1, (CROWDED / (len(seen) + gaps * inner)) ** 3)
    count = max(round(LAYOUTS * effort), 4)
    hidden, phases, roughness, logs = _layouts(np.abs(stops - starts) / total, count, random)

    before, whole = np.cumsum(hidden, axis=1) - hidden, 1 + hidden.sum(axis=1)
    ends = along[np.diff(owner, append=-1) != 0] + before
    within = ends[..., None] + hidden[..., None] * (np.arange(1, inner + 1) / (inner + 1))
    places = np.hstack([along + before[:, owner], within.reshape(count, -1)]) / whole[:, None]
    centre = seen.mean()
    model = table, _rough_table(), roughness, places + phases[:, None], whole**2
    tips = np.concatenate([starts, stops])
    near = (
        np.exp(-np.abs(seen[:, None] - tips).min(axis=1) / (blur + 1e-300)) if blur else 0 * along
    )
    observed = (seen - centre) / total, NOISE + blur / total * (JITTER + ROUNDING * near)
    logs += EVIDENCE * _log_likelihoods(*model, *observed)

    weights = np.cumsum(np.exp(logs - logs.max()))
    picks = np.searchsorted(weights, (np.arange(pairs) + 0.5) / pairs * weights[-1])
    normal = random.standard_normal((pairs, 2 * gaps * inner)).view(np.complex128)
    normal *= SPREAD * np.sqrt(TAILS / random.chisquare(TAILS, (pairs, 1)))
    means, deviations = _draw(*model, *observed, picks, normal)
    arcs = np.empty((2 * pairs, gaps, inner + 2), np.complex128)
    arcs[..., 0], arcs[..., -1] = starts, stops
    drawn = np.vstack([means + deviations, means - deviations])
    arcs[..., 1:-1] = centre + total * drawn.reshape(-1, gaps, inner)
    evidence, fit = (
        logs.max() + np.log(weights[-1]),
        np.exp(-roughness[picks] / FOREIGN).mean() ** 3,
    )
    return Proposals(arcs @ _spline(inner + 2), float(evidence), float(fit))


def _observe(stretches: Sequence[Curve]) -> tuple[Curve, Reals, Indices, float]:
    """Points that crowd towards the tips, with the share of the seen length before each, its
    stretch, and that length."""
    arcs = [lengths(stretch) for stretch in stretches]
    total, done = sum(arc[-1] for arc in arcs), 0.0
    seen, along = [], []
    for stretch, arc in zip(stretches, arcs, strict=True):
        steps = _crowded(2 + int((SEEN - 2) * arc[-1] / total + 0.5)) * arc[-1]
        seen.append(np.interp(steps, arc, stretch))
        along.append((done + steps) / total)
        done += arc[-1]
    owner = np.repeat(np.arange(len(seen)), list(map(len, seen)))
    return np.concatenate(seen), np.concatenate(along), owner, total


def _layouts(
    chords: Reals, count: int, random: np.random.Generator
) -> tuple[Reals, Reals, Reals, Reals]:
    """The gaps' lengths (count, gaps) in seen lengths, and each layout's phase, roughness and log
    weight. Irrational steps cover the three evenly."""
    steps = np.arange(count) + 0.5
    least = chords.sum() / (1 + chords.sum())
    slack = max(MOST_HIDDEN - least, (1 - least) / 5) * (steps / count) ** 2
    extra = (least + slack) / (1 - least - slack) - chords.sum()
    shares = (chords + LEAST_SLACK) * random.lognormal(0, 0.7, (count, len(chords)))
    hidden = chords + extra[:, None] * shares / shares.sum(axis=1, keepdims=True)
    level = 2 * (steps * np.sqrt(2) % 1) - 1
    roughness = (level > 0) * ROUGHNESS[0] * (ROUGHNESS[1] / ROUGHNESS[0]) ** level
    logs = np.log(steps) - TAUTNESS * np.log(slack + LEAST_SLACK)
    return hidden, steps * (np.sqrt(5) - 1) / 2 % 1 / 2, roughness, logs


@cache
def _crowded(count: int) -> Reals:
    even = np.linspace(-1, 1, count)
    return np.asarray((1 + 0.3 * even + 0.7 * np.sin(even * np.pi / 2)) / 2)


@cache
def _rough_table() -> Curve:
    return power_law_table(ROUGH_EXPONENT)


@cache
def _spline(count: int) -> Curve:
    """The matrix that takes `count` points of an arc to `POINTS` of their cubic spline."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(np.linspace(0, 1, count), np.eye(count))
    return np.asarray(spline(np.linspace(0, 1, POINTS)).T, np.complex128)


@fast_kernel
def _read(table: Curve, a: int, u: float, b: int, v: float) -> complex:
    upper = table[a, b] + v * (table[a, b + ONE] - table[a, b])
    lower = table[a + ONE, b] + v * (table[a + ONE, b + ONE] - table[a + ONE, b])
    return complex(upper + u * (lower - upper))


@fast_kernel
def _factor(
    table: Curve,
    rough: Curve,
    roughness: float,
    places: Reals,
    scale: float,
    noise: Reals,
    root: Curve,
) -> None:
    """Fill `root` with the Cholesky factor of the covariance at `places`.

    The first are seen, with deviations `noise`. The constant 1 in it lets the outline lie anywhere.
    """
    cells = (places - np.floor(places)) * GRID
    for i in range(len(places)):
        a = unsigned(min(cells[i], GRID - 1))
        for j in range(i + 1):
            b = unsigned(min(cells[j], GRID - 1))
            left = _read(table, a, cells[i] - a, b, cells[j] - b)
            if roughness > 0:
                left += roughness * _read(rough, a, cells[i] - a, b, cells[j] - b)
            left = left * scale + 1
            for k in range(unsigned(j)):
                left -= root[i, k] * root[j, k].conjugate()
            if j < i:
                root[i, j] = left * (1 / root[j, j].real)
            else:
                root[i, i] = np.sqrt(
                    max(left.real, 0.0) + (noise[i] ** 2 if i < len(noise) else 1e-10)
                )


@fast_kernel
def _whiten(root: Curve, seen: Curve, white: Curve) -> float:
    """Solve for the independent deviations `white` of the seen points. Returns their variance."""
    total = 0.0
    for i in range(len(seen)):
        left = seen[i]
        for k in range(i):
            left -= root[i, k] * white[k]
        white[i] = left * (1 / root[i, i].real)
        total += white[i].real ** 2 + white[i].imag ** 2
    return total / (len(seen) - 1)


@fast_kernel
def _log_likelihoods(
    table: Curve,
    rough: Curve,
    roughness: Reals,
    places: Reals,
    scales: Reals,
    seen: Curve,
    noise: Reals,
) -> Reals:
    """Of the seen points under each layout, with the size of the covariance left free."""
    count, logs = len(seen), np.empty(len(places))
    root, white = np.empty((count, count), np.complex128), np.empty(count, np.complex128)
    for h in range(len(places)):
        _factor(table, rough, roughness[h], places[h, :count], scales[h], noise, root)
        logs[h] = (1 - count) * np.log(_whiten(root, seen, white))
        for i in range(count):
            logs[h] -= 2 * np.log(root[i, i].real)
    return logs


@fast_kernel
def _draw(
    table: Curve,
    rough: Curve,
    roughness: Reals,
    places: Reals,
    scales: Reals,
    seen: Curve,
    noise: Reals,
    picks: Indices,
    normal: Curve,
) -> tuple[Curve, Curve]:
    """The hidden points' mean under each picked layout, and the deviation that `normal` gives."""
    count, size, deviation = len(seen), places.shape[1], 0.0
    root, white = np.empty((size, size), np.complex128), np.empty(count, np.complex128)
    means, deviations = np.zeros_like(normal), np.zeros_like(normal)
    for d, h in enumerate(picks):
        if d == 0 or h != picks[d - 1]:
            _factor(table, rough, roughness[h], places[h], scales[h], noise, root)
            deviation = np.sqrt(_whiten(root, seen, white) / 2)
        for i in range(size - count):
            for k in range(count):
                means[d, i] += root[count + i, k] * white[k]
            for k in range(i + 1):
                deviations[d, i] += root[count + i, count + k] * normal[d, k] * deviation
    return means, deviations
