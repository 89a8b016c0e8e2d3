"""Reading objects that are already labelled in 3D, and splitting them."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats, Labels, Numbered
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours.labels import fresh_ids
from napari_gestalt.contours.regions import relabel
from napari_gestalt.contours.volumes import as_volume_labels
from napari_gestalt.image import Image
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.volumes.detections import VolumeDetections, detect, scene_of
from napari_gestalt.surfaces.volumes.layers import layers_of, strongest
from napari_gestalt.surfaces.volumes.reading import VolumeReading
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.workflows.model import Model
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.volumes import by_volume, reading_for

SMALLEST_PART = 0.03  # share of a typical object's volume; a clump is not split for less


@dataclass(frozen=True, eq=False)
class VolumeReader:
    """One reading for labelled volumes: of their `image`, or else of their masks."""

    model: Model
    reading: VolumeReading
    image: Image | None

    @classmethod
    def of_image(cls, model: Model, image: Image, progress: Progress) -> "VolumeReader":
        """For objects in an image."""
        return cls(model, reading_for(image, model.image_reader(), None, None, progress)[0], image)

    @classmethod
    def of_labels(
        cls, model: Model, labels: Labels, grid: Image, progress: Progress
    ) -> "VolumeReader":
        """For objects like those of this volume, which has the grid's calibration."""
        sample = Image(_outlined(labels), grid.spacing, (("Z", len(labels)),), grid.rulers)
        return cls(model, reading_for(sample, model.splitter, None, None, progress)[0], None)

    @property
    def segmenter(self) -> Segmenter:
        """The part of the model that reads them."""
        return self.model.splitter if self.image is None else self.model.image_reader()

    def detect(
        self, index: int, clumps: Numbered, covering: bool, progress: Progress
    ) -> VolumeDetections:
        """The model's objects in a volume. `covering` makes them divide exactly the clumps."""
        channels = channels_of(self.image.volume(index)) if self.image else _outlined(clumps)[None]
        zones, step = clumps if covering else None, within(progress, 0, 0.8)
        scene = scene_of(channels, self.segmenter, self.reading, zones, step)
        zooms = self.reading.zooms(self.segmenter.working)
        return detect(scene, zooms, self.model.prior, within(progress, 0.8, 1))


def read_volumes(
    ids: Labels, grid: Image, model: Model, has_image: bool, progress: Progress
) -> tuple[list[Labels], VolumeReader]:
    """The objects of each volume on a grid, whose pixels may be their image; and their reader."""
    volumes = [as_volume_labels(ids[frames]) for frames in grid.volumes]
    if has_image:
        return volumes, VolumeReader.of_image(model, grid, progress)
    return volumes, VolumeReader.of_labels(
        model, max(volumes, key=np.count_nonzero), grid, progress
    )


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
    volumes, reader = read_volumes(ids, grid, model, has_image, within(progress, 0, 0.2))

    def one(index: int, progress: Progress) -> Segmentation:
        clumps, sources = relabel(volumes[index])
        found = reader.detect(index, clumps, True, within(progress, 0, 0.85))
        return _divided(clumps, sources, found, within(progress, 0.85, 1))

    return replace(by_volume(one, grid, within(progress, 0.2, 1)), reading=reader.reading)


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
