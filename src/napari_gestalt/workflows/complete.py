"""Close an open or partly hidden outline with the shape prior."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours import Outline, Points, as_ring, is_simple, orient, perimeter
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike
from napari_gestalt.prior import BUILTIN_PRIORS, Prior, builtin_prior
from napari_gestalt.prior.completion import NO_WAY, hidden_arcs
from napari_gestalt.prior.gaps import Places
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.workflows.model import Model, as_model

MOST_SAMPLES = 1000
CLOSED = 0.75
"""In sides of the prior's polygon. Ends nearer than this are simply joined."""


def complete(
    points: ArrayLike,
    model: Model | Prior | PathLike | None = None,
    *,
    samples: int = 20,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Outline]:
    """Closed outlines that continue an open one, the likeliest first.

    Parameters
    ----------
    points
        The part that can be seen: (n, 2) as (row, column), in either direction and at any scale.
    model
        A model or a prior, a model's file, or a built-in name: "nuclei" (the default), "rods",
        "worms", or "generic" for drawings.
    samples
        How many other completions follow the first. Their spread shows the uncertainty.

    Examples
    --------
    >>> angles = np.radians(np.arange(0, 271, 5))
    >>> arc = 20 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> best, *others = complete(arc, "generic")
    >>> len(others), bool(abs(np.hypot(*best.points.T).mean() - 20) < 1)
    (20, True)
    """
    samples = whole_number(samples, "samples", 0, MOST_SAMPLES)
    seen, prior, seeds = _as_path(points), _as_prior(model), check_seed(seed)
    first, last = np.asarray(points, np.float64)[[0, -1]]
    if np.hypot(*(last - first)) < CLOSED * perimeter(seen) / prior.nodes and is_simple(seen):
        return [Outline(label, orient(seen)) for label in range(1, samples + 2)]
    arcs, weights = hidden_arcs(seen @ np.array([1, 1j]), prior, seeds, progress)

    def closed(arc: Places) -> Points:
        return np.vstack([seen, np.column_stack([arc.real, arc.imag])[1:-1]])

    # The mean is smooth, and nearest to the truth on average. The arcs nearest to it stand by.
    mean = weights @ arcs
    nearest = arcs[np.argsort(np.abs(arcs - mean).sum(axis=1))]
    best = next(filter(is_simple, map(closed, chain([mean], nearest))), None)
    if best is None:
        raise InputError(NO_WAY)
    drawn = np.random.default_rng(seeds).choice(len(arcs), 4 * samples, p=weights)
    others = chain(filter(is_simple, map(closed, arcs[drawn])), [best] * samples)
    rings = zip(range(1, samples + 2), chain([best], others), strict=False)
    return [Outline(label, orient(ring)) for label, ring in rings]


def _as_path(points: ArrayLike) -> Points:
    import shapely

    if isinstance(points, Outline):
        raise InputError("An `Outline` is closed. Give those of its `points` that can be seen.")
    seen = as_ring(points)
    if len(seen) < 3:
        raise InputError("An open outline needs at least 3 different points to be continued.")
    if not shapely.LineString(seen).is_simple:
        raise InputError("The open outline crosses itself. Draw it again without the loop.")
    return seen


def _as_prior(model: Model | Prior | PathLike | None) -> Prior:
    if isinstance(model, Prior):
        return model
    if model is None or (isinstance(model, str) and model in BUILTIN_PRIORS):
        return builtin_prior(model or "nuclei")
    return as_model(model).prior
