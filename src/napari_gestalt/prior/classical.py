"""The models that the paper compares with: uniform, Gaussian, and the curve eta(z)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import Outline, Points
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError
from napari_gestalt.prior.examples import usable_rings
from napari_gestalt.prior.features import describe, feature_values
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.polygons import check_nodes
from napari_gestalt.prior.potentials import CELLS, Potential
from napari_gestalt.prior.state import to_states

MATCHING_STEPS = 6
"""Each corrects the Gaussian's weight by the ratio of the variances. Three nearly suffice."""


def uniform_prior(nodes: int = 100) -> Prior:
    """The uniform distribution on simple polygons with equal sides (Zhu's section 7)."""
    return Prior(check_nodes(nodes), {})


def gaussian_prior(nodes: int = 100, *, weight: float, snake: bool = False) -> Prior:
    """The elastica of Zhu's equation (2), with an energy of `weight` * turn^2 at each node.

    With `snake`, it is equation (1): `weight` times the squared second difference of the
    places, in sides. The length terms of both are constant, because the sides are equal.

    Examples
    --------
    >>> round(float(gaussian_prior(weight=2).potentials["curvature"](np.pi / 2)), 3)
    4.935
    """
    weight = real_number(weight, "The weight", 1e-12, 1e6)
    # Stiff models keep their knots where their turns are.
    reach = min(np.pi, 2 * np.pi / check_nodes(nodes) + 12 / np.sqrt(weight))
    turns = np.linspace(-reach, reach, CELLS + 1)
    bending = 2 - 2 * np.cos(turns) if snake else turns**2
    return Prior(nodes, {"curvature": Potential(turns, weight * bending)}, sweeps=40)


def learn_gaussian(
    outlines: Sequence[Outline | Points],
    nodes: int = 100,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Prior:
    """The elastica whose curvature has the same variance as the outlines' (Zhu's section 9.1)."""
    wanted = describe(usable_rings(outlines, np.random.default_rng(0)), nodes)["curvature"].var()
    wanted = max(wanted, 1e-5)
    weight = 1 / (2 * wanted)
    for step in range(MATCHING_STEPS):
        report = within(progress, step / MATCHING_STEPS, (step + 1) / MATCHING_STEPS)
        samples = gaussian_prior(nodes, weight=weight).sample(144, seed, sweeps=10, progress=report)
        weight *= feature_values(to_states(samples), ["curvature"])["curvature"].var() / wanted
    return gaussian_prior(nodes, weight=weight)


@dataclass(frozen=True)
class Eta:
    """The flat-tailed curve `a (1 - 1 / (1 + (|z| / b)^gamma))` of Zhu's figure 10, plus `offset`.

    `error` is the root-mean-square difference from the potential that it was fitted to.
    """

    a: float
    b: float
    gamma: float
    offset: float = 0.0
    error: float = 0.0

    def __call__(self, z: Reals) -> Reals:
        """The curve at each value of `z`."""
        return self.offset + self.a * (1 - 1 / (1 + (np.abs(z) / self.b) ** self.gamma))


def fit_eta(potential: Potential) -> Eta:
    """Fit Zhu's curve `Eta` to a potential, at the knots that the examples reach."""
    from scipy.optimize import least_squares

    inner = slice(int(potential.knots[0] != 0), -1)
    z, values = potential.knots[inner], potential.values[inner]
    if len(z) < 4:
        raise InputError("This potential has too few knots to fit the four numbers of eta.")
    reach = np.abs(z).max()
    guess = [np.ptp(values), reach / 4, 1, values.min()]
    bounds = [0, 1e-4 * reach, 0.1, -np.inf], [np.inf, 100 * reach, 10, np.inf]
    fit = least_squares(lambda numbers: Eta(*numbers)(z) - values, guess, bounds=bounds)
    a, b, gamma, offset = fit.x.tolist()
    return Eta(a, b, gamma, offset, float(np.sqrt(np.mean(fit.fun**2))))
