"""Learning and sampling with default settings: times, and how well fresh samples match.

usage: python -m benchmarks prior DATA [--scorer shapes.py]

DATA holds `nuclei`, `rods`, `worms` and `animals`. The scorer takes a GeoJSON file of samples, a
train split and a test split, and prints JSON with `ks` and `novelty`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from shape_data import heading, read_split, row

from napari_gestalt.prior import CONTOUR_FEATURES, Prior, builtin_prior, learn_prior
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.histograms import shares
from napari_gestalt.prior.state import to_states

SEEDS, SAMPLES = 5, 500


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), f"{time.perf_counter() - start:.1f} s"


def worst_l1(prior, samples):
    gaps = []
    for name, values in feature_values(to_states(samples), prior.features).items():
        histogram = prior.report.histograms[name]
        gaps.append(np.abs(shares(values, histogram.edges).mean(0) - histogram.observed).sum())
    return f"{max(gaps):.3f}"


def score(scorer, samples, folder):
    shapes = [{"geometry": shapely.geometry.mapping(one)} for one in shapely.polygons(samples)]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "samples.geojson"
        path.write_text(json.dumps({"features": shapes}))
        command = [sys.executable, scorer, path, folder / "train", folder / "test"]
        result = json.loads(subprocess.check_output(command))
    return result["ks"], result["novelty"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--scorer", type=Path)
    options = parser.parse_args()
    learn_prior(list(builtin_prior("rods").sample(60)), nodes=8)
    heading("set", "outlines", "N", "features", "learning", "100 samples", "worst L1", "converged")
    drawn = {}
    for name, settings in [
        ("nuclei", {"features": CONTOUR_FEATURES}),
        ("nuclei", {}),
        ("rods", {}),
        ("worms", {}),
        ("animals", {"nodes": 100}),
    ]:
        prior, learning = timed(learn_prior, read_split(options.data / name / "train"), **settings)
        prior = Prior.from_dict(json.loads(json.dumps(prior.to_dict())))
        sampling = timed(prior.sample, 100)[1]
        drawn[name] = [prior.sample(SAMPLES, seed) for seed in range(SEEDS)]
        features = "contour" if "features" in settings else f"{len(prior.features)}, by pursuit"
        cells = learning, sampling, worst_l1(prior, np.concatenate(drawn[name]))
        verdict = "yes" if prior.report.converged else "no"
        row(name, prior.report.examples, prior.nodes, features, *cells, verdict)
    if options.scorer:
        heading("set", "`ks`", "`novelty`")
        for name in ("nuclei", "worms"):
            scores = [score(options.scorer, one, options.data / name) for one in drawn[name]]
            row(name, *np.median(scores, axis=0))


if __name__ == "__main__":
    main()
