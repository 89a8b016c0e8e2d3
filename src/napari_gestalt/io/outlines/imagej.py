"""ImageJ's ROI and RoiSet.zip: (x, y) from the image's corner, and positions from 1."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_gestalt.contours import Outline, Points, as_ring, shape_rings
from napari_gestalt.errors import InputError
from napari_gestalt.io.files import check_bytes, printable
from napari_gestalt.io.outlines.about import about
from napari_gestalt.io.outlines.base import Item, OutlineSet
from napari_gestalt.io.outlines.cellpose import around, is_chain

KIND = "an ImageJ ROI file"

MOVE, LINE, QUADRATIC, CUBIC, CLOSE = range(5)
"""The steps of a composite ROI, as in Java's PathIterator."""

CURVE_STEPS = 16

STRETCH = 1 + np.array([2**-48, 2**-32])
"""ImageJ fills a pixel whose centre is on a right side, or on a level lower one, and we the
opposite. Stretching by a hair, mostly across, gives its pixels and keeps the image's corner."""


def read(path: Path) -> Iterator[Item]:
    """One item per ROI."""
    if path.suffix.lower() == ".roi":
        check_bytes(path.stat().st_size)
        yield _item(path.read_bytes())
        return
    with zipfile.ZipFile(path) as archive:
        # roifile would stumble over the folders and hidden files that macOS adds to a zip.
        entries = [
            entry
            for entry in archive.infolist()
            if entry.filename.lower().endswith(".roi")
            and not PurePosixPath(entry.filename).name.startswith("._")
        ]
        if archive.infolist() and not entries:
            raise InputError("this zip holds no .roi file.")
        check_bytes(sum(entry.file_size for entry in entries))
        for entry in entries:
            yield _item(archive.read(entry))


def _item(data: bytes) -> Item:
    roi = ImagejRoi.frombytes(data)
    known = roi.properties
    hyperstack = roi.c_position or roi.z_position or roi.t_position
    is_path = roi.roitype in (ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
    return Item(
        _areas(roi),
        known.get("label", roi.name),
        time=max((roi.t_position if hyperstack else roi.position) - 1, 0),
        depth=max(roi.z_position - 1, 0) if hyperstack else None,
        depths=int(known.get("slices", 1)),
        file=unquote(str(known.get("file", ""))),
        cut=known.get("cut") is True,
        # ImageJ draws lines, unlike areas, through the centres of pixels.
        line=np.asarray(roi.coordinates(), float)[:, ::-1] if is_path else None,
        may_be_channel=not hyperstack and "label" not in known,
        about=known,
        class_name=unquote(str(known.get("class", ""))),
    )


def _areas(roi: Any) -> list[Points]:
    """Rings in (row, column). Cellpose's run through an object's outermost pixels, not around."""
    rings = [np.asarray(ring, float)[:, ::-1] for ring in _rings(roi) if len(ring)]
    drawn = roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND) and "label" not in roi.properties
    if drawn and len(rings) == 1 and is_chain(rings[0]):
        return [around(rings[0])]
    return [ring * STRETCH - 0.5 for ring in rings]


def _rings(roi: Any) -> list[Points]:
    """Rings in (x, y). roifile's own are for display: coarse ovals, and no curves."""
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    if roi.multi_coordinates is not None:
        return _path(roi.multi_coordinates.tolist())
    if roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        ring = roi.coordinates()
        return [_spline(as_ring(ring)) if roi.options & ROI_OPTIONS.SPLINE_FIT else ring]
    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        return []
    corner, size = np.array([[roi.left, roi.top], [roi.right - roi.left, roi.bottom - roi.top]])
    if roi.subpixelrect:
        # ImageJ fills and measures these on whole pixels.
        corner, size = np.trunc([roi.xd, roi.yd]), np.ceil([roi.widthd, roi.heightd])
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    arcs = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(size, roi.rounded_rect_arc_size)
    if min(arcs) <= 0:
        return [corner + square * size]
    (oval,) = shape_rings(square * arcs, "ellipse")
    return [corner + oval + (oval > np.divide(arcs, 2)) * np.subtract(size, arcs)]


