"""What `learn`'s options hand to the library, and what the command says afterwards."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import napari_gestalt as ng
from napari_gestalt.cli import main
from napari_gestalt.errors import LearningWarning


@pytest.fixture
def taught(monkeypatch, crops):
    call = {}

    def learn(labels, images, valid, **options):
        call.update(images=images, **options)
        warnings.warn("Half have no label.", LearningWarning, stacklevel=2)
        return replace(options["start"] or ng.load("rods"), notes=("Half have no label.",))

    monkeypatch.setattr("napari_gestalt.workflows.learn.learn", learn)
    return call


@pytest.mark.parametrize("axes", ["CYX", "QYX"])
@pytest.mark.parametrize(
    ("option", "chosen"),
    [("--channel 1", [1]), ("--channel 4,0", [4, 0]), ("--channel 0 --channel 2", [0, 2])],
)
def test_the_whole_image_goes_with_the_channels(run, crops, taught, axes, option, chosen):
    ng.write_image("five.tif", ng.as_image(np.stack([crops["a"][0]] * 5), axes=axes))
    assert "no name" not in run(f"learn {option} labels/a.png --images five.tif -o m.json")
    assert taught["channel"] == chosen and taught["images"][0].pixels.shape == (160, 200, 5)


def test_a_missing_channel_is_reported_with_its_file(run, taught):
    tifffile.imwrite("two.tif", np.ones((2, 160, 200), np.uint8), imagej=True)
    said = run("learn labels/a.png --images two.tif --channel 0,2 -o m.json", status=1)
    assert "a.png" in said and "no channel 2" in said and not taught


@pytest.mark.parametrize(
    ("flag", "partial"), [("", None), ("--partial", True), ("--complete", False)]
)
def test_partial_has_three_values_and_notes_come_once(run, taught, recwarn, flag, partial):
    assert run(f"learn labels -o m.json --quiet {flag}") == "warning: Half have no label.\n"
    assert taught["partial"] is partial
    assert not [one for one in recwarn if one.category is LearningWarning]


@pytest.mark.parametrize("more", ["--partial --complete", "--channel 0,x", "--channel=-1"])
def test_bad_usage(more):
    with pytest.raises(SystemExit, match="2"):
        main(f"learn labels -o m.json {more}".split())


def test_a_start_is_an_input_and_its_report_is_not_this_runs(run, taught):
    said = run("learn labels --start worms -o m.json")
    assert taught["start"] is ng.load("worms") and "those of worms" in said
    assert str(ng.load("worms").prior.report) not in said
    assert "is an input" in run("learn labels --start m.json -o m.json --overwrite", status=1)
