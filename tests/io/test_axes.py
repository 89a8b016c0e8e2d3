"""Axes, channels and calibration through the image formats."""

import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import tifffile

import napari_gestalt as ng
from napari_gestalt.image.units import Ruler
from napari_gestalt.io import tiff

SIZES = {"T": 4, "Z": 3, "Q": 6, "C": 2, "Y": 40, "X": 50, "S": 3}


def noise(axes, dtype="u1"):
    shape = [SIZES[axis] for axis in axes]
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "u4"])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
@pytest.mark.parametrize("axes", ["TYX", "ZYX", "QYX", "CYX", "TZCYX", "YXS", "TYXS"])
def test_what_is_written_is_read_back(tmp_path, axes, name, dtype, lazy):
    pixels = da.from_array(noise(axes, dtype), 30) if lazy else noise(axes, dtype)
    image = ng.as_image(pixels, axes=axes, spacing=(0.65, 0.325))
    image = replace(image, rulers={"T": Ruler(2, "minute"), "Z": Ruler(1, "micrometer")})
    image = replace(image, channels=("DAPI", "GFP ü")) if "C" in axes else image
    ng.write_image(tmp_path / name, image)
    read = pickle.loads(pickle.dumps(ng.read_image(tmp_path / name)))
    np.testing.assert_array_equal(read.pixels, image.pixels)
    for key in ("axes", "frames", "channels", "spacing", "slice_spacing", "frame_interval"):
        assert getattr(read, key) == getattr(image, key)
    assert read.colour == ("S" in axes and name != "a.zarr")


def test_other_programs_find_colour_and_ome_metadata(tmp_path):
    ng.write_image(tmp_path / "a.tif", noise("YXS"))
    with PIL.Image.open(tmp_path / "a.tif") as image:
        assert (image.mode, image.size, image.n_frames) == ("RGB", (50, 40), 1)
    ng.write_image(tmp_path / "a.ome.tif", ng.as_image(noise("TYX"), axes="TYX"), 0.5)
    xml = tifffile.tiffcomment(tmp_path / "a.ome.tif")
    assert 'SizeT="4"' in xml and 'PhysicalSizeX="0.5"' in xml


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
def test_masks_on_one_plane_are_never_slices(tmp_path, name):
    image = ng.as_image(noise("CYX"), axes="CYX", spacing=(2, 0.5, 0.5))
    ng.write_image(tmp_path / name, replace(image, pixels=noise("QYX") > 99))
    masks = ng.read_labels(tmp_path / name)
    assert (masks.axes, masks.spacing) == ("QYX", (0.5, 0.5))
    if name == "a.ome.tif":
        assert 'SizeZ="1"' in tifffile.tiffcomment(tmp_path / name)


@pytest.mark.parametrize("spacing", [(0.65, 0.1625), (10.5, 0.001), None])
def test_png_keeps_the_pixel_size(tmp_path, spacing):
    ng.write_image(tmp_path / "a.png", noise("YX"), spacing)
    assert ng.read_image(tmp_path / "a.png").spacing == spacing
    PIL.Image.fromarray(noise("YX")).save(tmp_path / "a.png", dpi=(600, 600))
    assert ng.read_image(tmp_path / "a.png").spacing is None


def test_imagej_leaves_out_a_slice_spacing_of_one(tmp_path):
    metadata = {"axes": "ZYX", "unit": "micron"}
    tifffile.imwrite(
        tmp_path / "a.tif", noise("ZYX"), imagej=True, resolution=(4, 4), metadata=metadata
    )
    image = ng.read_image(tmp_path / "a.tif")
    assert (image.slice_spacing, image.ruler("Z").implied) == (1, True)
    ng.write_image(tmp_path / "b.tif", ng.as_image(noise("ZYX"), axes="ZYX", spacing=0.25))
    assert ng.read_image(tmp_path / "b.tif").slice_spacing is None


