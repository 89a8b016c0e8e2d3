"""Refit the built-in models, on the built-in priors (so run fit_priors.py first).

usage: python scripts/fit_models.py DATA [NAME ...]

DATA holds the sets nuclei, nuclei_mixed, rods and worms, each with `train/images` and
`train/masks` or `train/labels`.
"""

import argparse
from pathlib import Path

from fit_priors import CREDITS

import napari_gestalt as ng
from napari_gestalt.io.model_file import write_model
from napari_gestalt.prior import builtin_prior
from napari_gestalt.workflows.model import BUILTIN_MODELS, FITTED

SOURCES = {"nuclei": ("nuclei", "nuclei_mixed")}
EFFORTS = {"nuclei": 2.5}  # it must serve many kinds of image, and is fitted only once


def read_pairs(split):
    labels = split / "masks" if (split / "masks").exists() else split / "labels"
    for image, own in zip(
        sorted((split / "images").iterdir()), sorted(labels.iterdir()), strict=True
    ):
        yield ng.read_labels(own).pixels, ng.read_image(image).pixels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=BUILTIN_MODELS)
    options = parser.parse_args()
    for name in options.names:
        splits = [options.data / source / "train" for source in SOURCES.get(name, [name])]
        labels, images = zip(*(pair for split in splits for pair in read_pairs(split)), strict=True)
        model = ng.learn(labels, images, prior=builtin_prior(name), effort=EFFORTS.get(name))
        write_model(FITTED / f"{name}.json", {"credit": CREDITS[name], **model.to_dict()})
