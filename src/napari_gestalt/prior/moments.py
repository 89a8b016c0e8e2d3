"""The covariance of a prior's outlines: the Gaussian from which completion draws its proposals.

An outline of unit perimeter is the complex function z(t) of its own length. It starts at the tip
about which it folds best, so the covariance knows that a worm's two sides run together.
"""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.contours.curves import Curve

HARMONICS = 20
"""The covariance is kept for the Fourier coefficients from minus this to this."""
GRID = 128
"""Points along an outline at which the covariance is tabulated."""
SHRINKAGE = 0.0125
"""Times its number, the share of a harmonic's variance that is taken to be independent of the
others. A few hundred samples cannot tell every correlation."""
FOLDS = 256
"""Starts that are tried, in half a turn."""

_KEPT = np.arange(-HARMONICS, HARMONICS + 1)
_ALL = np.fft.fftfreq(GRID, 1 / GRID)


def moments_of(polygons: Reals) -> Reals:
    """The covariance (K, K) of the Fourier coefficients of polygons with unit perimeter."""
    nodes = polygons.shape[1]
    # A polygon's coefficients are those of its nodes, repeated and damped.
    found = np.fft.fft(polygons @ np.array([1, 1j]))[:, _KEPT % nodes]
    found *= np.sinc(_KEPT / nodes) ** 2 * (_KEPT != 0) / nodes
    starts = np.arange(FOLDS) * np.pi / FOLDS
    folded = found * found[:, ::-1].conj() * np.abs(_KEPT)
    fold = (folded @ np.exp(2j * np.outer(_KEPT, starts))).real
    found *= np.exp(1j * np.outer(starts[fold.argmax(axis=1)], _KEPT))
    # Mirror images cancel the imaginary part, and starts at the other tip the odd differences.
    even = (_KEPT[:, None] - _KEPT) % 2 == 0
    return np.asarray((found.T @ found.conj()).real * even / len(found))


def covariance_table(moments: Reals) -> Curve:
    """The covariance (GRID + 1, GRID + 1) of z(t) and z(t'), where both run from 0 to 1."""
    kept = np.sqrt(1 - SHRINKAGE * np.abs(_KEPT).clip(4))
    spectrum = np.diag(np.diag(moments)[[0, -1]].mean() * (HARMONICS / np.abs(_ALL).clip(1)) ** 4)
    inner = moments * np.outer(kept, kept) + np.diag(np.diag(moments) * (1 - kept**2))
    spectrum[np.ix_(_KEPT, _KEPT)] = inner
    waves = np.exp(2j * np.pi * np.outer(np.arange(GRID + 1) / GRID, _ALL))
    return np.asarray(waves @ spectrum @ waves.conj().T)


def power_law_table(exponent: float) -> Curve:
    """The same for noise whose power falls with the harmonic to this `exponent`, from the third."""
    wave = GRID * np.fft.ifft(np.abs(_ALL).clip(3) ** -exponent)
    steps = np.arange(GRID + 1)
    return np.asarray(wave[(steps[:, None] - steps) % GRID])
