"""Rank labelled objects by how likely they are to be wrong."""

from collections import Counter

import numpy as np
from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.contours import as_labels, trace_objects
from napari_gestalt.io.samples import load_sample
from napari_gestalt.surfaces.familiarity import WAY_OUT
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.found_volumes import FoundVolumes
from napari_gestalt.widgets.base.objects_tool import ObjectsTool
from napari_gestalt.widgets.base.outputs import SOURCE
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.wording import counted
from napari_gestalt.workflows.audit import audit
from napari_gestalt.workflows.model import as_model
from napari_gestalt.workflows.sheets import flattened
from napari_gestalt.workflows.verdicts import UNFAMILIAR
from napari_gestalt.workflows.volume_labels import labelled_volumes, numbered_volumes
from napari_gestalt.workflows.volumes import grid_for_labels


class AuditWidget(ObjectsTool):
    """`audit` on a Labels or Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(
            napari_viewer,
            "Objects",
            "Labels or outlines from any tool.",
            "With the image, borders are checked against it.",
        )
        self.review = Review(self, tour="Oddest")
        self.lay_out(
            "Find the objects that are probably wrong. Red is odd, and blue is typical.",
            "Audit",
            [self.objects, self.image, self.channels, self.stack, self.model],
            advanced=[self.area],
            results=[self.review],
        )

    @staticmethod
    def rehearse(progress: Progress) -> object:
        image, labels = load_sample("nuclei")
        return audit(labels, image=image, progress=progress)

    def launch(self) -> None:
        pair = self.pair()
        grid, choice = pair.grid, self.model.use_on(pair.source)

        def work(progress: Progress) -> FoundObjects:
            objects, image = pair.read(progress), pair.picture(progress, in_tiles=True)
            solid = labelled_volumes(objects, image)
            table = audit(objects, as_model(choice), image, shape=grid.shape, progress=progress)
            found: FoundObjects
            if solid:
                labels = numbered_volumes(*solid)
                volumes = grid_for_labels(solid[1])
                found = FoundVolumes.of(pair.source, grid, volumes, labels, table, progress)
            else:
                if isinstance(objects, list):
                    labels, outlines = flattened(objects, grid.shape), objects
                else:
                    outlines = trace_objects(labels := as_labels(objects))
                found = FoundObjects.measured(pair.source, grid, outlines, table, progress)
            oddness, reasons = found.table["oddness"], found.table["reason"]
            found.layers = [found.alarm("oddness", labels, oddness)]
            found.views = {"oddness": ShowEntry(("oddness",)), "your objects": ShowEntry((SOURCE,))}
            found.tour = [
                (found.outlines[row], f"{reasons[row]} (oddness {oddness[row]:.2f})")
                for row in np.argsort(-oddness, kind="stable").tolist()
            ]
            suspects = Counter(reasons[reasons != "fine"].tolist())
            unjudged = suspects.pop(UNFAMILIAR, 0)
            kinds = ", ".join(f"{reason} ({number:,})" for reason, number in suspects.most_common())
            verdict = f" Suspect: {kinds}." if kinds else " None looks wrong." * (not unjudged)
            found.message = f"Checked {counted(len(oddness), 'object')}.{verdict}"
            if unjudged:
                found.warning = (
                    "Unfamiliar image: it does not look like what the model knows, so the oddness "
                    f"of {counted(unjudged, 'object')} says little. {WAY_OUT} To judge by shape "
                    "alone, set Image to '(shapes only)'."
                )
            return found

        self.start(work, self.review.present)
