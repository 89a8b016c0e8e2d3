"""Where to look for errors: in one result, and among the images of a folder."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.contours.regions import depth_inside, relabel
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.io import read_image
from napari_gestalt.io.files import PathLike
from napari_gestalt.io.listing import raw_images, visible_entries
from napari_gestalt.surfaces.clicks.canvas import Box, Canvas, box_around, ends_of, joint_box
from napari_gestalt.surfaces.clicks.misses import Search
from napari_gestalt.surfaces.clicks.planes import Reader
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.workflows.mend_inputs import checked_labels, reading_near
from napari_gestalt.workflows.model import Model, as_model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.segment import segment

TILE, MARGIN = 1024, 64  # zoomed pixels that are searched at a time, and read around them
SECTIONS = 3  # slices through a typical object in which a volume is searched
UNLIKELY = 0.1  # chance below which a possible miss is no stop


class Stop(NamedTuple):
    """A place to look at.

    Attributes
    ----------
    point, box
        Where to click, and what to show: an index into the labels, and slices of them.
    label
        The object there, or 0 for a likely miss.
    doubt
        The chance that there is an error.
    reason
        Why, in words.
    """

    point: tuple[int, ...]
    box: Box
    label: int
    doubt: float
    reason: str


class Doubt(NamedTuple):
    """An image's `doubt_of`, its number of objects, and its warning or why it was not read."""

    path: Path
    doubt: float
    objects: int
    note: str


def tour(
    image: Image | ArrayLike,
    result: Segmentation | ArrayLike,
    model: Model | None = None,
    *,
    reading: Reading | None = None,
    frames: Iterable[int] | None = None,
    planes: bool = False,
    channel: int | None = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    progress: Progress = silent,
) -> list[Stop]:
    """Every object and every likely miss, the likeliest error first.

    Likely misses are good candidates that lost, and strong edges that no object explains.

    Parameters
    ----------
    result
        What `segment` found in the image with this model; or labels, which the model then judges.
    frames
        Only these planes of a stack.
    image, model, reading, planes, channel, axes, spacing
        As for `segment`.

    Examples
    --------
    >>> from napari_gestalt import load_sample
    >>> image, truth = load_sample("nuclei")
    >>> stops = tour(image, np.where(truth == 30, 0, truth))
    >>> int(next(truth[stop.point] for stop in stops if not stop.label))
    30
    """
    image, model = as_image(image, channel, axes=axes, spacing=spacing), as_model(model)
    table, given = getattr(result, "table", {}), getattr(result, "labels", result)
    labels, solid = checked_labels(given, image), image.has_volumes and not planes
    count = math.prod(image.shape[:-2])
    frames = range(count) if frames is None else frames
    wanted = {whole_number(frame, "A frame", 0, count - 1) for frame in frames}
    groups = image.volumes if solid else np.arange(count)[:, None]
    chosen = [index for index, own in enumerate(groups) if wanted.intersection(own.tolist())]
    reading = reading or getattr(result, "reading", None)
    stops: list[Stop] = []
    for done, index in enumerate(chosen):
        canvas = Canvas(image, labels, groups[index], solid)
        reading = reading_near(canvas, np.floor_divide(canvas.shape, 2), model, None, reading)
        reader = Reader(model.image_reader(), model.prior, reading, reading.diameter)
        known = None
        if "confidence" in table:
            rows = np.broadcast_to(table.get("frame", 0) == index, len(table["label"]))
            known = dict(
                zip(*(table[k][rows].tolist() for k in ("label", "confidence")), strict=True)
            )
        step = within(progress, done / len(chosen), (done + 1) / len(chosen))
        stops += _stops(canvas, reader, known, step)
    return sorted(stops, key=lambda stop: -stop.doubt)


