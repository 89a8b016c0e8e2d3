"""Regions of ink on a backdrop."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from napari_gestalt.arrays import Floats, Labels, Reals
from napari_gestalt.compute import Progress, kernel
from napari_gestalt.surfaces.drawings.backdrop import lighting
from napari_gestalt.surfaces.drawings.ink import Ink

SPECK = 8
"""Regions and holes of fewer pixels are noise."""
STEP = "Finding the ink"


@dataclass(frozen=True, eq=False)
class InkRegions:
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
    margin: Floats
    tones: NDArray[np.float64]


def find_regions(
    drawing: Ink, backdrop: Floats, progress: Progress, by_tone: bool = True
) -> InkRegions:
    """Cut ink from the backdrop at half its local contrast, and `by_tone` where its tone steps."""
    contrast = drawing.planes - lighting(drawing, backdrop).everywhere()
    progress(0, STEP)
    strength = (
        np.abs(contrast[0])
        if len(contrast) == 1
        else np.sqrt(np.einsum("cij,cij->ij", contrast, contrast))
    )
    steepest = max(
        np.abs(np.diff(strength[::3], axis=1)).max(initial=0),
        np.abs(np.diff(strength[:, ::3], axis=0)).max(initial=0),
    )
    # The pixels that an edge takes to rise: 2 if it is crisp, more in a blurred scan.
    reach = int(np.clip(1.1 * strength.max() / (steepest or 1), 2, 12))
    progress(0.1, STEP)
    margin = _margin(strength, drawing.threshold, reach)
    step = drawing.threshold if by_tone else np.inf
    inks = _inks(contrast, strength, margin > 0, step, reach, progress)
    progress(0.7, STEP)
    labels, count = label(inks, connectivity=2, return_num=True)
    labels = labels.astype(np.uint32)
    progress(0.9, STEP)
    sizes, tones = _tally(labels, count, contrast)
    clear, ringing = _faintness(labels, count, strength, drawing.threshold, drawing.sure)
    kept = (sizes >= SPECK) & (clear >= SPECK / 2) & (ringing < 0.8 * sizes)
    numbers = (np.cumsum(kept) * kept).astype(np.uint32)
    return InkRegions(numbers[labels], margin, np.vstack([tones[:1], tones[kept]]))


@kernel
def _tally(labels: Labels, count: int, planes: Floats) -> tuple[Reals, Reals]:
    """The size and mean tone of each label but 0."""
    sizes, tones = np.zeros(count + 1), np.zeros((count + 1, len(planes)))
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            own = labels[row, column]
            if own:
                sizes[own] += 1
                for channel in range(len(planes)):
                    tones[own, channel] += planes[channel, row, column]
    for k in range(count + 1):
        for channel in range(len(planes)):
            tones[k, channel] /= max(sizes[k], 1)
    return sizes, tones


@kernel
def _faintness(
    labels: Labels, count: int, strength: Floats, threshold: float, sure: float
) -> tuple[Reals, Reals]:
    """Each label's clear pixels, and its faint ones within a JPEG block of far stronger ink."""
    height, width = labels.shape
    clear, ringing = np.zeros(count + 1), np.zeros(count + 1)
    for row in range(height):
        for column in range(width):
            own, here, strongest = labels[row, column], strength[row, column], 0.0
            if own:
                clear[own] += here > threshold
            if own and here < 2 * sure:
                for r in range(max(row - 8, 0), min(row + 9, height), 4):
                    for c in range(max(column - 8, 0), min(column + 9, width), 4):
                        strongest = max(strongest, strength[r, c])
                ringing[own] += strongest > 4 * max(here, threshold)
    return clear, ringing


@kernel
def _margin(strength: Floats, threshold: float, reach: int) -> Floats:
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
    contrast: Floats,
    strength: Floats,
    ink: NDArray[np.bool_],
    threshold: float,
    reach: int,
    progress: Progress,
) -> Labels:
    """Number the inks, which are the tones of flat patches, and give each inked pixel its own."""
    progress(0.3, STEP)
    flat = _flat(contrast, ink, threshold, reach)
    progress(0.35, STEP)
    cores, count = ndimage.label(flat, output=np.uint32)
    progress(0.4, STEP)
    sizes, means = _tally(cores, count, contrast)
    distinct = np.linalg.norm(means, axis=1) > threshold
    which, tones = np.zeros(count + 1, np.uint32), [np.zeros(len(contrast))]
    while (left := (which == 0) & (sizes >= 2 * SPECK) & distinct).any() and len(tones) < 255:
        tone = means[np.argmax(sizes * left)]
        which[left & (np.linalg.norm(means - tone, axis=1) < threshold)] = len(tones)
        tones.append(tone)
    strongest = contrast.reshape(len(contrast), -1)[:, strength.argmax()]
    along = np.einsum("c,cij->ij", strongest, contrast)
    opposite = ink & (along < -0.5 * strength.max() * strength)
    if opposite.any():
        # Where light ink meets dark, the blur between them passes through the backdrop's tone.
        side = 2 * reach + 1
        seam = ndimage.maximum_filter(opposite, side) & ndimage.maximum_filter(
            ink & ~opposite, side
        )
        ink = ink | (seam & ndimage.minimum_filter(ndimage.maximum_filter(ink, side - 2), side - 2))
        opposite |= ink & seam & (along < 0)
    if len(tones) < 3:
        return np.add(ink, opposite, dtype=np.uint32)
    progress(0.5, STEP)
    inks = which[cores]
    pending = np.flatnonzero((inks == 0) & (ink | (strength > threshold)))
    _spread(inks, pending, contrast, np.array(tones))
    for spare, side in enumerate((ink & ~opposite, opposite), len(tones)):
        progress(0.6, STEP)
        flood(inks, side)
        inks[side & (inks == 0)] = spare  # Lines too thin to have a flat patch.
    return inks


@kernel
def _flat(
    contrast: Floats, ink: NDArray[np.bool_], threshold: float, reach: int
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
    contrast: Floats,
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
