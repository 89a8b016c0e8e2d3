import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_gestalt as ng


@pytest.mark.parametrize("command", ["split", "segment", "segment --tile 256 --min-size 100"])
def test_whole_objects_come_with_their_borders_and_visible_size(run, command):
    y, x = np.ogrid[:90, :400]
    discs = np.array([np.hypot(y - 45, x - at) < 16 for at in (60, 82, 310, 332)])
    image = discs.any(axis=0) if command == "split" else 90 * discs.sum(axis=0)
    tifffile.imwrite("a.tif", image.astype(np.uint8))
    run(f"{command} a.tif --overlaps --borders --table --pixel-size 0.5 -o out")
    rows = list(csv.DictReader(Path("out/a.csv").read_text().splitlines()))
    whole, visible = (np.array([float(row[n]) for row in rows]) for n in ("area", "visible_area"))
    np.testing.assert_allclose(whole, [np.pi * 8**2] * 4, rtol=0.1)
    assert visible.sum() == pytest.approx(discs.any(axis=0).sum() / 4, rel=0.05)
    assert ng.read_image("out/a.tif").pixels.shape == (4, 90, 400)
    features = json.loads(Path("out/borders/a.geojson").read_text())["features"]
    assert Counter(one["geometry"]["type"] for one in features) == {"LineString": 8, "Point": 8}
    columns = [f["geometry"]["coordinates"][0] for f in features if "hypothesis" in f["properties"]]
    np.testing.assert_allclose(sorted(columns), [71.5] * 4 + [321.5] * 4, atol=3)


def test_borders_need_overlaps(run):
    tifffile.imwrite("a.tif", np.ones((20, 20), np.uint8))
    assert "--overlaps" in run("split a.tif --borders -o out", status=1)
