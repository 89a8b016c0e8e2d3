import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

import napari_gestalt as ng
from napari_gestalt.surfaces.overlaps import loops, wholes
from napari_gestalt.surfaces.overlaps.occlusion import _depths

SHAPE = (170, 250)


def ellipse(row, column, radii, turn=0.0):
    mask = np.zeros(SHAPE, bool)
    mask[draw.ellipse(row, column, *radii, SHAPE, turn)] = True
    return mask


def pairs(seed):
    """Six pairs of ovals that overlap. The second of each is the nearer one."""
    random, masks = np.random.default_rng(seed), []
    for row, column in np.ndindex(2, 3):
        way = 11 * np.exp(7j * random.random())
        for side in (-1, 1):
            at = 45 + 80 * row + side * way.real, 45 + 80 * column + side * way.imag
            masks.append(ellipse(*at, random.uniform(14, 18, 2), random.uniform(0, 3)))
    return np.array(masks)


def photographed(masks, opaque, seed=0):
    random, light = np.random.default_rng(seed), np.zeros(SHAPE)
    for index, mask in enumerate(masks):
        light = light * ~(mask & opaque) + mask * (0.6 if (index + index // 2) % 2 else 1)
    return ndimage.gaussian_filter(light, 0.8) + random.normal(0, 0.03, SHAPE)


def matched(result, masks):
    """For each true mask, the row of the best object and their IoU."""
    found = ng.to_masks(result.contours, SHAPE)
    iou = (masks[:, None] & found).sum((2, 3)) / (masks[:, None] | found).sum((2, 3))
    return iou.argmax(axis=1), iou.max(axis=1)


def shared(result, masks):
    return (ng.to_masks(result.contours, SHAPE).sum(axis=0) > 1)[masks.sum(axis=0) > 1].mean()


def test_a_mask_gives_whole_objects_with_their_hidden_parts():
    masks = pairs(0)
    result = ng.split(masks.any(axis=0), overlaps=True)
    assert len(result.contours) == 12 and matched(result, masks)[1].min() > 0.88
    assert shared(result, masks) > 0.75
    np.testing.assert_array_equal(result.labels > 0, masks.any(axis=0))
    table = result.table
    np.testing.assert_array_equal(table["visible_pixels"], np.bincount(result.labels.ravel())[1:])
    np.testing.assert_array_equal(
        table["whole_pixels"], ng.to_masks(result.contours, SHAPE).sum((1, 2))
    )
    assert (table["shared_fraction"] > table["hidden_fraction"]).all()
    assert (table["hidden_fraction"] > 0).all() and not table["depth"].any()
    for label in table["label"]:
        assert {s.kind for s in result.stretches if s.label == label} == {"real", "hidden"}
    assert set(result.inducers.kind) == {"notch"} and len(result.inducers.kind) == 24


def test_without_inducers_nothing_is_shared(monkeypatch):
    monkeypatch.setattr(loops, "find_loops", lambda *_: [])
    masks = pairs(0)
    assert shared(ng.split(masks.any(axis=0), overlaps=True), masks) < 0.1


@pytest.mark.parametrize("seed", [0, 1])
def test_opaque_objects_are_ordered_in_depth(seed):
    masks = pairs(seed)
    result = ng.segment(photographed(masks, True), overlaps=True)
    rows, iou = matched(result, masks)
    assert len(result.contours) == 12 and iou.min() > 0.85
    assert result.table["depth"][rows].tolist() == [1, 0] * 6
    hidden = result.table["hidden_fraction"][rows]
    assert hidden[::2].min() > 0.05 > hidden[1::2].max()
    assert {s.label for s in result.stretches if s.kind == "hidden"} == set(rows[::2] + 1)
    assert set(result.inducers.kind) == {"T-junction"}


@pytest.mark.parametrize("sign", [1, -1])
def test_translucent_objects_show_both_borders_and_get_no_order(sign):
    iou, depth, real = [], [], []
    for masks in map(pairs, range(2, 6)):
        result = ng.segment(sign * photographed(masks, False), overlaps=True)
        assert len(result.contours) == 12 and shared(result, masks) > 0.75
        iou += [*matched(result, masks)[1]]
        depth += [*result.table["depth"]]
        real += [s.kind == "real" for s in result.stretches if s.inner]
    assert np.quantile(iou, 0.05) > 0.9 and np.mean(depth) < 0.05 and np.mean(real) > 0.8


def test_a_bright_translucent_object_is_not_put_in_front_of_a_faint_one():
    masks = pairs(2)
    light = np.tensordot(np.resize([1, 0.4], len(masks)), masks, 1)
    result = ng.segment(np.random.default_rng(0).normal(light, 0.15), overlaps=True)
    assert shared(result, masks) > 0.4 and not result.table["depth"].any()


def test_long_ovals_cross_with_a_model_of_round_ones():
    masks = np.array([ellipse(85, x, (45, 7), turn) for x in (60, 180) for turn in (0, 1)])
    result = ng.split(masks.any(axis=0), overlaps=True)
    assert len(result.contours) == 4 and matched(result, masks)[1].min() > 0.85


def test_objects_that_lie_apart_stay_as_they_are():
    masks = pairs(3)[::2]
    result = ng.segment(photographed(masks, True), overlaps=True)
    assert len(result.contours) == 6 and not result.table["shared_fraction"].any()
    assert {s.kind for s in result.stretches} == {"real"} and not len(result.inducers.kind)


def test_each_frame_has_its_own_stretches():
    frames = np.array([pairs(0).any(axis=0), np.zeros(SHAPE, bool), pairs(1).any(axis=0)])
    result = ng.split(frames, overlaps=True)
    assert {s.frame for s in result.stretches} == {0, 2} == set(result.table["frame"])


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 3), (40, 50)])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_odd_masks_lose_no_pixel(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    np.testing.assert_array_equal(ng.split(mask, overlaps=True).labels > 0, mask)


def test_objects_that_hide_each_other_in_turn_are_level():
    front, back = np.array([[0, 1], [1, 2], [2, 0], [2, 3], [3, 4]]).T
    assert _depths(front, back, 6).tolist() == [0, 0, 0, 1, 2, 0]


def test_a_prior_that_suits_the_objects_draws_their_hidden_parts_better(monkeypatch):
    masks, draw, wrong = pairs(0), wholes.Wholes.drawn, ng.builtin_prior("worms")
    own = matched(ng.split(masks.any(axis=0), overlaps=True), masks)[1].mean()
    monkeypatch.setattr(wholes.Wholes, "drawn", lambda self, chosen, _: draw(self, chosen, wrong))
    assert matched(ng.split(masks.any(axis=0), overlaps=True), masks)[1].mean() < own - 0.003
