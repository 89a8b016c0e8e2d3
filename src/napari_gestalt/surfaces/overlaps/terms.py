"""The terms by which whole candidates compete, whether or not they have a hidden part."""

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Reals
from napari_gestalt.contours import Points
from napari_gestalt.contours.curves import pixels, to_curve, turns
from napari_gestalt.contours.regions import Regions, areas
from napari_gestalt.evidence.maps import BOUNDARY
from napari_gestalt.surfaces.energy import Terms
from napari_gestalt.surfaces.grouping import Links
from napari_gestalt.surfaces.overlaps.loops import Loop
from napari_gestalt.surfaces.overlaps.pile import Pile

OF_LOOPS = (
    *("gaps", "support", "link cost", "worst link", "worst gap", "hidden length", "longest gap"),
    *("hidden turn", "widest turn", "worst skew", "most concave"),
)


def loop_terms(loops: list[Loop], links: Links, energies: Reals, pile: Pile) -> Terms:
    """What the grouping says of each loop."""
    costs, values = np.logaddexp(0, energies), np.zeros((len(loops), len(OF_LOOPS)))
    diameter = pile.scene.diameter
    for row, loop in zip(values, loops, strict=True):
        own, (leave, arrive) = costs[loop.links], turns(*loop.tips)
        gaps, seen = np.abs(np.diff(loop.arcs)).sum(axis=1), sum(map(len, loop.runs))
        gapped = links.second[loop.links] != pile.silhouette.following[links.first[loop.links]]
        row[:] = (
            len(gaps),
            np.log(loop.support + 0.01),
            np.sqrt(own.sum()),
            np.sqrt(own.max(initial=0)),
            np.sqrt(own[gapped].max(initial=0)),
            gaps.sum() / (gaps.sum() + seen),
            gaps.max() / diameter,
            (leave + arrive).sum(),
            max(leave.max(), arrive.max()),
            (np.abs(leave - arrive) * np.minimum(4 * gaps / diameter, 1)).max(),
            (leave + arrive).min(),
        )
    return dict(zip(OF_LOOPS, values.T, strict=True))


def agreement_terms(pile: Pile, regions: Regions) -> Terms:
    """How each region lies among the plain candidates, and what it makes of the silhouette."""
    size, count = areas(regions), regions.shape[0]
    both = sparse.coo_array(regions @ pile.plain.T)
    other, chosen = areas(pile.plain)[both.col], pile.chosen[both.col]
    iou, held = both.data / (size[both.row] + other - both.data), both.data / other

    def best(values: Reals) -> Reals:
        most = np.zeros(count)
        np.maximum.at(most, both.row, values)
        return most

    owned, lengths = pile.owned(regions), pile.silhouette.sizes.astype(float)
    partly = owned.copy()
    partly.data = np.minimum(owned.data, 1 - owned.data)
    return {
        "like a good one": best(iou * pile.chances[0, both.col]),
        "like a match": best((2 * iou - 0.6).clip(0, 1) * pile.chances[1, both.col]),
        "like a chosen one": best(iou * chosen),
        "holds a good one": best(held**3 * pile.chances[0, both.col]),
        "holds a chosen one": best(held * chosen),
        "holds others": np.bincount(both.row, held * chosen, count) - best(held * chosen),
        "in a chosen one": best(both.data / size[both.row] * chosen),
        "partial stretches": np.sqrt(np.abs(partly @ lengths) / pile.scene.diameter),
    }


def border_terms(pile: Pile, rings: list[Points]) -> Terms:
    """What the image shows along the part of each ring that lies inside the figure."""
    sizes = np.array(list(map(len, rings)))
    ring, starts = to_curve(np.concatenate(rings)), sizes.cumsum() - sizes
    at = pixels(ring, pile.depth.shape)
    deep, edge = pile.edges.deep[at], pile.edges.along(ring)
    inner = np.add.reduceat(deep, starts, dtype=float)

    def mean(values: np.ndarray) -> Reals:
        return np.asarray(np.add.reduceat(values * deep, starts) / (inner + 3))

    return {
        "inner border": inner / sizes,
        "inner depth": np.arcsinh(10 * mean(pile.depth[at]) / pile.scene.diameter),
        "inner edge": mean(edge),
        "inner edge strength": mean(np.abs(edge)),
        "inner edge missing": mean(np.abs(edge) < 0.7),
        "border on contact": mean(pile.scene.maps[BOUNDARY][at]),
    }
