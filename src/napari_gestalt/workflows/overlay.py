"""A picture of objects on their image, to check a result at a glance."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.image import Image, as_image

OVERLAY_SIDE, THUMBNAIL_SIDE = 4096, 448
OVERLAY_PLANES, THUMBNAIL_PLANES = 12, 4
"""The most planes of a stack that are shown side by side."""

THUMBNAIL_CROP = 2048
"""Of a larger plane a thumbnail shows this much of the middle, since objects would be dots."""

GAP = 4  # pixels between planes
GOLDEN = 0.618034
"""Steps of this share of the colour wheel keep neighbouring ids apart."""


def overlay(image: Image, objects: Any, channels: Sequence[int] = ()) -> Image:
    """The image in grey under its objects' outlines in colour, reduced if it is large.

    Of a stack, evenly spaced planes lie side by side, each with its number.

    Parameters
    ----------
    objects
        Outlines, or labels of the image's shape.
    channels
        Those to show, each at its own contrast. By default all are.
    """
    whole = (slice(0, None),) * 2
    sheet = _sheet(image, objects, channels, OVERLAY_SIDE, OVERLAY_PLANES, whole)
    return as_image(np.asarray(sheet), axes="YXS")


def thumbnail(image: Image, objects: Any, channels: Sequence[int] = ()) -> bytes:
    """A small `overlay`, as JPEG."""
    firsts = (max(side - THUMBNAIL_CROP, 0) // 2 for side in image.shape[-2:])
    middle = tuple(slice(first, first + THUMBNAIL_CROP) for first in firsts)
    sheet = _sheet(image, objects, channels, THUMBNAIL_SIDE, THUMBNAIL_PLANES, middle)
    sheet.save(data := BytesIO(), "JPEG", quality=80, subsampling=0)
    return data.getvalue()


def _sheet(
    image: Image,
    objects: Any,
    channels: Sequence[int],
    side: int,
    most: int,
    box: tuple[slice, ...],
) -> Any:
    import PIL.Image
    from PIL import ImageDraw

    total = math.prod(image.shape[:-2])
    count = min(total, most)
    frames = [int((index + 0.5) * total / count) for index in range(count)]
    across = math.ceil(math.sqrt(count))
    room = (side - GAP * (across - 1)) // across
    longest = max(len(range(full)[part]) for full, part in zip(image.shape[-2:], box, strict=True))
    step, zoom = max(longest // room, 1), min(room / longest, 1)
    greys = np.stack([_greys(image.frame(frame), channels, box, step) for frame in frames], axis=1)
    planes = (np.mean([_stretched(grey) for grey in greys], axis=0) * 255).astype(np.uint8)
    height, width = (max(int(size * step * zoom), 1) for size in planes.shape[1:])
    down = math.ceil(count / across)
    size = across * (width + GAP) - GAP, down * (height + GAP) - GAP
    sheet = PIL.Image.new("RGB", size, "white")
    for index, (frame, plane) in enumerate(zip(frames, planes, strict=True)):
        canvas = PIL.Image.fromarray(plane).resize((width, height)).convert("RGB")
        pen = ImageDraw.Draw(canvas)
        for outline in _outlines(objects, frame, box, step):
            hue = colorsys.hsv_to_rgb(outline.label * GOLDEN % 1, 0.8, 1)
            for ring in outline.rings:
                corners = (np.vstack([ring, ring[:1]])[:, ::-1] + 0.5) * zoom
                pen.line(corners.ravel().tolist(), fill=tuple(int(255 * part) for part in hue))
        if total > 1:
            pen.text((3, 2), _place(image, frame), "white", stroke_width=1, stroke_fill="black")
        sheet.paste(canvas, (index % across * (width + GAP), index // across * (height + GAP)))
    return sheet


def _greys(plane: Image, channels: Sequence[int], box: tuple[slice, ...], step: int) -> Floats:
    small = replace(plane, pixels=plane.masked()[box][::step, ::step], valid=None)
    chosen = sorted(set(channels or range(len(plane.channels))))
    return small.grey()[None] if plane.colour and len(chosen) == 3 else small.plane()[chosen]


def _outlines(objects: Any, frame: int, box: tuple[slice, ...], step: int) -> list[Outline]:
    """Those of one frame, in the pixels of the box."""
    if isinstance(objects, Sequence):
        corner = [-part.start for part in box]
        return [outline.moved(corner) for outline in objects if outline.frame == frame]
    plane = objects.reshape(-1, *objects.shape[-2:])[frame][box][::step, ::step]
    return [
        Outline(one.label, one.points * step, pieces=tuple(ring * step for ring in one.rings[1:]))
        for one in trace_labels(np.asarray(plane))
    ]


def _place(image: Image, frame: int) -> str:
    """Such as "t 3, z 12", counted from 0."""
    axes, sizes = zip(*image.frames, strict=True)
    places = zip(axes, np.unravel_index(frame, sizes), strict=True)
    return ", ".join(f"{'plane' if axis == 'Q' else axis.lower()} {at}" for axis, at in places)


def _stretched(grey: Floats) -> Floats:
    low, high = np.percentile(grey.ravel()[:: 1 + grey.size // 2**18 * 2], [0.1, 99.9])
    return np.asarray(np.clip((grey - low) / (high - low or 1), 0, 1), np.float32)
