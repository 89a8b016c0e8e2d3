"""Sorting what is given to `learn` into outlines and labelled planes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Labels, Mask
from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline, as_labels, mark_cut, to_labels, trace_objects
from napari_gestalt.contours.labels import as_ids
from napari_gestalt.contours.regions import figure_of, pack, relabel
from napari_gestalt.contours.volumes import (
    as_volume_labels,
    labels_only_some_slices,
    runs_through_slices,
)
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.filters import without_spikes
from napari_gestalt.surfaces.channels import COLOURS, MOST_CHANNELS
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.training.example import Example, as_mask
from napari_gestalt.training.sections import sections_of
from napari_gestalt.workflows.sheets import is_outlines, sheets_of
from napari_gestalt.workflows.volume_labels import grid_of_volumes, volume_ids


def gather(
    labels: Any, images: Any, valid: Any, channel: int | Sequence[int] | None, progress: Progress
) -> tuple[list[list[Outline]], list[Example], tuple[str, ...]]:
    """The outlines of each picture, the pictures' planes, and the names of their channels.

    Without images, an example's image is the mask of its labels, and outlines give no example.
    """
    items = _items(labels)
    if not items:
        raise InputError("There are no labels to learn from.")
    partners = [
        _partners(given, items, name)
        for given, name in ((images, "images"), (valid, "valid masks"))
    ]
    outlines: list[list[Outline]] = []
    examples: list[Example] = []
    kinds: list[tuple[str, ...]] = []
    for index, (item, image, known) in enumerate(zip(items, *partners, strict=True)):
        progress(index / len(items), "Tracing outlines")
        try:
            image = None if image is None else as_image(image)
            known = None if known is None else as_ids(known) > 0
            traced, own = _taught_by(item, image, known)
            outlines.append(traced)
            if image is not None:
                own, names = _chosen_channels(own, image, channel)
                kinds += [names] * len(own)
            examples += own
        except InputError as error:
            raise InputError(f"Example {index + 1}: {error}") if len(items) > 1 else error from None
    return outlines, *_with_common_channels(examples, kinds)


def _taught_by(
    item: Any, image: Image | None, known: Mask | None
) -> tuple[list[Outline], list[Example]]:
    """The outlines and the examples in one picture, a series or a stack of slices."""
    if is_outlines(item):
        if image is None:
            return list(item), []
        planes = (
            to_labels(item, image.shape) if image.frames else next(sheets_of(item, image.shape))
        )
        outlines = [mark_cut(outline, image.shape[-2:]) for outline in item]
        return outlines, _of_planes(planes, image, known, grid_of_volumes(None, image))
    grid = grid_of_volumes(item, image)
    if grid is not None:
        ids = volume_ids(item, grid)
        _check_valid(known, ids.shape)
        solid = [ids[frames] for frames in grid.volumes if ids[frames].any()]
        if all(runs_through_slices(one) and not labels_only_some_slices(one) for one in solid):
            return _of_volumes(ids, image, known, grid)
        item = ids
    planes = as_labels(item)
    return trace_objects(planes), _of_planes(planes, image, known, grid)


def _of_planes(
    planes: Labels, image: Image | None, known: Mask | None, grid: Image | None
) -> list[Example]:
    """In a volume, a slice with no label at all is one that nobody looked at."""
    examples = _examples(planes, image, known)
    if grid is None:
        return list(examples)
    return [one for one in examples if one.labels.any() or (known is not None and one.valid.any())]


def _of_volumes(
    ids: Labels, image: Image | None, known: Mask | None, grid: Image
) -> tuple[list[Outline], list[Example]]:
    outlines, examples = [], []
    for index, frames in enumerate(grid.volumes):
        if ids[frames].any() or not ids.any():  # Of a series, few volumes are ever labelled.
            channels = None if image is None else channels_of(grid.volume(index))
            valid = None if known is None else np.broadcast_to(known, ids.shape)[frames]
            traced, sections = sections_of(as_volume_labels(ids[frames]), channels, valid)
            outlines += traced
            examples += sections
    return outlines, examples


def _check_valid(known: Mask | None, shape: tuple[int, ...]) -> None:
    if known is not None and known.shape not in (shape[-2:], shape, (1, *shape)):
        raise InputError(f"The labels have shape {shape} but their valid mask {known.shape}.")


def _chosen_channels(
    examples: list[Example], image: Image, channel: int | Sequence[int] | None
) -> tuple[list[Example], tuple[str, ...]]:
    """One image's examples in the channels to learn from, and their names if it has several."""
    names = COLOURS if image.colour else image.channels
    chosen = (
        list(range(len(names)))
        if channel is None
        else list(dict.fromkeys(np.ravel(channel).tolist()))
    )
    if not chosen or not set(chosen) <= set(range(len(names))):
        raise InputError(
            f"The image has no channel {channel!r}; it has {len(names)}, counted from 0."
        )
    if len(chosen) > MOST_CHANNELS:
        raise InputError(
            f"A model reads at most {MOST_CHANNELS} channels, not {len(chosen)}. "
            "Choose some (--channel)."
        )
    if image.colour and all((one.image == one.image[0]).all() for one in examples):
        chosen, names = [0], names[:1]
    examples = [replace(one, image=one.image[chosen]) for one in examples]
    if any(one.labels.any() and not np.ptp(one.image, axis=(1, 2)).any() for one in examples):
        raise InputError("The image is blank, so it cannot show what was labelled on it.")
    return examples, tuple(names[index] for index in chosen) if len(names) > 1 else ()


