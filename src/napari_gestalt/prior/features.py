"""The Gestalt features phi of Zhu (1999), section 4.

A feature is a three-point difference of one row of the state. A new one is a new line in
`FEATURES`: learning, sampling and scoring all work from that table.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.contours.arguments import as_list
from napari_gestalt.errors import InputError
from napari_gestalt.prior.polygons import Rings, equilateral
from napari_gestalt.prior.ribs import Discs, new_discs, update_ribs
from napari_gestalt.prior.state import (
    BREAK,
    ONE,
    RIB,
    TURN,
    plain,
    to_states,
    unsigned,
    update_turns,
)


@dataclass(frozen=True)
class Feature:
    """A measure at each node, from the node before it, itself and the node after it.

    Attributes
    ----------
    law
        The Gestalt law that it measures.
    faults
        What an outline is called that has too little of it, or too much.
    row, stencil
        The row of the state, and the weights of the three nodes.
    limit
        The largest size that its value can have.
    folded
        Whether the sign is dropped. An odd difference changes sign in a mirror.
    binary
        Whether it is only ever 0 or 1.
    """

    law: str
    faults: tuple[str, str]
    row: int
    stencil: tuple[int, int, int]
    limit: float
    folded: bool = False
    binary: bool = False

    @property
    def needs_ribs(self) -> bool:
        """Whether it is a region feature, which needs psi."""
        return self.row != TURN


FEATURES = {
    "curvature": Feature("colinearity", ("too plain", "too sharply bent"), TURN, (0, 1, 0), np.pi),
    "curvature_gradient": Feature(
        "cocircularity", ("too smooth", "too ragged"), TURN, (0, -1, 1), 2 * np.pi, folded=True
    ),
    "rib_length": Feature("proximity", ("too thin", "too wide"), RIB, (0, 1, 0), 0.5, folded=True),
    "rib_gradient": Feature(
        "parallelism", ("too even in width", "too tapered"), RIB, (0, -1, 1), 0.5, folded=True
    ),
    "rib_second_derivative": Feature(
        "symmetry", ("too regular", "too lumpy"), RIB, (1, -2, 1), 1.0
    ),
    "breaks": Feature(
        "few parts", ("too few parts", "branched"), BREAK, (0, 1, 0), 1.0, folded=True, binary=True
    ),
}
"""Turns are in radians, ribs in perimeters, and differences are per node."""

CONTOUR_FEATURES = tuple(name for name, feature in FEATURES.items() if not feature.needs_ribs)

RECIPE = 5
"""The numbers that describe a feature to a kernel: its row, its stencil, and whether it folds."""


def check_features(names: Iterable[str]) -> tuple[str, ...]:
    """The names, each once, if all are features."""
    chosen = (
        (names,) if isinstance(names, str) else tuple(dict.fromkeys(as_list(names, "features")))
    )
    for name in chosen:
        if name not in FEATURES:
            raise InputError(f"There is no feature {name!r}. Choose from {', '.join(FEATURES)}.")
    return chosen


def recipe(name: str, signed: bool = True) -> Reals:
    """A feature as kernels read it. Unless `signed`, convex and concave turns count alike."""
    feature = FEATURES[name]
    folded = feature.folded or not (signed or feature.needs_ribs)
    return np.array([feature.row, *feature.stencil, folded], np.float64)


@fast_kernel
def read_feature(state: Reals, recipes: Reals, f: int, i: int) -> float:
    """The value at node `i` of the feature whose recipe starts row `f`."""
    row = unsigned(recipes[f, 0])
    value = recipes[f, 1] * state[row, i - ONE] + recipes[f, 2] * state[row, i]
    value += recipes[f, 3] * state[row, i + ONE]
    return abs(value) if recipes[f, 4] else value


@fast_kernel
def _measure(states: Reals, discs: Discs, ribs: bool) -> None:
    for m in range(len(states)):
        state = states[m]
        update_turns(state, plain(1), state.shape[1] - 1)
        if ribs:
            update_ribs(state, discs)


@fast_kernel
def _read_features(states: Reals, recipes: Reals, values: Reals) -> None:
    for m in range(len(states)):
        state = states[m]
        for f in range(len(recipes)):
            for i in range(values.shape[2]):
                values[f, m, i] = read_feature(state, recipes, f, unsigned(i + 1))


def measure(states: Reals, names: Iterable[str]) -> None:
    """Refresh, from the edges of each state, the rows that the named features read."""
    ribs = any(FEATURES[name].needs_ribs for name in names)
    _measure(states, new_discs(states.shape[2] - 2), ribs)


def feature_values(
    states: Reals, names: Iterable[str] = FEATURES, signed: bool = True
) -> dict[str, Reals]:
    """Each named feature (M, N) of states."""
    names, nodes = tuple(names), states.shape[2] - 2
    values = np.empty((len(names), len(states), nodes))
    if len(states):  # Opening a model asks only for the names, and need not wait for kernels.
        measure(states, names)
        recipes = np.array([recipe(name, signed) for name in names]).reshape(-1, RECIPE)
        _read_features(states, recipes, values)
    return dict(zip(names, values, strict=True))


def describe(rings: Rings, nodes: int) -> dict[str, Reals]:
    """The value (M, nodes) of each feature at each node of each ring.

    Examples
    --------
    >>> square = np.array([[0.0, 0.0], [9.0, 0.0], [9.0, 9.0], [0.0, 9.0]])
    >>> round(float(np.degrees(describe([square], 32)["curvature"].sum())))
    360
    """
    return feature_values(to_states(equilateral(rings, nodes)))
