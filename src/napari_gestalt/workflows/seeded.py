"""One cell for each nucleus: what `segment` does with `seeds`."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats, Labels
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import as_labels
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.zoom import interpolate
from napari_gestalt.surfaces.channels import COLOURS, Feed
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.seeded.cues import cell_channel, network_cues, stain_cues
from napari_gestalt.surfaces.seeded.growth import grow
from napari_gestalt.surfaces.seeded.seeds import Seeds
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.workflows.model import Model, load
from napari_gestalt.workflows.planes import by_frame
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.sheets import flattened, is_outlines

CELL = 2.0  # nuclei across, at which the built-in network looks for the borders of cells
BARE = 1.5  # times its seed's size, below which the typical cell has hardly any cytoplasm


def segment_seeded(
    image: Image,
    seeds: Any,
    model: Model | None,
    diameter: float | None,
    reading: Reading | None,
    progress: Progress,
) -> Segmentation:
    """Grow each seed into its cell, with the evidence of the user's model or of the stain."""
    labels = _seed_labels(seeds, image)
    planes, steps = labels.reshape(-1, *labels.shape[-2:]), np.array(image.spacing or (1.0, 1.0))
    segmenter = (model or load("objects")).image_reader()
    fullest = int(np.argmax([np.count_nonzero(plane) for plane in planes]))
    if reading is None and model is not None:
        reading = segmenter.read(image, diameter, within(progress, 0, 0.2))[0]
    elif reading is None and labels.any():
        reading = _stain_reading(image.frame(fullest), Seeds(planes[fullest], steps, diameter))

    def one(frame: int, progress: Progress) -> Segmentation:
        if reading is None or not planes[frame].any():
            nothing = {"label": np.zeros(0, np.uint32), "confidence": np.zeros(0)}
            return Segmentation(
                planes[frame], np.full(planes[frame].shape, -1, np.float32), nothing
            )
        own = Seeds(planes[frame], steps, diameter)
        cues = network_cues(_maps(segmenter, image.frame(frame), reading, own, progress))
        if model is None:
            stain = own.reduced(reading.feed.of(image.plane(frame))[0])
            cues = stain_cues(stain, own).joined(cues)
        cells = grow(own, cues, within(progress, 0.5, 1))
        ids = np.append(0, own.ids).astype(np.uint32)
        table = {"label": ids[1:], "confidence": cells.sharpness}
        return Segmentation(ids[cells.numbered], cells.field, table)

    result = by_frame(one, image.shape, within(progress, 0.2, 1))
    return replace(result, reading=reading, warning=_warning(result.labels, labels))


def _seed_labels(seeds: Any, image: Image) -> Labels:
    if isinstance(seeds, Segmentation):
        seeds = seeds.labels
    labels = flattened(seeds, image.shape) if is_outlines(seeds) else as_labels(seeds)
    if labels.shape != image.shape:
        raise InputError(f"The seeds have the shape {labels.shape}, but the image {image.shape}.")
    return labels


def _stain_reading(image: Image, seeds: Seeds) -> Reading:
    """The channel that shows the cells, and the size at which the network reads it."""
    channel = cell_channel([seeds.reduced(plane) for plane in image.plane()], seeds)
    names = COLOURS if image.colour else image.channels
    source = f"channel {names[channel]}" if len(names) > 1 else ""
    return Reading(Feed((channel,)), CELL * seeds.diameter * seeds.factors[-1], 1, source)


def _maps(
    segmenter: Segmenter, image: Image, reading: Reading, seeds: Seeds, progress: Progress
) -> Floats:
    """A model's maps on the seeds' working grid."""
    zoom = segmenter.zoom(reading.diameter)
    maps = segmenter.plane(image, 0, reading).maps(zoom, within(progress, 0, 0.5))
    sides = zip(seeds.numbered.shape[-2:], seeds.factors[-2:], strict=True)
    rows, columns = ((np.arange(side) + 0.5) * factor * zoom - 0.5 for side, factor in sides)
    return np.stack([interpolate(plane, rows, columns) for plane in maps])


def _warning(cells: Labels, seeds: Labels) -> str:
    if not seeds.any():
        return "There are no seeds, and so no cells."
    if np.count_nonzero(cells) < BARE * np.count_nonzero(seeds):
        return (
            "The cells are hardly larger than their seeds. Name the channel that shows their "
            "cytoplasm or membranes (--channel), or `learn` a model of whole cells."
        )
    return ""