def _with_common_channels(
    examples: list[Example], kinds: list[tuple[str, ...]]
) -> tuple[list[Example], tuple[str, ...]]:
    """The examples with the same channels in the same order. Grey ones may stand among colours."""
    if not kinds:  # They are masks, with no images.
        return examples, ()
    names = max(kinds, key=len)
    return [in_channels(*pair, names) for pair in zip(examples, kinds, strict=True)], names


def in_channels(example: Example, own: tuple[str, ...], names: tuple[str, ...]) -> Example:
    """An example whose channels have its `own` names, with those of `names` in their order."""
    if len(set(own)) == len(names) and set(own) == set(names):
        order = [own.index(name) for name in names] or [0]
    elif (len(own) or 1) == (len(names) or 1) or (not own and names == COLOURS):
        order = list(range(len(own))) or [0] * (len(names) or 1)
    else:
        raise InputError(
            f"Some images have {len(names)} channels and others {len(own) or 1}. Choose "
            "channels that all of them have (--channel)."
        )
    return replace(example, image=example.image[order])


def _items(given: Any) -> list[Any]:
    """A list of pictures, from one picture or several."""
    if isinstance(given, str | bytes) or hasattr(given, "__fspath__"):
        raise InputError("`learn` takes arrays; open files with `read_labels` and `read_image`.")
    if not isinstance(given, Sequence):
        return [given]
    if given and not is_outlines(given[0]) and (is_outlines(given) or len(np.shape(given[0])) == 1):
        return [given]
    return list(given)


def _partners(given: Any, items: list[Any], name: str) -> list[Any]:
    if given is None:
        return [None] * len(items)
    partners = _items(given)
    if len(items) > 1 and len(partners) == 1 and len(np.shape(partners[0])) > 2:
        (stack,) = partners
        is_image = isinstance(stack, Image)
        partners = list(map(stack.frame, range(stack.shape[0])) if is_image else stack)
    elif len(items) == 1 and len(partners) > 1 and len(set(map(np.shape, partners))) == 1:
        first = partners[0]
        stack = np.stack([one.masked() if isinstance(one, Image) else one for one in partners])
        partners = [replace(first, pixels=stack, valid=None) if isinstance(first, Image) else stack]
    if len(partners) != len(items):
        raise InputError(f"There are {len(items)} label images but {len(partners)} {name}.")
    return partners


def _examples(
    planes: NDArray[np.uint32], image: Image | None, known: NDArray[np.bool_] | None
) -> Iterator[Example]:
    stack = planes.reshape(-1, *planes.shape[-2:])
    if image is None:
        # A stack with one object in each plane is one picture of objects that may overlap.
        counts = [ndimage.label(plane, np.ones((3, 3)))[1] for plane in stack[:20]]
        framed = len(stack) > 1 and np.median(counts) > 1
    else:
        framed = bool(image.frames)
        if image.shape != (stack.shape if framed else stack.shape[1:]):
            raise InputError(f"The labels have shape {planes.shape} but their image {image.shape}.")
    _check_valid(known, planes.shape)
    masks = np.broadcast_to(True if known is None else known, stack.shape)
    for frame, layers in enumerate(stack[:, None] if framed else [packed(stack)]):
        whole = masks[frame] if known is None else masks[frame] | figure_of(layers)
        if image is None:
            yield as_mask(Example(np.empty(0, np.float32), layers, whole))
        else:
            yield Example(np.stack(list(map(without_spikes, image.plane(frame)))), layers, whole)


def packed(stack: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The objects of many sparse planes in a few."""
    if len(stack) < 4:
        return stack
    patches = []
    for plane in stack:
        ranks = relabel(plane)[0]
        boxes = ndimage.find_objects(ranks)
        patches += [(ranks[box] == rank, box) for rank, box in enumerate(boxes, 1)]
    return pack(patches, stack.shape[1:])
