"""Where along an outline its group shows."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Mask, Reals
from napari_gestalt.comparison.classifier import Classifier
from napari_gestalt.comparison.objects import pairs
from napari_gestalt.comparison.terms import SCALES, Basis, term_values
from napari_gestalt.contours import Points
from napari_gestalt.prior.polygons import equilateral

RARE = 0.001
"""Added to the share of a group's nodes at a knot, so that no value is infinitely telling."""
STRETCH = 0.015
"""In perimeters: the deviation by which evidence is blurred along an outline."""
AS_TELLING = 0.85
"""A stretch is marked halfway from its outline's median evidence to the most, or at this share of
the most: an outline that is as telling all round is marked all round."""


def telling_stretches(
    rings: Sequence[Points], group: int, basis: Basis, classifier: Classifier
) -> tuple[Reals, Reals, Mask]:
    """The rings' nodes (M, N, 2), the evidence (M, N) at each, and where it is strongest.

    Evidence is the logarithm of how much commoner a node's values are in the group than in the
    others, averaged over the terms. The classifier's own potentials would not do: they share a
    dent's credit among everything that it changes, far along the outline.
    """
    from scipy.ndimage import gaussian_filter1d

    points = equilateral(rings, SCALES[-1])
    logs = [
        {term: np.log(share + RARE) for term, share in basis.shares(mean).items()}
        for mean in classifier.means
    ]
    # Terms that the pixel grid could explain have no weights.
    rivals = {
        sum(pair) - group: {term for term, own in basis.by_term(weights).items() if own.any()}
        for pair, weights in zip(pairs(classifier.count), classifier.weights, strict=True)
        if group in pair
    }
    evidence, count = np.zeros(points.shape[:2]), 0
    for nodes in SCALES:
        apart = np.linalg.norm(points[:, :, None] - equilateral(rings, nodes)[:, None], axis=3)
        nearest = apart.argmin(axis=2)
        for term, values in term_values(rings, [nodes]).items():
            for rival in (rival for rival, fair in rivals.items() if term in fair):
                ratio = np.interp(values, basis.knots[term], logs[group][term] - logs[rival][term])
                evidence, count = evidence + np.take_along_axis(ratio, nearest, axis=1), count + 1
    blur = STRETCH * SCALES[-1]
    evidence = gaussian_filter1d(evidence / max(count, 1), blur, axis=1, mode="wrap")
    median, most = np.quantile(evidence, [0.5, 1], axis=1, keepdims=True)
    least = np.minimum((median + most) / 2, AS_TELLING * most)
    return points, evidence, evidence > np.maximum(least, 0)
