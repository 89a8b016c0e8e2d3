"""Laying shapes out as objects that lie apart, touch, crowd or overlap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import expand_labels

from napari_gestalt.arrays import Mask, Reals
from napari_gestalt.contours import Points, fill_ring, signed_area
from napari_gestalt.contours.regions import Patch, depth_inside, pack
from napari_gestalt.training.textures import Random


@dataclass(frozen=True)
class Crowding:
    """How objects lie in a scene.

    Attributes
    ----------
    cover
        The share of the scene that is to be filled.
    alone
        The share of the objects that start a clump of their own.
    squeeze
        The largest share of an object that its neighbours may take.
    swell
        How far, in diameters, objects grow into the gaps between them, as cells of a tissue do.
    overlap
        Whether two objects share the pixels that both claim, or each keeps its side.
    """

    cover: float = 0.28
    alone: float = 0.3
    squeeze: float = 0.16
    swell: float = 0.0
    overlap: bool = False


def unit_shapes(rings: Sequence[Points] | Reals) -> list[Points]:
    """The rings, each with the area of a disc of diameter 1."""
    return [ring / np.sqrt(4 / np.pi * abs(signed_area(ring))) for ring in rings]


def lay_out(
    shapes: Sequence[Points], diameter: float, side: int, crowding: Crowding, random: Random
) -> NDArray[np.uint32]:
    """A (K, side, side) stack of labels, from rings whose typical diameter is 1.

    Each object starts on an earlier one, or anywhere, and slides until it has room.
    """
    covered, patches = np.zeros((side, side), bool), []
    centres: list[Reals] = []
    for _ in range(max(1, round(crowding.cover * side**2 / (np.pi / 4 * diameter**2)))):
        mask = _turned(shapes[int(random.integers(len(shapes)))] * diameter, random)
        alone = not centres or random.random() < crowding.alone
        start = random.uniform(0, side, 2) if alone else centres[random.integers(len(centres))]
        start = start + crowding.overlap * random.normal(0, diameter / 2, 2)
        angle, area = random.uniform(0, 2 * np.pi), np.count_nonzero(mask)
        step = max(1, diameter / 12) * np.array([np.cos(angle), np.sin(angle)])
        allowed = crowding.squeeze * random.random() ** 2 * area
        part, box = _placed(mask, start, side)
        while np.count_nonzero(covered[box] & part) > allowed:
            start = start + step
            part, box = _placed(mask, start, side)
        if np.count_nonzero(part & ~covered[box]) > area / 4:
            covered[box] |= part
            patches.append((part, box))
            centres.append(start.clip(0, side))
    if crowding.overlap:
        return pack(patches, covered.shape)
    labels = _pressed(patches, covered.shape)
    return (expand_labels(labels, crowding.swell * diameter) if crowding.swell else labels)[None]


def _turned(ring: Points, random: Random) -> Mask:
    angle, stretch = random.uniform(0, 2 * np.pi), 2 ** random.normal(0, 0.07, 2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    ring = ring @ turn * stretch * (1, random.choice([-1, 1]))
    ring = ring - ring.min(axis=0) + 1
    mask = np.zeros(ring.max(axis=0).astype(int) + 3, np.uint8)
    fill_ring(mask, ring)
    return mask.view(bool)


def _placed(mask: Mask, centre: Reals, side: int) -> Patch:
    """The part of a mask that lies in the scene when it is centred here, and where."""
    top, left = int(centre[0] - mask.shape[0] / 2), int(centre[1] - mask.shape[1] / 2)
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
    return labels
