"""What an outline file says about its image, under the same names in every format."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from napari_gestalt.errors import InputError
from napari_gestalt.image.units import Ruler, spacing_of
from napari_gestalt.io.outlines.base import OutlineSet

STEPS = {
    "pixel_height_um": ("Y", "um"),
    "pixel_width_um": ("X", "um"),
    "slice_spacing_um": ("Z", "um"),
    "frame_interval_s": ("T", "s"),
}
FRAMES = "image_frames"
"""The axes that `frame` counts through, with their lengths, such as "T5 Z3"."""

NAMES = (*STEPS, FRAMES)


def about(group: OutlineSet) -> dict[str, float | str]:
    """As much as is known of the image's calibration and frames."""
    named = dict(group.frames)
    depth, time = (group.rulers.get(axis, Ruler()) if axis in named else Ruler() for axis in "ZT")
    steps = (*(group.spacing or (0, 0)), 0 if depth.implied else depth.micrometres, time.seconds)
    known: dict[str, float | str] = {n: float(s) for n, s in zip(STEPS, steps, strict=True) if s}
    if named and "Q" not in named:
        known[FRAMES] = " ".join(f"{axis}{size}" for axis, size in group.frames)
    return known


def described(group: OutlineSet, known: Mapping[str, Any]) -> OutlineSet:
    """The outlines with what `about` gave, as their file holds it: numbers, or text."""
    rulers = {
        axis: _ruler(name, known[name], unit)
        for name, (axis, unit) in STEPS.items()
        if known.get(name) not in (None, "")
    }
    frames = tuple((part[0], int(part[1:])) for part in str(known.get(FRAMES) or "").split())
    if not {axis for axis, _ in frames} <= {"T", "Z"}:
        raise InputError(f"its {FRAMES} is {known[FRAMES]!r}, not axes and lengths like 'T5 Z3'.")
    if frames:
        group = replace(group.on(frames), frames=frames)
    return replace(group, spacing=spacing_of(rulers), rulers=rulers)


def _ruler(name: str, step: Any, unit: str) -> Ruler:
    try:
        ruler = Ruler.of(step, unit)
    except (TypeError, ValueError):
        ruler = Ruler()
    if not ruler.unit:
        raise InputError(f"its {name} is {step!r}, not a positive number like 0.5.")
    return ruler
