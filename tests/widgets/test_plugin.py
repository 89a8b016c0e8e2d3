"""The manifest, the File menu, and the widgets in a real viewer."""

import json
import zipfile

import napari
import npe2
import numpy as np
import pytest
import tifffile
from napari.layers import Image, Labels

from napari_gestalt.cli import main
from napari_gestalt.compute import silent
from napari_gestalt.contours import extract_contours, to_labels
from napari_gestalt.errors import InputError
from napari_gestalt.io import OutlineSet, read_labels, read_outlines, write_image, write_outlines
from napari_gestalt.io.images import IMAGE_FORMATS
from napari_gestalt.widgets import readers
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.inputs import Pixels
from napari_gestalt.widgets.contours import ContoursWidget
from napari_gestalt.widgets.readers import image_reader, outline_reader
from napari_gestalt.widgets.segment import SegmentWidget
from napari_gestalt.widgets.writers import save_outlines

PLUGIN = "napari-gestalt"
MANIFEST = npe2.PluginManifest.from_distribution(PLUGIN)


@pytest.fixture
def plugins(npe2pm):
    npe2pm.register(MANIFEST.model_copy(deep=True))
    npe2pm.register(npe2.PluginManifest.from_distribution("napari"))


def test_every_command_imports_and_every_widget_is_in_a_layers_menu():
    MANIFEST.validate_imports()
    menus = MANIFEST.contributions.menus
    assert all(name.startswith("napari/layers/") for name in menus)
    listed = [item.command for items in menus.values() for item in items]
    assert sorted(listed) == sorted(widget.command for widget in MANIFEST.contributions.widgets)


@pytest.mark.parametrize("key", [sample.key for sample in MANIFEST.contributions.sample_data])
def test_samples_open(viewer, plugins, key):
    image, *labels = viewer.open_sample(PLUGIN, key)
    assert np.ptp(image.data) > 100
    assert all(layer.data.shape == image.data.shape for layer in labels)


@pytest.mark.parametrize("name", ["a.geojson", "RoiSet.zip", "a_cp_outlines.txt"])
def test_outlines_are_saved_and_opened(viewer, plugins, discs, tmp_path, name):
    path, again = tmp_path / name, tmp_path / f"again {name}"
    viewer.add_labels(discs[1]).save(str(path), plugin=PLUGIN)
    (shapes,) = viewer.open(path, plugin=PLUGIN)
    shapes.add_lines([[0, 0], [5, 5]])
    shapes.save(str(again), plugin=PLUGIN)
    labels = to_labels(read_outlines(again).outlines, discs[1].shape)
    np.testing.assert_array_equal(labels, discs[1])


def test_opened_outlines_lie_on_the_image(
    viewer, plugins, open_widget, click, discs, tmp_path, monkeypatch
):
    stack = np.stack([discs[1] * 0, discs[1]])
    viewer.add_labels(stack).save(str(tmp_path / "a.geojson"), plugin=PLUGIN)
    viewer.add_image(stack, scale=(2, 0.3, 0.3))
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    (shapes,) = viewer.open(tmp_path / "a.geojson", plugin=PLUGIN)
    click(open_widget(ContoursWidget, objects=shapes))
    np.testing.assert_array_equal(viewer.layers[-1].data, stack)


def test_images_open_with_their_pixel_size_and_channels(viewer, plugins, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 99, (5, 2, 16, 20), np.uint16)
    metadata = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(4, 2), metadata=metadata)
    _, second = viewer.open(tmp_path / "a.tif", plugin=PLUGIN)
    np.testing.assert_array_equal(second.data, pixels[:, 1])
    assert tuple(second.scale) == (1, 0.5, 0.25) and second.units[-1] == "micrometer"

    write_image(tmp_path / "b.zarr", pixels[0, 0], (0.2, 0.2))
    (layer,) = viewer.open(tmp_path / "b.zarr", plugin=PLUGIN)
    assert tuple(layer.scale) == (0.2, 0.2)


def test_a_pyramid_opens_multiscale_with_its_channels_named(viewer, plugins, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 99, (3, 2, 64, 80), np.uint16)
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["GFP", "DAPI"]}, "PhysicalSizeZ": 2}
    metadata |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    with tifffile.TiffWriter(tmp_path / "0.5 uM.ome.tif") as tiff:
        tiff.write(pixels, subifds=1, metadata=metadata, photometric="minisblack")
        tiff.write(pixels[..., ::2, ::2], subfiletype=1, photometric="minisblack")
    _, second = viewer.open(tmp_path / "0.5 uM.ome.tif", plugin=PLUGIN)
    assert (second.name, second.axis_labels) == ("0.5 uM DAPI", ("z", "y", "x"))
    assert tuple(second.scale) == (2, 0.5, 0.5)
    np.testing.assert_array_equal(second.data[1], pixels[:, 1, ::2, ::2])


