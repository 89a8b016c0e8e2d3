"""Which of two whole objects lies in front, and which stretches of their outlines are seen.

At a T-junction the border of the nearer object goes on, and that of the farther one stops. So an
object is in front if the image shows its border across the other, and not the other's across it.
Translucent objects show both borders, and a mask shows neither. They get no order.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from napari_gestalt.arrays import Indices, Labels, Numbered
from napari_gestalt.contours import Outline
from napari_gestalt.contours.curves import (
    Curve,
    normals,
    on_zoomed_grid,
    pixels,
    shifted,
    span,
    to_curve,
    to_points,
    unit,
)
from napari_gestalt.contours.regions import Patch, areas, from_lists
from napari_gestalt.surfaces.overlaps.edges import Edges
from napari_gestalt.surfaces.stretches import Inducers, Stretch, thinned
from napari_gestalt.tables import Table

SEEN = 1.3  # strength of an edge, as `Edges` gives it, from which a border is real
CLEARER = 0.6  # by which the nearer object's border is stronger than the farther one's
ADDS = 0.1  # usual rise into the fainter of two objects, from which a picture is translucent
LEAST_LEFT = 0.1  # share of an object that stays visible whatever lies in front
BESIDE = 1.2  # pixels from an outline to where its two sides are read
MEET = 5.0  # pixels within which two outlines leave the silhouette at the same inducer
GOES_ON = {
    "real": "its border goes on in sight",
    "illusory": "its border goes on unseen",
    "hidden": "passes behind a surface",
}


class _Run(NamedTuple):
    """A part of an outline with one thing beside it: another object's id, or 0 for the ground.

    `edge` is how clearly a step or a line runs along it, and `rise` the step into its object.
    """

    label: int
    beside: int
    curve: Curve
    inner: Curve
    edge: float
    rise: float


def explain(
    labels: Labels,
    zones: Numbered,
    outlines: Sequence[Outline],
    patches: Sequence[Patch],
    edges: Edges,
    zoom: float,
) -> tuple[list[Stretch], Table]:
    """The stretches and the table of whole objects. Those in front take their part of `labels`.

    `patches` are the outlines' masks, and borders between `zones` count as seen.
    """
    ids = np.array([outline.label for outline in outlines], np.uint32)
    found = [np.ravel_multi_index(_where(*patch), labels.shape) for patch in patches]
    starts = np.cumsum([0, *map(len, found)])
    regions = from_lists(np.concatenate([np.zeros(0, int), *found]), starts, labels.size)
    runs = [run for outline in outlines for run in _runs(outline, labels, zones, edges, zoom)]
    front, back = _in_front(runs, ids, regions @ regions.T)
    depth = _depths(front, back, len(ids))
    for a, b in sorted(zip(front, back, strict=True), key=lambda pair: -depth[pair[0]]):
        taken = found[a][labels.take(found[a]) == ids[b]]
        left = np.count_nonzero(labels.take(found[b]) == ids[b]) - len(taken)
        if depth[a] < depth[b] and left > LEAST_LEFT * len(found[b]):
            labels.flat[taken] = ids[a]

    whole = areas(regions)
    visible = np.array(
        [np.sum(labels.take(own) == id_) for own, id_ in zip(found, ids, strict=True)], int
    )
    shared = regions @ (np.bincount(regions.indices, minlength=labels.size) > 1)
    table = {
        "depth": depth,
        "hidden_fraction": 1 - visible / whole,
        "shared_fraction": np.asarray(shared / whole),
        "whole_pixels": whole,
        "visible_pixels": visible,
    }
    return [
        Stretch(run.label, thinned(run.curve), _kind(run, labels), inner=run.beside > 0)
        for run in runs
    ], table


def _where(mask: np.ndarray, box: tuple[slice, ...]) -> tuple[Indices, ...]:
    return tuple(at + side.start for at, side in zip(np.nonzero(mask), box, strict=True))


def _runs(
    outline: Outline, labels: Labels, zones: Numbered, edges: Edges, zoom: float
) -> Iterator[_Run]:
    for ring in map(to_curve, outline.rings):
        inward = normals(ring)
        inner, outer = (pixels(ring + way * inward, labels.shape) for way in (BESIDE, -BESIDE))
        beside = labels[outer] * (zones[outer] == zones[inner]) * (labels[outer] != outline.label)
        beside = ndimage.median_filter(beside, 5, mode="wrap")
        starts = np.flatnonzero(beside != shifted(beside, -1)).tolist() or [0]
        for start, stop in zip(starts, [*starts[1:], starts[0] + len(ring)], strict=True):
            curve, other = span(ring, start, stop), int(beside[start])
            slopes = edges.beside(on_zoomed_grid(curve, zoom)) if other else np.array([np.inf])
            within = curve + BESIDE * span(inward, start, stop)
            yield _Run(outline.label, other, curve, within, np.abs(slopes).max(), slopes.mean())


def _kind(run: _Run, labels: Labels) -> str:
    if run.edge > SEEN:
        return "real"
    own = labels[pixels(run.inner, labels.shape)] == run.label
    return "illusory" if own.mean() > 0.5 else "hidden"


def _in_front(
    runs: list[_Run], ids: np.ndarray, common: sparse.csr_array
) -> tuple[Indices, Indices]:
    """The pairs of objects that overlap, and of which the first alone shows its border."""
    row, longest = {id_: k for k, id_ in enumerate(ids.tolist())}, dict[tuple[int, int], _Run]()
    for run in sorted(runs, key=lambda run: len(run.curve)):
        if run.beside in row:
            longest[row[run.label], row[run.beside]] = run
    crossing = {
        (a, b): (run, longest[b, a])
        for (a, b), run in longest.items()
        if (b, a) in longest and common[a, b]
    }
    # Where objects are translucent, each adds to what it covers, even if too faintly for an edge.
    rises = [min(one.rise, other.rise) for one, other in crossing.values()]
    opaque = not rises or np.median(rises) < ADDS
    pairs = [
        pair
        for pair, (one, other) in crossing.items()
        if opaque and one.edge > SEEN and other.edge < min(SEEN, one.edge - CLEARER)
    ]
    front, back = np.array(pairs, np.intp).reshape(-1, 2).T
    return front, back


def _depths(front: Indices, back: Indices, count: int) -> Indices:
    """The longest chain in front of each object. Objects that hide each other in turn are level."""
    depth = np.zeros(count, np.intp)
    if not len(front):
        return depth
    graph = sparse.coo_array((np.ones(len(front)), (front, back)), (count, count))
    knot = csgraph.connected_components(graph, connection="strong")[1]
    front, back = (side[knot[front] != knot[back]] for side in (front, back))
    while (depth[back] <= depth[front]).any():
        np.maximum.at(depth, back, depth[front] + 1)
    return depth


def inducers_of(stretches: Sequence[Stretch]) -> Inducers:
    """Where each outline of one plane meets another object, and how it goes on from there.

    It is a T-junction if a border is seen to go on from there, and else a notch.
    """
    inner = [one for one in stretches if one.inner and (one.points[0] != one.points[-1]).any()]
    tips = [to_curve(one.points[::way][:2]) for one in inner for way in (1, -1)]
    start, onward = np.array(tips, complex).reshape(-1, 2).T
    kinds = np.repeat(np.array([one.kind for one in inner], str), 2)
    real = KDTree(to_points(start[kinds == "real"])).query(to_points(start))[0] < MEET
    return Inducers(
        to_points(start),
        np.where(real, "T-junction", "notch"),
        np.array([GOES_ON[kind] for kind in kinds], str),
        to_points(unit(onward - start) * np.tile([1j, -1j], len(inner))),
        np.repeat(np.array([one.label for one in inner], np.uint32), 2),
    )
