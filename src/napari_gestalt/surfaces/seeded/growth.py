"""Each seed's own diffusion, and the cells that follow from them all.

Under the hypothesis of one cell, its seed is a source of +1 and the other seeds are sources of -1.
Both spread until edges stop them, and P decays towards the ground. Here P is held as the chance
(1 + P) / 2, so that the cells' chances add up to that of figure.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_gestalt.arrays import Floats, Mask, Numbered, Reals
from napari_gestalt.compute import Progress, parallel_map
from napari_gestalt.surfaces.diffusion import solve_window
from napari_gestalt.surfaces.seeded.cues import Cues
from napari_gestalt.surfaces.seeded.seeds import Box, Seeds
from napari_gestalt.surfaces.volumes.diffusion import solve_volume

HOLD = 4.0  # lambda in a seed
DECAY = 0.05  # nu, times a nucleus's squared diameter; P falls by e in 4.5 nuclei
FAINTEST = 0.01  # chance of figure below which a stained pixel is too far from every seed
REACH = 8  # nuclei beyond which no pixel is a seed's
MARGIN = 1.5  # nuclei by which a cell may pass the pixels that are nearest to its seed
RIM = 1.0  # working pixels around its nucleus that every cell has, with no barrier
HOLE = 0.3  # of a nucleus's box, up to which size a dark patch within the figure is a part of it
CONTRAST = 5.0  # log-odds of figure for each unit of the cues' own measure
TOLERANCE = 1e-4


class Cells(NamedTuple):
    """Cells with their seeds' numbers; Geiger's P; and how clearly each is figure, and its own."""

    numbered: Numbered
    field: Floats
    confidence: Reals


def grow(seeds: Seeds, cues: Cues, progress: Progress) -> Cells:
    """One cell for each seed. It holds all of its seed, and is in one piece with it."""
    figure = _figure(seeds, cues)
    passage = np.where(seeds.distance <= RIM + 0.5, np.float32(1), cues.passage) * (figure > 0)
    # As in equation (2), nothing decays on an edge. Else a membrane would be left as ground.
    decay = DECAY / seeds.diameter**2 * (passage if cues.walled else 1)
    anchor = np.where(seeds.numbered, HOLD, decay).astype(np.float32)
    boxes = _windows(seeds, figure > 0)

    def layer(number: int) -> tuple[Floats, Box]:
        progress(number / len(boxes), "Diffusing")
        box = boxes[number]
        source = (seeds.numbered[box] == number).astype(np.float32)
        return seeds.enlarged(_diffused(source, anchor[box], passage[box], seeds.steps), box)

    shape, numbers = seeds.full.shape, list(boxes)
    cells, best, total = np.zeros(shape, np.int32), *np.zeros((2, *shape), np.float32)
    for first in range(0, len(numbers), 256):  # So many layers are in memory at a time.
        some = numbers[first : first + 256]
        for number, (chance, box) in zip(some, parallel_map(layer, some), strict=True):
            total[box] += chance
            np.putmask(cells[box], chance > best[box], number)
            np.maximum(best[box], chance, out=best[box])
    cells[(seeds.enlarged(figure)[0] <= 0) | (total < (0.5 if cues.walled else FAINTEST))] = 0
    cells = attached(np.where(seeds.full, seeds.full, cells), seeds.full)
    share = np.where(seeds.full, 1, best / np.maximum(total, 1 if cues.walled else FAINTEST))
    share, inside = share.clip(0.5, 1), cells > 0
    seen = expit(CONTRAST * seeds.enlarged(cues.figure)[0][inside])
    confidence = np.bincount(cells[inside], share[inside] * seen) / np.bincount(cells[inside]).clip(
        1
    )
    return Cells(cells, np.where(inside, 2 * share - 1, -1).astype(np.float32), confidence[1:])


def _figure(seeds: Seeds, cues: Cues) -> Floats:
    """The cues' figure with the seeds, without small holes, and as far as it touches a seed."""
    figure = np.maximum(cues.figure, RIM + 0.1 - seeds.distance)
    holes = ndimage.label(figure <= 0)[0]
    small = np.bincount(holes.ravel()) < HOLE * (seeds.diameter / seeds.steps).prod()
    figure = np.where(small[holes] & (holes > 0), np.float32(0.1), figure)
    pieces, count = ndimage.label(figure > 0)
    seeded = np.bincount(pieces[seeds.numbered > 0], minlength=count + 1) > 0
    return np.where(seeded[pieces], figure, -np.abs(figure))


def _windows(seeds: Seeds, figure: Mask) -> dict[int, Box]:
    """For each seed, a box around the figure that is nearest to it."""
    territories = seeds.nearest * (figure & (seeds.distance < REACH * seeds.diameter))
    margins = np.ceil(MARGIN * seeds.diameter / seeds.steps).astype(int)
    return {
        number: tuple(
            slice(max(part.start - margin, 0), part.stop + margin)
            for part, margin in zip(box, margins, strict=True)
        )
        for number, box in enumerate(ndimage.find_objects(territories), 1)
        if box
    }


def _diffused(source: Floats, anchor: Floats, passage: Floats, steps: Reals) -> Floats:
    """The chance under one seed's hypothesis. Thick slices are repeated, to make voxels cubes."""
    if source.ndim == 3:
        times = max(round(steps[0]), 1)
        anchor, source, passage = (one.repeat(times, axis=0) for one in (anchor, source, passage))
        return solve_volume(anchor, source, passage, TOLERANCE / 10)[times // 2 :: times]
    down = (np.minimum(passage[1:], passage[:-1]) / steps[0] ** 2).astype(np.float32)
    right, anchor = np.minimum(passage[:, 1:], passage[:, :-1]), np.ascontiguousarray(anchor)
    solve_window(anchor, anchor * source, down, right, source, TOLERANCE)
    return source


def attached(cells: Numbered, seeds: Numbered) -> Numbered:
    """Without the pieces of a cell that its seed is not in."""
    from skimage.measure import label

    pieces, count = label(cells, return_num=True)
    return np.asarray(cells * (np.bincount(pieces[seeds > 0], minlength=count + 1) > 0)[pieces])
