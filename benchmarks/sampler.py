"""Independent samples a second: collective moves against the paper's Algorithm I.

usage: python -m benchmarks sampler DATA [--seconds 8]

DATA holds `animals`. Algorithm I runs for `--seconds` in each row. Its chains start from exact
samples and are compared with the exact spread, so a short run gives a lower bound on the ratio.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import shapely
from shape_data import heading, read_split, row

from napari_gestalt.compute import thread_count
from napari_gestalt.prior import CONTOUR_FEATURES, FEATURES, gaussian_prior, learn_prior
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.lattice import LatticeChains
from napari_gestalt.prior.sampler import Chains, area_and_elongation, autocorrelation_time
from napari_gestalt.prior.state import to_states

SEED = np.random.SeedSequence(0)
TAKES = 1500
"""Enough that successive takes are correlated: sparser ones would hide how fast a chain mixes."""


def timed_series(chains, prior, seconds):
    """Area and elongation (2, takes, chains) over a run of about `seconds`, its time and sweeps."""
    chains.run(prior.tables, 1)
    start = time.perf_counter()
    chains.run(prior.tables, 100)
    sweeps = max(100 * seconds / (time.perf_counter() - start) / TAKES, 1)
    start = time.perf_counter()
    taken = chains.run(prior.tables, sweeps, TAKES)
    seconds = time.perf_counter() - start
    return np.reshape(area_and_elongation(np.concatenate(taken)), (2, TAKES, -1)), seconds, sweeps


def roomy_starts(prior, count):
    """The samples that keep farthest from themselves, so that the firewall pins no node."""
    samples = prior.sample(20 * count)
    clearance = shapely.minimum_clearance(shapely.polygons(samples))
    return to_states(samples[np.argsort(-clearance)[:count]])


def compare(label, prior, seconds):
    starts = roomy_starts(prior, 2 * thread_count())
    series, taken, sweeps = timed_series(Chains(starts, SEED), prior, prior.sweeps / 15)
    steps = max(map(autocorrelation_time, series))
    ours, our_sweeps = series[0].size / steps / taken, steps * sweeps
    spread = series.var(axis=(1, 2))
    series, taken, sweeps = timed_series(LatticeChains(starts, SEED), prior, seconds)
    # A reversible chain whose correlation is rho at some lag needs at least this many steps.
    lag = TAKES // 20
    rho = 1 - ((series[:, lag:] - series[:, :-lag]) ** 2).mean(axis=(1, 2)) / (2 * spread)
    steps = 2 * lag / -np.log(np.clip(rho.max(), 1e-3, 1 - 1e-12))
    theirs = series[0].size / steps / taken
    cells = f"{ours:,.0f}", f"{our_sweeps:.0f}", f"≤ {theirs:.2g}", f"≥ {steps * sweeps:,.0f}"
    row(label, prior.nodes, *cells, f"≥ {ours / theirs:,.0f}")


def lattice_bias():
    prior, columns = gaussian_prior(12, weight=1), []
    starts = roomy_starts(prior, 16)
    for chains, sweeps in ((Chains(starts, SEED), 5), (LatticeChains(starts, SEED), 200)):
        states = np.concatenate(chains.run(prior.tables, sweeps, 300)[20:])
        turns = feature_values(states)["curvature"]
        means = np.reshape([*area_and_elongation(states), turns.std(axis=1)], (3, -1, 16)).mean(1)
        columns.append([f"{one.mean():.4f} ± {one.std(ddof=1) / 4:.4f}" for one in means])
    heading("elastica, N = 12", "exact", "Algorithm I")
    for cells in zip(("area", "elongation", "deviation of the turns"), *columns, strict=True):
        row(*cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    animals = read_split(options.data / "animals" / "train")
    heading("features", "N", "samples/s", "sweeps each", "Algorithm I", "sweeps each", "ratio")
    for label, features in (("contour", CONTOUR_FEATURES), ("all six", FEATURES)):
        for nodes in (100, 200):
            compare(label, learn_prior(animals, features=features, nodes=nodes), options.seconds)
    lattice_bias()


if __name__ == "__main__":
    main()
