"""The Compare widget."""

import csv

import numpy as np
import pytest
from skimage import draw

import napari_gestalt as ng
from napari_gestalt.widgets import compare as module
from napari_gestalt.widgets.compare import CompareWidget


def field(ratio, seed):
    """Twelve ellipses of one area, and a disc that the border cuts."""
    rng, labels = np.random.default_rng(seed), np.zeros((150, 200), np.uint16)
    for index, (row, column) in enumerate(np.ndindex(3, 4)):
        stretch = np.sqrt(ratio + rng.random() / 4)
        axes, turn = (11 * stretch, 11 / stretch), rng.uniform(-3, 3)
        labels[draw.ellipse(30 + 45 * row, 35 + 45 * column, *axes, rotation=turn)] = index + 5
    labels[draw.disk((0, 0), 9, shape=labels.shape)] = 99
    return labels


@pytest.fixture
def widget(viewer, open_widget):
    made = open_widget(CompareWidget)
    for seed in range(8):
        name = ("round", "<b>long")[seed % 2]
        made.groups.assign(viewer.add_labels(field(1 + seed % 2, seed), name=f"{seed}"), name)
    return made


def test_the_table_follows_the_layers(viewer, open_widget):
    widget = open_widget(CompareWidget)
    first = viewer.add_labels(field(1, 0), name="a")
    assert "Two groups" in widget.reason.value
    second = viewer.add_labels(field(2, 1), name="b")
    widget.groups.assign(second, "drug", "B2")
    first.name, second.name = "control", "c"
    assert widget.groups.members == [(first, "control", ""), (second, "drug", "B2")]
    assert widget.run_button.enabled
    viewer.layers.remove(first)
    assert widget.groups.members == [(second, "drug", "B2")] and not widget.run_button.enabled


def test_layers_are_shuffled_whole_or_by_well(viewer, widget, click):
    assert click(widget).startswith("Compared 96 objects, without 8")
    assert "The shapes differ (p = 0.029, shuffling 4 + 4 images" in widget.verdict.value
    assert not widget.panels.canvas.grab().isNull() and len(widget.panels.panels) == 3
    for layer in viewer.layers[:4:2]:
        widget.groups.assign(layer, "round", "A1")
    click(widget)
    assert widget.comparison.smallest_p == pytest.approx(1 / 35)
    assert widget.comparison.design.unit_counts.tolist() == [3, 4]


def test_new_objects_get_a_labels_layer_of_groups(viewer, widget, click):
    click(widget)
    labels = np.hstack([field(1, 20), np.where(field(2, 21) % 99, field(2, 21) + 20, 0)])
    widget.objects.value = viewer.add_labels(labels, name="new")
    assert "12 round, 12 <b>long. The border cuts 1" in click(widget, widget.classify_button)
    expected = np.where(labels % 99, 1 + (labels > 20), 0)
    assert np.array_equal(viewer.layers["new groups"].data, expected)
    assert np.array_equal(widget.comparison.classify_labels(labels), expected)
    assert (viewer.layers["new chances"].features["chance_round"][:12] > 0.8).all()
    assert len(widget.groups.sources) == 9


def test_folders_pixel_sizes_and_saving(viewer, open_widget, click, tmp_path, monkeypatch):
    widget, opened = open_widget(CompareWidget), []
    for seed in range(2):
        ng.write_image(tmp_path / "drug" / f"{seed}.tif", ng.as_image(field(2, seed), spacing=0.5))
    viewer.add_labels(field(1, 3), name="control", scale=(250, 250), units=("nm", "nm"))
    widget.groups.assign(tmp_path / "drug", "drug")
    click(widget)
    sizes = widget.comparison.sizes
    assert sizes["level_first"] == pytest.approx(np.pi * 11**2 / 16, rel=0.02)
    assert sizes["level_second"] == pytest.approx(np.pi * 11**2 / 4, rel=0.02)
    monkeypatch.setattr(module, "show_file_dialog", lambda *how: str(tmp_path / how[2]))
    monkeypatch.setattr(module.QDesktopServices, "openUrl", opened.append)
    shapes = ng.builtin_prior("nuclei").sample(8)
    monkeypatch.setattr(ng.Comparison, "samples", lambda *_: shapes)
    click(widget, widget.table_button)
    click(widget, widget.page_button)
    with (tmp_path / "comparison.csv").open(encoding="utf-8") as file:
        assert list(csv.DictReader(file))[-1]["law"] == "size"
    assert "Samples of each" in (tmp_path / "comparison.html").read_text(encoding="utf-8")
    assert [url.fileName() for url in opened] == ["comparison.html"]
