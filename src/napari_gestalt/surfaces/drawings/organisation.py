"""Organisations of a drawing: a backdrop and a set of illusory surfaces, ranked by energy."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Labels, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.drawings.backdrop import backdrops, other_tones
from napari_gestalt.surfaces.drawings.borders import FRAME, Border, find_borders
from napari_gestalt.surfaces.drawings.gratings import Reading
from napari_gestalt.surfaces.drawings.hints import Constraint
from napari_gestalt.surfaces.drawings.ink import Ink
from napari_gestalt.surfaces.drawings.interpretation import BINDING, Interpretation, read_borders
from napari_gestalt.surfaces.drawings.regions import find_regions
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.hints import Hint
from napari_gestalt.surfaces.selection import select

SHARPNESS = 20.0
"""What a grating costs as the ground, in nats, for each bit of entropy that it leaves."""
BACKDROP = Energy.weighted({"area": 2.0, "concavity": 6.0, "enclosed": 4.0})
"""The energy of taking everything but one tone as figure."""
REVERSAL = 1.0
"""The energy, in nats, of a reading in which a rare tone is the backdrop."""
MOST_GAIN = 3.0
"""The most, in nats, that illusory surfaces count for a backdrop. They mend bites in the ink, and
against the right backdrop there may be no bites to mend."""


@dataclass(frozen=True, eq=False)
class Organisation:
    """A choice among the candidates of an interpretation."""

    interpretation: Interpretation
    chosen: tuple[int, ...]

    @property
    def surfaces(self) -> tuple[int, ...]:
        """The chosen candidates that are not holes or patches."""
        return tuple(k for k in self.chosen if self.interpretation.candidates[k].area > 0)

    @property
    def energy(self) -> float:
        """The sum over its surfaces and its backdrop."""
        return float(
            self.interpretation.energies[list(self.surfaces)].sum()
            + self.interpretation.backdrop_energy
        )

    @property
    def unmet(self) -> list[Constraint]:
        """Hints that only a change of what is ink and what is backdrop can meet."""
        loops = [self.interpretation.candidates[k] for k in self.chosen]
        holes = [loop for loop in loops if loop.area < 0]
        return [
            hint
            for hint in self.interpretation.constraints
            if not hint.named
            and hint.figure != bool(hint.region)
            and not any(hint.concerns(loop, holes) for loop in loops)
        ]


def choose(interpretation: Interpretation, extra: Reals | float = 0.0) -> Organisation:
    """The compatible candidates of least energy, with `extra` added for the choice only."""
    if not interpretation.candidates:
        return Organisation(interpretation, ())
    chosen = select(interpretation.energies + interpretation.bias + extra, interpretation.claims)
    return Organisation(interpretation, tuple(chosen.tolist()))


def organise(
    drawing: Ink, readings: Sequence[Reading], hints: Sequence[Hint], progress: Progress
) -> list[Organisation]:
    """The best organisation against each plausible ground, the best first."""
    tones, best = backdrops(drawing), []
    for k, tone in enumerate(tones):
        step = within(progress, k / len(tones), (k + 1) / len(tones))
        # A rival tone against which the image is too busy to be a drawing is no backdrop.
        with suppress(InputError) if k else nullcontext():
            best += against(drawing, tone, readings, hints, step, weigh=len(tones) > 1)
    return ranked(best)


def against(
    drawing: Ink,
    tone: Floats,
    readings: Sequence[Reading],
    hints: Sequence[Hint],
    progress: Progress,
    weigh: bool,
) -> list[Organisation]:
    """The best organisation against one backdrop, for each reading of the gratings."""
    regions = find_regions(drawing, tone, within(progress, 0, 0.3))
    borders = find_borders(regions, within(progress, 0.3, 0.45))
    cost, best = _backdrop_energy(regions.labels, borders) if weigh else 0.0, []
    readings = readings or [Reading([], 0.0)]
    for k, reading in enumerate(readings):
        step = within(within(progress, 0.45, 1), k / len(readings), (k + 1) / len(readings))
        found = read_borders(regions, borders, reading.surfaces, hints, step)
        best.append(choose(replace(found, backdrop_energy=cost + SHARPNESS * reading.entropy)))
    return best


def ranked(best: list[Organisation]) -> list[Organisation]:
    """Organisations against different grounds in order, with the first's ground costing nothing."""
    costs = np.array([one.interpretation.backdrop_energy for one in best])
    gains = np.array([one.energy for one in best]) - costs
    scores = costs + np.maximum(gains, -MOST_GAIN)
    first = scores.argmin()
    # A rival whose surfaces gain more than they may count for is charged the excess.
    costs = np.maximum(costs - costs[first], gains[first] - gains + scores - scores[first])
    charged = (
        Organisation(replace(one.interpretation, backdrop_energy=cost), one.chosen)
        for one, cost in zip(best, costs, strict=True)
    )
    return sorted(charged, key=_rank)


