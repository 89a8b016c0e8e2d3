"""Each command gives what its function gives."""

import csv
import json
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
import zarr

import napari_gestalt as ng
from napari_gestalt.cli import main
from napari_gestalt.workflows.stimuli import kanizsa


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def properties(path):
    return [feature["properties"] for feature in json.loads(Path(path).read_bytes())["features"]]


def pair():
    y, x = np.ogrid[:60, :90]
    return (np.hypot(y - 30, x - 32) < 15) | (np.hypot(y - 30, x - 57) < 15)


@pytest.mark.parametrize(
    "command",
    [
        "contours",
        "learn",
        "sample",
        "synthesize",
        "segment",
        "figure",
        "split",
        "audit",
        "compare",
        "complete",
    ],
)
def test_the_example_in_each_help_parses(command, capsys, run):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    example = capsys.readouterr().out.splitlines()[-1].removeprefix("  napari-gestalt ")
    assert "no such file" in run(example, status=1)


def test_learn_sample_and_segment(run, crops, monkeypatch, few_steps):
    monkeypatch.setattr("napari_gestalt.workflows.learn.learn", partial(ng.learn, effort=0.1))
    ng.write_outlines("labels/b.geojson", ng.extract_contours(crops["b"][1]))
    Path("labels/b.png").unlink()
    for name, (image, _) in crops.items():
        ng.write_image(f"valid/{name}.png", np.ones(image.shape, bool))
    run("learn labels --images images --valid valid --features curvature -o m.json")
    run("sample m.json -n 7 --seed 3 -o shapes.geojson")
    drawn = ng.read_outlines("shapes.geojson").outlines
    for ours, expected in zip(drawn, ng.load("m.json").sample(7, seed=3), strict=True):
        np.testing.assert_allclose(ours.points, expected.points, atol=1e-4)
    run("segment images --model m.json -o out")
    for name, (image, labels) in crops.items():
        found = tifffile.imread(f"out/{name}.tif")
        assert np.mean((found > 0) == (labels > 0)) > 0.93
        np.testing.assert_array_equal(found, ng.segment(image, ng.load("m.json")).labels)


@pytest.mark.parametrize("tiles", ["", "--tile 128"])
def test_segment_writes_every_extra_in_physical_units(run, crops, tiles):
    image = crops["a"][0]
    metadata = {"axes": "TCYX", "unit": "um"}
    stack = np.array([[0 * image, image]] * 2)
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    run(f"segment a.tif -o out --outlines --table --field --overlay {tiles}")
    labels = ng.read_labels("out/a.tif")
    assert (labels.shape, labels.spacing) == ((2, *image.shape), (0.5, 0.5))
    outlines = ng.read_outlines("out/a.geojson").outlines
    np.testing.assert_array_equal(ng.to_labels(outlines, labels.shape), labels.pixels)
    assert len(rows("out/a.csv")) == len(outlines) > 10
    for row in rows("out/a.csv"):
        pixels = np.sum(labels.pixels[int(row["frame"])] == int(row["label"]))
        assert (float(row["area"]), row["unit"]) == (pixels / 4, "um")
        assert 0 < float(row["confidence"]) <= 1
    assert np.mean((tifffile.imread("out/fields/a.tif") > 0) == (labels.pixels > 0)) > 0.98
    assert np.ptp(ng.read_image("out/overlays/a.png").pixels, axis=2).any()


