from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import draw

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.workflows import sheets


def discs(centres, radius=14, shape=(100, 140)):
    planes = np.zeros((len(centres), *shape), np.uint32)
    for plane, centre in zip(planes, centres, strict=True):
        plane[draw.disk(centre, radius, shape=shape)] = 1
    return planes


@pytest.mark.parametrize("radius", [6, 14, 60])
def test_touching_discs_come_apart_at_any_size(radius):
    truth = discs(radius * np.array([[2, 2], [2, 3.7], [5, 3]]), radius, (7 * radius, 6 * radius))
    result = ng.split(truth.any(axis=0))
    assert result.table["source"].tolist() == [1, 2, 1]
    assert best_overlap(regions_of(result.labels)[0], regions_of(truth)[0]).min() > 0.85


@pytest.mark.parametrize("clump", [7, 2**32 - 1])
def test_a_neighbour_in_a_clumps_box_is_untouched_and_new_ids_are_free(clump):
    labels = discs([(30, 30), (48, 48), (66, 66)]).max(axis=0) * np.uint32(clump)
    labels[draw.disk((27, 70), 9)] = 1
    labels[90, 130] = 5
    result = ng.split(labels)
    assert all(np.array_equal(result.labels == i, labels == i) for i in (0, 1, 5))
    parts, sizes = np.unique(result.labels[labels == clump], return_counts=True)
    assert len(parts) == 3 and clump in parts and sizes.min() > 400


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.integers(1, 90), st.integers(1, 90), st.integers(0, 99), st.sampled_from(["nuclei", "worms"])
)
def test_split_loses_no_pixel_and_no_object(height, width, seed, model):
    clouds = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 3)
    labels = 3 * ndimage.label(clouds > 0, np.ones((3, 3)))[0]
    result = ng.split(labels, model, overlaps=True)
    source = np.zeros(result.labels.max() + 1, int)
    source[result.table["label"]] = result.table["source"]
    assert np.array_equal(source[result.labels], labels)
    assert set(np.unique(labels)) <= set(np.unique(result.labels))
    assert [outline.label for outline in result.contours] == result.table["label"].tolist()


def crossing_worms():
    truth = np.zeros((2, 200, 200), np.uint32)
    for plane, angle in zip(truth, (0.3, 1.6), strict=True):
        plane[draw.ellipse(100, 100, 62, 5.5, rotation=angle)] = 1
    return truth


def test_crossing_worms_are_kept_whole():
    truth = crossing_worms()
    result = ng.split(truth.any(axis=0), "worms", overlaps=True)
    whole = ng.to_masks(result.contours, (200, 200))
    assert len(whole) == 2
    assert best_overlap(regions_of(whole)[0], regions_of(truth)[0]).min() > 0.85
    assert whole.all(axis=0).sum() > truth.all(axis=0).sum() / 2


def test_overlapping_outlines_are_split_and_audited_whole():
    truth = crossing_worms()
    worms = [replace(one, label=9, frame=1) for one in ng.extract_contours(truth)]
    result = ng.split(worms, "worms", shape=(2, 200, 200))
    assert result.table["frame"].tolist() == [1, 1] and result.table["label"].tolist() == [1, 9]
    assert np.array_equal(ng.to_masks(result.contours, (200, 200)), truth[::-1])
    assert np.array_equal(result.labels[1] > 0, truth.any(axis=0))
    whole = ng.audit(worms, "worms", shape=(2, 200, 200))
    flat = ng.audit(result.labels, "worms")
    assert whole["label"].tolist() == [1, 9] and whole["oddness"].max() < flat["oddness"].max()
    with pytest.raises(ng.InputError, match="frame 1"):
        ng.audit(worms, shape=(1, 200, 200))
    with pytest.raises(ng.InputError, match="`shape`"):
        ng.split(worms)


def test_a_clump_that_overlaps_another_object_is_split_in_its_own_sheet():
    planes = discs([(30, 30), (30, 55), (52, 55), (75, 105)])
    stack = np.stack([planes[2] + 2 * planes[3], 3 * planes[:2].max(axis=0)])
    image = (planes * np.array([100.0, 160, 100, 130])[:, None, None]).max(axis=0)
    result = ng.split(stack, image=ndimage.gaussian_filter(image, 1))
    assert result.table["source"].tolist() == [1, 2, 3, 3]
    whole = ng.to_masks(result.contours, (100, 140))
    assert np.array_equal(whole[:2], planes[2:])
    assert np.array_equal(whole[2:].any(axis=0), stack[1] > 0)


@pytest.mark.parametrize("with_image", [True, False])
def test_audit_ranks_the_spoiled_objects_first_and_says_why(with_image):
    centres = [(30, 30), (30, 55), (30, 105), (75, 25), (75, 65), (75, 105)]
    planes = discs(centres)
    labels = (planes * np.array([1, 1, 2, 3, 4, 5])[:, None, None]).max(axis=0)
    image = ndimage.gaussian_filter((labels > 0) * 100.0, 1.2)
    image += np.random.default_rng(0).normal(0, 2, image.shape)
    labels[(labels == 2) & (np.arange(140) > 99)] = 0
    table = ng.audit(labels, image=image if with_image else None)
    assert table["label"].tolist() == [1, 2, 3, 4, 5]
    assert table["oddness"][:2].min() > table["oddness"][2:].max()
    assert table["reason"].tolist()[2:] == ["fine"] * 3
    assert table["reason"][0] == "merged"
    assert table["reason"][1] == "fragment" or not with_image


def test_labels_too_large_to_split_in_one_piece_are_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_PLANE_PIXELS", 100)
    for labels in (discs([(30, 30)]), []):
        with pytest.raises(ng.InputError, match="100 x 140 pixels are over the limit"):
            ng.split(labels, shape=(100, 140))


def test_audit_has_a_row_for_every_object_of_a_stack():
    planes = discs([(30, 30), (40, 40), (50, 100)])
    planes[1] = 0
    planes[2, 0, 0] = 9
    for image in (None, planes.sum(axis=0), planes):
        table = ng.audit(planes, image=image)
        assert list(zip(table["frame"], table["label"], strict=True)) == [(0, 1), (2, 1), (2, 9)]
    assert not len(ng.audit(planes[1])["label"])
    with pytest.raises(ng.InputError, match="shape"):
        ng.audit(planes, image=np.zeros((9, 9)))


@pytest.mark.parametrize("shape", [(1, 100), (100, 2)])
def test_a_strip_too_thin_for_a_notch_stays_whole(shape):
    mask = np.zeros(shape, bool)
    mask.flat[10:90] = True
    assert np.array_equal(ng.split(mask).labels, mask)


def test_a_sliver_at_the_border_is_odd_but_half_an_object_is_not():
    y, x = np.ogrid[:100, :200]
    centres = [(55, 30), (55, 80), (55, 130), (55, 175), (2, 60), (-10, 140)]
    labels = sum(k * (np.hypot(y - r, x - c) < 14) for k, (r, c) in enumerate(centres, 1))
    assert ng.audit(labels)["reason"].tolist() == ["fine"] * 5 + ["sliver"]
