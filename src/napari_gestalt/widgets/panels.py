"""The three jobs, and the menu entries that open them."""

from typing import ClassVar

from napari_gestalt.widgets.base.panel import Panel


class _Finding(Panel):
    job = "find objects"
    tabs: ClassVar = {
        "Segment": "napari_gestalt.widgets.segment:SegmentWidget",
        "Teach": "napari_gestalt.widgets.learn:LearnWidget",
        "Split": "napari_gestalt.widgets.split:SplitWidget",
    }


class _Measuring(Panel):
    job = "measure objects"
    tabs: ClassVar = {
        "Measure": "napari_gestalt.widgets.measure:MeasureWidget",
        "Audit": "napari_gestalt.widgets.audit:AuditWidget",
        "Compare": "napari_gestalt.widgets.compare:CompareWidget",
        "Outlines": "napari_gestalt.widgets.contours:ContoursWidget",
    }


class _Exploring(Panel):
    job = "explore shapes"
    tabs: ClassVar = {
        "Sample": "napari_gestalt.widgets.sample:SampleWidget",
        "Synthesize": "napari_gestalt.widgets.synthesize:SynthesizeWidget",
        "Complete": "napari_gestalt.widgets.complete:CompleteWidget",
        "Illusions": "napari_gestalt.widgets.figure:FigureWidget",
    }


class SegmentObjects(_Finding):
    first = "Segment"


class LearnFromExamples(_Finding):
    first = "Teach"


class SplitClumps(_Finding):
    first = "Split"


class MeasureObjects(_Measuring):
    first = "Measure"


class AuditLabels(_Measuring):
    first = "Audit"


class TraceOutlines(_Measuring):
    first = "Outlines"


class SampleShapes(_Exploring):
    first = "Sample"


class CompleteOutlines(_Exploring):
    first = "Complete"


class IllusoryFigures(_Exploring):
    first = "Illusions"