def test_a_plate_gives_a_store_for_each_field(run, crops):
    plate = zarr.create_group("plate.zarr", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for well, (image, _) in zip(("A/1", "B/2"), crops.values(), strict=True):
        plate.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        ng.write_image("field.zarr", image)
        Path("field.zarr").rename(f"plate.zarr/{well}/0")
    run("segment plate.zarr -o out --zarr")
    assert "2 skipped" in run("segment plate.zarr -o out --zarr")
    found = ng.read_labels("out/plate_B_2_0.zarr").pixels
    np.testing.assert_array_equal(found, ng.segment(crops["b"][0]).labels)


@pytest.mark.parametrize("lazy", [False, True])
def test_overlaps_give_a_stack_of_masks(run, monkeypatch, lazy):
    if lazy:
        monkeypatch.setattr("napari_gestalt.workflows.rasterise.EAGER_PIXELS", 60 * 90)
    ng.write_image("masks/pair.png", pair())
    ng.write_image("masks/none.png", 0 * pair().astype(np.uint8))
    run("split masks --overlaps -o out")
    masks = tifffile.imread("out/pair.tif")
    assert masks.shape == (2, 60, 90)
    np.testing.assert_array_equal(masks.any(axis=0), pair())
    np.testing.assert_array_equal(tifffile.imread("out/none.tif"), np.zeros((1, 60, 90)))


def test_overlaps_in_tiles_give_masks_or_else_whole_outlines(run, crops, monkeypatch):
    run("segment images/a.png --overlaps --tile 128 -o masks")
    masks = tifffile.imread("masks/a.tif")
    monkeypatch.setattr("napari_gestalt.workflows.rasterise.MAX_MASK_PIXELS", masks.size - 1)
    assert "a.geojson" in run("segment images/a.png --overlaps --tile 128 -o out")
    outlines = ng.read_outlines("out/a.geojson").outlines
    np.testing.assert_array_equal(ng.to_masks(outlines, masks.shape), masks)
    np.testing.assert_array_equal(tifffile.imread("out/a.tif") > 0, masks.any(axis=0))
    assert "1 skipped" in run("segment images/a.png --overlaps --tile 128 -o out")


def test_an_outline_under_another_is_audited_whole(run):
    (disc,) = ng.extract_contours(np.hypot(*np.ogrid[-20:21, -20:21]) < 12)
    ng.write_outlines("a.geojson", [disc, disc])
    run("audit a.geojson -o odd.csv")
    first, second = rows("odd.csv")
    assert first["oddness"] == second["oddness"]


def test_sizes_alone_of_the_files_that_a_wildcard_names(run, crops):
    run("contours lab*/?.png --measure sizes.csv")
    assert {row["file"] for row in rows("sizes.csv")} == {"a.png", "b.png"}
    with pytest.raises(SystemExit, match="2"):
        main(["contours", "labels"])


def test_split_takes_outline_files(run):
    ng.write_outlines("RoiSet.zip", ng.extract_contours(pair()))
    run("split RoiSet.zip --shape 60 90 -o out")
    np.testing.assert_array_equal(tifffile.imread("out/RoiSet.tif"), ng.split(pair()).labels)


def test_audit_ranks_the_objects_of_all_files(run, crops):
    run("contours labels -o all.geojson")
    for source in ("labels", "all.geojson"):
        run(f"audit {source} --images images -o odd.csv --overwrite")
        found = {(row["file"], int(row["label"])): float(row["oddness"]) for row in rows("odd.csv")}
        assert list(found.values()) == sorted(found.values(), reverse=True)
        table = ng.audit(crops["b"][1], None, crops["b"][0])
        assert [found["b.png", label] for label in table["label"]] == pytest.approx(
            table["oddness"]
        )


def test_figure_writes_whole_surfaces(run):
    ng.write_image("k.png", kanizsa(size=256, support=0.5).image)
    run("figure k.png -o out --hint 128 128 figure")
    nearest, *others = sorted(properties("out/k.geojson"), key=lambda known: known["depth"])
    assert nearest["illusory_fraction"] == pytest.approx(0.5, abs=0.05)
    assert tifffile.imread("out/k.tif")[128, 128] == nearest["label"]
    assert [known["depth"] for known in others] == [1] * 4
    assert "--hint takes" in run("figure k.png -o out --hint 1 2 yes", status=1)


def test_complete_closes_lines(run):
    angles = np.linspace(0, 1.5 * np.pi, 40)
    arc = shapely.LineString(50 + 12 * np.c_[np.cos(angles), np.sin(angles)])
    Path("arc.geojson").write_text(shapely.to_geojson(arc))
    run("complete arc.geojson --samples 2 -o closed.geojson")
    assert [known["rank"] for known in properties("closed.geojson")] == [0, 1, 2]
    area = ng.measure(ng.read_outlines("closed.geojson").outlines)["area"][0]
    assert area == pytest.approx(np.pi * 12**2, rel=0.1)


def test_complete_joins_the_stretches_of_one_outline(run):
    angles = np.linspace(0, 2, 20) + np.array([[0], [3]])
    arcs = 50 + 12 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    lines = [{"type": "LineString", "coordinates": arc.tolist()} for arc in arcs]
    Path("arcs.geojson").write_text(json.dumps([{"type": "Feature", "geometry": g} for g in lines]))
    run("complete arcs.geojson --inside 50 50 -o closed.geojson")
    [area] = ng.measure(ng.read_outlines("closed.geojson").outlines)["area"]
    assert area == pytest.approx(np.pi * 12**2, rel=0.1)


def test_contours_converts_between_all_formats(run, crops):
    names = ["labels/a.png", "a.geojson", "a.zip", "a.csv", "a.txt"]
    for source, target in pairwise(names):
        run(f"contours {source} -o {target} --measure sizes.csv --overwrite")
        assert sum(float(row["area"]) for row in rows("sizes.csv")) == np.sum(crops["a"][1] > 0)
    run("contours a.csv -o back.tif --shape 160 200")
    np.testing.assert_array_equal(tifffile.imread("back.tif"), crops["a"][1])
    assert "one plane" in run("contours labels -o two.txt", status=1)
    assert "must end in" in run("contours labels -o two.svg", status=1)