def test_the_labels_of_a_command_open_as_labels(viewer, plugins, discs, tmp_path):
    write_image(tmp_path / "a.tif", discs[0].astype(np.uint8), (0.5, 0.5))
    assert not main(["segment", str(tmp_path / "a.tif"), "-o", str(tmp_path / "out")])
    image, labels = viewer.open([tmp_path / "a.tif", tmp_path / "out" / "a.tif"], plugin=PLUGIN)
    assert isinstance(image, Image) and isinstance(labels, Labels)
    assert tuple(labels.scale) == (0.5, 0.5)


@pytest.mark.parametrize("role", ["objects", "outlines"])
@pytest.mark.parametrize("names", ["tzyx", "abyx"])
def test_a_part_of_a_series_is_saved_where_it_lies(
    thresholded, viewer, plugins, open_widget, click, discs, tmp_path, monkeypatch, role, names
):
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    series = np.broadcast_to(np.pad(discs[0], (400, 0), constant_values=20), (2, 3, 520, 560))
    viewer.add_image(series, name="x", axis_labels=tuple(names))
    viewer.dims.point, viewer.scene.camera.center = (1, 1, 0, 0), (460, 480)
    viewer.scene.camera.zoom = 4
    assert click(open_widget(SegmentWidget, area=Area.VISIBLE)) == "Found 12 objects."
    viewer.layers[f"x {role}"].save(str(tmp_path / "a.geojson"), plugin=PLUGIN)
    (shapes,) = viewer.open(tmp_path / "a.geojson", plugin=PLUGIN)
    centres = [shapes.data_to_world(ring.mean(axis=0)) for ring in shapes.data]
    np.testing.assert_allclose(np.mean(centres, axis=0), (1, 1, 460, 480), atol=0.5)


@pytest.mark.parametrize("ours_first", [True, False])
def test_naparis_own_saving_is_as_without_the_plugin(viewer, npe2pm, discs, tmp_path, ours_first):
    viewer.add_labels(discs[1], name="cells")
    viewer.add_shapes([[[0, 0], [5, 5]]], shape_type="line", name="lines")
    builtins = npe2.PluginManifest.from_distribution("napari")

    def saved(folder, *manifests):
        for manifest in manifests:
            npe2pm.register(manifest.model_copy(deep=True))
        viewer.layers.save(str(folder), plugin="napari")
        for layer in viewer.layers:
            layer.save(str(folder / f"only {layer.name}"))
        for manifest in manifests:
            npe2pm.unregister(manifest.name)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    expected = saved(tmp_path / "without", builtins)
    assert set(expected) == {"cells.tif", "lines.csv", "only cells.tif", "only lines.csv"}
    assert saved(tmp_path / "with", *[MANIFEST, builtins][:: 1 if ours_first else -1]) == expected


def test_two_layers_are_not_saved_as_one(viewer, plugins, discs, tmp_path):
    layers = [viewer.add_labels(discs[1]), viewer.add_shapes([[[0, 0], [5, 5]]])]
    with pytest.raises(InputError, match="one layer"):
        save_outlines(str(tmp_path / "a.geojson"), [one.as_layer_data_tuple() for one in layers])


def test_the_readers_decline_what_is_not_theirs(viewer, plugins, discs, tmp_path):
    write_image(tmp_path / "folder" / "a.png", discs[1])
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        archive.write(tmp_path / "folder" / "a.png", "a.png")
    assert image_reader(str(tmp_path / "folder")) is None
    assert outline_reader(str(tmp_path / "pictures.zip")) is None
    assert image_reader("https://example.invalid/a.zarr") is None
    assert outline_reader("https://example.invalid/a.geojson") is None
    ((pixels, *_),) = npe2.read([str(tmp_path / "folder")], stack=False)
    np.testing.assert_array_equal(pixels, discs[1])


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif", "a.zarr"])
def test_saved_labels_keep_their_axes_and_calibration(viewer, plugins, discs, tmp_path, name):
    stack = np.broadcast_to(discs[1], (2, 3, *discs[1].shape))
    place = {"scale": (1, 2000, 500, 250), "units": ("pixel", "nm", "nm", "nm")}
    layer = viewer.add_labels(stack, axis_labels=tuple("tzyx"), **place)
    layer.save(str(tmp_path / name), plugin=PLUGIN)
    labels = read_labels(tmp_path / name)
    assert (labels.axes, labels.spacing, labels.slice_spacing) == ("TZYX", (0.5, 0.25), 2)
    viewer.layers.clear()
    (again,) = viewer.open(tmp_path / name, plugin=PLUGIN)
    assert isinstance(again, Labels) and tuple(again.scale) == (1, 2, 0.5, 0.25)
    np.testing.assert_array_equal(again.data, stack)


