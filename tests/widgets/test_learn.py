"""Teaching, the shelf of models, and the widgets that only need a model."""

import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtWidgets import QMessageBox

from napari_gestalt.teaching import TrainingSet, parts, unsaved_sets
from napari_gestalt.widgets import learn as learning
from napari_gestalt.widgets.base import shelf as shelving
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.complete import CompleteWidget
from napari_gestalt.widgets.learn import LearnWidget
from napari_gestalt.widgets.sample import SampleWidget
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.synthesize import SynthesizeWidget
from napari_gestalt.widgets.teach import example_list, learner, preview
from napari_gestalt.widgets.teach.from_layers import Coverage
from napari_gestalt.workflows.model import load
from napari_gestalt.workflows.synthesize import synthesize

from .user import is_at_rest, wait


@pytest.fixture(autouse=True)
def no_stillness(monkeypatch):
    monkeypatch.setattr(preview, "STILL", 0)


@pytest.fixture
def added(open_widget, click):
    """Add the labels that the widget finds to the examples, and return the entries."""

    def add(**values):
        widget = open_widget(LearnWidget, **values)
        click(widget, widget.layers.add_button)
        return training.examples.entries

    return add


def point_at(widget, layer, index):
    widget.clicks.click(tuple(layer.data_to_world(index)))
    wait(lambda: is_at_rest(widget))


def rows(widget):
    tree = widget.examples.tree
    items = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return {item.text(0): int(item.text(1)) for item in items}


def test_examples_add_up_over_images_and_outlast_every_preview(
    viewer, open_widget, click, discs, taught, tilted
):
    first = viewer.add_image(discs[0], name="a", **tilted)
    widget = open_widget(LearnWidget)
    assert "Click or paint" in widget.reason.value
    point_at(widget, first, (20, 20))
    layer = viewer.layers["a preview"]
    layer.paint((40, 40), layer.selected_label)
    click(widget)
    wait(lambda: widget.preview.shown)
    assert len(np.unique(layer.data)) == 14 and shelf["taught"] is widget.model
    assert np.unique(viewer.layers["a examples"].data).tolist() == [0, 1, 2]

    shown = widget.preview.shown
    point_at(widget, first, (60, 60))
    wait(lambda: widget.preview.shown is not shown)
    assert not layer.data[60, 60] and layer.data[40, 40] and len(taught) == 1
    click(widget, widget.clicks.undo_button)
    assert layer.data[60, 60]

    widget.image.value = second = viewer.add_image(discs[0][::-1], name="b")
    wait(lambda: "b preview" in viewer.layers and viewer.layers["b preview"].data.any())
    point_at(widget, second, (19, 20))
    point_at(widget, second, (19, 20))
    assert rows(widget) == {"a": 2, "b": 1}
    widget.image.value = first
    wait(lambda: widget.preview.board and widget.preview.board.layer is layer)
    widget.examples.tree.topLevelItem(0).setSelected(True)
    click(widget, widget.examples.remove_button)
    wait(lambda: not layer.data[40, 40] and layer.data[20, 20])
    assert rows(widget) == {"b": 1} and not viewer.layers["a examples"].data.any()


def test_corrections_in_segment_are_examples_for_the_model_that_made_them(
    viewer, open_widget, click, discs, taught
):
    viewer.add_image(discs[0], name="a")
    segmenter, widget = open_widget(SegmentWidget), open_widget(LearnWidget)
    segmenter.model.menu.value = "built-in: objects"
    click(segmenter)
    for _ in range(2):
        segmenter.review.clicks.click((20, 20))
    wait(lambda: is_at_rest(segmenter))
    assert rows(widget) == {"a": 1}
    click(widget)
    wait(lambda: widget.learner.job is None)
    widget.start_from.menu.value = "built-in: rods"
    click(widget)
    assert [call["start"] for call in taught] == ["objects", "rods"]


