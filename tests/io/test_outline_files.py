import json
import zipfile

import numpy as np
import pytest
import roifile
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.contours import as_labels, signed_area
from napari_gestalt.io import OutlineSet

seeded = settings(derandomize=True, deadline=None, max_examples=25)
stacks = hnp.arrays(
    np.uint32, (2, 7, 9), elements=st.sampled_from([0, 1, 5, 2**32 - 1]), fill=st.nothing()
)
BLOCK = np.pad(np.full((3, 5), 4), ((2, 4), (1, 6)))
CSV = "index,shape-type,vertex-index,axis-0,axis-1\n" + "".join(
    f"0,polygon,{i},{r},{c}\n"
    for i, (r, c) in enumerate([(1.5, 0.5), (4.5, 0.5), (4.5, 5.5), (1.5, 5.5)])
)


def painted(path, shape=BLOCK.shape):
    return ng.to_labels(ng.read_outlines(path).outlines, shape)


@pytest.mark.parametrize("name", ["a.geojson", "RoiSet.ZIP", "a.csv"])
@seeded
@given(stacks)
def test_round_trips_change_no_pixel(tmp_path_factory, name, stack):
    path, labels = tmp_path_factory.mktemp("trip") / name, as_labels(stack)
    ng.write_outlines(path, ng.extract_contours(labels))
    np.testing.assert_array_equal(painted(path, labels.shape), labels)


@seeded
@given(hnp.arrays(bool, (8, 9), fill=st.nothing()))
def test_cellpose_text_keeps_filled_objects(tmp_path_factory, mask):
    path, labels = (
        tmp_path_factory.mktemp("trip") / "a.txt",
        as_labels(ndimage.binary_fill_holes(mask)),
    )
    ng.write_outlines(path, ng.extract_contours(labels))
    np.testing.assert_array_equal(painted(path, labels.shape), labels)


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.csv"])
def test_several_images_stay_apart(tmp_path, name):
    files = ['=é, "100%".tif', "b.png"]
    ng.write_outlines(tmp_path / name, [OutlineSet(ng.extract_contours(BLOCK), f) for f in files])
    drawings = ng.read_outlines(tmp_path / name).sets
    assert [(d.file, d.outlines[0].label) for d in drawings] == [(file, 4) for file in files]


def test_geojson_is_what_qupath_reads(tmp_path):
    drawing = OutlineSet(
        ng.extract_contours(BLOCK[2:]), "a.tif", (7, 12), {"odd": np.array([np.nan])}
    )
    ng.write_outlines(tmp_path / "a.geojson", [drawing])
    (feature,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    polygon = shapely.geometry.shape(feature["geometry"])
    assert polygon.exterior.is_ccw
    assert polygon.bounds == pytest.approx((1, 0, 6, 3), abs=0.12)
    expected = {"label": 4, "file": "a.tif", "frame": 0, "name": "4", "odd": None}
    assert expected.items() <= feature["properties"].items()
    (outline,) = ng.read_outlines(tmp_path / "a.geojson").outlines
    assert outline.cut and outline.on_border.sum() == 5


def test_foreign_geojson(tmp_path):
    box = shapely.box(1, 2, 6, 5).__geo_interface__
    features = [
        {
            "type": "Feature",
            "geometry": box,
            "properties": {"measurements": {"a": np.nan, "b": -np.inf}},
        },
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}},
        {"type": "Feature", "geometry": None, "properties": None},
        {"type": "Feature", "geometry": box | {"plane": {"z": 1}}, "properties": {"name": "1"}},
    ]
    (tmp_path / "a.json").write_text(json.dumps(features), encoding="utf-8-sig")
    assert ng.read_outlines(tmp_path / "a.json").skipped == 2
    np.testing.assert_array_equal(painted(tmp_path / "a.json", (2, 9, 12)), [BLOCK / 2, BLOCK / 4])


def test_imagej_kinds_in_a_zip_from_macos(tmp_path):
    kind, box = roifile.ROI_TYPE, {"left": 10, "top": 20, "right": 50, "bottom": 40}
    parabola = np.array([0, 0, 0, 2, 10, 30, 20, 0, 4], np.float32)
    diamond = roifile.ImagejRoi.frompoints([[0, 10], [10, 0], [20, 10], [10, 20]])
    diamond.options |= roifile.ROI_OPTIONS.SPLINE_FIT
    rois = [
        roifile.ImagejRoi(roitype=kind.RECT, **box),
        roifile.ImagejRoi(roitype=kind.OVAL, **box),
        roifile.ImagejRoi(roitype=kind.RECT, rounded_rect_arc_size=10, **box),
        roifile.ImagejRoi(roitype=kind.RECT, multi_coordinates=parabola, shape_roi_size=9),
        diamond,
        roifile.ImagejRoi(roitype=kind.LINE, x2=5, y2=5),
    ]
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "w") as archive:
        archive.writestr("__MACOSX/._0.roi", b"resource fork")
        for index, roi in enumerate(rois):
            archive.writestr(f"set/{index}.roi", roi.tobytes())
    found = ng.read_outlines(tmp_path / "RoiSet.zip")
    areas = [signed_area(outline.points) for outline in found.outlines]
    assert areas == pytest.approx([800, 200 * np.pi, 700 + 25 * np.pi, 200, 305], rel=0.005)
    assert found.skipped == 1
    np.testing.assert_allclose(found.outlines[0].points.min(axis=0), [19.5, 9.5])


