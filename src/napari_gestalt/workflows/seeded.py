"""One cell for each nucleus: what `segment` does with `seeds`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gestalt.arrays import Floats, Labels
from napari_gestalt.compute import Progress, within
from napari_gestalt.contours import as_labels
from napari_gestalt.contours.labels import MAX_ID
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import as_numbers, check_volume
from napari_gestalt.image.zoom import interpolate
from napari_gestalt.surfaces.channels import COLOURS, Feed
from napari_gestalt.surfaces.reading import Reading
from napari_gestalt.surfaces.seeded.claims import grow_among
from napari_gestalt.surfaces.seeded.cues import cell_channel, network_cues, stain_cues
from napari_gestalt.surfaces.seeded.growth import Cells, grow
from napari_gestalt.surfaces.seeded.seeds import WORKING, Seeds
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.tables import Table
from napari_gestalt.workflows.measure_inputs import under_one_plane
from napari_gestalt.workflows.model import Model, load
from napari_gestalt.workflows.planes import by_frame
from napari_gestalt.workflows.result import Segmentation
from napari_gestalt.workflows.sheets import flattened, is_outlines
from napari_gestalt.workflows.volume_labels import labelled_volumes, numbered_volumes
from napari_gestalt.workflows.volumes import by_volume

CELL = 2.0  # nuclei across, at which the built-in network looks for the borders of cells
BARE = 1.5  # times the size of their seeds, below which cells have hardly any cytoplasm

Grower = Callable[[int, Seeds, Progress], Cells]
"""From the number of a plane or volume, and its seeds, to its cells."""


class Seeding:
    """An image and its seeds, as planes or as volumes. Seeds that do not fit are refused.

    Seeds that are `numbered` have the image's shape, and an id each.
    """

    def __init__(
        self, image: Image, seeds: Any, diameter: float | None, numbered: bool = False
    ) -> None:
        if not numbered:
            image, seeds = _checked(image, seeds)
        self.labels = seeds.reshape(-1, *seeds.shape[-2:])
        self.frames = list(image.volumes if image.has_volumes else np.arange(len(self.labels)))
        self.image, self._diameter = image, diameter

    def from_stain(self, reading: Reading | None, progress: Progress) -> Segmentation:
        """Cells as far as the channel of their cytoplasm or membranes shows them."""
        if reading is None and self.labels.any():
            reading = self.stain_reading()

        def cells(index: int, seeds: Seeds, progress: Progress) -> Cells:
            assert reading is not None
            cues = stain_cues(seeds.reduced(reading.feed.of(self._channels(index))[0]), seeds)
            if not self.image.has_volumes:
                maps = self._maps(index, seeds, load("objects"), reading, progress)
                cues = cues.joined(network_cues(maps))
            return grow(seeds, cues, within(progress, 0.5, 1))

        return self._each(cells, reading, progress)

    def from_model(self, model: Model, alone: Segmentation, progress: Progress) -> Segmentation:
        """Cells from a model's evidence, and from the objects that it finds `alone`."""
        found, table = alone.labels.reshape(self.labels.shape), alone.table

        def cells(index: int, seeds: Seeds, progress: Progress) -> Cells:
            assert alone.reading is not None
            cues = network_cues(self._maps(index, seeds, model, alone.reading, progress))
            own = np.broadcast_to(table.get("frame", 0) == index, len(table["label"]))
            objects = found[self.frames[index]]
            confidence = np.zeros(int(objects.max()) + 1)
            confidence[table["label"][own]] = table["confidence"][own]
            return grow_among(seeds, cues, objects, confidence, within(progress, 0.5, 1))

        return self._each(cells, alone.reading, progress)

    def _each(self, cells: Grower, reading: Reading | None, progress: Progress) -> Segmentation:
        highest = int(self.labels.max())

        def one(index: int, progress: Progress) -> Segmentation:
            if not (labels := self.labels[self.frames[index]]).any():
                nothing: Table = {"label": np.zeros(0, np.uint32), "confidence": np.zeros(0)}
                return Segmentation(labels.copy(), np.full(labels.shape, -1, np.float32), nothing)
            grown = cells(index, seeds := self._seeds(index), progress)
            further = highest + 1 + np.arange(len(grown.confidence) - len(seeds.ids))
            check_unused_ids(np.array([highest]), len(further))
            ids = np.r_[0, seeds.ids, further].astype(np.uint32)
            table = {"label": ids[1:], "confidence": grown.confidence}
            return Segmentation(ids[grown.numbered], grown.field, table)

        if self.image.has_volumes:
            result = by_volume(one, self.image, progress)
        else:
            result = by_frame(one, self.image.shape, progress)
        warning = seeds_warning(*(int(np.count_nonzero(x)) for x in (result.labels, self.labels)))
        return replace(result, reading=reading, warning=warning)

    def _seeds(self, index: int) -> Seeds:
        steps = list(self.image.spacing or (1.0, 1.0))
        if self.image.has_volumes:
            steps.insert(0, (self.image.spacing and self.image.slice_spacing) or steps[1])
        return Seeds(self.labels[self.frames[index]], np.array(steps), self._diameter)

    def _channels(self, index: int) -> Floats:
        image = self.image
        return channels_of(image.volume(index)) if image.has_volumes else image.plane(index)

    def stain_reading(self) -> Reading:
        """The channel that shows the cells, where there are the most seeds."""
        if not self.labels.any():
            return Reading(Feed((0,)), CELL * WORKING[2], 0)
        fullest = int(np.argmax([np.count_nonzero(self.labels[at]) for at in self.frames]))
        seeds = self._seeds(fullest)
        channel = cell_channel([seeds.reduced(one) for one in self._channels(fullest)], seeds)
        names = COLOURS if self.image.colour else self.image.channels
        source = f"channel {names[channel]}" if len(names) > 1 else ""
        return Reading(Feed((channel,)), CELL * seeds.diameter * seeds.factors[-1], 1, source)

    def _maps(
        self, index: int, seeds: Seeds, model: Model, reading: Reading, progress: Progress
    ) -> Floats:
        """A model's maps on the seeds' working grid. A volume is read slice by slice."""
        segmenter, frames = model.image_reader(), np.ravel(self.frames[index])
        zoom = segmenter.zoom(reading.diameter)
        sides = zip(seeds.numbered.shape[-2:], seeds.factors[-2:], strict=True)
        rows, columns = ((np.arange(side) + 0.5) * factor * zoom - 0.5 for side, factor in sides)
        slices = []
        for frame in frames[:: seeds.factors[0]]:
            maps = segmenter.plane(self.image, frame, reading).maps(zoom, within(progress, 0, 0.5))
            slices.append([interpolate(plane, rows, columns) for plane in maps])
        return np.stack(slices, axis=1).reshape(-1, *seeds.numbered.shape)