def test_an_imagej_composite_stored_as_rgb_has_channels(tmp_path):
    text = "ImageJ=1.54f\nchannels=3\nmode=composite\n"
    tifffile.imwrite(tmp_path / "a.tif", noise("YXS", "u2"), description=text, metadata=None)
    image = ng.read_image(tmp_path / "a.tif")
    assert (image.channels, image.colour) == (("0", "1", "2"), False)
    np.testing.assert_array_equal(image.plane()[2], noise("YXS", "u2")[..., 2])


@pytest.mark.parametrize("lazy", [False, True])
def test_a_palette_tiff_is_read_as_a_palette_png_is(tmp_path, monkeypatch, lazy):
    monkeypatch.setattr(tiff, "EAGER_PIXELS", 1 if lazy else 2**20)
    image = PIL.Image.fromarray(noise("YXS")).quantize(16)
    image.save(tmp_path / "a.tif")
    read = ng.read_image(tmp_path / "a.tif")
    assert read.colour
    np.testing.assert_array_equal(read.pixels, image.convert("RGB"))
    np.testing.assert_array_equal(ng.read_labels(tmp_path / "a.tif").pixels, image)


@pytest.mark.parametrize("axes", ["YX", "QYX"])
def test_a_palette_tiff_need_not_name_its_axes(tmp_path, axes):
    indices = np.arange(600, dtype=np.uint8).reshape((2, 20, 15) if "Q" in axes else (20, 30))
    colours = np.outer([256, 0, 128], np.arange(256)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", indices, photometric="palette", colormap=colours)
    read = ng.read_image(tmp_path / "a.tif")
    assert read.colour and read.axes == axes + "C"
    np.testing.assert_array_equal(read.pixels[..., 0], indices)


def test_imagejs_lookup_table_changes_no_value(tmp_path):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", noise("YX"), imagej=True, colormap=green)
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.tif").pixels, noise("YX"))


def test_many_unnamed_channels_on_the_last_axis(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise("YXQ"))
    assert ng.read_image(tmp_path / "a.tif").axes == "YXC"
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.tif", 5).pixels, noise("YXQ")[..., 5])
    assert ng.read_image(tmp_path / "a.tif", axes="TYX").shape == (40, 50, 6)


@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_unnamed_planes_come_with_a_note_and_can_be_named(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", noise("QYX"), **options)
    assert "6 planes" in ng.read_image(tmp_path / "a.tif").notes[0]
    named = ng.read_image(tmp_path / "a.tif", axes="CYX")
    assert (named.notes, named.plane().shape) == ((), (6, 40, 50))
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.tif", 4).pixels, noise("QYX")[4])


def test_a_channel_of_a_z_stack_is_answered_with_its_axes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise("ZYX"), imagej=True, metadata={"axes": "ZYX"})
    assert "axes CYX" in ng.read_image(tmp_path / "a.tif", 0).notes[0]
    with pytest.raises(ng.InputError, match=r"no channel 1.*axes CYX"):
        ng.read_image(tmp_path / "a.tif", 1)
    assert ng.read_image(tmp_path / "a.tif", 1, axes="CYX").shape == (40, 50)


def test_a_folder_of_other_files_is_not_replaced_by_a_store(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr/notes.txt").touch()
    with pytest.raises(ng.InputError, match="no Zarr store"):
        ng.write_image(tmp_path / "a.zarr", noise("YX"))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.png", "a.zarr"])
def test_a_write_that_fails_halfway_leaves_the_old_image(tmp_path, name):
    def fail(block):
        raise OSError(28, "No space left on device")

    ng.write_image(tmp_path / name, noise("YX"))
    failing = da.zeros((40, 50), dtype="u1").map_blocks(fail, meta=np.empty((0, 0), "u1"))
    with pytest.raises(ng.InputError, match="No space"):
        ng.write_image(tmp_path / name, failing)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    np.testing.assert_array_equal(ng.read_image(tmp_path / name).pixels, noise("YX"))
