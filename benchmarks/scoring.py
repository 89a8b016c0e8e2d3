"""The prior as one probability: realism, free chains, the partition function and oddness.

usage: python -m benchmarks scoring DATA

DATA holds `nuclei`, `rods`, `worms` and `animals`. The first three have built-in priors.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import shapely
from scipy import stats
from shape_data import heading, read_split, row

import napari_gestalt as ng
from napari_gestalt.prior import describe
from napari_gestalt.prior.examples import usable_rings
from napari_gestalt.prior.histograms import shares
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.sampler import Chains
from napari_gestalt.prior.state import to_polygons

BUILT_IN, SAMPLES = ("nuclei", "rods", "worms"), 540
UNFITTED = "circularity", "rectangularity", "lopsidedness", "three lobes", "four lobes"


def unfitted(polygons):
    """Descriptors (5, M) that are no feature of the prior, and neither solidity nor elongation."""
    shapes = shapely.polygons(polygons)
    area, length = shapely.area(shapes), shapely.length(shapes)
    box = shapely.area(shapely.oriented_envelope(shapes))
    shift = shapely.distance(shapely.centroid(shapes), shapely.centroid(shapely.boundary(shapes)))
    radii = np.linalg.norm(polygons - polygons.mean(axis=1, keepdims=True), axis=2)
    lobes = np.abs(np.fft.rfft(radii)[:, 3:5]).T / radii.sum(axis=1)
    return np.array([area / length**2, area / box, shift / length, *lobes])


def distances(ours, theirs):
    pairs = zip(unfitted(ours), unfitted(theirs), strict=True)
    return [f"{stats.ks_2samp(*pair).statistic:.2f}" for pair in pairs]


def rib_l1(prior, polygons):
    histogram = prior.report.histograms["rib_length"]
    sampled = shares(describe(polygons, prior.nodes)["rib_length"], histogram.edges)
    return f"{np.abs(sampled.mean(axis=0) - histogram.observed).sum():.2f}"


def free_chains(prior):
    """Samples of chains that start from a rounded bar, and know only the energy."""
    chains = Chains.fresh(18, prior.nodes, prior.roundness, np.random.SeedSequence(0))
    return to_polygons(np.concatenate(chains.run(prior.tables, prior.sweeps, 40)[10:]))


def rings_of(split, step=1):
    return usable_rings(read_split(split, step), np.random.default_rng(0))


def plain_shapes():
    square, angles = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]), np.linspace(0, 2, 30)
    spine = shapely.LineString(np.column_stack([np.cos(angles), np.sin(angles)]))
    return [square, square * [8, 1], shapely.get_coordinates(spine.buffer(0.08).exterior)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    priors = {name: ng.builtin_prior(name) for name in BUILT_IN}
    priors["animals"] = ng.learn_prior(read_split(data / "animals" / "train"))
    tests = {name: rings_of(data / name / "test") for name in priors}

    heading("KS distance to test outlines", *UNFITTED)
    drawn = {name: prior.sample(SAMPLES) for name, prior in priors.items()}
    for name, prior in priors.items():
        test = equilateral(tests[name], prior.nodes)
        train = equilateral(rings_of(data / name / "train"), prior.nodes)
        pairs = zip(distances(drawn[name], test), distances(train, test), strict=True)
        row(name, *(f"{ours} ({theirs})" for ours, theirs in pairs))

    heading("set", "rib L1, `sample`", "free chains", "log Z", "anew", "CPU time", "likelihood")
    for name in BUILT_IN:
        prior, start = priors[name], time.process_time()
        both = prior.partition, prior.anneal(seed=1)
        seconds = f"{time.process_time() - start:.0f} s"
        ribs = rib_l1(prior, drawn[name]), rib_l1(prior, free_chains(prior))
        usual = f"{np.median(prior.log_likelihood(tests[name])):.0f}"
        row(name, *ribs, *(f"{one.log_z:.1f} ± {one.error:.1f}" for one in both), seconds, usual)

    heading("median oddness", "test outlines", "with half the pixels", "square", "bar", "worm")
    for name, prior in priors.items():
        halved = rings_of(data / name / "test", 2)
        medians = [np.median(prior.oddness(rings)) for rings in (tests[name], halved)]
        row(name, *(f"{value:.2f}" for value in (*medians, *prior.oddness(plain_shapes()))))


if __name__ == "__main__":
    main()
