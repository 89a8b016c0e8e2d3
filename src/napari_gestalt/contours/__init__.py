"""Labels to outlines and back, and the geometry of closed polygons."""

from napari_gestalt.contours.extract import extract_contours, trace_labels, trace_objects
from napari_gestalt.contours.fill import fill_ring, to_labels, to_masks, to_window
from napari_gestalt.contours.geometry import (
    as_ring,
    is_simple,
    orient,
    perimeter,
    resample,
    resample_ring,
    signed_area,
    turning_angles,
)
from napari_gestalt.contours.labels import as_labels
from napari_gestalt.contours.outline import Outline, Points
from napari_gestalt.contours.rings import (
    from_rings,
    join_rings,
    mark_cut,
    shape_rings,
    to_polygon,
)
from napari_gestalt.contours.trace import trace_ring

__all__ = [
    "Outline",
    "Points",
    "as_labels",
    "as_ring",
    "extract_contours",
    "fill_ring",
    "from_rings",
    "is_simple",
    "join_rings",
    "mark_cut",
    "orient",
    "perimeter",
    "resample",
    "resample_ring",
    "shape_rings",
    "signed_area",
    "to_labels",
    "to_masks",
    "to_polygon",
    "to_window",
    "trace_labels",
    "trace_objects",
    "trace_ring",
    "turning_angles",
]
