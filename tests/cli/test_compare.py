"""The `compare` command."""

import csv
from pathlib import Path

import numpy as np
import pytest
from skimage import draw

import napari_gestalt as ng

COMMAND = "compare control/labels drug/labels --samples 0 -o out"


@pytest.fixture(autouse=True)
def plates(run):
    """Two fields in each of four wells for each condition. The drug makes cells longer."""
    rng = np.random.default_rng(0)
    for name, ratio in (("control", 1.1), ("drug", 1.8)):
        for well, field in np.ndindex(4, 2):
            labels = np.zeros((50, 200), np.uint8)
            for cell in range(4):
                stretch = np.sqrt(ratio + rng.random() / 4)
                axes, turn = (12 * stretch, 12 / stretch), rng.uniform(-3, 3)
                labels[draw.ellipse(25, 25 + 50 * cell, *axes, rotation=turn)] = cell + 1
            ng.write_image(f"{name}/labels/=B{well}_f{field}.png", labels)


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_it_writes_what_the_function_finds(run):
    said = run(COMMAND, "--classify", "drug/labels/=B0_f0.png")
    found = ng.compare({name: f"{name}/labels" for name in ("control", "drug")})
    assert found.summary in said and "8 + 8 images" in said and "warning" not in said
    table = rows("out/comparison.csv")
    assert [float(row["effect"]) for row in table] == pytest.approx(found.table["effect"], abs=1e-6)
    objects = rows("out/objects/comparison.csv")
    assert len(objects) == 68 and objects[0]["file"] == "'=B0_f0.png"
    assert {(row["group"], row["taken_for"]) for row in objects[64:]} == {("", "drug")}
    assert "The shapes differ" in Path("out/comparison.html").read_text(encoding="utf-8")


def test_wells_names_and_pixel_sizes(run):
    sizes = "--pixel-size 0.5 --pixel-size 1"
    said = run(f"{COMMAND} --units B[0-9] --names <script> =1+1 {sizes}")
    assert "4 + 4 units" in said and "0.029" in said and "differ in pixel size" in said
    size = rows("out/comparison.csv")[-1]
    assert size["second"] == "'=1+1"
    assert float(size["level_second"]) / float(size["level_first"]) == pytest.approx(4, rel=0.02)
    assert "<script>" not in Path("out/comparison.html").read_text(encoding="utf-8")
    assert "Too few units" in run(f"{COMMAND} --units folders")
    assert "is not in the name" in run(f"{COMMAND} --units C[0-9]", status=1)


def test_results_are_kept_from_other_inputs_and_edits(run):
    first = run(COMMAND)
    assert run(COMMAND) == first.replace(
        "The report is out/comparison.html.", "out/comparison.html is up to date."
    )
    table = Path("out/comparison.csv")
    assert "another input" in run("compare control/labels drug/labels/*f0.png -o out", status=1)
    table.write_text("my notes")
    assert "has been edited" in run(f"{COMMAND} --seed 1", status=1)
    Path("drug/labels/broken.png").write_text("no picture")
    assert "Nothing was compared" in run(f"{COMMAND} --overwrite", status=1)
    assert table.read_text() == "my notes"


def test_a_file_cannot_be_in_two_groups(run):
    assert "is in both" in run("compare control/labels */labels -o out", status=1)


def test_the_page_shows_samples_of_the_priors(run, monkeypatch):
    taught = []

    def invent(rings, n, *_):
        taught.append(len(rings))
        return ng.builtin_prior("nuclei").sample(n)

    monkeypatch.setattr("napari_gestalt.comparison.result.rough_samples", invent)
    run("compare control/labels drug/labels/*f0.png --names control drug -o out")
    assert taught == [32, 16]
    assert "Samples of the prior of drug" in Path("out/comparison.html").read_text(encoding="utf-8")


def test_outline_files_are_cut_by_the_given_shape(run):
    for name in ("control", "drug"):
        labels = ng.read_labels(f"{name}/labels/=B0_f0.png")
        ng.write_outlines(f"{name}.zip", ng.extract_contours(labels))
    assert "3 + 3 objects" in run("compare control.zip drug.zip --shape 50 175 --samples 0 -o out")
