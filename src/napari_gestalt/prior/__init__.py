"""Zhu's Gibbs prior on shapes: features, ribs, potentials, samplers and learning."""

from napari_gestalt.prior.annealing import Partition
from napari_gestalt.prior.builtin import BUILTIN_PRIORS, builtin_prior
from napari_gestalt.prior.classical import (
    Eta,
    fit_eta,
    gaussian_prior,
    learn_gaussian,
    uniform_prior,
)
from napari_gestalt.prior.features import CONTOUR_FEATURES, FEATURES, describe
from napari_gestalt.prior.gibbs import Prior
from napari_gestalt.prior.histograms import Histogram
from napari_gestalt.prior.learning import learn_prior
from napari_gestalt.prior.oddness import Faults
from napari_gestalt.prior.potentials import Potential
from napari_gestalt.prior.report import Report, Snapshot
from napari_gestalt.prior.symmetry import Symmetry, symmetry

__all__ = [
    "BUILTIN_PRIORS",
    "CONTOUR_FEATURES",
    "FEATURES",
    "Eta",
    "Faults",
    "Histogram",
    "Partition",
    "Potential",
    "Prior",
    "Report",
    "Snapshot",
    "Symmetry",
    "builtin_prior",
    "describe",
    "fit_eta",
    "gaussian_prior",
    "learn_gaussian",
    "learn_prior",
    "symmetry",
    "uniform_prior",
]