def _stops(
    canvas: Canvas, reader: Reader, known: dict[int, float] | None, progress: Progress
) -> Iterator[Stop]:
    """Those of a plane or a volume. An object that is not `known` is judged at its widest."""
    assert reader.diameter is not None
    zoom, stretch = reader.segmenter.zoom(reader.diameter), getattr(reader.reading, "stretch", 1)
    side, margin = int(TILE / zoom), int(MARGIN / zoom)
    searched = max(int(reader.diameter / stretch / SECTIONS), 1)
    corners = product(*(range(0, length, side) for length in canvas.shape[-2:]))
    tiles = list(product(range(len(canvas.frames)), corners))
    boxes: dict[int, Box] = {}
    deepest: dict[int, tuple[float, Any]] = {}
    judged: dict[int, tuple[float, float]] = {}
    misses = []
    for done, (level, corner) in enumerate(tiles):
        progress(done / len(tiles), "Looking for errors")
        plane = Canvas(canvas.image, canvas.all_labels, canvas.frames[[level]], False)
        box = box_around(np.subtract(corner, margin), np.add(corner, side + margin), plane.shape)
        labels, origin, lead = plane.labels(box), ends_of(box)[0], [level] * canvas.solid
        for label, low, high, depth, point in _objects(labels):
            own = box_around([*lead, *low + origin], [*lead, *high + origin], canvas.shape)
            boxes[label] = joint_box(boxes.get(label, own), own)
            deepest[label] = max(deepest.get(label, (0, [])), (depth, [*lead, *point + origin]))
        if level % searched != min(searched // 2, len(canvas.frames) - 1):
            continue
        search = Search(plane.channels(box), canvas.image.colour, labels, reader)
        if known is None:
            for label, area, match in zip(
                *(one.tolist() for one in search.confidence()), strict=True
            ):
                judged[label] = max(judged.get(label, (0, 0)), (area, match))
        for miss in search.misses():
            point = miss.point + origin
            if miss.chance > UNLIKELY and (point // side * side == corner).all():
                misses.append((np.r_[lead, point], miss))
    known = known or {label: match for label, (_, match) in judged.items()}
    for label, box in boxes.items():
        chance = known.get(label, 0.5)
        yield _stop(canvas, deepest[label][1], box, label, 1 - chance, f"confidence {chance:.0%}")
    scale = np.array([stretch, 1, 1][-len(canvas.shape) :])
    seen: list[tuple[Any, float]] = []
    for point, miss in sorted(misses, key=lambda one: -one[1].chance):
        # In a volume, one object shows in several slices.
        if canvas.solid and any(math.hypot(*(point - p) * scale) < r for p, r in seen):
            continue
        seen.append((point, 1.5 * miss.radius))
        box = box_around(point - miss.radius / scale, point + miss.radius / scale, canvas.shape)
        cause = "nearly taken for an object" if miss.terms["lost"] else "edges with no object"
        yield _stop(canvas, point, box, 0, miss.chance, f"perhaps missed ({cause})")


def _objects(labels: Any) -> Iterator[tuple[int, Any, Any, float, Any]]:
    """Each object's id, the ends of its box, its greatest depth and where that is."""
    numbered, ids = relabel(labels)
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        depth = depth_inside(np.pad(numbered[box] == number, 1).view(np.uint8))[1:-1, 1:-1]
        low, high = ends_of(box)
        point = low + np.unravel_index(depth.argmax(), depth.shape)
        yield int(ids[number - 1]), low, high, float(depth.max()), point


def _stop(canvas: Canvas, point: Any, box: Box, label: int, doubt: float, reason: str) -> Stop:
    pixels = np.array([point, *ends_of(box)], np.intp).T
    indices = np.array(canvas.indices(pixels)).tolist()
    shown = tuple(slice(low, high + 1) for _, low, high in indices)
    return Stop(tuple(index[0] for index in indices), shown, label, doubt, reason)


def doubt_of(result: Segmentation) -> float:
    """The share of a result's objects that are expected to be wrong; 1 if it has none."""
    confidence = result.table["confidence"]
    return 1 - float(confidence.mean()) if len(confidence) else 1


def rank_images(
    images: PathLike | Iterable[PathLike],
    model: Model | None = None,
    *,
    channel: int | None = None,
    diameter: float | None = None,
    progress: Progress = silent,
) -> list[Doubt]:
    """Segment a folder's images, or some files, and list them with the most doubtful first.

    Files that cannot be read come last, with a doubt of NaN and the cause in their `note`.
    """
    model = as_model(model)
    if isinstance(images, str | os.PathLike):
        if not Path(images).is_dir():
            raise InputError(f"{images}: there is no such folder.")
        images = raw_images(visible_entries(Path(images)))
    if not (paths := list(map(Path, images))):
        raise InputError("There are no images to rank.")
    ranked, failed = [], []
    for done, path in enumerate(paths):
        step = within(progress, done / len(paths), (done + 1) / len(paths))
        try:
            result = segment(read_image(path, channel), model, diameter=diameter, progress=step)
        except InputError as error:
            failed.append(Doubt(path, math.nan, 0, str(error)))
        else:
            ranked.append(Doubt(path, doubt_of(result), len(result.table["label"]), result.warning))
    return sorted(ranked, key=lambda one: -one.doubt) + failed
