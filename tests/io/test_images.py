import pickle

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_gestalt as ng
from napari_gestalt.io import ome_zarr, ome_zarr_writer, tiff, tiff_writer

DATA = np.random.default_rng(0).integers(0, 9, (2, 3, 20, 30)).astype(np.uint16)
PLANE = DATA[0, 0]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", ["é 1.TIF", "a.ome.zarr"])
@pytest.mark.parametrize("spacing", [None, (0.325, 50.0)])
@pytest.mark.parametrize("pixels", [PLANE, DATA[0], PLANE * np.uint32(2**28), PLANE[:1, :1]])
def test_round_trips(tmp_path, name, spacing, pixels, lazy):
    for _ in range(2):
        ng.write_image(tmp_path / name, da.from_array(pixels) if lazy else pixels, spacing)
    picture = ng.read_labels(tmp_path / name)
    np.testing.assert_array_equal(picture.pixels, pixels, strict=False)
    assert picture.shape == pixels.shape
    assert picture.spacing == pytest.approx(spacing)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("budget", [2**19, 2**21, 2**24])
def test_a_lazy_stack_is_written_piece_by_piece(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(tiff_writer, "EAGER_PIXELS", budget)
    pixels = (np.arange(3 * 1100 * 600) % 251).astype(np.uint8).reshape(3, 1100, 600)
    ng.write_image(tmp_path / "a.tif", da.from_array(pixels, chunks=(1, 700, 400)))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        np.testing.assert_array_equal(file.asarray(), pixels)
        assert not file.pages.first.is_tiled  # ImageJ opens no tiled file.


def test_a_vast_plane_is_written_in_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_writer, "MAX_PIXELS", 100)
    ng.write_image(tmp_path / "a.tif", da.from_array(np.tile(PLANE, (30, 20))))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        np.testing.assert_array_equal(file.asarray(), np.tile(PLANE, (30, 20)))
        assert file.pages.first.is_tiled


@pytest.mark.parametrize(
    ("units", "spacing"),
    [
        ({"unit": "\\u00B5m", "yunit": "nm"}, (0.0005, 0.25)),
        ({"unit": "\\u00C5"}, (0.5e-4, 0.25e-4)),
        ({"unit": "pixel"}, None),
    ],
)
def test_units_as_imagej_writes_them(tmp_path, units, spacing):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, imagej=True, resolution=(4, 2), metadata=units)
    assert ng.read_image(tmp_path / "a.tif").spacing == pytest.approx(spacing)


def test_each_file_of_an_ome_set_gives_its_own_position(tmp_path):
    images = "".join(
        f'<Image ID="Image:{i}"><Pixels ID="Pixels:{i}" DimensionOrder="XYCZT" Type="uint16" '
        'SizeX="30" SizeY="20" SizeC="1" SizeZ="1" SizeT="1"><TiffData IFD="0" PlaneCount="1">'
        f'<UUID FileName="{i}.ome.tif">urn:uuid:{i}</UUID></TiffData></Pixels></Image>'
        for i in range(3)
    )
    for i, plane in enumerate(DATA[0]):
        text = f'<?xml version="1.0"?><OME UUID="urn:uuid:{i}">{images}</OME>'
        tifffile.imwrite(tmp_path / f"{i}.ome.tif", plane, description=text, metadata=None)
    for i, plane in enumerate(DATA[0]):
        np.testing.assert_array_equal(
            ng.read_image(tmp_path / f"{i}.ome.tif").pixels, plane, strict=True
        )


@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "compression": "zlib"}])
def test_the_levels_and_channel_names_of_an_ome_tiff(tmp_path, options):
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", byteorder=">") as file:
        file.write(DATA[:, 0], subifds=1, metadata=metadata, **options)
        file.write(DATA[:, 0, ::2, ::2], subfiletype=1, **options)
    stored = ng.read_image(tmp_path / "a.ome.tif")
    assert (stored.axes, stored.channels, stored.is_labels) == ("YXC", ("DAPI", "GFP"), False)
    np.testing.assert_array_equal(stored.coarser(), [np.dstack(DATA[:, 0, ::2, ::2])])


def test_a_hyperstack_becomes_frames_and_is_written_as_it_was(tmp_path):
    metadata = {"axes": "TZYX", "unit": "nm", "spacing": 500, "finterval": 2, "tunit": "min"}
    tifffile.imwrite(
        tmp_path / "a.tif", DATA, imagej=True, resolution=(0.01, 0.005), metadata=metadata
    )
    picture = ng.read_image(tmp_path / "a.tif")
    assert picture.shape == (6, 20, 30)
    assert picture.spacing == pytest.approx((0.2, 0.1))
    ng.write_image(tmp_path / "b.tif", picture)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.series[0].axes, file.pages.first.resolution) == ("TZYX", (10, 5))
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["finterval"]) == (0.5, 120)
        np.testing.assert_array_equal(file.asarray(), DATA)


