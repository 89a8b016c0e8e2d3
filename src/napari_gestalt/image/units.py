"""What files say about the size of a step along an axis."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.errors import InputError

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

PRINTER_PIXEL = 20.0
"""In micrometres. A plain file with larger pixels gives a default for printing, such as 72 dpi."""


class Ruler(NamedTuple):
    """One axis: its step, its unit as OME names it (or none), and the first pixel's position.

    It is `implied` if a file leaves the step between slices to a default. ImageJ does so for slices
    that are 1 unit apart, and also for a time series that was saved as slices.
    """

    step: float = 1.0
    unit: str = ""
    start: float = 0.0
    implied: bool = False

    @classmethod
    def of(cls, step: Any, unit: Any, start: float = 0.0) -> "Ruler":
        """From a file's own spelling. A step that cannot be one says nothing."""
        if not 0 < float(step) < math.inf:
            return cls()
        return cls(float(step), SPELLINGS.get(str(unit).lower(), ""), float(start))

    @property
    def micrometres(self) -> float:
        """The step, or 0 if it is not a length."""
        return float(f"{self.step * MICROMETRES.get(self.unit, 0):.12g}")

    @property
    def seconds(self) -> float:
        """The step, or 0 if it is not a time."""
        return self.step * SECONDS.get(self.unit, 0)


def spacing_of(rulers: Mapping[str, Ruler]) -> Spacing | None:
    """A pixel's size, if the axes Y and X are both lengths."""
    height, width = (rulers.get(axis, Ruler()).micrometres for axis in "YX")
    return (height, width) if height and width else None


def checked_steps(spacing: ArrayLike) -> tuple[float | None, Spacing]:
    """The depth (if given) and a pixel's height and width, from one, two or three numbers."""
    try:
        steps = np.ravel(np.asarray(spacing, float))
    except (TypeError, ValueError):
        steps = np.empty(0)
    if not 1 <= len(steps) <= 3 or not (np.isfinite(steps) & (steps > 0)).all():
        raise InputError(
            f"The spacing must be one, two or three positive numbers, not {spacing!r}."
        )
    return float(steps[0]) if len(steps) == 3 else None, (float(steps[-2:][0]), float(steps[-1]))
