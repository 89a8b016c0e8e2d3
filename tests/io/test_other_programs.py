"""What QuPath, ImageJ and Cellpose export, and what outline files keep about their image."""

import csv
import gzip
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import roifile
import shapely

import napari_gestalt as ng
from napari_gestalt.cli import main
from napari_gestalt.contours import as_labels
from napari_gestalt.image.units import Ruler
from napari_gestalt.io import OutlineSet
from napari_gestalt.workflows.sheets import sheets_of

FORMATS = ["a.geojson", "a.geojson.gz", "a.zip", "a.csv"]
BLOCK = np.pad(np.full((3, 5), 4), ((2, 4), (1, 6)))


def table_in(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("name", [*FORMATS, "a.roi"])
@pytest.mark.parametrize("spacing", [(0.65, 1e-5), (2, 2), None])
def test_the_pixel_size_comes_back(tmp_path, name, spacing):
    ng.write_outlines(tmp_path / name, ng.extract_contours(BLOCK), spacing)
    found = ng.read_outlines(tmp_path / name)
    assert found.spacing == spacing
    np.testing.assert_array_equal(ng.to_labels(found.outlines, BLOCK.shape), BLOCK)


@pytest.mark.parametrize("name", FORMATS)
def test_each_image_keeps_its_own_pixel_size(tmp_path, name):
    sizes = {"a": (0.65, 0.65), "b": None, "c": (0.16, 0.16)}
    sets = [OutlineSet(ng.extract_contours(BLOCK), f, spacing=size) for f, size in sizes.items()]
    ng.write_outlines(tmp_path / name, sets)
    found = ng.read_outlines(tmp_path / name)
    assert {one.file: one.spacing for one in found.sets} == sizes
    with pytest.raises(ng.InputError, match="differ in pixel size"):
        _ = found.spacing


@pytest.mark.parametrize("axes", ["TYX", "ZYX", "TZYX", "ZTYX"])
@pytest.mark.parametrize("name", [*FORMATS, "a.tif"])
def test_labels_keep_their_axes_through_any_file(tmp_path, monkeypatch, name, axes):
    monkeypatch.chdir(tmp_path)
    stack = np.zeros((6, *BLOCK.shape), np.uint16)
    stack[2] = BLOCK
    labels = ng.as_image(stack.reshape(2, 3, 9, 12) if len(axes) > 3 else stack, axes=axes)
    rulers = {"T": Ruler(30, "second"), "Z": Ruler(2, "micrometer")}
    labels = replace(labels, spacing=(0.5, 0.5), rulers=rulers)
    ng.write_image("in.tif", labels)
    assert not main(["contours", "in.tif", "-o", name])
    assert not main(["contours", name, "-o", "b.tif", "--shape", "9", "12", "--measure", "b.csv"])
    read = ng.read_labels("b.tif")
    np.testing.assert_array_equal(read.pixels, stack)
    for key in ("frames", "spacing", "slice_spacing", "frame_interval"):
        assert getattr(read, key) == getattr(labels, key)
    assert [(row["area"], row["unit"]) for row in table_in(tmp_path / "b.csv")] == [("3.75", "um")]


def test_a_pixel_size_from_a_spreadsheet(tmp_path):
    path = tmp_path / "a.csv"
    ng.write_outlines(path, ng.extract_contours(BLOCK), 0.65)
    text = path.read_text()
    path.write_text(text.replace(",", ";").replace(".", ","))
    assert ng.read_outlines(path).spacing == (0.65, 0.65)
    path.write_text(text.replace(",0.65", ",-1"))
    with pytest.raises(ng.InputError, match="pixel_height_um is '-1'"):
        ng.read_outlines(path)


def test_the_checksums_of_older_files_are_passed_over(tmp_path):
    for name in ("a.geojson", "a.zip", "a.roi", "a.csv", "a.txt"):
        path = tmp_path / name
        ng.write_outlines(path, ng.extract_contours(BLOCK > 0))
        data, mark = path.read_bytes(), b"\x17\x00napari-gestalt 0123abcd"
        rows = data.replace(b"\n", b",\n").replace(b",\n", b",checksum\n", 1)
        older = {
            ".geojson": data[:-2] + b',"checksum":"0123abcd"}\n',
            ".zip": data[:-2] + mark,
            ".roi": data + mark,
            ".csv": rows[:-1] + b"c0123abcd\n",
            ".txt": data[:-1] + b" \t" * 16 + b"\n",
        }
        path.write_bytes(older[path.suffix])
        found = ng.read_outlines(path)
        assert not found.skipped
        np.testing.assert_array_equal(ng.to_labels(found.outlines, BLOCK.shape), BLOCK > 0)


def feature(kind, box, **properties):
    geometry = shapely.box(*box).__geo_interface__
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": properties | {"objectType": kind},
    }


