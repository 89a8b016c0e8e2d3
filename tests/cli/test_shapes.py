"""What the shape prior adds to `contours`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from skimage import draw

import napari_gestalt as ng


@pytest.fixture
def labels(run):
    labels = np.zeros((60, 90), np.uint8)
    labels[draw.disk((6, 30), 15, shape=labels.shape)], labels[35:50, 50:80] = 4, 7
    ng.write_image("a.tif", labels)
    return labels


def rows(name):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))


def test_cut_objects_are_measured_whole_in_the_tables_unit(run, labels):
    run("contours a.tif --complete-cut --pixel-size 2 --measure a.csv -o a.geojson")
    disc, box = rows("a.csv")
    assert float(disc["area"]) == pytest.approx(4 * np.pi * 15**2, rel=0.1)
    assert 0.6 < float(disc["seen"]) < 0.85 and 0 < float(disc["area_error"]) < 0.3
    assert (float(box["area"]), float(box["seen"])) == (4 * 450, 1)
    assert ng.read_outlines("a.geojson").outlines[0].points[:, 0].min() < -6
    assert "--complete-cut" in run("complete a.geojson -o b.geojson", status=1)


def test_faults_are_named_for_whole_objects(run, labels):
    run("contours a.tif --faults --model worms --measure a.csv -o a.geojson")
    disc, box = rows("a.csv")
    assert disc["law"] == "" and float(box["shape_oddness"]) == 1
    assert box["law"] and box["fault"].startswith("too ")
    assert "--faults" in run("contours a.tif --model worms --measure b.csv", status=1)
