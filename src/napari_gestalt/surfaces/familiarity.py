"""Telling when an image does not look like anything that a model knows."""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.surfaces.reading import Reading

UNSURE = 0.65  # mean confidence below which a result is doubtful as a whole
REJECTED = 0.5  # share of the foreground below which most of it is something else
UNEXPLAINED = 0.1  # a reading's score below which most of the image's edges are something else

WAY_OUT = (
    "Try another built-in model (nuclei, objects, rods, worms), name the objects' channel, "
    "or outline ten of them and `learn` a model of your own."
)


def warning_for(reading: Reading, confidence: Reals, accepted: float = 1) -> str:
    """Why a result may be wrong as a whole, and the way out; or nothing.

    `accepted` is the share of the foreground that became objects.
    """
    if not len(confidence):
        return f"The model sees none of its objects here. {WAY_OUT}"
    if reading.score < UNEXPLAINED:
        cause = f"its objects explain {reading.score:.0%} of the edges"
    elif (mean := float(np.mean(confidence))) < UNSURE:
        cause = f"its mean confidence is {mean:.0%}"
    elif accepted < REJECTED:
        cause = f"only {accepted:.0%} of what stands out has the shape of its objects"
    else:
        return ""
    return f"This does not look like what the model knows: {cause}. {WAY_OUT}"


def tempered(confidence: Reals, reading: Reading) -> Reals:
    """The objects' own confidence, less if their reading explains too little to be trusted."""
    return confidence * min(reading.score / UNEXPLAINED, 1)
