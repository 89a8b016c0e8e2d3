"""File > Open: outline files, and images with their calibration."""

import math
import uuid
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.types import FullLayerData
from napari.utils.notifications import show_warning

from napari_gestalt.contours import join_rings
from napari_gestalt.image import Image
from napari_gestalt.image.axes import Frames
from napari_gestalt.image.units import Ruler
from napari_gestalt.io import OutlineSet, list_images, read_image, read_outlines
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.widgets.base.axes import frames_of_layer, placement_for, rulers_of
from napari_gestalt.widgets.base.channels import CHANNEL
from napari_gestalt.widgets.base.grid import placement
from napari_gestalt.widgets.base.layers import CYAN, YELLOW
from napari_gestalt.widgets.base.outputs import SCENE, open_images
from napari_gestalt.widgets.base.stacks import IMPLIED_SLICES
from napari_gestalt.widgets.base.wording import for_viewer
from napari_gestalt.wording import counted

MOST_IMAGES = 64
"""Of one file. A plate may hold thousands, and napari slows with every layer."""


def outline_reader(path: str | list[str]) -> Any:
    """The reader for one local outline file. A zip must hold ImageJ's ROIs."""
    if not (isinstance(path, str) and Path(path).is_file()):
        return None
    return _read_outlines if not path.lower().endswith(".zip") or _holds_rois(path) else None


def image_reader(path: str | list[str]) -> Any:
    """The reader for one local image file, or a folder that is a Zarr store."""
    if not (isinstance(path, str) and Path(path).exists()):
        return None
    readable = is_zarr if Path(path).is_dir() else is_image
    return _read_images if readable(Path(path)) else None


def _holds_rois(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.lower().endswith(".roi") for name in archive.namelist())


def _stem(file: str) -> str:
    return Path(file.removesuffix(".gz")).stem.removesuffix(".ome")


def _show_notes(path: str, notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        show_warning(f"{Path(path).name}: {for_viewer(note)}")


def _read_outlines(path: str) -> list[FullLayerData]:
    """A Shapes layer per image that the file describes, and one for the nuclei of its cells."""
    found, layers = read_outlines(path), []
    notes = list(found.notes)
    if found.skipped:
        notes.append(f"Skipped {counted(found.skipped, 'item')} with no area, such as lines.")
    for group in found.sets:
        image = _image_under(group)
        if image is None:
            frames, place = _own_axes(group)
        else:
            frames, place = frames_of_layer(image), placement(image)
            if group.spacing and not rulers_of(place, {"X": -1}):
                notes.append(f"It lies on '{image.name}', which has no pixel size to measure in.")
        group, name = group.on(frames), _stem(group.file)
        layers.append(_shapes_layer(group, frames, place | {"name": f"{name} outlines"}))
        if group.nuclei:
            looks = {"name": f"{name} nuclei", "edge_color": CYAN}
            layers.append(_shapes_layer(group.of_nuclei(), frames, place | looks))
    _show_notes(path, notes)
    return layers


def _frame_count(group: OutlineSet) -> int:
    return max((outline.frame for outline in group.outlines), default=0) + 1


def _image_under(group: OutlineSet) -> Layer | None:
    """The open image that has the outlines' name, else their shape, else the top one."""
    name = _stem(group.file)

    def misfit(image: Layer) -> tuple[bool, ...]:
        plane = tuple(image.level_shapes[0][: image.ndim][-2:])
        named = f"{image.name} ".startswith(f"{name} ")
        exact = name in (image.name, image.metadata.get(SCENE))
        return not exact, not named, plane != (group.shape or ())[-2:], not image.visible

    if (image := min(open_images(), key=misfit, default=None)) is None:
        return None
    planes = math.prod(size for _, size in frames_of_layer(image))
    fits = _frame_count(group) <= planes or (group.may_be_channels and image.ndim == 2)
    return image if fits else None


def _own_axes(group: OutlineSet) -> tuple[Frames, dict[str, Any]]:
    """The frames and the calibration that the file gives, for outlines with no image."""
    frames, needed = tuple(axis for axis in group.frames if axis[1] > 1), _frame_count(group)
    if math.prod(size for _, size in frames) < needed:
        frames = (("Q", needed),)
    leading = "".join(letter for letter, _ in frames)
    rulers = [group.rulers.get(letter, Ruler()) for letter in leading]
    rulers += [Ruler.of(step, "um") for step in group.spacing or ()] or [Ruler()] * 2
    return frames, placement_for(leading + "YX", rulers)


def _shapes_layer(group: OutlineSet, frames: Frames, place: dict[str, Any]) -> FullLayerData:
    outlines, data = group.outlines, []
    for outline in outlines:
        ring = join_rings(outline)
        position = np.unravel_index(outline.frame, [size for _, size in frames])
        data.append(np.column_stack([np.tile(position, (len(ring), 1)), ring]))
    ids = np.array([outline.label for outline in outlines], np.int64)
    options = {
        "ndim": len(frames) + 2,
        "shape_type": "polygon",
        "features": {"label": ids, **group.columns},
        "edge_color": YELLOW,
        "face_color": "transparent",
    }
    return data, options | place, "shapes"


def _read_images(path: str) -> list[FullLayerData]:
    """The layers of each image in the file. The first is on top, and the others start hidden."""
    scenes, stem = list_images(path), _stem(path)
    images = [read_image(path, scene=index) for index in range(min(len(scenes), MOST_IMAGES))]
    notes = [note for image in images for note in image.notes]
    if len(scenes) > MOST_IMAGES:
        notes.append(
            f"Opened the first {MOST_IMAGES} of its {len(scenes):,} images. "
            "`read_image(path, scene=...)` opens any other."
        )
    _show_notes(path, notes)
    if len(scenes) == 1:
        return [_image_layers(images[0], stem)]
    return [
        _image_layers(image, f"{stem} {scenes[i]}", visible=not i, metadata={SCENE: f"{stem}_{i}"})
        for i, image in reversed(list(enumerate(images)))
    ]


def _image_layers(image: Image, name: str, **options: Any) -> FullLayerData:
    """An Image layer per channel, or a Labels layer if the file says that it holds labels."""
    pyramid = [replace(image, pixels=level) for level in (image.pixels, *image.coarser())]
    levels = [level.pixels.reshape(level.sizes) for level in pyramid]
    options |= {"name": name, "multiscale": len(levels) > 1}
    if "Z" in image.axes and not image.has_volumes:
        options["metadata"] = options.get("metadata", {}) | {IMPLIED_SLICES: True}
    if not image.is_labels:
        options["rgb"] = image.colour
        if "C" in image.axes and not image.colour:
            options["channel_axis"] = image.axes.index("C")
            options["name"] = [f"{name} {channel}" for channel in image.channels]
            shared, opened = options.get("metadata", {}), uuid.uuid4().hex
            options["metadata"] = [
                shared | {CHANNEL: (opened, *channel)} for channel in enumerate(image.channels)
            ]
    axes = image.axes.removesuffix("C")
    options |= placement_for(axes, [image.ruler(axis) for axis in axes])
    data = levels if len(levels) > 1 else levels[0]
    return data, options, "labels" if image.is_labels else "image"
