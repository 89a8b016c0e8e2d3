"""How far an outline is from the prior's typical set, by which law, and where.

The likeliest shapes are not typical: a square has less energy than any animal. Typical shapes have
the examples' statistics, so each law's level and extremes are compared with theirs, on both sides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Reals
from napari_gestalt.prior.features import FEATURES, feature_values
from napari_gestalt.prior.polygons import MAX_NODES, Rings, equilateral
from napari_gestalt.prior.potentials import Potential
from napari_gestalt.prior.state import to_states
from napari_gestalt.prior.strata import whole_shape

BLUR = 1.5
"""In sides: the deviation of the Gaussian that smooths outlines first. Finer detail tells more of
the pixels' size than of the object."""
DEVIATIONS = np.arange(-2.0, 3.0)
SHARES = np.array([0.023, 0.159, 0.5, 0.841, 0.977])
"""A measure is read on the scale that puts these quantiles of the examples at `DEVIATIONS`."""
GRAIN = 1e-3
"""Features are compared by their ratios, down to this share of their largest possible value."""
CONCAVITY_GRAIN = 0.01
"""The same for the share of the convex hull that a shape leaves empty."""
LEAST_SPREAD, LEAST_SPREAD_OF_COUNTS = 0.05, 2.0
"""Of a measure's logarithm, where the examples hardly vary. A count leaps from 0 to 1."""
WHOLE_MEASURES = ("concavity", "dent", "elongation")
FARTHEST = 1.5
"""Oddness reaches 1 at this many times the deviation of the oddest example."""


@dataclass(frozen=True, eq=False)
class Faults:
    """What is odd about each of M outlines.

    Attributes
    ----------
    oddness
        The share (M,) of the examples, from 0 to 1, that are more typical.
    law
        The Gestalt law (M,) in which it differs most from them.
    fault
        How (M,) it differs, such as "too ragged" or "too smooth".
    points
        Nodes (M, N, 2) along each outline, in its coordinates.
    blame
        How much (M, N) each node is at fault, from 0 to the outline's oddness. A shape that is
        too plain is at fault everywhere.
    """

    oddness: Reals
    law: NDArray[np.str_]
    fault: NDArray[np.str_]
    points: Reals
    blame: Reals


@dataclass(frozen=True, eq=False)
class Measure:
    """One number (M,) for each shape, with the words for too little and too much of it.

    `places` (M, N) are largest where there is too much or, if `least`, too little.
    """

    law: str
    faults: tuple[str, str]
    values: Reals
    places: Reals
    least: bool = False
    spread: float = LEAST_SPREAD


def smoothed(rings: Rings, nodes: int) -> Reals:
    """Polygons (M, nodes, 2) that follow the rings, less the detail that depends on the pixels."""
    from scipy.ndimage import gaussian_filter1d

    fine = equilateral(rings, min(2 * nodes, MAX_NODES))
    blurred = gaussian_filter1d(fine, BLUR * fine.shape[1] / nodes, axis=1, mode="wrap")
    return equilateral(blurred, nodes)


def measures(polygons: Reals, features: Sequence[str]) -> dict[str, Measure]:
    """The level and the extremes of each feature, and the form of the whole shape."""
    states, nodes = to_states(polygons), polygons.shape[1]
    values = feature_values(states, dict.fromkeys([*features, "curvature"]))
    solid, wide = whole_shape(states)
    dents = np.maximum(-values["curvature"], 0)
    hollow = np.arcsinh((1 - solid) / CONCAVITY_GRAIN)
    deepest = -values["curvature"].min(axis=1) * nodes / (2 * np.pi)
    whole = (
        Measure("convexity", ("too convex", "too concave"), hollow, dents),
        Measure("convexity", ("too convex", "dented"), deepest, dents),
        Measure(
            "compactness", ("too long", "too round"), np.log(wide + GRAIN), np.ones_like(dents)
        ),
    )
    found = dict(zip(WHOLE_MEASURES, whole, strict=True))
    for name in features:
        found |= _of_feature(name, np.abs(values[name]))
    return found


def measure_names(features: Sequence[str]) -> list[str]:
    """The keys of `measures`, found without compiling anything."""
    none = np.empty((0, 1))
    return [*WHOLE_MEASURES, *(key for name in features for key in _of_feature(name, none))]


def _of_feature(name: str, sizes: Reals) -> dict[str, Measure]:
    feature = FEATURES[name]
    grain = GRAIN * feature.limit

    def measure(values: Reals) -> Measure:
        return Measure(feature.law, feature.faults, np.arcsinh(values / grain), sizes)

    level = measure(np.sqrt(np.mean(sizes**2, axis=1)))
    if feature.binary:
        return {name: replace(level, spread=LEAST_SPREAD_OF_COUNTS)}
    found = {name: level, f"most {name}": measure(sizes.max(axis=1))}
    if not sum(feature.stencil) or not feature.needs_ribs:
        return found  # Turns and differences pass through 0, so their least size says nothing.
    least = replace(measure(sizes.min(axis=1)), places=1 / (sizes + grain), least=True)
    return found | {f"least {name}": least}


@dataclass(frozen=True, eq=False)
class Norms:
    """What is usual among the examples.

    Attributes
    ----------
    scales
        For each measure, its values at `DEVIATIONS`.
    percentiles
        Evenly spaced quantiles of the examples' largest deviations.
    """

    scales: Mapping[str, Reals]
    percentiles: Reals

    @classmethod
    def of(cls, examples: Rings, nodes: int, features: Sequence[str]) -> "Norms":
        """The norms of some outlines."""
        found, scales = measures(smoothed(examples, nodes), features), {}
        for name, measure in found.items():
            quantiles = np.quantile(measure.values, SHARES)
            scale = np.cumsum([0, *np.maximum(np.diff(quantiles), measure.spread)])
            scales[name] = scale - np.median(scale) + np.median(quantiles)
        largest = np.abs(_deviations(found, scales)).max(axis=0)
        largest = np.append(largest, FARTHEST * max(largest.max(), DEVIATIONS[-1]))
        return cls(scales, np.quantile(largest, np.linspace(0, 1, 101)))

    def judge(self, rings: Rings, nodes: int, features: Sequence[str]) -> Faults:
        """The faults of each ring."""
        points = smoothed(rings, nodes)
        found = measures(points, features)
        deviations, each = _deviations(found, self.scales), np.arange(len(points))
        worst = np.abs(deviations).argmax(axis=0)
        deviation, kinds = deviations[worst, each], list(found.values())
        levels = np.linspace(0, 1, len(self.percentiles))
        oddness = np.interp(np.abs(deviation), self.percentiles, levels)
        places = np.array([kind.places for kind in kinds])[worst, each] + 1e-12
        places[np.array([kind.least for kind in kinds])[worst] == (deviation > 0)] = 1
        return Faults(
            oddness,
            np.array([kind.law for kind in kinds])[worst],
            np.array([kind.faults for kind in kinds])[worst, (deviation > 0).astype(int)],
            points,
            oddness[:, None] * (places / places.max(axis=1, keepdims=True)) ** 2,
        )


def _deviations(found: Mapping[str, Measure], scales: Mapping[str, Reals]) -> Reals:
    """Each measure (K, M) in deviations from the examples' median, linear beyond their range."""
    return np.array([Potential(scales[n], DEVIATIONS)(one.values) for n, one in found.items()])