def test_stop_keeps_the_best_so_far_and_later_clicks_do_not_resume(
    viewer, open_widget, click, discs, taught, monkeypatch
):
    class Endless(learner.Teacher):
        def run(self):
            yield from super().run()
            stopped.wait(60)

    stopped = threading.Event()
    monkeypatch.setattr(learner, "Teacher", Endless)
    image = viewer.add_image(discs[0])
    widget = open_widget(LearnWidget)
    point_at(widget, image, (20, 20))
    click(widget)
    training.teacher.stop = stopped.set
    wait(lambda: widget.model)
    assert widget.run_button.text == "Stop" and widget.clicks.switch.enabled
    click(widget)
    wait(lambda: widget.run_button.text == "Learn")
    model = widget.model
    point_at(widget, image, (20, 20))
    assert stopped.is_set() and shelf["taught"] is model and widget.learner.job is None


def test_the_preview_follows_the_slider_and_the_view(viewer, open_widget, discs, monkeypatch):
    monkeypatch.setitem(parts.WHOLE, False, 100)
    series = np.stack([np.tile(discs[0], (3, 2)) + frame for frame in range(3)])
    image = viewer.add_image(series, name="a", axis_labels=tuple("tyx"))
    widget = open_widget(LearnWidget)
    for frame, point in [(0, (20, 20)), (2, (20, 20)), (2, (300, 300)), (0, (60, 60))]:
        viewer.dims.set_current_step(0, frame)
        viewer.scene.camera.center = point
        point_at(widget, image, (frame, *point))
        assert viewer.layers["a preview"].get_value((frame, *point), world=True)
    assert sorted(rows(widget).values()) == [1, 1, 2]
    assert max(max(entry.image.shape) for entry in training.examples.entries) <= 160


def test_a_training_folder_is_saved_and_opened_the_next_day(
    viewer, open_widget, click, discs, added, tmp_path, monkeypatch
):
    monkeypatch.setattr(example_list, "show_file_dialog", lambda *_: str(tmp_path / "cells"))
    viewer.add_image(discs[0], name="a")
    viewer.add_labels(discs[1] * (discs[1] < 4))
    added()
    training.examples.keep_model(load("rods"))
    widget = open_widget(LearnWidget)
    click(widget, widget.examples.save_button)
    click(widget, widget.examples.new_button)
    assert not rows(widget) and widget.model is None and not unsaved_sets()
    assert click(widget, widget.examples.open_button).endswith("3 objects in 1 image, and a model.")
    assert shelf["cells"].to_dict() == load("rods").to_dict()

    (tmp_path / "cells" / "labels" / "a.tif").write_bytes(b"damaged")
    assert "a.tif" in click(widget, widget.examples.open_button, fails=True)
    assert rows(widget) == {"a": 3}


KILLED = """
import time
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_gestalt import load, load_sample
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.learn import LearnWidget

app, viewer = QApplication([]), ViewerModel()
viewer.add_image(load_sample("nuclei")[0][:120, :160], name="lost")
widget = LearnWidget(viewer)
widget.clicks.click((25, 70))
while widget.clicks.errands:
    app.processEvents()
    time.sleep(0.01)
training.examples.keep_model(load("rods"))
print(widget.status.value, flush=True)
app.exec()
"""


def test_the_work_of_a_killed_viewer_is_recovered(open_widget, click):
    command = [sys.executable, "-c", KILLED]
    with subprocess.Popen(command, env=os.environ, stdout=subprocess.PIPE, text=True) as other:
        try:
            assert "Outlined" in other.stdout.readline()
            assert not open_widget(LearnWidget).examples.left.value
        finally:
            other.kill()
    widget = open_widget(LearnWidget)
    assert "lost" in widget.examples.left.value
    click(widget, widget.examples.recover_button)
    assert rows(widget) == {"lost": 1} and widget.model.to_dict() == load("rods").to_dict()


