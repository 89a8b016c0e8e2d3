import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.workflows.planes import by_frame

RAMP = np.arange(48).reshape(6, 8)


def greys(array, channel=None):
    return ng.as_image(array, channel).greys()


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f2", "f4", ">f8"])
def test_any_dtype_and_layout(dtype):
    array = np.asfortranarray(RAMP.astype(dtype))[::-1]
    array.flags.writeable = False
    image = greys(array)
    np.testing.assert_array_equal(image, RAMP[::-1].astype(np.float32), strict=True)
    assert image.flags.c_contiguous and image.flags.writeable


@pytest.mark.parametrize("array", [RAMP + 2**40, RAMP * 1e300, RAMP * 1e-300])
def test_contrast_survives_float32(array):
    np.testing.assert_allclose(greys(array), RAMP / 47, atol=1e-6)


def test_colour_channels_and_transparency():
    colours = np.dstack([RAMP, 0 * RAMP, 2 * RAMP])
    np.testing.assert_allclose(greys(colours), RAMP * (0.299 + 2 * 0.114), rtol=1e-5)
    np.testing.assert_array_equal(greys(colours, 2), 2 * RAMP)
    np.testing.assert_array_equal(greys(colours.transpose(2, 0, 1), 2), 2 * RAMP)
    black_ink = np.dstack([0 * colours, 255 * (RAMP > 20)])
    np.testing.assert_array_equal(greys(black_ink), 255 * (RAMP <= 20))


def test_a_last_axis_of_one_is_no_stack():
    np.testing.assert_array_equal(greys(RAMP[..., None]), RAMP)
    np.testing.assert_array_equal(greys(np.stack([RAMP] * 2)[..., None]), [RAMP] * 2)
    [outline] = ng.extract_contours(RAMP[..., None] > 9)
    np.testing.assert_array_equal(ng.to_labels([outline], RAMP.shape), RAMP > 9)


def test_planes_with_nothing_finite():
    np.testing.assert_array_equal(greys(np.full((2, 1, 1), np.nan)), np.zeros((2, 1, 1)))


@pytest.mark.parametrize(
    ("array", "channel", "message"),
    [
        (np.zeros(5), None, "plane"),
        (np.zeros((2, 2, 6, 6)), None, "Choose one channel"),
        (np.zeros((6, 6, 2)), None, "Choose one channel"),
        (RAMP, 1, "no channel 1"),
        (RAMP * 1j, None, "real numbers"),
        (np.broadcast_to(0, (9000, 9000)), None, "segment_large"),
    ],
)
def test_bad_images_are_refused(array, channel, message):
    with pytest.raises(ng.InputError, match=message):
        greys(array, channel)


def test_planes_are_joined_with_their_frames():
    def copy(frame, progress):
        outlines = ng.extract_contours(plane := stack[frame])
        return ng.Segmentation(plane, plane / 2, {"label": np.unique(plane)[1:]}, outlines)

    stack = np.stack([RAMP > 9, RAMP < 0, RAMP > 30]).astype(np.uint32)
    result = by_frame(copy, stack.shape, silent)
    np.testing.assert_array_equal(result.labels, stack)
    assert result.table["frame"].tolist() == [o.frame for o in result.contours] == [0, 2]
