import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.contours import is_simple, signed_area
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.errors import LearningWarning
from napari_gestalt.evidence.network import Network
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.state import to_states
from napari_gestalt.surfaces.channels import MOST_CHANNELS
from napari_gestalt.workflows.examples import gather

IMAGE, TRUTH = ng.load_sample("nuclei")
STORED = Path(__file__).parents[1] / "models"


def overlaps(labels, truth):
    return best_overlap(regions_of(truth)[0], regions_of(labels)[0])


def test_a_saved_model_gives_the_same_results(learned_model, tmp_path):
    learned_model.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 2e6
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


def test_samples_have_no_slit_that_the_examples_lack(learned_model):
    turns = feature_values(to_states(learned_model.prior.sample(360)))["curvature"]
    assert turns.min() > -2


def test_learning_notices_that_few_objects_are_labelled():
    image, truth = IMAGE[:256, :256], TRUTH[:256, :256]
    few = np.where(np.isin(truth, np.unique(truth[30:-30, 30:-30])[1::4]), truth, 0)
    with pytest.warns(LearningWarning, match="partial"):
        model = ng.learn(few, 255 - image, start="nuclei", effort=0.1)
    assert model.prior is ng.load("nuclei").prior and model.notes
    assert np.mean(overlaps(ng.segment(255 - IMAGE[256:], model).labels, TRUTH[256:]) > 0.5) > 0.75


def two_kinds(seed):
    """Discs that look alike in the last channel; only those that the second one marks count."""
    random, (y, x) = np.random.default_rng(seed), np.indices((240, 240))
    centres = [(30 + 45 * i, 30 + 45 * j) for i in range(5) for j in range(5)]
    discs = sum(i * (np.hypot(y - a, x - b) < 13) for i, (a, b) in enumerate(centres, 1))
    wanted = discs * random.permutation(np.arange(26) % 2)[discs]
    channels = np.dstack([discs * 0, wanted > 0, discs > 0]) + random.normal(0, 0.1, (240, 240, 3))
    return ng.as_image(channels, axes="YXC"), wanted


def test_a_model_learns_from_the_chosen_channels_and_finds_them_again(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_gestalt.training.trainer.STEPS", 800)
    (image, labels), (other, truth) = two_kinds(0), two_kinds(1)
    model = ng.learn(labels, image, channel=[2, 1], start="nuclei", partial=False, effort=0.1)
    assert model.segmenter.channels == ("2", "1")
    result = ng.segment(other, model)
    assert result.labels.max() == len(np.unique(truth)) - 1
    assert overlaps(result.labels, truth).min() > 0.8
    model.save(tmp_path / "trained.json")
    assert np.array_equal(ng.segment(other, ng.load(tmp_path / "trained.json")).field, result.field)
    with pytest.raises(ng.InputError, match="reads 2 channels"):
        ng.segment(other, model, channel=2)


def test_outlines_alone_teach_splitting_and_reading_images():
    start = ng.load(STORED / "version-2.json")
    model = ng.learn(ng.extract_contours(TRUTH), start=start, effort=0.1)
    assert model.prior is start.prior and model.diameter == start.diameter
    assert isinstance(model.splitter.evidence, Network)
    before = overlaps(ng.to_labels(ng.extract_contours(TRUTH > 0), TRUTH.shape), TRUTH)
    assert np.sum(overlaps(ng.split(TRUTH > 0, model).labels, TRUTH) > 0.5) > np.sum(before > 0.5)
    assert np.mean(overlaps(ng.segment(IMAGE, model).labels, TRUTH) > 0.5) > 0.8


def test_a_stack_is_objects_with_one_image_and_frames_with_a_stack():
    stack = np.zeros((5, 20, 30), np.uint8)
    for index, plane in enumerate(stack):
        plane[5:12, 3 * index + 2 : 3 * index + 7] = 1
    [together] = gather(stack, stack.sum(axis=0), None, None, silent)[1]
    assert best_overlap(together.objects, regions_of(stack)[0]).tolist() == [1] * 5
    frames = gather(stack, stack, None, None, silent)[1]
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


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["network"].pop("head"),
        lambda data: data["network"]["stem"].update(float16="AAAA"),
        lambda data: data["network"]["stem"].update(shape=[-1, 16]),
        lambda data: data["network"]["head bias"].update(float16="/3//f/9/" * 5 + "/38="),
        lambda data: data.update(channels=["a", "b"]),
    ],
)
def test_a_damaged_network_is_refused_by_name(damage, tmp_path):
    data = json.loads((STORED / "version-3.json").read_text())
    damage(data["segmenter"])
    (tmp_path / "broken.json").write_text(json.dumps(data))
    with pytest.raises(ng.InputError, match=r"broken\.json"):
        ng.load(tmp_path / "broken.json")


def test_a_model_of_the_most_channels_is_under_two_megabytes(learned_model, tmp_path):
    own = learned_model.segmenter
    names = tuple(map(str, range(MOST_CHANNELS)))
    wide = replace(own, evidence=own.evidence.rewired(np.ones((1, len(names)))), channels=names)
    replace(learned_model, segmenter=wide).save(tmp_path / "wide.json")
    assert (tmp_path / "wide.json").stat().st_size < 2e6


def errors(labels):
    found, true = overlaps(TRUTH, labels), overlaps(labels, TRUTH)
    return np.sum(found <= 0.5) + np.sum(true <= 0.5)


@pytest.mark.parametrize("path", sorted(STORED.glob("version-*.json")), ids=lambda path: path.stem)
def test_a_model_of_each_format_version_makes_at_most_a_tenth_more_errors(path, tmp_path):
    ng.load(path).save(tmp_path / "again.json")
    model, expected = ng.load(tmp_path / "again.json"), np.load(path.with_suffix(".npz"))
    for name, result in (
        ("segment", ng.segment(IMAGE, model)),
        ("split", ng.split(TRUTH > 0, model)),
    ):
        assert errors(result.labels) <= np.ceil(1.1 * errors(expected[name]))
    rings = [outline.points for outline in ng.extract_contours(TRUTH)]
    energies = model.prior.energies(rings)
    local = sum(energies[name] for name in model.prior.features)
    assert np.median(np.abs(local - expected["energies"])) < 1e-3
