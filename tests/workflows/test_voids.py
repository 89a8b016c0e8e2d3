import numpy as np
import pytest
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.image.no_data import without_voids

IMAGE = ng.load_sample("nuclei")[0][:256, :256] + 1000.0
Y, X = np.indices(IMAGE.shape)
MARGIN = (X + Y / 5 < 70) | (Y > 250)
GRAIN = np.random.default_rng(0).normal(0, 2, IMAGE.shape)


def discs(*centres):
    return np.any([np.hypot(Y - y, X - x) < 14 for y, x in centres], axis=0)


@pytest.fixture(scope="module")
def darkened():
    return ng.segment(np.where(MARGIN, IMAGE.min(), IMAGE))


@pytest.mark.parametrize("value", [np.nan, -9999, 0, 65535, np.finfo("f4").min, 9.97e36])
def test_padding_neither_hides_objects_nor_holds_any(darkened, value):
    padded, diameter = np.where(MARGIN, value, IMAGE).astype("f4"), darkened.reading.diameter
    assert ng.segment(padded).reading.diameter == pytest.approx(diameter, rel=0.1)
    # Sizes that hardly differ can round to two zooms, so the objects are compared at one.
    labels = ng.segment(padded, diameter=diameter).labels
    found, expected = regions_of(labels)[0], regions_of(darkened.labels)[0]
    assert expected.shape[0] > 20
    assert (best_overlap(expected, found) < 0.8).sum() <= 2
    assert (best_overlap(found, expected) < 0.8).sum() <= 2
    assert not labels[ndimage.binary_erosion(MARGIN)].any()


def test_the_seam_that_a_rotation_leaves_goes_with_the_padding():
    turned = ndimage.rotate(IMAGE, 20, order=1, mode="grid-constant")
    assert without_voids(turned).min() > IMAGE.min() - np.ptp(IMAGE) / 10


def test_a_missing_tile_is_a_void_and_a_small_defect_is_not():
    image = IMAGE.copy()
    image[100:150, 100:150], image[20:25, 20:25] = -9999, np.nan
    mended = without_voids(image)
    assert IMAGE.min() - np.ptp(IMAGE) / 10 < mended[120, 120] < IMAGE.min()
    assert mended[20, 22] in IMAGE[19, 21:24]


@pytest.mark.parametrize(
    "image",
    [
        IMAGE,
        discs((0, 40), (9, 60)) * 100 + discs((9, 60)) * 100,
        discs((99, 99), (99, 120)) * (200 + GRAIN),
        discs((0, 40), (99, 120), (200, 9)) * (200 + GRAIN),
        np.where(discs(*[(y, x) for y in (0, 60, 255) for x in range(0, 256, 40)]), 255, GRAIN),
    ],
    ids=["plain", "flat inks", "masked clump", "masked objects", "saturated objects"],
)
def test_clean_ground_and_saturated_objects_are_no_voids(image):
    assert without_voids(image) is image
