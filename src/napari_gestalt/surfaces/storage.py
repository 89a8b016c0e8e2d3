"""A segmenter as plain numbers and text, and back with every part checked."""

import base64
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.evidence.cascade.cascade import Cascade
from napari_gestalt.evidence.maps import Evidence
from napari_gestalt.evidence.network import Network
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.scene import term_names
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.sizes import Elongation, SizeStatistics
from napari_gestalt.surfaces.weights import from_perceptron, to_floats, to_perceptron


def to_dict(segmenter: Segmenter) -> dict[str, Any]:
    """Describe a segmenter with lists, numbers and text."""
    return {
        "working": segmenter.working,
        **asdict(segmenter.sizes),
        "channels": list(segmenter.channels),
        "either_polarity": segmenter.either_polarity,
        "worth": segmenter.worth,
        **_evidence_to_dict(segmenter.evidence),
        **segmenter.energy.to_dict(),
    }


def from_dict(data: Mapping[str, Any], prior: Prior) -> Segmenter:
    """Rebuild a segmenter whose energy uses `prior`."""
    if unknown := set(data["terms"]) - set(term_names(prior)):
        raise ValueError(f"its energy has the unknown term {min(unknown)!r}")
    strand = None if data["strand"] is None else Elongation(**data["strand"])
    smallest, largest = map(float, data["seen"])
    return Segmenter(
        float(data["working"]),
        SizeStatistics(float(data["largest"]), strand, float(data["pinhole"]), (smallest, largest)),
        _evidence(data, (smallest, largest)),
        Energy.from_dict(data),
        tuple(map(str, data["channels"])),
        bool(data["either_polarity"]),
        float(data["worth"]),
    )


def network_to_dict(network: Network) -> dict[str, Any]:
    """Its weights, as `arrays_to_dict` describes them."""
    return arrays_to_dict(network.weights)


def network_from_dict(data: Mapping[str, Any]) -> Network:
    """The network that `network_to_dict` described."""
    return Network(arrays_from_dict(data))


def arrays_to_dict(arrays: Mapping[str, Floats]) -> dict[str, Any]:
    """Each array's shape, and its values as little-endian float16 in base 64."""
    return {
        name: {
            "shape": values.shape,
            "float16": base64.b64encode(values.astype("<f2").tobytes()).decode(),
        }
        for name, values in arrays.items()
    }


def arrays_from_dict(data: Mapping[str, Any]) -> dict[str, Floats]:
    """The arrays that `arrays_to_dict` described."""
    return {
        name: to_floats(
            np.frombuffer(base64.b64decode(one["float16"], validate=True), "<f2")
        ).reshape(one["shape"])
        for name, one in data.items()
    }


def _evidence_to_dict(evidence: Evidence) -> dict[str, Any]:
    if isinstance(evidence, Network):
        return {"network": network_to_dict(evidence)}
    assert isinstance(evidence, Cascade)
    readers = [from_perceptron(reader) for reader in evidence.classifiers]
    return {"sizer": from_perceptron(evidence.sizer), "readers": readers}


def _evidence(data: Mapping[str, Any], seen: tuple[float, float]) -> Evidence:
    if "network" in data:
        return network_from_dict(data["network"])
    readers = tuple(map(to_perceptron, data["readers"]))
    return Cascade(to_perceptron(data["sizer"]), seen, readers)
