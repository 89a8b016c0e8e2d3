"""Learning goes on from a model, follows its examples, and can be stopped at any time."""

import threading
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.cli import main
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.teaching import learner, teacher, warm_up
from napari_gestalt.training import fit_network, fringe
from napari_gestalt.training.example import Example
from napari_gestalt.training.held_out_score import score_of
from napari_gestalt.training.pseudo_labels import with_guesses
from napari_gestalt.workflows import learn

IMAGE, TRUTH = ng.load_sample("nuclei")
TOP, TOP_TRUTH = IMAGE[:256, :256], TRUTH[:256, :256].astype(np.uint32)
NUCLEI = ng.load("nuclei")


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    for name in ("FIRST", "SOON", "LATEST"):
        monkeypatch.setattr(teacher, name, 2)


def taught(image=TOP, where=None):
    examples = ng.TrainingSet()
    examples.confirm(image, TOP_TRUTH, where)
    return examples


def found(model, image, truth):
    labels = ng.segment(image, model).labels
    return np.mean(best_overlap(regions_of(truth)[0], regions_of(labels)[0]) > 0.5)


def test_a_few_clicked_objects_teach_the_channel_and_the_polarity():
    noise = np.random.default_rng(0).integers(0, 255, IMAGE.shape, np.uint8)
    both, examples = np.dstack([noise, 255 - IMAGE]), ng.TrainingSet()
    clicked = TOP_TRUTH * np.isin(TOP_TRUTH, np.unique(TOP_TRUTH[40:-40, 40:-40])[1:4])
    examples.correct(both[:256, :256], 0 * clicked, clicked)
    update = next(ng.Teacher(examples, "nuclei").run())
    assert found(update.model, both[256:], TRUTH[256:]) > 0.85
    examples.close()
    assert found(ng.unsaved_sets()[0].recover().model, both[256:], TRUTH[256:]) > 0.85


def test_new_examples_keep_the_optimiser_and_only_they_are_read(monkeypatch):
    examples, gathered, fits = taught(), [], []
    monkeypatch.setattr(learner, "Fit", lambda *a: fits.append(fit_network.Fit(*a)) or fits[-1])
    gather = learner.TrainingData._gather
    monkeypatch.setattr(
        learner.TrainingData, "_gather", lambda self, e: gathered.append(e.name) or gather(self, e)
    )
    own = ng.Teacher(examples, "nuclei")
    next(own.run())
    examples.confirm(IMAGE[256:, :200], TRUTH[256:, :200], name="more")
    update = next(own.run())
    assert [fit.steps for fit in fits] == [4] and gathered == ["image", "more"]
    assert update.model.prior is NUCLEI.prior and update.score.right > 3 * update.score.missed
    assert f"finds {update.score.right} " in str(update)


def test_harmful_steps_leave_the_best_model_and_learning_ends(monkeypatch):
    monkeypatch.setattr(fit_network, "RATE", 30.0)
    monkeypatch.setattr(learner, "PATIENCE", 4)
    monkeypatch.setattr(learner, "FEWEST_EXAMPLES", 1000)
    own = ng.Teacher(taught(), "nuclei")
    updates = list(own.run())
    assert [update.improving for update in updates] == [True, True, False] and not own.has_work
    for name, values in NUCLEI.segmenter.evidence.weights.items():
        assert np.array_equal(own.model.segmenter.evidence.weights[name], values)


def test_the_prior_is_learned_again_only_when_the_outlines_have_doubled(monkeypatch):
    monkeypatch.setattr(learner, "PATIENCE", 2)
    monkeypatch.setattr(learner, "effort_for", lambda count: 0.003)
    priors = []
    monkeypatch.setattr(learner, "learn_prior", lambda *a, **k: priors.append(a) or NUCLEI.prior)
    examples = taught()
    own = ng.Teacher(examples, "nuclei")
    *_, last = own.run()
    assert last.model.segmenter.energy is not NUCLEI.segmenter.energy
    examples.confirm(IMAGE[256:, :200], TRUTH[256:, :200], np.s_[:60, :60])
    *_, later = own.run()
    assert len(priors) == 1 and later.model.segmenter.energy is last.model.segmenter.energy


def test_a_pause_holds_learning_and_stop_ends_it():
    own, updates = ng.Teacher(taught(), "nuclei"), []
    first = next(running := own.run())
    with own.paused():
        thread = threading.Thread(target=lambda: updates.extend(running))
        thread.start()
        thread.join(1)
        assert thread.is_alive()
        own.stop()
        thread.join(30)
    assert not (thread.is_alive() or updates) and own.model is first.model and own.has_work


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_model_is_taught_further(version):
    start = Path(__file__).parents[1] / "models" / f"version-{version}.json"
    update = next(ng.Teacher(taught(where=np.s_[:120, :120]), start).run())
    assert found(update.model, IMAGE[256:], TRUTH[256:]) > 0.85


