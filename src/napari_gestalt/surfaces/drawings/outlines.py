"""The outlines of a drawing's surfaces: whole, and cut into real, illusory and hidden parts."""

from collections.abc import Iterator

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Outline, from_rings, mark_cut
from napari_gestalt.contours.curves import shifted, span
from napari_gestalt.surfaces.drawings.depth import KINDS, Layering, Surface
from napari_gestalt.surfaces.stretches import Stretch, thinned


def outline_surfaces(layering: Layering, progress: Progress) -> tuple[list[Outline], list[Stretch]]:
    """Each surface's whole outline and stretches. One with no area is wiped from the labels."""
    labels, whole, stretches = layering.labels, [], list[Stretch]()
    for number, surface in enumerate(layering.surfaces, 1):
        progress(number / len(layering.surfaces), "Drawing outlines")
        if outline := from_rings(number, [thinned(ring) for ring, _ in surface.rings]):
            whole.append(mark_cut(outline, labels.shape))
            stretches += _stretches(number, surface)
        else:
            labels[labels == number] = 0
    return whole, stretches


def _stretches(number: int, surface: Surface) -> Iterator[Stretch]:
    for ring, kinds in surface.rings:
        starts = np.flatnonzero(kinds != shifted(kinds, -1)).tolist() or [0]
        for start, stop in zip(starts, [*starts[1:], starts[0] + len(ring)], strict=True):
            yield Stretch(number, thinned(span(ring, start, stop)), KINDS[kinds[start]])