def reversals(drawing: Ink, first: Organisation, hints: Sequence[Hint]) -> list[Organisation]:
    """The best organisations with a rarer tone as the backdrop. They rank after plain ink."""
    found = []
    for tone in other_tones(drawing):
        with suppress(InputError):  # Against that tone, the image is too busy to be a drawing.
            (one,) = against(drawing, tone, [], hints, silent, weigh=False)
            cost = max(first.energy, 0) + REVERSAL - one.energy
            found.append(
                Organisation(replace(one.interpretation, backdrop_energy=cost), one.chosen)
            )
    return found


def runners_up(best: list[Organisation], count: int) -> list[Organisation]:
    """The next best organisations: without a chosen surface, with a rejected one, or reversed."""
    first, interpretation = best[0], best[0].interpretation
    order = [
        k for k in np.argsort(interpretation.energies) if interpretation.candidates[k].area > 0
    ]
    rivals, seen = list(best[1:]), {first.surfaces}
    for k in [k for k in order if k in first.chosen][-count:]:
        rivals.append(choose(interpretation, np.where(_alike(interpretation, k), 2 * BINDING, 0.0)))
    same = np.any(
        [_alike(interpretation, k) for k in first.chosen] + [interpretation.bias > 0], axis=0
    )
    for k in [k for k in order if not same[k]][:count]:
        rivals.append(
            choose(interpretation, np.where(np.arange(len(same)) == k, -BINDING / 10, 0.0))
        )
    rivals.append(choose(interpretation, BINDING / 10))
    distinct = []
    for rival in sorted(rivals, key=_rank):
        fresh = rival.interpretation is not interpretation or rival.surfaces not in seen
        if fresh and len(rival.unmet) <= len(first.unmet):
            distinct.append(rival)
            seen |= {rival.surfaces} if rival.interpretation is interpretation else set()
    return distinct[:count]


def _rank(organisation: Organisation) -> tuple[int, float]:
    return len(organisation.unmet), organisation.energy


def _alike(interpretation: Interpretation, k: int) -> NDArray[np.bool_]:
    """Which candidates are nearly the same surface as candidate k."""
    areas = np.array([candidate.area for candidate in interpretation.candidates])
    shared = interpretation.claims @ interpretation.claims[[k]].toarray()[0]
    alike = (shared > 0.7 * shared[k]) & (np.abs(areas / areas[k] - 1) < 0.15)
    return np.asarray(alike | (np.arange(len(areas)) == k))


def _backdrop_energy(labels: Labels, borders: list[Border]) -> float:
    if not borders:
        return BINDING
    drawn = [border.facing != FRAME for border in borders]
    turns = np.concatenate([[0], *(b.turn[at] for b, at in zip(borders, drawn, strict=True))])
    frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    terms = {
        "area": (labels > 0).mean(),
        "concavity": np.tanh(-turns / 0.02).mean(),
        "enclosed": (frame == 0).mean() < 0.05,
    }
    return float(BACKDROP({name: np.array([value]) for name, value in terms.items()})[0])
