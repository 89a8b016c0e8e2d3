"""A small perceptron: the form of every learned function of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from napari_gestalt.compute import Progress, fast_kernel, serial_blas, silent

Floats = NDArray[np.float32]

JITTER = 0.2  # noise on the inputs, in their deviations, so that no faint detail is relied on
LEAST_SPREAD = 0.01  # an input that varies less than this is not amplified further
BATCH = 256
PEAK_RATE = 0.008
DECAY = 0.05  # shrinkage per unit of learning rate; it keeps a few examples from being memorised


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Affine layers with a rectifier between them. One layer is a weighted sum."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        sizes = [weight.shape for weight in self.weights]
        if (
            not sizes
            or [bias.shape for bias in self.biases] != [size[:1] for size in sizes]
            or any(len(size) != 2 for size in sizes)
            or any(before[0] != after[1] for before, after in pairwise(sizes))
        ):
            raise ValueError("a perceptron's layers do not fit together")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of inputs and of outputs."""
        return self.weights[0].shape[1], len(self.biases[-1])

    @serial_blas()
    def __call__(self, values: Floats) -> Floats:
        """Map (inputs, n) to (outputs, n)."""
        return self.activities(values)[-1]

    def activities(self, values: Floats) -> list[Floats]:
        """The input and each layer's output."""
        layers = [values]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layers.append(weight @ layers[-1])
            _shift(layers[-1], bias, len(layers) <= len(self.weights))
        return layers


def logistic(logits: NDArray[Any]) -> NDArray[Any]:
    """Turn log-odds into probabilities."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def committee(members: Sequence[Perceptron]) -> Perceptron:
    """One perceptron that gives the mean output of several with hidden layers of equal number."""
    first, *middle, last = zip(*(member.weights for member in members), strict=True)
    *hidden, output = zip(*(member.biases for member in members), strict=True)
    weights = np.vstack(first), *(block_diag(*w) for w in middle), np.hstack(last) / len(members)
    return Perceptron(weights, (*map(np.concatenate, hidden), np.mean(output, axis=0)))


@serial_blas()
def fit_perceptron(
    values: Floats,
    targets: Floats,
    hidden: Sequence[int],
    steps: int,
    seed: int,
    progress: Progress = silent,
    rows: NDArray[np.intp] | None = None,
) -> Perceptron:
    """Fit log-odds of (n, outputs) targets in [0, 1] to (n, inputs) values, with Adam.

    A target of NaN is unknown, and teaches nothing. With `rows`, only those teach.
    """
    random = np.random.default_rng(seed)
    rows = np.arange(len(values)) if rows is None or not len(rows) else rows
    some = values[:: max(1, len(values) // 20_000)]
    mean, spread = some.mean(axis=0), some.std(axis=0)
    gain = np.where(spread > 1e-4, 1 / (spread + LEAST_SPREAD), 0).astype(np.float32)
    sizes = list(pairwise([values.shape[1], *hidden, targets.shape[1]]))
    net = Perceptron(
        tuple(random.normal(0, a**-0.5, (b, a)).astype(np.float32) for a, b in sizes),
        tuple(np.zeros(b, np.float32) for _, b in sizes),
    )
    parameters = [part.reshape(-1) for part in net.weights + net.biases]
    moments = [np.zeros((2, len(part)), np.float32) for part in parameters]
    batch = np.empty((BATCH, values.shape[1]), np.float32)
    jitter = np.float32(JITTER) * random.standard_normal(8 * batch.size, np.float32)
    for step in range(steps):
        if step % 200 == 0:
            progress(step / steps, "Learning")
        chosen = rows[random.integers(len(rows), size=BATCH)]
        _standardise(values, chosen, mean, gain, jitter[random.integers(7 * batch.size) :], batch)
        layers = net.activities(batch.T)
        error = (logistic(layers[-1]) - targets[chosen].T) / BATCH
        error[np.isnan(error)] = 0
        rate = PEAK_RATE * min((step + 1) / (0.05 * steps), 1 - step / steps)
        for layer in reversed(range(len(sizes))):
            slopes = {layer: error @ layers[layer].T, layer + len(sizes): error.sum(axis=1)}
            if layer:
                error = (net.weights[layer].T @ error) * (layers[layer] > 0)
            for index, slope in slopes.items():
                _adam(parameters[index], slope.reshape(-1), moments[index], rate, step + 1)
    first = net.weights[0] * gain
    return Perceptron((first, *net.weights[1:]), (net.biases[0] - first @ mean, *net.biases[1:]))


@fast_kernel
def _shift(values: Floats, bias: Floats, rectify: bool) -> None:
    floor = np.float32(0 if rectify else -1e30)
    for unit in range(len(bias)):
        row, shift = values[unit], bias[unit]
        for i in range(len(row)):
            row[i] = max(row[i] + shift, floor)


@fast_kernel
def _standardise(
    values: Floats,
    chosen: NDArray[np.int64],
    mean: Floats,
    gain: Floats,
    jitter: Floats,
    out: Floats,
) -> None:
    for i in range(len(chosen)):
        source, noise, target = values[chosen[i]], jitter[i * len(mean) :], out[i]
        for j in range(len(mean)):
            target[j] = (source[j] - mean[j]) * gain[j] + noise[j]


@fast_kernel
def _adam(weights: Floats, slope: Floats, moments: Floats, rate: float, step: int) -> None:
    stride = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    keep = np.float32(1 - rate * DECAY)
    mean, square = moments[0], moments[1]
    for i in range(len(weights)):
        # The tiny offset keeps the moments of dead units from becoming denormal, which is slow.
        push = slope[i] + np.float32(1e-15)
        mean[i] += np.float32(0.1) * (push - mean[i])
        square[i] += np.float32(0.01) * (push * push - square[i])
        weights[i] = keep * weights[i] - stride * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
