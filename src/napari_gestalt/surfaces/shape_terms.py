"""What Zhu's prior says about a candidate's outline."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.contours import Points
from napari_gestalt.prior import FEATURES, Prior, describe


def shape_terms(rings: Sequence[Points], prior: Prior) -> dict[str, Floats]:
    """The energy under each potential, and each feature's mean size and extremes.

    One deep notch says more about a clump than the sum over its whole outline does. Each name
    starts with its feature's.
    """
    terms = {}
    values = describe(rings, prior.nodes)
    for name, potential in prior.potentials.items():
        terms[f"{name}: energy"] = np.arcsinh(potential(values[name]).mean(axis=1))
    for name, feature in FEATURES.items():
        scaled = values[name] * (1 if feature.binary else prior.nodes / 10)
        terms[f"{name}: mean"] = np.sqrt(np.abs(scaled).mean(axis=1))
        if not feature.binary:
            terms[f"{name}: most"] = np.arcsinh(scaled.max(axis=1))
            terms[f"{name}: least"] = np.arcsinh(scaled.min(axis=1))
    return terms