def _checked(image: Image, seeds: Any) -> tuple[Image, Labels]:
    """The image, as planes unless the seeds are objects in 3D; and an id for each seed."""
    if hasattr(seeds, "table"):  # A workflow's result.
        seeds = seeds.labels
    if image.has_volumes:
        check_volume(image.volume(0).shape)
    else:
        image.check_plane()
    if is_outlines(seeds):
        seeds = flattened(seeds, image.shape)
    elif not isinstance(seeds, Image):
        seeds = as_numbers(seeds, "An image of seeds")
    if len(seeds.shape) == 2:
        image = under_one_plane(image)
    if image.has_volumes and (solid := labelled_volumes(seeds, image)):
        return image, numbered_volumes(*solid)
    shape = seeds.shape if isinstance(seeds, Image) else (seeds := as_labels(seeds)).shape
    if shape != image.shape:
        raise InputError(f"The seeds have the shape {shape}, but the image {image.shape}.")
    return image.as_planes(), as_labels(seeds) if isinstance(seeds, Image) else seeds


def refuse_overlapping_cells(overlaps: bool) -> None:
    """Each pixel goes to one seed."""
    if overlaps:
        raise InputError("Cells from seeds cannot overlap. Leave out `overlaps`.")


def check_unused_ids(ids: Labels, count: int) -> None:
    """Refuse seeds above whose ids there is no room for so many further cells."""
    if (highest := int(ids.max(initial=0))) + count > MAX_ID:
        raise InputError(
            f"Cells with no seed get ids above the seeds', but those go up to {highest:,}. "
            "Number the seeds from 1."
        )


def seeds_warning(cell_pixels: int, seed_pixels: int) -> str:
    """Why the cells may be wrong as a whole, or nothing."""
    if not seed_pixels:
        return "There are no seeds, and so no cells. Check the nuclei."
    if cell_pixels < BARE * seed_pixels:
        return (
            "The cells are hardly larger than their seeds. Name the channel that shows their "
            "cytoplasm or membranes (--channel), or `learn` a model of your own."
        )
    return ""