@pytest.mark.parametrize("compression", ["lzw", "zstd", "packbits"])
def test_ome_tiff_needs_a_channel(tmp_path, compression):
    metadata = {"axes": "CTYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 2, "PhysicalSizeYUnit": "mm"}
    path = tmp_path / "a.ome.tif"
    options = {"compression": compression, "photometric": "minisblack", "byteorder": ">"}
    tifffile.imwrite(path, DATA, metadata=metadata, **options)
    picture = ng.read_image(path, channel=1)
    np.testing.assert_array_equal(picture.pixels, DATA[1])
    assert picture.spacing == (2000, 0.5)
    for channel, message in ((None, "2 channels"), (2, "no channel 2")):
        with pytest.raises(ng.InputError, match=message):
            ng.read_image(path, channel).grey()


def test_planes_saved_one_by_one_or_as_colours_are_frames(tmp_path):
    for plane in DATA[0]:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    tifffile.imwrite(tmp_path / "b.tif", DATA[0], photometric="rgb", planarconfig="separate")
    for name in ("a.tif", "b.tif"):
        np.testing.assert_array_equal(ng.read_labels(tmp_path / name).pixels, DATA[0])


def test_a_printers_resolution_is_no_pixel_size(tmp_path):
    Image.fromarray(PLANE).save(tmp_path / "a.tif", dpi=(300, 300))
    assert ng.read_image(tmp_path / "a.tif").spacing is None


def test_a_palette_gives_labels_indices_and_images_colours(tmp_path):
    image = Image.fromarray(PLANE.astype(np.uint8))
    image.putpalette([255 - index for index in range(27)])
    image.save(tmp_path / "a.png")
    np.testing.assert_array_equal(ng.read_labels(tmp_path / "a.png").pixels, PLANE)
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.png", 1).pixels, 254 - 3 * PLANE)


def test_deep_colour_png_and_jpeg(tmp_path):
    colours = np.ascontiguousarray(DATA[0].transpose(1, 2, 0))
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(colours))
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.png").pixels, colours)
    Image.new("CMYK", (30, 20), (0, 0, 0, 255)).save(tmp_path / "a.JPG")
    np.testing.assert_array_equal(ng.read_image(tmp_path / "a.JPG").pixels, np.zeros((20, 30, 3)))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_with_channels_levels_and_labels(tmp_path, version):
    def describe(group, metadata):
        group.attrs.update({"ome": metadata} if version == 3 else metadata)

    def image(group, pixels):
        axes = [{"name": "c", "type": "channel"}]
        axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]
        levels = []
        for step in (1, 2):
            group.create_array(f"s{step}", data=pixels[:, ::step, ::step])
            scale = {"type": "scale", "scale": [1, 100 * step, 200 * step]}
            levels.append({"path": f"s{step}", "coordinateTransformations": [scale]})
        describe(group, {"multiscales": [{"axes": axes, "datasets": levels}]})

    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=version).create_group("0")
    image(root, DATA[0])
    describe(root.create_group("labels"), {"labels": ["cells"]})
    image(root["labels"].create_group("cells"), DATA[1, :1])
    picture = ng.read_image(tmp_path / "a.zarr", channel=2)
    np.testing.assert_array_equal(picture.pixels, DATA[0, 2])
    assert picture.spacing == pytest.approx((0.1, 0.2))
    np.testing.assert_array_equal(ng.read_labels(tmp_path / "a.zarr").pixels, DATA[1, 0])


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("version", ["0.4", "0.6"])
def test_a_written_pyramid_lies_on_the_store_that_was_read(tmp_path, monkeypatch, version, lazy):
    monkeypatch.setattr(ome_zarr_writer, "COARSEST", 16)
    monkeypatch.setattr(ome_zarr, "EAGER_PIXELS", 1 if lazy else 2**20)
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    shift = {"type": "translation", "translation": [0, 1000, 2000]}
    steps = [{"type": "scale", "scale": [900, 500, 250]}, shift]
    pyramid = {"axes": axes, "datasets": [{"path": "s", "coordinateTransformations": steps}]}
    if version == "0.6":
        sequence = {"type": "sequence", "output": {"name": "own"}, "transformations": steps}
        pyramid = {
            "coordinateSystems": [{"name": "own", "axes": axes}],
            "datasets": [{"path": "s", "coordinateTransformations": [sequence]}],
        }
    group = zarr.create_group(tmp_path / "a.zarr", attributes={"ome": {"multiscales": [pyramid]}})
    group.create_array("s", data=DATA[0])
    picture = ng.read_image(tmp_path / "a.zarr")
    assert picture.spacing == (0.5, 0.25)
    ng.write_image(tmp_path / "b.zarr", picture)
    (written,) = zarr.open(tmp_path / "b.zarr").attrs["multiscales"]
    assert written["axes"] == axes
    coarse = [{"type": "scale", "scale": [900, 1000, 500]}, shift]
    assert [level["coordinateTransformations"] for level in written["datasets"]] == [steps, coarse]
    np.testing.assert_array_equal(
        ng.read_image(tmp_path / "b.zarr").coarser(), [DATA[0, :, ::2, ::2]]
    )


