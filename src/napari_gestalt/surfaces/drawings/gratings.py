"""Surfaces between abutting gratings, as level sets of a diffusion.

Wherever two gratings would look different, the pixel is a hypothesis of one or the other. The
diffusion carries these across the gaps between the lines.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce
from skimage.segmentation import find_boundaries

from napari_gestalt.arrays import Floats, Indices, Mask, Reals
from napari_gestalt.compute import Progress
from napari_gestalt.contours.curves import Curve, area, normals, pixels, shifted
from napari_gestalt.surfaces.diffusion import solve
from napari_gestalt.surfaces.drawings.inducers import RELIEF
from napari_gestalt.surfaces.drawings.ink import Ink
from napari_gestalt.surfaces.drawings.level_sets import LevelSet, zero_level
from napari_gestalt.surfaces.drawings.textures import FEWEST_LINES, Grating, find_gratings, window
from napari_gestalt.surfaces.entropy import entropy

PERIOD = 8
"""An image is reduced until its finest lines are little more than this many pixels apart."""
EXPLAINED = 0.8
"""The gratings account for this share of the variance where there are lines, or are no gratings."""
FOREIGN = 0.6
"""Ink is no part of them where it leaves this many times a grating's variance unexplained."""
CUT_OFF = 0.35
"""At most this share of their rim may border on such ink."""
ANCHOR = 3.0
"""The lambda of a hypothesis, with 2 mu = 1. It is low enough to outvote a noisy pixel."""
SMOOTHING = 0.3
"""In periods: it takes the scallops between line ends out of a border."""
CRUMB, APART = 0.5, 1.5
"""The least area of a piece, in periods squared, and the periods that part two surfaces."""
FEWEST_ENDS = 6
"""Gratings abut if this many lines stop between them."""
DECAY, CELLS = 0.1, 64
"""The decay length with which readings are compared, as a share of the gratings' width, and the
cells across that width."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The surfaces that there are if one grating is the ground, and the entropy of that."""

    surfaces: list[LevelSet]
    entropy: float


def read_gratings(drawing: Ink, progress: Progress) -> tuple[Ink, list[Reading]]:
    """The drawing without its abutting gratings, and a reading with each of them as the ground."""
    whole = drawing.planes[drawing.planes[:, ::7, ::7].std(axis=(1, 2)).argmax()]
    if not (spacing := _line_spacing(whole)):
        return drawing, []
    progress(0, "Looking for gratings")
    cell = max(int(spacing / PERIOD), 1)
    plane = _reduced(whole / np.ptp(whole), cell)
    if len(gratings := find_gratings(plane)) < 2:
        return drawing, []
    progress(0.4, "Diffusing between the lines")
    lined, fields = _lined(plane, gratings), _diffuse(plane, gratings)
    owners = np.where(lined, fields.argmax(axis=0), -1)
    drawn = np.choose(owners.clip(0), [one.picture for one in gratings])
    inner = ndimage.minimum_filter(lined, window(gratings[0].period))
    if not inner.any() or (plane - drawn)[inner].var() > (1 - EXPLAINED) * plane[inner].var():
        return drawing, []
    progress(0.8, "Diffusing between the lines")
    fields[:, ~lined] = -1
    surfaces = [_surfaces(fields, k, gratings, cell, whole.shape) for k in range(len(gratings))]
    readings = [
        Reading(
            [one for k, own in enumerate(surfaces) if k != ground for one in own],
            _entropy(owners, ground),
        )
        for ground, own in enumerate(surfaces)
        if own
    ]
    if len(readings) < 2:
        return drawing, []
    return _erased(drawing, lined, cell, cell * gratings[0].period), readings


