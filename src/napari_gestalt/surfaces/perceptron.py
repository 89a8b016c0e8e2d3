"""A small perceptron: the form of every learned function of measurements."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Affine layers with a rectifier between them. One layer is a weighted sum."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __call__(self, values: Floats) -> Floats:
        """Map (inputs, n) to (outputs, n)."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = weight @ (np.maximum(values, 0) if layer else values) + bias[:, None]
        return values
