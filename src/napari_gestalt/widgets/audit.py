"""Rank labelled objects by how likely they are to be wrong."""

from collections import Counter

import numpy as np
from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.contours import trace_labels
from napari_gestalt.widgets.base.controls import area_choice, image_choice, objects_choice
from napari_gestalt.widgets.base.findings import Findings
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.layers import alarm_layer
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool, count, lacks_objects
from napari_gestalt.workflows.audit import audit
from napari_gestalt.workflows.model import as_model


class AuditWidget(Tool):
    """`audit` on a Labels or Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(self.viewer, "Objects", "Labels or outlines from any tool.")
        self.image = image_choice(self.viewer, "With the image, borders are checked against it.")
        self.model = ModelChoice()
        self.area = area_choice()
        self.review = Review(self, tour="Oddest")
        self.lay_out(
            "Find the objects that are probably wrong. Red is odd, and blue is typical.",
            "Audit",
            [self.objects, self.image, self.model],
            advanced=[self.area],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_objects(self.objects.value) or self.model.cannot_read(self.image.value)

    def launch(self) -> None:
        pair = Pair(self.viewer, self.objects.value, self.image.value, self.area.value)
        choice = self.model.chosen

        def work(progress: Progress) -> Findings:
            labels, image = pair.arrays(progress)
            table = audit(labels, as_model(choice), image, progress=progress)
            found = Findings.measured(pair.name, pair.grid, trace_labels(labels), table, progress)
            oddness, reasons = found.table["oddness"], found.table["reason"]
            found.layers = [alarm_layer("oddness", pair.grid, labels, found.table, oddness)]
            found.tour = [
                (found.outlines[row], f"{reasons[row]} (oddness {oddness[row]:.2f})")
                for row in np.argsort(-oddness, kind="stable").tolist()
            ]
            suspects = Counter(reasons[reasons != "fine"].tolist())
            kinds = ", ".join(f"{reason} ({number:,})" for reason, number in suspects.most_common())
            found.message = f"Checked {count(len(oddness), 'object')}. " + (
                f"Suspect: {kinds}." if kinds else "None looks wrong."
            )
            return found

        self.start(work, self.review.present)
