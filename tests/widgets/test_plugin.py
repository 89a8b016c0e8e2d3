"""The manifest, the File menu, and the widgets in a real viewer."""

import napari
import npe2
import numpy as np
import pytest
import tifffile
from napari.layers import Image, Labels
from qtpy.QtCore import QCoreApplication, QEvent
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox

from napari_gestalt.cli import main
from napari_gestalt.contours import to_labels
from napari_gestalt.io import read_outlines, write_image
from napari_gestalt.widgets.base.grid import Area
from napari_gestalt.widgets.base.job import Cancelled
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.contours import ContoursWidget
from napari_gestalt.widgets.segment import SegmentWidget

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


@pytest.mark.parametrize("entry", MANIFEST.contributions.widgets, ids=lambda entry: entry.command)
def test_controls_have_tooltips_and_advanced_ones_start_hidden(plugins, open_widget, entry):
    widget = open_widget(entry.get_callable())
    kinds = (QAbstractButton, QAbstractSpinBox, QComboBox)
    controls = widget.native.findChildren(kinds)
    assert all(control.toolTip() for control in controls)
    assert 3 <= sum(control.isVisibleTo(widget.native) for control in controls) <= 8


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
    viewer, plugins, open_widget, click, discs, tmp_path, monkeypatch, role, names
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


def test_the_loop_by_clicks_in_a_real_viewer(make_napari_viewer, click, monkeypatch):
    console = {}
    monkeypatch.setattr(napari.Viewer, "update_console", lambda _, names: console.update(names))
    viewer = make_napari_viewer()
    viewer.open_sample(PLUGIN, "nuclei")
    widgets = {
        entry.command.split(".")[1]: viewer.window.add_plugin_dock_widget(
            PLUGIN, entry.display_name
        )[1]
        for entry in MANIFEST.contributions.widgets
    }
    assert int(click(widgets["segment"]).split()[1]) in range(100, 150)
    click(widgets["segment"], widgets["segment"].review.forth)
    click(widgets["segment"], widgets["segment"].review.table_button)
    assert any("table" in name for name in viewer.window.dock_widgets)
    click(widgets["audit"])
    click(widgets["sample"])
    assert console["gestalt_models"] is shelf


def test_closing_the_viewer_mid_run_is_harmless(make_napari_viewer):
    viewer = make_napari_viewer()
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Sample shapes")
    widget.number.value = 100_000
    widget.run()
    job = widget.job
    viewer.close()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert isinstance(job.result.exception(120), Cancelled)
