"""Axes and pixel sizes: read from a file or given, and kept in whatever is written."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile

import napari_gestalt as ng
from napari_gestalt.cli import main

SQUARE = np.pad(np.full((10, 10), 3, np.uint16), 10)


def sizes(path):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [(float(row["area"]), row["unit"]) for row in rows]


def write_stack(path, pixels, axes):
    metadata = {"axes": axes, "unit": "um", "finterval": 30, "spacing": 4}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=metadata)


@pytest.mark.parametrize("suffix", ["tif", "zarr"])
@pytest.mark.parametrize("command", ["contours in.tif -o out/in.{}", "split in.tif -o out"])
@pytest.mark.parametrize("axes", ["TYX", "ZYX", "TZYX"])
def test_labels_keep_their_axes_and_calibration(run, axes, command, suffix):
    write_stack("in.tif", np.tile(SQUARE, (3, 2, 1, 1)[-len(axes) :]), axes)
    run(command.format(suffix) + " --zarr" * (suffix == "zarr" and "split" in command))
    labels = ng.read_labels(f"out/in.{suffix}")
    assert (labels.axes, labels.spacing) == (axes, (0.5, 0.5))
    assert labels.frame_interval == (30 if "T" in axes else None)
    assert labels.slice_spacing == (4 if "Z" in axes else None)


@pytest.mark.parametrize("source", ["a.png", "a.tif", "a.txt"])
@pytest.mark.parametrize(
    "line", ["contours {} --measure out/a.csv", "audit {} -o out/a.csv", "split {} -o out --table"]
)
def test_a_given_pixel_size_counts(run, line, source):
    ng.write_image("a.png", SQUARE)
    ng.write_image("a.tif", SQUARE, (9, 9))
    ng.write_outlines("a.txt", ng.extract_contours(SQUARE))
    run(line.format(source), "--pixel-size", "0.5x0.25")
    assert sizes("out/a.csv") == [(12.5, "um")]


def test_labels_take_the_calibration_of_their_image(run):
    write_stack("image.tif", np.array([SQUARE] * 2) * 50, "TYX")
    tifffile.imwrite("a.tif", np.array([SQUARE] * 2))
    run("audit a.tif --images image.tif -o odd.csv")
    assert sizes("odd.csv") == [(25, "um")] * 2
    run("split a.tif --images image.tif -o out")
    labels = ng.read_labels("out/a.tif")
    assert (labels.axes, labels.spacing, labels.frame_interval) == ("TYX", (0.5, 0.5), 30)


@pytest.mark.parametrize("command", ["segment", "figure"])
def test_a_new_pixel_size_is_not_up_to_date(run, command):
    ng.write_image("a.png", SQUARE)
    for size in (2, 3):
        run(f"{command} a.png -o out --pixel-size {size}")
        assert ng.read_labels("out/a.tif").spacing == (size, size)


def test_sampled_labels_take_a_pixel_size(run):
    run("sample nuclei -n 1 -o a.tif --pixel-size 2")
    assert ng.read_labels("a.tif").spacing == (2, 2)


@pytest.mark.parametrize("size", ["0", "-1", "nan", "0,5", "1x2x3x4", "1um"])
def test_a_wrong_pixel_size_is_bad_usage(size, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["segment", "a.tif", "-o", "out", f"--pixel-size={size}"])
    assert "must be micrometres" in capsys.readouterr().err


def test_axes_name_the_planes_of_a_plain_file(run):
    tifffile.imwrite("a.tif", np.array([SQUARE] * 5), photometric="minisblack")
    for axes in ("ZYX", "TYX"):
        run(f"segment a.tif -o out --axes {axes}")
        assert ng.read_labels("out/a.tif").axes == axes
    run("contours a.tif -o b.tif --axes ZYX")
    assert ng.read_labels("b.tif").axes == "ZYX"
    run("segment a.tif -o channels --axes CYX")
    assert ng.read_labels("channels/a.tif").axes == "YX"
    assert "do not fit" in run("segment a.tif -o out --axes TZYX", status=1)


def test_a_channel_of_a_z_stack_gets_a_message_about_the_axes(run):
    write_stack("a.tif", np.array([SQUARE] * 3), "ZYX")
    assert "--axes" in run("segment a.tif -o first --channel 0")
    assert "--axes" in run("segment a.tif -o out --channel 1", status=1)
    run("segment a.tif -o out --channel 1 --axes CYX")
    assert ng.read_labels("out/a.tif").shape == SQUARE.shape


@pytest.mark.parametrize("suffix", ["geojson", "zip", "csv"])
@pytest.mark.parametrize("axes", ["TYX", "ZYX", "TZYX"])
def test_outline_files_carry_axes_and_calibration_back_to_labels(run, axes, suffix):
    write_stack("in.tif", np.tile(SQUARE, (3, 2, 1, 1)[-len(axes) :]), axes)
    run(f"contours in.tif -o a.{suffix}")
    run(f"contours a.{suffix} -o back.tif --measure sizes.csv")
    run(f"split a.{suffix} -o out")
    assert set(sizes("sizes.csv")) == {(25, "um")}
    for labels in map(ng.read_labels, ("back.tif", "out/a.tif")):
        assert (labels.axes, labels.spacing) == (axes, (0.5, 0.5))
        assert labels.frame_interval == (30 if "T" in axes else None)
        assert labels.slice_spacing == (4 if "Z" in axes else None)


@pytest.mark.parametrize(
    "line",
    [
        "segment images/a.png -o . --outlines",
        "contours labels/a.png -o a.geojson",
        "sample nuclei -n 1 -o a.geojson",
        "complete arc.geojson -o a.geojson",
    ],
)
def test_a_given_pixel_size_goes_into_outlines(run, crops, line):
    Path("arc.geojson").write_text(
        shapely.to_geojson(shapely.LineString([(9, 9), (30, 9), (30, 30)]))
    )
    run(f"{line} --pixel-size 0.25")
    assert ng.read_outlines("a.geojson").spacing == (0.25, 0.25)


def test_each_image_of_a_file_has_its_own_results(run):
    with tifffile.TiffWriter("a.ome.tif", ome=True) as file:
        for pixels, size in ((SQUARE, 0.65), (SQUARE[:25], 0.16)):
            file.write(pixels, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    run("segment . -o .")
    assert "2 skipped" in run("segment . -o .")
    found = [ng.read_labels(f"a_{scene}.tif") for scene in (0, 1)]
    assert [labels.shape for labels in found] == [(30, 30), (25, 30)]
    assert [labels.spacing[0] for labels in found] == pytest.approx([0.65, 0.16])


def test_an_aborted_acquisition_gives_its_frames_and_a_note(run):
    xml = tifffile.OmeXml()
    xml.addimage(SQUARE.dtype, (5, 30, 30), (5, 1, 1, 30, 30, 1), axes="TYX")
    three = np.array([SQUARE] * 3)
    tifffile.imwrite(
        "a.ome.tif", three, photometric="minisblack", description=xml.tostring(), metadata=None
    )
    for line in ("segment a.ome.tif -o out", "contours a.ome.tif -o out/b.tif"):
        assert "3 of" in run(line)
    assert ng.read_labels("out/a.tif").shape == ng.read_labels("out/b.tif").shape == three.shape


def test_a_column_that_one_file_lacks_is_empty_there(run):
    ng.write_image("a.png", SQUARE)
    box = shapely.box(0, 0, 4, 4).__geo_interface__
    cell = {"type": "Feature", "geometry": box, "properties": {"classification": {"name": "Tumor"}}}
    Path("b.geojson").write_text(json.dumps(cell))
    run("contours a.png b.geojson --measure sizes.csv")
    lines = Path("sizes.csv").read_text().splitlines()
    assert [line.split(",")[-2:] for line in lines] == [
        ["class", "unit"],
        ["", "px"],
        ["Tumor", "px"],
    ]
