"""The terms under which a drawing's inducers are grouped into loops."""

from collections.abc import Iterator

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress
from napari_gestalt.surfaces import grouping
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

    def rounds() -> Iterator[grouping.Round]:
        for allowed in kinds:
            for offset in OFFSETS:
                progress(0, "Searching for surfaces")
                bonus = offset * np.where(ends == 2, 0.3, 1)
                yield grouping.Round(energies - bonus, allowed, rivals=offset >= 0)

    return [links[loop] for loop, _ in grouping.find_loops(links, len(inducers), rounds())]
