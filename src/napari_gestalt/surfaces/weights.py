"""Fitted weights as plain numbers, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.perceptron import Perceptron

LARGEST = 1e6
"""No fitted weight comes near this, and products of such weights stay finite."""


def from_perceptron(net: Perceptron) -> list[dict[str, Any]]:
    """Its layers as plain numbers."""
    # By way of text, each number keeps only the digits that tell it from other float32 values.
    return [
        {
            "weights": w.astype(str).astype(float).tolist(),
            "bias": b.astype(str).astype(float).tolist(),
        }
        for w, b in zip(net.weights, net.biases, strict=True)
    ]


def to_perceptron(layers: list[Mapping[str, Any]]) -> Perceptron:
    """The perceptron that `from_perceptron` described."""
    weights, biases = (tuple(to_floats(one[key]) for one in layers) for key in ("weights", "bias"))
    return Perceptron(weights, biases)


def to_floats(values: Any) -> Floats:
    """Stored numbers, if all are in range."""
    numbers = np.array(values, np.float64)
    if not (np.abs(numbers) < LARGEST).all():
        raise ValueError("a weight is out of range")
    return numbers.astype(np.float32)