def test_volumes_and_overlapping_objects_teach_too():
    z, y, x = np.indices((16, 60, 60))
    balls = sum(
        i * (np.hypot(np.hypot(y - a, x - b), 2 * z - 16) < 11)
        for i, (a, b) in enumerate([(15, 15), (15, 44), (44, 28)], 1)
    )
    light = np.random.default_rng(0).normal(balls > 0, 0.1)
    examples, volume = ng.TrainingSet(), ng.as_image(light, axes="ZYX", spacing=(2, 1, 1))
    examples.correct(volume, 0 * balls, balls * (balls == 1))
    examples.put(TOP, np.stack([TOP_TRUTH * (i == TOP_TRUTH % 4) for i in (0, 1)]), False)
    assert ng.segment(volume, next(ng.Teacher(examples).run()).model).labels.max() == 3


def test_a_set_that_cannot_teach_says_why_and_can_be_mended():
    own = ng.Teacher(examples := ng.TrainingSet())
    with pytest.raises(ng.InputError, match="no labelled object"):
        next(own.run())
    examples.put(TOP, TOP_TRUTH)
    examples.put(np.dstack([TOP, TOP.T]), TOP_TRUTH, name="two")
    with pytest.raises(ng.InputError, match="2 channels and others 1"):
        next(own.run())
    examples.remove("two")
    warm_up()
    assert next(own.run()).model.reads_images


def test_guesses_fill_what_is_unchecked_and_never_contradict_the_user():
    plane, valid = TOP[None].astype(np.float32), np.zeros(TOP.shape, bool)
    valid[:100] = True  # The user says that there is nothing here.
    example = Example(plane, 0 * TOP_TRUTH[None], valid)
    filled, sure = with_guesses(example, NUCLEI.segmenter, NUCLEI.prior, 25)
    assert filled.valid[:100].all() and not filled.labels[0, :100].any()
    figure = TOP_TRUTH[130:] > 0
    assert sure[130:][figure].mean() > 0.7 and filled.valid[130:][figure].mean() < 0.02


def test_only_outlines_on_no_clear_edge_get_a_fringe():
    labels = np.pad(np.ones((1, 30, 30), np.uint32), ((0, 0), (20, 20), (20, 20)))
    noise = np.random.default_rng(0).normal(0, 0.2, labels.shape).astype(np.float32)
    for image, known in ((noise, False), (noise - labels, True)):
        example = Example(image, labels, np.ones((70, 70), bool))
        width = fringe.fringe_width([example], [fringe.distinctness(example)])
        valid = fringe.without_fringe(example, width).valid
        assert valid[35, 16] == known and valid[35, 22] and valid[35, 2]


def test_the_score_counts_each_held_out_object_once():
    held = np.zeros(TOP.shape, bool)
    held[30:120, 30:120] = held[125:220, 30:120] = True
    example = Example(TOP[None].astype(np.float32), TOP_TRUTH[None], np.ones_like(held))
    score = score_of([(example, held)], NUCLEI.segmenter, NUCLEI.prior, 25)
    assert score.right + score.missed == held.take(example.anchors).sum() > 5 * score.missed
    shifted = Example(example.image, np.roll(example.labels, 16, 2), example.valid)
    wrong = score_of([(shifted, held)], NUCLEI.segmenter, NUCLEI.prior, 25)
    assert min(wrong.missed, wrong.invented) > wrong.right


def test_the_command_learns_from_a_folder_of_clicks_with_no_option(tmp_path, monkeypatch):
    clicked = TOP_TRUTH * np.isin(TOP_TRUTH, np.unique(TOP_TRUTH[40:-40, 40:-40])[1::3])
    examples = ng.TrainingSet(tmp_path / "set")
    examples.correct(255 - TOP, 0 * clicked, clicked)
    examples.keep_model(NUCLEI)
    monkeypatch.setattr(learn, "effort_for", lambda count: 0.01)
    monkeypatch.setattr(learn, "learn_prior", lambda *a, **k: NUCLEI.prior)
    assert main(["learn", str(tmp_path / "set")]) == 0
    assert found(ng.TrainingSet(tmp_path / "set").model, 255 - IMAGE[256:], TRUTH[256:]) > 0.85
    assert len(list(tmp_path.glob("set/trash/*/model.json"))) == 1
