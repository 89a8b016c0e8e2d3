"""A drawing as regions of ink on a backdrop, judged against its noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from napari_gestalt.compute import kernel

Planes = NDArray[np.float32]
Labels = NDArray[np.uint32]

BLURS = {0.5: 0.03, 0.7: 0.1, 1.2: 1.0}
"""Smoothing in pixels, and the noise that each may leave as a share of the range."""
FAINTEST = 0.07
"""Ink differs from the backdrop by this share of the range, which JPEG ringing does not."""
DEVIATIONS = 5.5
"""Ink also differs from the backdrop by this many deviations of the smoothed noise."""
RIVAL = 0.2
"""A tone with this share of the image may be the backdrop."""
UNEVEN = 1.15
"""Lighting is uneven if allowing for it gives this many times as much backdrop."""
SPECK = 8
"""Regions and holes of fewer pixels are noise."""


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
        rivals = [tone for tone, share in others if share > RIVAL]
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


@dataclass(frozen=True, eq=False)
class Regions:
    """Connected patches of one ink.

    Attributes
    ----------
    labels
        Each region's id; 0 is the backdrop.
    margin
        Positive in ink and 0 on its sub-pixel border.
    tones
        (regions + 1, channels) mean differences from the backdrop.
    """

    labels: Labels
    margin: Planes
    tones: NDArray[np.float64]


def find_regions(drawing: Drawing, backdrop: Planes) -> Regions:
    """Cut ink from the backdrop at half its local contrast, and split it where its tone steps."""
    contrast = drawing.planes - _lighting(drawing, backdrop)
    strength = np.abs(contrast[0]) if len(contrast) == 1 else np.linalg.norm(contrast, axis=0)
    steepest = max(
        np.abs(np.diff(strength[::3], axis=1)).max(initial=0),
        np.abs(np.diff(strength[:, ::3], axis=0)).max(initial=0),
    )
    # The pixels that an edge takes to rise: 2 if it is crisp, more in a blurred scan.
    reach = int(np.clip(1.1 * strength.max() / (steepest or 1), 2, 12))
    margin = _margin(strength, drawing.threshold, reach)
    inks = _inks(contrast, strength, margin > 0, drawing.threshold, reach)
    labels, count = label(inks, connectivity=2, return_num=True)
    inked = np.flatnonzero(inks)
    ids = labels.ravel()[inked]
    sizes = np.bincount(ids, minlength=count + 1)
    clear = np.bincount(ids, strength.ravel()[inked] > drawing.threshold, count + 1)
    kept = (sizes >= SPECK) & (clear >= SPECK / 2)
    kept &= np.bincount(ids, _ringing(strength, inked, drawing.threshold), count + 1) < 0.8 * sizes
    sums = np.transpose([np.bincount(ids, plane.ravel()[inked], count + 1) for plane in contrast])
    tones = np.vstack([np.zeros(len(contrast)), sums[kept] / sizes[kept, None]])
    return Regions((np.cumsum(kept) * kept).astype(np.uint32)[labels], margin, tones)


@kernel
def _ringing(strength: Planes, inked: NDArray[np.intp], threshold: float) -> NDArray[np.bool_]:
    """Which pixels are faint, and within a JPEG block of something much stronger."""
    height, width = strength.shape
    ringing = np.zeros(len(inked), np.bool_)
    for k in range(len(inked)):
        row, column = inked[k] // width, inked[k] % width
        if strength[row, column] < 2 * threshold:
            for r in range(max(row - 8, 0), min(row + 9, height), 2):
                for c in range(max(column - 8, 0), min(column + 9, width), 2):
                    ringing[k] |= strength[r, c] > 4 * max(strength[row, column], threshold)
    return ringing


def _lighting(drawing: Drawing, backdrop: Planes) -> Planes:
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
    y, x = np.ogrid[:height, :width]
    y, x, w = np.float32(y / height), np.float32(x / width), np.float32(weights)[..., None, None]
    return np.asarray(w[0] + y * (w[1] + y * w[2]) + x * (w[3] + x * w[4] + y * w[5]))


@kernel
def _margin(strength: Planes, threshold: float, reach: int) -> Planes:
    """Strength less half the strongest value within `reach`, or less half the threshold."""
    height, width = strength.shape
    margin, peak = np.empty_like(strength), np.empty(width + 2 * reach, np.float32)
    middle = peak[reach:]
    for row in range(height):
        peak[:] = threshold
        for other in range(max(row - reach, 0), min(row + reach + 1, height)):
            for k in range(width):
                middle[k] = max(middle[k], strength[other, k])
        top = margin[row]
        top[:] = threshold
        for shift in range(2 * reach + 1):
            beside = peak[shift:]
            for k in range(width):
                top[k] = max(top[k], beside[k])
        for k in range(width):
            top[k] = strength[row, k] - top[k] / 2
    return margin


def _inks(
    contrast: Planes, strength: Planes, ink: NDArray[np.bool_], threshold: float, reach: int
) -> Labels:
    """Number the inks, which are the tones of flat patches, and give each inked pixel its own."""
    cores, count = ndimage.label(_flat(contrast, ink, threshold, reach))
    where = np.flatnonzero(cores)
    ids = cores.ravel()[where]
    sizes = np.bincount(ids, minlength=count + 1)
    sums = np.transpose([np.bincount(ids, plane.ravel()[where], count + 1) for plane in contrast])
    means = sums / np.maximum(sizes, 1)[:, None]
    distinct = np.linalg.norm(means, axis=1) > threshold
    which, tones = np.zeros(count + 1, np.uint32), [np.zeros(len(contrast))]
    while (left := (which == 0) & (sizes >= 2 * SPECK) & distinct).any() and len(tones) < 255:
        tone = means[np.argmax(sizes * left)]
        which[left & (np.linalg.norm(means - tone, axis=1) < threshold)] = len(tones)
        tones.append(tone)
    strongest = contrast.reshape(len(contrast), -1)[:, strength.argmax()]
    opposite = ink & (
        np.einsum("c,cij->ij", strongest, contrast) < -0.5 * strength.max() * strength
    )
    if len(tones) < 3:
        return np.add(ink, opposite, dtype=np.uint32)
    inks = which[cores]
    pending = np.flatnonzero((inks == 0) & (ink | (strength > threshold)))
    _spread(inks, pending, contrast, np.array(tones))
    for spare, side in enumerate((ink & ~opposite, opposite), len(tones)):
        flood(inks, side)
        inks[side & (inks == 0)] = spare  # Lines too thin to have a flat patch.
    return inks


@kernel
def _flat(
    contrast: Planes, ink: NDArray[np.bool_], threshold: float, reach: int
) -> NDArray[np.bool_]:
    height, width = ink.shape
    flat = np.zeros((height, width), np.bool_)
    for row in range(reach, height - reach):
        for column in range(reach, width - reach):
            if ink[row, column]:
                step = 0.0
                for channel in range(len(contrast)):
                    here = contrast[channel, row, column]
                    for r, c in ((reach, 0), (-reach, 0), (0, reach), (0, -reach)):
                        step = max(step, abs(contrast[channel, row + r, column + c] - here))
                flat[row, column] = step < 0.7 * threshold
    return flat


@kernel
def _spread(
    inks: Labels,
    pending: NDArray[np.intp],
    contrast: Planes,
    tones: NDArray[np.float64],
) -> None:
    """Give pixels near a flat patch the ink that they are most like."""
    height, width = inks.shape
    cores = inks.copy()
    for k in pending:
        row, column = k // width, k % width
        best, choice = np.inf, 0
        for r in range(max(row - 4, 0), min(row + 5, height)):
            for c in range(max(column - 4, 0), min(column + 5, width)):
                if cores[r, c]:
                    apart = size = own = 0.0
                    for channel in range(len(contrast)):
                        apart += (contrast[channel, row, column] - tones[cores[r, c], channel]) ** 2
                        size += tones[cores[r, c], channel] ** 2
                        own += contrast[channel, row, column] ** 2
                    cost = np.sqrt(apart / size) + 0.15 * np.hypot(r - row, c - column)
                    if cost < best and apart < own:
                        best, choice = cost, cores[r, c]
        inks[row, column] = choice


@kernel
def flood(labels: Labels, mask: NDArray[np.bool_]) -> None:
    """Give each unlabelled pixel of a mask the nearest label that it is connected to."""
    height, width = labels.shape
    queue, count, done = np.empty(labels.size, np.intp), 0, 0
    for row in range(height):
        for column in range(width):
            if labels[row, column] and mask[row, column]:
                queue[count] = row * width + column
                count += 1
    while done < count:
        row, column = queue[done] // width, queue[done] % width
        done += 1
        for r in range(max(row - 1, 0), min(row + 2, height)):
            for c in range(max(column - 1, 0), min(column + 2, width)):
                if mask[r, c] and not labels[r, c]:
                    labels[r, c], queue[count] = labels[row, column], r * width + c
                    count += 1