@pytest.mark.parametrize("name", ["a.geojson", "a.zip"])
def test_saved_outlines_are_measured_again_in_micrometres(
    viewer, plugins, open_widget, click, discs, tmp_path, name
):
    viewer.add_labels(discs[1], scale=(0.5, 0.25), units=("um", "um"))
    for path in (tmp_path / name, tmp_path / f"again {name}"):
        viewer.layers.pop().save(str(path), plugin=PLUGIN)
        assert read_outlines(path).spacing == (0.5, 0.25)
        viewer.open(path, plugin=PLUGIN)
    click(widget := open_widget(ContoursWidget))
    areas = np.bincount(discs[1].ravel())[1:] / 8
    np.testing.assert_allclose(widget.review.found.table["area"], areas, rtol=0.02)


def test_each_image_of_a_file_and_its_outlines_have_their_own_pixel_size(
    viewer, plugins, tmp_path, monkeypatch
):
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for name, side, step in [("wide", 40, 0.65), ("close", 60, 0.16)]:
            metadata = {"axes": "YX", "Name": name, "PhysicalSizeX": step, "PhysicalSizeY": step}
            tiff.write(np.eye(side, dtype=np.uint8), metadata=metadata)
    layers = viewer.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    assert [(one.name, len(one.data), one.scale[0], one.visible) for one in layers] == [
        ("a close", 60, 0.16, False),
        ("a wide", 40, 0.65, True),
    ]
    outlines = extract_contours(np.pad(np.ones((20, 20), int), 20))
    write_outlines(tmp_path / "a.geojson", [OutlineSet(outlines, shape=(60, 60))])
    assert viewer.open(tmp_path / "a.geojson", plugin=PLUGIN)[0].scale[0] == 0.16
    write_outlines(tmp_path / "a_1.geojson", outlines)
    assert viewer.open(tmp_path / "a_1.geojson", plugin=PLUGIN)[0].scale[0] == 0.16


def test_qupaths_cells_open_with_nuclei_classes_and_a_note(viewer, plugins, tmp_path, monkeypatch):
    def square(low, high):
        ring = [[low, low], [high, low], [high, high], [low, high], [low, low]]
        return {"type": "Polygon", "coordinates": [ring]}

    cell = {"objectType": "cell", "classification": {"name": "Tumor"}}
    features = [
        {"geometry": square(0, 90), "properties": {"objectType": "annotation"}},
        {"geometry": square(10, 30), "nucleusGeometry": square(15, 25), "properties": cell},
    ]
    (tmp_path / "a.geojson").write_text(json.dumps([{"type": "Feature", **f} for f in features]))
    monkeypatch.setattr(readers, "show_warning", (notes := []).append)
    cells, nuclei = viewer.open(tmp_path / "a.geojson", plugin=PLUGIN)
    assert [np.ptp(ring) for ring in cells.data + nuclei.data] == [20, 10]
    assert len(notes) == 1 and "left out" in notes[0]
    cells.add_lines([[0, 0], [5, 5]])
    cells.save(str(tmp_path / "b.geojson"), plugin=PLUGIN)
    assert read_outlines(tmp_path / "b.geojson").classes == ["Tumor"]


def test_the_notes_on_an_image_are_shown(viewer, plugins, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 30, 30), np.uint8))
    monkeypatch.setattr(readers, "show_warning", (notes := []).append)
    viewer.open(tmp_path / "a.tif", plugin=PLUGIN)
    assert len(notes) == 1 and notes[0].startswith("a.tif: ") and "axis with no name" in notes[0]
    assert "slider" in notes[0] and "--axes" not in notes[0]


def test_every_format_that_napari_lacks_is_offered():
    readers = MANIFEST.contributions.readers
    offered = {pattern[1:] for reader in readers for pattern in reader.filename_patterns}
    assert set(IMAGE_FORMATS) - offered == {".png", ".jpg", ".jpeg"}


def test_a_layer_reaches_the_library_with_its_axes_and_calibration(viewer):
    place = {"scale": (1, 2, 0.5, 0.25), "units": ("pixel", "um", "um", "um")}
    layer = viewer.add_image(np.ones((2, 9, 40, 3)), rgb=False, axis_labels=tuple("czyx"), **place)
    pixels = Pixels(viewer, layer)
    image = pixels.image(pixels.grid.limited(viewer, Area.ALL), silent)
    assert (image.axes, image.shape) == ("ZYX", (9, 40, 3))
    assert (image.spacing, image.slice_spacing) == ((0.5, 0.25), 2)
