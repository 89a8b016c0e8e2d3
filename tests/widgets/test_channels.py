"""Channels from layers to the library, and what the widgets say about how they were read."""

from dataclasses import replace

import numpy as np
import pytest
from napari.layers._source import layer_source

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.base import segmentation
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.learn import LearnWidget
from napari_gestalt.widgets.readers import image_reader
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.split import SplitWidget

from .user import wait

NAMES = ("GFP", "DAPI", "Cy5")


@pytest.fixture
def planes(discs):
    return np.stack([discs[0] * 0 + 1, discs[0], discs[0][::-1] / 2]).astype(np.uint8)


@pytest.fixture
def open_file(viewer, tmp_path):
    def add(planes):
        path = tmp_path / "a.ome.tif"
        ng.write_image(path, replace(ng.as_image(planes, axes="CYX"), channels=NAMES))
        ((data, options, _),) = image_reader(str(path))(str(path))
        return viewer.add_image(data, **options)

    return add


@pytest.fixture
def two_channels():
    """A model that learned from DAPI and GFP, and looks at DAPI."""
    model = ng.load("nuclei")
    network = model.segmenter.evidence.rewired(np.array([[1.0, 0.0]]))
    segmenter = replace(model.segmenter, evidence=network, channels=("DAPI", "GFP"))
    return replace(model, segmenter=segmenter)


def test_a_model_of_two_channels_runs_on_a_files_layers(
    viewer, open_widget, click, discs, planes, open_file, two_channels
):
    gfp, *_ = open_file(planes)
    open_file(planes * 0)
    gfp.name, objects = "renamed", viewer.add_labels(discs[1])
    widget = open_widget(SegmentWidget, image=gfp)
    assert not widget.channels.native.isVisibleTo(widget.native)
    shelf["two"] = two_channels
    assert widget.channels.native.isVisibleTo(widget.native)
    click(widget)
    expected = ng.segment(ng.as_image(planes[[1, 0]], axes="CYX"), two_channels).labels
    np.testing.assert_array_equal(viewer.layers["renamed objects"].data, expected)
    assert expected.any() and "channels DAPI, GFP" in widget.review.reading.value
    for kind in (AuditWidget, SplitWidget):
        assert "12 objects" in click(open_widget(kind, objects=objects, image=gfp))
    for box in widget.channels.boxes[1:]:
        box.setChecked(False)
    assert "reads 2 channels" in click(widget, fails=True)
    widget.channels.boxes[0].setChecked(False)
    assert "Tick at least one" in click(widget, fails=True)


@pytest.mark.parametrize("tiles", [False, True])
def test_a_model_of_one_channel_reads_the_chosen_layer_and_warns(
    open_widget, click, planes, open_file, monkeypatch, tiles
):
    if tiles:
        monkeypatch.setattr(segmentation, "WHOLE_PIXELS", 100)
    gfp, dapi, _ = open_file(planes)
    widget = open_widget(SegmentWidget, image=gfp)
    assert click(widget) == "Found 0 objects."
    warning = widget.review.warning
    assert warning.native.isVisibleTo(widget.native) and "Teach tab" in warning.value
    widget.image.value = dapi
    assert click(widget) != "Found 0 objects." and "sees none" not in warning.value
    assert "'a DAPI'" in widget.review.reading.value and "px" in widget.review.reading.value


@pytest.mark.parametrize("form", ["file", "rgb", "slider"])
def test_learning_gets_all_channels_and_which_are_ticked(
    viewer, open_widget, click, discs, planes, open_file, taught, form
):
    if form == "file":
        names, _ = NAMES, open_file(planes)
    elif form == "rgb":
        names, _ = ("0", "1", "2"), viewer.add_image(np.dstack(planes))
    else:
        names, _ = ("0", "1", "2"), viewer.add_image(planes, axis_labels=("c", "y", "x"))
    viewer.add_labels(discs[1])
    widget = open_widget(LearnWidget)
    click(widget)
    wait(lambda: widget.learner.job is None)
    widget.channels.boxes[1].setChecked(False)
    click(widget)
    (image,) = (entry.image for entry in training.examples.entries)
    assert [call["channel"] for call in taught] == [None, [0, 2]]
    assert (image.channels, image.colour) == (names, form == "rgb")
    np.testing.assert_array_equal(image.pixels, np.dstack(planes))


def test_a_series_keeps_its_frames_and_calibration(viewer, open_widget, planes, two_channels):
    series = np.stack([planes, planes // 2])
    place = {"scale": (1, 1, 0.5, 0.5), "units": ("pixel", "pixel", "um", "um")}
    viewer.add_image(series, axis_labels=tuple("tcyx"), **place)
    shelf["two"] = two_channels
    widget = open_widget(SegmentWidget)
    pixels = widget.channels.pixels()
    image = pixels.image(pixels.grid.limited(viewer, widget.area.value), silent)
    assert (image.axes, image.spacing) == ("TYXC", (0.5, 0.5))
    np.testing.assert_array_equal(image.pixels, np.moveaxis(series, 1, -1))


def test_another_readers_layers_of_one_file_are_its_channels(viewer, open_widget, planes):
    for path, names in (("a.ims", NAMES), ("b.ims", ("other",))):
        with layer_source(path=path, reader_plugin="theirs"):
            for plane, name in zip(planes, names, strict=False):
                viewer.add_image(plane, name=name)
    widget = open_widget(LearnWidget, image=viewer.layers["DAPI"])
    assert widget.channels.button.text == "GFP, DAPI, Cy5" and len(widget.channels.boxes) == 4


def test_an_axis_becomes_channels_when_its_slider_is_named(viewer, open_widget, planes):
    viewer.add_image(planes)
    widget = open_widget(LearnWidget)
    assert len(widget.channels.ticked) == 1
    viewer.dims.set_axis_label(0, "c")
    viewer.add_labels(planes * 0)
    assert widget.channels.button.text == "0, 1, 2"


def test_unrelated_layers_are_channels_only_once_ticked(viewer, open_widget, click, discs, planes):
    first, _ = viewer.add_image(planes[1], name="a"), viewer.add_image(planes[2], name="b")
    labels = viewer.add_labels(discs[1])
    widget = open_widget(LearnWidget, image=first)
    click(widget, widget.layers.add_button)
    np.testing.assert_array_equal(training.examples.entries[0].image.pixels, planes[1])
    widget.channels.boxes[1].setChecked(True)
    viewer.add_image(planes[0], name="c")
    widget.objects.value = labels
    click(widget, widget.layers.add_button)
    assert training.examples.entries[1].image.channels == ("a", "b")


def test_audit_and_the_preview_warn_of_an_unfamiliar_image(
    viewer, open_widget, click, discs, taught
):
    viewer.add_image(discs[0] * 0)
    viewer.add_labels(discs[1])
    auditor, learner = open_widget(AuditWidget), open_widget(LearnWidget)
    assert click(auditor) == "Checked 12 objects."
    assert "Unfamiliar image" in auditor.review.warning.value
    click(learner)
    wait(lambda: "sees none" in learner.preview.warning.value)
