"""Separate the clumps in a mask or in labels."""

from napari.components import ViewerModel

from napari_gestalt.compute import Progress
from napari_gestalt.io.samples import load_sample
from napari_gestalt.widgets.base.borders import add_overlaps
from napari_gestalt.widgets.base.controls import overlaps_box
from napari_gestalt.widgets.base.found import FoundObjects, Mendable, ShowEntry
from napari_gestalt.widgets.base.objects_tool import ObjectsTool
from napari_gestalt.widgets.base.outputs import SOURCE
from napari_gestalt.widgets.base.review import Review
from napari_gestalt.widgets.base.segmentation import found_objects, reading_in_words
from napari_gestalt.wording import counted
from napari_gestalt.workflows.model import as_model
from napari_gestalt.workflows.split import split


class SplitWidget(ObjectsTool):
    """`split` on a Labels or Shapes layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(
            napari_viewer,
            "Clumps",
            "A mask, or another tool's labels.",
            "With the image, cuts follow its faint borders.",
        )
        self.overlaps = overlaps_box()
        self.review = Review(self, tour="Likely mistakes")
        self.lay_out(
            "Cut clumps into single objects. No pixel is lost, and the others keep their ids.",
            "Split",
            [self.objects, self.image, self.channels, self.stack, self.model, self.overlaps],
            advanced=[self.area],
            results=[self.review],
        )

    def refresh(self) -> None:
        super().refresh()
        self.overlaps.visible = not self.stack.is_volume

    @staticmethod
    def rehearse(progress: Progress) -> object:
        image, labels = load_sample("nuclei")
        return split(labels > 0, image=image, progress=progress).contours

    def launch(self) -> None:
        pair, overlaps = self.pair(), self.overlaps.value and not self.stack.is_volume
        choice = self.model.use_on(pair.source)

        def work(progress: Progress) -> FoundObjects:
            picture, model = pair.picture(progress), as_model(choice)
            result = split(
                pair.read(progress),
                model,
                picture,
                overlaps=overlaps,
                shape=pair.grid.shape,
                progress=progress,
            )
            found = found_objects(pair.source, pair.grid, result, "split", progress, image=picture)
            found.add_outlines()
            add_overlaps(found, result)
            found.views["before"] = ShowEntry((SOURCE,))
            sources = found.table["source"]
            before = len(set(zip(found.table.get("frame", 0 * sources), sources, strict=True)))
            found.message = f"{counted(before, 'object')} became {len(found.outlines):,}."
            found.reading = reading_in_words(result, pair.image) if pair.image else ""
            if picture is not None:
                found.mendable = Mendable(lambda _: picture, model, result.reading)
            return found

        self.start(work, self.review.present)
