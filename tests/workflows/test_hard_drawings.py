"""The drawings of benchmarks/hard_drawings.py, and what each credited part is needed for."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.contours import to_polygon

with pytest.MonkeyPatch.context() as context:
    context.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    hard, ablation = import_module("hard_drawings"), import_module("figure_ablation")

Y, X = np.mgrid[:120, :120]
CROSS = (abs(Y - 60) < 14) & (abs(X - 60) < 45) | (abs(Y - 60) < 45) & (abs(X - 60) < 14)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def shifted(region, period=8):
    return (Y + period // 2 * region) % period < 1


@pytest.mark.parametrize("make", hard.MAKERS)
@pytest.mark.parametrize("seed", [2, 3])
def test_each_kind(make, seed):
    assert hard.errors(make(np.random.default_rng(seed))) == []


@pytest.mark.parametrize("seed", range(3))
def test_an_enclosed_vase_offers_both_readings(seed):
    case = hard.vase(np.random.default_rng(seed))
    seen = ng.figure_ground(case.image)
    inside = tuple(np.array(case.real[0].centroid.coords[0], int))
    beside = len(case.image) // 7, len(case.image) // 7
    readings = {
        (one.labels[inside] > 0, one.labels[beside] > 0) for one in (seen, *seen.alternatives)
    }
    assert readings >= {(True, False), (False, True)}


GRATINGS = {
    "thin lines": shifted(CROSS),
    "diagonal lines four pixels apart": (Y + X + 2 * CROSS) % 4 < 1,
    "lines that touch": ((0.8 * Y + 0.6 * X) / 7.3 + CROSS / 2) % 1 < 0.5,
    "a third of a period": (X + 3 * CROSS) % 9 < 2,
    "crossed": np.where(CROSS, X, Y) % 6 < 1,
    "noisy": shifted(CROSS, 6) + np.random.default_rng(0).normal(0, 0.1, X.shape),
}


@pytest.mark.parametrize("kind", GRATINGS)
def test_a_cross_in_a_grating(kind):
    seen = ng.figure_ground(GRATINGS[kind])
    assert len(seen.contours) == 1 and iou(seen.labels > 0, CROSS) > 0.88
    assert seen.table["illusory_fraction"][0] == 1
    assert (seen.inducers.kind == "line end").sum() > 20
    assert iou(seen.alternatives[0].labels > 0, ~CROSS) > 0.88


def test_a_gratings_surfaces_have_holes_and_leave_the_frame():
    ring, corner = abs(np.hypot(Y - 48, X - 48) - 27) < 13, Y + X > 190
    seen = ng.figure_ground(shifted(ring | corner, 4))
    shapes = sorted((len(one.holes), one.cut, to_polygon(one).area) for one in seen.contours)
    assert shapes == [
        (0, True, pytest.approx(corner.sum(), rel=0.1)),
        (1, False, pytest.approx(ring.sum(), rel=0.1)),
    ]


def test_a_ground_hint_reverses_a_grating():
    assert iou(ng.figure_ground(shifted(CROSS), hints=[(60, 60, False)]).labels > 0, ~CROSS) > 0.9


@pytest.mark.parametrize(
    "image",
    [shifted(0), (Y // 10 + X // 10) % 2, np.hypot(Y - 60, X - 60) % 10 < 3, CROSS],
    ids=["lines", "checks", "circles", "cross"],
)
def test_plain_patterns_are_neither_illusory_nor_parted(image):
    assert {stretch.kind for stretch in ng.figure_ground(image).stretches} == {"real"}


@pytest.mark.parametrize(
    ("part", "make"),
    [
        ("inducers", hard.rounded_pacmen),
        ("inducers", hard.shapes_of_one_ink),
        ("diffusion", hard.leaving_the_frame),
    ],
)
def test_a_drawing_needs(part, make):
    case = make(np.random.default_rng(2))
    with ablation.without(part):
        assert hard.errors(case)
    assert not hard.errors(case)


def test_entropy_finds_a_figure_that_has_more_of_the_frame_than_its_ground():
    body = Y > 8 + 0.006 * (X - 60) ** 2
    assert iou(ng.figure_ground(image := shifted(body, 4).T).labels > 0, body.T) > 0.9
    with ablation.without("entropy"):
        assert iou(ng.figure_ground(image).labels > 0, body.T) < 0.1
