"""Reading objects that are already labelled: in their image or, without one, by their shapes."""

import numpy as np

from napari_gestalt.arrays import Floats, Labels, Numbered
from napari_gestalt.compute import Progress, within
from napari_gestalt.image import Image, as_image
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.workflows.model import Model


class ClumpReader:
    """One reading for all the frames and sheets of some labels.

    Without an image, it is that of the first of them that holds anything.
    """

    def __init__(
        self, model: Model, image: Image | None, progress: Progress, reading: Reading | None = None
    ) -> None:
        self.prior, self.image = model.prior, image
        self.segmenter = model.splitter if image is None else model.image_reader()
        self.reading = reading
        self.zoomed: tuple[Floats | None, float] = None, 1.0
        """The image's brightness where objects were last detected, and its zoom."""
        self._latest: dict[int, Plane] = {}
        if image is not None and reading is None:
            self.reading, self._latest = self.segmenter.read(image, None, progress)

    def pictures(self, sheets: Labels) -> list[Labels]:
        """The sheets that are read together: all on an image, and else each by itself."""
        return [sheets] if self.image is not None else list(sheets[:, None])

    def detect(
        self,
        clumps: Numbered,
        frame: int,
        covering: bool,
        progress: Progress,
        overlaps: bool = False,
    ) -> Detections:
        """The model's objects in a frame. `covering` makes them divide exactly the clumps."""
        reading = self.reading
        if self.image is not None and reading is not None:
            if frame not in self._latest:
                self._latest = {frame: self.segmenter.plane(self.image, frame, reading)}
            plane = self._latest[frame]
        elif reading is not None and reading.score:
            plane = self.segmenter.plane(outlined(clumps), 0, reading)
        else:
            reading, surveyed = self.segmenter.read(
                outlined(clumps), None, within(progress, 0, 0.3)
            )
            self.reading, plane = reading, surveyed[0]
        within_clumps = clumps if covering else None
        found = self.segmenter.detect(
            plane, self.prior, reading.diameter, within_clumps, within(progress, 0.3, 1), overlaps
        )
        self.zoomed = None if self.image is None else found.scene.brightness.fine, found.zoom
        return found


def outlined(clumps: Labels | Numbered) -> Image:
    """The mask, in which a line of background shows the borders that the labels already have."""
    mask = (clumps > 0).astype(np.float32)
    mask[1:][(clumps[1:] != clumps[:-1]) & (clumps[:-1] > 0)] = 0
    mask[:, 1:][(clumps[:, 1:] != clumps[:, :-1]) & (clumps[:, :-1] > 0)] = 0
    return as_image(mask, axes="YX")
