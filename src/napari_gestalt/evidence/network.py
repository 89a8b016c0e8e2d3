"""Evidence from a small convolutional network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from napari_gestalt.arrays import Floats, Reals
from napari_gestalt.compute import Progress, parallel_map, silent, thread_count
from napari_gestalt.evidence.contrast import PER_CHANNEL, local_contrast
from napari_gestalt.evidence.inference import Inference
from napari_gestalt.evidence.unet import MAPS, STRIDE, layer_shapes

TILE = 768  # the most pixels across what is read at once; it bounds the memory
MARGIN = 24  # pixels at a tile's inner edges left to its neighbours; twice it is a multiple of 16
TILES_PER_REPORT = 4
WIDEST_LAYER = 256

Span = tuple[int, int, int, int]
"""Along one axis: where a tile starts, the range that is taken from it, and where it ends."""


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

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self.weights)

    def maps(self, channels: Floats, progress: Progress = silent) -> Floats:
        """See `Evidence`."""
        views, shape, infer = local_contrast(channels), channels.shape[1:], self._inference
        tiles = list(product(*map(_spans, shape)))
        if len(tiles) == 1:
            progress(0, "Reading edges")
            return infer(views)
        maps = np.empty((MAPS, *shape), np.float32)

        def read(tile: tuple[Span, ...]) -> None:
            (top, first, last, bottom), (left, begin, end, right) = tile
            found = infer(views[:, top:bottom, left:right])
            maps[:, first:last, begin:end] = found[
                :, first - top : last - top, begin - left : end - left
            ]

        for start in range(0, len(tiles), step := TILES_PER_REPORT * thread_count()):
            progress(start / len(tiles), "Reading edges")
            parallel_map(read, tiles[start : start + step])
        return maps

    def zooms(self, channels: Floats, working: float) -> list[float]:
        """See `Evidence`: every octave, from that at which one object would fill the plane."""
        halvings = int(np.log2(max(min(channels.shape[1:]) / (0.8 * working), 1)))
        return [2.0**-count for count in range(halvings, -1, -1)]


def _spans(size: int) -> list[Span]:
    """Tiles of about equal size along an axis, which start at multiples of `STRIDE`."""
    inner = size - 2 * MARGIN
    count = max(-(-inner // (TILE - 2 * MARGIN)), 1)
    starts = [inner * index // count // STRIDE * STRIDE for index in range(count)]
    cuts = [0, *(start + MARGIN for start in starts[1:]), size]
    return [
        (start, first, last, min(last + MARGIN, size))
        for start, (first, last) in zip(starts, pairwise(cuts), strict=True)
    ]
