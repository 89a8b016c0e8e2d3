"""napari's File menu: outline files in and out, and images with their pixel size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from napari.types import FullLayerData
from napari.utils.notifications import show_warning

from napari_gestalt.contours import extract_contours, join_rings
from napari_gestalt.errors import InputError
from napari_gestalt.image.axes import Frames
from napari_gestalt.image.units import Ruler
from napari_gestalt.io import OutlineSet, read_image, read_outlines, write_outlines
from napari_gestalt.widgets.base.grid import CORNER, placement
from napari_gestalt.widgets.base.inputs import Shape, areas, shape_ids
from napari_gestalt.widgets.base.layers import YELLOW
from napari_gestalt.widgets.base.outputs import own_images
from napari_gestalt.widgets.base.tool import count


def outline_reader(path: str | list[str]) -> Any:
    """The reader for one outline file."""
    return _read_outlines if isinstance(path, str) else None


def image_reader(path: str | list[str]) -> Any:
    """The reader for one TIFF or Zarr image."""
    return _read_image if isinstance(path, str) else None


def _images() -> list[Image]:
    viewer = napari.current_viewer()
    return own_images(viewer) if viewer else []


def _stem(file: str) -> str:
    return Path(file).stem.removesuffix(".ome")


def _frames(names: Sequence[str], sizes: Sequence[int]) -> Frames:
    """A layer's leading axes, by the letters that files use."""
    letters = (name.upper() if name.upper() in ("T", "Z") else "Q" for name in names)
    return tuple(zip(letters, map(int, sizes), strict=False))


def _frames_of(image: Image) -> Frames:
    return _frames(image.axis_labels, image.level_shapes[0][: image.ndim - 2])


def _read_outlines(path: str) -> list[FullLayerData]:
    """A Shapes layer per image that the file describes."""
    found = read_outlines(path)
    if found.skipped:
        show_warning(f"Skipped {count(found.skipped, 'item')} with no area, such as lines.")
    return [_shapes_of(drawing) for drawing in found.sets]


def _shapes_of(drawing: OutlineSet) -> FullLayerData:
    """Outlines lying on the open image of their name, or else on the top one."""
    name = _stem(drawing.file)
    needed = max((outline.frame for outline in drawing.outlines), default=0) + 1
    frames, place = (("Q", needed),) * (needed > 1), {}
    images = sorted(_images(), key=lambda image: image.name != name)
    if images and needed <= math.prod(size for _, size in _frames_of(images[0])):
        frames, place = _frames_of(images[0]), placement(images[0])
    outlines, data = drawing.on(frames).outlines, []
    for outline in outlines:
        ring = join_rings(outline)
        position = np.unravel_index(outline.frame, [size for _, size in frames])
        data.append(np.column_stack([np.tile(position, (len(ring), 1)), ring]))
    options = {
        "name": f"{name} outlines",
        "ndim": len(frames) + 2,
        "shape_type": "polygon",
        "features": {"label": np.array([outline.label for outline in outlines], np.int64)},
        "edge_color": YELLOW,
        "face_color": "transparent",
    }
    return data, options | place, "shapes"


def _read_image(path: str) -> list[FullLayerData]:
    """An Image layer per channel, or a Labels layer if the file says that it holds labels."""
    stored = read_image(path)
    levels = [replace(stored, pixels=level) for level in (stored.pixels, *stored.coarser())]
    levels = [level.pixels.reshape(level.sizes) for level in levels]
    options: dict[str, Any] = {"name": _stem(path), "multiscale": len(levels) > 1}
    if not stored.is_labels:
        options["rgb"] = stored.colour
        if "C" in stored.axes and not stored.colour:
            options["channel_axis"] = stored.axes.index("C")
            options["name"] = [f"{_stem(path)} {channel}" for channel in stored.channels]
    options |= _calibration(stored.axes.removesuffix("C"), stored.rulers)
    data = levels if len(levels) > 1 else levels[0]
    return [(data, options, "labels" if stored.is_labels else "image")]


def _calibration(axes: str, rulers: Mapping[str, Ruler]) -> dict[str, Any]:
    """Lengths in micrometres. Time stays in frames, as in the tables."""
    own = [rulers.get(axis, Ruler()) for axis in axes]
    return {
        "axis_labels": [
            str(index - len(axes)) if axis == "Q" else axis.lower()
            for index, axis in enumerate(axes)
        ],
        "scale": [ruler.micrometres or 1 for ruler in own],
        "translate": [ruler.start * ruler.micrometres / ruler.step for ruler in own],
        "units": ["um" if ruler.micrometres else "pixel" for ruler in own],
    }


def write_shapes(path: str, data: list[Any], attributes: dict[str, Any]) -> list[str]:
    """Save the areas of a Shapes layer, in the layer's pixels."""
    places = [np.rint(vertices[:, :-2]).astype(int) for vertices in data]
    if any(np.ptp(place, axis=0).any() or (place < 0).any() for place in places):
        raise InputError("Outline files hold flat shapes in one plane or in a stack of planes.")
    reach = np.max([place[0] for place in places], axis=0, initial=0) + 1 if data else ()
    frames = _frames_holding(attributes["axis_labels"], reach)
    ids = shape_ids(attributes["features"], len(data))
    shapes = zip(ids, data, attributes["shape_type"], places, strict=True)
    outlines = areas(
        Shape(label, vertices[:, -2:], kind, _frame(place[0], frames), vertices)
        for label, vertices, kind, place in shapes
    )
    if skipped := len(data) - len(outlines):
        show_warning(f"Left out {count(skipped, 'shape')} with no area, such as lines.")
    write_outlines(path, [OutlineSet(outlines, frames=frames)])
    return [path]


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save the outlines of a Labels layer in its pixels; of a cropped result, in its source's."""
    labels = np.asarray(data[0] if attributes["multiscale"] else data)
    planes = labels.reshape(-1, *labels.shape[-2:]) if labels.ndim > 2 else labels
    corner = np.array(attributes["metadata"].get(CORNER, [0] * labels.ndim))
    frames = _frames_holding(attributes["axis_labels"], (corner + labels.shape)[:-2])
    numbers = [_frame(corner[:-2] + at, frames) for at in np.ndindex(labels.shape[:-2])]
    outlines = [
        replace(one.moved(corner[-2:]), frame=numbers[one.frame])
        for one in extract_contours(planes)
    ]
    shape = None if CORNER in attributes["metadata"] else planes.shape
    write_outlines(path, [OutlineSet(outlines, shape=shape, frames=frames)])
    return [path]


def _frames_holding(names: Sequence[str], reach: Any) -> Frames:
    """The leading axes to count frames through: the top image's if they go this far."""
    for image in _images()[:1]:
        sizes = [size for _, size in _frames_of(image)]
        if len(sizes) == len(reach) and np.less_equal(reach, sizes).all():
            return _frames(names, sizes)
    return _frames(names, reach)


def _frame(position: Any, frames: Frames) -> int:
    sizes = [size for _, size in frames]
    return int(np.ravel_multi_index(tuple(position), sizes)) if frames else 0
