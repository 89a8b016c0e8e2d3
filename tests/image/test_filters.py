import numpy as np
import pytest

from napari_gestalt.image.filters import without_terraces

RAMP = np.add.outer(np.arange(60) / 9, np.arange(80) / 7).astype(np.float32)


@pytest.mark.parametrize("gain", [1, -257, 1e-3])
def test_terraces_become_the_slope_that_was_rounded(gain):
    rounded = np.round(RAMP)
    mended = without_terraces(rounded * np.float32(gain)) / gain
    assert np.abs(mended - rounded).max() <= 0.501
    assert np.std(mended - RAMP) < np.std(rounded - RAMP) / 2


def test_noise_photon_counts_and_masks_have_no_terraces():
    random = np.random.default_rng(0)
    for plane in random.poisson(RAMP), random.poisson(0.05, RAMP.shape), RAMP > 8, RAMP * 0:
        assert np.array_equal(without_terraces(plane.astype(np.float32)), plane)
