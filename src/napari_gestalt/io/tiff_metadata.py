"""Calibration and channel names, as OME, ImageJ and TIFF's own tags give them."""

import re
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from napari_gestalt.image.units import PRINTER_PIXEL, Ruler, spacing_of

OME_STEPS = {"T": "TimeIncrement", "Z": "PhysicalSizeZ", "Y": "PhysicalSizeY", "X": "PhysicalSizeX"}
LABELS_SOFTWARE = "napari-gestalt labels"
"""The Software tag of the label images that we write, by which a viewer opens them as labels."""
PALETTE = 3
TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}


def axes_of(tiff: Any, series: Any) -> str:
    """A letter for each axis of a series, and "?" where the file does not name it."""
    axes = "".join(axis if axis in "TZCYXS" else "Q" for axis in series.axes)
    if series.kind == "shaped" and "axes" not in tiff.shaped_metadata[0] and axes[-1] != "S":
        # tifffile has long stored any stack of three or four planes as if they were colours.
        return "?" * len(axes)
    if (tiff.imagej_metadata or {}).get("channels", 1) > 1 and "C" not in axes:
        return axes.replace("S", "C")  # ImageJ saves a composite of three channels as RGB.
    return axes


def rulers(tiff: Any, series: Any) -> dict[str, Ruler]:
    """The calibration of each axis of a series that has one."""
    given = _ome_pixels(tiff, series).attrib
    found = {
        axis: Ruler.of(given[name], given.get(f"{name}Unit", "s" if axis == "T" else "um"))
        for axis, name in OME_STEPS.items()
        if name in given
    }
    return {"Y": found["X"]} | found if "X" in found else _from_tags(tiff, series.keyframe) | found


def channel_names(tiff: Any, series: Any) -> list[str]:
    """The names that OME gives, or the labels that ImageJ repeats for each slice and frame."""
    imagej = tiff.imagej_metadata or {}
    if (count := imagej.get("channels", 1)) > 1 and isinstance(imagej.get("Labels"), list):
        labels = [label.partition("\n")[0] for label in imagej["Labels"]]
        names = labels[:count]
        return (
            names if len(set(names)) == count and labels == names * (len(labels) // count) else []
        )
    return [channel.get("Name", "") for channel in _ome_pixels(tiff, series).findall("{*}Channel")]


def palette(tiff: Any, series: Any) -> Any:
    """The 8-bit colour of each index, or None where the values are the data.

    ImageJ and OME put a lookup table for display there, and so do cameras with over 8 bits.
    """
    page = series.keyframe
    if page.photometric != PALETTE or page.colormap is None or page.bitspersample > 8:
        return None
    if tiff.is_imagej or tiff.is_ome:
        return None
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _ome_pixels(tiff: Any, series: Any) -> ElementTree.Element:
    """A series' own element. tifffile keeps their order, and leaves out images with no planes."""
    if series.kind == "ome":
        images = iter(_ome_images(tiff.ome_metadata))
        for other in tiff.series:
            size = [str(other.keyframe.imagewidth), str(other.keyframe.imagelength)]
            for name, pixels in images:
                if name in (other.name, "") and [pixels.get(f"Size{a}") for a in "XY"] == size:
                    if other is series:
                        return pixels
                    break
    return ElementTree.Element("Pixels")


@lru_cache(1)
def _ome_images(xml: str) -> list[tuple[str, ElementTree.Element]]:
    return [
        (image.get("Name", ""), pixels)
        for image in ElementTree.fromstring(xml).findall("{*}Image")
        for pixels in image.findall("{*}Pixels[{*}TiffData]")
    ]


def _from_tags(tiff: Any, page: Any) -> dict[str, Ruler]:
    imagej = tiff.imagej_metadata or {}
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
    # ImageJ leaves out a spacing of 1.
    if "spacing" in imagej or (found and "unit" in imagej and "slices" in imagej):
        depth = Ruler.of(abs(imagej.get("spacing", 1)), _unescaped(imagej.get("zunit", unit)))
        found["Z"] = depth._replace(implied="spacing" not in imagej)
    if "finterval" in imagej:
        found["T"] = Ruler.of(imagej["finterval"], _unescaped(imagej.get("tunit", "s")))
    return found


def _unescaped(unit: Any) -> str:
    """ImageJ writes letters outside ASCII as Java escapes."""
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(unit))
