"""A small perceptron: the form of every learned function of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel, serial_blas


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Affine layers with a rectifier between them. One layer is a weighted sum."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        sizes = [weight.shape for weight in self.weights]
        if (
            not sizes
            or [bias.shape for bias in self.biases] != [size[:1] for size in sizes]
            or any(len(size) != 2 for size in sizes)
            or any(before[0] != after[1] for before, after in pairwise(sizes))
        ):
            raise ValueError("a perceptron's layers do not fit together")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of inputs and of outputs."""
        return self.weights[0].shape[1], len(self.biases[-1])

    @serial_blas()
    def __call__(self, values: Floats) -> Floats:
        """Map (inputs, n) to (outputs, n)."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            values = weight @ values
            _shift(values, bias, layer < len(self.weights))
        return values


def logistic(logits: NDArray[Any]) -> NDArray[Any]:
    """Turn log-odds into probabilities."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def ensemble(members: Sequence[Perceptron]) -> Perceptron:
    """One perceptron that gives the mean output of several with hidden layers of equal number."""
    first, *middle, last = zip(*(member.weights for member in members), strict=True)
    *hidden, output = zip(*(member.biases for member in members), strict=True)
    weights = np.vstack(first), *(block_diag(*w) for w in middle), np.hstack(last) / len(members)
    return Perceptron(weights, (*map(np.concatenate, hidden), np.mean(output, axis=0)))


@fast_kernel
def _shift(values: Floats, bias: Floats, rectify: bool) -> None:
    floor = np.float32(0 if rectify else -1e30)
    for unit in range(len(bias)):
        row, shift = values[unit], bias[unit]
        for i in range(len(row)):
            row[i] = max(row[i] + shift, floor)
