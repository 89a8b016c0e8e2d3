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
from napari_gestalt.io.outlines import qupath
from napari_gestalt.io.outlines.about import about
from napari_gestalt.io.outlines.base import Item, OutlineSet

KIND = "GeoJSON"
OPENING = b'{"type":"FeatureCollection","features":['
NOT_AREAS = ("Point", "MultiPoint", "LineString", "MultiLineString")


def read(path: Path) -> list[Item]:
    """The items of a collection, a list of features, one feature or a bare geometry."""
    text = read_text(path)
    if "NaN" in text or "Infinity" in text:
        # QuPath writes such measurements as Java prints them, which JSON does not allow.
        text = re.sub(r'":\s*-?(NaN|Infinity)(?=\s*[,}])', '":null', text)
    features = list(_features(orjson.loads(text)))
    kinds = [qupath.kind_of(feature, feature.get("properties") or {}) for feature in features]
    return qupath.mark_regions(list(map(_item, features)), kinds)


def _features(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for child in node:
            yield from _features(child)
    elif not isinstance(node, dict) or "type" not in node:
        raise InputError("this is JSON but not GeoJSON, whose objects have a type.")
    elif node["type"] == "FeatureCollection":
        yield from _features(node["features"])
    else:
        yield node
        yield from _features((node.get("properties") or {}).get("childObjects", []))


def _item(feature: dict[str, Any]) -> Item:
    geometry = (feature["geometry"] or {}) if feature["type"] == "Feature" else feature
    known, plane = feature.get("properties") or {}, geometry.get("plane", {})
    frame, nucleus = known.get("frame"), feature.get("nucleusGeometry")
    return Item(
        _rings(geometry) if geometry else [],
        known.get("label", known.get("name")),
        time=int(plane.get("t", 0) if frame is None else frame),
        depth=int(plane.get("z", 0)) if frame is None else None,
        file=str(known.get("file") or ""),
        cut=known.get("cut") is True,
        shape=tuple(map(int, known.get("image_shape", ()))) or None,
        line=_points(geometry["coordinates"]) if geometry.get("type") == "LineString" else None,
        about=known,
        class_name=qupath.class_of(known),
        nucleus=_rings(nucleus) if nucleus else [],
    )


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
        shared |= about(group)
        columns = {name: np.asarray(c).tolist() for name, c in group.columns.items()}
        nuclei = {(nucleus.frame, nucleus.label): nucleus for nucleus in group.nuclei}
        for index, outline in enumerate(group.outlines):
            row = {name: column[index] for name, column in columns.items()}
            place = group.place(outline.frame)
            feature = _feature(outline, place, row, shared)
            if nucleus := nuclei.get((outline.frame, outline.label)):
                feature["nucleusGeometry"] = _geometry(nucleus, place)
            if nuclei:
                feature["properties"]["objectType"] = "cell"
            yield separator + orjson.dumps(feature, option=orjson.OPT_SERIALIZE_NUMPY)
            separator = b",\n"
    yield b"\n]}\n"


def _feature(
    outline: Outline, place: tuple[int, int], row: dict[str, Any], shared: dict[str, Any]
) -> dict[str, Any]:
    own = {"label": outline.label, "frame": outline.frame, "cut": outline.cut}
    if class_name := row.pop("class", ""):
        row["classification"] = {"name": str(class_name)}
    numbers = {k: v for k, v in row.items() if type(v) in (int, float) and v - v == 0}
    properties = row | own | shared | {"name": str(outline.label)}
    properties |= {"measurements": numbers} if numbers else {}
    return {"type": "Feature", "geometry": _geometry(outline, place), "properties": properties}


def _geometry(outline: Outline, place: tuple[int, int]) -> dict[str, Any]:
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
    return geometry


def _closed(ring: Points) -> Points:
    """Swapping the axes mirrors a ring, so it is reversed to keep GeoJSON's winding rule."""
    return np.ascontiguousarray((np.concatenate((ring[::-1], ring[-1:]))[:, ::-1] + 0.5).round(4))