def qupath_export(nested):
    cells = [
        feature("cell", (2, 2, 8, 8), classification={"name": "Tumor"}),
        feature("cell", (10, 2, 16, 7), classification={"names": ["Stroma", "Positive"]}),
        feature("cell", (20, 2, 24, 6)),
    ]
    cells[1]["nucleusGeometry"] = shapely.box(11, 3, 13, 6).__geo_interface__
    parent = feature("annotation", (0, 0, 25, 10), childObjects=cells * nested)
    empty, added = feature("annotation", (0, 40, 50, 90)), feature("annotation", (2, 20, 7, 25))
    return {"type": "FeatureCollection", "features": [parent, *cells * (not nested), empty, added]}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("name", ["a.geojson", "A.GeoJSON.gz"])
def test_a_qupath_export_gives_cells_nuclei_and_classes(tmp_path, name, nested):
    text = json.dumps(qupath_export(nested)).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    found = ng.read_outlines(tmp_path / name)
    assert "left out (2)" in found.notes[0]
    ng.write_outlines(tmp_path / "b.geojson", found.sets)
    for one in (found, ng.read_outlines(tmp_path / "b.geojson")):
        assert ng.measure(one.outlines)["area"].tolist() == [36, 30, 16, 25]
        assert one.classes == ["Tumor", "Stroma: Positive", "", ""]
        assert [(n.label, ng.measure([n])["area"][0]) for n in one.nuclei] == [(2, 6)]
    for other in ("b.zip", "b.csv"):
        ng.write_outlines(tmp_path / other, found.sets)
        assert ng.read_outlines(tmp_path / other).classes == found.classes


def test_the_shell_measures_qupaths_nuclei_with_their_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.geojson.gz").write_bytes(gzip.compress(json.dumps(qupath_export(0)).encode()))
    assert not main(["contours", ".", "--nuclei", "--measure", "a.csv"])
    (row,) = table_in(tmp_path / "a.csv")
    assert (row["label"], row["area"], row["class"]) == ("2", "6", "Stroma: Positive")


def test_rois_on_a_channel_lie_on_the_plane(tmp_path):
    square = [[0, 0], [4, 0], [4, 4], [0, 4]]
    roifile.ImagejRoi.frompoints(square, position=1, c=1).tofile(tmp_path / "a.roi")
    assert ng.read_outlines(tmp_path / "a.roi").outlines[0].frame == 0
    roifile.ImagejRoi.frompoints(square, position=1).tofile(tmp_path / "b.roi")
    (found,) = ng.read_outlines(tmp_path / "b.roi").sets
    assert [found.on(frames).outlines[0].frame for frames in ((), (("Z", 3),))] == [0, 1]
    assert next(sheets_of(found.outlines, (9, 9))).sum() == 16


def test_cellposes_rois_and_text_give_its_masks_exactly(tmp_path):
    """Both run through the centres of the outermost pixels, in steps of one."""
    y, x = np.indices((40, 60))
    masks = (np.hypot(y - 12, x - 14) < 9) + 3 * (np.hypot(y - 30, (x - 50) / 2) < 7)
    ng.write_outlines(tmp_path / "a.txt", ng.extract_contours(masks))
    first, last = (tmp_path / "a.txt").read_text().split()
    (tmp_path / "a.txt").write_text(f"{first}\n\n{last}\n")
    with zipfile.ZipFile(tmp_path / "a_rois.zip", "w") as archive:
        for name, line in (("1", first), ("3", last)):
            roi = roifile.ImagejRoi.frompoints(np.array(line.split(","), int).reshape(-1, 2))
            roi.name = name
            archive.writestr(f"{name}.roi", roi.tobytes())
    for name in ("a.txt", "a_rois.zip"):
        outlines = ng.read_outlines(tmp_path / name).outlines
        np.testing.assert_array_equal(ng.to_labels(outlines, masks.shape), masks)


@pytest.mark.parametrize("read", [ng.read_labels, ng.read_image, ng.read_outlines])
def test_cellposes_pickle_gets_advice(tmp_path, read):
    np.save(tmp_path / "a_seg.npy", {"masks": BLOCK})
    with pytest.raises(ng.InputError, match=r"a_seg\.npy.*pickle.*--save_tif"):
        read(tmp_path / "a_seg.npy")


def test_a_mask_of_classes_gives_its_pieces(tmp_path):
    classes = np.full((6, 10), 1)
    classes[3:], classes[5, 8:] = 2, 7
    mask = np.kron(classes, np.pad(np.ones((4, 4), int), (0, 1)))
    labels = as_labels(mask)
    assert np.bincount(labels.ravel())[1:].tolist() == [16] * 60
    np.testing.assert_array_equal(labels > 0, mask > 0)
    ng.write_image(tmp_path / "a.png", mask)
    assert "mask of classes" in ng.read_labels(tmp_path / "a.png").notes[0]


def test_only_an_id_on_many_objects_is_split():
    ids = np.arange(1, 61).reshape(6, 10)
    ids[0, :3], ids[1, :5] = 1, 11
    labels = np.kron(ids, np.pad(np.ones((4, 4), int), (0, 1)))
    found = as_labels(labels)
    np.testing.assert_array_equal(found[labels != 11], labels[labels != 11])
    assert np.unique(found[labels == 11]).tolist() == [2, 3, 11, 12, 13]
