"""What every outline format reads and writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from napari_gestalt.contours import Outline, Points


@dataclass(frozen=True, eq=False)
class Drawing:
    """The outlines on one image.

    Attributes
    ----------
    file
        The name of the file that they came from.
    shape
        That image's shape, where it is known.
    columns
        Further values, one per outline, for formats that have room for them.
    """

    outlines: list[Outline]
    file: str = ""
    shape: tuple[int, ...] | None = None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Item:
    """One entry of a file, in (row, column). It has no rings if it is not an area."""

    rings: list[Points]
    label: Any = None
    time: int = 0
    depth: int = 0
    file: str = ""
    cut: bool = False
    shape: tuple[int, ...] | None = None
    line: Points | None = None
