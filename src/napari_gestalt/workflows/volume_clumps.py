"""`split` and `audit` for labels in 3D."""

from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats, Labels, Numbered
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours.labels import fresh_ids
from napari_gestalt.contours.regions import areas, from_lists, relabel
from napari_gestalt.contours.volumes import as_volume_labels
from napari_gestalt.image import Image
from napari_gestalt.surfaces import scoring
from napari_gestalt.surfaces.familiarity import warning_for
from napari_gestalt.surfaces.volumes.detections import VolumeDetections, detect, scene_of
from napari_gestalt.surfaces.volumes.lattice import resized
from napari_gestalt.surfaces.volumes.layers import layers_of, strongest
from napari_gestalt.surfaces.volumes.reading import VolumeReading
from napari_gestalt.surfaces.volumes.scene import solids_of, volume_energy
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.tables import Table, join_tables
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.verdicts import verdicts
from napari_gestalt.workflows.volumes import by_volume, reading_for

SMALLEST_PART = 0.03  # share of a typical object's volume; a clump is not split for less
RAGGED = 3.0  # a section's `prior` term from which an object counts as ragged


class VolumeClumps:
    """The labelled volumes on a grid, all in one reading: of its pixels, or else of their masks."""

    def __init__(
        self, ids: Labels, grid: Image, model: Model, has_image: bool, progress: Progress
    ) -> None:
        self.grid, self.prior, self.has_image = grid, model.prior, has_image
        self.labels = [as_volume_labels(ids[frames]) for frames in grid.volumes]
        self.segmenter = model.image_reader() if has_image else model.splitter
        sample = grid
        if not has_image:
            fullest = max(self.labels, key=np.count_nonzero)
            sample = Image(_outlined(fullest), grid.spacing, (("Z", len(fullest)),), grid.rulers)
        self.reading: VolumeReading = reading_for(sample, self.segmenter, None, None, progress)[0]

    def detect(
        self, index: int, clumps: Numbered, covering: bool, progress: Progress
    ) -> VolumeDetections:
        """The model's objects in a volume. `covering` makes them divide exactly the clumps."""
        channels = (
            channels_of(self.grid.volume(index)) if self.has_image else _outlined(clumps)[None]
        )
        zones, step = clumps if covering else None, within(progress, 0, 0.8)
        scene = scene_of(channels, self.segmenter, self.reading, zones, step)
        zooms = self.reading.zooms(self.segmenter.working)
        return detect(scene, zooms, self.prior, within(progress, 0.8, 1))


def _outlined(labels: Labels | Numbered) -> Floats:
    """The mask, in which a gap shows the borders that the labels already have."""
    mask = (labels > 0).astype(np.float32)
    for axis in range(3):
        own, gaps = labels.swapaxes(0, axis), mask.swapaxes(0, axis)
        gaps[1:][(own[1:] != own[:-1]) & (own[:-1] > 0)] = 0
    return mask


def split_volumes(
    ids: Labels, grid: Image, model: Model, has_image: bool, progress: Progress
) -> Segmentation:
    """`split` for ids on a grid that `has_volumes`. With `has_image`, its pixels are the image."""
    given = VolumeClumps(ids, grid, model, has_image, within(progress, 0, 0.2))

    def one(index: int, progress: Progress) -> Segmentation:
        clumps, sources = relabel(given.labels[index])
        found = given.detect(index, clumps, True, within(progress, 0, 0.85))
        return _divided(clumps, sources, found, within(progress, 0.85, 1))

    return replace(by_volume(one, grid, within(progress, 0.2, 1)), reading=given.reading)


