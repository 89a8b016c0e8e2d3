"""The cascade as a kind of evidence."""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.evidence.cascade import size
from napari_gestalt.evidence.cascade.features import Pyramid
from napari_gestalt.evidence.cascade.stages import STAGES, read_evidence
from napari_gestalt.image.zoom import zoom_for
from napari_gestalt.perceptron import Perceptron


@dataclass(frozen=True, eq=False)
class Cascade:
    """A classifier of sizes with the diameters that it has `seen`, and one of pixels per stage."""

    sizer: Perceptron
    seen: tuple[float, float]
    classifiers: tuple[Perceptron, ...]
    channels = 1

    def __post_init__(self) -> None:
        expected = [(size.INPUTS, len(size.OFFSETS)), *((stage.inputs, 3) for stage in STAGES)]
        if [net.shape for net in (self.sizer, *self.classifiers)] != expected:
            raise ValueError("its perceptrons do not have the inputs and outputs needed")

    def maps(self, channels: Floats, progress: Progress) -> Floats:
        """See `Evidence`. It cannot tell sizes, and its models' energies do not ask for them."""
        maps = read_evidence(Pyramid(channels[0]), self.classifiers, progress)
        return np.concatenate([maps, np.zeros_like(maps[:1])])

    def zooms(self, channels: Floats, working: float) -> list[float]:
        """See `Evidence`. It never learned from objects of a wrong size, so the sizer decides."""
        guess = size.guess_size(Pyramid(channels[0], size.OCTAVES), self.sizer, working, self.seen)
        return [zoom_for(working, guess)]
