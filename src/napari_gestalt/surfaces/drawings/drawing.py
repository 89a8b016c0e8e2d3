"""An image as a drawing: its noise, its likely backdrops and their lighting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Planes = NDArray[np.float32]

BLURS = {0.5: 0.03, 0.7: 0.1, 1.2: 1.0}
"""Smoothing in pixels, and the noise that each may leave as a share of the range."""
FAINTEST = 0.07
"""Ink differs from the backdrop by this share of the range, which JPEG ringing does not."""
DEVIATIONS = 5.5
"""Ink also differs from the backdrop by this many deviations of the smoothed noise."""
RIVAL = 0.35
"""A tone may be the backdrop if its shares of the image and of its frame add up to this."""
UNEVEN = 1.15
"""Lighting is uneven if allowing for it gives this many times as much backdrop."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """Smoothed (channels, H, W) planes, and the least difference that counts in them."""

    planes: Planes
    threshold: float

    @classmethod
    def read(cls, planes: Planes) -> "Drawing":
        """Smooth an image as little as its noise allows."""
        for blur, allowed in BLURS.items():
            smooth = ndimage.gaussian_filter(planes, (0, blur, blur), truncate=3)
            spread = float(np.linalg.norm(np.ptp(smooth, axis=(1, 2))))
            noise = float(np.linalg.norm([*map(_noise, planes, smooth)]))
            if noise <= allowed * spread:
                break
        return cls(smooth, max(FAINTEST * spread, DEVIATIONS * noise, 1e-30))

    def backdrops(self) -> list[Planes]:
        """The commonest tone, and any other that is common enough to rival it."""
        flat = self.planes.reshape(len(self.planes), -1)
        sample = flat[:, np.random.default_rng(0).integers(flat.shape[1], size=4096)].T
        found: list[tuple[Planes, float]] = []
        while len(sample) > 80 and len(found) < 4:
            near = np.linalg.norm(sample[:48, None] - sample, axis=2) < self.threshold / 2
            tone = np.median(sample[near[near.sum(axis=1).argmax()]], axis=0)
            same = np.linalg.norm(sample - tone, axis=1) < self.threshold
            found.append((tone, same.sum() / 4096))
            sample = sample[~same]
        (first, _), *others = sorted(found, key=lambda entry: -entry[1])
        # A tone near the first is only the blur round fine lines.
        apart = 0.25 * np.linalg.norm(np.ptp(flat, axis=1))
        frame = np.hstack(
            [
                *self.planes[:, [0, -1]].swapaxes(0, 1),
                *self.planes[:, :, [0, -1]].transpose(2, 0, 1),
            ]
        ).T
        rivals = [
            tone
            for tone, share in others
            if share + np.mean(np.linalg.norm(frame - tone, axis=1) < self.threshold) > RIVAL
        ]
        return [first, *(tone for tone in rivals if np.linalg.norm(tone - first) > apart)]


def _noise(raw: Planes, smooth: Planes) -> float:
    """The deviation of the noise in `smooth`, from its quietest pairs of pixels."""
    if min(raw.shape) < 4:
        return 0.0
    rows, columns = np.random.default_rng(0).integers(np.subtract(raw.shape, 3), size=(4096, 2)).T
    block = raw[rows + np.array([[0], [0], [1], [1]]), columns + np.array([[0], [1], [0], [1]])]
    steps = [smooth[rows + r, columns + c] - smooth[rows, columns] for r, c in ((3, 0), (0, 3))]
    # The lower quartile of |a - b| is 0.45 deviations. Fine gratings leave no quiet pairs in
    # `smooth`, and there the raw pixels set a bound.
    quiet = np.quantile(np.abs(steps), 0.25, axis=1).min() / 0.45
    return float(min(quiet, 2 * np.quantile(np.ptp(block, axis=0), 0.2)))


def lighting(drawing: Drawing, backdrop: Planes) -> Planes:
    """The backdrop's tone, as a quadratic surface if that explains clearly more of the image."""
    _, height, width = drawing.planes.shape
    rows, columns = np.random.default_rng(0).integers((height, width), size=(2048, 2)).T
    sample = drawing.planes[:, rows, columns].T
    y, x = rows / height, columns / width
    terms = np.column_stack([y**0, y, y * y, x, x * x, y * x])
    level = fits = np.linalg.norm(sample - backdrop, axis=1) < drawing.threshold / 2
    for _ in range(6):
        weights = np.linalg.lstsq(terms[fits], sample[fits])[0]
        fits = np.linalg.norm(sample - terms @ weights, axis=1) < drawing.threshold / 2
    if fits.sum() <= UNEVEN * level.sum():
        return backdrop[:, None, None]
    y, x = np.arange(height, dtype="f4")[:, None] / height, np.arange(width, dtype="f4") / width
    w = weights.astype("f4")[..., None, None]
    return np.asarray(w[0] + y * (w[1] + y * w[2]) + x * (w[3] + x * w[4] + y * w[5]))
