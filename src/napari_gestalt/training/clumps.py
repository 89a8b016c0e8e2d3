"""Clumps put together from example outlines, to teach splitting without more labelling."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Mask
from napari_gestalt.contours import Points, fill_ring
from napari_gestalt.contours.regions import Patch, depth_inside, pack

SIDE = 10  # of a scene, in diameters
OBJECTS = 36
ALONE = 0.3  # share of the objects that start a new clump
SQUEEZE = 0.16  # the largest share of an object that its neighbours press in


def paste_clumps(
    shapes: Sequence[Points], diameter: float, crossing: bool, random: np.random.Generator
) -> NDArray[np.uint32]:
    """A (K, H, W) stack of labels, from rings of unit typical diameter.

    Objects are pushed together until they touch. They may also overlap if they are `crossing`.
    """
    side = int(SIDE * diameter)
    covered, patches = np.zeros((side, side), bool), []
    centres: list[NDArray[np.float64]] = []
    for _ in range(OBJECTS // 3 if crossing else OBJECTS):
        mask = _turned(shapes[int(random.integers(len(shapes)))] * diameter, random)
        alone = not centres or random.random() < ALONE
        start = random.uniform(0, side, 2) if alone else centres[random.integers(len(centres))]
        start = start + crossing * random.normal(0, diameter / 2, 2)
        angle, allowed = random.uniform(0, 2 * np.pi), SQUEEZE * random.random() ** 2 * mask.sum()
        for step in range(side):
            centre = start + step * np.array([np.cos(angle), np.sin(angle)])
            part, box = _placed(mask, centre, side)
            if np.count_nonzero(covered[box] & part) <= allowed:
                break
        if np.count_nonzero(part) > mask.sum() / 4:
            covered[box] |= part
            patches.append((part, box))
            centres.append(centre)
    return pack(patches, covered.shape) if crossing else _pressed(patches, covered.shape)


def _turned(ring: Points, random: np.random.Generator) -> Mask:
    angle, stretch = random.uniform(0, 2 * np.pi), 2 ** random.normal(0, 0.07, 2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    ring = ring @ turn * stretch * (1, random.choice([-1, 1]))
    ring = ring - ring.min(axis=0) + 1
    mask = np.zeros(ring.max(axis=0).astype(int) + 3, np.uint8)
    fill_ring(mask, ring)
    return mask.view(bool)


def _placed(mask: Mask, centre: NDArray[np.float64], side: int) -> Patch:
    """The part of a mask that lies in the scene when it is centred here, and where."""
    top, left = (int(at - extent / 2) for at, extent in zip(centre, mask.shape, strict=True))
    part = mask[max(-top, 0) : max(side - top, 0), max(-left, 0) : max(side - left, 0)]
    top, left = max(top, 0), max(left, 0)
    return part, np.s_[top : top + part.shape[0], left : left + part.shape[1]]


def _pressed(patches: Sequence[Patch], shape: tuple[int, ...]) -> NDArray[np.uint32]:
    """One plane, in which a pixel of two masks goes to the one that it lies deeper in."""
    labels, deepest = np.zeros(shape, np.uint32), np.zeros(shape, np.float32)
    for label, (mask, box) in enumerate(patches, 1):
        depth = depth_inside(np.ascontiguousarray(mask, np.uint8))
        labels[box][depth > deepest[box]] = label
        np.maximum(deepest[box], depth, out=deepest[box])
    return labels[None]
