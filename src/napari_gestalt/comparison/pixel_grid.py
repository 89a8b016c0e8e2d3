"""What the pixel grid alone would do, where one group's objects span fewer pixels.

A small outline is rougher, for its size, than a large one of the same shape. At fine scales that
passes for a difference in shape of several deviations. So the larger group is drawn again with
fewer pixels, and how far that moves each term is held against it.
"""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats, Indices, Mask, Reals
from napari_gestalt.comparison.objects import Design, pairs
from napari_gestalt.comparison.terms import Basis, squares_by_term
from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline, Points, signed_area, to_window, trace_labels

REDRAWN = 200
"""Outlines of each group. Their mean shift is then known to about 0.05 deviations."""
STEP = 1.5
"""The ratio of diameters between one redrawing and the next."""
EVIDENT = 2.5
"""In standard errors. Sizes that are closer than this differ by chance, like everything else."""
FEWEST_PIXELS = 9
"""The least median area of outlines that were traced in pixels. Others are exact curves."""
MOST_PIXELS = 250_000
"""A larger outline is redrawn from this area down, where the grid already means little."""
MARGIN = 2.0
"""Redrawing only imitates a coarser image, so its shift is held against a term this many times."""
HARMLESS = 0.05
"""In deviations. A term that the grid moves by less is above suspicion."""


def grid_shifts(
    design: Design, basis: Basis, rows: Floats, rng: np.random.Generator, progress: Progress
) -> Reals:
    """How far (pairs, terms) the grid could move the mean rows of two groups apart."""
    count = len(design.names)
    logs = [np.log(design.objects.pixels[design.groups == group]) for group in range(count)]
    sizes = np.array([one.mean() for one in logs])
    variances = np.array([one.var(ddof=1) / len(one) for one in logs])
    # How many steps each group (row) is larger than each other one.
    steps = np.subtract.outer(sizes, sizes)
    steps *= steps > EVIDENT * np.sqrt(np.add.outer(variances, variances))
    steps *= np.array([np.median(one) for one in logs]) >= np.log(FEWEST_PIXELS)
    steps /= 2 * np.log(STEP)
    shifts = np.zeros((count, count, len(basis.terms)))
    for group, some in enumerate(design.some(REDRAWN, rng)):
        progress(group / count, "Checking the pixel grid")
        if steps[group].any():
            ladder = _ladder(design, basis, rows, some, int(np.ceil(steps[group].max())), rng)
            rungs = np.ceil(steps[group]).astype(int)
            shifts[group] = ladder[rungs] * np.minimum(steps[group], 1)[:, None]
    return np.array([shifts[a, b] + shifts[b, a] for a, b in pairs(count)])


def beyond_grid(gaps: Reals, shifts: Reals) -> Reals:
    """The share, from 0 to 1, of each gap between two groups that the grid cannot explain."""
    return np.asarray(np.clip(1 - MARGIN * shifts / np.maximum(gaps, 1e-12), 0, 1))


def may_be_grid(gaps: Reals, shifts: Reals) -> Mask:
    """The terms in which the grid could explain all of the gap between two groups."""
    return np.asarray((beyond_grid(gaps, shifts) == 0) & (shifts >= HARMLESS))


def _ladder(
    design: Design, basis: Basis, rows: Floats, some: Indices, steps: int, rng: np.random.Generator
) -> Reals:
    """The shift (steps + 1, terms) at each size.

    It waxes and wanes as sides and pixel steps beat against each other, so each takes the largest
    at any larger size or coarser scale.
    """
    some = np.resize(some, REDRAWN)
    rings, shifts = design.rings(some), []
    for step in range(steps + 1):
        moved = basis.measure(redrawn(rings, STEP**-step, rng))[0] - rows[some]
        halves = moved[::2].mean(axis=0), moved[1::2].mean(axis=0)
        # The product of two halves' means, in which their noise cancels.
        plus, minus = (squares_by_term(halves[0] + s * halves[1], basis.widths) for s in (1, -1))
        shifts.append(np.sqrt(np.maximum(plus - minus, 0)) / 2)
    ladder, features = np.maximum.accumulate(shifts), np.array(basis.terms)[:, 0]
    for feature in np.unique(features):
        scales = features == feature
        ladder[:, scales] = np.maximum.accumulate(ladder[:, scales], axis=1)
    return ladder


def redrawn(rings: Sequence[Points], factor: float, rng: np.random.Generator) -> list[Points]:
    """Each ring scaled, turned at random, filled in on whole pixels, and traced again."""
    traced = []
    for ring in rings:
        scale = factor * np.sqrt(min(MOST_PIXELS / abs(signed_area(ring)), 1))
        turn = np.exp(2j * np.pi * rng.random())
        places = (ring - ring[0]) @ np.array([1, 1j]) * scale * turn
        points = np.column_stack([places.real, places.imag]) + rng.random(2)
        found = trace_labels(to_window(Outline(1, points))[0].astype(np.uint32))
        traced.append(found[0].points if found else points)
    return traced
