"""What abutting gratings need: lines parted where they touch, and sorted into two sides."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from skimage.measure import label

from napari_gestalt.arrays import Floats, Indices, Labels, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.contours.curves import angle, shifted, to_points, unit
from napari_gestalt.surfaces.drawings.borders import ELONGATED, Border
from napari_gestalt.surfaces.drawings.inducers import Inducer
from napari_gestalt.surfaces.drawings.regions import SPECK, InkRegions, flood

LINES = 10
"""A grating has at least this many lines' length, each as long as the grating is wide."""
NARROWEST = 2.3
"""Thinner lines, in pixels, have no waist where they touch."""
WAIST = 0.33
"""A waist is at most twice this share of the lines' width."""


def part_lines(regions: InkRegions, borders: list[Border]) -> InkRegions | None:
    """Part the lines of a grating where they touch, or return None if there are none that do."""
    lines = [border for border in borders if len(border.ring) > ELONGATED * border.width > 0]
    if not lines:
        return None
    points = np.concatenate([border.ring for border in lines])
    steps = np.concatenate([unit(shifted(border.ring, 16) - border.ring) for border in lines])
    # The fourth power makes the two sides of a line, and lines at right angles to it, agree.
    grain = (steps**4).mean()
    if abs(grain) < 0.4 or len(points) < 2 * LINES * max(np.ptp(points.real), np.ptp(points.imag)):
        return None
    width = np.median(np.repeat([b.width for b in lines], [len(b.ring) for b in lines]))
    chosen = np.isin(np.arange(len(regions.tones)), [border.region for border in lines])
    mask = chosen[regions.labels]
    cores = _cores(regions.labels * mask, regions.margin, width, unit(grain) ** 0.25)
    parts, count = label(cores, return_num=True)
    parts[(np.bincount(parts.ravel()) < max(SPECK, width**2))[parts]] = 0
    parents = np.zeros(count + 1, np.intp)
    parents[parts[parts > 0]] = regions.labels[parts > 0]
    split = np.bincount(parents, minlength=len(chosen)) > 1
    if not split[1:].any():
        return None
    mask &= split[regions.labels]
    parts = (parts * mask).astype(np.uint32)
    flood(parts, mask)
    parts[ndimage.maximum_filter(parts, 3) > parts] = 0
    labels = np.where(parts, parts + len(chosen) - 1, regions.labels * ~mask)
    return InkRegions(
        labels, regions.margin, np.vstack([regions.tones, regions.tones[parents[1:]]])
    )


@kernel
def _cores(labels: Labels, margin: Floats, width: float, grain: complex) -> Labels:
    """The pixels where a region is a plain line: not pinched, wide both ways, or a mere blur."""
    cores = labels.copy()
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column]:
                runs, least, ink = np.inf, np.inf, -np.inf
                for way in (grain, 1j * grain):
                    ahead = _run(labels, row, column, way, 2 * width + 1)
                    behind = _run(labels, row, column, -way, 2 * width + 1)
                    runs, least = min(runs, ahead + behind), min(least, ahead, behind)
                    ink = max(ink, _ink_along(margin, row, column, way, int(width) + 4))
                if runs > 1.35 * width + 1.2:
                    cores[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
                elif ink < 0 or (width > NARROWEST and least < WAIST * width):
                    cores[row, column] = 0
    return cores


@kernel
def _ink_along(margin: Floats, row: int, column: int, way: complex, reach: int) -> float:
    """Positive if a short line through a pixel is ink on the whole."""
    total = 0.0
    for step in range(-reach, reach + 1):
        r = min(max(round(row + way.real * step), 0), margin.shape[0] - 1)
        total += margin[r, min(max(round(column + way.imag * step), 0), margin.shape[1] - 1)]
    return total


@kernel
def _run(labels: Labels, row: int, column: int, way: complex, most: float) -> float:
    """How far a pixel's region goes on in one direction."""
    distance = 0.5
    while distance < most:
        r, c = round(row + way.real * distance), round(column + way.imag * distance)
        inside = 0 <= r < labels.shape[0] and 0 <= c < labels.shape[1]
        if not inside or labels[r, c] != labels[row, column]:
            break
        distance += 0.26
    return distance


def sides(inducers: list[Inducer], spacing: Reals) -> tuple[Indices, Indices]:
    """For each inducer, its group of abutting lines and its side (0 or 1) of their border.

    Lines whose ends interleave lie on opposite sides. A diffusion that changes sign at each such
    meeting settles the sides by majority.
    """
    hosts = np.unique([one.border.region for one in inducers], return_inverse=True)[1]
    ends = np.flatnonzero([one.is_end for one in inducers])
    if len(ends) < 3:
        return hosts, np.zeros_like(hosts)
    points, towards = np.array([(inducers[k].point, inducers[k].towards) for k in ends]).T
    widths = np.array([inducers[k].border.width for k in ends])
    distance, other = KDTree(to_points(points)).query(
        to_points(points), range(2, min(len(ends), 7) + 1)
    )
    aside = np.abs(((points[other] - points[:, None]) * towards[:, None].conj()).imag)
    meets = np.abs(angle(towards[:, None], towards[other])) > 2.6
    meets &= (distance < np.minimum(spacing[ends, None], spacing[ends[other]])) & (
        aside > widths[:, None] / 2 + 0.5
    )
    meets &= meets.cumsum(axis=1) <= 2
    count, pairs = hosts.max() + 1, (hosts[ends[meets.nonzero()[0]]], hosts[ends[other[meets]]])
    votes = sparse.csc_array((np.ones(meets.sum()), pairs), (count, count))
    votes = votes + votes.T
    groups, degree = connected_components(votes)[1], votes.sum(axis=0)
    order, seeds = np.argsort(-degree), np.zeros(count)
    seeds[order[np.unique(groups[order], return_index=True)[1]]] = 1
    side = spsolve(sparse.diags_array(degree + seeds, format="csc") + votes, seeds) > 0
    return groups[hosts], side[hosts].astype(np.intp)
