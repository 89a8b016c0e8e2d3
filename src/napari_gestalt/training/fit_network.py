"""Teaching a network new objects, for as long as crops that it has not seen get better."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Mask, Reals
from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.evidence.contrast import PER_CHANNEL
from napari_gestalt.evidence.network import Network
from napari_gestalt.training.batches import BATCH, Batch, Stream, batch_of, prepared
from napari_gestalt.training.crops import Draw, crops_of
from napari_gestalt.training.example import Example
from napari_gestalt.training.optimiser import Optimiser, loss_of

RATE, WARM_UP = 0.0015, 30
STREAMS = 2  # batches in a step; fixed, so that a seed gives one result on any number of cores
CHECK_EVERY, PATIENCE, GAIN = 100, 7, 0.003
"""Training ends when the last third of its checks, and so many more, have not cut the held-out
loss by that many nats."""
KNOWN = 0.07  # loss on masks below which there is nothing to gain
EASY = 0.15  # the start's loss below which one such check is enough
COOLING = 0.4  # steps on all the examples with a falling rate, for each step before
SQUARE, HELD_OUT = 4, 7  # one in so many squares of so many diameters is held out
DRAWS = 30  # of those squares at most, until they hold some of the objects and leave most
VALIDATED, PROBED = 24, 6  # batches of validation, and those that choose a network's inputs
LEADERS = 4  # of the first inputs, which are tried with each second one


class Fit:
    """A network in training. Its crops may be changed at any step, and its optimiser goes on."""

    def __init__(self, start: Network, seed: int) -> None:
        self._optimiser, self._seed, self._feeds = Optimiser(start), seed, 0
        self._streams: list[Stream] = []
        self.steps = 0

    @property
    def network(self) -> Network:
        """The network as it is now."""
        return self._optimiser.network

    def feed(self, draw: Draw, working: float, brief: bool = False) -> None:
        """Take crops from here from now on. If `brief`, others will soon follow."""
        randoms = (np.random.default_rng([self._seed, self._feeds, i]) for i in range(STREAMS))
        self._streams = [Stream(draw, working, random, brief) for random in randoms]
        self._feeds += 1

    def step(self) -> None:
        """Take a step at the full rate, once that is reached."""
        self._optimiser.step(self._streams, RATE * min((self.steps + 1) / WARM_UP, 1))
        self.steps += 1

    def cooled(self, draw: Draw, working: float, count: int, progress: Progress) -> Network:
        """The network after steps on these crops at a falling rate. This fit stays as it is."""
        branch = copy(self)
        branch._optimiser = copy(self._optimiser)
        branch.feed(draw, working)
        for done in range(count):
            progress(done / count, "Learning edges")
            branch._optimiser.step(branch._streams, RATE * (1 - done / count))
        return branch.network


def fit_network(
    start: Network,
    examples: Sequence[Example],
    working: float,
    *,
    masks: bool,
    most_steps: int,
    seed: int,
    progress: Progress,
) -> Network:
    """The start, improved. It comes back unchanged if training does not help held-out crops."""
    random = np.random.default_rng([seed, 5])
    for _ in range(DRAWS):
        held = [held_out(example, random) for example in examples]
        taken = np.concatenate([m.take(one.anchors) for one, m in zip(examples, held, strict=True)])
        if 0 < taken.sum() <= max(len(taken) / 3, 1):
            break
    seen = [replace(one, valid=one.valid & ~mask) for one, mask in zip(examples, held, strict=True)]
    unseen = [
        replace(one, valid=one.valid & mask) for one, mask in zip(examples, held, strict=True)
    ]
    validation = validation_batches(unseen, working, masks, seed, VALIDATED)
    best, losses = start, [loss_of(start, validation)]
    if masks and losses[0] < KNOWN:
        return start
    fit, budget = Fit(start, seed), most_steps / (1 + COOLING)
    fit.feed(crops_of(seen, working, masks), working)
    while fit.steps < budget and not _settled(losses):
        for _ in range(min(CHECK_EVERY, int(budget - fit.steps) + 1)):
            progress(fit.steps / most_steps, "Learning edges")
            fit.step()
        losses.append(loss_of(network := fit.network, validation))
        best = network if losses[-1] == min(losses) else best
    if best is start:
        return start
    rest = within(progress, fit.steps / most_steps, 1)
    last = fit.cooled(crops_of(examples, working, masks), working, int(COOLING * fit.steps), rest)
    return last if loss_of(last, validation) < min(losses) else best


def _settled(losses: list[float]) -> bool:
    recent = 1 if losses[0] < EASY else PATIENCE + len(losses) // 3
    return len(losses) > recent and min(losses) > min(losses[:-recent]) - GAIN


def held_out(example: Example, random: np.random.Generator) -> Mask:
    """Scattered squares of an example, with about one in `HELD_OUT` of its objects."""
    shape = example.valid.shape
    # Few objects need small squares, or none or all of them would be held out.
    across = SQUARE if example.objects.shape[0] > 50 else SQUARE / 2
    side = max(across * example.diameter, 8) if example.objects.shape[0] else min(shape) / 3
    return squares(shape, side, random)


def squares(shape: tuple[int, ...], side: float, random: np.random.Generator) -> Mask:
    """One in `HELD_OUT` of the squares of a grid. No two of them touch."""
    rows, columns = ((np.arange(n) / side + random.random()).astype(int) for n in shape)
    return (rows[:, None] + 3 * columns + random.integers(HELD_OUT)) % HELD_OUT == 0


def validation_batches(
    examples: Sequence[Example], working: float, masks: bool, seed: int, count: int
) -> list[Batch]:
    """Batches around the valid part of the examples, as plain as `segment` would see them."""
    draw = crops_of(examples, working, masks, varied=False)

    def batch(index: int) -> Batch:
        random = np.random.default_rng([seed, 6, index])
        return batch_of([prepared(draw(random), working) for _ in range(BATCH)], random)

    return parallel_map(batch, range(count))


def adapted(start: Network, examples: Sequence[Example], working: float, seed: int) -> Network:
    """The start, with the examples' channels wired to its inputs in the way that does best."""
    return best_wiring(start, validation_batches(examples, working, False, seed, PROBED))[1]


