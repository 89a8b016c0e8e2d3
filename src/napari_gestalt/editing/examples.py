"""Adding what a model found to the examples that it learned from."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Ints, Labels
from napari_gestalt.contours import Outline, trace_labels
from napari_gestalt.workflows.sheets import flattened

SAME_OBJECT = 0.2
"""A found object with this share of its area on an example is that example."""


def extend_labels(labels: Labels, more: Labels) -> tuple[Labels, Ints]:
    """`labels` with the objects of `more` that it lacks, under new ids; and those ids."""
    ids, which = np.unique(more[more > 0], return_inverse=True)
    taken = labels[more > 0]
    new = np.bincount(which, taken > 0, len(ids)) < SAME_OBJECT * np.bincount(which, None, len(ids))
    used = np.unique(labels)
    free = np.setdiff1d(np.arange(1, len(used) + len(ids) + 1), used)[: len(ids)]
    joined = labels.copy()
    joined[more > 0] = np.where(taken > 0, taken, (free * new)[which])
    return joined, free[new]


def extend_outlines(outlines: Sequence[Outline], more: Labels) -> list[Outline]:
    """`outlines`, which may overlap, and after them the objects of `more` that they lack."""
    joined, ids = extend_labels(flattened(outlines, more.shape), more)
    return [*outlines, *trace_labels(joined * np.isin(joined, ids))]
