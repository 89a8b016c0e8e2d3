"""Close an open or partly hidden outline with the shape prior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours import Outline, Points, as_ring, is_simple, orient, perimeter
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.contours.curves import Curve, area, lengths, to_curve, to_points
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike
from napari_gestalt.prior import Prior
from napari_gestalt.prior.completion import Completions, hidden_arcs
from napari_gestalt.prior.gaps import is_sound, ring_of, sound_rings, taut_arcs
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.surfaces.grouping import one_loop
from napari_gestalt.workflows.cut import beyond_the_border
from napari_gestalt.workflows.model import Model, as_prior

MOST_SAMPLES, MOST_STRETCHES = 1000, 200
CLOSED = 0.75
"""In sides of the prior's polygon. Ends nearer than this are simply joined."""
SHALLOW = 0.12
"""Stretches that enclose less than this share of their gaps' squared length may have the inside on
either side, as one side of a worm may. A half circle encloses 0.39."""
MISSED = 30.0
"""The cost, in nats, of an outline that leaves out the point that is known to be inside."""


def complete(
    points: ArrayLike | Sequence[ArrayLike] | Outline,
    model: Model | Prior | PathLike | None = None,
    *,
    inside: ArrayLike | None = None,
    samples: int = 20,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Outline]:
    """Close a partly hidden outline. It returns a list of outlines, the likeliest first.

    Parameters
    ----------
    points
        The part that can be seen: (n, 2) as (row, column), in either direction and at any scale.
        Or a list of such stretches of one outline, in any order. Or an `Outline` that the image's
        border cuts, which then goes on outside the image; `complete_cut` does a whole image.
    model
        A model or a prior, a model's file, or a built-in name: "nuclei" (the default), "rods",
        "worms", or "generic" for drawings.
    inside
        A (row, column) in the object. Without it, the inside is what the stretches enclose.
    samples
        How many other completions follow the first. Their spread shows the uncertainty.

    Examples
    --------
    >>> angles = np.radians(np.arange(0, 271, 5))
    >>> arc = 20 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> best, *others = complete([arc[:20], arc[30:]], "generic")
    >>> len(others), bool(abs(np.hypot(*best.points.T).mean() - 20) < 1)
    (20, True)
    """
    samples, prior = whole_number(samples, "samples", 0, MOST_SAMPLES), as_prior(model)
    random = np.random.default_rng(check_seed(seed))
    if isinstance(points, Outline) and points.cut and inside is None:
        if not (found := beyond_the_border(points, prior, random, samples)[0]):
            raise InputError("This outline shows too little within the image's border to go on.")
        return [replace(one, label=label) for label, one in enumerate(found, 1)]
    paths = _as_paths(points)
    known = None if inside is None else _as_point(inside)
    progress(0, "Completing")
    seen = to_points(paths[0][:-1] if paths[0][0] == paths[0][-1] else paths[0])
    gap = abs(paths[0][0] - paths[0][-1]) / perimeter(seen)
    if len(paths) == 1 and gap < CLOSED / prior.nodes and is_simple(seen):
        rings = [orient(seen)] * (samples + 1) if _holds(to_curve(seen), known) else []
    else:
        tried = (_completions(order, prior, known, samples, random) for order in _orders(paths))
        rings = [to_points(ring) for ring in next(filter(None, tried), [])]
    if not rings:
        holding = "" if known is None else " and holds the point inside"
        raise InputError(f"No outline was found that closes this without crossing it{holding}.")
    return [Outline(label, ring) for label, ring in enumerate(rings, 1)]


def by_nearest_point(
    paths: Sequence[Points], points: Points
) -> list[tuple[list[Points], Points | None]]:
    """The paths that lie nearest to each point, with that point. Without points, each is alone."""
    if not len(points):
        return [([path], None) for path in paths]
    groups: dict[int, list[Points]] = {}
    for path in paths:
        distances = np.linalg.norm(points[:, None] - path, axis=2).mean(axis=1)
        groups.setdefault(int(distances.argmin()), []).append(path)
    return [(group, points[nearest]) for nearest, group in groups.items()]


