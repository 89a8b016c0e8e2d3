"""Learning, the shelf of models, and the widgets that only need a model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from napari_gestalt.contours import signed_area
from napari_gestalt.widgets import learn as learning
from napari_gestalt.widgets.base import shelf as shelving
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.complete import CompleteWidget
from napari_gestalt.widgets.learn import Coverage, LearnWidget
from napari_gestalt.widgets.sample import SampleWidget
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.synthesize import SynthesizeWidget
from napari_gestalt.workflows.model import load
from napari_gestalt.workflows.synthesize import synthesize


def test_label_a_few_learn_preview_correct_and_keep(
    viewer, open_widget, click, discs, tilted, monkeypatch
):
    monkeypatch.setattr(learning, "learn", partial(learning.learn, effort=0.1))
    image, truth = discs
    viewer.add_image(image, name="x", **tilted)
    few = np.where(truth <= 5, truth, 0)
    own = viewer.add_labels(few.copy(), **tilted)
    segmenter = open_widget(SegmentWidget)
    widget = open_widget(LearnWidget, pursuit=False)
    assert "The preview has" in click(widget)
    assert np.mean((viewer.layers["x preview"].data > 0) == (truth > 0)) > 0.9
    assert segmenter.model.chosen is widget.model is shelf["learned from x"]
    assert set(widget.histograms.histograms) == {"curvature", "curvature_gradient"}
    assert len(widget.gallery.rings) and not widget.histograms.native.grab().isNull()

    viewer.layers["x preview"].fill((100, 140), 0)
    added = int(click(widget, widget.preview.keep_button).split()[1])
    examples = widget.objects.value.data
    np.testing.assert_array_equal(own.data, few)
    np.testing.assert_array_equal(examples[few > 0], few[few > 0])
    assert len(np.unique(examples)) == 6 + added > 9 and not examples[100, 140]


def test_drawn_examples_that_overlap_stay_whole_beside_the_preview(
    thresholded, viewer, open_widget, click, discs, taught
):
    viewer.add_image(discs[0])
    viewer.add_shapes([[[10, 7], [30, 33]], [[10, 20], [30, 40]]])
    widget = open_widget(LearnWidget)
    click(widget)
    assert "Added 11 objects" in click(widget, widget.preview.keep_button)
    click(widget)
    (outlines,) = taught["labels"]
    assert [signed_area(outline.points) for outline in outlines[:2]] == [520, 400]
    assert len({outline.label for outline in outlines}) == 13


def test_unlabelled_objects_are_not_background_by_default(
    viewer, open_widget, click, discs, taught
):
    viewer.add_image(discs[0])
    viewer.add_labels(discs[1])
    widget = open_widget(LearnWidget, then_preview=False)
    click(widget)
    assert taught["partial"] and taught["valid"] is None
    widget.coverage.value = Coverage.REGION
    assert "Draw the region" in widget.reason.value and not widget.run_button.enabled
    click(widget, widget.region_button)
    viewer.layers["region"].add_rectangles([[-0.5, -0.5], [39.5, 79.5]])
    click(widget)
    assert not taught["partial"] and taught["valid"][0].sum() == taught["valid"][0][:40, :80].size


def test_labels_without_the_images_pixel_size_match_pixel_for_pixel(
    viewer, open_widget, click, discs, taught, tilted
):
    viewer.add_image(discs[0], **tilted)
    viewer.add_labels(discs[1])
    click(open_widget(LearnWidget, then_preview=False))
    np.testing.assert_array_equal(taught["labels"][0], discs[1])


def test_labels_on_another_grid_are_read_where_they_lie(viewer, open_widget, click, discs, taught):
    viewer.add_image(discs[0])
    viewer.add_labels(discs[1][40:80:2, 40::2], scale=(2, 2), translate=(40.5, 40.5))
    click(open_widget(LearnWidget, then_preview=False))
    np.testing.assert_allclose(taught["images"][0].pixels, discs[0][40:80, 40:], rtol=1e-6)
    assert (taught["labels"][0] == discs[1][40:80, 40:]).mean() > 0.95


def test_only_the_frames_with_drawn_shapes_teach(viewer, open_widget, click, discs, taught):
    viewer.add_image(np.stack([discs[0] + frame for frame in range(4)]))
    box = [[2, 10, 7], [2, 10, 33], [2, 30, 33], [2, 30, 7]]
    viewer.add_shapes([box], shape_type="ellipse")
    click(open_widget(LearnWidget, then_preview=False))
    (outlines,), (image,) = taught["labels"], taught["images"]
    np.testing.assert_allclose(outlines[0].points.mean(axis=0), (20, 20))
    np.testing.assert_allclose(image.pixels, discs[0] + 2, rtol=1e-6)


def test_an_old_model_of_shapes_alone_is_not_offered_an_image(viewer, open_widget, discs):
    viewer.add_image(discs[0])
    widget = open_widget(SegmentWidget)
    shelf["shapes"] = replace(load("nuclei"), segmenter=None)
    assert "earlier version" in widget.reason.value and not widget.run_button.enabled
    shelf["shapes"] = load("nuclei")
    assert widget.run_button.enabled


def test_examples_are_painted_on_the_image(viewer, open_widget, click, discs, taught, tilted):
    viewer.add_image(np.dstack([discs[0].astype(np.uint8)] * 3), **tilted)
    widget = open_widget(LearnWidget, then_preview=False)
    assert "Paint" in widget.reason.value
    click(widget, widget.paint_button)
    assert "Label a few first" in click(widget, fails=True)
    layer = widget.objects.value
    layer.paint((20, 20), 1)
    click(widget)
    assert layer.mode == "paint" and layer.data.shape == discs[0].shape
    np.testing.assert_array_equal(taught["labels"][0], layer.data)


def test_a_model_is_saved_opened_and_shared(
    viewer, open_widget, click, discs, taught, tmp_path, monkeypatch
):
    path = tmp_path / "mes cellules é.json"
    monkeypatch.setattr(shelving, "show_file_dialog", lambda *_: str(path))
    viewer.add_labels(discs[1])
    learner, sampler = open_widget(LearnWidget, then_preview=False), open_widget(SampleWidget)
    click(learner)
    click(learner, learner.save_button)
    click(sampler, sampler.model.opener)
    assert sampler.model.menu.value == path.name
    assert sampler.model.chosen.to_dict() == learner.model.to_dict()

    path.write_text(path.read_text()[:100])
    assert path.name in click(sampler, sampler.model.opener, fails=True)
    shelf["from the console"] = load("nuclei")
    assert sampler.model.menu.value == "from the console"
    shelf.clear()
    assert sampler.model.menu.value.startswith("built-in")


def test_learning_starts_from_what_the_user_chose_and_shows_its_notes(
    viewer, open_widget, click, discs, monkeypatch
):
    starts = []

    def learn(*examples, start, partial, **options):
        starts.append(start)
        assert partial is False
        return replace(start or load("nuclei"), notes=("Some are tiny.",))

    monkeypatch.setattr(learning, "learn", learn)
    viewer.add_labels(discs[1])
    widget = open_widget(LearnWidget)
    click(widget)
    click(widget)
    widget.start_from.menu.value = "built-in: rods"
    assert "started from" in click(widget) and widget.notes.value == "Some are tiny."
    assert starts == [None, None, load("rods")]


@pytest.mark.parametrize(("number", "overlaps"), [(1, False), (3, False), (3, True)])
def test_synthetic_layers_are_the_functions_and_can_be_learned_from(
    viewer, open_widget, click, taught, number, overlaps
):
    options = {"side": 96, "diameter": 14, "overlaps": overlaps, "style": "stain", "seed": 2}
    click(open_widget(SynthesizeWidget, number=number, **options))
    click(open_widget(LearnWidget, then_preview=False))
    images, labels = synthesize("nuclei", number, **options)
    np.testing.assert_array_equal([image.pixels for image in taught["images"]], images)
    for given, truth in zip(taught["labels"], labels, strict=True):
        np.testing.assert_array_equal(
            np.reshape(given, (-1, 96, 96)).sum(0), truth.reshape(-1, 96, 96).sum(0)
        )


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
