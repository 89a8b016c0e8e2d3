"""A picture of outlines on their image, to check a result at a glance."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.contours import Outline
from napari_gestalt.image import Image, as_image

OVERLAY_SIDE = 4096
GOLDEN = 0.618034
"""Steps of this share of the colour wheel keep neighbouring ids apart."""


def overlay(image: Image, outlines: Sequence[Outline], channels: Sequence[int] = ()) -> Image:
    """The first plane in grey under its outlines in colour, reduced if it is large.

    `channels` are those to show, each at its own contrast. By default all are.
    """
    import PIL.Image
    from PIL import ImageDraw

    step = -(-max(image.shape[-2:]) // OVERLAY_SIDE)
    first = image.frame(0)
    small = replace(first, pixels=first.masked()[::step, ::step], valid=None)
    chosen = sorted(set(channels or range(len(image.channels))))
    greys = [small.grey()] if image.colour and len(chosen) == 3 else small.plane()[chosen]
    shown = np.mean([_stretched(grey) for grey in greys], axis=0) * 255
    canvas = PIL.Image.fromarray(shown.astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for outline in outlines:
        hue = colorsys.hsv_to_rgb(outline.label * GOLDEN % 1, 0.8, 1)
        for ring in () if outline.frame else outline.rings:
            corners = (np.vstack([ring, ring[:1]])[:, ::-1] / step + 0.5).ravel().tolist()
            pen.line(corners, fill=tuple(int(255 * part) for part in hue))
    return as_image(np.asarray(canvas), axes="YXS")


def _stretched(grey: Floats) -> Floats:
    low, high = np.percentile(grey, [0.1, 99.9])
    return np.asarray(np.clip((grey - low) / (high - low or 1), 0, 1), np.float32)
