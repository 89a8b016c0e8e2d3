"""What every outline format reads and writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.image.axes import Frames


@dataclass(frozen=True, eq=False)
class OutlineSet:
    """The outlines on one image.

    Attributes
    ----------
    file
        The name of the file that they came from.
    shape
        That image's shape, where it is known.
    columns
        Further values, one per outline, for formats that have room for them.
    frames
        The axes that the outlines' `frame` counts through, where they are known.
    """

    outlines: list[Outline]
    file: str = ""
    shape: tuple[int, ...] | None = None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    frames: Frames = ()

    def place(self, frame: int) -> tuple[int, int]:
        """A frame's time point and slice. It is a time point unless the axes say otherwise."""
        sizes = dict(self.frames)
        if "Z" not in sizes or not sizes.keys() <= {"T", "Z"}:
            return frame, 0
        found = dict(zip(sizes, np.unravel_index(frame, list(sizes.values())), strict=True))
        return int(found.get("T", 0)), int(found["Z"])

    def on(self, frames: Frames) -> "OutlineSet":
        """Counted through an image's frames. A file need not reach the image's last slice."""
        sizes = dict(frames)
        if not self.frames or sizes.keys() != {"T", "Z"}:
            return self
        outlines = []
        for outline in self.outlines:
            time, depth = self.place(outline.frame)
            if time >= sizes["T"] or depth >= sizes["Z"]:
                raise InputError(
                    f"outline {outline.label} lies at time {time} and slice {depth}, counted from "
                    f"0, but the image has {sizes['T']} time points and {sizes['Z']} slices."
                )
            first, second = (time if axis == "T" else depth for axis in sizes)
            outlines.append(replace(outline, frame=first * frames[1][1] + second))
        return replace(self, outlines=outlines, frames=frames)


@dataclass(frozen=True, eq=False)
class Item:
    """One entry of a file, in (row, column). It has no rings if it is not an area.

    Attributes
    ----------
    time, depth
        Its time point and slice; or, with no depth, its plane in a stack.
    depths
        How many slices the image has, if the file says so.
    """

    rings: list[Points]
    label: Any = None
    time: int = 0
    depth: int | None = None
    depths: int = 1
    file: str = ""
    cut: bool = False
    shape: tuple[int, ...] | None = None
    line: Points | None = None


def distinct(outlines: Iterable[Outline]) -> list[Outline]:
    """The outlines, with a free id for each whose own is 0 or already taken in its frame."""
    outlines = list(outlines)
    used, taken = {outline.label for outline in outlines}, set()
    free = (label for label in count(1) if label not in used)
    for index, outline in enumerate(outlines):
        if not outline.label or (outline.frame, outline.label) in taken:
            outlines[index] = replace(outline, label=next(free))
        taken.add((outline.frame, outline.label))
    return outlines
