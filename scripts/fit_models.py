"""Refit the built-in models. Run fit_priors.py and pretrain.py first.

usage: python scripts/fit_models.py DATA [NAME ...]

DATA holds the sets that pool.py names, each with `train/images` and `train/masks` or
`train/labels`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pool
from pretrain import train

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.io.model_file import write_model
from napari_gestalt.training.crops import mixture
from napari_gestalt.training.fit_energy import fit_energy, grade_candidates
from napari_gestalt.training.optimiser import Optimiser
from napari_gestalt.workflows.model import BUILTIN_MODELS, FITTED, pretrained

SETS = {"nuclei": ("nuclei", "nuclei_mixed"), "objects": ("particles",)}
POOLS = {"nuclei": (pool.nuclei, 35000), "objects": (pool.objects, 7500)}
"""The models that must serve many kinds of image: their crops, and the steps taken on those."""

RATE, CROPS, ENERGY_STEPS, STRANGE = 0.0015, 3000, 12000, 0.25


def learned(data, name):
    """What `learn` makes of a model's sets."""
    examples = [example for own in SETS.get(name, [name]) for example in pool.real(data, own)]
    labels, images = zip(*((one.labels, one.image[0]) for one in examples), strict=True)
    prior = None if name == "objects" else ng.builtin_prior(name)
    return ng.learn(labels, images, prior=prior, partial=False, effort=0.1 if name in POOLS else 1)


def pooled_network(data, name):
    draw, steps = POOLS[name]
    start = pretrained("images").rewired(np.array([[1], [0]]))
    return train(Optimiser(start), draw(data), steps, 3, RATE)


def with_network(data, name, model, network):
    """The model with this network, and an energy that has also seen pictures of other things."""
    own = POOLS[name][0](data, turning=False)
    draw = mixture([(1 - STRANGE, own), (STRANGE, pool.strange(data))])
    sizes = model.segmenter.sizes
    graded = grade_candidates(
        draw, CROPS, network, pool.WORKING, sizes, model.prior, masks=False, seed=0, progress=silent
    )
    energy = fit_energy(*graded, ENERGY_STEPS, 0)
    changes = {"evidence": network, "energy": energy, "either_polarity": name == "nuclei"}
    return replace(model, segmenter=replace(model.segmenter, working=pool.WORKING, **changes))


def save(name, model):
    write_model(FITTED / f"{name}.json", {"credit": pool.CREDIT, **model.to_dict()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=BUILTIN_MODELS)
    options = parser.parse_args()
    for name in options.names:
        model = learned(options.data, name)
        if name in POOLS:
            model = with_network(options.data, name, model, pooled_network(options.data, name))
        else:
            model = replace(model, segmenter=replace(model.segmenter, either_polarity=True))
        save(name, model)
