"""A training set adds up, survives its process, and never loses a user's files."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_gestalt as ng
from napari_gestalt.io import training_folder
from napari_gestalt.teaching import (
    TrainingSet,
    confirming,
    corrections,
    frame_around,
    unsaved_sets,
    whole_first,
)
from napari_gestalt.teaching.parts import block_around
from napari_gestalt.workflows import entries
from napari_gestalt.workflows.tour import Stop


def picture(seed=0, shape=(40, 60)):
    return np.random.default_rng(seed).integers(0, 4000, shape).astype(np.uint16)


def squares(*corners, shape=(40, 60)):
    labels = np.zeros(shape, np.uint32)
    for label, (top, left) in enumerate(corners, 1):
        labels[..., top : top + 8, left : left + 8] = label
    return labels


THREE = squares((2, 2), (2, 26), (28, 44))


def test_a_frame_confirms_the_objects_mostly_inside_and_the_ground():
    examples = TrainingSet()
    examples.confirm(picture(), THREE, np.s_[:20, :28])
    [entry] = examples.entries
    assert np.array_equal(entry.labels > 0, THREE == 1)
    assert entry.valid[15, 15] and not entry.valid[THREE > 1].any() and not entry.valid[30, 5]


def test_corrections_add_up_and_outlast_a_new_result():
    examples, image = TrainingSet(), picture()
    without = THREE * (THREE != 2)
    added = without + 7 * squares((20, 10))
    examples.correct(image, THREE, without)
    examples.correct(image.copy(), without, added)
    [entry] = examples.entries
    assert entry.count == 1 and np.array_equal(entry.valid, (THREE == 2) | (added == 7))
    shown = examples.imposed(image, THREE)
    assert np.array_equal(shown > 0, added > 0) and np.array_equal(shown == 3, THREE == 3)
    assert examples.undo() and examples.entries[0].count == 0
    assert examples.undo() and not examples.entries and not examples.undo()


def test_a_replaced_outline_leaves_no_false_ground():
    examples, first, second = TrainingSet(), squares((2, 2)), squares((2, 6))
    examples.correct(picture(), 0 * first, first)
    examples.correct(picture(), first, second)
    assert np.array_equal(examples.entries[0].valid, second > 0)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 39), st.integers(0, 59)), min_size=1, max_size=5))
def test_frames_over_true_labels_only_ever_tell_the_truth(points):
    entry = entries.Entry("a", ng.as_image(picture()), 0 * THREE, THREE < 0)
    for point in points:
        where = np.zeros(THREE.shape, bool)
        where[frame_around(point, 8, THREE.shape)] = True
        assert where[point]
        before, entry = entry, confirming.confirmed(entry, THREE, where)
        assert (entry.valid >= before.valid).all()
    assert np.array_equal(entry.labels > 0, (THREE > 0) & entry.valid)
    assert all(len(np.unique(entry.labels[label == THREE])) == 1 for label in (1, 2, 3))


def test_objects_that_the_border_cuts_come_last_in_a_tour():
    boxes = np.s_[0:5, 9:14], np.s_[9:14, 55:60], np.s_[9:14, 9:14], np.s_[1:39, 1:59]
    stops = [Stop((9, 9), box, label, 0.5, "") for label, box in enumerate(boxes)]
    assert [stop.label for stop in whole_first(stops, (40, 60))] == [2, 3, 0, 1]


@pytest.mark.parametrize("depth", [1, 50, 400])
def test_a_block_is_not_cut_again(depth):
    sides = [one.stop - one.start for one in block_around((2000, 2000), (5000, 5000), depth)]
    assert block_around((0, 0), sides, depth) == tuple(slice(0, side) for side in sides)


def named(pixels, names, **options):
    return replace(ng.as_image(pixels, **options), channels=names)


KINDS = {
    "channels": (named(picture(0, (2, 40, 60)), ("DAPI", "GFP"), axes="CYX", spacing=0.5), THREE),
    "unnamed channels": (ng.as_image(picture(0, (3, 40, 60)) / 7, axes="CYX"), THREE),
    "colour": (ng.as_image(picture(0, (40, 60, 3)).astype(np.uint8), spacing=2), THREE),
    "overlaps": (ng.as_image(picture()), np.stack([THREE, squares((4, 4))])),
    "volume": (
        named(picture(0, (5, 2, 40, 60)), ("a", "b"), axes="ZCYX", spacing=(2, 0.5, 0.5)),
        np.stack([THREE] * 5),
    ),
    "plain volume": (ng.as_image(picture(0, (5, 40, 60)), axes="ZYX"), np.stack([THREE] * 5)),
    "series": (ng.as_image(picture(0, (2, 40, 60)), axes="TYX"), np.stack([THREE] * 2)),
}
COUNTS = {"overlaps": 4, "series": 6}


@pytest.mark.parametrize("kind", KINDS)
def test_the_next_day_everything_is_as_it_was(kind, tmp_path):
    image, labels = KINDS[kind]
    today = TrainingSet()
    today.confirm(image, labels, name="a/../b: c")
    today.save_as(tmp_path / "set")
    [before], entry = today.entries, TrainingSet(tmp_path / "set").entry_of(image)
    assert entry.name == "a_b_c" and entry.count == COUNTS.get(kind, 3)
    assert np.array_equal(entry.labels, before.labels) and entry.valid.all()
    for name in ("axes", "channels", "colour", "spacing", "slice_spacing", "has_volumes"):
        assert getattr(entry.image, name) == getattr(image, name)
    assert not unsaved_sets()


def test_outlines_that_overlap_stay_whole():
    examples = TrainingSet()
    outlines = [ng.extract_contours(one)[0] for one in (squares((2, 2)), 2 * squares((5, 5)))]
    examples.correct(picture(), outlines[:1], outlines)
    shown = examples.imposed(picture(), outlines[:1])
    assert ng.to_masks(shown, (40, 60)).sum(axis=(1, 2)).tolist() == [64, 64]


def test_images_of_one_name_are_kept_apart():
    examples = TrainingSet()
    for seed, name in enumerate(["a", "A", "a_masks"]):
        examples.put(picture(seed), THREE, name=name)
    assert len(TrainingSet(examples.folder).entries) == 3


KILLED = """
import os, sys, numpy as np
from napari_gestalt.teaching import TrainingSet
examples = TrainingSet()
examples.put(np.arange(400).reshape(20, 20), np.eye(20, dtype=int), name="kept")
os._exit(9)
"""


def test_the_work_of_a_killed_process_is_recovered():
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    [unsaved] = unsaved_sets()
    recovered = unsaved.recover()
    assert "kept" in str(unsaved) and recovered.entries[0].count == 1 and not recovered.is_saved
    assert not unsaved_sets()
    with pytest.raises(ng.InputError, match="Another viewer"):
        unsaved.discard()
    recovered.close()
    unsaved_sets()[0].discard()
    assert not unsaved_sets() and not unsaved.folder.exists()


@pytest.mark.parametrize("moves", range(4))
def test_a_change_that_is_cut_short_is_finished_by_the_next_reader(moves, tmp_path, monkeypatch):
    TrainingSet(tmp_path / "set").put(picture(), THREE)
    move, budget = shutil.move, iter(range(moves))

    def dying(source, target):
        if next(budget, None) is None:
            raise SystemExit
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(training_folder.shutil, "move", dying)
        TrainingSet(tmp_path / "set").put(picture(), THREE == 1, False)
    [entry] = TrainingSet(tmp_path / "set").entries
    assert entry.count == 1 and np.array_equal(entry.valid, THREE == 1)


def test_two_viewers_on_one_folder_lose_nothing(tmp_path):
    viewers = [TrainingSet(tmp_path / "set") for _ in range(3)]

    def click(index):
        viewers[index].correct(picture(), 0 * THREE, THREE * (index + 1 == THREE))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(click, range(3)))
    assert [entry.count for entry in TrainingSet(tmp_path / "set").entries] == [3]


def painter(examples):
    """A function that paints one of the three squares, and the corrections that it adds to."""
    teaches = corrections.Teaches(lambda: examples, ng.as_image(picture()), "a")
    made = corrections.Corrections(0 * THREE, teaches)
    made.mender = ng.Mender(picture(), made.labels)

    def paint(label):
        made.painted(np.where(label == THREE, THREE, made.labels))
        made.teach()

    return paint, made


def test_undo_keeps_the_examples_that_came_from_elsewhere():
    paint, made = painter(examples := TrainingSet())
    paint(1)
    paint(2)
    examples.confirm(picture(), THREE, np.s_[20:, 30:])
    every = examples.entries[0].valid
    for step, left in (made.undo, [1, 3]), (made.undo, [3]), (made.redo, [1, 3]):
        step()
        [entry] = examples.entries
        assert np.array_equal(entry.labels > 0, np.isin(THREE, left))
        assert np.array_equal(entry.valid, every & np.isin(THREE, [0, *left]))


def test_undo_forgets_the_steps_that_would_take_too_much_memory(monkeypatch):
    monkeypatch.setattr(corrections, "UNDO_VALUES", 2 * THREE.size)
    paint, made = painter(TrainingSet())
    for label in 1, 2, 3:
        paint(label)
    assert made.history == (2, 0)


def test_undo_keeps_the_examples_of_another_viewer(tmp_path):
    ours, theirs = TrainingSet(tmp_path / "set"), TrainingSet(tmp_path / "set")
    ours.correct(picture(), 0 * THREE, THREE * (THREE == 1))
    theirs.correct(picture(), 0 * THREE, THREE * (THREE == 2))
    assert ours.undo() and np.array_equal(ours.entries[0].valid, THREE == 2)


def test_saving_into_a_folder_adds_to_its_examples_of_the_same_image(tmp_path):
    TrainingSet(tmp_path / "set").put(picture(), THREE)
    today, added = TrainingSet(), squares((20, 10))
    today.correct(picture(), THREE, THREE * (THREE != 2) + 7 * added)
    today.save_as(tmp_path / "set")
    [entry] = TrainingSet(tmp_path / "set").entries
    assert np.array_equal(entry.labels > 0, np.isin(THREE, [1, 3]) | (added > 0))
    assert entry.count == 3 and entry.valid.all()


def own_folder(folder):
    ng.write_image(folder / "images" / "a.png", picture())
    ng.write_image(folder / "labels" / "a.png", THREE)
    return folder


def test_a_users_own_files_go_to_the_trash(tmp_path):
    folder = own_folder(tmp_path / "set")
    own = {path.read_bytes() for path in folder.rglob("*.png")}
    examples = TrainingSet(folder)
    examples.correct(picture(), THREE, THREE * (THREE != 2))
    assert TrainingSet(folder).entries[0].count == 2
    examples.remove("a")
    assert not TrainingSet(folder).entries
    assert {path.read_bytes() for path in (folder / "trash").rglob("*.png")} == own
    assert examples.undo() and TrainingSet(folder).entries[0].count == 2


FAULTS = {
    "no labelled object": lambda folder: (folder / "labels" / "a.png").unlink(),
    "has no image with the stem": lambda folder: (folder / "images" / "a.png").unlink(),
    "a.png: damaged": lambda folder: (folder / "labels" / "a.png").write_bytes(b"\x89PNG"),
    "a.png: The labels have shape": lambda f: ng.write_image(f / "labels/a.png", THREE[:30]),
    "a.png: The mask has shape": lambda f: ng.write_image(f / "valid/a.png", THREE[:30]),
    "the same stem": lambda folder: ng.write_image(folder / "images" / "a.tif", picture()),
    "over the limit": lambda f: ng.write_image(f / "images/a.png", picture(0, (200, 200))),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_gets_one_clear_message(message, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "MOST_VALUES", 10_000)
    FAULTS[message](folder := own_folder(tmp_path / "set"))
    with pytest.raises(ng.InputError, match=message):
        ng.learn(folder)


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(ng.InputError, match="no training folder"):
        TrainingSet().save_as(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
