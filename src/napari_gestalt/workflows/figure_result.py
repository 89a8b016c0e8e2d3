"""What `figure_ground` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from napari_gestalt.surfaces.stretches import Inducers, Stretch
from napari_gestalt.workflows.result import Segmentation

RUNNERS_UP = 3


class Alternatives(Sequence["FigureGround"]):
    """Runner-up organisations, which are worked out when they are first looked at."""

    def __init__(self, make: Callable[[], list["FigureGround"]] = list) -> None:
        self._make = make

    @cached_property
    def _results(self) -> list["FigureGround"]:
        return self._make()

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, index: Any) -> Any:
        return self._results[index]


@dataclass(frozen=True, eq=False, kw_only=True)
class FigureGround(Segmentation):
    """The surfaces that are seen in a drawing.

    `labels` holds their visible parts and `contours` their whole outlines. The table has `label`,
    `depth` (0 is nearest), `illusory_fraction` of the visible outline, the paper's
    `edge_perimeter`, the mean `entropy` in bits, and `energy` (0 for plain ink).

    Attributes
    ----------
    energy
        The organisation's score in nats. Lower is better, and taking all ink as it looks gives 0.
    stretches
        The outlines, cut where they change between real, illusory and hidden.
    inducers
        The cues, with their hypotheses.
    alternatives
        The next best organisations, the best first.
    """

    energy: float
    stretches: list[Stretch]
    inducers: Inducers
    alternatives: Sequence["FigureGround"] = field(default_factory=Alternatives)
