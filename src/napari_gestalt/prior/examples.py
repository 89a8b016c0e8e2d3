"""Which outlines teach the prior, and at what resolution."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.contours import Outline, Points, as_ring, perimeter, signed_area
from napari_gestalt.errors import InputError
from napari_gestalt.prior.features import FEATURES, feature_values
from napari_gestalt.prior.polygons import equilateral
from napari_gestalt.prior.ribs import LANES
from napari_gestalt.prior.state import to_states

MOST_EXAMPLES = 4000
"""More outlines than this no longer move the histograms, so a random share of them is used."""
FEWEST_EXAMPLES = 24
"""Fewer outlines than this are joined by stretched copies, or the prior would allow only them."""
STRETCH = 0.12
"""The deviation of the logarithm of a copy's stretch."""
SPECK = 0.1
"""An object under this share of the upper quartile of the areas is a speck."""
PINHOLE = 0.02
"""A hole under this share of the area is a flaw of the mask, and does not make a coil."""
SHORTEST_SIDE = 1.8
"""In pixels. Shorter sides would measure the pixel grid."""
GRAIN = 0.01
"""In sides: the least roughness that examples are taken to have."""
RIB_GRAIN = 0.04
"""What mostly exact shapes get if ribs are learned. With less, chains can stay as they start."""
FOLLOWED = 0.85
"""The share of an outline's length that its polygon must keep."""
MOST_NODES = 96
"""The largest N chosen unasked. Learning takes time in proportion to its square or more."""


def usable_rings(outlines: Sequence[Outline | Points], rng: np.random.Generator) -> list[Points]:
    """The outer rings of whole objects, without specks and coils."""
    return list(usable_by_index(outlines, rng).values())


def usable_by_index(
    outlines: Sequence[Outline | Points], rng: np.random.Generator
) -> dict[int, Points]:
    """`usable_rings`, each under its place among the outlines.

    A coiled object encloses a hole, so its outer ring is a blob. Where most objects have holes,
    that is their nature, and their outer rings are kept.
    """
    places = np.flatnonzero([not (isinstance(one, Outline) and one.cut) for one in outlines])
    if len(outlines) and not len(places):
        raise InputError(
            "Every object touches the border of its image, so no whole outline is left to learn "
            "shapes from. Label at least one object that lies fully inside."
        )
    if len(places) > MOST_EXAMPLES:
        places = np.sort(rng.choice(places, MOST_EXAMPLES, replace=False))
    whole = [outlines[place] for place in places.tolist()]
    rings = [one.points if isinstance(one, Outline) else as_ring(one) for one in whole]
    areas = np.array([abs(signed_area(ring)) for ring in rings])
    if not (areas > 0).any():
        raise InputError("There is no outline to learn shapes from. Label at least one object.")
    keep = areas > SPECK * np.quantile(areas[areas > 0], 0.75)
    holes = [one.holes if isinstance(one, Outline) else () for one in whole]
    hollow = np.array([sum(abs(signed_area(ring)) for ring in each) for each in holes])
    solid = keep & (hollow <= PINHOLE * areas)
    if 2 * solid.sum() >= keep.sum():
        keep = solid
    return {int(places[i]): rings[i] for i in np.flatnonzero(keep)}


def choose_nodes(rings: Sequence[Points], in_pixels: bool) -> int:
    """The least N whose sides are about half the objects' width and follow their limbs."""
    rings = rings[:: 1 + len(rings) // 200]
    lengths = np.array([perimeter(ring) for ring in rings])
    slenderness = np.median(lengths**2 / np.abs([signed_area(ring) for ring in rings]))
    finest = np.median(lengths) / SHORTEST_SIDE if in_pixels else np.inf

    def followed(nodes: int) -> float:
        return float(np.median([perimeter(one) for one in equilateral(rings, nodes)] / lengths))

    for nodes in range(LANES, MOST_NODES, LANES):
        enough = nodes >= max(3 * LANES, slenderness - LANES / 2) and followed(nodes) > FOLLOWED
        if enough or nodes + LANES / 2 > finest:
            return nodes
    return MOST_NODES


def with_stretched_copies(rings: list[Points], rng: np.random.Generator) -> list[Points]:
    """The rings and, if they are few, copies of them stretched in random directions."""
    if len(rings) >= FEWEST_EXAMPLES:
        return rings
    spread = STRETCH * np.sqrt(1 - len(rings) / FEWEST_EXAMPLES)
    copies = []
    for ring in rings * (8 * FEWEST_EXAMPLES // len(rings)):
        angle = rng.uniform(0, np.pi)
        along = np.array([np.cos(angle), np.sin(angle)])
        copies.append(ring + np.expm1(rng.normal(0, spread)) * np.outer(ring @ along, along))
    return rings + copies


def with_grain(polygons: Reals, names: Sequence[str], rng: np.random.Generator) -> Reals:
    """The polygons, slightly shaken if they are exact lines and arcs: no density fits those."""
    gradient = feature_values(to_states(polygons), ["curvature_gradient"])["curvature_gradient"]
    if np.quantile(gradient, 0.25) > GRAIN:
        return polygons
    sides = np.linalg.norm(polygons - np.roll(polygons, 1, axis=1), axis=2).mean(axis=1)
    ribs = any(FEATURES[name].needs_ribs for name in names)
    grain = RIB_GRAIN if ribs and np.median(gradient) < RIB_GRAIN / 2 else GRAIN
    return polygons + rng.normal(0, grain, polygons.shape) * sides[:, None, None]
