"""Which files a folder or a pattern stands for, and which image goes with which labels."""

import csv
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng

CELLPOSE = ["a_masks.tif", "a_cp_masks.png", "a_rois.zip", "a_cp_outlines.txt"]


@pytest.fixture
def cellpose(run):
    """Write a.tif, with the named results of Cellpose beside it, and return the image."""
    labels = np.zeros((30, 40), np.uint8)
    labels[5:15, 5:15], labels[18:26, 20:35] = 1, 2
    image = np.random.default_rng(0).integers(0, 50, labels.shape, np.uint8) + 90 * labels

    def write(names, image_name="a.tif"):
        for name in (image_name, "a_flows.tif", "a_outlines.png", "a_cp_output.png"):
            ng.write_image(f"cp/{name}", image if name == image_name else image[::-1])
        np.save("cp/a_seg.npy", {"masks": labels}, allow_pickle=True)
        for name in names:
            if name.endswith((".tif", ".png")):
                ng.write_image(f"cp/{name}", labels)
            else:
                ng.write_outlines(f"cp/{name}", ng.extract_contours(labels))
        return image

    return write


def column(name, path="sizes.csv"):
    return [row[name] for row in csv.DictReader(Path(path).read_text().splitlines())]


@pytest.mark.parametrize("image_name", ["a.tif", "a_img.tif"])
@pytest.mark.parametrize("first", range(len(CELLPOSE)))
def test_cellposes_files_pair_with_their_image(run, cellpose, learned_from, first, image_name):
    image = cellpose(CELLPOSE[first:], image_name)
    run("contours cp --measure sizes.csv")
    assert column("file") == [CELLPOSE[first]] * 2 and column("area") == ["100", "120"]
    for labels in ("cp", f"cp/{CELLPOSE[-1]}"):
        run(f"learn {labels} --images cp -o m.json --overwrite")
        np.testing.assert_array_equal(learned_from.pop()[1][0].pixels, image)


def test_cellposes_results_are_not_segmented(run, cellpose):
    cellpose(CELLPOSE)
    ng.write_image("cp/b_seg.tif", np.zeros((9, 9), np.uint8))
    ng.write_image("cp/b_seg_masks.tif", np.zeros((9, 9), np.uint8))
    assert "from 2 files" in run("split cp --images cp -o parts")
    assert "passed over" in run("segment cp -o out")
    assert sorted(path.name for path in Path("out").glob("*.tif")) == ["a.tif", "b_seg.tif"]


@pytest.mark.parametrize("given", ["cp", "cp/a_seg.npy"])
def test_a_pickle_gets_advice(run, cellpose, given):
    cellpose([])
    said = run(f"learn {given} --images cp -o m.json", status=1)
    assert "a_seg.npy" in said and "pickle" in said and said.count("error") == 1


def test_drawn_outlines_go_before_a_pickle(run, cellpose):
    cellpose(["a.geojson"])
    run("contours cp --measure sizes.csv")
    assert column("area") == ["100", "120"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("plate [2]/*.png", ["a [1].png", "b.png"]),
        ("plate [2]*/b*", ["b.png"]),
        ("*/a [1]*", ["a [1].png"]),
        ("plate [2]/[bc].png", ["b.png"]),
        ("plate [12]/*", ["c.png"]),
        ("{}/plate [2]/../plate 2/?.png", ["c.png"]),
    ],
)
def test_brackets_are_part_of_a_name_before_they_are_a_wildcard(run, tmp_path, pattern, expected):
    for name in ("plate [2]/a [1].png", "plate [2]/b.png", "plate [2]/.b.png", "plate 2/c.png"):
        ng.write_image(name, np.pad(np.ones((3, 3), np.uint8), 2))
    run("contours --measure sizes.csv", pattern.format(tmp_path))
    assert column("file") == expected
