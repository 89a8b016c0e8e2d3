"""Gradient descent for the network and for perceptrons. Importing this loads JAX."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import entr

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import parallel_map
from napari_gestalt.evidence.maps import FOREGROUND, SIZE
from napari_gestalt.evidence.network import Network
from napari_gestalt.evidence.unet import MAPS
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.training.batches import Batch
from napari_gestalt.training.jax_layers import Weights, forward
from napari_gestalt.training.jax_process import prepare_jax

MEMORY = 0.98  # of the running mean of the weights, for each step

# Muon makes each layer's step orthogonal, which in short runs gains far more than it costs.
_NETWORK = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.contrib.muon(1.0, ns_steps=4, beta=0.9, weight_decay=0.05, consistent_rms=0.2),
)


def _loss(weights: Weights, batch: Batch) -> jax.Array:
    # One formula for all the maps: the gradient through slices is slow.
    raw, truth = forward(weights, batch.views), batch.truth
    sized = (np.arange(MAPS) == SIZE)[:, None, None]
    chances = jax.nn.relu(raw) + jnp.log(1 + jnp.exp(-jnp.abs(raw))) - raw * truth
    misses = jnp.where(sized, optax.huber_loss(raw, truth, delta=0.5), chances)
    return MAPS * jnp.mean(batch.weights * misses)


_measure, _slopes, _begin = jax.jit(_loss), jax.jit(jax.grad(_loss)), jax.jit(_NETWORK.init)


@jax.jit
def _update(weights: Weights, mean: Weights, state: Any, parts: list[Weights], rate: float) -> Any:
    slopes = jax.tree.map(lambda *each: sum(each) / len(parts), *parts)
    updates, state = _NETWORK.update(slopes, state, weights)
    weights = jax.tree.map(lambda old, update: old + rate * update, weights, updates)
    return weights, optax.incremental_update(weights, mean, 1 - MEMORY), state


def loss_of(network: Network, batches: Sequence[Batch]) -> float:
    """The mean loss of the valid pixels in some batches, less that of a perfect answer."""
    prepare_jax()

    def one(batch: Batch) -> float:
        chances, weights = batch.truth[:, :SIZE], batch.weights[:, :SIZE]
        floor = (weights * (entr(chances) + entr(1 - chances))).sum(axis=1).mean()
        return float(_measure(dict(network.weights), batch) - floor)

    valid = np.mean([batch.weights[:, FOREGROUND] > 0 for batch in batches])
    return float(np.mean(parallel_map(one, batches)) / (valid or 1))


class Optimiser:
    """A network in training."""

    def __init__(self, network: Network) -> None:
        prepare_jax()
        self._weights = self._mean = jax.device_put(dict(network.weights))
        self._state = _begin(self._weights)

    def step(self, batches: Sequence[Callable[[], Batch]], rate: float) -> None:
        """Take one step on several batches, each made and differentiated on a thread of its own."""
        parts = parallel_map(
            lambda make: jax.block_until_ready(_slopes(self._weights, make())), batches
        )
        self._weights, self._mean, self._state = _update(
            self._weights, self._mean, self._state, parts, float(rate)
        )

    @property
    def network(self) -> Network:
        """The running mean of the weights, rounded as a model file holds them."""
        return Network(
            {k: np.asarray(v).astype(np.float16).astype(np.float32) for k, v in self._mean.items()}
        )


JITTER = 0.1  # noise on a perceptron's inputs, in their deviations, so no faint detail is relied on
LEAST_SPREAD = 0.01  # an input that varies less than this is not amplified further
ROWS, STEPS_PER_CALL, PEAK_RATE = 256, 100, 0.008
_PERCEPTRON = optax.adamw(1.0, b2=0.99, weight_decay=0.05)


@jax.jit
def _perceptron_steps(layers: Any, state: Any, values: Any, truth: Any, rates: Any) -> Any:
    def loss(layers: Any, x: jax.Array, y: jax.Array) -> jax.Array:
        for index, (weight, bias) in enumerate(layers):
            x = (jax.nn.relu(x) if index else x) @ weight.T + bias
        return optax.sigmoid_binary_cross_entropy(x, y).sum(axis=1).mean()

    def step(carried: Any, given: Any) -> Any:
        (layers, state), (x, y, rate) = carried, given
        updates, state = _PERCEPTRON.update(jax.grad(loss)(layers, x, y), state, layers)
        return (jax.tree.map(lambda old, update: old + rate * update, layers, updates), state), None

    return jax.lax.scan(step, (layers, state), (values, truth, rates))[0]


def fit_perceptron(
    values: Floats, truth: Floats, hidden: Sequence[int], steps: int, seed: int
) -> Perceptron:
    """Fit the log-odds of (n, outputs) chances to (n, inputs) values."""
    prepare_jax()
    random, mean, spread = np.random.default_rng(seed), values.mean(axis=0), values.std(axis=0)
    gain = np.where(spread > 1e-4, 1 / (spread + LEAST_SPREAD), 0).astype(np.float32)
    values = (values - mean) * gain
    layers = [
        (random.normal(0, a**-0.5, (b, a)).astype(np.float32), np.zeros(b, np.float32))
        for a, b in pairwise([values.shape[1], *hidden, truth.shape[1]])
    ]
    state = jax.jit(_PERCEPTRON.init)(layers)
    jitter = np.float32(JITTER) * random.standard_normal(
        (STEPS_PER_CALL, ROWS, len(mean)), np.float32
    )
    done = np.linspace(0, 1, STEPS_PER_CALL * -(-steps // STEPS_PER_CALL), dtype=np.float32)
    for rates in (PEAK_RATE * np.minimum(done / 0.05, 1 - done)).reshape(-1, STEPS_PER_CALL):
        rows = random.integers(len(values), size=(STEPS_PER_CALL, ROWS))
        layers, state = _perceptron_steps(layers, state, values[rows] + jitter, truth[rows], rates)
    weights, biases = (list(map(np.array, part)) for part in zip(*layers, strict=True))
    weights[0] *= gain
    weights = [weight.round(4) for weight in weights]  # which keeps a model file short
    biases[0] -= weights[0] @ mean
    return Perceptron(tuple(weights), tuple(biases))
