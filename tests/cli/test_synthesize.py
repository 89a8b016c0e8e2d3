"""Invented images on disk."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_gestalt as ng
from napari_gestalt.errors import InputError
from napari_gestalt.workflows.synthesize import Scenes

LINE = "synthesize nuclei -o s --side 96 --diameter 14"


def contents():
    return {path.as_posix(): path.read_bytes() for path in Path("s").glob("*/*.tif")}


@pytest.mark.parametrize("overlaps", [False, True])
def test_the_files_are_the_functions_and_teach(run, learned_from, overlaps):
    run(f"{LINE} -n 2 --seed 4 --style phase" + " --overlaps" * overlaps)
    run("learn s/labels --images s/images -o m.json")
    options = {"seed": 4, "style": "phase", "side": 96, "diameter": 14, "overlaps": overlaps}
    expected, ((labels, images),) = ng.synthesize("nuclei", 3, **options), learned_from
    assert len(labels) == 2
    for index in range(2):
        np.testing.assert_array_equal(images[index].pixels, expected.images[index])
        np.testing.assert_array_equal(
            labels[index].pixels.squeeze(), expected.labels[index].squeeze()
        )


def test_a_rerun_replaces_only_its_own_unedited_pairs(run):
    run(f"{LINE} -n 2")
    assert "2 skipped" in run(f"{LINE} -n 3")
    assert "from 3 files" in run("segment s/images -o out")
    tifffile.imwrite("s/labels/scene_00000.tif", np.ones((96, 96), np.uint8))
    before = contents()
    said = run(f"{LINE} -n 2 --seed 1", status=1)
    assert "has been edited" in said and "scene_00002 and those after" in said
    changed = {name for name, now in contents().items() if now != before[name]}
    assert changed == {"s/images/scene_00001.tif", "s/labels/scene_00001.tif"}
    assert "another input" in run("synthesize rods -o s -n 1", status=1)
    run(f"{LINE} -n 1 --overwrite")
    assert tifffile.imread("s/labels/scene_00000.tif").max() > 1


def test_a_strangers_file_stays_and_gets_no_partner(run):
    ng.write_image("s/labels/scene_00000.tif", np.eye(9, dtype=np.uint8))
    before = contents()
    assert "--overwrite" in run(f"{LINE} -n 1", status=1)
    assert contents() == before


def test_an_image_is_not_replaced_if_its_labels_cannot_be_written(run, monkeypatch):
    def write_image(path, image):
        if isinstance(image, ng.Image):
            raise InputError("the disk is full")
        ng.write_image(path, image)

    run(f"{LINE} -n 1")
    before = contents()
    monkeypatch.setattr("napari_gestalt.cli.scenes.write_image", write_image)
    assert "disk is full" in run(f"{LINE} -n 1 --seed 1", status=1)
    assert contents() == before


def test_memory_does_not_grow_with_the_number(run, monkeypatch):
    def invent(self, index):
        return np.zeros((400, 400), np.uint16), np.zeros((400, 400), np.uint32)

    monkeypatch.setattr(Scenes, "invent", invent)
    monkeypatch.setattr("napari_gestalt.compute.thread_count", lambda: 2)
    run(f"{LINE} -n 1")
    tracemalloc.start()
    run(f"{LINE} -n 80")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 400 * 400 * 6


@pytest.mark.parametrize("more", ["--style oil", "--side 5", "-n 1000000"])
def test_a_mistake_is_one_error_and_no_folder(run, more):
    assert run(f"{LINE} {more}", status=1).count("error") == 1 and not Path("s").exists()
