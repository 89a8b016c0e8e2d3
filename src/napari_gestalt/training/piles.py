"""Invented piles of whole objects, and the grouper that is fitted on them."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.contours import Points, fill_ring
from napari_gestalt.contours.curves import spaced, to_curve, to_points
from napari_gestalt.contours.regions import (
    Regions,
    figure_of,
    largest_piece,
    main_ring,
    pack,
    regions_of,
    window,
)
from napari_gestalt.surfaces.energy import Terms
from napari_gestalt.surfaces.overlaps.loops import find_links
from napari_gestalt.surfaces.overlaps.pile import Pile
from napari_gestalt.training.example import Example
from napari_gestalt.training.layout import Crowding, lay_out
from napari_gestalt.training.styles import Bodies
from napari_gestalt.training.textures import Random, smooth, spread

LOOKS = ("mask", "opaque", "translucent")
TRIES = 8  # places for each object
MOST_SHARED = 0.65  # of an object that others may cover in a mask, or nothing would tell of it
APART = 0.06  # share of the piles whose objects only touch


def invent_pile(
    shapes: Sequence[Points], diameter: float, side: int, look: str, random: Random, long: bool
) -> Example:
    """A pile of rings whose diameter is 1, in one of `LOOKS`. `long` ones are not stretched."""
    variety, stretched = random.uniform(0.05, 0.4), random.choice([0, 0, 0.25, 0.5, 1]) * (not long)
    varied = []
    for ring in shapes:
        ring = ring - ring.mean(axis=0)
        if random.random() < stretched:  # along its own axis, and perhaps bent like a sickle
            ring = ring @ np.linalg.svd(ring, full_matrices=False)[2].T
            ring = ring * spread(random, 1.1, 2) ** np.array([0.7, -1.3])
            ring[:, 1] += random.normal(0, 0.25) * ring[:, 0] ** 2
        size = 2 ** random.normal(0, variety / (1 + long))
        varied.append(ring * size)
    cover = random.uniform(0.06, 0.14) if long else random.uniform(0.15, 0.4)
    if long or random.random() > APART:
        most = random.uniform(0.3, MOST_SHARED + 0.2 * (look == "translucent")) / (1 + long)
        masks = _piled([ring * diameter for ring in varied], side, cover, most, random)
    else:
        labels = lay_out(varied, diameter, side, Crowding(cover), random)
        masks = regions_of(labels)[0].toarray().reshape(-1, side, side) > 0
    image = figure_of(masks) if look == "mask" else _light(masks, diameter, look, random)
    whole = pack([(mask, np.s_[:, :]) for mask in masks], (side, side))
    return Example(image[None].astype(np.float32), whole, np.ones((side, side), bool))


def _piled(rings: list[Points], side: int, cover: float, most: float, random: Random) -> Mask:
    """Masks, most of them dropped on an earlier one. None has over `most` of itself covered."""
    objects, count = list[np.ndarray](), np.zeros(side * side, np.uint8)
    alone, ragged = random.uniform(0.1, 0.5), random.uniform(-0.4, 0.6)
    while sum(map(len, objects)) < cover * side**2:
        shape = to_curve(rings[random.integers(len(rings))]) * np.exp(7j * random.random())
        shape, apart = spaced(np.append(shape, shape[0]), 64), random.random() < alone
        shape += max(ragged, 0) * random.standard_normal(128).view(complex)
        for _ in range(TRIES):
            centre = complex(*random.uniform(0.06 * side, 0.94 * side, 2))
            if objects and not apart:
                centre = complex(
                    *divmod(random.choice(objects[random.integers(len(objects))]), side)
                )
                centre -= random.choice(shape) * random.uniform(-0.1, 1)
            mask = np.zeros((side, side), np.uint8)
            fill_ring(mask, to_points(shape + centre))
            own = np.flatnonzero(largest_piece(mask.view(bool)))
            count[own] += 1
            if len(own) > 20 and all((count[one] > 1).mean() <= most for one in (own, *objects)):
                objects.append(own)
                break
            count[own] -= 1
    masks = np.zeros((len(objects), side * side), bool)
    for mask, own in zip(masks, objects, strict=True):
        mask[own] = True
    return masks.reshape(-1, side, side)


def _light(masks: np.ndarray, diameter: float, look: str, random: Random) -> Floats:
    """Bright objects: each hides the earlier ones, or adds to their light."""
    light = np.zeros(masks.shape[1:], np.float32)
    dome, rim, variety, grain = (random.random() ** 2 * most for most in (1, 1.2, 0.4, 0.3))
    for mask in masks:
        rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        box = np.s_[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]
        body = Bodies(mask[box].astype(np.uint32), diameter, random)
        own = (body.dome + 1e-3) ** dome * np.exp(rim * (rim - 0.7) * 2 * body.rim(0.06, 0.1))
        own = own * body.inside * body.each(0.08 + variety) * (1 + 2 * grain * body.nuclei)
        light[box] = own + light[box] * (1 - body.inside * (look == "opaque"))
    if random.random() < 0.5:  # A stain absorbs, so layers add less and less.
        light = -np.expm1(-0.6 * light) / 0.45
    light *= np.exp(2 * grain * smooth(random.standard_normal(light.shape, np.float32), 1.2))
    noise = spread(random, 0.01, 0.15) * random.standard_normal(light.shape, np.float32)
    return smooth(light.astype(np.float32), diameter * spread(random, 0.015, 0.045)) + noise


def grade_links(pile: Pile, objects: Regions) -> tuple[Terms, Reals]:
    """The terms of a pile's links, and whether each joins stretches that follow on one object."""
    links, terms = find_links(pile)
    silhouette = pile.silhouette
    shares = pile.owned(objects).toarray()
    # A stretch that lies in two objects belongs to the one whose border it follows.
    middles = np.array([path[len(path) // 2] for path in silhouette.paths])
    following, places, fits = np.full(len(middles), -1), [], np.full(shares.shape, np.inf)
    for k in range(objects.shape[0]):
        mask, top, left = window(objects[[k]].indices, len(pile.depth), pile.depth.shape[1], 1)
        ring = to_curve(main_ring(mask)) + complex(top, left)
        places.append(np.abs(middles[:, None] - ring).argmin(axis=1))
        for own in np.flatnonzero(shares[k] > 0.3):
            fits[k, own] = np.abs(silhouette.paths[own][:, None] - ring).min(axis=1).mean()
    owners = np.where(np.isfinite(fits.min(axis=0)), fits.argmin(axis=0), -1)
    for k, place in enumerate(places):
        chain = np.flatnonzero(owners == k)
        chain = chain[np.argsort(place[chain])]
        following[chain] = np.roll(chain, -1)
    return terms, (following[links.first] == links.second).astype(float)
