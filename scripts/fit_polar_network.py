"""Refit the network that outlines the object under a click. It takes about 20 minutes.

usage: python scripts/fit_polar_network.py DATA
"""

import argparse
import json
from pathlib import Path

import click_scenes
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pool
from click_batches import SHARES, Clickable, batches

from napari_gestalt.compute import parallel_map
from napari_gestalt.evidence.polar.network import ANY, CLICKED, forward, layer_shapes
from napari_gestalt.surfaces.clicks.prediction import FITTED
from napari_gestalt.surfaces.storage import arrays_to_dict

STEPS, BATCH, RATE, WARM_UP = 9_000, 12, 0.004, 100
OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.contrib.muon(1.0, ns_steps=4, beta=0.9, weight_decay=0.05, consistent_rms=0.2),
)


def untrained():
    random, weights = np.random.default_rng(0), {}
    for name, shape in layer_shapes().items():
        gain = 0.2 if name.endswith((" b", "ring", "head")) else 1.2
        weights[name] = random.normal(0, gain / np.sqrt(shape[0]), shape).astype(np.float32)
        weights[f"{name} bias"] = np.zeros(shape[1], np.float32)
    return weights


def _around(x):
    return jnp.concatenate([x[:, :, -1:], x, x[:, :, :1]], 2)


@jax.custom_vjp
def convolved(x, filters):
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(
        _around(x), filters, (1, 1), ((1, 1), (0, 0)), dimension_numbers=layout
    )


def _slopes(saved, slope):
    """The filters' gradient as one matrix product. XLA's own is much slower on a CPU."""
    x, filters = saved
    _, rings, rays, depth = x.shape
    rows = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
    rows = jnp.concatenate([rows[:, i : i + rings] for i in (0, 1, 2)], -1)
    columns = jnp.concatenate([_around(slope)[:, :, j : j + rays] for j in (2, 1, 0)], -1)
    product = rows.reshape(-1, 3 * depth).T @ columns.reshape(-1, 3 * depth)
    backwards = convolved(slope, filters[::-1, ::-1].swapaxes(2, 3))
    return backwards, product.reshape(3, depth, 3, -1).swapaxes(1, 2)


convolved.defvjp(lambda x, filters: (convolved(x, filters), (x, filters)), _slopes)


def loss(weights, views, truth, areas):
    """Cross-entropy in each cell, and what the soft overlap with the clicked object lacks."""
    odds, shown = forward(weights, views, convolved), views[..., 0]
    misses = optax.sigmoid_binary_cross_entropy(odds, truth)
    clicked = areas.any(axis=(1, 2))[:, None, None]
    cells = shown * (6 * clicked * misses[..., CLICKED] + 0.7 * misses[..., ANY])
    chance, own = jax.nn.sigmoid(odds[..., CLICKED]), truth[..., CLICKED]
    lacking = (areas * jnp.abs(chance - own)).sum((1, 2))
    union = (areas * jnp.maximum(chance, own)).sum((1, 2))
    return cells.mean() + 0.5 * (lacking / (union + 1e-6)).mean()


slopes_of = jax.jit(jax.value_and_grad(loss))


@jax.jit
def update(weights, state, parts, rate):
    slopes = jax.tree.map(lambda *each: sum(each) / len(each), *parts)
    updates, state = OPTIMISER.update(slopes, state, weights)
    return jax.tree.map(lambda old, new: old + rate * new, weights, updates), state


def step(weights, state, streams, rate):
    """One step on a batch from each stream, made and differentiated on a thread of its own."""
    each = parallel_map(lambda one: jax.block_until_ready(slopes_of(weights, *next(one))), streams)
    values, parts = zip(*each, strict=True)
    return *update(weights, state, parts, rate), np.mean(values)


def save(weights, path):
    stored = arrays_to_dict(jax.device_get(weights))
    path.write_text(json.dumps({"credit": pool.CREDIT, "weights": stored}) + "\n")


def train(sets, weights, rates, path):
    """Train on the `Clickable`s of each set, saving on the way."""
    state, losses = OPTIMISER.init(weights), []
    streams = [batches(sets, BATCH, seed) for seed in (1, 2)]
    for done, rate in enumerate(rates, 1):
        weights, state, value = step(weights, state, streams, float(rate))
        losses.append(value)
        if not done % 250:
            print(f"step {done:,}: {np.mean(losses[-250:]):.3f}", flush=True)
            save(weights, path)
    save(weights, path)


def taught(scenes):
    """The scenes without every fifth, on which constants are tuned."""
    return [Clickable(one) for index, one in enumerate(scenes) if index % 5 != 2]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sets = {name: taught(click_scenes.scenes_of(data, name)) for name in SHARES}
    rates = RATE * np.minimum(np.arange(1, STEPS + 1) / WARM_UP, np.linspace(1, 0, STEPS))
    train(sets, untrained(), rates, FITTED / "network.json")
