"""Channels, volumes, seeds and groups that are mismatched or oversized get one message, unread."""

import os

import dask.array as da
import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.training import jax_process

IMAGE, LABELS = (one[:96, :96] for one in ng.load_sample("nuclei"))
VOLUME = np.stack([LABELS] * 4)


def unreadable(*shape):
    def fail(block):
        raise AssertionError("It was read.")

    return da.zeros(shape, dtype=np.uint8, chunks=4096).map_blocks(fail, meta=np.zeros(0, np.uint8))


CASES = {
    "5000 channels": [
        lambda: ng.segment(unreadable(5000, 96, 96), axes="CYX"),
        lambda: ng.segment(unreadable(4, 5000, 96, 96), axes="ZCYX"),
        lambda: ng.segment_large(unreadable(5000, 3000, 3000), axes="CYX"),
        lambda: ng.audit(LABELS, image=unreadable(5000, 96, 96), axes="CYX"),
        lambda: ng.split(LABELS, image=unreadable(5000, 96, 96), axes="CYX"),
    ],
    "in one piece": [
        lambda: ng.split(unreadable(900, 1000, 1000), axes="ZYX"),
        lambda: ng.split(unreadable(20_000, 20_000)),
        lambda: ng.segment(unreadable(20_000, 20_000), seeds=unreadable(20_000, 20_000)),
        lambda: ng.segment(large := unreadable(900, 999, 999), seeds=large, axes="ZYX"),
    ],
    "opens a file": [lambda: ng.segment(IMAGE, seeds="nuclei.tif"), lambda: ng.audit("a.tif")],
    "differ in shape": [
        lambda: ng.segment(IMAGE, seeds=[[1, 2], [3]]),
        lambda: ng.split([[1, 2], [3]], image=VOLUME, axes="ZYX"),
    ],
    "Number the seeds": [
        lambda: ng.segment(IMAGE, "nuclei", seeds=np.eye(96, k=95, dtype=np.uint32) * (2**32 - 1))
    ],
    "The axes": [lambda: ng.segment(IMAGE, axes=3)],
    "too thin": [lambda: ng.measure(VOLUME, (1e-7, 1, 1))],
    "once in each slice": [lambda: ng.measure(VOLUME, (1, 1, 1), nuclei=LABELS)],
}


@pytest.mark.parametrize(("words", "call"), [(w, c) for w, calls in CASES.items() for c in calls])
def test_the_message_names_the_cause(words, call):
    with pytest.raises(ng.InputError, match=words):
        call()


def test_a_slice_spacing_in_metres_still_gives_a_cell_for_each_seed():
    image = np.stack([IMAGE] * 4)
    cells = ng.segment(image, seeds=VOLUME, axes="ZYX", spacing=(1e-6, 1, 1))
    assert np.array_equal(cells.table["label"], np.unique(LABELS)[1:])


def test_groups_of_the_very_same_shape_do_not_differ():
    ring = ng.extract_contours(ng.load_sample("nuclei")[1])[50].points
    assert ng.compare({"a": [ring] * 30, "b": [ring] * 30}).p_value > 0.5


def test_an_object_in_3d_is_compared_once_and_not_once_in_each_slice():
    z, y, x = np.ogrid[:20, :30, :150]
    mask = sum(np.hypot(np.hypot(z - 10, y - 15), x - at) < 9 for at in range(15, 150, 30))
    volume = ng.as_image(mask, axes="ZYX")
    assert ng.compare({"a": volume, "b": volume}).design.counts.tolist() == [5, 5]


def test_learning_in_a_fork_of_a_process_that_has_learned_is_refused(monkeypatch):
    monkeypatch.setattr(jax_process, "_first_process", [os.getppid()])
    with pytest.raises(ng.InputError, match="spawn"):
        ng.learn(LABELS, IMAGE, start="nuclei")