def test_unsaved_work_is_discarded_only_after_a_yes(open_widget, click, discs, monkeypatch):
    (left := TrainingSet()).put(*discs)
    left.close()
    widget, buttons = open_widget(LearnWidget), QMessageBox.StandardButton
    for answer, remaining in ((buttons.No, 1), (buttons.Yes, 0)):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        click(widget, widget.examples.discard_button)
        assert len(unsaved_sets()) == remaining


def test_drawn_examples_that_overlap_stay_whole(viewer, discs, added):
    viewer.add_image(discs[0])
    viewer.add_shapes([[[9.5, 6.5], [29.5, 32.5]], [[9.5, 19.5], [29.5, 39.5]]])
    assert np.bincount(added()[0].labels.ravel())[1:].tolist() == [520, 400]


def test_unlabelled_objects_are_not_background_by_default(viewer, open_widget, click, discs, added):
    viewer.add_image(discs[0])
    labels = viewer.add_labels(discs[1])
    np.testing.assert_array_equal(added()[0].valid, discs[1] > 0)
    widget = open_widget(LearnWidget, objects=labels)
    widget.layers.coverage.value = Coverage.REGION
    assert "Draw the region" in widget.reason.value and not widget.run_button.enabled
    click(widget, widget.layers.region_button)
    viewer.layers["region"].add_rectangles([[-0.5, -0.5], [39.5, 79.5]])
    click(widget, widget.layers.add_button)
    known = discs[1] > 0
    known[:40, :80] = True
    np.testing.assert_array_equal(training.examples.entries[0].valid, known)


def test_labels_without_the_images_pixel_size_match_pixel_for_pixel(viewer, discs, added, tilted):
    viewer.add_image(discs[0], **tilted)
    viewer.add_labels(discs[1])
    np.testing.assert_array_equal(added()[0].labels, discs[1])


def test_labels_on_another_grid_are_read_where_they_lie(viewer, discs, added):
    viewer.add_image(discs[0])
    viewer.add_labels(discs[1][40:80:2, 40::2], scale=(2, 2), translate=(40.5, 40.5))
    (entry,) = added()
    np.testing.assert_array_equal(entry.image.pixels, discs[0][40:80, 40:])
    assert ((entry.labels > 0) == (discs[1][40:80, 40:] > 0)).mean() > 0.95


def test_only_the_frames_with_drawn_shapes_teach(viewer, discs, added):
    viewer.add_image(np.stack([discs[0] + frame for frame in range(4)]))
    box = [[2, 10, 7], [2, 10, 33], [2, 30, 33], [2, 30, 7]]
    viewer.add_shapes([box], shape_type="ellipse")
    (entry,) = added()
    np.testing.assert_allclose(np.argwhere(entry.labels).mean(axis=0)[-2:], (20, 20), atol=0.1)
    np.testing.assert_array_equal(entry.image.pixels, discs[0] + 2)


def test_an_old_model_of_shapes_alone_is_not_offered_an_image(viewer, open_widget, discs):
    viewer.add_image(discs[0])
    widget = open_widget(SegmentWidget)
    shelf["shapes"] = replace(load("nuclei"), segmenter=None)
    assert "earlier version" in widget.reason.value and not widget.run_button.enabled
    shelf["shapes"] = load("nuclei")
    assert widget.run_button.enabled


def test_a_model_is_saved_opened_and_shared(
    viewer, open_widget, click, discs, tmp_path, monkeypatch
):
    path = tmp_path / "mes cellules é.json"
    monkeypatch.setattr(shelving, "show_file_dialog", lambda *_: str(path))
    monkeypatch.setattr(learning, "learn", lambda *_, **__: load("nuclei"))
    viewer.add_labels(discs[1])
    teacher, sampler = open_widget(LearnWidget), open_widget(SampleWidget)
    click(teacher)
    click(teacher, teacher.save_button)
    click(sampler, sampler.model.opener)
    assert sampler.model.menu.value == path.name
    assert sampler.model.chosen.to_dict() == teacher.model.to_dict()

    path.write_text(path.read_text()[:100])
    assert path.name in click(sampler, sampler.model.opener, fails=True)
    shelf["from the console"] = load("nuclei")
    assert sampler.model.menu.value == "from the console"
    shelf.clear()
    assert sampler.model.menu.value.startswith("built-in")


