"""A `Segmentation` as layers, for every widget that makes one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from napari.utils import Colormap

from napari_gestalt.compute import Progress
from napari_gestalt.editing.crops import without_cut_objects
from napari_gestalt.image.limits import WHOLE_PIXELS
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.found_volumes import FoundVolumes
from napari_gestalt.widgets.base.grid import Grid
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.widgets.base.layers import image_layer
from napari_gestalt.widgets.base.outputs import SourceLayer
from napari_gestalt.widgets.base.stacks import as_stack
from napari_gestalt.wording import counted
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.segment import segment
from napari_gestalt.workflows.segment_large import segment_large
from napari_gestalt.workflows.whole import with_stretches_of

FIELD_PIXELS = 2**26
"""A result with more pixels has only its objects: the pictures take 10 bytes a pixel."""

FIELD = Colormap(["#12306b", "#101010", "#ffb347"], name="ground to figure")
DOUBT = Colormap(["#ff2bd600", "#ff2bd640", "#ff2bd6ff"], name="doubt")

FIELD_VIEWS = {
    "doubtful borders": ShowEntry(
        ("doubt",), "The entropy: pink pixels could be figure or ground."
    ),
    "figure and ground": ShowEntry(
        ("field",), "The diffusion: orange is figure, and blue is ground."
    ),
}


def segment_area(
    image: Pixels,
    grid: Grid,
    model: Model | None,
    progress: Progress,
    volume: bool = False,
    **options: Any,
) -> Segmentation:
    """The whole objects on `grid`, in tiles if it is large. With `volume`, they are in 3D."""
    options["progress"], keep = progress, math.prod(grid.shape) <= FIELD_PIXELS
    if keep and math.prod(grid.shape[-2:]) <= WHOLE_PIXELS:
        result = segment(as_stack(image.picture(grid, progress), grid, volume), model, **options)
    else:
        pixels = image.stack(grid, volume, progress)
        tiled = segment_large(pixels, model, field=keep, **options)
        field = np.asarray(tiled.field if keep else [], np.float32)
        result = Segmentation(
            np.asarray(tiled.labels),
            field,
            tiled.table,
            None if tiled.grid else tiled.contours,
            reading=tiled.reading,
            warning=tiled.warning,
            grid=tiled.grid,
        )
        result = with_stretches_of(tiled, result)
    return without_cut_objects(result, grid.inner_edges) if result.labels.ndim == 2 else result


def reading_in_words(result: Segmentation, image: Pixels) -> str:
    """How an image was read."""
    return f"Read '{image.name}' as: {result.reading}."


def found_objects(
    source: SourceLayer,
    grid: Grid,
    result: Segmentation,
    role: str,
    progress: Progress,
    **beside: Any,
) -> FoundObjects:
    """The labels under `role` and, unless the field was left empty, pictures of the doubts."""
    progress(1, "Tracing outlines")
    views, table = {role: ShowEntry((role, "outlines"))}, result.table
    if result.grid is None:
        found = FoundObjects.measured(source, grid, result.contours, table, progress, **beside)
        views["outlines only"] = ShowEntry(("outlines",))
        where = f" in {grid.shape[0]:,} planes" if len(grid.shape) == 3 else ""
    else:
        volumes, result = result.grid, replace(result, labels=result.labels.reshape(grid.shape))
        found = FoundVolumes.of(source, grid, volumes, result.labels, table, progress, **beside)
        where = f" in {counted(len(volumes.volumes), 'volume')}"
    found.views = views
    found.plan_tour()
    if result.field.size:
        _add_pictures(found, result)
    found.add_labels(role, result.labels)
    found.message = f"Found {counted(len(found.outlines), 'object')}{where}."
    found.warning = result.warning
    return found


def _add_pictures(found: FoundObjects, result: Segmentation) -> None:
    grid, table, hidden = found.grid, found.table, {"visible": False}
    found.layers += [
        image_layer("field", grid, result.field, colormap=FIELD, contrast_limits=(-1, 1), **hidden),
        image_layer(
            "doubt", grid, result.entropy, colormap=DOUBT, contrast_limits=(0, 1), **hidden
        ),
    ]
    if "confidence" in table:
        found.add_confidence(result.labels)
        found.views["confidence"] = ShowEntry(
            ("confidence", "outlines"), "Blue is sure, and red is doubtful."
        )
    found.views |= FIELD_VIEWS
