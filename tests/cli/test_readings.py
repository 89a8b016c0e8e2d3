"""What the commands say about how they read images, and about those that they do not know."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.io.record import Record
from napari_gestalt.surfaces.familiarity import WAY_OUT


@pytest.fixture
def stained(crops):
    """Two files whose nuclei are in the second channel."""
    for name, (image, _) in crops.items():
        both = ng.as_image(np.stack([0 * image, image]), axes="CYX")
        ng.write_image(f"two/{name}.ome.tif", replace(both, channels=("GFP", "DAPI")))


def test_one_line_gives_the_reading_and_the_overlay_shows_its_channel(run, crops, stained):
    said = run("segment two -o out --overlay --table")
    assert said.count("Read ") == 1 and "a.ome.tif and 1 more as: channel DAPI" in said
    result = ng.segment(ng.read_image("two/a.ome.tif"))
    assert Record(Path("out")).entry("a").summary == {
        "objects": len(result.contours),
        "reading": str(result.reading),
        "mean_confidence": pytest.approx(result.table["confidence"].mean(), abs=1e-3),
        "warning": result.warning,
    }
    run("segment two --channel 1 -o alone --overlay")
    assert Path("out/overlays/a.png").read_bytes() == Path("alone/overlays/a.png").read_bytes()


@pytest.mark.parametrize("tiles", ["", "--tile 64"])
def test_each_doubtful_file_is_named_and_the_way_out_comes_once(run, tiles):
    for name in "ab":
        ng.write_image(f"in/{name}.png", np.zeros((90, 90), np.uint8))
    for _ in ("when they are made", "when they are up to date"):
        said = run(f"segment in -o out --quiet {tiles}")
        assert all(f"{name}.png: The model sees none" in said for name in "ab")
        assert said.count(WAY_OUT) == 1


def test_audit_names_an_unfamiliar_image(run, crops):
    ng.write_image("images/b.png", 0 * crops["b"][0])
    said = run("audit labels --images images -o odd.csv")
    assert "b.png: unfamiliar image" in said and said.count(WAY_OUT) == 1
    assert "warning" not in run("audit labels -o shapes.csv")


def test_a_model_of_two_channels_refuses_one(run, stained):
    model = ng.load("nuclei")
    network = model.segmenter.evidence.rewired(np.array([[0.0, 1.0]]))
    segmenter = replace(model.segmenter, evidence=network, channels=("GFP", "DAPI"))
    replace(model, segmenter=segmenter).save("m.json")
    said = run("segment two/a.ome.tif --model m.json --channel 1 -o out", status=1)
    assert "a.ome.tif: The model reads 2 channels (GFP, DAPI)" in said