def test_learning_afresh_takes_the_advanced_settings_and_shows_its_notes(
    viewer, open_widget, click, discs, monkeypatch
):
    calls = []

    def learn(examples, **options):
        calls.append((examples, options["start"], options["nodes"]))
        return replace(load("nuclei"), notes=("Some are tiny.",))

    monkeypatch.setattr(learning, "learn", learn)
    viewer.add_image(discs[0])
    viewer.add_labels(discs[1])
    widget = open_widget(LearnWidget, nodes=24)
    widget.start_from.menu.value = "built-in: rods"
    click(widget, widget.afresh_button)
    assert (
        calls == [(training.examples, load("rods"), 24)] and training.examples.model is widget.model
    )
    assert widget.notes.value == "Some are tiny." and not widget.histograms.native.grab().isNull()


@pytest.mark.parametrize(("number", "overlaps"), [(1, False), (3, False), (3, True)])
def test_synthetic_layers_are_the_functions_and_can_be_learned_from(
    viewer, open_widget, click, added, number, overlaps
):
    options = {"side": 96, "diameter": 14, "overlaps": overlaps, "style": "stain", "seed": 2}
    click(open_widget(SynthesizeWidget, number=number, **options))
    entries = added()
    images, labels = synthesize("nuclei", number, **options)
    np.testing.assert_array_equal([entry.image.pixels for entry in entries], images)
    for entry, truth in zip(entries, labels, strict=True):
        covers = ((one > 0).reshape(-1, 96, 96).sum(axis=0) for one in (entry.labels, truth))
        np.testing.assert_array_equal(*covers)


def test_samples_lie_beside_the_image_in_its_units(viewer, open_widget, click, discs):
    image = viewer.add_image(discs[0], scale=(0.5, 0.5), units=("um", "um"))
    widget = open_widget(SampleWidget, number=9)
    click(widget)
    shapes = viewer.layers["sampled outlines"]
    first = np.concatenate(shapes.data)
    assert shapes.nshapes == len(widget.gallery.rings) == 9 and shapes.units == image.units
    assert shapes.extent.world[0, 1] > image.extent.world[1, 1]
    click(widget)
    np.testing.assert_array_equal(np.concatenate(shapes.data), first)
    widget.seed.value = 1
    click(widget)
    assert not np.array_equal(np.concatenate(shapes.data), first)


def test_a_drawn_arc_is_completed(viewer, open_widget, click, discs, tilted):
    image = viewer.add_image(discs[0], **tilted)
    widget = open_widget(CompleteWidget, samples=5)
    assert not widget.run_button.enabled
    click(widget, widget.draw_button)
    angles = np.linspace(0, 1.5 * np.pi, 40)
    widget.paths.value.add_paths(60 + 12 * np.column_stack([np.sin(angles), np.cos(angles)]))
    click(widget)
    completed = viewer.layers["open outlines completed"]
    np.testing.assert_allclose(np.linalg.norm(completed.data[0] - 60, axis=1), 12, atol=2.5)
    np.testing.assert_allclose(completed.data_to_world((60, 60)), image.data_to_world((60, 60)))
    assert viewer.layers["open outlines alternatives"].nshapes == 5
    widget.paths.value.add_paths(
        60 + 12 * np.exp(1j * np.linspace(2, 2.7, 9)).view(float).reshape(-1, 2)
    )
    widget.inside.value = viewer.add_points([[60, 60]], **tilted)
    click(widget)
    assert viewer.layers["open outlines completed"].nshapes == 1
