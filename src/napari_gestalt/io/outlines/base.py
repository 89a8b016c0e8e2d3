"""What every outline format reads and writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.contours import Outline, Points
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.axes import Frames
from napari_gestalt.image.units import Ruler, Spacing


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
        Further values, one per outline, for formats that have room for them. Every format but
        Cellpose's keeps `class`.
    frames
        The axes that the outlines' `frame` counts through, where they are known.
    spacing, rulers
        The image's calibration, as in `Image`.
    nuclei
        The nuclei of those outlines that are cells, each with its cell's id and frame.
    may_be_channels
        Whether `frame` is ImageJ's stack position, which counts the channels of a single plane.
    """

    outlines: list[Outline]
    file: str = ""
    shape: tuple[int, ...] | None = None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    frames: Frames = ()
    spacing: Spacing | None = None
    rulers: Mapping[str, Ruler] = field(default_factory=dict)
    nuclei: list[Outline] = field(default_factory=list)
    may_be_channels: bool = False

    @classmethod
    def of(
        cls,
        outlines: list[Outline],
        image: Image,
        file: str = "",
        columns: Mapping[str, NDArray[Any]] | None = None,
    ) -> "OutlineSet":
        """Outlines with the shape, frames and calibration of their image."""
        known = image.shape, columns or {}, image.frames, image.spacing, image.rulers
        return cls(outlines, file, *known)

    @property
    def classes(self) -> list[str]:
        """Each outline's class, which is empty if it has none."""
        return list(map(str, self.columns.get("class", [""] * len(self.outlines))))

    def of_nuclei(self) -> "OutlineSet":
        """The nuclei in place of their cells, each with its cell's row of `columns`."""
        if not self.nuclei:
            raise InputError("it holds no cell with a nucleus, as QuPath exports them.")
        rows = {(cell.frame, cell.label): row for row, cell in enumerate(self.outlines)}
        kept = [rows[nucleus.frame, nucleus.label] for nucleus in self.nuclei]
        columns = {name: np.asarray(column)[kept] for name, column in self.columns.items()}
        return replace(self, outlines=self.nuclei, columns=columns, nuclei=[])

    def place(self, frame: int) -> tuple[int, int]:
        """A frame's time point and slice. It is a time point unless the axes say otherwise."""
        sizes = dict(self.frames)
        if "Z" not in sizes or not sizes.keys() <= {"T", "Z"}:
            return frame, 0
        found = dict(zip(sizes, np.unravel_index(frame, list(sizes.values())), strict=True))
        return int(found.get("T", 0)), int(found["Z"])

    def on(self, frames: Frames) -> "OutlineSet":
        """Counted through an image's frames. A file need not reach the image's last slice."""
        if self.may_be_channels and not frames:
            return replace(self, outlines=distinct(replace(one, frame=0) for one in self.outlines))
        if not self.frames or dict(frames).keys() != {"T", "Z"}:
            return self
        outlines = [self._recounted(outline, frames) for outline in self.outlines]
        nuclei = [self._recounted(nucleus, frames) for nucleus in self.nuclei]
        return replace(self, outlines=outlines, nuclei=nuclei, frames=frames)

    def _recounted(self, outline: Outline, frames: Frames) -> Outline:
        sizes, (time, depth) = dict(frames), self.place(outline.frame)
        if time >= sizes["T"] or depth >= sizes["Z"]:
            raise InputError(
                f"outline {outline.label} lies at time {time} and slice {depth}, counted from "
                f"0, but the image has {sizes['T']} time points and {sizes['Z']} slices."
            )
        first, second = (time if axis == "T" else depth for axis in sizes)
        return replace(outline, frame=first * frames[1][1] + second)


@dataclass(frozen=True, eq=False)
class Item:
    """One entry of a file, in (row, column). It has no rings if it is not an area.

    Attributes
    ----------
    time, depth
        Its time point and slice; or, with no depth, its plane in a stack.
    depths
        How many slices the image has, if the file says so.
    may_be_channel
        Whether `time` could also be the channel that it was drawn on.
    about
        Its properties, among which are those that describe the image.
    nucleus
        The rings of a cell's nucleus.
    is_region
        Whether it only bounds the area in which the objects were sought.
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
    may_be_channel: bool = False
    about: Mapping[str, Any] = field(default_factory=dict)
    class_name: str = ""
    nucleus: list[Points] = field(default_factory=list)
    is_region: bool = False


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
