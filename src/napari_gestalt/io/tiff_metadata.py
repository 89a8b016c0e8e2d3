"""Calibration and channel names, as OME, ImageJ and TIFF's own tags give them."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from napari_gestalt.image import Image
from napari_gestalt.image.units import Ruler, spacing_of

PRINTER_PIXEL = 20.0
"""In micrometres. A plain TIFF with larger pixels gives a default for printing, such as 72 dpi."""

OME_STEPS = {"T": "TimeIncrement", "Z": "PhysicalSizeZ", "Y": "PhysicalSizeY", "X": "PhysicalSizeX"}
TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}


def axes_of(tiff: Any, series: Any) -> str:
    """A letter for each axis of a series, and "?" where the file does not name it."""
    axes = "".join(axis if axis in "TZCYXS" else "Q" for axis in series.axes)
    if tiff.shaped_metadata and "axes" not in tiff.shaped_metadata[0] and axes[-1] != "S":
        # tifffile has long stored any stack of three or four planes as if they were colours.
        return "?" * len(axes)
    if (tiff.imagej_metadata or {}).get("channels", 1) > 1 and "C" not in axes:
        return axes.replace("S", "C")  # ImageJ saves a composite of three channels as RGB.
    return axes


def rulers(tiff: Any) -> dict[str, Ruler]:
    """The calibration of each axis that has one."""
    given = _ome_pixels(tiff).attrib
    found = {
        axis: Ruler.of(given[name], given.get(f"{name}Unit", "s" if axis == "T" else "um"))
        for axis, name in OME_STEPS.items()
        if name in given
    }
    return {"Y": found["X"]} | found if "X" in found else _from_tags(tiff) | found


def channel_names(tiff: Any) -> tuple[str, ...]:
    """The names that OME gives, if every channel has one."""
    names = tuple(channel.get("Name", "") for channel in _ome_pixels(tiff).findall("{*}Channel"))
    return names if all(names) else ()


def _ome_pixels(tiff: Any) -> ElementTree.Element:
    found = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels") if tiff.is_ome else None
    return ElementTree.Element("Pixels") if found is None else found


def _from_tags(tiff: Any) -> dict[str, Ruler]:
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    unit = _unescaped(imagej.get("unit", TAG_UNITS.get(page.resolutionunit)))
    found = {}
    if "XResolution" in page.tags and all(page.resolution):
        across, down = page.resolution
        plane = {
            "Y": Ruler.of(1 / down, _unescaped(imagej.get("yunit", unit))),
            "X": Ruler.of(1 / across, unit),
        }
        meant = plane["X"].unit != "inch" and (tiff.is_imagej or tiff.is_shaped)
        if (spacing := spacing_of(plane)) and (meant or max(spacing) < PRINTER_PIXEL):
            found = plane
    if "spacing" in imagej:
        found["Z"] = Ruler.of(abs(imagej["spacing"]), _unescaped(imagej.get("zunit", unit)))
    if "finterval" in imagej:
        found["T"] = Ruler.of(imagej["finterval"], _unescaped(imagej.get("tunit", "s")))
    return found


def _unescaped(unit: Any) -> str:
    """ImageJ writes letters outside ASCII as Java escapes."""
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(unit))


def calibration_options(image: Image, imagej: bool) -> dict[str, Any]:
    """How tifffile is to write an image's axes: in ImageJ's form where that can hold them."""
    axes, spacing = "".join(axis for axis, _ in image.frames), image.spacing
    fits = axes in ("", "T", "Z", "TZ") and all(size > 1 for _, size in image.frames)
    wanted = spacing or axes
    density = 1 / np.array(spacing[::-1] if spacing else (1, 1))
    if imagej and fits and wanted and image.pixels.dtype.char in "BHf":
        known = {"unit": spacing and "um", "finterval": image.ruler("T").seconds}
        known |= {"spacing": spacing and image.ruler("Z").micrometres}
        metadata = {"axes": axes + "YX"} | {k: v for k, v in known.items() if v}
        return {"imagej": True, "resolution": density, "metadata": metadata}
    tags = {"resolution": density * 1e4, "resolutionunit": "CENTIMETER"} if spacing else {}
    return {"metadata": {"axes": axes + "YX"}} | tags
