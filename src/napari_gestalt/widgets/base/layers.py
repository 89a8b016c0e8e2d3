"""Arrays, outlines and tables as layers that lie on a grid. These run inside the job."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Shapes, Vectors
from napari.utils import Colormap, CyclicLabelColormap
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline, Points, join_rings, perimeter
from napari_gestalt.prior import symmetry
from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.outputs import Output

YELLOW, CYAN, MAGENTA, GREEN = "#ffd23f", "#22d3ee", "#ff4fd8", "#4ade80"

ALARM = Colormap(["#2f7fe0", "#ffe14d", "#ff3b30"], name="alarm")
"""From fine (blue) to probably wrong (red). It reads without telling red from green."""

SHORT_IDS = 2**15
"""Ids below this go into 16 bits, with room left to paint: napari shows those much sooner."""

RIB_GAP = 2.0
"""Pixels of outline per rib drawn; closer ribs merge into a blot."""


def labels_layer(
    role: str, grid: Grid, labels: NDArray[Any], table: Table | None = None, **style: Any
) -> Output:
    """A Labels layer, with a row of features per object."""
    data = labels.astype(np.uint16 if labels.max() < SHORT_IDS else np.uint32)
    features = {} if table is None else features_of(table)
    content = grid.array_place() | {"features": features}
    return Output(role, Labels, grid.array(data), content, {"opacity": 0.45} | style)


def features_of(table: Table) -> Table:
    """A table as a Labels layer holds it."""
    return {"index": _unambiguous(table["label"]), **table}


def _unambiguous(ids: NDArray[Any]) -> NDArray[np.int64]:
    """-1 for the ids that frames share: under the mouse, napari would show another frame's row."""
    _, which, counts = np.unique(ids, return_inverse=True, return_counts=True)
    return np.where(counts[which] > 1, -1, ids.astype(np.int64))


def image_layer(role: str, grid: Grid, values: NDArray[Any], **style: Any) -> Output:
    """An Image layer."""
    return Output(role, Image, grid.array(values), grid.array_place(), {"rgb": False} | style)


def alarm_layer(
    role: str, grid: Grid, labels: NDArray[np.uint32], table: Table, alarm: ArrayLike, **style: Any
) -> Output:
    """Objects coloured by a number from 0 to 1 per row of the table.

    Colours go by id. Where frames reuse an id, or ids are too large to list, the layer numbers
    the objects by row, and the table's `label` still has the true id.
    """
    ids = table["label"].astype(np.int64)
    if len(ids) and (ids.max() >= SHORT_IDS or len(np.unique(ids)) < len(ids)):
        labels, ids = _by_row(grid, labels, table), np.arange(1, len(ids) + 1)
    colours = np.ones((ids.max(initial=1), 4))
    colours[ids - 1] = ALARM.map(np.nan_to_num(alarm))
    output = labels_layer(role, grid, labels, table | {"index": ids}, opacity=0.6, **style)
    output.content["colormap"] = CyclicLabelColormap(np.vstack([np.zeros(4), colours]))
    return output


def _by_row(grid: Grid, labels: NDArray[np.uint32], table: Table) -> NDArray[np.uint32]:
    from skimage.util import map_array

    rows = np.zeros_like(labels).reshape(-1, *labels.shape[-2:])
    frames = table.get("frame", np.zeros(len(table["label"])))
    for plane, number, out in zip(
        labels.reshape(rows.shape), grid.frame_numbers(), rows, strict=True
    ):
        (here,) = np.nonzero(frames == number)
        map_array(plane, table["label"][here].astype(np.uint32), (here + 1).astype(np.uint32), out)
    return rows.reshape(labels.shape)


def shapes_layer(
    role: str,
    grid: Grid,
    shapes: Sequence[tuple[Points, int]],
    shape_type: str,
    colour: Any,
    *,
    table: Table | None = None,
    width: Any = 1.0,
    fill: Any = "transparent",
    **style: Any,
) -> Output:
    """A Shapes layer from (points, frame) pairs."""
    looks = {"edge_color": colour, "face_color": fill, "edge_width": width}
    if not shapes:
        looks = {"edge_color": YELLOW, "face_color": "transparent", "edge_width": 1.0}
    content = grid.place | looks | {"shape_type": shape_type, "features": table or {}}
    data = [grid.vertices(points, frame) for points, frame in shapes]
    return Output(role, Shapes, data, content, {"opacity": 1.0} | style)


def rib_layers(grid: Grid, outlines: Sequence[Outline], progress: Progress) -> list[Output]:
    """Zhu's symmetry mapping of each outline: its ribs and its medial axis."""
    ribs, axes = [], []
    for index, outline in enumerate(outlines):
        progress(index / len(outlines), "Finding ribs")
        found = symmetry(outline.points)
        every = max(1, round(RIB_GAP * len(found.ribs) / perimeter(outline.points)))
        ribs.append((found.ribs[::every], outline.frame))
        axes.append((found.axis, outline.frame))
    return [
        segments_layer("ribs", grid, ribs, edge_color=CYAN, edge_width=0.25),
        segments_layer("medial axes", grid, axes, edge_color=MAGENTA, edge_width=0.8),
    ]


def segments_layer(
    role: str, grid: Grid, groups: Sequence[tuple[NDArray[np.float64], int]], **style: Any
) -> Output:
    """Straight lines, from (n, 2, 2) arrays of their ends, each array with its frame."""
    ends = [grid.vertices(lines.reshape(-1, 2), frame) for lines, frame in groups]
    vectors = np.vstack([np.empty((0, len(grid.axes))), *ends]).reshape(-1, 2, len(grid.axes))
    vectors[:, 1] -= vectors[:, 0]
    return Output(
        role, Vectors, vectors, dict(grid.place), {"vector_style": "line", "opacity": 1} | style
    )


def outlines_layer(
    role: str, grid: Grid, outlines: Sequence[Outline], colour: Any = YELLOW, **options: Any
) -> Output:
    """One polygon per object, holes and further pieces included."""
    polygons = [(join_rings(outline), outline.frame) for outline in outlines]
    return shapes_layer(role, grid, polygons, "polygon", colour, **options)
