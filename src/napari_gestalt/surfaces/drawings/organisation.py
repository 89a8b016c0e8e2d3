"""Organisations of a drawing: a backdrop and a set of illusory surfaces, ranked by energy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.compute import Progress, within
from napari_gestalt.errors import InputError
from napari_gestalt.prior import builtin_prior
from napari_gestalt.surfaces.drawings.backdrop import backdrops
from napari_gestalt.surfaces.drawings.borders import FRAME, MAX_RINGS, Border, find_borders
from napari_gestalt.surfaces.drawings.candidates import Candidate, make_candidate
from napari_gestalt.surfaces.drawings.curves import Values, to_points
from napari_gestalt.surfaces.drawings.drawing import Drawing
from napari_gestalt.surfaces.drawings.gratings import part_lines
from napari_gestalt.surfaces.drawings.hints import Constraint, Hint, constrain
from napari_gestalt.surfaces.drawings.inducers import Inducer, find_inducers
from napari_gestalt.surfaces.drawings.layers import joint_field, own_layer
from napari_gestalt.surfaces.drawings.links import end_spacing, find_links
from napari_gestalt.surfaces.drawings.loops import find_loops
from napari_gestalt.surfaces.drawings.regions import Regions, find_regions
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.selection import select

SURFACE = Energy.weighted(
    {"entropy": 5.0, "oddness": 2.5, "continuation": 1.0, "corners": 1.0, "clutter": 1.4},
    constant=0.5,
)
"""The energy of an illusory surface, in nats, against taking its inducers as they look."""
BACKDROP = Energy.weighted({"entropy": 20.0, "concavity": 6.0, "enclosed": 2.0})
"""The energy of taking everything but one tone as figure."""
MOST_GAIN = 3.0
"""The most, in nats, that illusory surfaces count for a backdrop. They mend bites in the ink, and
against the right backdrop there may be no bites to mend."""
PATCH = 0.3
"""The weight of a loop that runs backwards. Unless it is a hole, it only says that some lines stop
there, which keeps their ends from chance alliances but must not outbid a surface."""
HOPELESS = 6.0
"""Loops whose geometry alone costs more nats are not diffused."""
BINDING = 1e4
"""The energy of breaking a hint."""
MAX_INDUCERS = 10_000


@dataclass(frozen=True, eq=False)
class Reading:
    """A drawing against one backdrop, with the candidate surfaces that it then has.

    `bias` is what hints add to each candidate's energy, and `claims` says which exclude which.
    """

    regions: Regions
    borders: list[Border]
    inducers: list[Inducer]
    constraints: list[Constraint]
    candidates: list[Candidate]
    energies: Values
    bias: Values
    claims: sparse.csr_array
    backdrop_energy: float = 0.0

    def best(self, extra: Values | float = 0.0) -> "Organisation":
        """The compatible candidates of least energy, with `extra` added for the choice only."""
        if not self.candidates:
            return Organisation(self, ())
        chosen = select(self.energies + self.bias + extra, self.claims)
        return Organisation(self, tuple(chosen.tolist()))


@dataclass(frozen=True, eq=False)
class Organisation:
    """A choice among the candidates of a reading."""

    reading: Reading
    chosen: tuple[int, ...]

    @property
    def surfaces(self) -> tuple[int, ...]:
        """The chosen candidates that are not holes or patches."""
        return tuple(k for k in self.chosen if self.reading.candidates[k].area > 0)

    @property
    def energy(self) -> float:
        """The sum over its surfaces and its backdrop."""
        return float(
            self.reading.energies[list(self.surfaces)].sum() + self.reading.backdrop_energy
        )

    @property
    def unmet(self) -> list[Constraint]:
        """Hints that only a change of what is ink and what is backdrop can meet."""
        loops = [self.reading.candidates[k] for k in self.chosen]
        holes = [loop for loop in loops if loop.area < 0]
        return [
            hint
            for hint in self.reading.constraints
            if not hint.named
            and hint.figure != bool(hint.region)
            and not any(hint.concerns(loop, holes) for loop in loops)
        ]


def organise(drawing: Drawing, hints: Sequence[Hint], progress: Progress) -> list[Organisation]:
    """The best organisation against each plausible backdrop, the best first."""
    tones, best = backdrops(drawing), []
    for k, tone in enumerate(tones):
        step = within(progress, k / len(tones), (k + 1) / len(tones))
        regions = find_regions(drawing, tone, within(step, 0, 0.3))
        best.append(_best_against(regions, hints, within(step, 0.3, 1)))
    if len(best) > 1:
        gains = np.array([one.energy for one in best])
        costs = np.array([_backdrop_energy(one.reading) for one in best])
        scores = costs + np.maximum(gains, -MOST_GAIN)
        first = scores.argmin()
        # A rival whose surfaces gain more than they may count for is charged the excess.
        costs = np.maximum(costs - costs[first], gains[first] - gains + scores - scores[first])
        best = [
            Organisation(replace(one.reading, backdrop_energy=cost), one.chosen)
            for one, cost in zip(best, costs, strict=True)
        ]
    return sorted(best, key=_rank)


def runners_up(best: list[Organisation], count: int) -> list[Organisation]:
    """The next best organisations: without a chosen surface, with a rejected one, or reversed."""
    first, reading = best[0], best[0].reading
    order = [k for k in np.argsort(reading.energies) if reading.candidates[k].area > 0]
    rivals, seen = list(best[1:]), {first.surfaces}
    for k in [k for k in order if k in first.chosen][-count:]:
        rivals.append(reading.best(np.where(_alike(reading, k), 2 * BINDING, 0.0)))
    same = np.any([_alike(reading, k) for k in first.chosen] + [reading.bias > 0], axis=0)
    for k in [k for k in order if not same[k]][:count]:
        rivals.append(reading.best(np.where(np.arange(len(same)) == k, -BINDING / 10, 0.0)))
    rivals.append(reading.best(BINDING / 10))
    distinct = []
    for rival in sorted(rivals, key=_rank):
        fresh = rival.reading is not reading or rival.surfaces not in seen
        if fresh and len(rival.unmet) <= len(first.unmet):
            distinct.append(rival)
            seen |= {rival.surfaces} if rival.reading is reading else set()
    return distinct[:count]


def _rank(organisation: Organisation) -> tuple[int, float]:
    return len(organisation.unmet), organisation.energy


def _alike(reading: Reading, k: int) -> NDArray[np.bool_]:
    """Which candidates are nearly the same surface as candidate k."""
    areas = np.array([candidate.area for candidate in reading.candidates])
    shared = reading.claims @ reading.claims[[k]].toarray()[0]
    return np.asarray((shared > 0.7 * shared[k]) & (np.abs(areas / areas[k] - 1) < 0.15))


def _best_against(regions: Regions, hints: Sequence[Hint], progress: Progress) -> Organisation:
    """Lines that touch are read as separate if that gives a stronger surface."""
    borders = find_borders(regions, within(progress, 0, 0.2))
    plain = _read(regions, borders, hints, within(progress, 0.2, 0.6)).best()
    parted = part_lines(regions, borders)
    if parted is None or len(parted.tones) > MAX_RINGS:
        return plain
    borders = find_borders(parted, within(progress, 0.6, 0.7))
    both = plain, _read(parted, borders, hints, within(progress, 0.7, 1)).best()
    return min(both, key=lambda one: one.reading.energies[list(one.surfaces)].min(initial=0))


def _read(
    regions: Regions, borders: list[Border], hints: Sequence[Hint], progress: Progress
) -> Reading:
    inducers = find_inducers(borders, regions.labels, within(progress, 0, 0.2))
    if len(inducers) > MAX_INDUCERS:
        raise InputError(
            f"The image has {len(inducers):,} inducers, and a drawing may have {MAX_INDUCERS:,}. "
            "Crop it, or use `segment` if it is a photograph."
        )
    constraints = [constrain(hint, inducers, regions.labels) for hint in hints]
    candidates = _propose(inducers, constraints, regions, within(progress, 0.2, 0.8))
    energies = _score(candidates, inducers, within(progress, 0.8, 1))

    holes = [c for c, energy in zip(candidates, energies, strict=True) if c.area < 0 and energy < 0]
    bias, owned = np.zeros(len(candidates)), [set(candidate.claims) for candidate in candidates]
    for hint in constraints:
        for k in np.flatnonzero([hint.concerns(candidate, holes) for candidate in candidates]):
            bias[k] += -BINDING if hint.asks else BINDING * len(constraints)
            owned[k].add(hint)
    return Reading(
        regions, borders, inducers, constraints, candidates, energies, bias, _matrix(owned)
    )


def _matrix(owned: Sequence[set[object] | frozenset[object]]) -> sparse.csr_array:
    numbers: dict[object, int] = {}
    columns = [numbers.setdefault(claim, len(numbers)) for claims in owned for claim in claims]
    starts = np.cumsum([0, *map(len, owned)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(owned), len(numbers)))


def _propose(
    inducers: list[Inducer], constraints: list[Constraint], regions: Regions, progress: Progress
) -> list[Candidate]:
    if len(inducers) < 2:
        return []
    spacing, belief = end_spacing(inducers), np.array([one.belief for one in inducers])
    links, candidates = find_links(inducers, spacing, regions.labels), []
    for hint in [None, *(hint for hint in constraints if hint.asks)]:
        assumed = hint.benefit(inducers, belief) if hint else belief
        for loop in find_loops(inducers, links, assumed, progress):
            progress(0, "Searching for surfaces")
            found = make_candidate(loop, inducers, assumed, spacing)
            if found and (
                hint.concerns(found) if hint else found.continuation + found.corners < HOPELESS
            ):
                candidates.append(found)
    return candidates


def _score(candidates: list[Candidate], inducers: list[Inducer], progress: Progress) -> Values:
    if not candidates:
        return np.zeros(0)
    entropies, rings = [], []
    for done, loop in enumerate(candidates):
        progress(done / len(candidates), "Diffusing each surface")
        figure = (
            loop if loop.area > 0 else replace(loop, ring=loop.ring[::-1], real=loop.real[::-1])
        )
        entropies.append(own_layer([figure]).entropy)
        rings.append(to_points(figure.ring))
    terms = {
        "entropy": np.array(entropies),
        "oddness": builtin_prior("generic").oddness(rings),
        "continuation": np.array([loop.continuation for loop in candidates]),
        "corners": np.array([loop.corners for loop in candidates]),
        "clutter": np.zeros(len(candidates)),
    }
    # The more inducers are left that line up with nothing, the likelier others do so by chance.
    weight = np.array([1 if loop.area > 0 else PATCH for loop in candidates])
    chosen = select(weight * SURFACE(terms), _matrix([loop.claims for loop in candidates]))
    used = {one.border for k in chosen for one in candidates[k].hides}
    idle = {one.border for one in inducers if one.belief > 0.5 and not one.is_end} - used
    edges = np.array([sum(not one.is_end for one in loop.hides) for loop in candidates])
    return weight * SURFACE(terms | {"clutter": np.log1p(len(idle) / 4) * (1 + edges / 2)})


def _backdrop_energy(reading: Reading) -> float:
    labels, borders = reading.regions.labels, reading.borders
    if not borders:
        return BINDING
    drawn = [border.facing != FRAME for border in borders]
    field, _ = joint_field(
        [(b.ring[at], at[at]) for b, at in zip(borders, drawn, strict=True) if at.any()],
        labels,
        128**2,
    )
    turns = np.concatenate([[0], *(b.turn[at] for b, at in zip(borders, drawn, strict=True))])
    frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    terms = {
        "entropy": entropy(field[field > 0]).mean() if (field > 0).any() else 1,
        "concavity": np.tanh(-turns / 0.02).mean(),
        "enclosed": (frame == 0).mean() < 0.05,
    }
    return float(BACKDROP({name: np.array([value]) for name, value in terms.items()})[0])
