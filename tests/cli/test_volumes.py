"""The commands on z-stacks."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_gestalt as ng


def rows(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def stack():
    """Three balls of radius 10 pixels, on slices that are two pixels apart; and their mask."""
    z, y, x = np.indices((20, 64, 64))
    centres = (6, 18, 18), (13, 46, 20), (9, 30, 46)
    mask = np.any(
        [(2 * (z - a)) ** 2 + (y - b) ** 2 + (x - c) ** 2 < 100 for a, b, c in centres], 0
    )
    return np.random.default_rng(0).poisson(20 + 90 * mask).astype(np.uint8), mask


def test_from_a_stack_to_volumes_in_micrometres(run, stack):
    ng.write_image("a.tif", ng.as_image(stack[0], axes="ZYX", spacing=(1, 0.5, 0.5)))
    assert "3 objects" in run("segment a.tif -o out --table --outlines --field --overlay")
    table = rows("out/a.csv")
    assert [float(row["volume"]) for row in table] == pytest.approx([524] * 3, rel=0.2)
    assert {row["unit"] for row in table} == {"um"} and float(table[0]["mean_0"]) > 90
    assert ng.read_labels("out/a.tif").slice_spacing == 1
    assert len(ng.read_outlines("out/a.geojson").sets[0].outlines) > 20
    run("audit out/a.tif --images a.tif -o odd.csv")
    assert {row["volume"] for row in rows("odd.csv")} == {row["volume"] for row in table}
    assert "3 objects" in run("segment a.tif -o tiles --tile 64 --table --min-size 300")
    run("segment a.tif -o out --table --planes")
    assert len(rows("out/a.csv")) > 20 and "area" in rows("out/a.csv")[0]


def test_slices_with_no_spacing_stay_a_series_until_they_are_named(run, stack):
    about = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite("a.tif", stack[0], imagej=True, resolution=(2, 2), metadata=about)
    assert not ng.read_image("a.tif").has_volumes
    assert "--axes ZYX" in run("segment a.tif -o out --table")
    assert "frame" in rows("out/a.csv")[0]
    assert "--axes" not in run("segment a.tif -o out --table --axes ZYX")
    assert len(rows("out/a.csv")) == 3 and ng.read_labels("out/a.tif").has_volumes


def test_a_plain_mask_is_split_in_3d_with_a_given_voxel(run, stack):
    tifffile.imwrite("a.tif", np.stack([stack[1]] * 2).astype(np.uint8), photometric="minisblack")
    run("split a.tif -o out --table --axes TZYX --pixel-size 1x0.5x0.5")
    table = rows("out/a.csv")
    assert [row["frame"] for row in table] == list("000111")
    assert sum(float(row["volume"]) for row in table) == 2 * stack[1].sum() / 4
    assert ng.read_labels("out/a.tif").axes == "TZYX"