def test_a_converted_file_and_a_well_stand_for_their_images(tmp_path):
    root = zarr.create_group(tmp_path, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    root.create_group("OME")
    ng.write_image(tmp_path / "a.zarr", PLANE)
    assert ng.list_images(tmp_path) == ["0"]
    ng.write_image(tmp_path / "b.zarr", PLANE)
    assert ng.list_images(tmp_path) == ["a.zarr", "b.zarr"]
    root.attrs.put({"well": {"images": [{"path": "b.zarr"}]}})
    assert ng.list_images(tmp_path) == ["b.zarr"]


def test_a_large_chunk_is_decoded_once(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(9000, 9000), chunks=(9000, 9000), dtype="u1")
    assert ng.read_image(tmp_path / "a.zarr").pixels.numblocks == (1, 1)


@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "compression": "zlib"}])
def test_a_large_tiff_stays_lazy_and_can_go_to_a_worker(tmp_path, monkeypatch, options):
    monkeypatch.setattr(tiff, "EAGER_PIXELS", 100)
    tifffile.imwrite(tmp_path / "a.tif", DATA[:, 0], **options)
    pixels = ng.read_image(tmp_path / "a.tif").pixels
    assert isinstance(pixels, da.Array)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pixels)).compute(), DATA[:, 0])


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"ome": True}, {"metadata": None}, {"compression": "zlib"}, "png"],
    ids=str,
)
def test_a_truncated_file_is_never_read_wrongly(tmp_path, options):
    if options == "png":
        path, pixels = tmp_path / "a.png", PLANE
        ng.write_image(path, pixels)
    else:
        path, pixels = tmp_path / "a.tif", DATA[:, 0]
        tifffile.imwrite(path, pixels, **options)
    whole, refused = path.read_bytes(), 0
    for length in np.linspace(0, len(whole) - 1, 60).astype(int):
        path.write_bytes(whole[:length])
        try:
            np.testing.assert_array_equal(ng.read_labels(path).pixels, pixels)
        except ng.InputError as error:
            refused += path.name in str(error)
    assert refused > 50


def test_a_large_tiff_that_is_cut_short_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "EAGER_PIXELS", 100)
    ng.write_image(tmp_path / "a.tif", DATA[0])
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-9])
    with pytest.raises(ng.InputError, match="end early"):
        ng.read_image(tmp_path / "a.tif")


def test_a_damaged_chunk_of_a_large_store_is_named_when_it_is_read(tmp_path):
    store = zarr.create_array(tmp_path / "a.zarr", shape=(9000, 9000), chunks=(90, 90), dtype="u1")
    store[0, 0] = 1
    (tmp_path / "a.zarr/c/0/0").write_bytes(b"cut")
    pixels = ng.read_image(tmp_path / "a.zarr").pixels
    with pytest.raises(ng.InputError, match=r"a\.zarr: damaged"):
        pixels[:9, :9].compute()


def test_huge_labels_are_refused_unread(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(10**5, 10**5), chunks=(2000, 2000), dtype="u1")
    with pytest.raises(ng.InputError, match="over the limit"):
        ng.read_labels(tmp_path / "a.zarr")


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_two_unnamed_channels_on_the_last_axis(tmp_path, name):
    save = tifffile.imwrite if name == "a.tif" else zarr.save_array
    save(tmp_path / name, np.dstack([0 * PLANE, PLANE]))
    np.testing.assert_array_equal(ng.read_image(tmp_path / name, 1).pixels, PLANE)
    with pytest.raises(ng.InputError, match="2 channels"):
        ng.read_image(tmp_path / name).grey()
