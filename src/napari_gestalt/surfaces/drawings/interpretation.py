"""The illusory surfaces that a drawing may have against one backdrop, and their energies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, within
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.drawings.borders import Border
from napari_gestalt.surfaces.drawings.candidates import Candidate, make_candidate, with_spikes
from napari_gestalt.surfaces.drawings.dashes import dashed_outlines
from napari_gestalt.surfaces.drawings.hints import Constraint, constrain
from napari_gestalt.surfaces.drawings.inducers import BASE, Inducer, find_inducers
from napari_gestalt.surfaces.drawings.level_sets import LevelSet
from napari_gestalt.surfaces.drawings.links import end_spacing, find_links
from napari_gestalt.surfaces.drawings.loops import find_loops
from napari_gestalt.surfaces.drawings.regions import InkRegions
from napari_gestalt.surfaces.drawings.spreading import spiked_surfaces, spread_surfaces
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.hints import Hint
from napari_gestalt.surfaces.selection import select

SURFACE = Energy.weighted({"continuation": 1.0, "corners": 1.0, "clutter": 1.4}, constant=6.8)
"""The energy of an illusory surface, in nats, against taking its inducers as they look."""
PATCH = 0.3
"""The weight of a loop that runs backwards. Unless it is a hole, it only says that some lines stop
there, which keeps their ends from chance alliances but must not outbid a surface."""
HOPELESS = 6.0
"""Loops whose geometry alone costs more nats are dropped."""
BINDING = 1e4
"""The energy of breaking a hint."""
MAX_INDUCERS = 10_000


@dataclass(frozen=True, eq=False)
class Interpretation:
    """A drawing against one backdrop, with the candidate surfaces that it then has.

    `bias` is what hints add to each candidate's energy, and `claims` says which exclude which.
    """

    regions: InkRegions
    borders: list[Border]
    inducers: list[Inducer]
    constraints: list[Constraint]
    candidates: list[Candidate]
    energies: Reals
    bias: Reals
    claims: sparse.csr_array
    backdrop_energy: float = 0.0


def read_borders(
    regions: InkRegions,
    borders: list[Border],
    given: Sequence[Candidate],
    hints: Sequence[Hint],
    progress: Progress,
) -> Interpretation:
    """Find the inducers, and score the surfaces that they suggest beside those that are `given`."""
    given = [*given, *dashed_outlines(borders)]
    dashes = frozenset().union(*(one.dashes for one in given))
    others = [border for border in borders if border not in dashes]
    inducers = find_inducers(others, regions.labels, within(progress, 0, 0.2))
    if len(inducers) > MAX_INDUCERS:
        raise InputError(
            f"The image has {len(inducers):,} inducers, and a drawing may have {MAX_INDUCERS:,}. "
            "Crop it, or use `segment` if it is a photograph."
        )
    constraints = [constrain(hint, inducers, regions.labels) for hint in hints]
    candidates = [*given, *_propose(inducers, constraints, regions, within(progress, 0.2, 0.8))]
    energies = _score(candidates, inducers, within(progress, 0.8, 1))

    holes = [c for c, energy in zip(candidates, energies, strict=True) if c.area < 0 and energy < 0]
    bias, owned = np.zeros(len(candidates)), [set(candidate.claims) for candidate in candidates]
    for hint in constraints:
        for k in np.flatnonzero([hint.concerns(candidate, holes) for candidate in candidates]):
            bias[k] += -BINDING if hint.asks else BINDING * len(constraints)
            owned[k].add(hint)
    return Interpretation(
        regions, borders, inducers, constraints, candidates, energies, bias, _matrix(owned)
    )


def _matrix(owned: Sequence[set[object] | frozenset[object]]) -> sparse.csr_array:
    numbers: dict[object, int] = {}
    columns = [numbers.setdefault(claim, len(numbers)) for claims in owned for claim in claims]
    starts = np.cumsum([0, *map(len, owned)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(owned), len(numbers)))


def _propose(
    inducers: list[Inducer], constraints: list[Constraint], regions: InkRegions, progress: Progress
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
    closed = (one for one in candidates if one.continuation < 0 < one.area)
    bitten = {one.border for loop in closed for one in loop.hides if one.kind == "corner"}
    if any(one.border not in bitten for one in inducers):
        spread = spread_surfaces(inducers, links, belief, spacing, regions.labels.shape)
        candidates += _beyond_loops(spread, candidates)
    candidates += spiked_surfaces(inducers)
    blunt = [one for one in inducers if one.is_blunt]
    cones = {one.border for one in blunt if one.kind == BASE}
    return [with_spikes(one, blunt, cones) for one in candidates]


def _beyond_loops(spread: Iterable[LevelSet], loops: list[Candidate]) -> list[Candidate]:
    """A loop through the same inducers has the more exact border, but cannot leave the frame."""
    known = {frozenset(loop.hides) for loop in loops}
    return [
        one
        for one in spread
        if one.continuation + one.corners < HOPELESS
        and (one.leaves or not any(loop >= set(one.hides) for loop in known))
    ]


def _score(candidates: list[Candidate], inducers: list[Inducer], progress: Progress) -> Reals:
    if not candidates:
        return np.zeros(0)
    progress(0, "Scoring surfaces")
    terms = {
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