def _line_spacing(plane: Floats) -> float:
    """Roughly the pixels between the finest lines, or 0 if nothing is that regular."""
    spacings = []
    for lines in (plane, plane.T):
        lines = lines[:: max(len(lines) // 48, 1)]
        low, high = lines.min(), lines.max()
        rising = np.diff((lines > (low + high) / 2).astype(np.int8)) > 0
        steps = np.diff(np.flatnonzero(rising))
        even = steps[1:][np.abs(np.diff(steps)) <= 1 + 0.05 * steps[1:]]
        if len(even) > 6 * FEWEST_LINES:
            spacings.append(np.quantile(even, 0.25))
    return float(min(spacings, default=0))


def _reduced(plane: Floats, cell: int) -> Floats:
    padded = np.pad(plane, [(0, -side % cell) for side in plane.shape], "edge")
    reduced = block_reduce(padded, cell, np.mean)
    # Lines thinner than a cell would look different wherever they fall among the cells.
    return np.asarray(ndimage.gaussian_filter(reduced, 0.7 * (cell > 1)), np.float32)


def _lined(plane: Floats, gratings: list[Grating]) -> Mask:
    """The patches of lines in which these gratings are seen."""
    side = window(max(one.period for one in gratings))
    spread = ndimage.morphological_gradient(plane, side)
    busy = spread > 0.6 * min(np.ptp(one.picture) for one in gratings)
    # Lines that stop short of each other leave gaps.
    closed = ndimage.minimum_filter(ndimage.maximum_filter(busy, side), 2 * side - 1)
    # Writing, or lines of another kind, have pixels that none of the gratings would draw.
    misfit = np.min([(plane - one.picture) ** 2 for one in gratings], axis=0)
    foreign = ndimage.uniform_filter(misfit, side) > FOREIGN * gratings[0].picture.var()
    foreign = ndimage.minimum_filter(ndimage.maximum_filter(foreign, 2 * side + 1), side)
    patches, count = ndimage.label(closed & ~foreign)
    seen = np.any([one.explains(plane) for one in gratings], axis=0)
    kept = np.append(False, ndimage.mean(seen, patches, range(1, count + 1)) > 0.2)[patches]
    rim = kept & ~ndimage.binary_erosion(kept)
    # Lines that curve look straight here and there, and go on beyond.
    goes_on = ndimage.binary_dilation(closed & ~kept)[rim].sum() > CUT_OFF * rim.sum()
    return np.asarray(kept & ~goes_on)


def _diffuse(plane: Floats, gratings: list[Grating]) -> Reals:
    """For each grating, P of it against the others."""
    pictures = np.array([one.picture for one in gratings])
    misfits = np.abs(plane - pictures) / max(np.ptp(one) for one in pictures)
    down, right = np.ones_like(plane[1:]), np.ones_like(plane[:, 1:])
    fields = np.empty(pictures.shape)
    for k in range(len(gratings) - 1):
        lead = np.delete(misfits, k, axis=0).min(axis=0) - misfits[k]
        anchor = ANCHOR * lead**2
        fields[k] = solve(anchor + 1e-6, anchor * np.sign(lead), down, right, 1e-2)
    fields[-1] = -fields[:-1].max(axis=0)
    return fields


def _surfaces(
    fields: Reals, own: int, gratings: list[Grating], cell: int, shape: tuple[int, ...]
) -> list[LevelSet]:
    """Where one grating wins. Pieces that all but touch are one surface."""
    period, field = gratings[own].period, fields[own]
    near = ndimage.label(ndimage.maximum_filter(field > 0, round(APART * period)))[0]
    rings = zero_level(field, cell, shape, SMOOTHING * period * cell, CRUMB * (period * cell) ** 2)
    groups = [
        near[pixels((ring + 0.5 + 0.5j) / cell - 0.5 - 0.5j, near.shape)].max() for ring, _ in rings
    ]
    found = []
    for group in dict.fromkeys(groups):
        first, *others = (ring for ring, at in zip(rings, groups, strict=True) if at == group)
        ends = [
            end
            for ring, _ in (first, *others)
            for end in _line_ends(ring, fields, own, gratings, cell)
        ]
        rim = [ring for ring, _ in (first, *others)]
        # Where two gratings meet, their blur can pass for a sliver of a third.
        sliver = own > 1 and sum(map(area, rim)) < period * cell * sum(map(len, rim)) / 3
        if (
            not sliver
            and area(first[0]) > 0
            and sum(behind for *_, behind in ends) >= FEWEST_ENDS / 2
        ):
            relief = RELIEF["line end"] * len(ends)
            found.append(LevelSet(*first, (), (), 0, -relief, tuple(others), tuple(ends)))
    return found


def _line_ends(
    ring: Curve, fields: Reals, own: int, gratings: list[Grating], cell: int
) -> list[tuple[complex, complex, bool]]:
    """Where the lines of this grating, or of the one across its border, meet that border."""
    inward, places, ends = normals(ring), (ring + 0.5 + 0.5j) / cell - 0.5 - 0.5j, []
    across = fields[:, *pixels(places - inward * gratings[own].period / 2, fields.shape[1:])]
    abuts = (across.max(axis=0) > 0) & (across.argmax(axis=0) != own)
    for k, grating in enumerate(gratings):
        ink = np.abs(grating.picture - np.median(grating.picture))
        row, column = np.unravel_index(ink.argmax(), ink.shape)
        line = np.floor(((places - complex(row, column)) * np.conj(grating.wave)).real)
        crossed = (line != shifted(line, 1)) & abuts & ((across.argmax(axis=0) == k) | (k == own))
        ends += [(ring[at], inward[at], k != own) for at in np.flatnonzero(crossed)]
    return ends


def _entropy(owners: Indices, ground: int) -> float:
    """The paper's S, with hypotheses on both sides of each border, and ground all round.

    A figure that lies along the rim of the gratings contradicts that ground, and so is less sharp.
    """
    step = max(round(np.sqrt((owners >= 0).sum()) / CELLS), 1)
    owners = owners[step // 2 :: step, step // 2 :: step]
    lined, figure = owners >= 0, (owners >= 0) & (owners != ground)
    sources = np.where(figure, 1.0, -1.0) * find_boundaries(figure)
    sources[~ndimage.binary_erosion(lined)] = -1
    anchor = np.where(sources, 1, 1 / (DECAY**2 * lined.sum()))
    down, right = 1.0 * (figure[1:] == figure[:-1]), 1.0 * (figure[:, 1:] == figure[:, :-1])
    field = solve(anchor, anchor * sources, down, right, 1e-2)
    return float(entropy(field[lined].clip(-1, 1)).mean())


def _erased(drawing: Ink, lined: Mask, cell: int, period: float) -> Ink:
    """The drawing with the page's tone in place of the lines. Solid ink among them stays."""
    _, height, width = drawing.planes.shape
    side = window(period / cell)
    gone = ndimage.maximum_filter(lined, side)
    coarse = drawing.planes[:, ::cell, ::cell]
    page = np.median(coarse[:, ~gone if gone.mean() < 0.9 else gone], axis=1)[:, None, None]
    inked = np.linalg.norm(coarse - page, axis=0) > drawing.threshold
    solid = ndimage.minimum_filter(inked, side + 2, mode="constant")
    solid &= ndimage.morphological_gradient(coarse[0], side) < 2 * drawing.threshold
    gone &= ~ndimage.maximum_filter(solid, side + 4)
    gone = gone.repeat(cell, 0).repeat(cell, 1)[:height, :width]
    return replace(drawing, planes=np.where(gone, page, drawing.planes))
