"""Reruns, bad files, and the files that must never be overwritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import napari_gestalt as ng


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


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
    assert "1 skipped" in run("segment images -o out --table")


def test_no_table_outlives_the_labels_that_it_describes(run, crops):
    run("segment images/a.png -o out --table")
    run("segment images/a.png -o out --diameter 40")
    assert [path.name for path in Path("out").iterdir()] == ["a.tif"]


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
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.tif", "a3.tif", "b.tif"]
    assert not tifffile.imread("out/a3.tif").any()


def test_the_output_folder_may_hold_the_inputs(run, crops):
    run("segment images -o images")
    assert "2 skipped" in run("segment images -o images")


@pytest.mark.parametrize(
    "line",
    [
        "segment c.tif -o .",
        "split labels/a.png --images a.tif -o .",
        "contours mine.geojson -o link.geojson",
        "sample m.json -o m.json",
    ],
)
def test_an_input_is_never_overwritten(run, crops, line):
    for name in ("a.tif", "c.tif"):
        ng.write_image(name, crops["a"][0])
    run("contours labels -o mine.geojson")
    Path("link.geojson").symlink_to("mine.geojson")
    ng.load("nuclei").save("m.json")
    before = contents()
    assert "is an input" in run(line, status=1)
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("segment images/a.png -o .", "a.tif"),
        ("segment images/a.png -o . --table", "a.csv"),
        ("segment images/a.png -o . --overlay", "overlays/a.png"),
        ("segment images/a.png -o . --zarr", "a.zarr/notes"),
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
    before = contents()
    assert "not this command's output" in run(line, status=1)
    assert contents() == before


@pytest.mark.parametrize(
    "name", ["a.geojson", "a.zip", "a.txt", "a.csv", "a.tif", "a.png", "a.zarr"]
)
def test_a_rerun_replaces_its_own_file(run, crops, name):
    run(f"contours labels/a.png -o {name}")
    before = contents()
    run(f"contours labels/b.png -o {name}")
    assert contents() != before


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.roi", "a.txt", "a.csv", "a.tif"])
def test_only_what_the_command_itself_left_is_replaced(run, name):
    labels = np.pad(np.ones((9, 9), np.uint8), 4)
    ng.write_image("in.png", labels)
    line, path = f"contours in.png -o {name}", Path(name)
    run(line)
    ours = path.read_bytes()

    def refused():
        before = contents()
        return "has been edited" in run(line, status=1) and contents() == before

    if name == "a.tif":
        ng.write_image(path, labels)
    else:
        path.write_bytes(ours[:120] + bytes([ours[120] ^ 1]) + ours[121:])
        assert refused()
        # This is how napari saves shapes that were corrected by hand.
        ng.write_outlines(path, ng.extract_contours(labels))
    assert refused()
    path.write_bytes(ours)
    assert "not this command's output" in run(f"sample nuclei -n 1 -o {name}", status=1)


def test_an_outline_file_with_a_mark_and_no_checksum_is_read_and_kept(run, crops):
    box = '{"type":"Polygon","coordinates":[[[0,0],[4,0],[4,4],[0,4],[0,0]]]}'
    text = f'{{"type":"FeatureCollection","generator":"napari-gestalt","features":[\n{box}\n]}}\n'
    Path("a.geojson").write_text(text)
    assert "1 outline" in run("contours a.geojson -o a.zip")
    assert "has been edited" in run("contours labels -o a.geojson", status=1)


def test_labels_painted_in_their_store_are_kept(run, crops):
    run("segment images/a.png -o out --zarr")
    run("segment images/a.png -o out --zarr --diameter 30")
    zarr.open_array("out/a.zarr/0")[:3, :3] = 99
    before = contents()
    assert "1 skipped" in run("segment images/a.png -o out --zarr --diameter 30")
    assert "has been edited" in run("segment images/a.png -o out --zarr", status=1)
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "audit labels/a.png -o a.csv",
        "contours labels/a.png -o a.geojson --measure a.csv",
        "segment images/a.png -o . --table --diameter {}",
    ],
)
def test_only_an_unedited_table_is_replaced(run, crops, line):
    run(line.format(20))
    run(line.format(24))
    header, *rows = Path("a.csv").read_bytes().splitlines(keepends=True)
    for edited in (rows[1:], rows[::-1], [b"b" + rows[0], *rows[1:]], [b"\xff\r\n"]):
        Path("a.csv").write_bytes(b"".join([header, *edited]))
        before = contents()
        assert "has been edited" in run(line.format(28), status=1)
        assert contents() == before


def test_an_edited_table_outlives_a_rerun_that_does_not_need_its_place(run, crops):
    run("segment images/a.png -o out --table")
    edited = Path("out/a.csv").read_bytes().replace(b",px,", b",mm,")
    Path("out/a.csv").write_bytes(edited)
    assert "1 skipped" in run("segment images/a.png -o out --table")
    run("segment images/a.png -o out --diameter 40")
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
    assert "not this command's output" in run("split labels -o out", status=1)
    assert contents() == before
    shutil.move("images", "moved")
    assert "2 skipped" in run("segment moved -o out")


def test_a_result_does_not_name_the_folders_of_its_input(run, crops, tmp_path):
    shutil.move("images", "patient-smith")
    run("segment -o out --table --outlines", str(tmp_path / "patient-smith"))
    assert not [path for path in Path("out").iterdir() if b"smith" in path.read_bytes()]


def test_labels_that_record_a_whole_path_are_replaced_by_their_own_input(run, crops):
    record = {"command": "segment", "source": str(Path("images/a.png").absolute()), "input": "0"}
    ng.write_image("out/a.tif", crops["a"][1] * 0, record=json.dumps(record))
    ng.write_image("more/a.png", crops["b"][0])
    assert "same stem" in run("segment more -o out", status=1)
    run("segment images/a.png -o out")
    assert ng.read_labels("out/a.tif").pixels.any()


def test_a_plane_too_large_to_enlarge_goes_in_tiles(run, monkeypatch):
    small = ng.load_sample("nuclei")[0][::2, ::2]
    ng.write_image("small.png", small)
    monkeypatch.setattr("napari_gestalt.surfaces.segmenter.MAX_WORKING_PIXELS", 400**2)
    monkeypatch.setattr("napari_gestalt.workflows.segment_large.WHOLE_PIXELS", 100**2)
    monkeypatch.setattr("napari_gestalt.tiling.layout.TILE", 384)
    with pytest.raises(ng.InputError, match="over the limit"):
        ng.segment(small, diameter=5)
    run("segment small.png -o out --diameter 5")
    assert tifffile.imread("out/small.tif").max() > 50
