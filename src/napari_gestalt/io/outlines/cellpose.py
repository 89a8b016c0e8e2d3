"""Cellpose's outline text: a line of x,y,x,y,... through each object's outermost pixels."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_gestalt.contours import Outline, Points, to_window, trace_ring
from napari_gestalt.contours.trace import ring_cracks
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import read_text
from napari_gestalt.io.outlines.drawing import Drawing, Item

KIND = "Cellpose outline text"

SIGNATURE = b" \n"
"""The format has no comments. A space at the end of the line, which readers ignore, marks ours."""


def read(path: Path) -> Iterator[Item]:
    """One item per line that is not empty."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if cells := line.replace('"', "").strip(",; \t"):
            try:
                points = np.array(re.split(r" *[,;\t] *| +", cells), float).reshape(-1, 2)[:, ::-1]
            except ValueError as error:
                raise InputError(
                    f"line {number} is not pairs of numbers, x,y,x,y,...: {line[:40]!r}."
                ) from error
            if "," in line and (";" in line or "\t" in line):
                raise InputError(f"line {number} has decimal commas, or mixes its separators.")
            yield Item([_around(points) if (points == np.rint(points)).all() else points])


def _around(pixels: Points) -> Points:
    """The ring that encloses a chain of pixels, and all within it."""
    filled, corner = to_window(Outline(1, pixels))
    mask = filled.view(np.uint8)
    closed = np.vstack([pixels, pixels[:1]]) - corner
    along = np.r_[0, np.cumsum(np.abs(np.diff(closed, axis=0)).max(axis=1))]
    steps = np.arange(along[-1] + 1)
    rows, cols = (np.rint(np.interp(steps, along, axis)).astype(int) for axis in closed.T)
    mask[rows, cols] = 1
    return trace_ring(mask, *divmod(int(mask.argmax()), mask.shape[1])) + corner


def write(path: Path, drawings: Sequence[Drawing], suffix: str) -> None:
    """The largest piece of each object, with its holes filled: the format has no more."""
    outlines = [outline for drawing in drawings for outline in drawing.outlines]
    if len(drawings) > 1 or any(outline.frame for outline in outlines):
        raise InputError("Cellpose text holds the outlines of one plane. Write .geojson or .zip.")
    with path.open("wb") as file:
        for outline in outlines:
            numbers = _chain(outline)[:, ::-1].ravel().tolist()
            file.write(",".join(map(str, numbers)).encode() + SIGNATURE)


def _chain(outline: Outline) -> np.ndarray:
    mask, corner = to_window(Outline(outline.label, outline.points))
    if not mask.any():
        return np.asarray(np.rint(outline.points.mean(axis=0, keepdims=True)), int)
    # A drawn outline with a thin neck can fall into several pieces once it is pixels.
    from scipy import ndimage

    pieces, _ = ndimage.label(mask, np.ones((3, 3)))
    mask = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    pixels = ring_cracks(mask.view(np.uint8), *divmod(int(mask.argmax()), mask.shape[1]))[:, :2]
    return np.asarray(pixels[np.r_[True, np.diff(pixels, axis=0).any(axis=1)]] + corner)


def is_ours(path: Path) -> bool:
    """Whether `write` made the file."""
    with path.open("rb") as file:
        line = file.readline(2**24)
    return line.endswith(SIGNATURE) and b"," in line and not line.strip(b"0123456789,- \n")
