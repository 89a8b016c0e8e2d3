"""Whatever a caller gives as a group, as the outlines on each of its images."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Labels
from napari_gestalt.comparison.design import check_group_count
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, as_labels, as_ring, extract_contours, trace_objects
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.volumes import as_volume_labels, largest_sections, runs_through_slices
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.units import checked_steps
from napari_gestalt.io import OutlineSet, list_images, read_labels, read_outlines
from napari_gestalt.io.files import suffix_of
from napari_gestalt.io.images import is_image
from napari_gestalt.io.listing import label_files, visible_entries
from napari_gestalt.io.outlines import OUTLINE_FORMATS

Spacings = ArrayLike | Mapping[str, ArrayLike | None] | None


def read_groups(
    groups: Mapping[str, Any], spacing: Spacings, progress: Progress
) -> dict[str, list[OutlineSet]]:
    """The images of each group, under its name as text."""
    if not isinstance(groups, Mapping):
        raise InputError("Give the groups by name, as in {'control': labels, 'drug': others}.")
    check_group_count(len(groups))
    if len({str(name) for name in groups} - {""}) < len(groups):
        raise InputError(f"Each group needs a name of its own, not {list(groups)}.")
    spacings = spacing if isinstance(spacing, Mapping) else dict.fromkeys(groups, spacing)
    if unknown := [name for name in spacings if name not in groups]:
        raise InputError(f"The spacing names {unknown[0]!r}, which is none of the groups.")
    read = {}
    for index, (name, given) in enumerate(groups.items()):
        report = within(progress, index / len(groups), (index + 1) / len(groups))
        try:
            read[str(name)] = read_images(given, spacings.get(name), report)
        except InputError as error:
            raise InputError(f"Group {name!r}: {error}") from error
    return read


def read_images(
    given: Any, spacing: ArrayLike | None = None, progress: Progress = silent
) -> list[OutlineSet]:
    """The outlines on each image. An image with no name is called by its place, from 1."""
    images = _images(given, progress)
    sides = None if spacing is None else checked_steps(spacing)[1]
    return [
        replace(image, file=image.file or f"image {place}", spacing=sides or image.spacing)
        for place, image in enumerate(images, 1)
    ]


def _images(given: Any, progress: Progress) -> list[OutlineSet]:
    if isinstance(given, OutlineSet):
        return [given]
    if isinstance(given, str | os.PathLike):
        return _in_path(Path(given), progress)
    if hasattr(given, "contours"):  # The result of `segment` or `split`.
        if getattr(given, "grid", None) is not None:
            return [objects_in(replace(given.grid, pixels=given.labels))]
        return [OutlineSet(given.contours, shape=given.labels.shape)]
    if hasattr(given, "sets"):  # That of `read_outlines`.
        return list(given.sets)
    if isinstance(given, Image):
        return [objects_in(given)]
    if hasattr(given, "shape") and np.shape(given)[-1:] != (2,) and given.dtype != object:
        return [image_of(as_labels(given))]
    if not isinstance(given, Iterable) or isinstance(given, Mapping) or _is_ring(given):
        raise InputError(
            "Give a list of outlines, a label image, a file, a folder, or a list of those, and "
            f"not one {type(given).__name__}."
        )
    items = list(given)
    if all(map(_is_ring, items)):
        return [OutlineSet([_as_outline(item, label) for label, item in enumerate(items, 1)])]
    images = []
    for index, item in enumerate(items):
        progress(index / len(items), "Reading the outlines")
        images += _images(item, within(progress, index / len(items), (index + 1) / len(items)))
    return images


def objects_in(labels: Image, name: str = "", progress: Progress = silent) -> OutlineSet:
    """The outlines in labels. An object in 3D counts once, by its largest slice."""
    volumes = as_ids(labels)[labels.volumes] if labels.has_volumes else ()
    if not len(volumes) or not all(map(runs_through_slices, volumes)):
        return OutlineSet.of(extract_contours(labels, progress=progress), labels, name)
    outlines = [
        replace(outline, frame=frame)
        for frame, ids in enumerate(volumes)
        for outline in largest_sections(trace_objects(as_volume_labels(ids), progress=progress))
    ]
    outlines.sort(key=lambda outline: (outline.frame, outline.label))
    frames = tuple(frame for frame in labels.frames if frame[0] != "Z")
    shape = (len(volumes),) * bool(frames) + labels.shape[1:]
    return OutlineSet(outlines, name, shape, frames=frames, spacing=labels.spacing)


def image_of(labels: Labels) -> OutlineSet:
    """The outlines of checked labels."""
    frames = tuple(("Q", size) for size in labels.shape[:-2])
    return OutlineSet(trace_objects(labels), shape=labels.shape, frames=frames)


def _is_ring(item: Any) -> bool:
    if isinstance(item, list | tuple):
        first = item[0] if item else None
        return isinstance(first, list | tuple | np.ndarray) and [*map(np.isscalar, first)] == [1, 1]
    return isinstance(item, Outline) or (isinstance(item, np.ndarray) and item.shape[1:] == (2,))


def _as_outline(item: Any, label: int) -> Outline:
    return item if isinstance(item, Outline) else Outline(label, as_ring(item))


def _in_path(path: Path, progress: Progress) -> list[OutlineSet]:
    if path.is_dir() and not is_image(path):
        if not (files := label_files(visible_entries(path))):
            raise InputError(f"{path} holds no label images or outline files.")
        return _images(files, progress)
    if suffix_of(path) in OUTLINE_FORMATS:
        return read_outlines(path).sets
    scenes, images = list_images(path), []
    for index, scene in enumerate(scenes):
        labels = read_labels(path, scene=index if len(scenes) > 1 else None)
        name = path.name + f":{scene}" * (len(scenes) > 1)
        images.append(objects_in(labels, name))
    return images
