"""The cascade as a kind of evidence."""

from dataclasses import dataclass

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import Progress
from napari_gestalt.evidence.cascade import size
from napari_gestalt.evidence.cascade.features import Pyramid
from napari_gestalt.evidence.cascade.stages import STAGES, read_evidence
from napari_gestalt.perceptron import Perceptron


@dataclass(frozen=True, eq=False)
class Cascade:
    """A classifier of sizes, and one of pixels for each stage."""

    sizer: Perceptron
    classifiers: tuple[Perceptron, ...]

    def __post_init__(self) -> None:
        expected = [(size.INPUTS, len(size.OFFSETS)), *((stage.inputs, 3) for stage in STAGES)]
        if [net.shape for net in (self.sizer, *self.classifiers)] != expected:
            raise ValueError("its perceptrons do not have the inputs and outputs needed")

    def maps(self, view: Pyramid, progress: Progress) -> Floats:
        """See `Evidence`."""
        return read_evidence(view, self.classifiers, progress)

    def guess_size(
        self, view: Pyramid, working: float, seen: tuple[float, float]
    ) -> tuple[float, tuple[int, int]]:
        """See `Evidence`."""
        return size.guess_size(view, self.sizer, working, seen)
