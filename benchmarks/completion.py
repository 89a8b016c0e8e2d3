"""Hide 30 % of each outline, and compare `complete` with a chord, a spline and an ellipse.

usage: python benchmarks/completion.py DATA [--split test] [--most 150] [--picture FILE]

DATA holds `nuclei`, `worms` and `animals`. The priors are the built-in ones: those fitted on the
train splits, and "generic" for the animals.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import shapely
from scipy.interpolate import CubicSpline
from shape_data import heading, read_split, row
from skimage.measure import EllipseModel

import napari_gestalt as ng
from napari_gestalt.prior.examples import usable_rings

POINTS, SEEN = 200, 140


def spline(seen):
    """The seen part, closed by a periodic cubic spline through 20 of its points."""
    knots = np.vstack([seen[np.linspace(0, SEEN - 1, 20).astype(int)], seen[:1]])
    arc = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(knots, axis=0).T))])
    curve = CubicSpline(arc, knots, bc_type="periodic")
    return np.vstack([seen, curve(np.linspace(arc[-2], arc[-1], 40)[1:-1])])


def ellipse(seen):
    """The seen part, closed by the arc of its best ellipse."""
    if not (fit := EllipseModel.from_estimate(seen)):
        return seen
    ring = fit.predict_xy(np.linspace(0, 2 * np.pi, 360, endpoint=False))
    ring = np.roll(ring, -np.hypot(*(ring - seen[-1]).T).argmin(), axis=0)
    return np.vstack([seen, ring[1 : np.hypot(*(ring - seen[0]).T).argmin()]])


def iou(ring, truth):
    ours, theirs = (shapely.make_valid(shapely.Polygon(one)) for one in (ring, truth))
    return ours.intersection(theirs).area / ours.union(theirs).area


def draw(shown, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(2, len(shown) // 2, figsize=(11, 3.6), layout="constrained")
    for axis, (truth, (best, *others)) in zip(axes.flat, shown, strict=True):
        axis.fill(*truth.T, color="0.85")
        for other in others:
            axis.fill(*other.points.T, fill=False, color="tab:blue", alpha=0.3, lw=0.6)
        axis.fill(*best.points.T, fill=False, color="tab:orange", lw=1.5)
        axis.plot(*truth[:SEEN].T, "k", lw=1.8)
        axis.set_aspect(1, "datalim")
        axis.axis("off")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, default=150, help="outlines drawn from each set")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    heading(
        "set",
        "outlines",
        "chord",
        "spline",
        "ellipse",
        "`complete`",
        "two gaps",
        "covered",
        "CPU time",
    )
    shown = []
    for name, prior in {"nuclei": "nuclei", "worms": "worms", "animals": "generic"}.items():
        rng = np.random.default_rng(0)
        rings = usable_rings(read_split(options.data / name / options.split), rng)
        scores, covered, seconds = [], [], []
        for index in np.resize(rng.permutation(len(rings)), options.most):
            truth = np.roll(ng.resample(rings[index], POINTS), rng.integers(POINTS), axis=0)
            seen, start = truth[:SEEN], time.process_time()
            closed = ng.complete(seen, prior, samples=19)
            seconds.append(time.process_time() - start)
            halves = ng.complete([truth[: SEEN // 2], truth[POINTS // 2 :][: SEEN // 2]], prior)
            guesses = seen, spline(seen), ellipse(seen), closed[0].points, halves[0].points
            scores.append([iou(guess, truth) for guess in guesses])
            areas = [shapely.Polygon(one.points).area for one in closed[1:]]
            covered.append(min(areas) <= shapely.Polygon(truth).area <= max(areas))
            shown += [(truth, closed)] * (len(scores) <= 7 and name != "animals")
        cells = [f"{value:.3f}" for value in np.mean(scores, axis=0)]
        row(name, len(scores), *cells, f"{np.mean(covered):.0%}", f"{np.mean(seconds[1:]):.4f} s")
    if options.picture:
        draw(shown, options.picture)


if __name__ == "__main__":
    main()
