"""Cellpose's outline text: a line of x,y,x,y,... through each object's outermost pixels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_gestalt.contours import Outline, Points, to_window, trace_ring
from napari_gestalt.contours.trace import ring_cracks
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import read_text
from napari_gestalt.io.outlines.base import Item, OutlineSet

KIND = "Cellpose outline text"


def read(path: Path) -> Iterator[Item]:
    """One item per line, whose number is its id. Cellpose leaves a tiny object's line empty."""
    for number, line in enumerate(read_text(path).rstrip().splitlines(), 1):
        if cells := line.replace('"', "").strip(",; \t"):
            separators = [mark for mark in ",;\t" if mark in cells]
            if len(separators) > 1:
                raise InputError(f"line {number} has decimal commas, or mixes its separators.")
            try:
                numbers = cells.split(separators[0] if separators else None)
                points = np.array(numbers, np.float64).reshape(-1, 2)[:, ::-1]
            except ValueError as error:
                raise InputError(
                    f"line {number} is not pairs of numbers, x,y,x,y,...: {line[:40]!r}."
                ) from error
            whole = (points == np.rint(points)).all()
            yield Item([around(points) if whole else points], number)
        else:
            yield Item([])


def is_chain(points: Points) -> bool:
    """Whether a ring steps from each pixel to a neighbour, as Cellpose's outlines do."""
    steps = np.abs(points - np.roll(points, 1, axis=0)).max(axis=1)
    return len(points) > 4 and bool((points == np.rint(points)).all() and (steps == 1).all())


def around(pixels: Points) -> Points:
    """The ring that encloses a chain of pixels, and all within it."""
    filled, corner = to_window(Outline(1, pixels))
    mask = filled.view(np.uint8)
    closed = np.concatenate([pixels, pixels[:1]]) - corner
    if (gaps := np.abs(closed[1:] - closed[:-1])).max() > 1:
        along = np.r_[0, np.cumsum(gaps.max(axis=1))]
        closed = np.rint([np.interp(np.arange(along[-1] + 1), along, axis) for axis in closed.T]).T
    mask[tuple(closed.T.astype(int))] = 1
    return trace_ring(mask, *divmod(int(mask.argmax()), mask.shape[1])) + corner


def encode(sets: Sequence[OutlineSet], suffix: str) -> Iterator[bytes]:
    """The largest piece of each object, with its holes filled: the format has no more."""
    outlines = [outline for group in sets for outline in group.outlines]
    if len(sets) > 1 or any(outline.frame for outline in outlines):
        raise InputError("Cellpose text holds the outlines of one plane. Write .geojson or .zip.")
    lines = (",".join(map(str, _chain(outline)[:, ::-1].ravel().tolist())) for outline in outlines)
    yield "".join(f"{line}\n" for line in lines).encode()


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
