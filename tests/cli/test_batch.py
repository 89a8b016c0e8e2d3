"""Reruns, bad files, and the files that must never be overwritten."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import napari_gestalt as ng


def contents():
    return {
        path: path.read_bytes()
        for path in Path().rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*") if path.name != "summary")


def refused(run, line, message):
    before = contents()
    assert message in run(line, status=1)
    assert contents() == before


def test_a_rerun_skips_only_what_is_unchanged(run, crops):
    run("segment images -o out")
    assert "2 skipped" in run("segment images -o out")
    ng.write_image("images/a.png", crops["b"][0])
    assert "1 skipped" in run("segment images -o out")
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), tifffile.imread("out/b.tif"))
    for options in ("--diameter 30", "--diameter 30 --model rods", "--table"):
        assert "skipped" not in run(f"segment images -o out {options}")
    assert "2 skipped" in run("segment images -o out")
    Path("out/a.csv").unlink()
    assert "1 skipped" in run("segment images -o out --table")
    Path("out/b.tif").write_bytes(Path("out/b.tif").read_bytes()[:-9])
    refused(run, "segment images -o out --table", "b.tif has been edited")
    assert "1 skipped" in run("segment images -o out --table --overwrite")
    run("segment images/a.png -o out --outlines")
    assert names("out") == ["a.csv", "a.geojson", "a.tif", "b.csv", "b.tif"]


def test_no_table_outlives_the_labels_that_it_describes(run, crops):
    run("segment images/a.png -o out --table")
    first = contents()
    run("segment images/a.png -o out --zarr --diameter 8")
    assert names("out") == ["a.zarr"]
    assert "skipped" not in run("segment images/a.png -o out --table")
    assert contents() == first


def test_another_channel_does_not_replace_the_first(run, crops):
    both = np.array([crops["a"][0], crops["b"][0]])
    tifffile.imwrite("c.tif", both, imagej=True, metadata={"axes": "CYX"})
    run("segment c.tif --channel 0 -o out --table")
    for more in ("", "--zarr"):
        refused(run, f"segment c.tif --channel 1 -o out {more}", "comes from channel 0")
    run("segment c.tif --channel 1 -o out --overwrite")
    assert names("out") == ["c.tif", "earlier"]
    np.testing.assert_array_equal(tifffile.imread("out/c.tif"), ng.segment(both[1]).labels)


def test_a_rerun_whose_write_fails_leaves_the_earlier_results(run, crops, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    run("segment images -o out --table --outlines")
    monkeypatch.setattr(tifffile, "TiffWriter", full)
    monkeypatch.setattr(tifffile, "imwrite", full)
    refused(run, "segment images -o out --table --diameter 40", "a.tif: cannot be written (No sp")


def test_a_folder_with_no_record_needs_overwrite_and_keeps_no_stale_table(run, crops):
    run("segment images/a.png -o out --table --outlines")
    shutil.rmtree("out/.napari-gestalt")
    table = Path("out/a.csv").read_bytes()
    refused(run, "segment images/a.png -o out", "--overwrite")
    assert "earlier" in run("segment images/a.png -o out --outlines --diameter 40 --overwrite")
    assert names("out") == ["a.geojson", "a.tif", "earlier"]
    assert Path("out/earlier/1/a.csv").read_bytes() == table
    run("segment images/a.png -o out")


def test_a_copied_folder_is_still_ours(run, crops):
    run("segment images -o out --zarr --table")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert "2 skipped" in run("segment images -o copy --zarr --table")
    run("segment images -o copy")


def test_a_good_model_survives(run, crops, learned_from):
    ng.load("nuclei").save("m.json")
    refused(run, "learn labels -o m.json", "--overwrite")
    Path("images/b.png").write_text("cut short")
    for inputs in ("labels", "labels/a.png missing.png"):
        refused(run, f"learn {inputs} --images images -o m.json --overwrite", "an input failed")
    assert not learned_from
    run("learn labels --images images -o new.json", status=1)
    run("learn labels/a.png --images images -o m.json --overwrite")
    assert Path("m.json").read_bytes() == Path("new.json").read_bytes()


def test_a_model_that_appears_during_learning_survives(run, crops, monkeypatch):
    def learn(*arguments, **options):
        Path("m.json").write_text("another run's")
        return ng.load("rods")

    monkeypatch.setattr("napari_gestalt.workflows.learn.learn", learn)
    run("learn labels -o m.json", status=1)
    assert Path("m.json").read_text() == "another run's"


def test_an_interrupted_batch_resumes(run, crops, monkeypatch):
    calls, segment = [], ng.segment

    def interrupted(*arguments, **options):
        if calls:
            raise KeyboardInterrupt
        calls.append(1)
        return segment(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr("napari_gestalt.workflows.segment.segment", interrupted)
        run("segment images -o out --jobs 1", status=130)
    assert "from 1 file in out; 1 skipped" in run("segment images -o out")


def test_a_bad_file_is_named_and_the_rest_goes_on(run, crops):
    Path("images/a2.tif").write_bytes(b"II*\0\x08\0\0\0")
    ng.write_image("images/a3.png", np.zeros((30, 30), np.uint8))
    said = run("segment images missing.png -o out", status=1)
    assert "a2.tif: damaged" in said and "missing.png: no such file" in said
    assert names("out") == ["a.tif", "a3.tif", "b.tif"]
    assert not tifffile.imread("out/a3.tif").any()


def test_the_output_folder_may_hold_the_inputs(run, crops):
    run("segment images -o images")
    assert "2 skipped" in run("segment images -o images")
    shutil.move("images", "moved")
    assert "from 2 files" in run("segment moved -o moved --diameter 30")


@pytest.mark.parametrize(
    "line",
    [
        "segment c.tif -o .",
        "split labels/a.png --images a.tif -o .",
        "contours mine.geojson -o link.geojson",
        "sample m.json -o m.json",
        "complete mine.geojson --model m.json -o m.json",
        "contours m.json mine.geojson -o m.json",
    ],
)
def test_an_input_is_never_overwritten(run, crops, line):
    for name in ("a.tif", "c.tif"):
        ng.write_image(name, crops["a"][0])
    run("contours labels -o mine.geojson")
    Path("link.geojson").symlink_to("mine.geojson")
    ng.load("nuclei").save("m.json")
    refused(run, f"{line} --overwrite", "is an input")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("segment images/a.png -o .", "a.tif"),
        ("segment images/a.png -o . --table", "a.csv"),
        ("segment images/a.png -o . --overlay", "overlays/a.png"),
        ("figure images/a.png -o .", "a.geojson"),
        ("learn labels -o m.json", "m.json"),
        ("audit labels -o odd.csv", "odd.csv"),
        *(
            (f"contours labels/a.png -o a.{end}", f"a.{end}")
            for end in ("zip", "txt", "csv", "roi")
        ),
    ],
)
def test_an_unrelated_file_is_never_overwritten(run, crops, line, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("file,label,notes\n1,2,3\n")
    refused(run, line, "--overwrite")


@pytest.mark.parametrize("line", ["segment images/a.png -o . --zarr", "contours labels -o a.zarr"])
def test_an_ordinary_folder_is_never_overwritten(run, crops, line):
    ng.write_image("a.zarr/mine.png", crops["a"][0])
    refused(run, f"{line} --overwrite", "is a folder")


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.txt", "a.csv", "a.tif", "a.zarr"])
def test_a_single_file_is_replaced_only_with_overwrite(run, crops, name):
    run(f"contours labels/a.png -o {name}")
    before = contents()
    refused(run, f"contours labels/b.png -o {name}", "--overwrite")
    refused(run, f"contours labels/b.png missing.png -o {name} --overwrite", "an input failed")
    run(f"contours labels/b.png -o {name} --overwrite")
    assert contents() != before


def test_measuring_does_not_replace_the_table_of_a_segmentation(run, crops):
    run("segment images/a.png -o out --table")
    refused(run, "contours out/a.tif -o a.zip --measure out/a.csv", "a.csv exists")


def test_labels_painted_in_their_store_are_kept(run, crops):
    run("segment images/a.png -o out --zarr")
    run("segment images/a.png -o out --zarr --diameter 30")
    zarr.open_array("out/a.zarr/0")[:3, :3] = 99
    for more in ("--zarr --diameter 30", "--zarr", ""):
        refused(run, f"segment images/a.png -o out {more}", "a.zarr has been edited")


def test_an_edited_table_stays_with_the_labels_that_it_describes(run, crops):
    run("segment images/a.png -o out --table")
    edited = Path("out/a.csv").read_bytes().replace(b",px", b",mm")
    Path("out/a.csv").write_bytes(edited)
    assert "1 skipped" in run("segment images/a.png -o out --table")
    for more in ("", "--table"):
        refused(run, f"segment images/a.png -o out --diameter 40 {more}", "a.csv has been edited")
    assert Path("out/a.csv").read_bytes() == edited


def test_files_of_one_name_are_told_apart_by_their_paths(run, crops):
    ng.write_image("more/a.png", crops["b"][1])
    run("contours labels/a.png more -o all.geojson")
    files = [Path(drawing.file) for drawing in ng.read_outlines("all.geojson").sets]
    assert files == [Path("labels/a.png"), Path("more/a.png")]


def test_one_output_never_replaces_another_of_the_same_stem(run, crops):
    ng.write_image("more/a.tif", crops["b"][0])
    assert "same stem" in run("segment images more -o out", status=1)
    before = contents()
    assert "same stem" in run("segment more -o out", status=1)
    assert "same stem" in run("split labels -o out", status=1)
    assert "comes from `segment`" in run("figure images -o out", status=1)
    assert contents() == before
    shutil.move("images", "moved")
    assert "2 skipped" in run("segment moved -o out")


def test_a_result_does_not_name_the_folders_of_its_input(run, crops, tmp_path):
    shutil.move("images", "patient-smith")
    run("segment -o out --table --outlines", str(tmp_path / "patient-smith"))
    assert not [path for path, held in contents().items() if b"smith" in held]


def test_a_plane_too_large_to_enlarge_goes_in_tiles(run, monkeypatch):
    small = ng.load_sample("nuclei")[0][::2, ::2]
    ng.write_image("small.png", small)
    monkeypatch.setattr("napari_gestalt.surfaces.segmenter.MAX_WORKING_PIXELS", 400**2)
    monkeypatch.setattr("napari_gestalt.image.limits.WHOLE_PIXELS", 100**2)
    monkeypatch.setattr("napari_gestalt.tiling.layout.TILE", 384)
    with pytest.raises(ng.InputError, match="over the limit"):
        ng.segment(small, diameter=5)
    run("segment small.png -o out --diameter 5")
    assert tifffile.imread("out/small.tif").max() > 50
