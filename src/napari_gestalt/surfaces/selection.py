"""The compatible set of candidates with the lowest total energy."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse import csgraph

from napari_gestalt.compute import Progress, silent

WINDOW = 3000  # rivals solved exactly at a time; it keeps the time linear in one huge clump
SETTLED = 2000  # those of a window whose choice stands; the rest are solved again with the next
MOST_NODES = 200  # of branch and bound; sets that come from images are nearly always solved at 1


def select(
    energies: NDArray[np.float64], claims: sparse.csr_array, progress: Progress = silent
) -> NDArray[np.intp]:
    """Choose candidates so that no element is claimed twice.

    `claims` has a row per candidate and a column per element (a piece, an inducer).

    Examples
    --------
    Two halves that are good beat their union, which is better than either:

    >>> select(np.array([-2.0, -2.0, -3.0]), sparse.csr_array([[1, 0], [0, 1], [1, 1]]))
    array([0, 1])
    """
    useful = np.flatnonzero(energies < 0)
    claims = (claims[useful] != 0).astype(np.float64)
    claims = claims[:, np.flatnonzero(claims.sum(axis=0) > 1)]
    contested = np.diff(claims.indptr) > 0
    chosen, queue = [useful[~contested]], np.flatnonzero(contested)
    if len(queue) > WINDOW:
        queue = queue[_neighbours_first(claims[queue])]
    taken = np.zeros(claims.shape[1])
    for start in range(0, len(queue), SETTLED):
        progress(start / len(queue), "Choosing")
        last = start + WINDOW >= len(queue)
        places = start + np.flatnonzero(claims[queue[start : start + WINDOW]] @ taken == 0)
        places = places[_pack(energies[useful[queue[places]]], claims[queue[places]])]
        winners = queue[places if last else places[places < start + SETTLED]]
        taken[claims[winners].indices] = 1
        chosen.append(useful[winners])
        if last:
            break
    return np.sort(np.concatenate(chosen))


def _neighbours_first(claims: sparse.csr_array) -> NDArray[np.intp]:
    """An order of the candidates in which rivals are close together."""
    graph = sparse.block_array([[None, claims], [claims.T, None]], format="csr")
    order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order[order < claims.shape[0]]


def _pack(energies: NDArray[np.float64], claims: sparse.csr_array) -> NDArray[np.bool_]:
    if not len(energies):
        return np.zeros(0, bool)
    once = optimize.LinearConstraint(claims[:, np.unique(claims.indices)].T, ub=1)
    # The relaxation is several times quicker to solve, and usually has a whole answer already.
    best = optimize.milp(energies, constraints=once, bounds=(0, 1))
    if np.abs(best.x - best.x.round()).max() > 1e-6:
        limits = {"node_limit": MOST_NODES}
        best = optimize.milp(
            energies, constraints=once, integrality=1, bounds=(0, 1), options=limits
        )
    return best.x > 0.5
