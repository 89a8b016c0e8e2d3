"""The energy that ranks candidate surfaces, as a function of named terms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.perceptron import Perceptron
from napari_gestalt.surfaces.weights import from_perceptron, to_perceptron

Terms = Mapping[str, NDArray[Any]]
"""One value per candidate under each term's name."""


@dataclass(frozen=True, eq=False)
class Energy:
    """Combines named terms, such as the evidence. Below 0, a surface beats "nothing here"."""

    terms: tuple[str, ...]
    combine: Perceptron

    def __post_init__(self) -> None:
        if self.combine.shape[0] != len(self.terms):
            raise ValueError("an energy has not one weight for each term")

    @classmethod
    def weighted(cls, weights: Mapping[str, float], constant: float = 0.0) -> "Energy":
        """A weighted sum of terms, plus a cost per surface."""
        matrix = np.array([list(weights.values())], np.float32)
        return cls(tuple(weights), Perceptron((matrix,), (np.array([constant], np.float32),)))

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, lists and text."""
        return {"terms": list(self.terms), "energy": from_perceptron(self.combine)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Energy":
        """The energy that `to_dict` described."""
        return cls(tuple(data["terms"]), to_perceptron(data["energy"]))

    def __call__(self, terms: Terms) -> NDArray[np.float64]:
        """The energy of each candidate."""
        return self.outputs(terms)[0]

    def outputs(self, terms: Terms) -> NDArray[np.float64]:
        """The energies, and below them a row for anything else that was learned with them."""
        values = np.array([terms[name] for name in self.terms], np.float32)
        return self.combine(values).astype(np.float64)