def best_wiring(start: Network, probes: Sequence[Batch], idle: float = 1) -> tuple[float, Network]:
    """The loss of the best way to feed a network the channels of some batches, and that network.

    The loss of a way that leaves one of its inputs idle counts `idle` times.
    """
    count = probes[0].views.shape[1] // PER_CHANNEL
    return min(_wirings(start, count, probes, idle), key=lambda wiring: wiring[0])


def _wirings(
    start: Network, count: int, probes: Sequence[Batch], idle: float
) -> list[tuple[float, Network]]:
    """Ways to feed a network `count` channels, each with its loss.

    Its first input gets a channel or their mean, of either sign. Any second gets another channel.
    """

    def wired(*inputs: Reals) -> Reals:
        return np.vstack([*inputs, np.zeros((start.channels - len(inputs), count))])

    each = list(np.eye(count))
    firsts = [
        sign * one for one in each + [np.full(count, 1 / count)] * (count > 1) for sign in (1, -1)
    ]
    mixes = [wired(first) for first in firsts]
    if start.channels == count:
        mixes.insert(0, np.eye(count))

    def scored(mixes: list[Reals]) -> list[tuple[float, Network]]:
        factors = [idle if count > 1 and not mix.any(axis=1).all() else 1 for mix in mixes]
        pairs = zip(factors, map(start.rewired, mixes), strict=True)
        return [(factor * loss_of(network, probes), network) for factor, network in pairs]

    tried = scored(mixes)
    if start.channels > 1 and count > 1:
        # A marker helps the channel that shows whole cells, which may not be the best alone.
        leaders = [mixes[i][0] for i in np.argsort([loss for loss, _ in tried])[:LEADERS]]
        tried += scored([wired(a, b) for a in leaders for b in each if not a @ b])
    return tried
