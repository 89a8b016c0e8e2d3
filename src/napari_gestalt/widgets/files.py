"""napari's File menu: outline files in and out, and images with their pixel size."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from napari.utils.notifications import show_warning

from napari_gestalt.contours import extract_contours, join_rings
from napari_gestalt.errors import InputError
from napari_gestalt.io import Drawing, read_outlines, write_outlines
from napari_gestalt.io.images import read_stored
from napari_gestalt.widgets.base.grid import placement
from napari_gestalt.widgets.base.inputs import areas, shape_ids
from napari_gestalt.widgets.base.layers import YELLOW
from napari_gestalt.widgets.base.tool import count

LayerData = tuple[Any, dict[str, Any], str]


def outline_reader(path: str | list[str]) -> Any:
    """The reader for one outline file."""
    return _read_outlines if isinstance(path, str) else None


def image_reader(path: str | list[str]) -> Any:
    """The reader for one TIFF or Zarr image."""
    return _read_image if isinstance(path, str) else None


def _read_outlines(path: str) -> list[LayerData]:
    """A Shapes layer per image that the file describes, lying on the top image if one is open."""
    found = read_outlines(path)
    if found.skipped:
        show_warning(f"Skipped {count(found.skipped, 'item')} with no area, such as lines.")
    viewer = napari.current_viewer()
    images = [layer for layer in (viewer.layers if viewer else ()) if isinstance(layer, Image)]
    layers = []
    for drawing in found.drawings:
        outlines = drawing.outlines
        frames = max((outline.frame for outline in outlines), default=0) + 1
        leading: tuple[int, ...] = (frames,) if frames > 1 else ()
        place = {}
        if images and frames <= np.prod(images[-1].level_shapes[0][: images[-1].ndim - 2]):
            leading = tuple(images[-1].level_shapes[0][: images[-1].ndim - 2])
            place = placement(images[-1])
        data = []
        for outline in outlines:
            ring = join_rings(outline)
            position = np.unravel_index(outline.frame, leading) if leading else ()
            data.append(np.column_stack([np.tile(position, (len(ring), 1)), ring]))
        options = {
            "name": f"{Path(drawing.file).stem} outlines",
            "ndim": len(leading) + 2,
            "shape_type": "polygon",
            "features": {"label": np.array([outline.label for outline in outlines], np.int64)},
            "edge_color": YELLOW,
            "face_color": "transparent",
        }
        layers.append((data, options | place, "shapes"))
    return layers


def _read_image(path: str) -> list[LayerData]:
    """An Image layer per channel."""
    pixels, axes, spacing = read_stored(path)
    lone = [size == 1 and axis not in "YX" for axis, size in zip(axes, pixels.shape, strict=True)]
    pixels = pixels[tuple(0 if drop else slice(None) for drop in lone)]
    axes = "".join(axis for axis, drop in zip(axes, lone, strict=True) if not drop)
    rgb = "S" in axes and pixels.shape[axes.index("S")] in (3, 4)
    axes = axes if rgb else axes.replace("S", "C")
    order = sorted(range(len(axes)), key=lambda index: "YXS".find(axes[index]))
    axes = "".join(axes[index] for index in order)
    options: dict[str, Any] = {"name": Path(path).name.partition(".")[0], "rgb": rgb}
    if "C" in axes:
        options["channel_axis"] = axes.index("C")
    if spacing is not None:
        leading = len(axes) - 2 - rgb - ("C" in axes)
        options |= {"scale": (1,) * leading + spacing, "units": ("pixel",) * leading + ("um",) * 2}
    return [(pixels.transpose(order), options, "image")]


def write_shapes(path: str, data: list[Any], attributes: dict[str, Any]) -> list[str]:
    """Save the areas of a Shapes layer, in the layer's pixels."""
    if any(vertices.shape[1] > 3 or np.ptp(vertices[:, :-2], axis=0).any() for vertices in data):
        raise InputError("Outline files hold flat shapes in one plane or in a stack of planes.")
    frames = [round(float(vertices[0, :-2].sum())) for vertices in data]
    ids = shape_ids(attributes["features"], len(data))
    points = [vertices[:, -2:] for vertices in data]
    outlines = list(areas(zip(ids, points, attributes["shape_type"], frames, strict=True), ids))
    if skipped := len(data) - len(outlines):
        show_warning(f"Left out {count(skipped, 'shape')} with no area, such as lines.")
    write_outlines(path, [Drawing(outlines)])
    return [path]


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save the outlines of a Labels layer, in the layer's pixels."""
    labels = data[0] if attributes["multiscale"] else data
    write_outlines(path, [Drawing(extract_contours(labels), shape=labels.shape)])
    return [path]
