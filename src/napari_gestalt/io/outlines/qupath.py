"""What QuPath adds to GeoJSON: kinds of object, and classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.contours import signed_area
from napari_gestalt.io.outlines.base import Item

DETECTIONS = ("cell", "detection", "PathCellObject", "PathDetectionObject")
REGIONS = ("annotation", "tile", "tmaCore", "tma_core", "PathAnnotationObject", "TMACoreObject")

REGION_AREA = 10
"""In areas of the largest detection. A larger annotation is a region even if it is empty."""


def kind_of(feature: Mapping[str, Any], properties: Mapping[str, Any]) -> str:
    """The kind of object, wherever this version of QuPath puts it."""
    return str(properties.get("objectType") or properties.get("object_type") or feature.get("id"))


def class_of(properties: Mapping[str, Any]) -> str:
    """The name of an object's class, such as "Tumor: Positive", or none."""
    given = properties.get("classification") or ""
    if isinstance(given, dict):
        given = given.get("name") or given.get("names") or ""
    return ": ".join(map(str, given)) if isinstance(given, list) else str(given)


def mark_regions(items: list[Item], kinds: list[str]) -> list[Item]:
    """Mark the annotations that detections were sought in. Small ones beside them are objects."""
    pairs = [(item, kind) for item, kind in zip(items, kinds, strict=True) if item.rings]
    found = [item.rings[0] for item, kind in pairs if kind in DETECTIONS]
    annotations = [item for item, kind in pairs if kind in REGIONS]
    if not (found and annotations):
        return items
    import shapely

    centres = shapely.STRtree(shapely.points([ring.mean(axis=0) for ring in found]))
    largest = max(abs(signed_area(np.ascontiguousarray(ring))) for ring in found)

    def is_region(item: Item) -> bool:
        areas = [shapely.Polygon(ring) for ring in item.rings if len(ring) > 3]
        return any(a.area > REGION_AREA * largest or len(centres.query(a, "covers")) for a in areas)

    regions = set(filter(is_region, annotations))
    return [replace(item, is_region=True) if item in regions else item for item in items]
