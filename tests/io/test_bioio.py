"""CZI and LIF files, written here. No library writes ND2."""

import struct
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import dask.array as da
import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.io import bioio

DATA = np.random.default_rng(0).integers(0, 255, (3, 2, 20, 30), np.uint8)


@pytest.mark.parametrize("kind", ["czi", "nd2", "lif"])
def test_a_missing_reader_is_named(tmp_path, monkeypatch, kind):
    monkeypatch.setitem(sys.modules, f"bioio_{kind}", None)
    (tmp_path / f"a.{kind}").write_bytes(b"pixels")
    with pytest.raises(ng.InputError, match=rf"pip install 'napari-gestalt\[{kind}\]'"):
        ng.read_image(tmp_path / f"a.{kind}")


@pytest.mark.parametrize("kind", ["czi", "nd2", "lif"])
def test_a_damaged_file_is_named(tmp_path, kind):
    pytest.importorskip(f"bioio_{kind}")
    (tmp_path / f"a.{kind}").write_bytes(b"pixels" * 99)
    with pytest.raises(ng.InputError, match=f"a.{kind}: damaged"):
        ng.read_image(tmp_path / f"a.{kind}")


def new_czi(path):
    pytest.importorskip("bioio_czi")
    from pylibCZIrw import czi

    return czi.create_czi(str(path))


@pytest.mark.parametrize("lazy", [False, True])
def test_czi_channels_and_voxels(tmp_path, monkeypatch, lazy):
    monkeypatch.setattr(bioio, "EAGER_PIXELS", 1 if lazy else 2**20)
    with new_czi(tmp_path / "a.czi") as file:
        for z, c in np.ndindex(3, 2):
            file.write(DATA[z, c, ..., None], plane={"Z": z, "C": c, "T": 0})
        sizes = {"scale_x": 0.25e-6, "scale_y": 0.5e-6, "scale_z": 2e-6}
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, **sizes)
    image = ng.read_image(tmp_path / "a.czi")
    assert (image.axes, image.channels) == ("ZYXC", ("DAPI", "GFP"))
    assert (image.slice_spacing, *image.spacing) == (2, 0.5, 0.25)
    np.testing.assert_array_equal(image.plane(2), DATA[2])


def test_czi_scenes_with_no_metadata_are_not_dropped_unseen(tmp_path):
    with new_czi(tmp_path / "a.czi") as file:
        for scene in range(2):
            file.write(DATA[scene, 0, ..., None], (100 * scene, 0), scene=scene)
    with pytest.raises(ng.InputError, match="2 scenes"):
        ng.list_images(tmp_path / "a.czi")


def test_the_tiles_of_a_czi_mosaic_are_joined(tmp_path):
    with new_czi(tmp_path / "a.czi") as file:
        for tile in range(3):
            file.write(DATA[tile, 0, ..., None], (30 * tile, 0))
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.czi").pixels, np.hstack(DATA[:, 0]))


def test_czi_colours_are_red_first(tmp_path):
    with new_czi(tmp_path / "a.czi") as file:
        file.write(np.dstack(DATA[::-1, 0]).copy())
    image = ng.read_image(tmp_path / "a.czi")
    assert image.colour
    np.testing.assert_array_equal(image.plane(), DATA[:, 0])


def lif_series(number, pixels, metres):
    """The XML of a (T, C, Y, X) series with square pixels, and its block of memory."""
    frames, _, height, width = pixels.shape
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" LUTName="{name}" '
        'NameOfMeasuredQuantity="" IsLUTInverted="0" '
        f'Min="0" Max="255" Unit="" BytesInc="{index * height * width}" BitInc="0"/>'
        for index, name in enumerate(("Blue", "Green"))
    )
    axes = [(1, width, metres, "m", 1), (2, height, metres, "m", width)]
    axes.append((4, frames, 30, "s", pixels[0].size))
    dimensions = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{count}" Origin="0" '
        f'Length="{step * (count - 1)}" Unit="{unit}" BytesInc="{stride}" BitInc="0"/>'
        for axis, count, step, unit, stride in axes
    )
    xml = (
        f'<Element Name="Series{number}" UniqueID="{number}"><Data><Image><ImageDescription>'
        f"<Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>"
        f'</Image></Data><Memory Size="{pixels.size}" MemoryBlockID="Block{number}"/></Element>'
    )
    head = struct.pack("<BQBI", 42, pixels.size, 42, 6) + f"Block{number}".encode("utf-16-le")
    return xml, struct.pack("<II", 112, len(head)) + head + pixels.tobytes()


@pytest.mark.parametrize("lazy", [False, True])
def test_lif_series_channels_and_calibration(tmp_path, monkeypatch, lazy):
    monkeypatch.setattr(bioio, "EAGER_PIXELS", 1 if lazy else 2**20)
    pytest.importorskip("bioio_lif")
    texts, blocks = zip(lif_series(1, DATA, 5e-7), lif_series(2, DATA[..., :9], 2e-7), strict=True)
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data>'
        f"<Children>{''.join(texts)}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<BI", 42, len(xml)) + xml.encode("utf-16-le")
    (tmp_path / "a.lif").write_bytes(struct.pack("<II", 112, len(head)) + head + b"".join(blocks))
    assert ng.list_images(tmp_path / "a.lif") == ["Series1", "Series2"]
    image = ng.read_image(tmp_path / "a.lif", scene="Series2")
    assert (image.axes, image.channels, image.spacing) == ("TYXC", ("Blue", "Green"), (0.2, 0.2))
    assert image.frame_interval == 30
    np.testing.assert_array_equal(image.plane(1), DATA[1, ..., :9])


@pytest.mark.parametrize(("side", "spacing"), [(1.0, None), (0.5, (0.5, 0.5))])
def test_an_nd2_file_with_no_calibration_is_not_in_micrometres(
    tmp_path, monkeypatch, side, spacing
):
    sizes = pytest.importorskip("bioio_base.types").PhysicalPixelSizes(1.0, side, side)
    data = SimpleNamespace(data=da.from_array(DATA[0, 0]), shape=(20, 30), dims="YX")
    reader = Mock(scenes=["a"], shape=data.shape, xarray_dask_data=data, physical_pixel_sizes=sizes)
    reader.configure_mock(**{"dims.order": "YX", "time_interval": None, "channel_names": None})
    monkeypatch.setattr(bioio, "_reader", lambda path: reader)
    (tmp_path / "a.nd2").touch()
    assert ng.read_image(tmp_path / "a.nd2").spacing == spacing