def _divided(
    clumps: Numbered, sources: Labels, found: VolumeDetections, progress: Progress
) -> Segmentation:
    """Share each clump among the objects that were found in it. `clumps` numbers the `sources`."""
    scene, solids, zooms = found.scene, found.solids, found.zooms
    owners, best, _ = strongest(layers_of(solids, scene, progress), zooms, clumps.shape)
    homes = np.append(0, scene.zones.take(solids.indices[solids.indptr[:-1]]))
    owners[(homes[owners] != clumps) | (best < -0.5)] = 0
    sizes = np.bincount(owners[owners > 0], minlength=len(homes))
    labels = np.append(np.uint32(0), sources)[clumps]
    field = np.where(clumps > 0, np.float32(1), np.float32(-1))
    rows, fresh = [], fresh_ids(sources)
    for rank, box in enumerate(ndimage.find_objects(clumps), 1):
        mask, source = clumps[box] == rank, int(sources[rank - 1])
        inside = np.unique(owners[box][mask])
        inside = inside[inside > 0][np.argsort(-sizes[inside[inside > 0]], kind="stable")]
        parts = inside[scene.sizes(sizes[inside] * np.prod(zooms)) >= SMALLEST_PART]
        if len(parts) < 2:
            rows.append((source, source, found.match[inside[0] - 1] if len(inside) else 0.0))
            continue
        field[box][mask] = best[box][mask].clip(0, 1)
        shares = _shared_out(np.where(np.isin(owners[box], parts), owners[box], 0), zooms)
        for part, label in zip(parts, chain([source], fresh), strict=False):
            labels[box][mask & (shares == part)] = label
            rows.append((label, source, found.match[part - 1]))
    label, source, confidence = np.array(sorted(rows)).reshape(-1, 3).T
    table = {"label": label.astype(np.uint32), "source": source.astype(np.uint32)}
    return Segmentation(labels, field, table | {"confidence": confidence})


def _shared_out(owners: Labels, zooms: tuple[float, ...]) -> Labels:
    """Each voxel's nearest owner."""
    nearest = ndimage.distance_transform_edt(
        owners == 0, zooms, return_distances=False, return_indices=True
    )
    return np.asarray(owners[tuple(nearest)])


def audit_volumes(
    ids: Labels, grid: Image, model: Model, has_image: bool, progress: Progress
) -> Table:
    """`audit` for ids on a grid that `has_volumes`. With `has_image`, its pixels are the image."""
    given = VolumeClumps(ids, grid, model, has_image, within(progress, 0, 0.2))
    tables, count = [], len(given.labels)
    for index, labels in enumerate(given.labels):
        step = within(progress, 0.2 + 0.8 * index / count, 0.2 + 0.8 * (index + 1) / count)
        clumps, own = relabel(labels)
        found = given.detect(index, clumps, not has_image, within(step, 0, 0.9))
        tables.append({"label": own} | _judged(clumps, len(own), given, found, step))
    return tables[0] if count == 1 else join_tables(tables, "frame", range(count))


def _judged(
    clumps: Numbered, count: int, given: VolumeClumps, found: VolumeDetections, progress: Progress
) -> Table:
    scene, (regions, seen) = found.scene, solids_of(resized(clumps, found.zooms))
    good, ragged = np.zeros(count), np.zeros(count, bool)
    if len(seen):  # The very smallest objects may fall between the voxels of the lattice.
        every, step = np.arange(len(seen)), within(progress, 0.9, 1)
        chances = scoring.judge(scene, volume_energy(), given.prior, regions, every, step)
        good[seen - 1] = chances.mean(axis=0)
        ragged[seen - 1] = scene.terms(regions, given.prior)["prior: middle"] > RAGGED
    starts = np.append(0, np.cumsum(np.bincount(seen - 1, areas(regions), count))).astype(int)
    regions = from_lists(regions.indices, starts, regions.shape[1])
    sides = [clumps.take(end, axis).ravel() for axis in range(3) for end in (0, -1)]
    whole = ~np.isin(np.arange(1, count + 1), np.concatenate(sides))
    size = scene.sizes(np.bincount(clumps[clumps > 0], minlength=1)[1:] * np.prod(found.zooms))
    # A typical slice is narrower than its object. Sizes count as those of sections do in a plane.
    size = (size / (np.median(size[whole]) if whole.sum() >= 5 else 1.5)) ** (2 / 3)
    strange = given.has_image and bool(warning_for(given.reading, found.match, found.accepted))
    return verdicts(regions, found.solids, good, size, whole, ragged, given.has_image, strange)
