"""What learning has to say: while it runs, and when it is done."""

from collections.abc import Mapping
from dataclasses import dataclass

from napari_gestalt.arrays import Reals
from napari_gestalt.prior.histograms import Histogram
from napari_gestalt.prior.potentials import Potential


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A prior while it is learned: its histograms and potentials so far, and some samples."""

    histograms: Mapping[str, Histogram]
    potentials: Mapping[str, Potential]
    shapes: Reals


@dataclass(frozen=True, eq=False)
class Report:
    """How a prior was learned, and how well.

    Attributes
    ----------
    examples
        The number of outlines that it learned from.
    order
        The features, in the order chosen.
    gaps
        Before each choice, and after the last, the nonaccidental statistic of each feature left.
    distance
        What the gaps are measured in: "l1" or "mahalanobis".
    histograms
        Every feature among the examples, and among samples from fresh chains.
    converged
        Whether those samples match the examples in each chosen feature.
    """

    examples: int
    order: tuple[str, ...]
    gaps: tuple[Mapping[str, float], ...]
    distance: str
    histograms: Mapping[str, Histogram]
    converged: bool

    def __str__(self) -> str:
        verdict = "converged" if self.converged else "did not converge"
        lines = [f"The shape prior {verdict} on {self.examples} outlines."]
        for name, gaps in zip(self.order, self.gaps, strict=False):
            left = self.histograms[name].l1
            lines.append(f"  {name}: gap {gaps[name]:.2f} when chosen, L1 now {left:.3f}")
        return "\n".join(lines)
