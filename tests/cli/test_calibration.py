"""Axes and pixel sizes: read from a file or given, and kept in whatever is written."""

import csv
from pathlib import Path

import numpy as np
import pytest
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


@pytest.mark.parametrize("size", ["0", "-1", "nan", "0,5", "1x2x3", "1um"])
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
    assert "5 channels" in run("segment a.tif -o out --axes CYX", status=1)
    assert "do not fit" in run("segment a.tif -o out --axes TZYX", status=1)


def test_a_channel_of_a_z_stack_gets_a_message_about_the_axes(run):
    write_stack("a.tif", np.array([SQUARE] * 3), "ZYX")
    assert "--axes" in run("segment a.tif -o first --channel 0")
    assert "--axes" in run("segment a.tif -o out --channel 1", status=1)
    run("segment a.tif -o out --channel 1 --axes CYX")
    assert ng.read_labels("out/a.tif").shape == SQUARE.shape
