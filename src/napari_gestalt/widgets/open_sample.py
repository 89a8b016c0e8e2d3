"""The entries of File > Open Sample."""

from functools import partial

import numpy as np
from napari.types import FullLayerData

from napari_gestalt.io.samples import load_sample, sample_folder
from napari_gestalt.widgets.readers import image_reader
from napari_gestalt.workflows import stimuli


def _labelled(name: str) -> list[FullLayerData]:
    image, labels = load_sample(name)
    limits = (image.min(), np.percentile(image, 99.7))
    return [
        (image, {"name": name, "contrast_limits": limits}, "image"),
        (labels.astype(np.uint16), {"name": f"{name} labels", "visible": False}, "labels"),
    ]


def _drawing(name: str) -> list[FullLayerData]:
    return [(getattr(stimuli, name)().image, {"name": name.replace("_", " ")}, "image")]


def two_channels() -> list[FullLayerData]:
    """One well of the plate, as its file opens."""
    path = str(sample_folder() / "plate" / "treated.ome.tif")
    return [
        (data, options | {"colormap": ["blue", "green"]}, kind)
        for data, options, kind in image_reader(path)(path)
    ]


def spheroid() -> list[FullLayerData]:
    """A z-stack, as its file opens."""
    path = str(sample_folder() / "volumes" / "spheroid.tif")
    return list(image_reader(path)(path))


nuclei = partial(_labelled, "nuclei")
rods = partial(_labelled, "rods")
worms = partial(_labelled, "worms")
cells = partial(_labelled, "cells")
kanizsa = partial(_drawing, "kanizsa")
outlined_triangle = partial(_drawing, "outlined_triangle")
ehrenstein = partial(_drawing, "ehrenstein")
abutting_lines = partial(_drawing, "abutting_lines")
crowd = partial(_drawing, "crowd")