def _spline(knots: Points) -> Points:
    from scipy.interpolate import CubicSpline

    closed = np.vstack([knots, knots[:1]])
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T) ** 0.5)]
    steps = np.linspace(0, along[-1], CURVE_STEPS * len(knots), endpoint=False)
    return np.asarray(CubicSpline(along, closed, bc_type="periodic")(steps))


def _path(numbers: list[float]) -> list[Points]:
    rings: list[list[Any]] = []
    index = 0
    while index < len(numbers):
        step = int(numbers[index])
        count = {MOVE: 1, LINE: 1, QUADRATIC: 2, CUBIC: 3, CLOSE: 0}[step]
        points = np.reshape(numbers[index + 1 : index + 1 + 2 * count], (count, 2))
        index += 1 + 2 * count
        if step == MOVE:
            rings.append([])
        if count > 1:
            share = np.linspace(0, 1, CURVE_STEPS + 1)[1:, None]
            controls = np.vstack([rings[-1][-1], points])[:, None]
            while len(controls) > 1:
                controls = controls[:-1] * (1 - share) + controls[1:] * share
            points = controls[0]
        rings[-1].extend(points)
    return [np.array(ring) for ring in rings]


def encode(sets: Sequence[OutlineSet], suffix: str) -> Iterator[bytes]:
    """A polygon per outline, or a composite where it has holes or pieces."""
    count = sum(len(group.outlines) for group in sets)
    if suffix == ".roi" and count != 1:
        raise InputError(f"A .roi file holds one outline, but there are {count}. Write a .zip.")
    rois = _rois(sets)
    if suffix == ".roi":
        yield next(rois).tobytes()
        return
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        for roi in rois:
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())
    yield memory.getvalue()


def _rois(sets: Sequence[OutlineSet]) -> Iterator[Any]:
    names: set[str] = set()
    for number, group in enumerate(sets, 1):
        stacked = any(outline.frame for outline in group.outlines)
        file, sizes = quote(printable(group.file)), dict(group.frames)
        shared = {"file": file} | about(group)
        for outline, class_name in zip(group.outlines, group.classes, strict=True):
            roi = _roi(outline)
            parts = [number] * (len(sets) > 1) + [outline.frame + 1] * stacked + [outline.label]
            roi.name = "-".join(f"{part:04d}" for part in parts)
            roi.name += f"_{len(names)}" * (roi.name in names)
            names.add(roi.name)
            known = {"label": outline.label, "cut": bool(outline.cut)} | shared
            known |= {"class": quote(class_name)} if class_name else {}
            if sizes.keys() == {"T", "Z"}:
                roi.t_position, roi.z_position = (at + 1 for at in group.place(outline.frame))
                known["slices"] = sizes["Z"]
            elif stacked:
                roi.position = outline.frame + 1
            roi.properties = known
            yield roi


def _roi(outline: Outline) -> Any:
    rings = [ring[:, ::-1] + 0.5 for ring in outline.rings]
    if len(rings) == 1:
        roi = ImagejRoi.frompoints(rings[0], name="")
        roi.roitype = ROI_TYPE.POLYGON
        return roi
    steps = [np.r_[MOVE, np.c_[np.full(len(r), LINE), r].ravel()[1:], CLOSE] for r in rings]
    path, points = np.concatenate(steps).astype(np.float32), np.vstack(rings)
    left, top = map(int, np.floor(points.min(axis=0)))
    right, bottom = map(int, np.ceil(points.max(axis=0)))
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, left=left, top=top, right=right, bottom=bottom)
    roi.multi_coordinates, roi.shape_roi_size = path, len(path)
    return roi
