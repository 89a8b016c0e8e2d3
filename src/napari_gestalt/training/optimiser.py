"""Fitting a perceptron by gradient descent.

The steps run in a kernel: as NumPy calls they are so short that threads would only trade the GIL.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Ints
from napari_gestalt.compute import Progress, fast_kernel, kernel, serial_blas, silent
from napari_gestalt.perceptron import Perceptron

JITTER = 0.2  # noise on the inputs, in their deviations, so that no faint detail is relied on
LEAST_SPREAD = 0.01  # an input that varies less than this is not amplified further
BATCH = 256
PEAK_RATE = 0.008
DECAY = 0.05  # shrinkage per unit of learning rate; it keeps a few examples from being memorised
STEPS_PER_REPORT = 200
SETTLED = 1e-7  # a smaller miss, like one that is NaN, teaches nothing; it would turn denormal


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
    values, targets = np.ascontiguousarray(values), np.ascontiguousarray(targets)
    rows = np.arange(len(values)) if rows is None or not len(rows) else rows
    some = values[:: max(1, len(values) // 20_000)]
    mean, spread = some.mean(axis=0), some.std(axis=0)
    gain = np.where(spread > 1e-4, 1 / (spread + LEAST_SPREAD), 0).astype(np.float32)
    sizes = list(pairwise([values.shape[1], *hidden, targets.shape[1]]))
    weights = tuple(random.normal(0, a**-0.5, (b, a)).astype(np.float32) for a, b in sizes)
    biases = tuple(np.zeros(b, np.float32) for _, b in sizes)
    moments = tuple(np.zeros((2, part.size), np.float32) for part in weights + biases)
    numbers = BATCH * values.shape[1]
    jitter = np.float32(JITTER) * random.standard_normal(8 * numbers, np.float32)
    every = np.arange(steps)
    rates = PEAK_RATE * np.minimum((every + 1) / (0.05 * steps), 1 - every / steps)
    for first in range(0, steps, STEPS_PER_REPORT):
        progress(first / steps, "Learning")
        own = rates[first : first + STEPS_PER_REPORT]
        batches = rows[random.integers(len(rows), size=(len(own), BATCH))]
        shifts = random.integers(7 * numbers, size=len(own))
        _descend(
            values,
            targets,
            batches,
            mean,
            gain,
            jitter,
            shifts,
            weights,
            biases,
            moments,
            own,
            first,
        )
    scaled = weights[0] * gain
    return Perceptron((scaled, *weights[1:]), (biases[0] - scaled @ mean, *biases[1:]))


@fast_kernel
def _descend(
    values: Floats,
    targets: Floats,
    batches: Ints,
    mean: Floats,
    gain: Floats,
    jitter: Floats,
    shifts: Ints,
    weights: tuple[Floats, ...],
    biases: tuple[Floats, ...],
    moments: tuple[Floats, ...],
    rates: NDArray[np.float64],
    done: int,
) -> None:
    """Take a step for each batch of rows. `layers[k]` is the input of layer k, a row per sample."""
    count = len(weights)
    layers = [np.empty((BATCH, len(mean)), np.float32)]
    for bias in biases:
        layers.append(np.empty((BATCH, len(bias)), np.float32))
    for step in range(len(batches)):
        _standardise(values, batches[step], mean, gain, jitter[shifts[step] :], layers[0])
        for k in range(count):
            np.dot(layers[k], weights[k].T, layers[k + 1])
            _activate(layers[k + 1], biases[k], k + 1 < count)
        error = _error(layers[count], targets, batches[step])
        for k in range(count - 1, -1, -1):
            slopes, totals = np.dot(error.T, layers[k]), _column_sums(error)
            if k:
                error = np.dot(error, weights[k])
                _gate(error, layers[k])
            _adam(
                weights[k].reshape(-1), slopes.reshape(-1), moments[k], rates[step], done + step + 1
            )
            _adam(biases[k], totals, moments[count + k], rates[step], done + step + 1)


@fast_kernel
def _activate(layer: Floats, bias: Floats, rectify: bool) -> None:
    floor = np.float32(0 if rectify else -1e30)
    for i in range(len(layer)):
        for j in range(len(bias)):
            layer[i, j] = max(layer[i, j] + bias[j], floor)


@kernel
def _error(logits: Floats, targets: Floats, chosen: Ints) -> Floats:
    """The slope of the mean cross-entropy."""
    error = np.empty_like(logits)
    for i in range(len(chosen)):
        for j in range(logits.shape[1]):
            miss = 1 / (1 + np.exp(-logits[i, j])) - targets[chosen[i], j]
            error[i, j] = miss / len(chosen) if abs(miss) > SETTLED else 0
    return error


@fast_kernel
def _column_sums(error: Floats) -> Floats:
    totals = np.zeros(error.shape[1], np.float32)
    for i in range(len(error)):
        for j in range(len(totals)):
            totals[j] += error[i, j]
    return totals


@fast_kernel
def _gate(error: Floats, layer: Floats) -> None:
    for i in range(len(error)):
        for j in range(error.shape[1]):
            error[i, j] = error[i, j] if layer[i, j] > 0 else np.float32(0)


@fast_kernel
def _standardise(
    values: Floats,
    chosen: Ints,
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
