"""GeoJSON as QuPath reads it: (x, y) from the image's corner, so centres lie at halves."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from napari_gestalt.contours import Outline, Points, to_polygon
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import printable, read_text
from napari_gestalt.io.outlines.base import Item, OutlineSet

KIND = "GeoJSON"
OPENING = b'{"type":"FeatureCollection","features":['
NOT_AREAS = ("Point", "MultiPoint", "LineString", "MultiLineString")


def read(path: Path) -> Iterator[Item]:
    """The items of a collection, a list of features, one feature or a bare geometry."""
    text = read_text(path)
    if "NaN" in text or "Infinity" in text:
        # QuPath writes such measurements as Java prints them, which JSON does not allow.
        text = re.sub(r'":\s*-?(NaN|Infinity)(?=\s*[,}])', '":null', text)
    return _items(orjson.loads(text))


def _items(node: Any) -> Iterator[Item]:
    if isinstance(node, list):
        for child in node:
            yield from _items(child)
    elif not isinstance(node, dict) or "type" not in node:
        raise InputError("this is JSON but not GeoJSON, whose objects have a type.")
    elif node["type"] == "FeatureCollection":
        yield from _items(node["features"])
    else:
        geometry = (node["geometry"] or {}) if node["type"] == "Feature" else node
        known, plane = node.get("properties") or {}, geometry.get("plane", {})
        frame = known.get("frame")
        yield Item(
            _rings(geometry) if geometry else [],
            known.get("label", known.get("name")),
            time=int(plane.get("t", 0) if frame is None else frame),
            depth=int(plane.get("z", 0)) if frame is None else None,
            file=str(known.get("file") or ""),
            cut=known.get("cut") is True,
            shape=tuple(map(int, known.get("image_shape", ()))) or None,
            line=_points(geometry["coordinates"]) if geometry.get("type") == "LineString" else None,
        )
        yield from _items(known.get("childObjects", []))


def _rings(geometry: dict[str, Any]) -> list[Points]:
    kind = geometry["type"]
    if kind in NOT_AREAS:
        return []
    if kind == "GeometryCollection":
        return [ring for part in geometry["geometries"] for ring in _rings(part)]
    if kind not in ("Polygon", "MultiPolygon"):
        raise InputError(f"{kind!r} is not a GeoJSON geometry.")
    polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
    return [_points(ring) for rings in polygons for ring in rings if ring]


def _points(positions: list[list[float]]) -> Points:
    if len(lengths := set(map(len, positions))) != 1 or min(lengths) < 2:
        raise InputError("each position of a line or ring must be [x, y], or each [x, y, z].")
    numbers = np.fromiter(chain.from_iterable(positions), float)
    return numbers.reshape(len(positions), -1)[:, 1::-1] - 0.5


def encode(sets: Sequence[OutlineSet], suffix: str) -> Iterator[bytes]:
    """One feature a line. QuPath keeps only `name` and `measurements`, so they repeat the rest."""
    yield OPENING
    separator = b"\n"
    for group in sets:
        shared: dict[str, Any] = {"objectType": "annotation", "file": printable(group.file)}
        shared |= {"image_shape": group.shape} if group.shape else {}
        columns = {name: np.asarray(c).tolist() for name, c in group.columns.items()}
        for index, outline in enumerate(group.outlines):
            row = {name: column[index] for name, column in columns.items()}
            feature = _feature(outline, group.place(outline.frame), row, shared)
            yield separator + orjson.dumps(feature, option=orjson.OPT_SERIALIZE_NUMPY)
            separator = b",\n"
    yield b"\n]}\n"


def _feature(
    outline: Outline, place: tuple[int, int], row: dict[str, Any], shared: dict[str, Any]
) -> dict[str, Any]:
    geometry: dict[str, Any]
    if outline.pieces:
        parts = to_polygon(outline)
        polygons = [
            [_closed(np.array(ring.coords)[:-1]) for ring in (part.exterior, *part.interiors)]
            for part in getattr(parts, "geoms", [parts])
        ]
        geometry = {"type": "MultiPolygon", "coordinates": polygons}
    else:
        geometry = {"type": "Polygon", "coordinates": [_closed(ring) for ring in outline.rings]}
    if outline.frame:
        geometry["plane"] = {"c": -1, "z": place[1], "t": place[0]}
    own = {"label": outline.label, "frame": outline.frame, "cut": outline.cut}
    numbers = {k: v for k, v in row.items() if type(v) in (int, float) and v - v == 0}
    properties = row | own | shared | {"name": str(outline.label)}
    properties |= {"measurements": numbers} if numbers else {}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _closed(ring: Points) -> Points:
    """Swapping the axes mirrors a ring, so it is reversed to keep GeoJSON's winding rule."""
    return np.ascontiguousarray((np.concatenate((ring[::-1], ring[-1:]))[:, ::-1] + 0.5).round(4))
