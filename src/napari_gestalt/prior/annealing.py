"""The partition function Z, by annealing from the uniform model to the prior and back.

Cooling alone underestimates log Z, and melting alone overestimates it. Bennett's acceptance ratio
combines the two, and how well they overlap gives the standard error.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, parallel_map
from napari_gestalt.prior.potentials import Field
from napari_gestalt.prior.sampler import Chains

SWEEPS_PER_STEP = 3
"""At each temperature: about what the energy needs to forget its value."""
MELTING_SWEEPS = 100
"""From a sample of the prior to one of the uniform model, which mixes in about 20."""
STEPS_PER_REPORT = 32


@dataclass(frozen=True)
class Partition:
    """log Z, where Z is 1 for the uniform model, and its standard `error`, both in nats."""

    log_z: float
    error: float


def anneal(
    field: Field, samples: Reals, sweeps: float, seed: np.random.SeedSequence, progress: Progress
) -> Partition:
    """Melt each of some independent states of the prior over `sweeps`, and cool as many."""
    count, nodes = len(samples), samples.shape[2] - 2
    melted = Chains(samples, seed.spawn(1)[0]).run(field.tempered(0), MELTING_SWEEPS)[0]
    steps = max(round(sweeps / SWEEPS_PER_STEP), 2)
    betas = _schedule(field.energies(melted).sum(axis=0), nodes, steps)
    chains = Chains(np.concatenate([melted, samples]), seed.spawn(1)[0])
    paths, work = (betas, betas[::-1]), np.zeros(2 * count)

    def walk(start: int, fields: list[list[Field]], chain: int) -> None:
        way = chain // count
        before = np.empty((len(fields[way]), *samples.shape[1:]))
        for step, tempered in enumerate(fields[way]):
            before[step] = chains.states[chain]
            next(chains.advance(chain, tempered, [0, SWEEPS_PER_STEP * nodes]))
        changes = np.diff(paths[way][start : start + len(before) + 1])
        work[chain] += changes @ field.energies(before).sum(axis=0)

    for start in range(0, steps, STEPS_PER_REPORT):
        progress(start / steps, "Annealing")
        ahead = slice(start + 1, start + 1 + STEPS_PER_REPORT)
        fields = [[field.tempered(beta) for beta in path[ahead]] for path in paths]
        parallel_map(partial(walk, start, fields), range(2 * count))
    return bennett(work[:count], -work[count:])


def _schedule(melted: Reals, nodes: int, steps: int) -> Reals:
    """Inverse temperatures from 0 to 1, spaced as the inverse of the energy's deviation.

    That starts as it is among the `melted` energies, and falls towards sqrt(N / 2) / beta.
    """
    growth = np.log1p(max(melted.std(), 1e-3) / np.sqrt(nodes / 2))
    return np.asarray(np.expm1(np.linspace(0, growth, steps + 1)) / np.expm1(growth))


def bennett(cooling: Reals, melting: Reals) -> Partition:
    """Z from as many works done in cooling as were given back in melting."""
    from scipy.optimize import brentq
    from scipy.special import expit

    works = np.concatenate([cooling, melting])

    def imbalance(free: float) -> float:
        return float(expit(free - cooling).sum() - expit(melting - free).sum())

    free = brentq(imbalance, works.min() - 1, works.max() + 1)
    overlap = (expit(works - free) * expit(free - works)).sum()
    error = np.sqrt(max(1 / (overlap + 1e-300) - 2 / len(cooling), 0))
    # Without overlap that formula explodes, but the mean works still bound the answer.
    return Partition(-free, float(min(error, np.ptp(works) / 2)))
