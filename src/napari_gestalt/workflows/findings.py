"""What a model makes of given objects, in a plane or in a volume, for `verdicts` to weigh."""

import numpy as np

from napari_gestalt.arrays import Labels, Mask, Numbered, Reals
from napari_gestalt.compute import Progress
from napari_gestalt.contours import signed_area, trace_objects
from napari_gestalt.contours.regions import Regions, areas, best_overlap, from_lists, regions_of
from napari_gestalt.image.zoom import nearest, sources
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces import scoring
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.volumes.detections import VolumeDetections
from napari_gestalt.surfaces.volumes.lattice import resized
from napari_gestalt.surfaces.volumes.scene import solids_of, volume_energy
from napari_gestalt.tables import Table
from napari_gestalt.workflows.clumps import ClumpReader

RAGGED = 0.97  # share of the examples whose outline the prior likes better
RAGGED_SECTION = 3.0  # the `prior` term from which a volume's middle section counts as ragged


def in_plane(sheets: Labels, reader: ClumpReader, found: Detections, progress: Progress) -> Table:
    """The findings on the objects of (K, H, W) labels, with each one's `sheet` and `label`."""
    given, ids = regions_of(sheets)
    size = found.scene.sizes(areas(given) * found.zoom**2)
    given = _zoomed(given, sheets.shape[1:], found.zoom)
    seen, good = np.flatnonzero(areas(given)), np.zeros(len(ids))
    chances = reader.segmenter.judge(found.scene, given[seen], reader.prior, progress)
    good[seen] = chances.mean(axis=0)
    outlines = trace_objects(sheets)
    # The energy sees one outline, so an object in several pieces counts only for its largest.
    good *= [signed_area(o.points) / sum(map(signed_area, (o.points, *o.pieces))) for o in outlines]
    return _agreement(given, found.surfaces) | {
        "sheet": np.array([outline.frame for outline in outlines], int),
        "label": ids,
        "good": good,
        "size": size,
        "whole": np.array([not outline.cut for outline in outlines], bool),
        "ragged": reader.prior.irregularity([outline.points for outline in outlines]) > RAGGED,
    }


def in_volume(
    clumps: Numbered, count: int, prior: Prior, found: VolumeDetections, progress: Progress
) -> Table:
    """The findings on the objects 1 to `count` of a volume, before `sized_as_sections`."""
    scene, (regions, seen) = found.scene, solids_of(resized(clumps, found.zooms))
    good, ragged = np.zeros(count), np.zeros(count, bool)
    if len(seen):  # The very smallest objects may fall between the voxels of the lattice.
        every = np.arange(len(seen))
        chances = scoring.judge(scene, volume_energy(), prior, regions, every, progress)
        good[seen - 1] = chances.mean(axis=0)
        ragged[seen - 1] = scene.terms(regions, prior)["prior: middle"] > RAGGED_SECTION
    starts = np.append(0, np.cumsum(np.bincount(seen - 1, areas(regions), count))).astype(int)
    regions = from_lists(regions.indices, starts, regions.shape[1])
    sides = [clumps.take(end, axis).ravel() for axis in range(3) for end in (0, -1)]
    voxels = np.bincount(clumps[clumps > 0], minlength=1)[1:]
    return _agreement(regions, found.solids) | {
        "good": good,
        "size": scene.sizes(voxels * np.prod(found.zooms)),
        "whole": ~np.isin(np.arange(1, count + 1), np.concatenate(sides)),
        "ragged": ragged,
    }


def sized_as_sections(findings: Table) -> Table:
    """A volume's findings, with sizes that count as areas do in a plane.

    A typical slice is narrower than its object, so the objects themselves set the scale.
    """
    size, whole = findings["size"], findings["whole"]
    typical = np.median(size[whole]) if whole.sum() >= 5 else 1.5
    return findings | {"size": (size / typical) ** (2 / 3)}


def _agreement(given: Regions, found: Regions) -> Table:
    """How each given object lies among the model's own."""
    both = (given @ found.T).tocoo()
    of_given, of_found = both.data / areas(given)[both.row], both.data / areas(found)[both.col]

    def total(values: Mask | Reals) -> Reals:
        return np.bincount(both.row, values, given.shape[0]).astype(float)

    return {
        "overlap": best_overlap(given, found),
        "covered": total(of_given),
        "merged": total(of_found > 0.5) > 1,
        "fragment": total((of_given > 0.5) & (of_found < 0.6)) > 0,
    }


def _zoomed(regions: Regions, shape: tuple[int, ...], zoom: float) -> Regions:
    """The regions on the zoomed grid, where the very smallest may be empty."""
    if zoom == 1:
        return regions
    rows, columns = (nearest(sources(side, zoom), side) for side in shape)
    return regions[:, (rows[:, None] * shape[1] + columns).ravel()]
