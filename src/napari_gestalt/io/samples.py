"""The small labelled images that come with the package."""

from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.errors import InputError
from napari_gestalt.io.images import read_image, read_labels

SAMPLES = ("nuclei", "rods", "worms", "cells")
"""`nuclei` is a real image (CC0); the others are drawn. See sample_data/README.md."""


def sample_folder() -> Path:
    """The folder whose `images` and `labels` hold a PNG file for each sample."""
    return Path(str(resources.files("napari_gestalt_data") / "sample_data"))


def load_sample(name: str = "nuclei") -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """A sample image and its true labels: "nuclei", "rods", "worms" or "cells".

    Examples
    --------
    >>> image, labels = load_sample("nuclei")
    >>> image.shape, len(np.unique(labels)) - 1
    ((512, 512), 125)
    """
    if name not in SAMPLES:
        raise InputError(f"There is no sample {name!r}. Choose one of: {', '.join(SAMPLES)}.")
    image, labels = (sample_folder() / kind / f"{name}.png" for kind in ("images", "labels"))
    return np.array(read_image(image).pixels), read_labels(labels).pixels
