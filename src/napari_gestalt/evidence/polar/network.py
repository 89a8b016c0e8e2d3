"""The polar network's one definition: NumPy runs it at a click, and JAX trains it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from napari_gestalt.evidence.polar.views import VIEWS
from napari_gestalt.evidence.unet import folded, unfolded

CLICKED, ANY = range(2)
"""Its outputs: the log-odds that a cell lies in the clicked object, and in any object."""

WIDTHS = (32, 56, 64)
BLOCKS = {"down 0": 0, "down 1": 1, "down 2": 2, "up 2": 2, "up 1": 1, "up 0": 0}


def layer_shapes() -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer."""
    shapes = {"head": (WIDTHS[0], 4 * 2)}
    for level, (finer, own) in enumerate(zip((VIEWS, *WIDTHS), WIDTHS, strict=False)):
        shapes[f"halve {level}"] = (4 * finer, own)
        if level:
            shapes[f"double {level - 1}"] = (own, 4 * finer)
    for name, level in BLOCKS.items():
        shapes[f"{name} a"] = shapes[f"{name} b"] = (9 * WIDTHS[level], WIDTHS[level])
        shapes[f"{name} ring"] = (WIDTHS[level], WIDTHS[level])
    return shapes


def convolved(x: Any, filters: Any) -> Any:
    """(N, rings, rays, n) under (3, 3, n, n) filters. The rays close into a circle."""
    rings, width = x.shape[1], x.shape[3]
    x = np.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
    x = np.concatenate([np.roll(x, 1, 2), x, np.roll(x, -1, 2)], -1)
    rows = [x[:, i : i + rings].reshape(len(x), -1, 3 * width) for i in range(3)]
    total = sum(row @ part for row, part in zip(rows, filters.reshape(3, -1, width), strict=True))
    return np.reshape(total, (len(x), rings, -1, width))


def forward(
    weights: Mapping[str, Any], views: Any, convolved: Callable[[Any, Any], Any] = convolved
) -> Any:
    """(N, rings, rays, 2) log-odds for (N, rings, rays, views), as NumPy's or JAX's arrays.

    It is a U-Net of residual blocks, each of which also sees the mean of its ring.
    """

    def relu(x: Any) -> Any:
        return x * (x > 0)

    def dense(name: str, x: Any) -> Any:
        product = x.reshape(-1, x.shape[-1]) @ weights[name]
        return product.reshape(*x.shape[:-1], -1) + weights[f"{name} bias"]

    def convolve(name: str, x: Any) -> Any:
        filters = weights[name].reshape(3, 3, x.shape[-1], -1)
        return convolved(x, filters) + weights[f"{name} bias"]

    def block(name: str, x: Any) -> Any:
        seen = relu(x)
        inner = convolve(f"{name} a", seen) + dense(f"{name} ring", seen.mean(2, keepdims=True))
        return x + convolve(f"{name} b", relu(inner))

    skips = [views]
    for level in range(3):
        finer = relu(skips[-1]) if level else views
        skips.append(block(f"down {level}", dense(f"halve {level}", folded(finer))))
    x = block("up 2", skips.pop())
    for level in (1, 0):
        x = block(f"up {level}", skips.pop() + unfolded(dense(f"double {level}", relu(x))))
    return 2 * unfolded(dense("head", relu(x)))
