"""Hide a part of each outline, and compare `complete` with a chord, a spline and an ellipse.

usage: python -m benchmarks completion DATA [--split test] [--most 200] [--picture FILE]

DATA holds the five `SETS`. Each prior is the built-in one, or is learned from the train split.
A second table cuts whole objects with a border, and compares the areas from `complete_cut`.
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
from napari_gestalt.contours import trace_labels
from napari_gestalt.prior import BUILTIN_PRIORS
from napari_gestalt.prior.examples import usable_rings

POINTS, SHARES = 200, (0.15, 0.3, 0.5)
SETS = ("nuclei", "worms", "red_cells", "osteosarcoma", "animals")


def spline(seen):
    """The seen part, closed by a periodic cubic spline through 20 of its points."""
    knots = np.vstack([seen[np.linspace(0, len(seen) - 1, 20).astype(int)], seen[:1]])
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
    for axis, (truth, seen, (best, *others)) in zip(axes.flat, shown, strict=True):
        axis.fill(*truth.T, color="0.85")
        for other in others:
            axis.fill(*other.points.T, fill=False, color="tab:blue", alpha=0.3, lw=0.6)
        axis.fill(*best.points.T, fill=False, color="tab:orange", lw=1.5)
        axis.plot(*seen.T, "k", lw=1.8)
        axis.set_aspect(1, "datalim")
        axis.axis("off")
    figure.savefig(path, dpi=100)


def hide(rings, prior, share, most):
    """A row of the table, and some cases to draw."""
    rng, count = np.random.default_rng(0), round(POINTS * (1 - share))
    scores, covered, seconds, cases = [], [], [], []
    for index in np.resize(rng.permutation(len(rings)), most):
        truth = np.roll(ng.resample(rings[index], POINTS), rng.integers(POINTS), axis=0)
        seen, start = truth[:count], time.process_time()
        closed = ng.complete(seen, prior, samples=19)
        seconds.append(time.process_time() - start)
        halves = [truth[: count // 2], truth[POINTS // 2 :][: count // 2]]
        ours = closed[0].points, ng.complete(halves, prior, samples=0)[0].points
        scores.append([iou(guess, truth) for guess in (seen, spline(seen), ellipse(seen), *ours)])
        areas = [shapely.Polygon(one.points).area for one in closed[1:]]
        covered.append(min(areas) <= shapely.Polygon(truth).area <= max(areas))
        cases.append((truth, seen, closed))
    scores = np.array(scores)
    lead = scores[:, 3] - scores[:, scores[:, :3].mean(axis=0).argmax()]
    *peers, ours, two = (f"{value:.3f}" for value in scores.mean(axis=0))
    lead = f"{lead.mean():+.4f} ± {lead.std() / np.sqrt(most):.4f}"
    milliseconds = f"{1e3 * np.mean(seconds[1:]):.0f} ms"
    return [*peers, ours, lead, two, f"{np.mean(covered):.0%}", milliseconds], cases[:7]


def cut(rings, prior, most):
    """Median errors of the area, where a border hides up to half of an object's extent."""
    rng, outlines, areas = np.random.default_rng(0), [], []
    for index in np.resize(rng.permutation(len(rings)), most):
        turned = (rings[index] @ [1, 1j]) * np.exp(2j * np.pi * rng.random())
        ring = np.column_stack([turned.real, turned.imag])
        ring = ring - ring.min(axis=0) + 3
        mask = ng.to_masks([ng.Outline(1, ring)], tuple(ring.max(axis=0).astype(int) + 4))[0]
        rows = 3 + round(rng.uniform(0.1, 0.5) * np.ptp(ring[:, 0]))
        outlines += trace_labels(mask[rows:].astype(np.uint32))
        areas.append(mask.sum())
    whole = [ng.Outline(1, rings[index]) for index in rng.permutation(len(rings))[:50]]
    found = ng.complete_cut(outlines + whole, prior)
    cells = []
    for guess in (outlines, ng.complete_cut(outlines, prior).outlines, found.outlines[:most]):
        ratios = ng.measure(guess)["area"] / areas
        cells.append(f"{np.median(np.abs(ratios - 1)):.1%} ({ratios.mean() - 1:+.1%})")
    return [*cells, f"{np.mean(np.abs(np.log(ratios)) < 2 * found.table['area_error'][:most]):.0%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, default=200, help="outlines drawn from each set")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    sets, shown = {}, []
    for name in SETS:
        folder = options.data / name
        rings = usable_rings(read_split(folder / options.split), np.random.default_rng(0))
        own = name in BUILTIN_PRIORS
        sets[name] = rings, name if own else ng.learn_prior(read_split(folder / "train"))
    peers = "chord", "spline", "ellipse"
    heading("set", "hidden", *peers, "`complete`", "lead", "two gaps", "covered", "CPU time")
    for name, (rings, prior) in sets.items():
        for share in SHARES:
            cells, cases = hide(rings, prior, share, options.most)
            row(name, f"{share:.0%}", *cells)
            shown += cases * (share == 0.3 and name in BUILTIN_PRIORS)
    row('animals, by `"nuclei"`', "30%", *hide(sets["animals"][0], "nuclei", 0.3, options.most)[0])
    heading("set", "as cut", "completed", "beside whole objects", "within two errors")
    for name, (rings, prior) in sets.items():
        row(name, *cut(rings, prior, options.most // 2))
    if options.picture:
        draw(shown, options.picture)


if __name__ == "__main__":
    main()
