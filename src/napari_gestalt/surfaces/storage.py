"""A segmenter as plain numbers, and back with every part checked."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.evidence.cascade.cascade import Cascade
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.scene import term_names
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.sizes import Elongation, SizeStatistics

LARGEST = 1e6
"""No fitted weight comes near this, and products of such weights stay finite."""


def to_dict(segmenter: Segmenter) -> dict[str, Any]:
    """Describe a segmenter with lists, numbers and text."""
    assert isinstance(segmenter.evidence, Cascade)
    return {
        "working": segmenter.working,
        "seen": list(segmenter.seen),
        **asdict(segmenter.build),
        "sizer": _layers(segmenter.evidence.sizer),
        "readers": [_layers(reader) for reader in segmenter.evidence.classifiers],
        "terms": list(segmenter.energy.terms),
        "energy": _layers(segmenter.energy.combine),
    }


def from_dict(data: Mapping[str, Any], prior: Prior) -> Segmenter:
    """Rebuild a segmenter whose energy uses `prior`."""
    if unknown := set(data["terms"]) - set(term_names(prior)):
        raise ValueError(f"its energy has the unknown term {min(unknown)!r}")
    strand = None if data["strand"] is None else Elongation(**data["strand"])
    smallest, largest = map(float, data["seen"])
    return Segmenter(
        float(data["working"]),
        (smallest, largest),
        SizeStatistics(float(data["largest"]), strand, float(data["pinhole"])),
        Cascade(_perceptron(data["sizer"]), tuple(map(_perceptron, data["readers"]))),
        Energy(tuple(data["terms"]), _perceptron(data["energy"])),
    )


def _layers(net: Perceptron) -> list[dict[str, Any]]:
    # By way of text, each number keeps only the digits that tell it from other float32 values.
    return [
        {
            "weights": w.astype(str).astype(float).tolist(),
            "bias": b.astype(str).astype(float).tolist(),
        }
        for w, b in zip(net.weights, net.biases, strict=True)
    ]


def _perceptron(layers: list[Mapping[str, Any]]) -> Perceptron:
    weights, biases = (tuple(_floats(one[key]) for one in layers) for key in ("weights", "bias"))
    return Perceptron(weights, biases)


def _floats(values: Any) -> Floats:
    numbers = np.array(values, np.float64)
    if not (np.abs(numbers) < LARGEST).all():
        raise ValueError("a weight is out of range")
    return numbers.astype(np.float32)
