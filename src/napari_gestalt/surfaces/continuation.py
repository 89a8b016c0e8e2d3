"""Good continuation: a long object that stops bluntly at another goes on behind it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from skimage import draw, graph

from napari_gestalt.arrays import Numbered, Reals
from napari_gestalt.contours.regions import Regions, from_lists, window

# Lengths are in half-widths of the examples.
BLUNT = 1.3  # the width just behind an end, from which it is no natural tip
FARTHEST = 8.0  # that an object is continued, from the middle of its end


def continued(surfaces: Regions, zones: Numbered, radius: float) -> Regions:
    """The surfaces, each grown straight on from its blunt ends to the end of its zone."""
    height, width = zones.shape
    grown = [np.zeros(0, np.int64)]
    for start, stop in pairwise(surfaces.indptr):
        parts = [surfaces.indices[start:stop]]
        zone = zones.ravel()[parts[0][0]]
        mask, top, left = window(parts[0], height, width, 1)
        for end, heading in _blunt_ends(mask > 0, radius):
            path = np.add(end, (top, left)) + np.outer(np.arange(FARTHEST * radius), heading)
            at = tuple(path.round().clip(0, (height - 1, width - 1)).astype(int).T)
            length = int(np.argmin(np.append(zones[at] == zone, False)))
            for centre in path[:length:2]:
                disc = draw.disk(centre, radius, shape=zones.shape)
                parts.append(np.ravel_multi_index(disc, zones.shape)[zones[disc] == zone])
        grown.append(np.unique(np.concatenate(parts)))
    return from_lists(np.concatenate(grown), np.cumsum(list(map(len, grown))), zones.size)


def _blunt_ends(mask: NDArray[np.bool_], radius: float) -> Iterator[tuple[Reals, Reals]]:
    """The middle of each end that is as thick as the body, and the way that it points."""
    pixels = np.argwhere(mask)
    walker, end = graph.MCP_Geometric(np.where(mask, 1.0, -1)), pixels[len(pixels) // 2]
    for walk in range(3):  # The first walk only finds one of the ends.
        way = walker.find_costs([end])[0][mask] / radius
        end = pixels[np.where(np.isfinite(way), way, 0).argmax()]
        tip, behind = pixels[way < 2.5], pixels[(way >= 2.5) & (way < 6)]
        if walk and len(behind) and len(tip) > BLUNT * 2 * radius**2:
            heading = tip.mean(axis=0) - behind.mean(axis=0)
            yield tip.mean(axis=0), heading / (np.hypot(*heading) or 1)
