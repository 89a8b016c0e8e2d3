import os
import subprocess
import sys
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import zarr

import napari_gestalt as ng

DATA = np.random.default_rng(0).integers(100, 200, (4, 3, 2, 30, 40)).astype(np.uint16)


@pytest.mark.parametrize(
    ("shape", "axes", "colour"),
    [
        ((30, 40, 1), "YX", False),
        ((30, 40, 2), "YXC", False),
        ((30, 40, 4), "YXC", True),
        ((64, 64, 7), "YXC", False),
        ((3, 30, 40), "QYX", False),
        ((200, 100, 20), "QYX", False),
        ((5, 30, 40, 3), "QYXC", True),
        ((5, 2, 30, 40), "QYXC", False),
    ],
)
def test_the_axes_of_a_bare_array(shape, axes, colour):
    image = ng.as_image(np.zeros(shape))
    assert (image.axes, image.colour) == (axes, colour)
    assert image.plane().shape == (len(image.channels), *image.shape[-2:])


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array, zarr.array, np.ndarray.tolist])
def test_named_axes_in_any_order(wrap):
    image = ng.as_image(wrap(DATA.transpose(2, 4, 0, 3, 1)), axes="cxtyz")
    assert (image.axes, image.frames, image.shape) == ("TZYXC", (("T", 4), ("Z", 3)), (12, 30, 40))
    assert isinstance(image.pixels, da.Array) == (wrap in (da.from_array, zarr.array))
    np.testing.assert_array_equal(image.plane(7), DATA[2, 1].astype(np.float32), strict=True)
    np.testing.assert_array_equal(ng.as_image(image, 1).greys(), DATA[:, :, 1].reshape(image.shape))


@pytest.mark.parametrize("axes", ["TZYX", "TYXZ"])
def test_axes_are_renamed_in_the_sources_order_or_the_images(axes):
    image = ng.as_image(ng.as_image(DATA[0], axes="ZCYX"), axes=axes)
    assert image.frames == (("T", 3), ("Z", 2))
    np.testing.assert_array_equal(image.pixels, DATA[0].reshape(6, 30, 40))


def test_labels_put_on_an_image_keep_its_frames_and_lose_its_channels():
    image = ng.as_image(DATA, axes="TZCYX", spacing=(2, 0.5, 0.25))
    labels = replace(image, pixels=np.zeros(image.shape, int))
    assert (labels.axes, labels.slice_spacing, labels.spacing) == ("TZYX", 2, (0.5, 0.25))
    assert replace(image.frame(0), pixels=labels.pixels).axes == "QYX"
    with pytest.raises(ng.InputError, match="do not fit"):
        replace(image.frame(0), pixels=np.zeros((30, 40, 3)))


def test_no_data_is_levelled_in_each_channel():
    pixels = DATA[0, 0] * np.array([1, 100])[:, None, None]
    hidden = np.broadcast_to(np.arange(40) < 15, pixels.shape)
    image = ng.as_image(np.ma.array(np.where(hidden, 60000, pixels), mask=hidden), axes="CYX")
    np.testing.assert_array_equal(image.valid, ~hidden[0])
    planes = image.plane()
    np.testing.assert_array_equal(planes[..., 15:], pixels[..., 15:])
    np.testing.assert_allclose(planes[:, 0, 0], [95, 9500], rtol=0.01)


def test_transparency_is_no_channel():
    ink = np.zeros((30, 40, 4), np.uint8)
    ink[5:15, 5:15] = 90, 0, 0, 255
    planes = ng.as_image(ink).plane()
    assert (planes[:, 9, 9].tolist(), planes[:, 20, 20].tolist()) == ([90, 0, 0], [255] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "YX"}, "do not fit"),
        ({"axes": "YYX"}, "each once"),
        ({"axes": "ABC"}, "must be Y and X"),
        ({"channel": 2}, "no channel 2"),
        ({"channel": 0.5}, "no channel 0.5"),
        ({"spacing": (1, 0)}, "positive"),
        ({"spacing": "large"}, "positive"),
        ({"spacing": (2, 1, 1)}, "needs a Z axis"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ng.InputError, match=message):
        ng.as_image(DATA[0, 0], **options)


def test_kernels_run_as_plain_python():
    code = "import napari_gestalt as g; print(*g.measure(g.extract_contours([[0, 3, 3]]))['area'])"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"2.0"
