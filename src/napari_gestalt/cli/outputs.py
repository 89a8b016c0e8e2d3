"""Which files a command may replace, and the tables and pictures that it writes."""

import colorsys
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from napari_gestalt.contours import Outline
from napari_gestalt.errors import InputError
from napari_gestalt.io import Picture
from napari_gestalt.io.images import is_image, read_record
from napari_gestalt.io.model_file import is_model
from napari_gestalt.io.outlines import OUTLINE_FORMATS, outline_format
from napari_gestalt.io.picture import Spacing
from napari_gestalt.io.tables import is_unedited
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.planes import as_image
from napari_gestalt.workflows.result import Table

HEADERS = {
    "audit": rb"file,(frame,)?label,oddness,reason,(\w+,)*checksum\r\n",
    "table": rb"file,(frame,)?label,area,perimeter,diameter,major_axis,[\w,]*,unit,checksum\r\n",
}
"""The columns that tell one command's table from another's."""

OVERLAY_SIDE = 4096
GOLDEN = 0.618034
"""Steps of this share of the colour wheel keep neighbouring ids apart."""


class Guard:
    """Refuses a target that is an input, or that some other program or command wrote."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = {path.resolve() for path in inputs}

    def check(self, target: Path, kind: str) -> None:
        """`kind` is "image", "outlines", "model", "table" or "audit"."""
        resolved = target.resolve()
        if resolved in self._inputs or not self._inputs.isdisjoint(resolved.parents):
            raise InputError(f"{target} is an input, and is never overwritten. Choose another -o.")
        if target.exists() and not is_ours(target, kind):
            raise InputError(
                f"{target} exists and is not this command's output, or has been edited, so it is "
                "left as it is. Move it or choose another -o."
            )


def is_ours(path: Path, kind: str) -> bool:
    """Whether a file bears this package's mark, or is empty and so has nothing to lose."""
    if path.is_file() and not path.stat().st_size:
        return True
    if kind == "image":
        return is_image(path) and read_record(path)[0] is not None
    if not path.is_file():
        return False
    if kind == "model":
        return is_model(path)
    if kind == "outlines":
        return path.suffix.lower() in OUTLINE_FORMATS and bool(outline_format(path).is_ours(path))
    with path.open("rb") as file:
        return bool(re.fullmatch(HEADERS[kind], file.readline(4096))) and is_unedited(path)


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


def overlay(picture: Picture, outlines: Sequence[Outline]) -> Any:
    """The first plane in grey under its outlines in colour, reduced if it is large."""
    step = -(-max(picture.shape[-2:]) // OVERLAY_SIDE)
    grey = as_image((picture.pixels[0] if picture.frames else picture.pixels)[::step, ::step])
    low, high = np.percentile(grey, [0.1, 99.9])
    shown = np.clip((grey - low) / (high - low or 1), 0, 1) * 255
    canvas = Image.fromarray(shown.astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for outline in outlines:
        hue = colorsys.hsv_to_rgb(outline.label * GOLDEN % 1, 0.8, 1)
        for ring in () if outline.frame else outline.rings:
            corners = (np.vstack([ring, ring[:1]])[:, ::-1] / step + 0.5).ravel().tolist()
            pen.line(corners, fill=tuple(int(255 * part) for part in hue))
    return np.asarray(canvas)
