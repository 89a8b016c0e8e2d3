import json
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.contours import is_simple, signed_area
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.prior import builtin_prior
from napari_gestalt.workflows.examples import gather

IMAGE, TRUTH = ng.load_sample("nuclei")
STORED = Path(__file__).parents[1] / "models"


def overlaps(labels, truth):
    return best_overlap(regions_of(truth)[0], regions_of(labels)[0])


def test_a_saved_model_gives_the_same_results(learned_model, tmp_path):
    learned_model.save(tmp_path / "model.json")
    again = ng.load(tmp_path / "model.json")
    result = ng.segment(IMAGE, again)
    assert np.mean(overlaps(result.labels, TRUTH) > 0.5) > 0.9
    assert np.array_equal(result.field, ng.segment(IMAGE, learned_model).field)
    assert np.array_equal(again.sample(2)[1].points, learned_model.sample(2)[1].points)


def test_samples_are_simple_apart_and_sized_like_the_examples(learned_model):
    samples = learned_model.sample(60, seed=1)
    areas = [signed_area(sample.points) for sample in samples]
    assert all(is_simple(sample.points) for sample in samples)
    whole = [signed_area(one.points) for one in ng.extract_contours(TRUTH) if not one.cut]
    assert np.median(areas) == pytest.approx(np.median(whole), rel=0.3)
    side = int(max(sample.points.max() for sample in samples)) + 2
    assert ng.to_masks(samples, (side, side)).sum(axis=0).max() == 1


def test_a_few_labels_teach_dark_objects_without_shrinking_them():
    image, truth = ng.load_sample("rods")
    few = np.where(truth % 10 == 0, truth, 0)
    model = ng.learn(few, 255 - image, partial=True, prior=builtin_prior("rods"))
    assert np.median(overlaps(ng.segment(255 - image, model).labels, truth)) > 0.75


def test_outlines_alone_teach_splitting_but_not_reading_images():
    model = ng.learn(ng.extract_contours(TRUTH), prior=builtin_prior("nuclei"), effort=0.3)
    before = overlaps(ng.to_labels(ng.extract_contours(TRUTH > 0), TRUTH.shape), TRUTH)
    assert np.sum(overlaps(ng.split(TRUTH > 0, model).labels, TRUTH) > 0.5) > np.sum(before > 0.5)
    with pytest.raises(ng.InputError, match="labels alone"):
        ng.segment(IMAGE, model)


def test_a_stack_is_objects_with_one_image_and_frames_with_a_stack():
    stack = np.zeros((5, 20, 30), np.uint8)
    for index, plane in enumerate(stack):
        plane[5:12, 3 * index + 2 : 3 * index + 7] = 1
    [together] = gather(stack, stack.sum(axis=0), None, silent)[1]
    assert best_overlap(together.objects, regions_of(stack)[0]).tolist() == [1] * 5
    frames = gather(stack, stack, None, silent)[1]
    assert [frame.objects.shape[0] for frame in frames] == [1] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "no labels"),
        ((TRUTH * 0,), "no outline"),
        ((IMAGE,), "looks like an image"),
        ((TRUTH, IMAGE[1:]), "but their image"),
        (([TRUTH] * 2, [IMAGE, IMAGE[1:]]), "Example 2"),
        (([TRUTH] * 3, [IMAGE] * 2), "3 label images but 2"),
        ((TRUTH, IMAGE, np.ones((4, 4))), "valid mask"),
        ((TRUTH, IMAGE * 0), "blank"),
        (("labels.tif",), "read_labels"),
    ],
)
def test_wrong_examples_are_named(arguments, message):
    with pytest.raises(ng.InputError, match=message):
        ng.learn(*arguments)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.pop("sizes"),
        lambda data: data.update(sizes=[-1, 2]),
        lambda data: data["splitter"]["readers"].pop(),
        lambda data: data["splitter"]["sizer"][0]["weights"].pop(),
        lambda data: data["splitter"]["energy"][0]["bias"].__setitem__(0, 1e300),
        lambda data: data["splitter"]["terms"].__setitem__(0, "luck"),
        lambda data: data["splitter"].update(working=0),
        lambda data: data["splitter"].update(largest=-1),
        lambda data: data["splitter"].update(strand={"half_width": 0, "shortest": 1, "longest": 2}),
    ],
)
def test_a_damaged_model_is_refused_by_name(damage, tmp_path):
    data = json.loads((STORED / "version-1.json").read_text())
    damage(data)
    (tmp_path / "broken.json").write_text(json.dumps(data))
    with pytest.raises(ng.InputError, match=r"broken\.json"):
        ng.load(tmp_path / "broken.json")


@pytest.mark.parametrize("path", sorted(STORED.glob("version-*.json")), ids=lambda path: path.stem)
def test_a_model_of_each_format_version_gives_its_results(path):
    model, expected = ng.load(path), np.load(path.with_suffix(".npz"))
    for name, result in (
        ("segment", ng.segment(IMAGE, model)),
        ("split", ng.split(TRUTH > 0, model)),
    ):
        assert abs(int(result.labels.max()) - int(expected[name].max())) <= 1
        assert np.mean(overlaps(result.labels, expected[name]) > 0.95) > 0.97
    rings = [outline.points for outline in ng.extract_contours(TRUTH)]
    assert np.median(np.abs(model.prior.total_energies(rings) - expected["energies"])) < 1e-3
