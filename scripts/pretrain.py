"""Refit the networks from which all learning starts. It takes about 25 minutes on two cores.

usage: python scripts/pretrain.py DATA [--invented-only OUT.json]

The network for images learns from invented scenes, and then from those and the real sets of
pool.py together. --invented-only stops after the first stage, and writes elsewhere.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pool

from napari_gestalt.evidence.network import Network
from napari_gestalt.surfaces.storage import network_to_dict
from napari_gestalt.training.batches import Stream
from napari_gestalt.training.optimiser import Optimiser
from napari_gestalt.workflows.model import FITTED

WIDTHS = {"images": (32, 48, 64, 64), "masks": (16, 32, 32, 32)}
RATE, WARM_UP = 0.003, 100
INVENTED_STEPS, POOLED_STEPS, MASK_STEPS = 7000, 38000, 5000


def train(optimiser, draw, steps, seed, rate=RATE, last=0.02, fall=1.3):
    """Steps at a rate that rises, stays, and falls to the share `last`."""
    streams = [Stream(draw, pool.WORKING, np.random.default_rng([seed, i])) for i in range(2)]
    for step in range(steps):
        share = min((step + 1) / WARM_UP, 1, last + fall * (1 - step / steps))
        optimiser.step(streams, rate * share)
        if step % 1000 == 999:
            print(f"step {step + 1:,} of {steps:,}", flush=True)
    return optimiser.network


def for_images(data, with_real):
    optimiser = Optimiser(Network.untrained(2, WIDTHS["images"], 0))
    network = train(optimiser, pool.general(data, False), INVENTED_STEPS, 0, last=0.3, fall=1.4)
    return train(optimiser, pool.general(data, True), POOLED_STEPS, 1) if with_real else network


def for_masks(data):
    return train(
        Optimiser(Network.untrained(1, WIDTHS["masks"], 0)), pool.masks(data), MASK_STEPS, 2
    )


def save(path, **networks):
    described = {kind: network_to_dict(network) for kind, network in networks.items()}
    path.write_text(json.dumps({"credit": pool.CREDIT, **described}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--invented-only", type=Path)
    options = parser.parse_args()
    if options.invented_only:
        save(options.invented_only, images=for_images(options.data, False))
    else:
        networks = {"images": for_images(options.data, True), "masks": for_masks(options.data)}
        save(FITTED / "pretrained.json", **networks)
