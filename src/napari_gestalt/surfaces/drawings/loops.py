"""The search for closed chains of inducers.

Giving each inducer one successor, or none, is an assignment problem, so the best set of disjoint
loops comes from one matching however many inducers there are. Further matchings, under other
terms, supply the rivals that the full energy then ranks.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.compute import Progress
from napari_gestalt.surfaces.drawings.inducers import RELIEF, Inducer
from napari_gestalt.surfaces.drawings.links import Links

SQUARE_ON = 0.5
"""One search keeps to links whose lines meet them squarely, with less slant than this."""
OFFSETS = (-3.0, 0.0, 0.0, 0.0, 2.0)
"""A bonus per inducer for each round: strict, then fair, then generous."""


def link_energies(links: Links, belief: Reals) -> Reals:
    """Each link's cost, less its evidence as far as its inducers are believed."""
    trust = np.sqrt(belief[links.first] * belief[links.second])
    return links.cost - np.minimum(trust * links.evidence, links.evidence)


def find_loops(
    inducers: list[Inducer], links: Links, belief: Reals, progress: Progress
) -> list[Links]:
    """Distinct closed chains of links, each in order."""
    is_end = np.array([one.is_end for one in inducers])
    relief = belief * [RELIEF[one.kind] for one in inducers]
    energies = link_energies(links, belief) + links.slant - relief[links.first]
    ends = is_end[links.first].astype(int) + is_end[links.second]
    lines = ends == 2
    kinds = [ends == 0, lines & ~links.backward, lines & (links.slant < SQUARE_ON), lines]
    # Hypotheses that overlap can crowd each other out of a matching, so bites get their own.
    bite = np.array([one.kind == "corner" and len(one.claims) == 2 for one in inducers])
    kinds.append(bite[links.first] & bite[links.second])
    kinds += [ends >= 0] * bool((ends == 1).any())
    found: dict[frozenset[int], Indices] = {}
    for allowed in kinds:
        for offset in OFFSETS:
            progress(0, "Searching for surfaces")
            bonus = offset * np.where(ends == 2, 0.3, 1)
            for loop in _cover(len(inducers), links, energies - bonus, allowed):
                key = frozenset(loop.tolist())
                if key in found and offset >= 0:  # Make way for a rival in the next round.
                    allowed[loop[energies[loop].argmax()]] = False
                found[key] = loop
    return [links[loop] for loop in found.values()]


def _cover(
    count: int, links: Links, energies: Reals, allowed: NDArray[np.bool_]
) -> Iterator[Indices]:
    """The disjoint loops of least total energy, as indices of links."""
    usable, alone = np.flatnonzero(allowed), np.arange(count)
    if not len(usable):
        return
    first, second = links.first[usable], links.second[usable]
    # Whole, positive weights: the matching can cycle on rounding errors, and takes 0 as no link.
    weights = np.rint(100 * (np.append(energies[usable], np.zeros(count)).clip(-99) + 100))
    graph = sparse.csr_array((weights, (np.append(first, alone), np.append(second, alone))))
    successor = min_weight_full_bipartite_matching(graph)[1]
    taken = usable[successor[first] == second]
    leaving = dict(zip(links.first[taken].tolist(), taken.tolist(), strict=True))
    while leaving:
        node, loop = next(iter(leaving)), []
        while node in leaving:
            loop.append(leaving.pop(node))
            node = successor[node]
        yield np.array(loop)
