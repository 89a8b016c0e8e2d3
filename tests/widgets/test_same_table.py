"""A widget saves the file that its command writes."""

import npe2
import numpy as np
import pytest
import tifffile

from napari_gestalt.cli import main
from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.base import review
from napari_gestalt.widgets.contours import ContoursWidget
from napari_gestalt.widgets.segment import SegmentWidget

RUNS = {
    "segment a.tif -o . --zarr --table": (SegmentWidget, "image"),
    "contours a.tif --measure a.csv": (ContoursWidget, "labels"),
    "audit a.tif -o a.csv": (AuditWidget, "labels"),
}


@pytest.fixture(autouse=True)
def plugin(npe2pm):
    npe2pm.register(npe2.PluginManifest.from_distribution("napari-gestalt"))


@pytest.mark.parametrize("line", RUNS)
@pytest.mark.parametrize(("frames", "unit"), [(1, "pixel"), (2, "um"), (1, "nm")])
def test_the_same_file(
    viewer, open_widget, click, discs, tmp_path, monkeypatch, line, frames, unit
):
    monkeypatch.chdir(tmp_path)
    kind, layer = RUNS[line]
    plane = discs[layer == "labels"].astype(np.uint16)
    stack = np.squeeze([plane, plane[::-1]][:frames])
    resolution = (1, 1) if unit == "pixel" else (4, 2)
    metadata = {"axes": "TYX"[-stack.ndim :], "unit": unit}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=resolution, metadata=metadata)
    assert main(line.split()) == 0

    viewer.open("a.tif", plugin="napari-gestalt", layer_type=layer)
    widget = open_widget(kind)
    click(widget)
    monkeypatch.setattr(review, "show_file_dialog", lambda *_: "saved.csv")
    click(widget, widget.review.save_button)
    saved = (tmp_path / "saved.csv").read_text()
    assert saved == (tmp_path / "a.csv").read_text() and saved.count("a.tif") > 9 * frames
