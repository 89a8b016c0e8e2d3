"""The straight gratings in an image, each as the picture that it would make if it filled it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from napari_gestalt.arrays import Floats, Mask

MOST = 4
"""The most gratings that are sought."""
FEWEST_LINES = 5
"""A grating's lines repeat at least this often across the image."""
HARMONICS = 6
"""Thin lines have harmonics as strong as their fundamental, up to about this one."""
FIT = 0.6
"""A grating explains this share of the variance where it is clearest."""
SMALLEST = (1.0, 6.0)
"""The least area, in periods squared, in which shifted lines are clear, and lines of a new kind."""
BINS = 32
"""The steps of phase in which a line's profile is measured."""


@dataclass(frozen=True, eq=False)
class Grating:
    """`wave` is its frequency in cycles a pixel, and `picture` what it looks like everywhere."""

    wave: complex
    picture: Floats

    @property
    def period(self) -> float:
        """In pixels."""
        return 1 / abs(self.wave)

    def explains(self, plane: Floats) -> Mask:
        """Where the image looks like it, over a period or so."""
        misfit = ndimage.uniform_filter((plane - self.picture) ** 2, window(self.period))
        return np.asarray(misfit < 0.6 * self.picture.var())


def window(period: float) -> int:
    """An odd number of pixels that holds a whole period in any direction."""
    return 2 * round(0.7 * period) + 1


def find_gratings(plane: Floats) -> list[Grating]:
    """The strongest grating, then the strongest in what that leaves unexplained, and so on."""
    found: list[Grating] = []
    left, detail = np.ones(plane.shape, bool), plane - plane.mean()
    while len(found) < MOST:
        spectrum = fft.fft2(detail * left)
        if not (wave := _fundamental(spectrum)):
            break
        # What is left is most often the same lines, shifted.
        trials = [(one.wave, False) for one in found[:1]] + [(wave, True)]
        fits = (_fit(plane, spectrum, left, found, *trial) for trial in trials)
        if (grating := next(filter(None, fits), None)) is None:
            break
        found.append(grating)
        left &= ~grating.explains(plane)
        detail = plane - ndimage.uniform_filter(plane, 2 * window(found[0].period) + 1)
    return found


def _fit(
    plane: Floats,
    spectrum: NDArray[np.complex64],
    left: Mask,
    found: list[Grating],
    wave: complex,
    is_new: bool,
) -> Grating | None:
    """The grating of about this frequency in what is left, if it is clear and a new one."""
    wave, clear = _lock_on(spectrum, wave, refine=is_new)
    clear &= left
    period = max([1 / abs(wave), *(one.period for one in found)])
    if is_new and found:  # A thin strip that is left is only where two others meet.
        clear &= ndimage.minimum_filter(left, window(period))
    if clear.sum() < SMALLEST[is_new] * period**2:
        return None
    picture = _picture(plane, wave, clear)
    if np.mean((plane - picture)[clear] ** 2) >= (1 - FIT) * plane[clear].var():
        return None
    same = (np.var(one.picture - picture) < 0.5 * picture.var() for one in found)
    if any(same) or (found and picture.var() < 0.05 * found[0].picture.var()):
        return None
    return Grating(wave, picture)


def _fundamental(spectrum: NDArray[np.complex64]) -> complex:
    """The frequency of the strongest periodic pattern, or 0."""
    down, across = (fft.fftfreq(side).astype(np.float32) for side in spectrum.shape)
    waves, power = down[:, None] + 1j * across, np.abs(spectrum) ** 2
    lowest = FEWEST_LINES / max(spectrum.shape)
    weighted = power * np.abs(waves) * (np.abs(waves) >= lowest)
    if not weighted.any():
        return 0
    peak = waves.flat[ndimage.uniform_filter(weighted, 3, mode="wrap").argmax()]

    def near(wave: complex, reach: float) -> float:
        rows, columns = (
            np.abs((axis - at + 0.5) % 1 - 0.5) < reach
            for axis, at in ((down, wave.real), (across, wave.imag))
        )
        return float(power[np.ix_(rows, columns)].sum())

    # A shift between two gratings spreads the fundamental's power, but keeps it nearby.
    for n in range(min(HARMONICS, int(abs(peak) / lowest)), 1, -1):
        if near(peak / n, reach := 0.25 * abs(peak) / n) > 0.6 * near(peak, reach):
            return complex(peak / n)
    return complex(peak)


def _lock_on(spectrum: NDArray[np.complex64], wave: complex, refine: bool) -> tuple[complex, Mask]:
    """The exact frequency near `wave`, and where the lines are clear and in their commonest phase.

    The band round that frequency gives their amplitude and phase, at two points a period.
    """
    shape = np.array(spectrum.shape)
    centre = np.rint(shape * [wave.real, wave.imag]).astype(int)
    counts = np.maximum(2 * np.rint(shape * abs(wave)).astype(int), 4)
    rows, columns = (np.rint(fft.fftfreq(count) * count).astype(int) for count in counts)
    band = spectrum[np.ix_((centre[0] + rows) % shape[0], (centre[1] + columns) % shape[1])]
    apart = np.hypot(rows[:, None] / shape[0], columns / shape[1]) / abs(wave)
    local = fft.ifft2(band * np.exp(-0.5 * (np.pi * apart) ** 2))
    size = np.abs(local)
    strong = size >= 0.6 * np.quantile(size[size >= 0.3 * size.max()], 0.8)
    places = np.indices(counts) * (shape / counts)[:, None, None]
    slope = np.array([wave.real, wave.imag]) - centre / shape
    if refine:
        for axis, (values, ok) in enumerate([(local, strong), (local.T, strong.T)]):
            steps = np.angle(values[1:] * values[:-1].conj())[ok[1:] & ok[:-1]]
            slope[axis] = (
                np.median(steps if len(steps) else 0) * counts[axis] / shape[axis] / 2 / np.pi
            )
    for _ in range(4 if refine else 1):
        phase = np.angle(local) - 2 * np.pi * np.tensordot(slope, places, 1)
        votes = np.bincount((phase[strong] / 2 / np.pi * BINS % BINS).astype(int), minlength=BINS)
        mode = ndimage.gaussian_filter1d(votes[:BINS] * 1.0, 1, mode="wrap").argmax() + 0.5
        off = np.angle(np.exp(1j * (phase - 2 * np.pi * mode / BINS)))
        clear = strong & (np.abs(off) < 0.5)
        if refine:
            terms = np.column_stack([*places[:, clear], np.ones(clear.sum())])
            slope += np.linalg.lstsq(terms, off[clear])[0][:2] / 2 / np.pi
    nearest = (
        np.rint(np.arange(a) * b / a).astype(int) % b for a, b in zip(shape, counts, strict=True)
    )
    return complex(*(slope + centre / shape)), clear[np.ix_(*nearest)]


def _picture(plane: Floats, wave: complex, clear: Mask) -> Floats:
    """The mean profile across the lines where they are clear, repeated over the whole plane."""
    rows, columns = np.ogrid[: plane.shape[0], : plane.shape[1]]
    phase = (rows * wave.real + columns * wave.imag) % 1
    bins = (phase[clear] * BINS).astype(int)
    count, at, tone = (np.bincount(bins, weights) for weights in (None, phase[clear], plane[clear]))
    seen = count > 0
    profile = np.interp(phase, at[seen] / count[seen], tone[seen] / count[seen], period=1)
    return profile.astype(np.float32)
