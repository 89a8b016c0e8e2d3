"""The compatible set of candidates with the lowest total energy."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse


def select(energies: NDArray[np.float64], claims: sparse.csr_array) -> NDArray[np.intp]:
    """Choose candidates so that no element is claimed twice.

    `claims` has a row per candidate and a column per element (a piece, an inducer).
    """
    useful = np.flatnonzero(energies < 0)
    if not len(useful):
        return useful
    once = optimize.LinearConstraint(claims[useful].T.astype(float), ub=1)
    best = optimize.milp(energies[useful], constraints=once, integrality=1, bounds=(0, 1))
    return useful[best.x > 0.5]
