"""What files say about the size of a step along an axis."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

Spacing = tuple[float, float]
"""A pixel's height and width, in micrometres."""

MICROMETRES = {
    "picometer": 1e-6,
    "angstrom": 1e-4,
    "nanometer": 1e-3,
    "micrometer": 1.0,
    "millimeter": 1e3,
    "centimeter": 1e4,
    "inch": 25400.0,
    "meter": 1e6,
}
SECONDS = {"microsecond": 1e-6, "millisecond": 1e-3, "second": 1.0, "minute": 60.0, "hour": 3600.0}

SPELLINGS = {
    spelling: name
    for name, spellings in {
        "picometer": "pm",
        "angstrom": "å",
        "nanometer": "nm nanometre",
        "micrometer": "um \u00b5m \u03bcm micron microns micrometre",
        "millimeter": "mm millimetre",
        "centimeter": "cm centimetre",
        "inch": "in inches",
        "meter": "m metre",
        "microsecond": "us \u00b5s \u03bcs",
        "millisecond": "ms msec",
        "second": "s sec seconds",
        "minute": "min minutes",
        "hour": "h hr hours",
    }.items()
    for spelling in (name, *spellings.split())
}


class Ruler(NamedTuple):
    """One axis: its step, its unit as OME names it (or none), and the first pixel's position."""

    step: float = 1.0
    unit: str = ""
    start: float = 0.0

    @classmethod
    def of(cls, step: Any, unit: Any, start: float = 0.0) -> "Ruler":
        """From a file's own spelling. A step that cannot be one says nothing."""
        if not 0 < float(step) < math.inf:
            return cls()
        return cls(float(step), SPELLINGS.get(str(unit).lower(), ""), float(start))

    @property
    def micrometres(self) -> float:
        """The step, or 0 if it is not a length."""
        return self.step * MICROMETRES.get(self.unit, 0)

    @property
    def seconds(self) -> float:
        """The step, or 0 if it is not a time."""
        return self.step * SECONDS.get(self.unit, 0)


def spacing_of(rulers: Mapping[str, Ruler]) -> Spacing | None:
    """A pixel's size, if the axes Y and X are both lengths."""
    height, width = (rulers.get(axis, Ruler()).micrometres for axis in "YX")
    return (height, width) if height and width else None
