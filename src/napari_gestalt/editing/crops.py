"""Results on a part of an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.whole import with_stretches_of


def without_cut_objects(result: Segmentation, inner: Sequence[bool]) -> Segmentation:
    """Drop the objects of one plane that the edge of its crop cuts through.

    `inner` says whether the image goes on beyond the top, left, bottom and right edge.
    """
    labels = result.labels
    edges = (labels[0], labels[:, 0], labels[-1], labels[:, -1])
    cut = [id_ for edge, on in zip(edges, inner, strict=True) if on for id_ in np.unique(edge)]
    if not cut:
        return result
    kept = ~np.isin(result.table["label"], cut)
    left = replace(
        result,
        labels=np.where(np.isin(labels, cut), np.uint32(0), labels),
        table={name: values[kept] for name, values in result.table.items()},
        whole=result.whole and [outline for outline in result.whole if outline.label not in cut],
    )
    return with_stretches_of(result, left)
