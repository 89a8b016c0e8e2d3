"""Stretches of outline and their inducers, as GeoJSON lines and points that QuPath can show."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from napari_gestalt.contours import Points
from napari_gestalt.io.files import atomic
from napari_gestalt.surfaces.stretches import Inducers, Stretch


def write_borders(path: Path, stretches: Sequence[Stretch], inducers: Sequence[Inducers]) -> None:
    """Save a line for each stretch and a point for each inducer of each frame, classed by kind."""
    features = [_feature(one.points, one.kind, one.label, one.frame) for one in stretches]
    for frame, own in enumerate(inducers):
        rows = zip(own.points, own.kind.tolist(), own.label, own.hypothesis.tolist(), strict=True)
        features += [_feature(at, kind, id_, frame, hypothesis=how) for at, kind, id_, how in rows]
    with atomic(path) as draft:
        draft.write_bytes(orjson.dumps({"type": "FeatureCollection", "features": features}))


def _feature(points: Points, kind: str, label: int, frame: int, **more: str) -> dict[str, Any]:
    geometry = {
        "type": "LineString" if points.ndim == 2 else "Point",
        "coordinates": (points[..., ::-1] + 0.5).round(4).tolist(),
    }
    properties = {"label": int(label), "frame": frame, "kind": kind, **more}
    properties |= {"objectType": "annotation", "classification": {"name": kind}}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
