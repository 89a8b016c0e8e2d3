"""Whole outlines, and so sizes, for the objects that the image's border cuts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points, extract_contours, signed_area
from napari_gestalt.contours.curves import Curve, to_points
from napari_gestalt.contours.frame import Frame
from napari_gestalt.io.files import PathLike
from napari_gestalt.prior import Prior
from napari_gestalt.prior.completion import Completions, hidden_arcs
from napari_gestalt.prior.gaps import sound_rings
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.tables import Table
from napari_gestalt.workflows.model import Model, as_prior
from napari_gestalt.workflows.sheets import is_outlines

INTRUSION = 1.0
"""In nats for each pixel by which a hidden arc lies in the image on average."""
FEWEST_WHOLE = 5
"""With so many whole objects, their sizes say what to expect of the cut ones."""
LEAST_SPREAD = 0.2
"""Of the logarithm of those areas."""


@dataclass(frozen=True, eq=False)
class Uncut:
    """Objects whose outlines go on beyond the image.

    Attributes
    ----------
    outlines
        All the objects, in their order. Those that were cut are still marked `cut`.
    table
        A row for each: `label`, `seen`, the share of its estimated area that lies in the image,
        and `area_error`, the standard error of that area as a share of it. Where too little is
        seen to go on from, the outline stays as it is and both are NaN. Stacks add `frame`.
    """

    outlines: list[Outline]
    table: Table


def complete_cut(
    objects: Any,
    model: Model | Prior | PathLike | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Uncut:
    """Continue the objects that the image's border cuts, so that they can be measured whole.

    Parameters
    ----------
    objects
        Labels or outlines. The sizes of the whole ones guide those of the cut ones.
    model
        As for `complete`.

    Examples
    --------
    >>> import napari_gestalt as ng
    >>> rows, columns = np.mgrid[:60, :60]
    >>> disc = np.hypot(rows - 6, columns - 30) < 15
    >>> area = ng.measure(complete_cut(disc).outlines)["area"][0]
    >>> int(disc.sum()), bool(abs(area / (np.pi * 15**2) - 1) < 0.1)
    (535, True)
    """
    prior, seeds = as_prior(model), check_seed(seed)
    if is_outlines(objects):
        given = list(objects)
    else:
        given = extract_contours(objects, progress=within(progress, 0, 0.1))
    sizes = _usual_size([_area(one) for one in given if not one.cut])
    outlines, seen, errors = list(given), np.ones(len(given)), np.zeros(len(given))
    cut = [index for index, outline in enumerate(given) if outline.cut]
    for done, index in enumerate(cut):
        progress(0.1 + 0.9 * done / len(cut), "Completing cut objects")
        if not len(Frame.of(given[index]).levels):
            continue
        found, ways = beyond_the_border(given[index], prior, np.random.default_rng(seeds), 0, sizes)
        seen[index] = errors[index] = np.nan
        if found and ways:
            outlines[index] = found[0]
            seen[index] = min(_area(given[index]) / _area(found[0]), 1)
            errors[index] = np.sqrt(
                ways.weights @ np.log(ways.areas / signed_area(found[0].points)) ** 2
            )
    frames = np.array([outline.frame for outline in given], int)
    table: Table = {"frame": frames} if frames.any() else {}
    table["label"] = np.array([outline.label for outline in given], np.uint32)
    return Uncut(outlines, table | {"seen": seen, "area_error": errors})


def beyond_the_border(
    outline: Outline,
    prior: Prior,
    random: np.random.Generator,
    samples: int,
    sizes: tuple[float, float] | None = None,
) -> tuple[list[Outline], Completions | None]:
    """A cut object's likeliest outline and then samples, or none; and what they were chosen from.

    `sizes` are the mean and the deviation of the logarithm of such objects' areas.
    """
    frame = Frame.of(outline)
    if not (stretches := frame.stretches(outline)):
        return [], None

    def against(arcs: Curve, areas: Reals) -> Reals:
        costs = INTRUSION * frame.intrusion(arcs).mean(axis=2).sum(axis=1)
        if sizes:  # Student's t with 4 degrees of freedom, since some objects are unlike the rest.
            costs += 2.5 * np.log1p(((np.log(areas) - sizes[0]) / sizes[1]) ** 2 / 4)
        return np.asarray(costs)

    ways = hidden_arcs(stretches, prior, random, against, samples)
    if not len(ways.arcs):
        return [], None
    # Any share of a cut object may be hidden, and sizes should not lean either way.
    centre = frame.pushed_out(ways.central(caution=0))
    ways = replace(ways, arcs=frame.pushed_out(ways.arcs))
    rings = sound_rings(stretches, centre, ways.arcs, ways.weights, samples, random)
    return [_with_ring(outline, to_points(ring)) for ring in rings], ways


def _with_ring(outline: Outline, ring: Points) -> Outline:
    """The object with a larger outer ring, which takes in those of its pieces that it reaches."""
    whole = shapely.polygons(ring)
    pieces = tuple(one for one in outline.pieces if not whole.intersects(shapely.polygons(one)))
    unmarked = np.zeros(len(ring), bool)
    return replace(outline, points=ring, pieces=pieces, on_border=unmarked)


def _area(outline: Outline) -> float:
    outer = sum(abs(signed_area(ring)) for ring in (outline.points, *outline.pieces))
    return max(outer - sum(abs(signed_area(ring)) for ring in outline.holes), 1e-9)


def _usual_size(areas: Sequence[float]) -> tuple[float, float] | None:
    if len(areas) < FEWEST_WHOLE:
        return None
    low, middle, high = np.quantile(np.log(areas), [0.16, 0.5, 0.84])
    return middle, max((high - low) / 2, LEAST_SPREAD)
