"""The three panels, their menu entries, and warming up."""

from pkgutil import resolve_name

import pytest
from qtpy.QtCore import QCoreApplication, QEvent
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox

from napari_gestalt.compute import silent
from napari_gestalt.widgets import panels
from napari_gestalt.widgets.base import warm_up
from napari_gestalt.widgets.base.job import Cancelled

PLUGIN = "napari-gestalt"
TABS = {tab: path for job in panels.Panel.__subclasses__() for tab, path in job.tabs.items()}
RELEASED = {
    "Segment objects": "SegmentWidget",
    "Learn from examples": "LearnWidget",
    "Split clumps": "SplitWidget",
    "Audit labels": "AuditWidget",
    "Trace outlines": "ContoursWidget",
    "Sample shapes": "SampleWidget",
    "Complete outlines": "CompleteWidget",
    "Illusory figures": "FigureWidget",
}


@pytest.mark.parametrize("tab", TABS)
def test_controls_have_tooltips_and_few_are_in_sight(open_widget, tab):
    widget = open_widget(resolve_name(TABS[tab]))
    controls = widget.native.findChildren((QAbstractButton, QAbstractSpinBox, QComboBox))
    assert all(control.toolTip() for control in controls)
    assert 3 <= sum(control.isVisibleTo(widget.native) for control in controls) <= 8


@pytest.mark.parametrize("tab", TABS)
def test_every_rehearsal_runs(qapp, tab):
    assert resolve_name(TABS[tab]).rehearse(silent) is not None


def test_opening_a_tab_warms_it_up_once(viewer, qtbot, monkeypatch):
    monkeypatch.setattr("napari_gestalt.widgets.base.panel.warm_up", warm_up.warm_up)
    monkeypatch.setattr(warm_up, "rehearsals", {})
    for _ in range(2):
        qtbot.addWidget(panel := panels.TraceOutlines(viewer))
    ((rehearse, job),) = warm_up.rehearsals.items()
    assert rehearse == panel.tool.rehearse and len(job.result.result(120)["area"]) > 100
    assert panel.tool.job is None


def test_the_entries_of_0_2_open_their_tab_in_one_dock_for_each_job(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    docks = {}
    for name, kind in RELEASED.items():
        docks[name], panel = viewer.window.add_plugin_dock_widget(PLUGIN, name)
        assert type(panel.tool).__name__ == kind
        qtbot.waitUntil(panel.tool.native.isVisible)
    shown = [dock for dock in docks.values() if not dock.isHidden()]
    assert len({dock.windowTitle() for dock in shown}) == len(shown) == 3

    segmenter = docks["Split clumps"].widget().turn_to("Segment")
    docks["Segment objects"].show()
    assert docks["Segment objects"].widget().tool is segmenter and docks["Split clumps"].isHidden()
    viewer.window.remove_dock_widget(docks["Segment objects"])
    docks["Split clumps"].show()
    assert docks["Split clumps"].widget().turn_to("Segment") is not segmenter


@pytest.mark.parametrize("closed", ["dock", "viewer"])
def test_closing_mid_run_is_harmless(make_napari_viewer, closed):
    viewer = make_napari_viewer()
    dock, panel = viewer.window.add_plugin_dock_widget(PLUGIN, "Sample shapes")
    panel.tool.number.value = 100_000
    panel.tool.run()
    job = panel.tool.job
    if closed == "dock":
        viewer.window.remove_dock_widget(dock)
    else:
        viewer.close()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert isinstance(job.result.exception(120), Cancelled)
