"""Reproduce the experiments of Zhu (1999): a table of claims, and figures.

usage: python -m benchmarks zhu DATA [--figures docs/images]

DATA holds `animals` and `fish`. Only statistics and samples are drawn, never the silhouettes.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from shape_data import heading, read_split, row

from napari_gestalt.prior import (
    FEATURES,
    fit_eta,
    learn_gaussian,
    learn_prior,
    symmetry,
    uniform_prior,
)
from napari_gestalt.prior.examples import usable_rings
from napari_gestalt.prior.features import feature_values
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.state import to_states

NODES, SAMPLES = 200, 360
NAMES = list(FEATURES)
TURNS = np.linspace(0, np.pi, 25)


def values(polygons, name="curvature", halvings=0):
    return feature_values(to_states(polygons[:, :: 2**halvings]), [name], signed=False)[name]


def histogram(turns):
    return np.histogram(turns, TURNS)[0] / turns.size


def l1(first, second):
    return f"{np.abs(histogram(first) - histogram(second)).sum():.2f}"


def plot_histograms(axis, title, curves):
    """Mirrored, as the paper's are."""
    middles = (TURNS[1:] + TURNS[:-1]) / 2
    for label, turns in curves.items():
        shares = np.where(histogram(turns) > 0, histogram(turns) / 2, np.nan)
        axis.semilogy(np.r_[-middles[::-1], middles], np.r_[shares[::-1], shares], label=label)
    axis.set(title=title, xlabel="curvature (radians a side)", ylim=(1e-4, 1))
    axis.legend(frameon=False, loc="lower center")


def branches(polygons):
    """The mean number of branches, and the share of nodes on limbs under 3 % of the perimeter."""
    count = np.mean([len(symmetry(one, NODES).branches) for one in polygons[:100]])
    return f"{count:.1f} and {(values(polygons, 'rib_length') < 0.03).mean():.0%}"


def scales(animals, fish, samples, folder):
    figure, axes = plt.subplots(2, 3, figsize=(10, 5.4), layout="constrained")
    sets = {"animals": animals, "uniform": samples["uniform"], "experiment II": samples["II"]}
    for axis, (name, polygons) in zip(axes[0], sets.items(), strict=True):
        # Curvature is the turn per length, and sides double with each scale.
        turns = [values(polygons, halvings=scale) / 2**scale for scale in range(3)]
        plot_histograms(axis, name, {f"scale {i}": one for i, one in enumerate(turns)})
        means = ", ".join(f"{one.mean():.2f}" for one in turns)
        row(f"Scales 0, 1, 2: {name}", f"L1 {l1(*turns[:2])}, {l1(*turns[1:])}; mean size {means}")
    sizes = {
        f"N = {100 * 2**i}": values(uniform_prior(100 * 2**i).sample(108, sweeps=10), halvings=i)
        for i in range(3)
    }
    plot_histograms(axes[1, 0], "uniform, subsampled to 100", sizes)
    small, middle, large = sizes.values()
    row("N = 100, 200, 400 subsampled to 100", f"L1 {l1(small, middle)}, {l1(middle, large)}")
    plot_histograms(axes[1, 1], "two sets", {"animals": values(animals), "fish": values(fish)})
    halves = l1(values(animals[::2]), values(animals[1::2]))
    row(
        "Animals against fish",
        f"L1 {l1(values(animals), values(fish))}; half against half {halves}",
    )
    fits = {name: values(samples[name]) for name in ("I", "Gaussian")}
    plot_histograms(axes[1, 2], "models", {"animals": values(animals), **fits})
    figure.savefig(folder / "zhu-histograms.png", dpi=80)


def potentials(priors, folder):
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.7), layout="constrained")
    for axis, name in zip(axes, NAMES, strict=False):
        for label in ("I", "II", "III"):
            if (potential := priors[label].potentials.get(name)) is None:
                continue
            knots, colour = potential.knots[:-1], f"C{len(label) - 1}"
            axis.plot(knots, potential(knots), ".-", color=colour, label=label)
            if label != "III":
                eta, z = fit_eta(potential), np.linspace(0, knots[-1], 200)
                axis.plot(z, eta(z), ":", color=colour)
                numbers = f"a {eta.a:.1f}, b {eta.b:.2f}, gamma {eta.gamma:.1f}"
                row(f"eta of {name}, {label}", f"{numbers}; off by {eta.error:.2f} nats")
        axis.set(title=name.replace("_", " "))
    axes[0].set(ylabel="nats a node")
    axes[0].legend(frameon=False)
    figure.savefig(folder / "zhu-potentials.png", dpi=80)


def gallery(samples, folder):
    figure, axes = plt.subplots(len(samples), 8, figsize=(10, 6), layout="constrained")
    for line, (name, polygons) in zip(axes, samples.items(), strict=True):
        for axis, polygon in zip(line, polygons, strict=False):
            axis.fill(*polygon.T, facecolor="0.9", edgecolor="k", lw=0.7)
            for branch in symmetry(polygon, NODES).branches if name == "III" else ():
                axis.plot(*branch.T, "C1", lw=0.8)
            axis.set_aspect(1, "datalim")
            axis.axis("off")
        line[0].set_title(name, loc="left")
    figure.savefig(folder / "zhu-samples.png", dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--figures", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    rings, fish = (
        usable_rings(read_split(options.data / name / "train"), np.random.default_rng(0))
        for name in ("animals", "fish")
    )
    priors = {"uniform": uniform_prior(NODES), "Gaussian": learn_gaussian(rings, NODES)}
    for label, count in (("I", 1), ("II", 2), ("III", 4)):
        priors[label] = learn_prior(rings, features=NAMES[:count], nodes=NODES, signed=False)
    samples = {name: prior.sample(SAMPLES, sweeps=15) for name, prior in priors.items()}
    animals = equilateral(rings, NODES)

    heading("measure", "result")
    scales(animals, equilateral(fish, NODES), samples, options.figures)
    gaps = [l1(values(animals, name), values(samples["uniform"], name)) for name in NAMES[:2]]
    row("Gap to uniform: curvature, gradient", "L1 " + ", ".join(gaps))
    row(
        "The same, Mahalanobis",
        ", ".join(f"{priors['II'].report.gaps[0][n]:.1f}" for n in NAMES[:2]),
    )
    potentials(priors, options.figures)
    for name, polygons in {"animals": animals, **samples}.items():
        jagged = np.median(values(polygons, "curvature_gradient"))
        row(f"{name}: median gradient; branches and limbs", f"{jagged:.2f}; {branches(polygons)}")
    heading("L1 to the animals", *NAMES, "converged")
    for label in ("I", "II", "III"):
        report = priors[label].report
        row(label, *(f"{report.histograms[name].l1:.2f}" for name in NAMES), report.converged)
    gallery(samples, options.figures)


if __name__ == "__main__":
    main()
