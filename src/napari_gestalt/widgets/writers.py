"""File > Save Selected Layers: objects as outlines or as a label image, with their calibration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.types import FullLayerData
from napari.utils.notifications import show_warning

from napari_gestalt.contours import extract_contours
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.axes import Frames
from napari_gestalt.image.units import spacing_of
from napari_gestalt.io import OutlineSet, write_image, write_outlines
from napari_gestalt.widgets.base.axes import frames_of, frames_of_layer, layer_image, rulers_of
from napari_gestalt.widgets.base.grid import CORNER
from napari_gestalt.widgets.base.inputs import Shape, areas, shape_ids
from napari_gestalt.widgets.base.outputs import open_images
from napari_gestalt.wording import counted


def save_outlines(path: str, layers: list[FullLayerData]) -> list[str]:
    """Save the objects of a Labels or Shapes layer as outlines, in the layer's pixels."""
    data, attributes, kind = _only(layers)
    group = (_traced if kind == "labels" else _drawn)(data, attributes)
    leading = {letter: axis for axis, (letter, _) in enumerate(group.frames)}
    rulers = rulers_of(attributes, leading | {"Y": -2, "X": -1})
    write_outlines(path, [replace(group, spacing=spacing_of(rulers), rulers=rulers)])
    return [path]


def save_labels(path: str, layers: list[FullLayerData]) -> list[str]:
    """Save a Labels layer as an image, with its axes and pixel size."""
    data, attributes, _ = _only(layers)
    write_image(path, _labels_image(data, attributes))
    return [path]


def _only(layers: list[FullLayerData]) -> tuple[Any, dict[str, Any], str]:
    if len(layers) > 1:
        raise InputError("This format holds one layer. Select the labels or the shapes alone.")
    data, attributes, kind = layers[0]
    return data, dict(attributes), kind


def _labels_image(data: Any, attributes: dict[str, Any]) -> Image:
    labels = data[0] if attributes["multiscale"] else data
    return replace(layer_image(labels, attributes, range(labels.ndim)), is_labels=True)


def _drawn(data: list[Any], attributes: dict[str, Any]) -> OutlineSet:
    """The areas of a Shapes layer."""
    places = [np.rint(vertices[:, :-2]).astype(int) for vertices in data]
    if any(np.ptp(place, axis=0).any() or (place < 0).any() for place in places):
        raise InputError("Outline files hold flat shapes in one plane or in a stack of planes.")
    reach = np.max([place[0] for place in places], axis=0, initial=0) + 1 if data else ()
    frames = _frames_holding(attributes["axis_labels"], reach)
    ids = shape_ids(attributes["features"], len(data))
    shapes = [
        Shape(label, vertices[:, -2:], kind, _frame(place[0], frames), vertices)
        for label, vertices, kind, place in zip(
            ids, data, attributes["shape_type"], places, strict=True
        )
    ]
    outlines, columns = areas(shapes), {}
    if skipped := len(data) - len(outlines):
        show_warning(f"Left out {counted(skipped, 'shape')} with no area, such as lines.")
    if "class" in attributes["features"]:
        kept = [not skipped or bool(areas([shape])) for shape in shapes]
        columns["class"] = attributes["features"]["class"].fillna("").to_numpy(str)[kept]
    return OutlineSet(outlines, columns=columns, frames=frames)


def _traced(data: Any, attributes: dict[str, Any]) -> OutlineSet:
    """The outlines of a Labels layer. Those of a cropped result are in its source's pixels."""
    labels = _labels_image(data, attributes)
    corner = np.array(attributes["metadata"].get(CORNER, [0] * len(labels.sizes)))
    frames = _frames_holding(attributes["axis_labels"], (corner + labels.sizes)[:-2])
    numbers = [_frame(corner[:-2] + at, frames) for at in np.ndindex(labels.sizes[:-2])]
    outlines = [
        replace(one.moved(corner[-2:]), frame=numbers[one.frame])
        for one in extract_contours(labels)
    ]
    shape = None if CORNER in attributes["metadata"] else labels.shape
    return OutlineSet(outlines, shape=shape, frames=frames)


def _frames_holding(names: Sequence[str], reach: Any) -> Frames:
    """The leading axes to count frames through: the top image's if they go this far."""
    for image in open_images()[:1]:
        sizes = [size for _, size in frames_of_layer(image)]
        if len(sizes) == len(reach) and np.less_equal(reach, sizes).all():
            return frames_of(names, sizes)
    return frames_of(names, reach)


def _frame(position: Any, frames: Frames) -> int:
    sizes = [size for _, size in frames]
    return int(np.ravel_multi_index(tuple(position), sizes)) if frames else 0
