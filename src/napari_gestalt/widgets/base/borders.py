"""Real, illusory and hidden borders and their inducers as layers, for drawings and micrographs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from napari.layers import Points

from napari_gestalt.surfaces.stretches import Inducers, Stretch
from napari_gestalt.widgets.base.found import MOST_OUTLINES, FoundObjects, ShowEntry
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.layers import (
    CYAN,
    GREEN,
    MAGENTA,
    YELLOW,
    alarm_layer,
    segments_layer,
    shapes_layer,
)
from napari_gestalt.widgets.base.outputs import Output
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.whole import WholeObjects, inducers_by_frame

BORDERS = {"real": GREEN, "illusory": MAGENTA, "hidden": CYAN}
INDUCERS = {
    "edge": GREEN,
    "corner": MAGENTA,
    "notch": MAGENTA,
    "T-junction": CYAN,
    "line end": YELLOW,
}


def add_borders(
    found: FoundObjects,
    stretches: Sequence[Stretch],
    inducers: Sequence[Inducers],
    line: float,
    key: str,
) -> dict[str, ShowEntry]:
    """Add the layers, and return their views. There are `inducers` for each plane."""
    found.layers += [_borders(found.grid, stretches, line), *_inducers(found.grid, inducers, line)]
    cues = Counter(pair for one in inducers for pair in zip(one.kind, one.hypothesis, strict=True))
    readings = [f"{kind} ({number:,}): {words}" for (kind, words), number in cues.most_common(6)]
    return {
        "borders": ShowEntry(
            ("borders", found.labels_role),
            "Green borders are real, pink illusory, and blue hidden.",
        ),
        "inducers": ShowEntry(
            ("inducers", "hypotheses"),
            "\n".join([f"{key} Arrows point into the figure.", *readings]),
        ),
    }


def add_overlaps(found: FoundObjects, result: Segmentation) -> None:
    """If objects may overlap, add their borders and inducers, hidden share and depth order."""
    if not isinstance(result, WholeObjects):
        return
    grid, table, labels, found.overlaps = found.grid, found.table, result.labels, True
    if len(found.outlines) <= MOST_OUTLINES:
        inducers = inducers_by_frame(result.stretches, labels.shape)
        key = "Notches are pink, and T-junctions blue."
        found.views |= add_borders(found, result.stretches, inducers, 1.0, key)
    shares = {
        "hidden share": (
            2 * table["hidden_fraction"],
            "Blue is all in sight, and red half hidden.",
        ),
        "depth": (
            table["depth"] / max(table["depth"].max(initial=0), 1),
            "Red lies behind. Blue lies in front, or no junction tells.",
        ),
    }
    for role, (values, caption) in shares.items():
        found.layers.append(
            alarm_layer(role, grid, labels, table, values.clip(0, 1), visible=False)
        )
        found.views[role] = ShowEntry((role, "outlines"), caption)


def _borders(grid: Grid, stretches: Sequence[Stretch], line: float) -> Output:
    parts = [part for part in stretches if np.ptp(part.points, axis=0).any()]
    kinds = [part.kind for part in parts]
    return shapes_layer(
        "borders",
        grid,
        [(part.points, part.frame) for part in parts],
        "path",
        [BORDERS[kind] for kind in kinds],
        table={"label": np.array([part.label for part in parts]), "kind": np.array(kinds)},
        width=line,
    )


def _inducers(grid: Grid, found: Sequence[Inducers], line: float) -> list[Output]:
    """A point for each, whose hypothesis shows under the mouse, and an arrow into its figure."""
    table = {
        name: np.concatenate([getattr(inducers, name) for inducers in found])
        for name in ("kind", "hypothesis", "label")
    }
    colours = [INDUCERS[kind] for kind in table["kind"]] or YELLOW
    ends = [np.stack([i.points, i.points + 10 * line * i.towards], axis=1) for i in found]
    arrows = segments_layer(
        "hypotheses", grid, [(one, frame) for frame, one in enumerate(ends)], vector_style="arrow"
    )
    arrows.content.update(edge_color=colours, edge_width=1.2 * line)
    content = grid.place | {"features": table, "face_color": colours, "size": 4 * line}
    return [arrows, Output("inducers", Points, arrows.data[:, 0].copy(), content)]
