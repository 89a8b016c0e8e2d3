"""The prior, given some stretches of the outline.

Arcs across the gaps are drawn from the Gaussian that has the prior's covariance, and then weighed
by the potentials on the ribs and on the whole shape, which know what no covariance can.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import Curve, lengths, spaced
from napari_gestalt.prior.gaps import with_corners
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.kriging import propose
from napari_gestalt.prior.state import EDGE_COLUMN, EDGE_ROW, ROWS

# Chosen together on the training outlines of five sets, with 15, 30 and 50 % hidden.
TRUST = 0.2
"""The weight of the ribs' and the whole shape's energy. The covariance has counted some of it."""
CAUTION = 12.0
"""In nats per whole outline hidden. The one best guess leans to less: to add area that is not
there costs more overlap than the chance of a long hidden part gains."""
PAIRS, MORE_PAIRS, FEWEST = 40, 160, 12
"""Of opposite proposals: at first, and if fewer than the last give a simple outline."""
MEDIAN_STEPS = 4

Likelihood = Callable[[Curve, Reals], Reals]
"""Minus the log likelihood (n,) of arcs (n, gaps, POINTS) and of the areas (n,) that they give,
from what else is known of them."""


@dataclass(frozen=True, eq=False)
class Completions:
    """Ways to close some stretches. Each is simple, with the inside on the stretches' left.

    Attributes
    ----------
    arcs, calm
        (n, gaps, POINTS), and the same with half of their random deviation. There may be none.
    weights, areas, hidden
        The probability (n,) of each, its area, and the share of its outline that is hidden.
    evidence
        The log likelihood of the stretches, to compare with that of the same ones reversed.
    """

    arcs: Curve
    calm: Curve
    weights: Reals
    areas: Reals
    hidden: Reals
    evidence: float

    def central(self, caution: float = CAUTION) -> Curve:
        """Smooth arcs (gaps, POINTS) amid the others: a mean in which far ones count little."""
        weights = self.weights * np.exp(-caution * self.hidden)
        arcs = self.calm.reshape(len(weights), -1)
        centre = weights @ arcs / weights.sum()
        for _ in range(MEDIAN_STEPS):
            apart = np.linalg.norm(arcs - centre, axis=1) + 1e-100
            pull = weights / (apart / np.average(apart, weights=weights) + 0.2) ** 2
            centre = pull @ arcs / pull.sum()
        return np.asarray(centre.reshape(self.arcs.shape[1:]))


def hidden_arcs(
    stretches: Sequence[Curve],
    prior: Prior,
    random: np.random.Generator,
    against: Likelihood | None = None,
    samples: int = 0,
    blur: float = 0.0,
) -> Completions:
    """Weighted samples of the arcs that close the stretches: enough to pick `samples` from.

    `blur` is the length over which the picture has rounded the stretches' tips, if it has.
    """
    sizes = np.array([lengths(stretch)[-1] for stretch in stretches])
    counts = 2 + (2 * prior.nodes * sizes / sizes.sum()).astype(np.intp)
    seen = np.concatenate([spaced(one, n) for one, n in zip(stretches, counts, strict=True)])
    for pairs in (max(PAIRS, samples), max(MORE_PAIRS // len(stretches), PAIRS, samples)):
        proposals = propose(stretches, prior.covariance, pairs, blur, random)
        arcs = with_corners(stretches, proposals.arcs)
        states, simple, areas = _closed(seen, counts, arcs, prior.nodes)
        if simple.sum() >= FEWEST:
            break
    if not simple.any():
        return Completions(arcs[:0], arcs[:0], areas[:0], areas[:0], areas[:0], -np.inf)
    calm = (0.75 * arcs + 0.25 * np.roll(arcs, pairs, axis=0))[simple]
    arcs, areas = arcs[simple], areas[simple]
    # The covariance holds what the contour's potentials say, so they are not counted again.
    distant = replace(prior.tables, terms=prior.tables.region).energies(states[simple])
    costs = TRUST * proposals.fit * distant.sum(axis=0) + (against(arcs, areas) if against else 0)
    weights, hidden = np.exp(costs.min() - costs), np.abs(np.diff(arcs)).sum(axis=(1, 2))
    evidence = proposals.evidence - costs.min() + np.log(weights.sum() / pairs)
    hidden /= hidden + sizes.sum()
    return Completions(arcs, calm, weights / weights.sum(), areas, hidden, float(evidence))


@kernel
def _crosses(ring: Curve, hidden: NDArray[np.bool_]) -> bool:
    """Whether a `hidden` side of a ring, whose last point is its first, crosses another side."""
    count, arc = len(hidden), lengths(ring)
    for i in np.flatnonzero(hidden):
        side, clear = ring[i + 1] - ring[i], 0.0
        for j in range(count):
            if arc[j + 1] < clear or not 1 < abs(i - j) < count - 1:
                continue
            apart, other = ring[j] - ring[i], ring[j + 1] - ring[j]
            skew = (side.conjugate() * other).imag
            here, there = (apart.conjugate() * other).imag, (apart.conjugate() * side).imag
            if 0 < here * skew < skew**2 and 0 < there * skew < skew**2:
                return True
            # The ring must run at least this far before it can reach the side.
            clear = arc[j] + np.sqrt(apart.real**2 + apart.imag**2) - (arc[i + 1] - arc[i])
    return False


@kernel
def _closed(
    seen: Curve, counts: Indices, arcs: Curve, nodes: int
) -> tuple[Reals, NDArray[np.bool_], Reals]:
    """Each closed outline's state, whether it is simple and positive, and its area."""
    count, inner = len(arcs), arcs.shape[2] - 2
    states, simple = np.zeros((count, ROWS, nodes + 2)), np.zeros(count, np.bool_)
    areas = np.empty(count)
    ring = np.empty(len(seen) + len(counts) * inner + 1, np.complex128)
    hidden = np.zeros(len(ring) - 1, np.bool_)
    for m in range(count):
        at = 0
        for gap in range(len(counts)):
            for k in range(counts[gap]):
                ring[at + k] = seen[at - gap * inner + k]
            at += counts[gap]
            for k in range(inner):
                ring[at + k] = arcs[m, gap, k + 1]
            hidden[at - 1 : at + inner] = True
            at += inner
        ring[-1] = ring[0]
        polygon = spaced(spaced(ring, nodes + 1), nodes + 1)
        length, area = lengths(polygon)[-1], 0.0
        for k in range(1, len(ring) - 2):
            area += ((ring[k] - ring[0]).conjugate() * (ring[k + 1] - ring[0])).imag / 2
        for i in range(nodes):
            edge = (polygon[i + 1] - polygon[i]) * (nodes / length)
            states[m, EDGE_ROW, i + 1], states[m, EDGE_COLUMN, i + 1] = edge.real, edge.imag
        areas[m] = area
        simple[m] = area > 0 and not _crosses(ring, hidden)
    return states, simple, areas
