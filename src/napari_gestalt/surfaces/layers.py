"""Each surface's own diffusion, and the labels that follow from it.

Pixels that the evidence is sure of are sources: +1 in the surface, -1 elsewhere. Near a contact
nothing is sure, so there the border is where the diffusion from both sides meets, and it is held
back by an edge if one is seen.
"""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.compute import fast_kernel, kernel
from napari_gestalt.contours.regions import holes, largest_piece
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE
from napari_gestalt.image.filters import dilate
from napari_gestalt.surfaces.diffusion import solve_window

ANCHOR, PASSAGE = range(2)
"""The planes of a weights: lambda and 1 - e(k) of equation (2)."""

MARGIN = 4  # pixels around a surface in which its layer is solved
TOLERANCE = 0.01
EDGE_HOLD = 4.0  # lambda on either side of an edge between figure and ground
GROUND_HOLD = 0.5  # lambda on the ground
CORE_HOLD = 0.3  # lambda at an object's centre
LEAST_HOLD = 0.005  # lambda in a contact; it bounds how far a border may move
HIDDEN_HOLD, LOOSE_HOLD = 1.0, 0.05  # lambda along a border that the prior drew; and near an edge
CLEAR_EDGE = 3.0  # times the usual slope within objects
LEAK = 0.1  # what passes the strongest edge
PLUGGED = 0.1  # P in a hole that was filled

Layer = tuple[Floats, int, int]
"""P in a window, and the window's first row and column."""


def diffusion_weights(maps: Floats, chance: Floats) -> Floats:
    """The (2, H, W) weights of the diffusion, from the evidence and the chance of figure."""
    return _weights(maps, chance, dilate(chance) + dilate(-chance))


def held(weights: Floats, shared: Mask, slope: Floats) -> Floats:
    """The weights for objects that overlap. `slope` is the image's, in units of the usual one.

    Near shared pixels, a border moves onto an edge of the image if there is one. Else it stays
    where the prior drew it, whatever contact the network sees.
    """
    weights, edge = weights.copy(), slope**2 / (slope**2 + CLEAR_EDGE**2)
    near = (dilate(shared.astype(np.float32), 2) > 0) & (weights[ANCHOR] < HIDDEN_HOLD)
    weights[ANCHOR][near] = (LOOSE_HOLD + HIDDEN_HOLD * (1 - dilate(edge, 2)) ** 2)[near]
    weights[PASSAGE][near] = ((1 - edge) ** 2 + LEAST_HOLD)[near]
    return weights


@fast_kernel
def _weights(maps: Floats, chance: Floats, steps: Floats) -> Floats:
    weights = np.empty((2, *chance.shape), np.float32)
    one = np.float32(1)
    for y in range(chance.shape[0]):
        for x in range(chance.shape[1]):
            figure, core, apart = chance[y, x], maps[DISTANCE, y, x], one - maps[BOUNDARY, y, x]
            ground = one - figure
            # A soft edge shows as even odds, and a crisp one only as a step between neighbours.
            rim = max(np.float32(4) * figure * ground, steps[y, x])
            hold = np.float32(EDGE_HOLD) * rim + np.float32(GROUND_HOLD) * ground * ground * ground
            hold *= abs(figure - ground) * (ground + figure * apart)
            hold += np.float32(CORE_HOLD) * core * core * apart
            weights[ANCHOR, y, x] = hold + np.float32(LEAST_HOLD)
            weights[PASSAGE, y, x] = np.float32(LEAK) + (apart * (one - rim)) ** 2
    return weights


@fast_kernel
def diffuse_layer(mask: NDArray[np.uint8], top: int, left: int, weights: Floats) -> Floats:
    """P in the window of `mask`, under the hypothesis that it is one surface."""
    height, width = mask.shape
    anchor, load = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    field = np.empty((height, width), np.float32)
    down, right = (
        np.empty((height - 1, width), np.float32),
        np.empty((height, width - 1), np.float32),
    )
    for y in range(height):
        hold, passage = weights[ANCHOR, top + y, left:], weights[PASSAGE, top + y, left:]
        for x in range(width):
            field[y, x] = np.float32(1 if mask[y, x] else -1)
            anchor[y, x], load[y, x] = hold[x], hold[x] * field[y, x]
        for x in range(width - 1):
            right[y, x] = min(passage[x], passage[x + 1])
        if y + 1 < height:
            below = weights[PASSAGE, top + y + 1, left:]
            for x in range(width):
                down[y, x] = min(passage[x], below[x])
    solve_window(anchor, load, down, right, field, TOLERANCE)
    return field


def paint(
    layers: list[Layer], shape: tuple[int, ...], pinhole: float, crossing: bool = False
) -> tuple[NDArray[np.uint32], Floats]:
    """Numbered from 1 and the largest P at each pixel.

    A pixel is figure when the layers together outweigh the ground, and goes to the strongest.
    An object's holes are filled if they have at most `pinhole` times its area. Unless objects
    are `crossing`, what a neighbour cuts off from one is left as ground.
    """
    labels, field = np.zeros(shape, np.uint32), np.full(shape, -1, np.float32)
    figure = np.zeros(shape, np.float32)
    for label, (layer, top, left) in enumerate(layers, 1):
        _paint(layer, top, left, label, labels, field, figure)
    labels[figure <= 1] = 0
    for label, (layer, top, left) in enumerate(layers, 1):
        if not crossing:
            seen = labels[top : top + len(layer), left : left + layer.shape[1]]
            seen[(seen == label) & ~largest_piece(seen == label)] = 0
        _plug(top, left, len(layer), layer.shape[1], label, pinhole, labels, field)
    return labels, field


@kernel
def _paint(
    layer: Floats,
    top: int,
    left: int,
    label: int,
    labels: NDArray[np.uint32],
    field: Floats,
    figure: Floats,
) -> None:
    for y in range(layer.shape[0]):
        for x in range(layer.shape[1]):
            value = min(max(layer[y, x], np.float32(-1)), np.float32(1))
            figure[top + y, left + x] += value + np.float32(1)
            if value > field[top + y, left + x]:
                field[top + y, left + x], labels[top + y, left + x] = value, label


@kernel
def _plug(
    top: int,
    left: int,
    height: int,
    width: int,
    label: int,
    pinhole: float,
    labels: NDArray[np.uint32],
    field: Floats,
) -> None:
    mask, area, hollow = np.empty((height, width), np.uint8), 0, 0
    for y in range(height):
        for x in range(width):
            mask[y, x] = labels[top + y, left + x] == label
            area += mask[y, x]
    inside = holes(mask)
    for y in range(height):
        for x in range(width):
            hollow += inside[y, x]
    for y in range(height if 0 < hollow <= pinhole * area else 0):
        for x in range(width):
            if inside[y, x] and not labels[top + y, left + x]:
                # The image argues against these pixels, so they stay doubtful.
                labels[top + y, left + x], field[top + y, left + x] = label, PLUGGED