def _orders(paths: list[Curve]) -> Iterator[list[Curve]]:
    """Ways round the stretches: the best continued, then others in case that must cross itself."""
    yield one_loop(paths)
    if len(paths) > 1:
        yield paths
        yield [*paths[:-1], paths[-1][::-1].copy()]


def _completions(
    stretches: list[Curve],
    prior: Prior,
    known: complex | None,
    samples: int,
    random: np.random.Generator,
) -> list[Curve]:
    """The likeliest ring and then the samples, or nothing."""
    shortest = taut_arcs(stretches)
    taut = ring_of(stretches, shortest)
    sides = [stretches, [one[::-1].copy() for one in stretches[::-1]]]
    if _side(stretches, taut, known) < 0:
        sides, taut = sides[::-1], taut[::-1]
    gaps = sum(lengths(arc)[-1] for arc in shortest)
    if known is not None or abs(area(taut)) > SHALLOW * gaps**2:
        del sides[1]

    def ways_round(side: list[Curve]) -> Completions:
        def leaves_out(arcs: Curve, _: Reals) -> Reals:
            return MISSED * np.array([not _holds(ring_of(side, one), known) for one in arcs])

        return hidden_arcs(side, prior, random, None if known is None else leaves_out, samples)

    ways, side = max(((ways_round(one), one) for one in sides), key=lambda pair: pair[0].evidence)
    holds, rings = partial(_holds, point=known), []
    if len(ways.arcs):
        rings = sound_rings(side, ways.central(), ways.arcs, ways.weights, samples, random, holds)
    return rings or [taut] * (samples + 1) * (is_sound(taut) and holds(taut))


def _holds(ring: Curve, point: complex | None) -> bool:
    if point is None:
        return True
    polygon = shapely.polygons(to_points(ring)) if len(ring) > 2 else None
    return bool(shapely.contains_xy(polygon, point.real, point.imag))


def _side(stretches: list[Curve], taut: Curve, known: complex | None) -> float:
    """Positive if the inside lies on the left of the stretches, which `taut` closes."""
    if known is None or _holds(taut, known):
        return area(taut)
    middles = np.concatenate([(one[1:] + one[:-1]) / 2 for one in stretches])
    sides = np.concatenate([np.diff(one) for one in stretches])
    return float(((known - middles) * sides.conj())[np.abs(known - middles).argmin()].imag)


def _as_paths(points: ArrayLike | Sequence[ArrayLike] | Outline) -> list[Curve]:
    try:
        several = np.ndim(points[0]) == 2  # type: ignore[index]
    except (TypeError, IndexError, KeyError, ValueError):
        several = False
    given: list[Any] = list(points) if several else [points]  # type: ignore[arg-type]
    if len(given) > MOST_STRETCHES:
        raise InputError(f"An outline may have {MOST_STRETCHES} stretches, not {len(given):,}.")
    paths = []
    for one in given:
        if isinstance(one, Outline):
            raise InputError("An `Outline` is closed. Give those of its `points` that can be seen.")
        if len(as_ring(one)) < (2 if len(given) > 1 else 3):
            raise InputError(
                "An open outline needs at least 3 different points to be continued, or 2 in each "
                "of several stretches."
            )
        path = to_curve(np.asarray(one, np.float64))
        paths.append(to_points(path[np.append(True, np.diff(path) != 0)]))
    if not (lines := shapely.MultiLineString(paths)).is_simple:
        raise InputError("The open outline crosses itself. Draw it again without the loop.")
    if len(paths) > 1:  # Stretches that meet end to end are one.
        paths = list(map(shapely.get_coordinates, shapely.get_parts(shapely.line_merge(lines))))
    return list(map(to_curve, paths))


def _as_point(point: ArrayLike) -> complex:
    try:
        row, column = np.asarray(point, np.float64).reshape(2)
    except (TypeError, ValueError) as error:
        raise InputError(f"inside must be one (row, column), not {point!r}.") from error
    if not np.isfinite([row, column]).all():
        raise InputError(f"inside must be finite, not {point!r}.")
    return complex(row, column)
