"""The tones that may be a drawing's backdrop, and their lighting."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.surfaces.drawings.ink import Ink

RIVAL = 0.35
"""A tone may be the backdrop if its shares of the image and of its frame add up to this."""
AROUND = 0.8
"""One that has this share of the frame may be the backdrop however faint the rest is on it."""
REVERSIBLE = 0.1
"""A tone with this share of the image can be seen as the backdrop, as Rubin's vase can."""
UNEVEN = 1.04
"""Lighting is uneven if allowing for it gives this many times as much backdrop."""
DEGREE = 6
"""Of the lighting, along each axis: enough for a lamp's spot or the shadow of a binding."""
STIFFNESS = 1e-5
"""The cost of a term of the lighting, per fourth power of its degree. It holds under the ink."""
STRAYS = 10
"""Of the 2,048 pixels that it is fitted to, fewer than this lie on the slope of an edge."""
GROWTH = 30
"""The most rounds in which the lighting spreads from the backdrop's own tone."""


@dataclass(frozen=True, eq=False)
class Lighting:
    """A tone at each pixel, as factors (channels, H, k) and (W, k). H and W are 1 if it is even."""

    down: Floats
    across: Floats

    def everywhere(self) -> Floats:
        """(channels, H, W) tones."""
        return self.down @ self.across.T

    def at(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Floats:
        """(channels, n) tones."""
        down = self.down.take(rows, 1, mode="clip")
        across = self.across.take(columns, 0, mode="clip")
        return np.asarray(np.einsum("cnk,nk->cn", down, across))


def common_tones(drawing: Ink) -> list[tuple[Floats, float]]:
    """The few commonest tones with their shares of the image, the largest first."""
    flat = drawing.planes.reshape(len(drawing.planes), -1)
    sample = flat[:, np.random.default_rng(0).integers(flat.shape[1], size=4096)].T
    found: list[tuple[Floats, float]] = []
    while len(sample) > 80 and len(found) < 4:
        near = np.linalg.norm(sample[:48, None] - sample, axis=2) < drawing.threshold / 2
        tone = np.median(sample[near[near.sum(axis=1).argmax()]], axis=0)
        same = np.linalg.norm(sample - tone, axis=1) < drawing.threshold
        found.append((tone, same.sum() / 4096))
        sample = sample[~same]
    return sorted(found, key=lambda entry: -entry[1])


def backdrops(drawing: Ink) -> list[Floats]:
    """The commonest tone, and any other that is common enough to rival it."""
    (first, _), *others = common_tones(drawing)
    # A tone near the first is only the blur round fine lines.
    apart = 0.25 * np.linalg.norm(np.ptp(drawing.planes, axis=(1, 2)))
    frame = np.hstack(
        [
            *drawing.planes[:, [0, -1]].swapaxes(0, 1),
            *drawing.planes[:, :, [0, -1]].transpose(2, 0, 1),
        ]
    ).T
    rivals = []
    for tone, share in others:
        framing = np.mean(np.linalg.norm(frame - tone, axis=1) < drawing.threshold)
        if share + framing > RIVAL and (framing > AROUND or np.linalg.norm(tone - first) > apart):
            rivals.append(tone)
    return [first, *rivals]


def other_tones(drawing: Ink) -> list[Floats]:
    """The tones that are too rare to be tried as the backdrop unless other readings are wanted."""
    tried = backdrops(drawing)
    common = (tone for tone, share in common_tones(drawing) if share > REVERSIBLE)
    return [tone for tone in common if not any(np.array_equal(tone, one) for one in tried)]


def lighting(drawing: Ink, backdrop: Floats) -> Lighting:
    """The backdrop's tone, as a smooth surface if that explains clearly more of the image."""
    _, height, width = drawing.planes.shape
    rows, columns = np.random.default_rng(0).integers((height, width), size=(2048, 2)).T
    sample = (drawing.planes[:, rows, columns].T - backdrop).astype(float)
    down, across = (legvander(np.linspace(-1, 1, side), DEGREE) for side in (height, width))
    terms = (down[rows, :, None] * across[columns, None]).reshape(len(rows), -1)
    degrees = np.add.outer(*[np.arange(DEGREE + 1)] * 2).ravel()
    tolerance = 0.75 * drawing.threshold
    level = fits = np.linalg.norm(sample, axis=1) < tolerance
    weights = np.zeros((len(degrees), len(backdrop)))
    # A quadratic goes first, since it reaches across ink to the backdrop beyond.
    # Higher degrees could also climb a step between two tones, and must not.
    for most in (2, 2 * DEGREE):
        allowed = np.inf if most == 2 else 2 * drawing.threshold + _leap(sample[fits])
        stiffness = np.diag(np.where(degrees > most, 1e9, STIFFNESS * degrees**4 + 1e-9))
        for _ in range(GROWTH):
            known = terms[fits]
            trial = np.linalg.solve(known.T @ known + stiffness, known.T @ sample[fits])
            grown = np.linalg.norm(sample - terms @ trial, axis=1) < tolerance
            if grown.sum() <= fits.sum() or _leap(sample[grown]) > allowed:
                break
            weights, fits = trial, grown
    if fits.sum() <= UNEVEN * level.sum():
        return Lighting(backdrop[:, None, None], np.ones((1, 1), np.float32))
    weights[0] += backdrop
    profiles = down @ weights.T.reshape(-1, DEGREE + 1, DEGREE + 1)
    return Lighting(profiles.astype(np.float32), across.astype(np.float32))


def _leap(tones: NDArray[np.float64]) -> float:
    """The widest range that next to none of the tones lie in. Lighting has none, and a step has."""
    return float(np.diff(np.sort(tones, axis=0)[::STRAYS], axis=0).max(initial=0))
