"""Files with several images, or with fewer planes than they list."""

import csv

import numpy as np
import pytest
import tifffile
import zarr

import napari_gestalt as ng
from napari_gestalt.cli import main
from napari_gestalt.io import tiff

LARGE = np.pad(np.full((4, 5), 7, np.uint16), ((3, 33), (6, 39)))
SMALL = np.pad(np.full((2, 3), 9, np.uint16), 4)
SERIES = np.arange(1, 5 * 2 * 8 * 9 + 1, dtype=np.uint16).reshape(5, 2, 8, 9)


def write_ome(path, *images):
    with tifffile.TiffWriter(path, ome=True) as file:
        for name, pixels, size in images:
            file.write(pixels, metadata={"Name": name, "PhysicalSizeX": size})


@pytest.mark.parametrize("second", [SMALL, LARGE[::-1]], ids=["smaller", "as large"])
def test_each_ome_image_has_its_own_pixels_and_size(tmp_path, second):
    path = tmp_path / "a.ome.tif"
    write_ome(path, ("wide", LARGE, 0.65), ("close", second, 0.16))
    assert ng.list_images(path) == ["wide", "close"]
    for scene, pixels, size in ((0, LARGE, 0.65), ("close", second, 0.16)):
        image = ng.read_image(path, scene=scene)
        np.testing.assert_array_equal(image.pixels, pixels)
        assert image.spacing == (size, size)
    for scene, message in ((None, "2 images"), (2, "no image 2"), ("far", "no image 'far'")):
        with pytest.raises(ng.InputError, match=message):
            ng.read_image(path, scene=scene)


def test_positions_that_are_alike_can_also_be_read_as_one_stack(tmp_path):
    write_ome(tmp_path / "a.ome.tif", ("same", LARGE, 0.5), ("same", 2 * LARGE, 0.5))
    assert ng.list_images(tmp_path / "a.ome.tif") == ["0", "1"]
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.ome.tif").pixels, [LARGE, 2 * LARGE])


def test_a_plain_tiff_keeps_a_small_image_and_drops_a_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(LARGE, metadata=None)
        file.write(SMALL[:7, :5], metadata=None, subfiletype=1)
        file.write(SMALL, metadata=None)
    assert len(ng.list_images(tmp_path / "a.tif")) == 2
    np.testing.assert_array_equal(ng.read_labels(tmp_path / "a.tif", scene=1).pixels, SMALL)


def test_the_fields_of_a_plate_are_scenes(tmp_path):
    plate = {"plate": {"wells": [{"path": "B/2"}]}}
    root = zarr.create_group(tmp_path / "p.zarr", zarr_format=2, attributes=plate)
    root.create_group("B/2", attributes={"well": {"images": [{"path": "0"}, {"path": "1"}]}})
    for index, pixels in enumerate((LARGE, SMALL)):
        ng.write_image(tmp_path / "field.zarr", pixels, 1 + index)
        (tmp_path / "field.zarr").rename(tmp_path / f"p.zarr/B/2/{index}")
    assert ng.list_images(tmp_path / "p.zarr") == ["B/2/0", "B/2/1"]
    image = ng.read_image(tmp_path / "p.zarr", scene="B/2/1")
    assert (image.shape, image.spacing) == (SMALL.shape, (2, 2))


def test_commands_take_each_scene_by_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ome("a.ome.tif", ("wide", LARGE, 0.5), ("close", SMALL, 2))
    assert not main(["contours", "a.ome.tif", "--measure", "a.csv"])
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [(row["file"], float(row["area"])) for row in rows] == [("a_0", 5), ("a_1", 24)]
    assert not main(["segment", "a.ome.tif", "-o", "out", "--diameter", "20"])
    written = [ng.read_labels(f"out/a_{scene}.tif") for scene in range(2)]
    assert [(one.shape, one.spacing[0]) for one in written] == [((40, 50), 0.5), ((10, 11), 2)]


def write_aborted(path, planes, order="XYCZT"):
    """Five frames of two channels are announced, and `planes` are there."""
    data = "".join(
        f'<TiffData IFD="{page}" FirstT="{t}" FirstC="{c}" PlaneCount="1"/>'
        for page, (t, c) in enumerate(planes)
    )
    text = (
        f'<?xml version="1.0"?><OME><Image ID="Image:0"><Pixels DimensionOrder="{order}" '
        'Type="uint16" SizeX="9" SizeY="8" SizeC="2" SizeZ="1" SizeT="5" PhysicalSizeX="0.5">'
        f"{data}</Pixels></Image></OME>"
    )
    pages = np.stack([SERIES[at] for at in planes])
    tifffile.imwrite(path, pages, description=text, metadata=None, photometric="minisblack")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("order", ["XYCZT", "XYZTC"])
@pytest.mark.parametrize("count", [6, 7])
def test_an_aborted_acquisition_gives_its_whole_frames(tmp_path, monkeypatch, count, order, lazy):
    monkeypatch.setattr(tiff, "EAGER_PIXELS", 1 if lazy else 2**20)
    write_aborted(tmp_path / "a.ome.tif", list(np.ndindex(5, 2))[:count], order)
    image = ng.read_image(tmp_path / "a.ome.tif", 1)
    np.testing.assert_array_equal(image.pixels, SERIES[:3, 1])
    assert (image.axes, image.spacing) == ("TYX", (0.5, 0.5))
    assert "first 3 of its 5 frames" in image.notes[0]


def test_a_gap_among_the_planes_is_never_filled_with_zeros(tmp_path):
    write_aborted(tmp_path / "a.ome.tif", [at for at in np.ndindex(5, 2) if at[0] != 1])
    with pytest.raises(ng.InputError, match="2 of the 10 planes"):
        ng.read_image(tmp_path / "a.ome.tif")