def test_a_centre_on_the_edge_of_a_roi_falls_as_in_imagej(tmp_path):
    """The pixels are those that ImageJ 1.53t fills."""
    roifile.ImagejRoi.frompoints([[0, 2], [2, 0], [4, 2], [2, 4]]).tofile(tmp_path / "a.roi")
    expected = [[0, 0, 1, 0], [0, 1, 1, 1], [0, 1, 1, 1], [0, 0, 1, 0]]
    assert painted(tmp_path / "a.roi", (4, 4)).tolist() == expected


def test_time_points_and_slices_are_written_as_qupath_and_imagej_count_them(tmp_path):
    stack = np.zeros((6, *BLOCK.shape), int)
    stack[4] = BLOCK
    for name, frames in (("tz", (("T", 2), ("Z", 3))), ("z", (("Z", 6),))):
        for end in ("geojson", "zip"):
            path = tmp_path / f"{name}.{end}"
            ng.write_outlines(path, [OutlineSet(ng.extract_contours(stack), frames=frames)])
            np.testing.assert_array_equal(painted(path, stack.shape), stack)
    for name, time, depth in (("tz", 1, 1), ("z", 0, 4)):
        (feature,) = json.loads((tmp_path / f"{name}.geojson").read_text())["features"]
        assert feature["geometry"]["plane"] == {"c": -1, "z": depth, "t": time}
    (both,), (one,) = (roifile.roiread(tmp_path / f"{name}.zip") for name in ("tz", "z"))
    assert (both.t_position, both.z_position, one.position) == (2, 2, 5)


def test_outlines_on_the_first_slice_of_a_later_time_point(tmp_path):
    roifile.ImagejRoi.frompoints([[0, 0], [4, 0], [4, 4]], z=0, t=2).tofile(tmp_path / "a.roi")
    (drawing,) = ng.read_outlines(tmp_path / "a.roi").sets
    assert drawing.on((("T", 4), ("Z", 5))).outlines[0].frame == 10
    assert drawing.on((("Z", 5), ("T", 4))).outlines[0].frame == 2
    with pytest.raises(ng.InputError, match="2 time points"):
        drawing.on((("T", 2), ("Z", 5)))


def test_cellpose_text_runs_through_pixels_and_may_have_empty_lines(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\r\n1,2,5,2,5,4,1,4\r\n\r\n")
    np.testing.assert_array_equal(painted(tmp_path / "a.txt"), BLOCK / 2)
    assert ng.read_outlines(tmp_path / "a.txt").skipped == 1


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n") + ",,,,\r\n",
        "My shapes\n\n" + CSV.replace(",", ";").replace(".", ","),
        "".join(CSV.splitlines(True)[line] for line in (0, 3, 1, 2, 4)),
    ],
)
def test_shapes_csv_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(painted(tmp_path / "a.csv"), BLOCK / 4)


def test_napari_reads_our_shapes_csv(tmp_path):
    from napari_builtins.io import csv_to_layer_data

    outlines = ng.extract_contours(BLOCK)
    ng.write_outlines(tmp_path / "a.csv", outlines)
    (points,), _, kind = csv_to_layer_data(str(tmp_path / "a.csv"))
    assert kind == "shapes"
    np.testing.assert_allclose(points, outlines[0].points, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.geojson", b'{"type": "Feat', "cut short"),
        ("a.geojson", b"[" * 10**5, "damaged"),
        ("a.json", b'{"a": 1}', "not GeoJSON"),
        ("a.geojson", b'{"type":"Polygon","coordinates":[[[0,0],[1,null],[2,0]]]}', "NaN"),
        ("a.roi", b"Iout", "cut short"),
        ("a.zip", b"PK", "cut short"),
        ("a.txt", b"1,2,3,4,5,6\n1,2,3", "line 2"),
        ("a.txt", b"0,0,0,1e9,1e9,0", "over the limit"),
        ("a.csv", b"a,b\n1,2\n", "columns"),
        ("a.csv", CSV[:-6].encode(), "line 5"),
        ("a.csv", CSV.replace("axis-1", "axis-1,label")[:-2].encode(), "line 5.*cut short"),
        ("a.csv", CSV.replace("5.5", '"1,234"').encode(), "'1,234'"),
        ("a.csv", CSV.encode("utf-16"), "UTF-8"),
        ("a.svg", b"", "outline files end in"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files_are_named(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ng.InputError, match=f"{name}.*{message}"):
        ng.read_outlines(tmp_path / name)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.roi").write_text("old")
    with pytest.raises(ng.InputError, match="one outline"):
        ng.write_outlines(tmp_path / "a.roi", ng.extract_contours([[1, 2]]))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
