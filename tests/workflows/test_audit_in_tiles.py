"""`audit` and `measure` give in tiles what they give in one piece."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.contours import as_labels
from napari_gestalt.contours.volumes import as_volume_labels
from napari_gestalt.measuring import objects, tiles

IMAGE, TRUTH = ng.load_sample("nuclei")
SPOILED = np.where(TRUTH % 9, TRUTH, ndimage.minimum_filter(TRUTH, 9))


def assert_alike(tiled, whole, close=0.95):
    assert list(tiled) == list(whole)
    for name in whole.keys() - {"oddness", "reason"}:
        assert np.array_equal(tiled[name], whole[name])
    least = close * len(whole["label"])
    assert np.sum(abs(tiled["oddness"] - whole["oddness"]) < 0.05) >= least
    assert np.sum(tiled["reason"] == whole["reason"]) >= least


@pytest.mark.parametrize("with_image", [True, False])
def test_lazy_labels_in_tiles_get_the_table_of_one_piece(with_image):
    whole = ng.audit(SPOILED, image=IMAGE if with_image else None)
    image = da.from_array(IMAGE, 150) if with_image else None
    assert_alike(ng.audit(da.from_array(SPOILED, 100), image=image, tile=256), whole)
    assert len(set(whole["reason"])) > 2


def test_series_overlaps_and_nothing_keep_their_rows_in_tiles():
    image, labels = IMAGE[:160, :256], SPOILED[:160, :256]
    stack = np.stack([labels, 0 * labels, np.roll(labels, 5, 1) * (labels % 2)])
    outlines = ng.extract_contours(stack)
    cases = [(stack, np.stack([image] * 3)), (stack, image), (outlines, image), (0 * labels, None)]
    for objects_, under in cases:
        tiled, whole = (ng.audit(objects_, image=under, tile=tile) for tile in (128, None))
        assert_alike(tiled, whole, 0.9)
    with pytest.raises(ng.InputError, match="their image"):
        ng.audit(labels, image=IMAGE, tile=128)


@pytest.mark.parametrize("with_image", [True, False])
def test_a_volume_is_audited_in_blocks(with_image):
    z, y, x = np.ogrid[:24, :40, :200]
    centres = enumerate([16, 33, 70, 99, 130, 160, 185])
    balls = [max(k, 1) * (np.hypot(np.hypot(z - 12, y - 20), x - at) < 10) for k, at in centres]
    labels = np.max(balls, axis=0)
    image = ndimage.gaussian_filter(100.0 * (labels > 0), 1) if with_image else None
    tiled, whole = (ng.audit(labels, image=image, axes="ZYX", tile=tile) for tile in (100, None))
    assert tiled["label"].tolist() == whole["label"].tolist() == [1, 2, 3, 4, 5, 6]
    assert tiled["reason"].tolist() == whole["reason"].tolist() == ["merged"] + ["fine"] * 5


def test_large_labels_are_never_read_whole(monkeypatch):
    monkeypatch.setattr("napari_gestalt.image.limits.WHOLE_PIXELS", 100**2)
    monkeypatch.setattr("napari_gestalt.workflows.audit.as_labels", None)
    assert len(ng.audit(da.from_array(TRUTH[:128, :128]))["label"]) > 5


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 40]), st.sampled_from(["QYX", "ZYX"]))
def test_masks_and_classes_have_the_same_objects_in_tiles(seed, ids, axes):
    random = np.random.default_rng(seed)
    coarse = random.integers(1, ids + 1, (2, 12, 14)) * (random.random((2, 12, 14)) < 0.25)
    labels = np.kron(coarse, np.ones((3, 3, 4), int))
    numbered = (as_volume_labels if axes == "ZYX" else as_labels)(labels)
    expected = ng.measure(numbered, axes=axes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_PIXELS", 400)
        patch.setattr(objects, "MAX_PLANE_PIXELS", 100)
        patch.setattr(objects, "GROUP_SIDE", 16)
        tiled = ng.measure(labels, axes=axes)
    assert list(tiled) == list(expected)
    for name in expected:
        np.testing.assert_allclose(tiled[name], expected[name], atol=1e-6)


@pytest.mark.parametrize("function", [ng.audit, ng.measure])
def test_an_image_given_as_labels_is_refused_in_tiles_and_volumes(function, monkeypatch):
    monkeypatch.setattr(objects, "MAX_PLANE_PIXELS", 100)
    for picture, axes in (np.tile(IMAGE, (4, 4)), "YX"), (np.stack([IMAGE] * 3), "ZYX"):
        with pytest.raises(ng.InputError, match="looks like an image"):
            function(picture, axes=axes)
