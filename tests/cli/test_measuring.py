"""Intensities, cells from nuclei, filters and the summary, from the shell."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from skimage.segmentation import expand_labels

import napari_gestalt as ng


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return np.array([float(row[name]) for row in rows(path)])


@pytest.fixture
def plate(run):
    """a and b in images/, nuclei/ and cells/. The marker is 200 in nuclei and 100 around them."""
    marks = np.zeros((110, 150), np.uint16)
    marks[[30, 32, 75, 107], [30, 66, 110, 40]] = 3, 5, 8, 9
    nuclei, cells = expand_labels(marks, 9), expand_labels(marks, 21)
    noise = np.random.default_rng(0).poisson(20, marks.shape)
    pixels = np.dstack([100 * (cells > 0) + 100 * (nuclei > 0), noise + 300 * (nuclei > 0)])
    image = replace(ng.as_image(pixels.astype(np.uint16), spacing=0.5), channels=("GFP", "DAPI"))
    for stem in "ab":
        ng.write_image(f"images/{stem}.ome.tif", image)
        ng.write_image(f"nuclei/{stem}.tif", nuclei)
        ng.write_image(f"cells/{stem}_cp_masks.png", cells)
    return nuclei, cells


def test_measure_gives_each_cell_its_compartments_in_micrometres(run, plate):
    run("measure cells --images images --nuclei nuclei --children nuclei --ring 2 -o cells.csv")
    table = rows("cells.csv")
    assert [row["file"] for row in table] == ["a_cp_masks.png"] * 4 + ["b_cp_masks.png"] * 4
    for row in table:
        names = ("nucleus_mean_GFP", "cytoplasm_mean_GFP", "ring_max_GFP", "children", "unit")
        assert [row[name] for name in names] == ["200", "100", "100", "1", "um"]
        assert float(row["area"]) == np.count_nonzero(plate[1] == int(row["label"])) / 4
    assert "exists" in run("measure cells -o cells.csv", status=1)


def test_measure_takes_outlines_filters_and_unnamed_channels(run, plate):
    run("contours cells/a_cp_masks.png -o a.zip")
    tifffile.imwrite("a.tif", np.stack([plate[0], plate[1]]), photometric="minisblack")
    said = run("measure a.zip --images a.tif --parents nuclei --exclude-border -o a.csv")
    assert "1 filtered out" in said
    assert column("a.csv", "mean_1").tolist() == column("a.csv", "parent").tolist() == [3, 5, 8]
    Path("nuclei/b.tif").unlink()
    assert "no labels with the stem" in run("measure cells --nuclei nuclei -o b.csv", status=1)


def test_seeds_give_cells_whose_table_has_every_channel(run, plate):
    run("segment images --seeds nuclei --channel 0 --table -o out")
    found = tifffile.imread("out/a.tif")
    assert np.mean(found == plate[1]) > 0.97
    assert column("out/a.csv", "label").tolist() == [3, 5, 8, 9]
    assert column("out/a.csv", "nucleus_mean_DAPI") == pytest.approx(320, abs=2)
    assert "2 skipped" in run("segment images --seeds nuclei --channel 0 --table -o out")
    ng.write_image("nuclei/a.tif", plate[0] * (plate[0] != 8))
    assert "1 skipped" in run("segment images --seeds nuclei --channel 0 --table -o out")
    assert len(rows("out/summary/objects.csv")) == 7


def test_unnamed_planes_around_one_plane_of_seeds_are_channels(run, plate):
    tifffile.imwrite(
        "a.tif", np.stack([plate[0] > 0, plate[1] > 0]) * np.uint8(9), photometric="minisblack"
    )
    run("segment a.tif --seeds nuclei --table -o out")
    assert column("out/a.csv", "cytoplasm_median_1").tolist() == [9] * 4


@pytest.mark.parametrize("more", ["", "--tile 64"])
def test_filters_reach_labels_and_tables(run, plate, more):
    run(f"segment images --channel 1 --exclude-border --min-size 20 --table -o out {more}")
    ids = column("out/a.csv", "label").tolist()
    assert len(ids) == 3 and np.unique(tifffile.imread("out/a.tif")).tolist() == [0, *ids]
    run(f"segment images --channel 1 --max-size 20 -o out {more}")
    assert not tifffile.imread("out/a.tif").any() and not rows("out/summary/objects.csv")


def test_the_summary_covers_earlier_runs_and_puts_doubts_first(run, crops):
    run("segment images -o out")
    name = "=z&lt;'.png"
    ng.write_image(name, np.zeros((64, 64), np.uint8))
    run("segment -o out", name)
    images, objects = rows("out/summary/images.csv"), rows("out/summary/objects.csv")
    assert [row["file"] for row in images] == [f"'{name}", "a.png", "b.png"]
    assert [bool(row["warning"]) for row in images] == [True, False, False]
    assert sum(int(row["count"]) for row in images) == len(objects) > 20
    assert {"confidence", "area", "mean_0"} < objects[0].keys()
    page = Path("out/summary/index.html").read_text(encoding="utf-8")
    assert name not in page and page.count("data:image/jpeg") == 3
    assert re.findall("<b>(.*?)</b>", page)[0] == "=z&amp;lt;&#x27;.png"

    Path("out/b.tif").unlink()
    ng.write_image("out/a.tif", crops["a"][1])
    run("segment -o out", name)
    assert ["edited" in row["warning"] for row in rows("out/summary/images.csv")] == [False, True]


def test_nothing_of_the_user_s_is_lost_to_the_summary(run, crops):
    page, table = Path("out/summary/index.html"), Path("out/summary/images.csv")
    page.parent.mkdir(parents=True)
    page.write_text("mine")
    assert "not in the folder's record" in run("segment images/a.png -o out")
    table.write_text("notes")
    run("segment images/a.png -o out")
    assert (page.read_text(), table.read_text()) == ("mine", "notes")
    run("segment images -o out")
    assert Path("out/earlier/1/summary/images.csv").read_text() == "notes"
    assert len(rows(table)) == 2 and page.read_text() == "mine"


def test_a_stack_s_overlay_shows_its_later_planes(run, crops):
    image = crops["a"][0]
    ng.write_image("t.tif", ng.as_image(np.stack([0 * image, image]), axes="TYX"))
    run("segment t.tif --overlay -o out")
    coloured = np.ptp(ng.read_image("out/overlays/t.png").pixels, axis=-1) > 0
    assert not coloured[:, : image.shape[1]].any() and coloured[:, image.shape[1] :].sum() > 500


def test_large_labels_are_measured_from_their_file_as_volumes(run, monkeypatch):
    labels = np.zeros((6, 20, 30), np.uint16)
    labels[1:4, 2:8, 3:9], labels[2:6, 10:15, 20:28] = 4, 9
    ng.write_image("a.zarr", ng.as_image(labels, axes="ZYX", spacing=(2, 0.5, 0.5)))
    ng.write_image("images/a.tif", ng.as_image(labels * 10, axes="ZYX", spacing=(2, 0.5, 0.5)))
    monkeypatch.setattr("napari_gestalt.io.images.EAGER_PIXELS", 100)
    monkeypatch.setattr("napari_gestalt.io.images.as_ids", None)
    run("measure a.zarr --images images -o a.csv")
    assert column("a.csv", "volume").tolist() == [54, 80]
    assert column("a.csv", "mean_0").tolist() == [40, 90]
    run("measure a.zarr --planes -o b.csv")
    assert len(rows("b.csv")) == 7


def test_large_labels_are_audited_from_their_file_in_tiles(run, crops, monkeypatch):
    ng.write_image("a.zarr", crops["a"][1], 0.5)
    run("audit a.zarr --images images -o whole.csv")
    monkeypatch.setattr("napari_gestalt.io.images.EAGER_PIXELS", 100)
    monkeypatch.setattr("napari_gestalt.workflows.audit.as_labels", None)
    run("audit a.zarr --images images --tile 100 -o tiled.csv")
    whole, tiled = ({row["label"]: row for row in rows(f"{n}.csv")} for n in ("whole", "tiled"))
    assert whole.keys() == tiled.keys() and len(whole) > 10
    for label, row in whole.items():
        assert float(tiled[label].pop("oddness")) == pytest.approx(
            float(row.pop("oddness")), abs=0.1
        )
        assert tiled[label] | {"reason": ""} == row | {"reason": ""}


@pytest.mark.parametrize("tiles", ["", "--tile 100"])
def test_seeds_may_be_outlines_and_go_in_tiles(run, crops, tiles):
    labels = crops["a"][1]
    ng.write_outlines("nuclei/a.geojson", ng.extract_contours(labels))
    run(f"segment images/a.png --seeds nuclei --table -o out {tiles}")
    assert column("out/a.csv", "label").tolist() == np.unique(labels)[1:].tolist()
    assert column("out/a.csv", "nucleus_area").sum() == np.count_nonzero(labels)
