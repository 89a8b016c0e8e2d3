"""Curved lines that abut, sorted into the two sides of their border."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from napari_gestalt.arrays import Indices, Reals
from napari_gestalt.contours.curves import angle, to_points
from napari_gestalt.surfaces.drawings.inducers import Inducer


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
