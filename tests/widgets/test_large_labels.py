"""Lazy layers that are too large for one piece go in tiles, through the widgets too."""

import dask.array as da
import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.widgets.audit import AuditWidget
from napari_gestalt.widgets.measure import MeasureWidget
from napari_gestalt.widgets.segment import SegmentWidget

IMAGE, LABELS = (one[:160, :200] for one in ng.load_sample("nuclei"))
IDS = np.unique(LABELS)[1:].tolist()


@pytest.fixture
def layers(viewer, monkeypatch):
    for name in ("image.limits", "widgets.base.segmentation"):
        monkeypatch.setattr(f"napari_gestalt.{name}.WHOLE_PIXELS", 100)
    for name in ("measuring.objects", "widgets.base.inputs"):
        monkeypatch.setattr(f"napari_gestalt.{name}.MAX_PLANE_PIXELS", 100)
    return viewer.add_image(da.from_array(IMAGE, 64)), viewer.add_labels(da.from_array(LABELS, 64))


def test_audit_and_measure(layers, open_widget, click):
    chosen = dict(zip(("image", "objects"), layers, strict=True))
    assert click(open_widget(AuditWidget, **chosen)).startswith(f"Checked {len(IDS)} objects.")
    click(measuring := open_widget(MeasureWidget, **chosen))
    assert measuring.table()["sum_0"].sum() == IMAGE[LABELS > 0].sum()


def test_cells_from_seeds(layers, open_widget, click):
    click(widget := open_widget(SegmentWidget, image=layers[0], seeds=layers[1]))
    assert widget.review.found.table["label"].tolist() == IDS
