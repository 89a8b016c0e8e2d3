"""The tables and pictures that describe a result."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.contours import Outline
from napari_gestalt.image import Image
from napari_gestalt.image.units import Spacing
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.result import Table

OVERLAY_SIDE = 4096
GOLDEN = 0.618034
"""Steps of this share of the colour wheel keep neighbouring ids apart."""


def in_order_of(outlines: Sequence[Outline], table: Table) -> Table:
    """A result's further columns, with a row for each outline in turn."""
    frames = table.get("frame", np.zeros(len(table["label"]), int))
    rows = {key: row for row, key in enumerate(zip(frames, table["label"], strict=True))}
    order = np.array([rows[outline.frame, outline.label] for outline in outlines], int)
    return {name: table[name][order] for name in table if name not in ("label", "frame")}


def measured(
    outlines: Sequence[Outline], spacing: Spacing | None, stacked: bool, columns: Table
) -> Table:
    """Sizes and shapes, then further columns, then the unit of length."""
    frames = {"frame": np.array([outline.frame for outline in outlines], int)} if stacked else {}
    table = frames | measure(outlines, spacing)
    table |= {name: column for name, column in columns.items() if name not in table}
    return table | {"unit": np.full(len(outlines), "um" if spacing else "px")}


def overlay(picture: Image, outlines: Sequence[Outline]) -> Any:
    """The first plane in grey under its outlines in colour, reduced if it is large."""
    import PIL.Image
    from PIL import ImageDraw

    step = -(-max(picture.shape[-2:]) // OVERLAY_SIDE)
    first = picture.frame(0)
    grey = replace(first, pixels=first.masked()[::step, ::step], valid=None).grey()
    low, high = np.percentile(grey, [0.1, 99.9])
    shown = np.clip((grey - low) / (high - low or 1), 0, 1) * 255
    canvas = PIL.Image.fromarray(shown.astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for outline in outlines:
        hue = colorsys.hsv_to_rgb(outline.label * GOLDEN % 1, 0.8, 1)
        for ring in () if outline.frame else outline.rings:
            corners = (np.vstack([ring, ring[:1]])[:, ::-1] / step + 0.5).ravel().tolist()
            pen.line(corners, fill=tuple(int(255 * part) for part in hue))
    return np.asarray(canvas)
