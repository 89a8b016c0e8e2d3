"""Entropy as a series in properties of the contour p = 0.5 (Geiger et al., section 3).

With n(p) the share of the image per unit of p, the mean entropy is the integral of n(p) H(p).
Expanding n about 0.5 gives the sum of C_k times its k-th derivative there, for even k. That holds
where n is analytic from 0 to 1. A real diffusion is not so: decay piles its far field up at 0.5.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike, NDArray
from scipy import integrate, ndimage
from skimage.measure import find_contours

from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.diffusion import as_plane
from napari_gestalt.surfaces.entropy import entropy

MAX_ORDER = 8
"""Higher derivatives of n(p) drown in the pixel grid."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """The terms C_k n^(k)(0.5) for k = 0, 2, 4 ..., and the mean entropy that they expand."""

    terms: NDArray[np.float64]
    entropy: float


def coefficient(order: int) -> float:
    """C_k of equation (5), in bits. It is 0 for odd k.

    Examples
    --------
    >>> [round(coefficient(k), 5) for k in range(3)]
    [0.72135, 0.0, 0.02004]
    """
    if whole_number(order, "The order", 0, 100) % 2:
        return 0.0
    half = integrate.quad(lambda x: x**order * float(entropy(2 * x)), 0, 0.5, epsabs=0)[0]
    return float(2 * half / math.factorial(order))


def level_density(field: ArrayLike, p: float = 0.5) -> float:
    """n(p): the integral of `ds / |grad p|` along a level set, over the image's area.

    The paper calls it the level set's length, which it is only where the slope is 1.
    """
    levels = (1 + as_plane(field, "field")) / 2
    if min(levels.shape) < 2:
        raise InputError("A field needs at least 2 x 2 pixels to have level sets.")
    slope, total = np.hypot(*np.gradient(levels)), 0.0
    for path in find_contours(levels, p):
        middles = ndimage.map_coordinates(slope, (path[1:] + path[:-1]).T / 2, order=1)
        total += (np.hypot(*np.diff(path, axis=0).T) / np.maximum(middles, 1e-300)).sum()
    return total / levels.size


def expand_entropy(field: ArrayLike, order: int = 4, reach: float = 0.4) -> Expansion:
    """The entropy of a field P as a series, up to an even `order`: Geiger et al.'s equation (5).

    The derivatives are those of a polynomial fitted to the area below each p within `reach` of 0.5.

    Examples
    --------
    On a ramp n(p) is constant, so the first term is the whole:

    >>> series = expand_entropy(np.linspace(-1, 1, 10_000)[None], order=2)
    >>> abs(series.terms).round(3), round(series.entropy, 3)
    (array([0.721, 0.   ]), 0.721)
    """
    if whole_number(order, "The order", 0, MAX_ORDER) % 2:
        raise InputError(f"The order must be even, not {order}.")
    reach = real_number(reach, "The reach", 1e-6, 0.5)
    values = np.sort(as_plane(field, "field"), axis=None)
    levels = np.linspace(0.5 - reach, 0.5 + reach, 401)
    below = Chebyshev.fit(levels, np.searchsorted(values, 2 * levels - 1) / values.size, order + 3)
    terms = [coefficient(k) * below.deriv(k + 1)(0.5) for k in range(0, order + 1, 2)]
    return Expansion(np.array(terms), float(entropy(values).mean()))
