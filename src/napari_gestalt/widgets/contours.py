"""Labels to outlines, and outlines back to labels."""

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import as_labels, trace_labels
from napari_gestalt.io.samples import load_sample
from napari_gestalt.prior import BUILTIN_PRIORS, Faults
from napari_gestalt.tables import Table
from napari_gestalt.widgets.base.controls import LayerChoice, area_choice, objects_choice, ribs_box
from napari_gestalt.widgets.base.found import FoundObjects, ShowEntry
from napari_gestalt.widgets.base.inputs import Pair
from napari_gestalt.widgets.base.layers import ALARM, rib_layers, segments_layer
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.shelf import ModelChoice
from napari_gestalt.widgets.base.tool import Tool, lacks_objects
from napari_gestalt.wording import counted
from napari_gestalt.workflows.cut import complete_cut
from napari_gestalt.workflows.faults import object_faults
from napari_gestalt.workflows.measure import measure
from napari_gestalt.workflows.model import as_prior
from napari_gestalt.workflows.sheets import flattened

ODD = 0.95
"""The oddness from which a shape is counted as odd. One example in twenty has as much."""


class ContoursWidget(Tool):
    """`extract_contours` on a Labels layer, and `to_labels` on a Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.objects = objects_choice(
            self.viewer, "Objects", "Labels become outlines, and shapes become labels."
        )
        self.canvas = LayerChoice(
            self.viewer,
            Image,
            Labels,
            none="around the shapes",
            label="Same size as",
            tooltip="The layer whose pixels the new labels share.",
        )
        self.ribs = ribs_box()
        self.uncut = CheckBox(
            text="Complete objects that the border cuts",
            tooltip="Continue them beyond the image, and measure them whole.",
        )
        self.faults = CheckBox(
            text="Colour odd stretches",
            tooltip="Show where each shape is unlike the model's, and by which Gestalt law.",
        )
        self.model = ModelChoice(list(BUILTIN_PRIORS))
        for box in (self.uncut, self.faults):
            box.changed.connect(self.refresh)
        self.area = area_choice()
        self.review = Review(self, tour="Oddest")
        self.lay_out(
            "Turn labels into measured sub-pixel outlines, or drawn shapes into labels.",
            "Trace outlines",
            [self.objects, self.canvas, self.ribs, self.uncut, self.faults, self.model],
            advanced=[self.area],
            results=[self.review],
        )

    def obstacle(self) -> str:
        return lacks_objects(self.objects.value)

    def refresh(self) -> None:
        super().refresh()
        drawn = isinstance(self.objects.value, Shapes)
        self.run_button.text = "Fill in as labels" if drawn else "Trace outlines"
        self.canvas.visible, self.uncut.visible = drawn, not drawn
        self.model.visible = self.faults.value or (self.uncut.value and not drawn)

    @staticmethod
    def rehearse(progress: Progress) -> object:
        return measure(trace_labels(as_labels(load_sample("nuclei")[1]), progress=progress))

    def launch(self) -> None:
        drawn, ribs = isinstance(self.objects.value, Shapes), self.ribs.value
        canvas = self.canvas.value if drawn else None
        pair = Pair(self.viewer, self.objects.value, canvas, self.area.value)
        grid, drawn_shapes = pair.grid, self.objects.value.nshapes if drawn else 0
        uncut, judged, model = self.uncut.value and not drawn, self.faults.value, self.model.chosen

        def work(progress: Progress) -> FoundObjects:
            outlines = pair.objects.outlines(grid, within(progress, 0, 0.5 if uncut else 1))
            columns: Table = {}
            if uncut:
                whole = complete_cut(outlines, model, progress=within(progress, 0.5, 1))
                outlines, columns = whole.outlines, whole.table
            found = FoundObjects.measured(pair.source, grid, outlines, columns, progress)
            if judged:
                faults, columns = object_faults(found.outlines, as_prior(model))
                found.table |= columns
            if drawn:
                found.add_labels("labels", flattened(outlines, grid.shape))
                found.message = f"Filled in {counted(len(outlines), 'object')}."
                if left_out := drawn_shapes - len(outlines):
                    found.message += (
                        f" Left out {counted(left_out, 'shape')} with no area, or lying elsewhere."
                    )
            else:
                found.add_outlines()
                cut = sum(outline.cut for outline in outlines)
                found.message = (
                    f"Traced {counted(len(outlines), 'object')}, {cut:,} cut by the border."
                )
                if uncut and cut:
                    left = np.isnan(found.table["seen"]).sum()
                    found.message += " Those are measured as completed"
                    found.message += f", but for {left:,} that show too little." if left else "."
            if judged:
                _show_faults(found, faults)
            if ribs:
                found.layers += rib_layers(grid, outlines, progress)
            return found

        self.start(work, self.review.present)


def _show_faults(found: FoundObjects, faults: Faults) -> None:
    """Add a layer of each judged outline's sides, coloured by their blame, and a tour."""
    rows = np.flatnonzero(np.isfinite(faults.oddness))
    sides = np.stack([faults.points, np.roll(faults.points, -1, axis=1)], axis=2)
    blame = np.sqrt(np.maximum(faults.blame, np.roll(faults.blame, -1, axis=1)))
    groups = [(sides[row], found.outlines[row].frame) for row in rows]
    # Half of all typical shapes have an oddness above 0.5, so colour starts well beyond that.
    colours = ALARM.map(blame[rows].ravel() * faults.oddness[rows].repeat(blame.shape[1]) ** 8)
    layer = segments_layer("faults", found.grid, groups, edge_width=1.2)
    if len(rows):
        layer.content["edge_color"] = colours
    found.layers.append(layer)
    caption = "Red stretches make a shape odd, and blue ones are typical."
    found.views = {"faults": ShowEntry(("faults",), caption)}
    if found.outlines_role:
        found.views["outlines"] = ShowEntry((found.outlines_role,))
    found.tour = [
        (
            found.outlines[row],
            f"{faults.fault[row]}, by {faults.law[row]} (oddness {faults.oddness[row]:.2f})",
        )
        for row in rows[np.argsort(-faults.oddness[rows], kind="stable")]
    ]
    found.message += f" Odd: {counted(int(np.sum(faults.oddness > ODD)), 'shape')}."
