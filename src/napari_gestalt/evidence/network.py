"""Evidence from a small convolutional network. JAX is loaded when it first reads an image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.evidence.contrast import PER_CHANNEL, local_contrast

MAPS = 4
STRIDE = 16  # pixels between the samples of the coarsest level
TILES = (96, 192, 288)  # sides; JAX compiles once for each, so they are few
MARGIN = 24  # pixels at a tile's inner edges left to its neighbours; twice it is a multiple of 16
FITTED = range(64, 513, 32)  # the sides of tiles that are fitted to a volume's sections
TILES_PER_REPORT = 8
WIDEST_LAYER = 256


def layer_shapes(channels: int, widths: Sequence[int]) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer, for four levels of these widths."""
    shapes = {"stem": (9 * 4 * PER_CHANNEL * channels, widths[0])}
    for level in (1, 2, 3):
        finer, own = widths[level - 1], widths[level]
        shapes[f"halve {level}"], shapes[f"double {level - 1}"] = (4 * finer, own), (own, 4 * finer)
        for name in ("down", "up") if level < 3 else ("down",):
            shapes[f"{name} {level} a"] = shapes[f"{name} {level} b"] = (9 * own, own)
    return shapes | {"up 0": (9 * widths[0], widths[0]), "head": (widths[0], 4 * MAPS)}


@dataclass(frozen=True, eq=False)
class Network:
    """The weights of `unet.forward`, by name."""

    weights: Mapping[str, Floats]

    def __post_init__(self) -> None:
        widths = [
            len(self.weights[f"{name} bias"]) for name in ("stem", "halve 1", "halve 2", "halve 3")
        ]
        shapes = layer_shapes(self.channels, widths)
        expected = shapes | {f"{name} bias": shape[1:] for name, shape in shapes.items()}
        found = {name: values.shape for name, values in self.weights.items()}
        if (
            found != expected
            or not self.channels
            or not 0 < min(widths) <= max(widths) <= WIDEST_LAYER
        ):
            raise ValueError("its network's layers do not fit together")

    @classmethod
    def untrained(cls, channels: int, widths: Sequence[int], seed: int) -> "Network":
        """Random weights. Each residual branch starts out faint."""
        random, weights = np.random.default_rng(seed), {}
        for name, shape in layer_shapes(channels, widths).items():
            gain = 0.2 if name.endswith((" b", "up 0", "head")) else 1.2
            weights[name] = random.normal(0, gain / np.sqrt(shape[0]), shape).astype(np.float32)
            weights[f"{name} bias"] = np.zeros(shape[1], np.float32)
        return cls(weights)

    @property
    def channels(self) -> int:
        """How many channels it reads."""
        return len(self.weights["stem"]) // (9 * 4 * PER_CHANNEL)

    def rewired(self, mix: Reals) -> "Network":
        """A network for other channels. `mix[i, j]` is how much new channel j feeds old input i."""
        stem = self.weights["stem"].reshape(9 * 4, self.channels, -1)
        stem = np.einsum("kiw,ij->kjw", stem, mix).reshape(-1, self.weights["stem"].shape[1])
        return Network({**self.weights, "stem": stem.astype(np.float32)})

    def maps(self, channels: Floats, progress: Progress = silent, *, many: bool = False) -> Floats:
        """See `Evidence`. For `many` planes of one shape, it pays to compile a tile that fits."""
        from napari_gestalt.evidence.unet import predict

        views, shape = local_contrast(channels), channels.shape[1:]
        side = min(TILES, key=lambda side: side**2 * np.prod([len(_spans(n, side)) for n in shape]))
        height, width = map(_fitting, shape) if many else (side, side)
        tiles = list(product(_spans(shape[0], height), _spans(shape[1], width)))
        maps = np.empty((MAPS, *shape), np.float32)

        def read(tile: tuple[tuple[int, int, int], ...]) -> None:
            (top, first, last), (left, begin, end) = tile
            part = views[:, top : top + height, left : left + width]
            part = np.pad(part, [(0, 0), (0, height - part.shape[1]), (0, width - part.shape[2])])
            found = np.asarray(predict(self.weights, part))
            maps[:, first:last, begin:end] = found[
                :, first - top : last - top, begin - left : end - left
            ]

        for start in range(0, len(tiles), TILES_PER_REPORT):
            progress(start / len(tiles), "Reading edges")
            parallel_map(read, tiles[start : start + TILES_PER_REPORT])
        return maps

    def zooms(self, channels: Floats, working: float) -> list[float]:
        """See `Evidence`: every octave, from that at which one object would fill the plane."""
        halvings = int(np.log2(max(min(channels.shape[1:]) / (0.8 * working), 1)))
        return [2.0**-count for count in range(halvings, -1, -1)]


def _fitting(size: int) -> int:
    """The side of the tiles that cover an axis with the least waste."""
    return min(FITTED, key=lambda side: side * len(_spans(size, side)))


def _spans(size: int, side: int) -> list[tuple[int, int, int]]:
    """For each tile along an axis: where it starts, and the range that is taken from it."""
    step = side - 2 * MARGIN
    # The last tile ends with the image, since the network takes a wide blank for a border.
    last = STRIDE * -(-max(size - side, 0) // STRIDE)
    starts = [*range(0, last, step), last]
    cuts = [0, *((one + side + other) // 2 for one, other in pairwise(starts)), size]
    return list(zip(starts, cuts, cuts[1:], strict=False))
