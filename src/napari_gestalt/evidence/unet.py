"""The network's one definition: a U-Net of residual blocks, at half the resolution and below.

`inference.py` runs its layers in kernels, and training differentiates them in JAX.
"""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from napari_gestalt.evidence.contrast import PER_CHANNEL

MAPS = 4
STRIDE = 16  # pixels between the samples of the coarsest level

T = TypeVar("T")


class Layers(Protocol[T]):
    """The kinds of layer, each of which finds its weights by name."""

    def stem(self, views: T) -> T:
        """Fold each 2 x 2 pixels into one, and convolve them."""

    def convolve(self, name: str, x: T, onto: T | None = None) -> T:
        """Rectify and convolve over 3 x 3 pixels. The result is added to any `onto`."""

    def halve(self, name: str, x: T) -> T:
        """Rectify, and mix each 2 x 2 pixels into one."""

    def double(self, name: str, x: T, onto: T) -> T:
        """Rectify, mix each pixel into 2 x 2, and add those `onto` a finer level."""

    def head(self, x: T) -> T:
        """Rectify, and mix each pixel into 2 x 2 of every map."""


def forward(layers: Layers[T], views: T) -> T:
    """The raw maps for some views, whose sides are multiples of `STRIDE`."""

    def block(name: str, x: T) -> T:
        return layers.convolve(f"{name} b", layers.convolve(f"{name} a", x), x)

    skips = [layers.stem(views)]
    for level in (1, 2, 3):
        skips.append(block(f"down {level}", layers.halve(f"halve {level}", skips[-1])))
    x = skips.pop()
    for level in (2, 1, 0):
        x = layers.double(f"double {level}", x, skips.pop())
        x = block(f"up {level}", x) if level else layers.convolve("up 0", x, x)
    return layers.head(x)


def layer_shapes(channels: int, widths: Sequence[int]) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer, for four levels of these widths."""
    shapes = {"stem": (9 * 4 * PER_CHANNEL * channels, widths[0])}
    for level in (1, 2, 3):
        finer, own = widths[level - 1], widths[level]
        shapes[f"halve {level}"], shapes[f"double {level - 1}"] = (4 * finer, own), (own, 4 * finer)
        for name in ("down", "up") if level < 3 else ("down",):
            shapes[f"{name} {level} a"] = shapes[f"{name} {level} b"] = (9 * own, own)
    return shapes | {"up 0": (9 * widths[0], widths[0]), "head": (widths[0], 4 * MAPS)}


def folded(x: Any) -> Any:
    """(N, H, W, C) values, with each 2 x 2 pixels as one that has four times the channels."""
    count, height, width, depth = x.shape
    x = x.reshape(count, height // 2, 2, width // 2, 2 * depth).swapaxes(2, 3)
    return x.reshape(count, height // 2, width // 2, 4 * depth)


def unfolded(x: Any) -> Any:
    """The inverse of `folded`."""
    count, height, width, depth = x.shape
    x = x.reshape(count, height, width, 2, depth // 2).swapaxes(2, 3)
    return x.reshape(count, 2 * height, 2 * width, depth // 4)
